package cli

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// The house rules, which keep messages as data for every front end to spell.

// sourceFile is a file of the product, with its path from the folder internal.
type sourceFile struct {
	*ast.File
	path string
}

var positions = token.NewFileSet()

var productFiles = sync.OnceValues(func() (files []sourceFile, _ error) {
	err := fs.WalkDir(os.DirFS(".."), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && strings.Contains(entry.Name(), "test"):
			return fs.SkipDir
		case filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(positions, filepath.Join("..", path), nil, parser.SkipObjectResolution)
		files = append(files, sourceFile{file, path})
		return err
	})
	return files, err
})

func product(t *testing.T) []sourceFile {
	files, err := productFiles()
	if err != nil || len(files) < 100 {
		t.Fatalf("read %d files: %v", len(files), err)
	}
	return files
}

// Cobra's set-up writes to its globals.
var makingRoot sync.Mutex

func newRoot() *cobra.Command {
	makingRoot.Lock()
	defer makingRoot.Unlock()
	return newApp("lading", os.Stdin, os.Stdout, os.Stderr).rootCommand("")
}

// allFlags returns every spelling of every flag of a command and those under it.
func allFlags(command *cobra.Command) (spellings []string) {
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		spellings = append(spellings, "--"+flag.Name)
		if flag.Shorthand != "" {
			spellings = append(spellings, "-"+flag.Shorthand)
		}
	})
	for _, under := range command.Commands() {
		spellings = append(spellings, allFlags(under)...)
	}
	return spellings
}

// dotted returns "a.b" for the expression a.b, and otherwise nothing.
func dotted(e ast.Expr) string {
	if selector, ok := e.(*ast.SelectorExpr); ok {
		if owner, ok := selector.X.(*ast.Ident); ok {
			return owner.Name + "." + selector.Sel.Name
		}
	}
	return ""
}

func stringOf(node ast.Node) (text string, ok bool) {
	literal, ok := node.(*ast.BasicLit)
	if !ok || literal.Kind != token.STRING {
		return "", false
	}
	text, err := strconv.Unquote(literal.Value)
	return text, err == nil
}

// houseRules finds what breaks them.
type houseRules struct{ flag, command *regexp.Regexp }

func newHouseRules() houseRules {
	root := newRoot()
	var commands []string
	for _, command := range root.Commands() {
		commands = append(commands, command.Name())
	}
	return houseRules{
		flag:    regexp.MustCompile("(^|[\\s(`])(" + strings.Join(allFlags(root), "|") + `)($|[^\w-])`),
		command: regexp.MustCompile(`\blading (` + strings.Join(commands, "|") + `)\b`),
	}
}

func (h houseRules) breaks(file sourceFile) (found []string) {
	in := func(folder string) bool { return strings.HasPrefix(file.path, folder+"/") }
	ast.Inspect(file.File, func(node ast.Node) bool {
		fault := func(advice string) { found = append(found, positions.Position(node.Pos()).String()+": "+advice) }
		switch node := node.(type) {
		case *ast.Field: // whose tags are the API's reference, and no messages
			return false
		case *ast.CallExpr:
			return dotted(node.Fun) != "report.Run"
		case *ast.KeyValueExpr:
			key, _ := node.Key.(*ast.Ident)
			return !in("cli") || key == nil || key.Name != "Long" && key.Name != "Example"
		case *ast.BasicLit:
			if text, _ := stringOf(node); h.command.MatchString(text) {
				fault("suggest a command with report.Run")
			} else if !in("cli") && h.flag.MatchString(text) {
				fault("name a flag with package setting")
			}
		case *ast.CompositeLit:
			if name := dotted(node.Type); (name == "report.Error" || name == "report.Note") && setsWords(node) {
				fault("make a message with Errorf, Infof or Warnf")
			}
		case *ast.AssignStmt:
			if !in("report") && rewritesWords(node) {
				fault("change a message with Say or Try")
			}
		case *ast.TypeAssertExpr:
			if !in("target") && isTargetType(node.Type) {
				fault("ask tables.Service, or target.OptionalOf, what a target can do")
			}
		}
		return true
	})
	return found
}

func setsWords(literal *ast.CompositeLit) bool {
	return slices.ContainsFunc(literal.Elts, func(element ast.Expr) bool {
		pair, keyed := element.(*ast.KeyValueExpr)
		return !keyed || slices.Contains([]string{"Problem", "Remedy", "Message"}, pair.Key.(*ast.Ident).Name)
	})
}

// rewritesWords goes by names alone, so it looks for a field that is given text of its own, or a literal.
func rewritesWords(assignment *ast.AssignStmt) bool {
	for i, left := range assignment.Lhs {
		field, ok := left.(*ast.SelectorExpr)
		if !ok || !slices.Contains([]string{"Problem", "Remedy", "Message"}, field.Sel.Name) {
			continue
		}
		right := assignment.Rhs[min(i, len(assignment.Rhs)-1)]
		_, joined := right.(*ast.BinaryExpr)
		if _, literal := stringOf(right); literal || joined || assignment.Tok == token.ADD_ASSIGN {
			return true
		}
	}
	return false
}

func isTargetType(e ast.Expr) bool {
	if pointer, ok := e.(*ast.StarExpr); ok {
		e = pointer.X
	}
	owner, _, _ := strings.Cut(dotted(e), ".")
	return owner == "target" || owner == "iceberg" || owner == "remote"
}

func TestTheSourceKeepsTheHouseRules(t *testing.T) {
	t.Parallel()
	rules := newHouseRules()
	for _, file := range product(t) {
		for _, fault := range rules.breaks(file) {
			t.Error(fault)
		}
	}
}

func TestTheHouseRulesFindBreaks(t *testing.T) {
	t.Parallel()
	rules := newHouseRules()
	for statement, want := range map[string]int{
		`e.Try("pass --skip-rows 1")`:                       1,
		`e.Try("check the path after -c")`:                  1,
		`e.Try("run lading undo %s", table)`:                1,
		`note.Message += " too"`:                            1,
		`e.Code, e.Remedy = "code", "try again"`:            1,
		`_ = report.Error{Problem: problem}`:                1,
		`_ = warehouse.(target.Keeper)`:                     1,
		`_ = warehouse.(*iceberg.Warehouse)`:                1,
		`e.Try("start MySQL with --log-bin")`:               0,
		`e.Try("run %s", report.Run("check", "--live"))`:    0,
		`e.Try("%s, as Lading loads it", setting.SkipRows)`: 0,
	} {
		file, err := parser.ParseFile(positions, "", "package load\nfunc f() { "+statement+" }", 0)
		if err != nil {
			t.Fatal(err)
		}
		if got := rules.breaks(sourceFile{file, "load/f.go"}); len(got) != want {
			t.Errorf("%s gave %q, want %d", statement, got, want)
		}
	}
}

// settingFlags returns the flag of each of package setting's names, by the constant's name.
func settingFlags(t *testing.T) map[string]string {
	flags := map[string]string{}
	for _, file := range product(t) {
		for node := range ast.Preorder(file.File) {
			if constant, ok := node.(*ast.ValueSpec); ok && file.Name.Name == "setting" && len(constant.Values) == 1 {
				if name, ok := stringOf(constant.Values[0]); ok {
					flags["setting."+constant.Names[0].Name] = "--" + name
				}
			}
		}
	}
	return flags
}

func TestEverySettingIsAFlag(t *testing.T) {
	t.Parallel()
	flags, settings := allFlags(newRoot()), settingFlags(t)
	for name, flag := range settings {
		if !slices.Contains(flags, flag) {
			t.Errorf("%s is %s, which no command takes", name, flag)
		}
	}
	if len(settings) < 40 {
		t.Errorf("found only the settings %v", settings)
	}
}

// suggestions returns the words of each command that the source suggests, by where it does.
// A word that is only known at run time has a stand-in.
func suggestions(t *testing.T) map[string][]string {
	found, settings := map[string][]string{}, settingFlags(t)
	wordOf := func(e ast.Expr) string {
		if text, ok := stringOf(e); ok {
			return text
		}
		if call, ok := e.(*ast.CallExpr); ok {
			if method, ok := call.Fun.(*ast.SelectorExpr); ok && settings[dotted(method.X)] != "" {
				return settings[dotted(method.X)]
			}
		}
		return "word"
	}
	for _, file := range product(t) {
		for node := range ast.Preorder(file.File) {
			if call, ok := node.(*ast.CallExpr); ok && dotted(call.Fun) == "report.Run" && !call.Ellipsis.IsValid() {
				place := positions.Position(call.Pos()).String()
				for _, arg := range call.Args {
					found[place] = append(found[place], wordOf(arg))
				}
			}
		}
	}
	return found
}

func TestEverySuggestionIsAWholeCommand(t *testing.T) {
	t.Parallel()
	for place, words := range suggestions(t) {
		command, rest, err := newRoot().Find(words)
		if err == nil {
			command.InheritedFlags() // which adds them to its own
			err = command.Flags().ParseAll(rest, func(*pflag.Flag, string) error { return nil })
		}
		if err == nil {
			err = command.ValidateArgs(command.Flags().Args())
		}
		if err != nil || command.HasSubCommands() {
			t.Errorf("%s: %q is not a whole command: %v", place, words, err)
		}
	}
}

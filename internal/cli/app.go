package cli

import (
	"cmp"
	"context"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"lading/internal/config"
	"lading/internal/home"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/shell"
	"lading/internal/tables"
	"lading/internal/target"
	"lading/internal/target/iceberg"
)

// app is what the commands share during one run.
type app struct {
	program  string
	in       *os.File
	out, log *stream
	progress *progress

	homeFlag, configFlag string
	json, dryRun         bool

	// config is set before a command's body runs.
	config *config.File

	// started is set once the command line has been parsed, and changed once a change has been stored.
	started, changed bool

	// remote is what the command has opened to read URLs.
	remote remoteFiles

	// These are set by open. The warehouse is the target where that is Iceberg, and otherwise nil.
	home      *home.Home
	target    target.Target
	warehouse *iceberg.Warehouse
	service   *tables.Service
}

func newApp(program string, in, out, log *os.File) *app {
	if filepath.IsAbs(program) {
		program = "lading"
	}
	a := &app{program: program, in: in, progress: newProgress(log)}
	a.out, a.log = &stream{file: out, progress: a.progress}, &stream{file: log, progress: a.progress}
	return a
}

func (a *app) addJSONFlag(command *cobra.Command) {
	command.Flags().BoolVar(&a.json, "json", false, "print JSON, one object a line")
}

func (a *app) homeDir() (string, error) {
	if dir := cmp.Or(a.homeFlag, os.Getenv("LADING_HOME")); dir != "" {
		return dir, nil
	}
	data := os.Getenv("XDG_DATA_HOME")
	if runtime.GOOS == "windows" {
		data = os.Getenv("LocalAppData")
	}
	if !filepath.IsAbs(data) {
		own, err := os.UserHomeDir()
		if err != nil {
			return "", report.Passing.Errorf("home_unusable", "cannot find your data folder: %w", err).
				Try("name a folder with --home or LADING_HOME")
		}
		data = filepath.Join(own, ".local", "share")
		if runtime.GOOS == "darwin" {
			data = filepath.Join(own, "Library", "Application Support")
		}
	}
	return filepath.Join(data, "lading"), nil
}

func (a *app) readConfig() (err error) {
	a.config = &config.File{}
	if path := cmp.Or(a.configFlag, os.Getenv("LADING_CONFIG")); path != "" {
		a.config, err = config.Load(path)
	}
	return err
}

// openHome opens the home folder, making it on first use.
func (a *app) openHome() error {
	dir, err := a.homeDir()
	if err == nil {
		a.home, err = home.Open(dir)
	}
	return err
}

// open opens the home folder and the target.
func (a *app) open(ctx context.Context) (err error) {
	if err := a.openHome(); err != nil {
		return err
	}
	a.target, err = a.openTarget(ctx)
	a.service = tables.New(a.target, cmp.Or(a.config.Load.Kind, "iceberg"))
	a.warehouse, _ = a.target.(*iceberg.Warehouse)
	return err
}

// runOnIceberg is run for a command that no other target can serve.
func (a *app) runOnIceberg(body func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		return a.run(func(ctx context.Context, args []string) error {
			if kind := a.config.Load.Kind; kind != "" && kind != "iceberg" {
				return report.Unsupported.Errorf("not_supported", "%s works on Iceberg tables only, and the config's target is %s", command.Name(), kind).
					Try("use %s's own SQL, or leave out -c to work on the home warehouse", kind)
			}
			return body(ctx, args)
		})(command, args)
	}
}

func (a *app) close() {
	a.progress.stop()
	a.remote.close()
	if a.target != nil {
		_ = a.target.Close() // every commit was synced when it was made
	}
}

// openFor opens the warehouse for a command on the named table, which need not be readable.
func (a *app) openFor(ctx context.Context, text string) (schema.TableName, error) {
	name, err := schema.ParseTableName(text)
	if err != nil {
		return name, usageError{err}
	}
	return name, a.open(ctx)
}

// openTable opens the warehouse and describes a table that must exist.
func (a *app) openTable(ctx context.Context, text string) (*target.Table, error) {
	name, err := a.openFor(ctx, text)
	if err != nil {
		return nil, err
	}
	return a.service.Existing(ctx, name)
}

// tableCommand completes a command whose one argument is a table.
func (a *app) tableCommand(command *cobra.Command) *cobra.Command {
	command.Args = takes("a TABLE")
	command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return a.completeTable(command, args, typed)
	}
	a.addJSONFlag(command)
	return command
}

// completeTable offers nothing where it fails, and makes no home folder.
func (a *app) completeTable(command *cobra.Command, _ []string, typed string) (words []string, _ cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp
	defer a.close()
	dir, _ := a.homeDir()
	if entries, _ := os.ReadDir(dir); len(entries) == 0 || a.readConfig() != nil || a.open(command.Context()) != nil {
		return nil, directive
	}
	names, _ := a.target.Tables(command.Context())
	for _, name := range names {
		if short := shortName(name.String()); strings.HasPrefix(short, typed) {
			words = append(words, short)
		} else if strings.HasPrefix(name.String(), typed) {
			words = append(words, name.String())
		}
	}
	return words, directive
}

// shortName leaves the default namespace out of a table's name.
func shortName(table string) string { return strings.TrimPrefix(table, schema.DefaultNamespace+".") }

// suggest spells a command on the same home folder and config, for the user to paste.
func (a *app) suggest(args ...string) string {
	words := append([]string{a.program}, args...)
	if a.homeFlag != "" {
		words = append(words, "--home", a.homeFlag)
	}
	if a.configFlag != "" {
		words = append(words, "-c", a.configFlag)
	}
	for i, word := range words {
		words[i] = shell.Word(word)
	}
	return strings.Join(words, " ")
}

// aimed points the commands that a message offers at this home folder and config, so that a pasted undo finds the right table.
func (a *app) aimed(message string) string {
	if a.homeFlag == "" && a.configFlag == "" {
		return message
	}
	return strings.NewReplacer(": lading ", ": "+a.suggest()+" ", "run lading ", "run "+a.suggest()+" ").Replace(message)
}

// actor names the user for a table's history, where the system knows a name.
func actor() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return ""
}

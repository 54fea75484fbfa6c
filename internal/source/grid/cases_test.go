package grid_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lading/internal/reading"
	"lading/internal/source/grid"
	"lading/internal/testenv"
)

var rewrite = flag.Bool("rewrite", false, "put what the cases give now in their files, for review as a diff")

// textCase is a paragraph of a file in testdata:
//
//	= what the case shows
//	with {"skip_footer": 1}      reading options, if any
//	skip | Stock                 each line of the input, after its fate: skip, head, row or bad
//	head | item,count
//	row  | mug,2
//	names item count             only where the names are in question
//	warns footer at 4, --skip-footer 1
type textCase struct {
	name, with string
	options    reading.Options
	lines      []string
	named      bool
}

func parseCase(t *testing.T, text string) (c textCase) {
	for line := range strings.SplitSeq(text, "\n") {
		word, rest, _ := strings.Cut(line, " ")
		switch word {
		case "=":
			c.name = rest
		case "with":
			c.with = rest
			if err := json.Unmarshal([]byte(rest), &c.options); err != nil {
				t.Fatal(err)
			}
		case "names":
			c.named = true
		case "warns":
		default:
			_, input, _ := strings.Cut(line, "|")
			c.lines = append(c.lines, strings.TrimPrefix(input, " "))
		}
	}
	return c
}

func (c textCase) spell(o *outcome) string {
	text := []string{"= " + c.name}
	if c.with != "" {
		text = append(text, "with "+c.with)
	}
	for i, line := range c.lines {
		text = append(text, strings.TrimRight(fmt.Sprintf("%-4s | %s", o.fates[i], line), " "))
	}
	if c.named {
		text = append(text, "names "+strings.Join(o.names, " "))
	}
	for _, warning := range o.warnings() {
		text = append(text, "warns "+warning)
	}
	return strings.Join(text, "\n")
}

// caseFiles returns the cases' texts by their files' paths.
func caseFiles(t *testing.T) map[string][]string {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	files := map[string][]string{}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files[path] = strings.Split(strings.TrimSuffix(string(content), "\n"), "\n\n")
	}
	return files
}

// A rule that decides no case is either dead or untested. This test changes the rules, and so runs alone.
func TestEveryRuleDecidesACase(t *testing.T) {
	testenv.Slow(t)
	cases := slices.Concat(slices.Collect(maps.Values(caseFiles(t)))...)
	grid.WithoutEachRule(func(name string) {
		changes := func(text string) bool {
			c := parseCase(t, text)
			return c.spell(read(t, c.lines, c.options, 1<<10)) != text
		}
		if !slices.ContainsFunc(cases, changes) {
			t.Errorf("no case needs the rule %q", name)
		}
	})
}

func TestCases(t *testing.T) {
	t.Parallel()
	for path, cases := range caseFiles(t) {
		for i, want := range cases {
			c := parseCase(t, want)
			t.Run(c.name, func(t *testing.T) {
				cases[i] = c.check(t)
				if cases[i] != want && !*rewrite {
					t.Errorf("%s gives\n%s\nwant\n%s", path, cases[i], want)
				}
			})
		}
		if *rewrite {
			if err := os.WriteFile(path, []byte(strings.Join(cases, "\n\n")+"\n"), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

// check returns the case as it reads now. Neither chunks nor the options that a receipt reports may change that.
func (c textCase) check(t *testing.T) string {
	whole := read(t, c.lines, c.options, 1<<20)
	for _, chunkBytes := range []int{1, 40} {
		if got := c.spell(read(t, c.lines, c.options, chunkBytes)); got != c.spell(whole) {
			t.Errorf("in chunks of %d bytes it gives\n%s\nand whole\n%s", chunkBytes, got, c.spell(whole))
		}
	}
	if again := read(t, c.lines, whole.layout.Options, 1<<20); !slices.Equal(again.fates, whole.fates) {
		t.Errorf("under the options that were detected it gives\n%s", c.spell(again))
	}
	return c.spell(whole)
}

package e2e

import (
	"encoding/json"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

type readingCase struct {
	File     string
	Args     []string
	Before   [][]string
	Columns  [][2]string
	Rows     [][]any
	RowCount int     `json:"row_count"`
	LastRows [][]any `json:"last_rows"`
	Rejected int
	Warns    []string
	Quiet    bool
	Fails    []string
	OrWarns  []string `json:"or_warns"`
	MinRows  int      `json:"min_rows"`
}

type receipt struct {
	Status   string
	Columns  []struct{ Name, Type string }
	Read     int `json:"rows_read"`
	Loaded   int `json:"rows_loaded"`
	Rejected int `json:"rows_rejected"`
	Notes    []struct {
		Level, Column, Message string
		Line                   int
	}
}

func (r receipt) warnings() (text string) {
	for _, note := range r.Notes {
		if note.Level == "warning" {
			text += fmt.Sprintln(note)
		}
	}
	return text
}

// decode keeps every digit of a number.
func decode(t *testing.T, text string, into any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
}

type exactNumber string

// exact makes numbers of one value equal, however they are spelled.
func exact(value any) any {
	switch v := value.(type) {
	case json.Number:
		rational, _ := new(big.Rat).SetString(string(v))
		return exactNumber(rational.RatString())
	case []any:
		for i := range v {
			v[i] = exact(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = exact(v[key])
		}
	}
	return value
}

// lacking returns the words that are not in the text, in any letter case.
func lacking(text string, words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return strings.Contains(strings.ToLower(text), strings.ToLower(word))
	})
}

func requireWords(t *testing.T, text string, words []string) {
	t.Helper()
	for _, word := range lacking(text, words) {
		t.Errorf("%q is not in: %s", word, text)
	}
}

func TestReadingCases(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("testdata/cases/*/case.json")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			var c readingCase
			decode(t, string(text), &c)
			u := newUser(t)
			u.folder = filepath.Dir(path)
			c.check(t, u)
		})
	}
}

func (c readingCase) check(t *testing.T, u *user) {
	for _, command := range c.Before {
		u.run(command...)
	}
	load := u.try(append([]string{"import", c.File, "--table", "t", "--json"}, c.Args...)...)
	var r receipt
	said := load.stderr
	if load.status == 0 {
		decode(t, load.stdout, &r)
		said = r.warnings()
	}
	switch {
	case c.OrWarns != nil && len(lacking(said, c.OrWarns)) == 0:
	case c.Fails != nil:
		if requireWords(t, load.stderr, c.Fails); load.status != 1 || u.try("schema", "t").status == 0 {
			t.Errorf("exit status %d; want 1, and no table", load.status)
		}
	case load.status != 0:
		t.Fatalf("exit status %d\n%s", load.status, load.stderr)
	case c.Columns == nil:
		if c.MinRows == 0 || r.Loaded < c.MinRows {
			t.Errorf("%d rows were loaded, and no warning mentions %q: %s", r.Loaded, c.OrWarns, said)
		}
	default:
		c.checkTable(t, u, r)
		if requireWords(t, said, c.Warns); c.Quiet && said != "" {
			t.Errorf("needless warnings: %s", said)
		}
	}
}

func (c readingCase) checkTable(t *testing.T, u *user, r receipt) {
	var columns [][2]string
	for _, column := range r.Columns {
		columns = append(columns, [2]string{column.Name, column.Type})
	}
	if !reflect.DeepEqual(columns, c.Columns) {
		t.Fatalf("columns %v, want %v", columns, c.Columns)
	}
	want, count := append(c.Rows, c.LastRows...), max(c.RowCount, len(c.Rows))
	lines := slices.Collect(strings.Lines(u.query("SELECT * FROM t")))
	counted := r.Loaded == count && r.Rejected == c.Rejected && r.Read == count+c.Rejected
	if len(lines) != count || c.Before == nil && !counted {
		t.Fatalf("%d rows and receipt %+v; want %d, and %d rejected", len(lines), r, count, c.Rejected)
	}
	for i, line := range lines[count-len(want):] {
		var row map[string]any
		decode(t, line, &row)
		for j, column := range columns {
			if !reflect.DeepEqual(exact(row[column[0]]), exact(want[i][j])) {
				t.Errorf("%s in %s, want %v", column[0], line, want[i][j])
			}
		}
	}
}

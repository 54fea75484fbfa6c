package recipe

import (
	"cmp"
	"fmt"
	"strings"

	"lading/internal/report"
)

// Document is a recipe as a person keeps it, in a file. Its Options name no column: Parse moves those into Columns.
type Document struct {
	Recipe
	// Proved is nil where the document says nothing of it.
	Proved []Proof `json:"proved,omitempty"`

	// File names the document in errors, and may be empty. Alone says that it is the path of a file with nothing else.
	File  string `json:"-"`
	Alone bool   `json:"-"`
	// lines has the line of each key and of each item of a list, by its Path.
	lines map[Path]int
}

// Proof is what earlier files showed of one column. It only settles what a later file leaves open.
type Proof struct {
	Name string `json:"name"`
	// DateOrder and DecimalSeparator have the latest last.
	DateOrder        []Habit `json:"date_order,omitempty"`
	DecimalSeparator []Habit `json:"decimal_separator,omitempty"`
	Currency         string  `json:"currency,omitempty"`
	// OnesAndZeros marks a boolean that was never written in words.
	OnesAndZeros bool `json:"ones_and_zeros,omitempty"`
	// Ambiguous marks text that would be dates or numbers if their order or separator were known.
	Ambiguous bool `json:"ambiguous,omitempty"`
}

// Habit is the value of an option in the files of one dialect.
type Habit struct {
	// Dialect is a delimiter or a kind of file, and is empty where the table did not record it.
	Dialect string `json:"dialect,omitempty"`
	Choice  string `json:"value"`
}

// Path leads to a place in a document, as "columns.2.type" does.
type Path string

// To goes on to a key, or to an item of a list.
func (p Path) To(step any) Path { return Path(strings.TrimPrefix(fmt.Sprint(p, ".", step), ".")) }

// key returns the last step.
func (p Path) key() string { return string(p[strings.LastIndexByte(string(p), '.')+1:]) }

// ColumnPath leads to one of a document's columns.
func ColumnPath(i int) Path { return Path("columns").To(i) }

// Blame places an error at a path's line, or else at that of the nearest place around it.
func (d *Document) Blame(at Path, err *report.Error) *report.Error {
	for d.lines[at] == 0 && strings.Contains(string(at), ".") {
		at = at[:strings.LastIndexByte(string(at), '.')]
	}
	return d.blame(err.At(err.Column, int64(d.lines[at])))
}

func (d *Document) blame(err *report.Error) *report.Error {
	err.File = cmp.Or(d.File, "the recipe")
	return err
}

// WithoutLines returns a copy whose errors name no line.
func (d Document) WithoutLines() *Document {
	d.lines = nil
	return &d
}

// Invalid makes the error for a recipe that is wrong whatever the file and the table hold.
func Invalid(format string, args ...any) *report.Error {
	return report.Data.Errorf("invalid_recipe", format, args...)
}

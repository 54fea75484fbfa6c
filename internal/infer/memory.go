package infer

import (
	"encoding/json"
	"reflect"
	"slices"

	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/schema"
)

// Dialect is a sort of file: the delimiter of delimited text, or else one of the
// constants. Files of one dialect are taken to write their values alike. It is
// empty where a table did not record it.
type Dialect string

// The dialects that are not a delimiter.
const (
	OneColumn Dialect = "one column"
	Workbook  Dialect = "workbook"
	JSON      Dialect = "json"
	Parquet   Dialect = "parquet"
)

// DialectOf takes the options that a source detected, and the number of its fields.
func DialectOf(detected reading.Options, fields int) Dialect {
	switch format := detected.Format; {
	case reading.IsWorkbook(format):
		return Workbook
	case format == reading.Parquet:
		return Parquet
	case format != reading.CSV:
		return JSON
	case fields == 1:
		return OneColumn
	}
	return Dialect(detected.Delimiter)
}

// files names the files of the dialect in a message.
func (d Dialect) files() string {
	name, known := map[Dialect]string{
		"": "earlier files", ",": "files with commas", ";": "files with semicolons", "\t": "files with tabs",
		OneColumn: "files of one column", Workbook: "workbooks", JSON: "JSON files", Parquet: "Parquet files",
	}[d]
	if !known {
		return "files with the delimiter " + report.Quote(string(d))
	}
	return name
}

// differs reports whether both dialects are known, and are not the same.
func (d Dialect) differs(other Dialect) bool { return d != "" && other != "" && d != other }

// Habit is a decimal mark or a date order, spelled as its option is, that files of one dialect have had.
type Habit struct {
	Dialect Dialect `json:"dialect,omitempty"`
	Choice  string  `json:"choice"`
}

// Habits has no habit twice, and the latest last.
type Habits []Habit

// With returns the habits with these as the latest. One that has no choice is left out.
func (h Habits) With(latest ...Habit) Habits {
	for _, habit := range latest {
		if habit.Choice != "" {
			h = append(slices.DeleteFunc(slices.Clone(h), func(old Habit) bool { return old == habit }), habit)
		}
	}
	return h
}

// Conventions are the habits of a column, of a table or of a command's files.
type Conventions struct {
	Orders Habits `json:"orders,omitempty"`
	Marks  Habits `json:"marks,omitempty"`
}

// With returns the conventions with others as the latest.
func (c Conventions) With(latest Conventions) Conventions {
	return Conventions{Orders: c.Orders.With(latest.Orders...), Marks: c.Marks.With(latest.Marks...)}
}

// Memory is what a table keeps about one column. It is stored as this JSON.
type Memory struct {
	Conventions
	// Currency is the one that the numbers were last written with.
	Currency string `json:"currency,omitempty"`
	// Asked marks a type that the user chose, and Notation is the one that they chose it by, if any.
	Asked    bool            `json:"asked,omitempty"`
	Notation schema.Notation `json:"notation,omitempty"`
	// Bits marks a boolean that was only ever written 1 and 0.
	Bits bool `json:"bits,omitempty"`
	// Unsettled marks text that would be dates or numbers if their order or mark were known.
	Unsettled bool       `json:"unsettled,omitempty"`
	Own       OwnOptions `json:"own,omitzero"`
}

// Empty reports whether there is nothing to keep.
func (m Memory) Empty() bool { return reflect.ValueOf(m).IsZero() }

// OwnOptions is about the reading options that a column has to itself, which are in the table's recipe.
type OwnOptions struct {
	// Dialect is that of the files whose values were converted with them.
	Dialect Dialect `json:"dialect,omitempty"`
}

// UnmarshalJSON also reads the form that has one order and one mark, and no dialect.
func (m *Memory) UnmarshalJSON(text []byte) error {
	type plain Memory
	stored := struct {
		*plain
		Order string `json:"date_order"`
		Mark  string `json:"decimal_separator"`
	}{plain: (*plain)(m)}
	err := json.Unmarshal(text, &stored)
	m.Orders, m.Marks = m.Orders.With(Habit{Choice: stored.Order}), m.Marks.With(Habit{Choice: stored.Mark})
	return err
}

// recollection is what other files say of a choice that this one leaves open.
type recollection struct {
	// Habit has no choice where they say nothing, or disagree with none the nearer.
	Habit
	// rival is a habit with the other choice, if there is one.
	rival Habit
}

// recall prefers habits of this dialect to those of an unknown one, and those to any other. Among equals it
// takes the column's own latest, and else the first of the other sources that agrees with itself.
func recall(dialect Dialect, own Habits, others ...Habits) (r recollection) {
	sources := append([]Habits{own}, others...)
	for _, near := range []func(Habit) bool{
		func(h Habit) bool { return h.Dialect == dialect },
		func(h Habit) bool { return h.Dialect == "" },
		func(Habit) bool { return true },
	} {
		for i, source := range sources {
			found := slices.DeleteFunc(slices.Clone(source), func(h Habit) bool { return !near(h) })
			if len(found) == 0 {
				continue
			}
			if r.Habit = found[len(found)-1]; i == 0 || r.rivalIn(found, dialect) == (Habit{}) {
				r.rival = r.rivalIn(slices.Concat(sources...), dialect)
				return r
			}
		}
	}
	return recollection{}
}

// rivalIn returns a habit with the other choice, if possible one of the dialect.
func (r recollection) rivalIn(habits Habits, dialect Dialect) (rival Habit) {
	for _, h := range habits {
		if h.Choice != r.Choice && (rival == Habit{} || h.Dialect == dialect) {
			rival = h
		}
	}
	return rival
}

func (r recollection) contested() bool { return r.rival.Choice != "" }

// history spells the habits for a message, with words for each choice.
func (r recollection) history(words map[string]string) string {
	switch {
	case !r.contested():
		return r.Dialect.files() + " had " + words[r.Choice]
	case r.rival.Dialect == r.Dialect:
		return r.Dialect.files() + " had both " + words[r.Choice] + " and " + words[r.rival.Choice]
	}
	return r.Dialect.files() + " had " + words[r.Choice] + ", and " + r.rival.Dialect.files() + " " +
		words[r.rival.Choice]
}

package plan

import (
	"cmp"
	"maps"
	"slices"

	"lading/internal/infer"
	"lading/internal/reading"
	"lading/internal/recipe"
	"lading/internal/schema"
	"lading/internal/setting"
)

// Memory is what a table remembers for its next load. It is stored as this JSON.
type Memory struct {
	// Options are those that the user gave, but for those that name columns.
	Options reading.Options `json:"options"`
	// Recipe is the rest of what the user chose, in whatever way.
	Recipe recipe.Recipe `json:"recipe,omitzero"`
	// Applied is the recipe file that was last given. What the next one no longer has is taken back.
	Applied recipe.Recipe `json:"applied,omitzero"`
	// Columns holds what earlier files proved, by the table's column names.
	Columns map[string]infer.Memory `json:"columns,omitempty"`
	// Input has the columns that earlier files gave the recipe's query. Columns is then by these names.
	Input schema.Schema `json:"input,omitempty"`
	// Dialect is that of the latest file.
	Dialect infer.Dialect `json:"dialect,omitempty"`
	// GivenFor has the dialect of the file for which each of localOptions was last given.
	GivenFor map[setting.Name]infer.Dialect `json:"given_for,omitempty"`
}

// localOptions returns the options that depend on where a file was written.
func localOptions(o reading.Options) map[setting.Name]string {
	return map[setting.Name]string{
		setting.DateOrder: o.DateOrder, setting.DecimalSeparator: o.DecimalSeparator,
		setting.DateFormat: o.DateFormat, setting.Timezone: o.Timezone,
	}
}

// Fill returns the given options, with remembered ones where none is given. It
// leaves out those that a file's own proof outranks, and those of Layout.
func (m Memory) Fill(given reading.Options) reading.Options {
	o, old := given, m.Options
	o.NoTrim, o.KeepTotals, o.NoFlatten = o.NoTrim || old.NoTrim, o.KeepTotals || old.KeepTotals, o.NoFlatten || old.NoFlatten
	o.KeepNames, o.AllText = o.KeepNames || old.KeepNames, o.AllText || old.AllText
	o.CutNanoseconds = o.CutNanoseconds || old.CutNanoseconds
	o.RecordPath, o.Sheet = cmp.Or(o.RecordPath, old.RecordPath), cmp.Or(o.Sheet, old.Sheet)
	o.Decimals, o.Timezone = cmp.Or(o.Decimals, old.Decimals), cmp.Or(o.Timezone, old.Timezone)
	o.SkipFooter, o.OnError = cmp.Or(o.SkipFooter, old.SkipFooter), cmp.Or(o.OnError, old.OnError)
	if !infer.ReplacesFormat(given, old.DateFormat) {
		o.DateFormat = old.DateFormat
	}
	if len(o.Nulls) == 0 {
		o.Nulls = old.Nulls
	}
	if o.HeaderRow == nil && old.HeaderRow != nil && *old.HeaderRow <= 1 {
		o.HeaderRow = old.HeaderRow
	}
	return o
}

// recallOptions gives a field the options that its column, which may be nil, has to itself.
// One given now for the whole file replaces the column's, unless that is written in the recipe file.
func (r Request) recallOptions(s *infer.Subject, column *recipe.Column, written recipe.Column) (err error) {
	s.FormatFor, s.ZoneFor = r.Memory.GivenFor[setting.DateFormat], r.Memory.GivenFor[setting.Timezone]
	own, o := cmp.Or(column, &recipe.Column{}), r.Options
	switch {
	case written.DateFormat != "" && own.DateFormat != "":
		o.DateFormat, s.FormatFor = own.DateFormat, r.Dialect
		o.DateOrder = cmp.Or(infer.OrderOfFormat(own.DateFormat), o.DateOrder)
	case infer.ReplacesFormat(r.Given, own.DateFormat):
		own.DateFormat, s.FormatFor = "", r.Dialect
	case own.DateFormat != "":
		o.DateFormat, s.FormatFor = own.DateFormat, s.Memory.Own.Dialect
	}
	switch {
	case written.Timezone != "" && own.Timezone != "":
		o.Timezone, s.ZoneFor = own.Timezone, r.Dialect
	case r.Given.Timezone != "":
		own.Timezone, s.ZoneFor = "", r.Dialect
	case own.Timezone != "":
		o.Timezone, s.ZoneFor = own.Timezone, s.Memory.Own.Dialect
	}
	if own.DateFormat == "" && own.Timezone == "" {
		if s.Memory.Own.Dialect = ""; own.NullWords == nil && !own.CutNanoseconds {
			return nil
		}
	}
	o.Nulls, o.CutNanoseconds = slices.Concat(o.Nulls, own.NullWords), o.CutNanoseconds || own.CutNanoseconds
	s.OwnRules, err = infer.NewRules(o)
	return err
}

// Layout adds the remembered options on a file's layout, and reports whether
// that changes anything. A layout is detected afresh for each file, so these
// are for a file that detection cannot match to the table.
func (m Memory) Layout(o reading.Options) (with reading.Options, changed bool) {
	with, old := o, m.Options
	with.Format, with.Delimiter = cmp.Or(o.Format, old.Format), cmp.Or(o.Delimiter, old.Delimiter)
	with.Quote, with.Escape = cmp.Or(o.Quote, old.Quote), cmp.Or(o.Escape, old.Escape)
	with.SkipRows, with.HeaderRow = cmp.Or(o.SkipRows, old.SkipRows), cmp.Or(o.HeaderRow, old.HeaderRow)
	with.HeaderLines = cmp.Or(o.HeaderLines, old.HeaderLines)
	return with, with.Format != o.Format || with.Delimiter != o.Delimiter || with.Quote != o.Quote || with.Escape != o.Escape ||
		with.SkipRows != o.SkipRows || with.HeaderRow != o.HeaderRow || with.HeaderLines != o.HeaderLines
}

// after returns the memory after a load, but for what the file's fields and their values show.
func (m Memory) after(r Request) Memory {
	o, _ := m.Layout(r.Options)
	o.Encoding = cmp.Or(o.Encoding, m.Options.Encoding)
	o.DateOrder = cmp.Or(o.DateOrder, m.Options.DateOrder)
	o.DecimalSeparator = cmp.Or(o.DecimalSeparator, m.Options.DecimalSeparator)
	// These two last only where a recipe file has them.
	o.SkipFooter, o.OnError = m.Applied.Options.SkipFooter, m.Applied.Options.OnError
	o.Rename, o.Exclude, o.Types = nil, nil, nil
	next := Memory{Options: o, Recipe: r.Recipe, Applied: m.Applied, Dialect: r.Dialect}
	next.Columns, next.GivenFor = map[string]infer.Memory{}, map[setting.Name]infer.Dialect{}
	maps.Copy(next.Columns, m.Columns)
	maps.Copy(next.GivenFor, m.GivenFor)
	for name, value := range localOptions(r.Given) {
		if value != "" {
			next.GivenFor[name] = r.Dialect
		}
	}
	return next
}

// Altered returns the memory after stored columns were converted by the plan. Later
// files will spell their values the same way, so each column keeps the options given, for itself alone.
func (m Memory) Altered(p *Plan, given reading.Options) Memory {
	columns := map[string]infer.Memory{}
	maps.Copy(columns, m.Columns)
	chosen := editorOf(m.Recipe.Columns)
	for _, c := range p.Columns {
		old, now := m.Columns[c.Name], p.Memory.Columns[c.Name]
		if c.Type.Kind == schema.String {
			old = infer.Memory{}
		}
		now.Conventions, now.Currency = old.With(now.Conventions), cmp.Or(now.Currency, old.Currency)
		now.Notation = cmp.Or(now.Notation, old.Notation.For(c.Type.Kind))
		now.Own.Dialect = m.Dialect
		columns[c.Name] = now

		own := chosen.column(c.Name)
		if c.Type.Kind == schema.String {
			own.NullWords, own.DateFormat, own.Timezone, own.CutNanoseconds = nil, "", "", false
		}
		own.Type = cmp.Or(string(now.Notation), c.Type.String())
		own.NullWords = slices.Compact(slices.Sorted(slices.Values(slices.Concat(own.NullWords, given.Nulls))))
		own.DateFormat, own.Timezone = cmp.Or(given.DateFormat, own.DateFormat), cmp.Or(given.Timezone, own.Timezone)
		own.CutNanoseconds = given.CutNanoseconds || own.CutNanoseconds
	}
	m.Columns, m.Recipe.Columns = columns, chosen.columns
	return m
}

// ConfineNull makes a null word of the whole table one of these columns alone.
func (m *Memory) ConfineNull(word string, columns []string) {
	m.Options.Nulls = slices.DeleteFunc(m.Options.Nulls, func(other string) bool { return other == word })
	chosen := editorOf(m.Recipe.Columns)
	for _, name := range columns {
		if c := chosen.column(name); !slices.Contains(c.NullWords, word) {
			c.NullWords = append(c.NullWords, word)
		}
	}
	m.Recipe.Columns = chosen.columns
}

// conventions returns the habits of all the columns.
func (m Memory) conventions() (all infer.Conventions) {
	for _, name := range slices.Sorted(maps.Keys(m.Columns)) {
		all = all.With(m.Columns[name].Conventions)
	}
	return all
}

// givenConventions returns the order and mark that the user gave for earlier files.
func (m Memory) givenConventions() infer.Conventions {
	habit := func(name setting.Name) infer.Habits {
		return infer.Habits{}.With(infer.Habit{Dialect: m.GivenFor[name], Choice: localOptions(m.Options)[name]})
	}
	return infer.Conventions{Orders: habit(setting.DateOrder), Marks: habit(setting.DecimalSeparator)}
}

package plan

import (
	"cmp"

	"lading/internal/infer"
	"lading/internal/reading"
	"lading/internal/recipe"
)

// Pinned returns the recipe under which later files are read as one was, by a plan for this request and with the
// options that its source detected. What one file cannot tell of the next stays open: its encoding, its
// titles, the type of a value in its path, and that of a column which is empty, ambiguous or all 1 and 0.
func (r Request) Pinned(p *Plan, detected reading.Options) *recipe.Document {
	p = cmp.Or(r.From, p) // the types of a query's result follow from those of its input
	m := p.Memory
	d := &recipe.Document{Recipe: m.Recipe}
	d.Options = p.pinnedOptions(r.Options, detected)
	chosen := editorOf(m.Recipe.Columns)
	var names []string
	for _, c := range p.Columns {
		known := m.Columns[c.Name]
		settled := c.Given == nil && c.HasValues() && !known.Bits && !known.Unsettled && !c.Type.Kind.Nested()
		if column := chosen.column(c.Name); settled && column.Type == "" && !d.Options.AllText {
			column.Type = c.Type.String()
		}
		names = append(names, c.Name)
		if d.Options.DateOrder != "" || d.Options.DateFormat != "" {
			known.Orders = nil
		}
		if d.Options.DecimalSeparator != "" {
			known.Marks = nil
		}
		if proof, proved := proofOf(c.Name, infer.Memory{Conventions: known.Conventions}); proved {
			d.Proved = append(d.Proved, proof)
		}
	}
	d.Columns = inOrder(chosen.columns, names)
	return d
}

// pinnedOptions takes those that were in force.
func (p *Plan) pinnedOptions(o, detected reading.Options) reading.Options {
	o.Rename, o.Exclude, o.Types = nil, nil, nil
	if !reading.IsWorkbook(detected.Format) { // the table may remember one of other files
		o.Sheet = ""
	}
	if detected.RecordPath != "$" {
		o.RecordPath = detected.RecordPath
	}
	if detected.HeaderRow != nil && *detected.HeaderRow == 0 {
		o.HeaderRow = detected.HeaderRow
	}
	if o.DateFormat == "" {
		o.DateOrder = cmp.Or(o.DateOrder, p.agreed(func(c infer.Conventions) infer.Habits { return c.Orders }))
	}
	if p.agreed(func(c infer.Conventions) infer.Habits { return c.Marks }) == "," {
		o.DecimalSeparator = cmp.Or(o.DecimalSeparator, ",")
	}
	// A separator that is forced on a file of another dialect would misread it, so it goes with its delimiter.
	if p.Memory.Dialect == infer.Dialect(detected.Delimiter) && (detected.Delimiter != "," || o.DecimalSeparator != "") {
		o.Delimiter = detected.Delimiter
	}
	return o
}

// agreed returns the one choice that the columns have had in files of this dialect, or nothing.
func (p *Plan) agreed(habitsOf func(infer.Conventions) infer.Habits) string {
	var choices []string
	for _, habit := range habitsOf(p.Memory.conventions()) {
		if habit.Dialect == p.Memory.Dialect {
			choices = append(choices, habit.Choice)
		}
	}
	if len(choices) != 1 {
		return ""
	}
	return choices[0]
}

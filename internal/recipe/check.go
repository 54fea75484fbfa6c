package recipe

import (
	"maps"
	"slices"
	"strings"

	"lading/internal/reading"
	"lading/internal/report"
)

// fold moves the options that name columns into Columns, each with its line.
func (d *Document) fold() error {
	o, written := d.Options, d.Columns
	for _, old := range slices.Sorted(maps.Keys(o.Rename)) {
		if strings.TrimSpace(o.Rename[old]) == "" {
			return d.Blame(Path("options.rename").To(old), Invalid("%s needs a new name", report.Quote(old)))
		}
	}
	d.Recipe = d.Folded()
	for i, c := range d.Columns {
		at := ColumnPath(i)
		if i >= len(written) {
			d.lines[at] = d.lineOfOption(c)
		} else if written[i].Type != "" && written[i].Type != c.Type {
			return d.Blame(at.To("type"), Invalid("the type is %s here, and %s under options", written[i].Type, c.Type).
				At(c.Name, 0).Try("give one type"))
		}
	}
	return nil
}

// lineOfOption returns the line of an option that made a column.
func (d *Document) lineOfOption(c Column) int {
	switch {
	case c.Type != "":
		return d.lines["options.types"]
	case c.Exclude:
		return d.lines["options.exclude"]
	}
	return d.lines["options.rename"]
}

// checkNames refuses a column without a name, and a name or a header that would belong to two.
func (d *Document) checkNames() error {
	var names, headers Names
	// Names that are kept as typed differ where tidied ones would not.
	same := func(a, b string) bool { return !d.Options.KeepNames || strings.EqualFold(a, b) }
	for i, c := range d.Columns {
		at := ColumnPath(i)
		if strings.TrimSpace(c.Name) == "" {
			return d.Blame(at, Invalid("a column needs a name").Try("start it with - name: and the column's name"))
		}
		if other := names.Find(c.Name); other >= 0 && same(d.Columns[other].Name, c.Name) {
			return d.Blame(at.To("name"), Invalid("the column is named on line %d already", d.lines[ColumnPath(other)]).
				At(c.Name, 0).Try("say all of it in one place"))
		}
		names.Add(c.Name, i)
		for n, header := range c.From {
			if strings.TrimSpace(header) == "" {
				return d.Blame(at.To("from").To(n), Invalid("from has an empty header").At(c.Name, 0).
					Try("name a column without a header by its place, as in column_3"))
			}
			if other := headers.Find(header); other >= 0 && other != i &&
				slices.ContainsFunc(d.Columns[other].From, func(taken string) bool { return same(taken, header) }) {
				return d.Blame(at.To("from").To(n), Invalid("the header %s fills column %s already",
					report.Quote(header), d.Columns[other].Name).At(c.Name, 0).Try("give it to one column"))
			}
			headers.Add(header, i)
		}
	}
	return d.checkProved()
}

func (d *Document) checkProved() error {
	for i, proof := range d.Proved {
		at := Path("proved").To(i)
		if strings.TrimSpace(proof.Name) == "" {
			return d.Blame(at, Invalid("a proof needs the name of its column"))
		}
		for _, option := range []struct {
			key     string
			habits  []Habit
			choices []string
		}{
			{"date_order", proof.DateOrder, []string{reading.DayFirst, reading.MonthFirst}},
			{"decimal_separator", proof.DecimalSeparator, []string{".", ","}},
		} {
			for n, habit := range option.habits {
				if !slices.Contains(option.choices, habit.Choice) {
					return d.Blame(at.To(option.key).To(n), Invalid("the value is %s, and must be %q or %q",
						report.Quote(habit.Choice), option.choices[0], option.choices[1]).At(proof.Name, 0))
				}
			}
		}
	}
	return nil
}

package load

import (
	"context"
	"slices"
	"strings"

	"lading/internal/part"
	"lading/internal/plan"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/source/typed"
)

// query runs the recipe's over some parts. One that does not suit
// the file's columns is tried once more, with those that it was written for.
func (j *job) query(ctx context.Context, file typed.Relation, parts []part.Part, use func(typed.Stream) error) error {
	for _, p := range parts {
		file.Parts = append(file.Parts, p.Location)
	}
	run := func(file typed.Relation, notes []report.Note) error {
		var n narrowing
		file.Columns, n = narrow(file.Columns, parts)
		return j.Selector.Select(ctx, j.ask.Recipe.Select, file, func(rows typed.Stream) error {
			rows.Notes = slices.Concat(notes, rows.Notes)
			return use(n.restore(rows))
		})
	}
	err := run(file, nil)
	if !report.HasCode(err, typed.Unsuited) {
		return err
	}
	named := plan.NamesIn(j.ask.Recipe.Select)
	other, notes := j.withEarlierColumns(j.underOldNames(file, named), named)
	if other.Columns.Equal(file.Columns) {
		return err
	}
	return run(other, notes)
}

// underOldNames takes back the renaming of each column that a query knows only by a header in its From.
func (j *job) underOldNames(file typed.Relation, named map[string]bool) typed.Relation {
	file.Columns, file.Untyped = slices.Clone(file.Columns), slices.Clone(file.Untyped)
	for _, c := range j.ask.Recipe.Columns {
		for _, header := range c.From {
			i, old := file.Columns.Index(c.Name), schema.Tidy(header)
			if i < 0 || !named[old] || named[strings.ToLower(c.Name)] || file.Columns.Index(old) >= 0 {
				continue
			}
			if k := slices.Index(file.Untyped, file.Columns[i].Name); k >= 0 {
				file.Untyped[k] = old
			}
			file.Columns[i].Name = old
		}
	}
	return file
}

// withEarlierColumns adds the columns that a query names and only earlier files had, where columns may come and go.
func (j *job) withEarlierColumns(file typed.Relation, named map[string]bool) (_ typed.Relation, notes []report.Note) {
	for _, column := range j.ask.Stored {
		if j.ask.Evolve && named[strings.ToLower(column.Name)] && file.Columns.Index(column.Name) < 0 {
			column.ID = len(file.Columns) + 1
			file.Columns = append(slices.Clip(file.Columns), column)
			notes = append(notes, report.Infof("column_missing",
				"Column %s was in earlier files but is not in this one; the query sees it as null.",
				column.Name).At(column.Name, 0))
		}
	}
	return file, notes
}

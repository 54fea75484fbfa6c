package replicate

import (
	"slices"
	"strings"

	"lading/internal/plan"
	"lading/internal/publish"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/source/database"
	"lading/internal/target"
)

// The codes of the notes on columns that follow their source.
const (
	noteAdded   = "column_added"
	noteWidened = "column_widened"
)

// evolve returns the table's columns after a load of these, with a note on each that is new or wider.
func (e *Export) evolve(table *target.Table, exported schema.Schema) (schema.Schema, []report.Note, error) {
	if !table.Exists() {
		return exported, nil, nil
	}
	all := plan.Compare(table.Columns, exported)
	differences := plan.Unmet(all, table.Demands)
	if refused := publish.Growing.Refused(differences); len(refused) > 0 {
		return nil, nil, e.drift(table, report.Textf("%s", publish.List(refused, "source")))
	}
	var notes []report.Note
	for _, d := range differences {
		note := report.Infof(noteAdded, "Column %s (%s) is new in the source, so a load adds it to %s.",
			d.Column, d.Needed, table.Name)
		if d.Kind == plan.Widened {
			note = report.Infof(noteWidened, "Column %s, so a load widens it.", d.In("source"))
		}
		notes = append(notes, note.At(d.Column, 0))
	}
	columns := publish.Columns(table.Columns, exported, all)
	for i, column := range columns {
		columns[i].Type = plan.Unfilled(column.Type)
	}
	return columns, notes, nil
}

// drift is the error of a source that the table cannot follow.
func (e *Export) drift(table *target.Table, how report.Text) *report.Error {
	err := report.Conflict.Errorf(codeDrift, "the source no longer matches table %s:%s", table.Name, how)
	if e.Mode == CDC {
		return err.Try("give a column the log's type under columns: in the config file, "+
			"or start over with %s and then %s",
			report.Run("drop", table.Name.String()), e.restartCommand())
	}
	return err.Try("give a column the table's type under columns: in the config file, or change the table's with %s; "+
		"for a column that is gone, select NULL in its place with query:, or drop the table",
		report.Run("alter", table.Name.String(), setting.Type.String(), "COL=TYPE"))
}

// evolveLog is evolve for a log, which keeps the columns that its source has dropped.
func (e *Export) evolveLog(log *target.Table, exported schema.Schema) (schema.Schema, []report.Note, error) {
	dropped := slices.DeleteFunc(slices.Clone(log.Columns), func(c schema.Field) bool { return exported.Index(c.Name) >= 0 })
	return e.evolve(log, slices.Concat(exported, dropped))
}

// unread warns of the rows that an incremental run leaves as they were, where its notes tell of other columns.
func (e *Export) unread(notes []report.Note) (warnings []report.Note) {
	has := func(code string) bool {
		return slices.ContainsFunc(notes, func(n report.Note) bool { return n.Code == code })
	}
	if has(noteAdded) {
		warnings = append(warnings, report.Warnf("column_not_filled",
			"A new column is null in the rows that were not read again. To fill it, %s.", e.restart()))
	}
	if has(noteWidened) {
		warnings = append(warnings, report.Warnf("column_not_reread",
			"A widened column keeps its old values in the rows "+
				"that were not read again. If they changed with their type, %s.", e.restart()))
	}
	return warnings
}

// checkGrown refuses a captured table whose columns have changed in any way but by new ones.
// Even a wider type takes a new snapshot, since the source's log does not say what became of the values.
func checkGrown(before, now schema.Schema) error {
	for _, d := range plan.Compare(before, now) {
		switch d.Kind {
		case plan.Missing:
			return report.Conflict.Errorf(database.CodeTableChanged, "the source no longer has the column %s", d.Column)
		case plan.Widened:
			return report.Conflict.Errorf(database.CodeTableChanged, "the source's column %s was %s and is now %s",
				d.Column, d.Stored, d.Needed)
		}
	}
	return nil
}

// checkSameKey refuses a captured table that has another key. The log's deletes
// may lack its columns, and the log's updates may have changed them.
func checkSameKey(before, now []string) error {
	if slices.Equal(slices.Sorted(slices.Values(before)), slices.Sorted(slices.Values(now))) {
		return nil
	}
	return report.Conflict.Errorf(database.CodeTableChanged, "the source's key was (%s) and is now (%s)", strings.Join(before, ", "), strings.Join(now, ", "))
}

// evolveMerged is evolve where rows may be merged on a key, which the stored rows must then have.
func (e *Export) evolveMerged(table *target.Table, exported schema.Schema,
	key []string,
) (schema.Schema, []report.Note, error) {
	for _, name := range key {
		if table.Rows > 0 && table.Columns.Index(name) < 0 {
			return nil, nil, report.Conflict.Errorf(codeDrift, "the key's column %s is not in table %s, so each row would be stored a second time", name, table.Name).
				Try("name the table's old key with pk in the export's load section, or drop the table")
		}
	}
	return e.evolve(table, exported)
}

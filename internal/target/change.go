package target

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
)

// DryRun is the code of the error with which Publish ends where it has only shown what it would do.
const DryRun = "dry_run"

// Check refuses a change that no target may make to a table.
func (c Change) Check(base *Table) error {
	if !c.Captured || base.Log != nil {
		if err := base.CheckUncaptured(); err != nil {
			return err
		}
	}
	switch {
	case !slices.Contains(Modes, c.Mode):
		return fmt.Errorf("%q is not a mode of loading", c.Mode)
	case c.Mode == Create && base.Exists():
		return TableExists(base.Name)
	case c.Mode == ReplaceFile && c.Replaces == nil:
		return errors.New("nothing says which loads the file replaces")
	case len(c.Columns) == 0:
		return errors.New("a table needs at least one column")
	case !slices.Equal(schema.Unique(c.Columns.Names()), c.Columns.Names()):
		return errors.New("each column needs a name of its own")
	}
	for i, column := range base.Columns {
		if i >= len(c.Columns) || c.Columns[i].Name != column.Name {
			return fmt.Errorf("a load cannot drop or move column %s", column.Name)
		}
		to, asked := c.Columns[i].Type, base.Demands.On(c.Columns[i])
		if !to.Equal(column.Type) && !asked.Takes && (asked.Fixed || !schema.Widens(column.Type, to)) {
			return report.Data.Errorf("lossy_widening", "a load cannot change the type from %s to %s", column.Type, to).
				At(column.Name, 0).Try("load into a new table")
		}
	}
	return nil
}

// KeyColumns picks a merge's key out of the load's columns. Other modes have none.
func (c Change) KeyColumns(columns schema.Schema) (key schema.Schema, err error) {
	if c.Mode != Merge {
		return nil, nil
	}
	if len(c.Key) == 0 {
		return nil, report.Data.Errorf("bad_key", "a merge needs a key").
			Try("name the columns that identify a row with %s", setting.Key)
	}
	for _, name := range c.Key {
		switch i := columns.Index(name); {
		case i < 0:
			return nil, report.Data.Errorf("bad_key", "there is no column %s for the key", report.Quote(name)).
				Try("give %s the names that a preview shows", setting.Key)
		case columns[i].Type.Kind.Nested():
			return nil, report.Data.Errorf("bad_key", "a %s cannot be part of a key", columns[i].Type.Kind).At(name, 0).
				Try("give %s columns of single values", setting.Key)
		case key.Index(name) < 0:
			key = append(key, columns[i])
		}
	}
	return key, nil
}

// Shared counts the values of a key that several stored rows have, and those rows.
type Shared struct{ Keys, Rows int64 }

// Note warns that a merge puts one row in the place of several. The verb, such as "took", says how surely.
func (s Shared) Note(key []string, verb string) report.Note {
	return report.Warnf("key_takes_several",
		"The key (%s) does not identify a row of the table: %s %s the place of %s. "+
			"To tell those rows apart, add columns to %s.",
		strings.Join(key, ", "), report.Count(s.Keys, "row"), verb, report.Count(s.Rows, "stored row"), setting.Key)
}

// Review returns the warnings for a merge whose keys take these shared rows, or under Strict refuses it.
func (c Change) Review(taken Shared) ([]report.Note, error) {
	switch {
	case taken.Keys == 0:
		return nil, nil
	case c.Strict:
		return nil, StrictError([]report.Note{taken.Note(c.Key, "would take")})
	}
	return []report.Note{taken.Note(c.Key, "took")}, nil
}

// StrictError is the refusal of a strict load that has these warnings.
func StrictError(warnings []report.Note) error {
	var list report.Text
	for _, note := range warnings {
		list = list.Add(report.Textf("\n  %s", note.Text()))
	}
	return report.Data.Errorf("strict", "%s allows no warnings, and there were these:%s", setting.Strict, list).
		Try("settle each as it says, or leave out %s", setting.Strict)
}

// TableExists is the error of a Create where there is a table.
func TableExists(name schema.TableName) error {
	return report.Conflict.Errorf("table_exists", "table %s already exists", name).
		Try("choose another name with %s, or %s or %s", setting.Table, setting.Mode.Pass(Append),
			setting.Mode.To(Replace))
}

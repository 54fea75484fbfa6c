package target

import (
	"errors"
	"fmt"
	"slices"

	"lading/internal/report"
	"lading/internal/schema"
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
	case !slices.Contains([]Mode{Append, Create, Replace, Merge}, c.Mode):
		return fmt.Errorf("%q is not a mode of loading", c.Mode)
	case c.Mode == Create && base.Exists():
		return TableExists(base.Name)
	case len(c.Columns) == 0:
		return errors.New("a table needs at least one column")
	case !slices.Equal(schema.Unique(c.Columns.Names()), c.Columns.Names()):
		return errors.New("each column needs a name of its own")
	}
	for i, column := range base.Columns {
		if i >= len(c.Columns) || c.Columns[i].Name != column.Name {
			return fmt.Errorf("a load cannot drop or move column %s", column.Name)
		}
		if to := c.Columns[i].Type; !to.Equal(column.Type) && !schema.Widens(column.Type, to) {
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
		return nil, report.Data.Errorf("bad_key", "a merge needs a key").Try("name the columns that identify a row with --key")
	}
	for _, name := range c.Key {
		switch i := columns.Index(name); {
		case i < 0:
			return nil, report.Data.Errorf("bad_key", "there is no column %s for the key", report.Quote(name)).
				Try("give --key the names that `lading preview` shows")
		case columns[i].Type.Kind.Nested():
			return nil, report.Data.Errorf("bad_key", "a %s cannot be part of a key", columns[i].Type.Kind).At(name, 0).
				Try("give --key columns of single values")
		case key.Index(name) < 0:
			key = append(key, columns[i])
		}
	}
	return key, nil
}

// TableExists is the error of a Create where there is a table.
func TableExists(name schema.TableName) error {
	return report.Conflict.Errorf("table_exists", "table %s already exists", name).
		Try("use --mode append or --mode replace, or name another table with --table")
}

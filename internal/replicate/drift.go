package replicate

import (
	"fmt"
	"slices"
	"strings"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/source/database"
	"lading/internal/target"
)

// evolve returns the table's columns after a load of these: its own, and then
// those that it lacks. Any other difference is an error that lists them all.
func evolve(table *target.Table, exported schema.Schema) (columns schema.Schema, notes []report.Note, err error) {
	if !table.Exists() {
		return exported, nil, nil
	}
	var differences []string
	for _, stored := range table.Columns {
		switch i := exported.Index(stored.Name); {
		case i < 0:
			differences = append(differences, fmt.Sprintf("%s (%s) is in the table but not in the source", stored.Name, stored.Type))
		case !exported[i].Type.Equal(stored.Type):
			differences = append(differences, fmt.Sprintf("%s is %s in the table but %s in the source", stored.Name, stored.Type, exported[i].Type))
		}
	}
	if len(differences) > 0 {
		return nil, nil, report.Conflict.Errorf(codeDrift, "the source no longer matches table %s: %s", table.Name, strings.Join(differences, "; ")).
			Try("give a column the table's type under columns: in the config file, or change the table's with lading alter; " +
				"for a column that is gone, select NULL in its place with query:, or drop the table")
	}
	columns = slices.Clone(table.Columns)
	for _, column := range exported {
		if table.Columns.Index(column.Name) < 0 {
			columns = append(columns, column)
			notes = append(notes, report.Infof("column_added", "Column %s (%s) is new in the source, so a load adds it to %s.",
				column.Name, column.Type, table.Name).At(column.Name, 0))
		}
	}
	return columns, notes, nil
}

// evolveLog is evolve for a log, which keeps the columns that its source has dropped.
func evolveLog(log *target.Table, exported schema.Schema) (schema.Schema, []report.Note, error) {
	dropped := slices.DeleteFunc(slices.Clone(log.Columns), func(c schema.Field) bool { return exported.Index(c.Name) >= 0 })
	columns, notes, err := evolve(log, slices.Concat(exported, dropped))
	if err != nil {
		err = report.From(err).Try("give a column the log's type under columns: in the config file, "+
			"or start over with lading drop %s and lading sync --restart", log.Name)
	}
	return columns, notes, err
}

// checkGrown refuses a captured table whose columns have changed in any way but by new ones.
func checkGrown(before, now schema.Schema) error {
	for _, old := range before {
		switch i := now.Index(old.Name); {
		case i < 0:
			return report.Conflict.Errorf(database.CodeTableChanged, "the source no longer has the column %s", old.Name)
		case !now[i].Type.Equal(old.Type):
			return report.Conflict.Errorf(database.CodeTableChanged, "the source's column %s was %s and is now %s", old.Name, old.Type, now[i].Type)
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
func evolveMerged(table *target.Table, exported schema.Schema, key []string) (schema.Schema, []report.Note, error) {
	for _, name := range key {
		if table.Rows > 0 && table.Columns.Index(name) < 0 {
			return nil, nil, report.Conflict.Errorf(codeDrift, "the key's column %s is not in table %s, so each row would be stored a second time", name, table.Name).
				Try("name the table's old key with pk in the export's load section, or drop the table")
		}
	}
	return evolve(table, exported)
}

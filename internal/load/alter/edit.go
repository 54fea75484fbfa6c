package alter

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"lading/internal/plan"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/target"
)

// edit is an alter's renames and drops, checked against a table.
type edit struct {
	// ColumnEdit is for the target. It drops the columns that are joined to others.
	target.ColumnEdit
	joins []join
}

// join moves a column's values into another, whose name it was given. Both are positions in the table.
type join struct{ from, into int }

func newEdit(table *target.Table, asked Request) (e edit, _ error) {
	columns, named := table.Columns, map[int]bool{}
	// A header is not enough to name a column here, since that of a renamed one is its old name.
	find := func(by setting.Name, spelling string) (int, error) {
		i, err := plan.FindColumn(withoutHeaders(columns), by, spelling)
		if err == nil && named[i] {
			err = report.Invalid.Errorf("invalid_option", "%s and %s name column %s twice",
				setting.Rename, setting.Drop, columns[i].Name).Try("say once what becomes of it")
		}
		named[i] = true
		return i, err
	}
	for _, spelling := range slices.Compact(slices.Sorted(slices.Values(asked.Drop))) {
		i, err := find(setting.Drop, spelling)
		if err != nil {
			return e, err
		}
		e.Drop = append(e.Drop, columns[i].Name)
	}
	e.Rename = map[string]string{}
	for _, spelling := range slices.Sorted(maps.Keys(asked.Options.Rename)) {
		i, err := find(setting.Rename, spelling)
		if err != nil {
			return e, err
		}
		if name := strings.TrimSpace(asked.Options.Rename[spelling]); name != columns[i].Name {
			e.Rename[columns[i].Name] = name
		}
	}
	for i, column := range columns {
		name, renamed := e.Rename[column.Name]
		if into := columns.Index(name); renamed && into >= 0 && !named[into] {
			delete(e.Rename, column.Name)
			e.joins, e.Drop = append(e.joins, join{i, into}), append(e.Drop, column.Name)
		}
	}
	return e, e.check(table)
}

// find returns the position of a column that is to be converted, which may be named by its new name too.
func (e edit) find(stored schema.Schema, spelling string) (int, error) {
	holder := stored.Index(strings.TrimSpace(spelling))
	isFree := holder < 0 || slices.Contains(e.Drop, stored[holder].Name)
	for old, name := range e.Rename {
		if isFree && strings.EqualFold(name, strings.TrimSpace(spelling)) {
			return stored.Index(old), nil
		}
	}
	i, err := plan.FindColumn(stored, setting.Type, spelling)
	isJoined := slices.ContainsFunc(e.joins, func(j join) bool { return j.from == i })
	if err != nil || isJoined || !slices.Contains(e.Drop, stored[i].Name) {
		return i, err
	}
	return 0, report.Invalid.Errorf("invalid_option", "%s and %s both name column %s",
		setting.Type, setting.Drop, stored[i].Name).Try("say once what becomes of it")
}

// forMemory returns the edit as files see it, to which a joined column is a renamed one.
func (e edit) forMemory(stored schema.Schema) (rename map[string]string, drop []string) {
	rename, drop = maps.Clone(e.Rename), slices.Clone(e.Drop)
	for _, j := range e.joins {
		old := stored[j.from].Name
		rename[old], drop = stored[j.into].Name, slices.DeleteFunc(drop, func(name string) bool { return name == old })
	}
	return rename, drop
}

// notes say what became of each column, and what becomes of its header in later files.
func (e edit) notes(table *target.Table, before plan.Memory) (notes []report.Note) {
	rename, drop := e.forMemory(table.Columns)
	queried, said := plan.NamesIn(before.Recipe.Select), before.Recipe.Columns
	isQueried := func(name string) bool {
		i := said.Index().Find(name)
		return queried[strings.ToLower(name)] ||
			i >= 0 && slices.ContainsFunc(said[i].From, func(header string) bool { return queried[schema.Tidy(header)] })
	}
	for _, column := range table.Columns {
		switch old, name := column.Name, rename[column.Name]; {
		case slices.Contains(drop, old) && before.SourceOf(old) != "":
			notes = append(notes, report.Infof("column_dropped",
				"Column %s was dropped, and taken out of the table's %s.", old, setting.SourceColumns).At(old, 0))
		case slices.Contains(drop, old):
			notes = append(notes, report.Infof("column_dropped",
				"Column %s was dropped, and is left out of later files. To have it again, load a file with %s and %s.",
				old, setting.Rename.Is(setting.For(old, old)), setting.Evolve).At(old, 0))
		case slices.Contains(e.Drop, old):
			notes = append(notes, report.Infof("columns_joined",
				"Column %s was joined to %s, which a file may now fill under either header.", old, name).At(name, 0))
		case name != "":
			notes = append(notes, report.Infof("column_renamed",
				"Column %s is now %s. Files with the old header still load.", old, name).At(name, 0))
		default:
			continue
		}
		// A query goes on seeing a renamed column by its old name, unless it has another use for the new one.
		name, renamed := rename[column.Name]
		if before.Input.Index(column.Name) >= 0 && isQueried(column.Name) && (!renamed || queried[strings.ToLower(name)]) {
			notes = append(notes, report.Warnf("select_names_column", "The table's %s reads %s, which later files "+
				"will no longer give it. Change the query before the next load.",
				setting.Select, column.Name).At(column.Name, 0))
		}
	}
	return notes
}

func withoutHeaders(columns schema.Schema) schema.Schema {
	bare := slices.Clone(columns)
	for i := range bare {
		bare[i].SourceName = bare[i].Name
	}
	return bare
}

// check refuses to leave no column, or a new name that files and recipes could not tell from another.
func (e edit) check(table *target.Table) error {
	columns := e.Apply(table.Columns)
	if len(columns) == 0 {
		drop := report.Run("drop", table.Name.String())
		return report.Conflict.Errorf("last_column", "that would leave table %s with no column", table.Name).
			Try("keep one%s", report.Asidef(", or remove the whole table %s", drop.With()))
	}
	plain := func(name string) string { return cmp.Or(schema.Tidy(name), name) }
	holders := map[string]int{}
	for _, column := range columns {
		holders[plain(column.Name)]++
	}
	for _, name := range slices.Sorted(maps.Values(e.Rename)) {
		if holders[plain(name)] > 1 {
			return report.Data.Errorf("duplicate_column", "two columns would be named %s", plain(name)).
				Try("give each its own name with %s", setting.Rename)
		}
	}
	return nil
}

// cannot is the refusal of a join.
func (j join) cannot(table *target.Table, format string, args ...any) *report.Error {
	return report.Data.Errorf("duplicate_column",
		"table %s has a column %s already, and %s cannot be joined to it: %s",
		table.Name, table.Columns[j.into].Name, table.Columns[j.from].Name, report.Textf(format, args...)).
		Try("choose another name, or add %s to replace that column",
			setting.Drop.Is(table.Columns[j.into].Name))
}

// coalesce returns the values of a, with those of b where it has none. Where both have one, it returns that row.
func coalesce(a, b arrow.Array) (joined arrow.Array, clash int, err error) {
	var runs []arrow.Array
	current, start := a, 0
	for row := range a.Len() {
		next := current
		switch inA, inB := a.IsValid(row), b.IsValid(row); {
		case inA && inB:
			return nil, row, nil
		case inA:
			next = a
		case inB:
			next = b
		}
		if next != current {
			runs, current, start = append(runs, array.NewSlice(current, int64(start), int64(row))), next, row
		}
	}
	runs = append(runs, array.NewSlice(current, int64(start), int64(a.Len())))
	joined, err = array.Concatenate(runs, memory.DefaultAllocator)
	return joined, -1, err
}

// Package alter converts, renames and drops the columns of a stored table.
package alter

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"lading/internal/plan"
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/spec"
	"lading/internal/target"
)

// Request is a change to a table's stored columns. It names them as the table does before it.
type Request struct {
	// Options has the new types and names, and how to read the text of the values to convert.
	Options reading.Options
	Drop    []string
}

// Edits reports whether it renames or drops a column.
func (r Request) Edits() bool { return len(r.Options.Rename)+len(r.Drop) > 0 }

// Result is an alter that has landed. In its notes a line is a row of the table.
type Result struct {
	Entry target.Entry
	// Columns are the table's, and Nulls counts the nulls of each where rows were rewritten.
	Columns schema.Schema
	Nulls   []int64
	Notes   []report.Note
}

// Run makes the change to a table that has this memory, in one commit. If any value does not fit, the table stays as
// it was. The target must be an Alterer where a type is asked for, and an Editor where the request Edits.
func Run(ctx context.Context, t target.Target, table *target.Table, memory plan.Memory, asked Request,
	entry target.Entry, tempDir string,
) (Result, error) {
	a := &altering{
		can: target.OptionalOf(t), table: table, given: asked.Options, memory: memory,
		columns: slices.Clone(table.Columns),
	}
	if err := a.prepare(ctx, asked); err != nil {
		return Result{}, err
	}
	if err := a.checkRules(ctx, tempDir); err != nil {
		return Result{}, err
	}
	return a.commit(ctx, entry)
}

// altering is a Request on its way to one version of a table.
type altering struct {
	can   target.Optional
	table *target.Table
	given reading.Options
	notes []report.Note

	edit edit
	// retyping is nil unless stored values are to be converted.
	retyping *retyping
	settled  *plan.Plan
	// columns has the new types under the old names, and memory is what the table is to remember.
	columns schema.Schema
	memory  plan.Memory
	// passed counts the rows that have been rewritten, and nulls their nulls by column.
	passed int64
	nulls  []int64
}

func (a *altering) prepare(ctx context.Context, asked Request) (err error) {
	if err := spec.CheckOptions(&a.given); err != nil {
		return err
	}
	if err := checkOptions(a.given, asked.Edits()); err != nil {
		return err
	}
	if a.edit, err = newEdit(a.table, asked); err != nil {
		return err
	}
	types, err := a.types()
	if err != nil {
		return err
	}
	changes := false
	if len(types) > 0 {
		if changes, err = a.settleTypes(ctx, types); err != nil {
			return err
		}
	}
	if !changes && a.edit.IsZero() {
		return nothingToAlter(a.table.Name, len(types) > 0)
	}
	if err := a.checkJoins(); err != nil {
		return err
	}
	a.notes = append(a.notes, a.edit.notes(a.table, a.memory)...)
	a.memory = a.memory.Edited(a.edit.forMemory(a.table.Columns))
	return nil
}

func checkOptions(o reading.Options, edits bool) error {
	readsValues := len(o.Nulls) > 0 || o.CutNanoseconds ||
		o.DateOrder+o.DateFormat+o.Timezone+o.DecimalSeparator+o.Decimals != ""
	switch {
	case len(o.Types) == 0 && !edits || len(o.Exclude) > 0 || o.OnError == reading.Quarantine:
		return report.Invalid.Errorf("invalid_option", "an alter needs %s, %s or %s, and takes no %s or %s",
			setting.Type, setting.Rename, setting.Drop, setting.Exclude, setting.OnError.Is(reading.Quarantine))
	case len(o.Types) == 0 && readsValues:
		return report.Invalid.Errorf("invalid_option", "options for reading values apply only to columns that %s names",
			setting.Type).Try("add %s, or leave them out", setting.Type.Like(setting.For("COL", "TYPE")))
	}
	return nil
}

func nothingToAlter(table schema.TableName, typed bool) error {
	noun := "name"
	if typed {
		noun = "type"
	}
	return report.Conflict.Errorf("nothing_to_alter", "table %s has those %ss already", table, noun).
		Try("choose another %s%s", noun,
			report.Asidef("; %s shows those that it has", report.Run("schema", table.String())))
}

// types returns the types to convert to by their columns' positions: those asked for, and those that joins need.
func (a *altering) types() (map[int]string, error) {
	types, stored := map[int]string{}, a.table.Columns
	for _, spelling := range slices.Sorted(maps.Keys(a.given.Types)) {
		i, err := a.edit.find(stored, spelling)
		if err != nil {
			return nil, err
		}
		if _, twice := types[i]; twice {
			return nil, report.Invalid.Errorf("invalid_option", "%s names column %s twice",
				setting.Type, stored[i].Name)
		}
		types[i] = a.given.Types[spelling]
	}
	for _, j := range a.edit.joins {
		common := schema.Common(stored[j.from].Type, stored[j.into].Type)
		if types[j.from]+types[j.into] != "" || common.Kind == schema.String {
			continue // text is never made unasked
		}
		for _, i := range []int{j.from, j.into} {
			if !stored[i].Type.Equal(common) {
				types[i] = common.String()
			}
		}
	}
	return types, nil
}

// settleTypes reads the columns to convert, and reports whether converting them changes anything.
func (a *altering) settleTypes(ctx context.Context, types map[int]string) (changes bool, err error) {
	if a.can.Alterer == nil { // the types are those of a join
		return false, a.checkJoins()
	}
	converter, err := newRetyping(a.table, types, a.given, a.memory)
	if err != nil {
		return false, err
	}
	settled, err := converter.settle(ctx, a.can.Alterer)
	if err != nil {
		return false, err
	}
	changes = len(a.given.Nulls) > 0
	for i, c := range settled.Columns {
		a.columns[converter.positions[i]].Type = c.Type
		notation := settled.Memory.Columns[c.Name].Notation
		changes = changes || notation != "" && notation != a.memory.Columns[c.Name].Notation
	}
	changes = changes || !a.columns.Equal(a.table.Columns)
	if changes {
		a.retyping, a.settled, a.memory = converter, settled, a.memory.Altered(settled, a.given)
		a.notes = append(a.notes, settled.Notes...)
	}
	return changes, nil
}

func (a *altering) checkJoins() error {
	for _, j := range a.edit.joins {
		switch from, into := a.columns[j.from], a.columns[j.into]; {
		case a.can.Alterer == nil:
			return j.cannot(a.table, "this target cannot rewrite stored values").
				Try("copy the values of %s into %s with the database's own UPDATE, and then repeat this with %s",
					into.Name, from.Name, setting.Drop.Is(into.Name))
		case !from.Type.Equal(into.Type):
			return j.cannot(a.table, "one is %s and the other %s", into.Type, from.Type).
				Try("give both one type with %s, or choose another name", setting.Type)
		}
	}
	return nil
}

func (a *altering) commit(ctx context.Context, entry target.Entry) (done Result, err error) {
	entry.Options, entry.Edit = a.given, a.edit.ColumnEdit
	if entry.Memory, err = json.Marshal(a.memory); err != nil {
		return done, err
	}
	a.rewind()
	if a.retyping == nil && len(a.edit.joins) == 0 {
		entry, err = a.can.Editor.Edit(ctx, a.table, entry)
	} else {
		entry.RowsRead, entry.RowsLoaded = a.table.Rows, a.table.Rows
		entry, err = a.can.Alterer.Alter(ctx, a.table, a.columns, a.rewrite, entry)
	}
	if err != nil {
		return done, err
	}
	done = Result{Entry: entry, Notes: a.notes}
	for i, field := range a.columns {
		if name, stays := a.edit.NameOf(field.Name); stays {
			field.Name = name
			done.Columns, done.Nulls = append(done.Columns, field), append(done.Nulls, a.nulls[i])
		}
	}
	return done, nil
}

// rewind starts a pass of rewrite over the stored rows.
func (a *altering) rewind() {
	a.passed, a.nulls = 0, make([]int64, len(a.columns))
	if a.retyping != nil {
		a.retyping.start(a.settled, true)
	}
}

// rewrite converts and joins the columns of the next stored batch.
func (a *altering) rewrite(stored arrow.RecordBatch) (_ arrow.RecordBatch, err error) {
	if stored.NumRows() == 0 {
		return array.NewRecordBatch(a.columns.Arrow(), nil, 0), nil
	}
	arrays := slices.Clone(stored.Columns())
	if a.retyping != nil {
		if err := a.retyping.convert(stored, arrays); err != nil {
			return nil, err
		}
	}
	for _, j := range a.edit.joins {
		var clash int
		if arrays[j.into], clash, err = coalesce(arrays[j.into], arrays[j.from]); err != nil {
			return nil, err
		} else if clash >= 0 {
			return nil, j.cannot(a.table, "row %d has a value in both", a.passed+int64(clash)+1)
		}
	}
	for i, values := range arrays {
		a.nulls[i] += int64(values.NullN())
	}
	a.passed += stored.NumRows()
	return array.NewRecordBatch(a.columns.Arrow(), arrays, stored.NumRows()), nil
}

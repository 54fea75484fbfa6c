package targettest

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"testing"

	"lading/internal/target"
)

// Filed is the schema of the rows that FromFile makes.
var Filed = Columns("id integer", "name string", "_file string")

// FromFile is a load of rows that name their file. As a ReplaceFile it takes out all that file's loads.
func FromFile(mode target.Mode, file string, rows []Row) Input {
	in := Loading(mode, rows)
	in.Columns, in.File, in.Replaces = Filed, file, every
	for _, row := range rows {
		row["_file"] = file
	}
	return in
}

func every(namesakes []target.Entry) ([]target.Entry, error) { return namesakes, nil }

// UndoLoad undoes the change with an id. The target must be a target.Keeper.
func (tb Table) UndoLoad(ctx context.Context, id string) (target.Entry, error) {
	return tb.Target.(target.Keeper).Undo(ctx, tb.Name, target.Entry{ID: rand.Text(), Undoes: id})
}

// RunTracer runs the tests of a target.Tracer.
func RunTracer(t *testing.T, open func(t *testing.T) Table) {
	runEach(t, open, []test{
		{"ReplaceFile", testReplaceFile}, {"RacingReplaceFile", testRacingReplaceFile}, {"Untraced", testUntraced},
	})
}

func testReplaceFile(t *testing.T, tb Table) {
	ctx, tracer := t.Context(), needs[target.Tracer](t, tb)
	march := FromFile(target.ReplaceFile, "march.csv", Numbered(1, 3, "a"))
	april := FromFile(target.ReplaceFile, "april.csv", Numbered(4, 5, "b"))
	first := Must(tb.Load(ctx, march))
	if added := Must(tb.Load(ctx, april)); added.RowsReplaced != 0 || added.TakesOut != nil {
		t.Errorf("a new file took something out: %+v", added)
	}
	if found := Must(tracer.Trace(ctx, tb.Describe(t), []target.Entry{first})); found.Rows != 3 {
		t.Errorf("traced %+v", found)
	}
	copied := april
	copied.File = "copy.csv"
	if _, err := tb.Load(ctx, copied); !errors.As(err, new(*target.HeldError)) {
		t.Errorf("held bytes under a new name gave %v", err)
	}

	corrected := FromFile(target.ReplaceFile, "march.csv", Numbered(1, 2, "c"))
	swap := Must(tb.Load(ctx, corrected))
	if swap.RowsReplaced != 3 || swap.TableRows != 4 || !slices.Equal(swap.TakesOut, []string{first.ID}) {
		t.Errorf("the entry is %+v", swap)
	}
	tb.Want(t, april.Rows, corrected.Rows)
	held := Must(corrected.Taken(tracer.Namesakes(ctx, tb.Describe(t), "march.csv")))
	if !slices.Equal(target.IDs(held), []string{swap.ID}) {
		t.Errorf("the loads of the name are %+v", held)
	}

	march.Mode = target.Append // its bytes are no longer held
	Must(tb.Load(ctx, march))
	if both := Must(tb.Load(ctx, FromFile(target.ReplaceFile, "march.csv", nil))); both.RowsReplaced != 5 {
		t.Errorf("replacing two loads gave %+v", both)
	}
	tb.Want(t, april.Rows)
}

// The loser of a race replaces the winner's rows, and not the rows that it first saw.
func testRacingReplaceFile(t *testing.T, tb Table) {
	ctx := t.Context()
	Must(tb.Load(ctx, FromFile(target.Append, "march.csv", Numbered(1, 3, "a"))))
	slow := FromFile(target.ReplaceFile, "march.csv", Numbered(1, 1, "slow"))
	april := FromFile(target.Append, "april.csv", Numbered(4, 5, "b"))
	staged := Must(tb.Stage(ctx, slow))
	quick := Must(tb.Load(ctx, FromFile(target.ReplaceFile, "march.csv", Numbered(1, 2, "quick"))))
	Must(tb.Load(ctx, april))
	if entry := Must(staged.Publish(ctx)); entry.RowsReplaced != 2 || !slices.Equal(entry.TakesOut, []string{quick.ID}) {
		t.Errorf("the entry is %+v", entry)
	}
	tb.Want(t, april.Rows, slow.Rows)
}

func testUntraced(t *testing.T, tb Table) {
	ctx := t.Context()
	Must(tb.Load(ctx, FromFile(target.Append, "march.csv", Numbered(1, 3, "a"))))
	Must(tb.Load(ctx, FromFile(target.Merge, "fix.csv", Numbered(2, 2, "b"))))
	before := Must(tb.Read(ctx))
	_, err := tb.Load(ctx, FromFile(target.ReplaceFile, "march.csv", Numbered(1, 3, "c")))
	WantCode(t, err, "rows_unknown")
	tb.Want(t, before.Rows)
}

func testUndoOutOfTurn(t *testing.T, tb Table) {
	ctx, keeper := t.Context(), needs[target.Keeper](t, tb)
	var ins []Input
	var ids []string
	for i := range 4 {
		ins = append(ins, Loading(target.Append, Numbered(3*i, 3*i+2, "a")))
		ins[i].Memory = `"kept"`
		ids = append(ids, Must(tb.Load(ctx, ins[i])).ID)
	}
	Must(tb.Alter(ctx, "joins the parts", Plain))
	merge := Loading(target.Merge, Numbered(1, 1, "b"))
	merge.Memory = `"last"`
	merged := Must(tb.Load(ctx, merge))
	Must(keeper.Collect(ctx, target.Retention{}))
	before, thinned := Must(tb.Read(ctx)), []Row{ins[0].Rows[0], ins[0].Rows[2]}

	_, err := tb.UndoLoad(ctx, ids[0])
	WantCode(t, err, "rows_unknown")
	if e := Must(tb.UndoLoad(ctx, ids[2])); e.RowsReplaced != 3 || e.Undoes != ids[2] || e.TableRows != 9 {
		t.Errorf("the entry is %+v", e)
	}
	tb.Want(t, thinned, ins[1].Rows, ins[3].Rows, merge.Rows)
	for id, code := range map[string]string{ids[2]: "already_undone", merged.ID: "not_last_change"} {
		_, err = tb.UndoLoad(ctx, id)
		WantCode(t, err, code)
	}
	if memory := Must(tb.Read(ctx)).Memory; memory != merge.Memory {
		t.Errorf("the table remembers %s", memory)
	}
	Must(tb.Load(ctx, ins[2]))
	Must(tb.UndoLoad(ctx, ids[3]))
	tb.Want(t, thinned, ins[1].Rows, merge.Rows, ins[2].Rows)

	for range 3 {
		Must(tb.Undo(ctx))
	}
	if got := Must(tb.Read(ctx)); !got.Equal(before) {
		t.Errorf("undoing it all gave %v, want %v", got, before)
	}
	if _, err := tb.Load(ctx, ins[2]); !errors.As(err, new(*target.HeldError)) {
		t.Errorf("a repeat of the restored load gave %v", err)
	}
}

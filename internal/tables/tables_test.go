package tables

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lading/internal/input"
	"lading/internal/load"
	"lading/internal/load/alter"
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/spec"
	"lading/internal/target"
	"lading/internal/target/iceberg"
	tt "lading/internal/target/targettest"
)

var sales = schema.TableName{Namespace: "main", Name: "sales"}

type fixture struct {
	*Service
	t      *testing.T
	folder string
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	folder := t.TempDir()
	store := tt.Must(iceberg.Open(t.Context(), iceberg.Config{
		Catalog: filepath.Join(folder, "catalog.db"), Warehouse: filepath.Join(folder, "warehouse"), Temp: folder,
	}))
	t.Cleanup(func() { _ = store.Close() })
	return fixture{New(store, "iceberg"), t, folder}
}

func (f fixture) load(name schema.TableName, mode target.Mode, text string) *load.Receipt {
	file := tt.Must(input.Spool(f.t.Context(), "in.csv", strings.NewReader(text), input.Config{}))
	defer file.Close()
	asked := spec.Load{Table: name, Mode: mode}
	asked.Options.OnError = reading.Quarantine
	return tt.Must((&load.Loader{Target: f.target}).Import(f.t.Context(), load.Request{Load: asked, File: file}))
}

func (f fixture) table() *target.Table { return tt.Must(f.Existing(f.t.Context(), sales)) }

func TestHistorySaysWhatBecameOfEachChange(t *testing.T) {
	// A word is an append's id, =ID a replace and -ID its undo. In the answer, h is held, u undone and . neither.
	for changes, want := range map[string]string{
		"a b":              "hh",
		"a b -b":           "hu.",
		"a b -b -a c":      "uu..h",
		"a =b c":           ".hh",
		"a =b c -c -b":     "huu..",
		"a =b =c -c d":     ".hu.h",
		"a b -b =c d =e f": ".u...hh",
	} {
		var entries []target.Entry
		for word := range strings.FieldsSeq(changes) {
			entry := target.Entry{ID: word[len(word)-1:], Operation: string(target.Append)}
			switch word[0] {
			case '=':
				entry.Operation = string(target.Replace)
			case '-':
				entry = target.Entry{ID: word, Operation: target.OperationUndo, Undoes: entry.ID}
			}
			entries = append(entries, entry)
		}
		got := ""
		for _, c := range HistoryOf(entries) {
			got += map[[2]bool]string{{true, false}: "h", {false, true}: "u", {}: "."}[[2]bool{c.Held, c.Undone}]
		}
		if got != want {
			t.Errorf("%s gives %s, want %s", changes, got, want)
		}
	}
}

func TestUndoTakesBackTheNamedChangeOrNone(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	shown, later := f.load(sales, target.Replace, "n\n1\n"), f.load(sales, "", "n\n2\n")
	_, err := f.Undo(ctx, Request{Table: sales}, shown.LoadID)
	tt.WantCode(t, err, "not_last_change")
	_, err = f.Undo(ctx, Request{Table: sales}, "no such id")
	if tt.WantCode(t, err, "no_such_load"); f.table().Rows != 2 {
		t.Fatal("a refused undo took rows")
	}
	for range 2 {
		done := tt.Must(f.Undo(ctx, Request{Table: sales, ID: "once", Actor: "ann"}, later.LoadID))
		if done.Of.ID != later.LoadID || done.Of.File != "in.csv" || done.Actor != "ann" || f.table().Rows != 1 {
			t.Errorf("the undo is %+v", done)
		}
	}
}

func TestAChangeIsRefusedOnceTheTableIsNotAsSeen(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.load(sales, "", "n\n1\n")
	stale := Request{Table: sales, Seen: f.table().Version}
	f.load(sales, "", "n\n2\n")
	asText := reading.Options{Types: map[string]string{"n": "string"}}
	refused := func() {
		t.Helper()
		receipt, err := f.Alter(ctx, stale, alter.Request{Options: asText})
		if tt.WantCode(t, err, "table_changed"); receipt.Status != load.Failed || receipt.Table != sales.String() {
			t.Errorf("the receipt is %+v", receipt)
		}
		_, err = f.Undo(ctx, stale, "")
		tt.WantCode(t, err, "table_changed")
		tt.WantCode(t, f.Drop(ctx, stale), "table_changed")
	}
	refused()
	tt.Must(f.Alter(ctx, Request{Table: sales, Seen: f.table().Version}, alter.Request{Options: asText}))
	if table := f.table(); table.Rows != 2 || table.Columns[0].Type.Kind != schema.String {
		t.Errorf("the table is %+v", table)
	}
	tt.Must(0, f.Drop(ctx, Request{Table: sales, Seen: f.table().Version}))
	refused()
}

func TestRejectsAreThoseOfTheLoadsThatAreHeld(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	want := func(id string, want ...string) {
		t.Helper()
		var got []string
		for r, err := range tt.Must(f.Rejects(ctx, f.table(), id)) {
			got = append(got, fmt.Sprint(r.Line, " ", r.Header, " ", r.Raw, " ", err))
		}
		if !slices.Equal(got, want) {
			t.Errorf("the rejects are %q, want %q", got, want)
		}
	}
	f.load(sales, "", "a,b\n1,x\n2,y,z\n")
	second := f.load(sales, "", "b;a\nx;3\ny;four\n\"z;5\n")
	if second.RowsRead != 3 || second.RowsLoaded != 1 || second.RowsRejected != 2 {
		t.Errorf("counts: %+v", second)
	}
	all := []string{"3 a,b 2,y,z <nil>", "3 b;a y;four <nil>", "4 b;a \"z;5 <nil>"}
	want("", all...)
	want(second.LoadID, all[1:]...)
	_, _, err := SharedLayout(tt.Must(f.Rejects(ctx, f.table(), "")))
	tt.WantCode(t, err, "mixed_rejects")
	f.load(sales, target.Replace, "a,b\n9,x\n")
	want("")
	for range 2 {
		tt.Must(f.Undo(ctx, Request{Table: sales}, ""))
	}
	want("", all[0])
}

func TestADamagedTableHidesNoOther(t *testing.T) {
	f := newFixture(t)
	f.load(schema.TableName{Namespace: "main", Name: "broken"}, "", "n\n1\n")
	for _, path := range tt.Must(filepath.Glob(filepath.Join(f.folder, "warehouse", "*", "metadata"))) {
		tt.Must(0, os.RemoveAll(path))
	}
	f.load(sales, "", "n\n1\n2\n")
	listed := tt.Must(f.List(t.Context()))
	if len(listed) != 2 || listed[0].Name.Name != "broken" || !report.HasCode(listed[0].Err, "table_damaged") ||
		listed[1].Err != nil || listed[1].Rows != 2 {
		t.Errorf("the list is %+v", listed)
	}
}

func TestWhatATargetCannotDoIsRefused(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.load(sales, "", "n\n1\n")
	plain, r := New(struct{ target.Target }{f.target}, "bigquery"), Request{Table: sales}
	if plain.Can() != (Abilities{}) || f.Can() != (Abilities{true, true, true, true, true}) {
		t.Errorf("the abilities are %+v and %+v", plain.Can(), f.Can())
	}
	failure := func(_ any, err error) error { return err }
	for _, err := range []error{
		failure(plain.Undo(ctx, r, "")), plain.Drop(ctx, r), failure(plain.Alter(ctx, r, alter.Request{})),
		failure(plain.Verify(ctx, sales)), failure(plain.Collect(ctx, target.Retention{})),
		failure(plain.Scan(ctx, f.table())), failure(plain.Rejects(ctx, f.table(), "")),
	} {
		if tt.WantCode(t, err, "unsupported"); !strings.Contains(err.Error(), "bigquery") {
			t.Errorf("%v does not name the target", err)
		}
	}
}

package targettest

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"lading/internal/schema"
	"lading/internal/target"
)

// testMatch requires that what Match foresees is what the merge then does.
func testMatch(t *testing.T, tb Table) {
	ctx := t.Context()
	match := func(key schema.Schema, rows []Row) (int64, target.Shared, error) {
		for i := range key {
			key[i].ID = i + 1
		}
		keys := Must(writeParts(ctx, localParts{t}, key, Input{Rows: rows, PartRows: 2}))
		return tb.Target.Match(ctx, tb.Describe(t), keys)
	}
	want := func(key schema.Schema, incoming []Row, want int64, wantShared target.Shared) {
		t.Helper()
		if rows, shared, err := match(key, incoming); rows != want || shared != wantShared || err != nil {
			t.Errorf("%s matches %d rows, of which %+v share a key, with %v; want %d and %+v",
				key.Names(), rows, shared, err, want, wantShared)
		}
	}
	id, incoming := Columns("id integer"), Numbered(2, 6, "a")
	want(id, incoming, 0, target.Shared{})
	if names := Must(tb.Target.Tables(ctx)); len(names) > 0 {
		t.Errorf("a match made the tables %v", names)
	}

	Must(tb.Load(ctx, Loading(target.Append, append(Numbered(1, 4, "a"), Row{"name": "n"}))))
	Must(tb.Load(ctx, Loading(target.Append, Numbered(1, 2, "b"))))
	before := tb.Describe(t).Version
	want(id, incoming, 4, target.Shared{Keys: 1, Rows: 2})
	want(id, nil, 0, target.Shared{})
	want(Columns("name string", "id integer"), incoming, 3, target.Shared{})
	want(Columns("id integer", "fresh string"), []Row{{"id": "1", "fresh": "x"}}, 0, target.Shared{})

	for _, c := range []struct {
		last Row
		want target.KeyError
	}{
		{Row{"id": "3"}, target.KeyError{Count: 1}},
		{Row{}, target.KeyError{Null: true, Count: 1}},
	} {
		_, _, err := match(id, append(slices.Clone(incoming), c.last))
		if fault, _ := errors.AsType[*target.KeyError](err); !reflect.DeepEqual(fault, &c.want) {
			t.Errorf("the key %v gave %v (%+v), want %+v", c.last, err, fault, c.want)
		}
	}
	if tb.Describe(t).Version != before {
		t.Error("a match changed the table's version")
	}
	if entry := Must(tb.Load(ctx, Loading(target.Merge, incoming))); entry.RowsReplaced != 4 {
		t.Errorf("the merge took %d rows", entry.RowsReplaced)
	}
}

// localParts is a part.Store of files that go when the test ends.
type localParts struct{ t *testing.T }

func (l localParts) Create(_ context.Context, suffix string) (io.WriteCloser, string, error) {
	path := filepath.Join(l.t.TempDir(), "keys"+suffix)
	file, err := os.Create(path)
	return file, path, err
}

func testSharedKeys(t *testing.T, tb Table) {
	ctx := t.Context()
	Must(tb.Load(ctx, Loading(target.Append, append(Numbered(1, 3, "a"), Row{"name": "n"}, Row{"name": "n"}))))
	Must(tb.Load(ctx, Loading(target.Append, append(Numbered(1, 2, "b"), Numbered(1, 1, "c")...))))
	table := tb.Describe(t)
	if got := Must(tb.Target.SharedKeys(ctx, table, table.Columns[:1])); got != (target.Shared{Keys: 2, Rows: 5}) {
		t.Errorf("the ids that repeat are %+v", got)
	}
	if got := Must(tb.Target.SharedKeys(ctx, table, table.Columns)); got != (target.Shared{}) {
		t.Errorf("the whole rows that repeat are %+v", got)
	}
	if entry := Must(tb.Load(ctx, Loading(target.Merge, Numbered(3, 4, "d")))); entry.RowsReplaced != 1 ||
		entry.Notes != nil {
		t.Errorf("a merge that takes one row a key gave %+v", entry)
	}

	merge, before := Loading(target.Merge, append(Numbered(1, 1, "e"), Numbered(3, 3, "e")...)), Must(tb.Read(ctx))
	merge.Columns, merge.Strict = Columns("id integer", "name string", "more string"), true
	_, err := tb.Load(ctx, merge)
	if WantCode(t, err, "strict"); !Must(tb.Read(ctx)).Equal(before) {
		t.Error("a refused merge changed the table")
	}
	merge.Columns, merge.Strict = Columns("id float", "name string"), false
	entry := Must(tb.Load(ctx, merge))
	if entry.RowsReplaced != 4 || len(entry.Notes) != 1 ||
		!strings.Contains(entry.Notes[0].Message, "1 row took the place of 3 stored rows") {
		t.Errorf("a merge that takes three rows with one key gave %+v", entry)
	}
}

package targettest

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"lading/internal/target"
)

func seeing(version string, in Input) Input {
	in.Seen = version
	return in
}

// testSeen has the other change land after the load has begun, so that only the commit can notice it.
func testSeen(t *testing.T, tb Table) {
	ctx := t.Context()
	if version := tb.Describe(t).Version; version != target.NoTable {
		t.Fatalf("a table that is not there has the version %q", version)
	}
	first, replace := Loading(target.Append, Numbered(1, 2, "a")), Loading(target.Replace, Numbered(9, 9, "z"))
	late := Must(tb.Stage(ctx, seeing(target.NoTable, replace)))
	Must(tb.Load(ctx, seeing(target.NoTable, first)))
	_, err := late.Publish(ctx)
	WantCode(t, err, "table_changed")
	tb.Want(t, first.Rows)

	seen := tb.Describe(t).Version
	if again := tb.Describe(t).Version; seen == "" || seen == target.NoTable || again != seen {
		t.Fatalf("one version is %q, and then %q", seen, again)
	}
	late = Must(tb.Stage(ctx, seeing(seen, replace)))
	merge := seeing(seen, Loading(target.Merge, Numbered(2, 2, "b"))) // as many rows as before
	merge.ID = "merge"
	Must(tb.Load(ctx, merge))
	_, err = late.Publish(ctx)
	WantCode(t, err, "table_changed")
	_, err = tb.Load(ctx, seeing(seen, replace))
	WantCode(t, err, "table_changed")
	if repeat := Must(tb.Load(ctx, merge)); repeat.ID != merge.ID || len(tb.History(t)) != 2 {
		t.Errorf("a repeat of the load gave %+v", repeat)
	}
	tb.Want(t, Numbered(1, 1, "a"), merge.Rows)

	wider := seeing(tb.Describe(t).Version, replace)
	wider.Columns = Columns("id float", "name string", "more string")
	Must(tb.Load(ctx, wider))
}

// testSeenRace has writers that all saw one version publish at once, first on no table and then on the winner's.
func testSeenRace(t *testing.T, tb Table) {
	const writers = 4
	for round := range 2 {
		seen := tb.Describe(t).Version
		inputs, staged, failures := make([]Input, writers), make([]*Staged, writers), make([]error, writers)
		for i := range writers {
			inputs[i] = seeing(seen, Loading(target.Replace, Numbered(i, i, fmt.Sprint("round", round))))
			staged[i] = Must(tb.Stage(t.Context(), inputs[i]))
		}
		var racing sync.WaitGroup
		for i := range writers {
			racing.Go(func() {
				_, failures[i] = staged[i].Publish(t.Context())
				for errors.Is(failures[i], target.ErrStale) { // as a load starts over
					_, failures[i] = tb.Load(t.Context(), inputs[i])
				}
			})
		}
		racing.Wait()
		winner := slices.Index(failures, nil)
		if winner < 0 {
			t.Fatalf("no writer landed: %v", failures)
		}
		for _, err := range slices.Delete(failures, winner, winner+1) {
			WantCode(t, err, "table_changed")
		}
		tb.Want(t, inputs[winner].Rows)
	}
}

func testSeenByKeeper(t *testing.T, tb Table) {
	ctx, keeper := t.Context(), needs[target.Keeper](t, tb)
	undo := func(id, load, seen string) error {
		_, err := keeper.Undo(ctx, tb.Name, target.Entry{ID: id, Undoes: load, Seen: seen})
		return err
	}
	first := Must(tb.Load(ctx, Loading(target.Replace, Numbered(1, 1, "a"))))
	old := tb.Describe(t).Version
	second := Must(tb.Load(ctx, Loading(target.Append, Numbered(2, 2, "b"))))
	seen := tb.Describe(t).Version
	Must(keeper.Collect(ctx, target.Retention{History: 1 << 50}))

	WantCode(t, undo("u", first.ID, ""), "not_last_change")
	WantCode(t, undo("u", "", old), "table_changed")
	WantCode(t, keeper.Drop(ctx, tb.Name, old), "table_changed")
	tb.Want(t, Numbered(1, 1, "a"), Numbered(2, 2, "b"))
	if err := errors.Join(undo("u", second.ID, seen), undo("u", second.ID, seen)); err != nil {
		t.Fatalf("an undo and its repeat gave %v", err)
	}
	WantCode(t, undo("again", second.ID, ""), "already_undone")
	WantCode(t, undo("again", "u", ""), "undo_unavailable")
	WantCode(t, undo("again", "", old), "table_changed") // the same rows, and another history
	tb.Want(t, Numbered(1, 1, "a"))

	seen = tb.Describe(t).Version
	Must(keeper.Collect(ctx, target.Retention{}))
	if err := keeper.Drop(ctx, tb.Name, seen); err != nil {
		t.Fatalf("a drop after gc, which changes no version, gave %v", err)
	}
	WantCode(t, keeper.Drop(ctx, tb.Name, seen), "table_changed")
	Must(tb.Load(ctx, Loading(target.Append, Numbered(1, 1, "a"))))
	WantCode(t, keeper.Drop(ctx, tb.Name, old), "table_changed") // the same load, and another table
}

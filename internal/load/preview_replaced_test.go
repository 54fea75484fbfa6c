package load

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"lading/internal/part"
	"lading/internal/report"
	"lading/internal/spec"
	"lading/internal/target"
)

const regions = "region,n\neast,1\neast,2\nwest,3\nwest,4\nnorth,5\n"

func mergeOn(key ...string) spec.Load { return spec.Load{Mode: target.Merge, Key: key} }

func (w warehouse) look(text string, l spec.Load, budget int64) (*Preview, error) {
	l.Table = tableName
	return w.Preview(w.Context(), Request{File: fileOf(w.T, "t.csv", text), Load: l}, 1, budget)
}

// foresees checks how many rows a preview says will go, and the codes of its notes on that.
func (w warehouse) foresees(text string, l spec.Load, budget int64, want string) {
	w.Helper()
	p, err := w.look(text, l, budget)
	got := fmt.Sprint(p.Replaces)
	for _, note := range p.Notes {
		if strings.HasPrefix(note.Code, "key_") || strings.HasPrefix(note.Code, "replaced_") {
			got += " " + note.Code
		}
	}
	if err != nil || got != want {
		w.Errorf("the preview of %+v says %s, %v; want %s", l, got, err, want)
	}
}

func TestAPreviewSaysHowManyStoredRowsWillGo(t *testing.T) {
	w := newWarehouse(t)
	w.TempDir = t.TempDir()
	const file = "Region,n\neast,1\nwest,9\nsouth,8\n"
	w.foresees(file, mergeOn("n"), 0, "<nil>")
	w.load(regions, spec.Load{})
	w.foresees(file, spec.Load{}, 0, "<nil>")
	w.foresees(file, spec.Load{Mode: target.Replace}, 0, "&{5 true}")
	w.foresees(file, mergeOn("n", "Region"), 0, "&{1 true}")
	w.foresees(file, mergeOn("Region"), 0, "&{4 true} key_takes_several")
	w.foresees("region,n\nnorth,1\n", mergeOn("region"), 0, "&{1 true}")
	w.foresees("region,n\n", mergeOn("region"), 0, "&{0 true}")
	evolving := mergeOn("id")
	evolving.Evolve = true
	w.foresees("region,n,id\neast,1,1\n", evolving, 0, "&{0 true}")
	evolving.Key = []string{"n"}
	w.foresees("region,n\neast,1.5\n", evolving, 0, "&{1 false} replaced_rows_uncounted")
	if left, _ := os.ReadDir(w.TempDir); len(left) > 0 {
		t.Errorf("the previews left %v", left)
	}

	strict := mergeOn("region")
	strict.Strict = true
	if _, err := w.look(file, strict, 0); !report.HasCode(err, "strict") {
		t.Errorf("a strict preview gave %v", err)
	}
	w.refuse(file, strict, "strict", "2 rows would take the place of 4 stored rows")
	merged := w.load(file, mergeOn("Region"))
	if w.warns(merged, "key_takes_several"); merged.RowsReplaced != 4 {
		t.Errorf("the merge took %d rows", merged.RowsReplaced)
	}
}

// unmatching is a warehouse in which the user may read, but make no table for the keys.
type unmatching struct{ target.Target }

func (unmatching) Match(context.Context, *target.Table, part.Manifest) (int64, target.Shared, error) {
	return 0, target.Shared{}, errors.New("denied")
}

func TestAPreviewThatCannotCountGivesTheMost(t *testing.T) {
	w := newWarehouse(t)
	w.load(regions, spec.Load{})
	const bound = " false} replaced_rows_uncounted"
	long := "region,n\n"
	for n := range 500 {
		long += fmt.Sprintf("south,%d\n", n)
	}
	w.foresees(long, mergeOn("n"), 100, "&{5"+bound)
	w.Target = unmatching{w.Target}
	w.foresees("region,n\neast,1\n", mergeOn("n"), 0, "&{1"+bound)
	w.foresees("region,n\neast,1\n", mergeOn("region"), 0, "&{3"+bound+" key_takes_several")
}

func TestAPreviewForeseesAKeyThatWouldFailTheImport(t *testing.T) {
	w := newWarehouse(t)
	w.load(regions, spec.Load{})
	for code, l := range map[string]spec.Load{
		"repeated_key": mergeOn("region"), "null_key": mergeOn("n"), "unknown_column": mergeOn("id"),
		"table_exists": {Mode: target.Create},
	} {
		const file = "region,n\neast,1\neast,\n"
		if p, err := w.look(file, l, 0); !report.HasCode(err, code) || len(p.Profile) != 2 || p.RowsRead != 2 {
			t.Errorf("the preview gave %v, want %s with the file's columns and counts", err, code)
		}
		w.refuse(file, l, code)
	}
}

func TestALoadLandsOnlyOnTheTableThatItsPreviewSaw(t *testing.T) {
	w := newWarehouse(t)
	replacing := func() spec.Load {
		p, _ := w.look("n\n1\n", spec.Load{}, 0)
		return spec.Load{Table: tableName, Mode: target.Replace, Seen: p.TableVersion}
	}
	asNew := replacing()
	w.load("n\n2\n3\n", spec.Load{})
	w.refuse("n\n1\n", asNew, "table_changed", "has been made")
	asItWas := replacing()
	w.load("n\n4\n", spec.Load{})
	w.refuse("n\n1\n", asItWas, "table_changed")

	request := Request{Load: replacing(), File: fileOf(t, "t.csv", "n\n1\n"), ID: "job"}
	request.Evolve = true
	for range 2 {
		if receipt, err := w.Import(t.Context(), request); err != nil || receipt.LoadID != "job" ||
			receipt.RowsReplaced != 3 {
			t.Errorf("a load or its repeat gave %+v, %v", receipt, err)
		}
	}
	table, _ := w.store.Describe(t.Context(), tableName)
	if history, _ := w.store.History(t.Context(), table); len(history) != 3 || !history[2].Evolve || history[2].Force {
		t.Errorf("the history is %+v", history)
	}
}

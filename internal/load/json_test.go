package load

import (
	"testing"

	"lading/internal/reading"
	"lading/internal/spec"
	"lading/internal/target"
)

func TestTableOfWholeDocumentsKeepsTakingThem(t *testing.T) {
	w := newWarehouse(t)
	const document = `{"status":"ok","result":{"items":[{"a":1},{"a":2}]}}`
	// With no objects in its list, the first document is one row, as every such document once was.
	w.load(`{"status":"ok","result":{"items":[1]}}`, spec.Load{})
	for _, next := range []string{document, `{"status":"ok","result":{"items":[]}}`} {
		if r := w.load(next, spec.Load{}); r.RowsLoaded != 1 || len(r.Differences) > 0 {
			t.Errorf("%s: loaded %d rows, with the differences %v", next, r.RowsLoaded, r.Differences)
		}
	}
}

func TestTableOfDeepRecordsKeepsTakingThem(t *testing.T) {
	w := newWarehouse(t)
	w.load(`{"result":{"items":[{"a":1}]}}`, spec.Load{})
	r := w.load(`{"result":{"items":[{"b":1,"c":2,"d":3},{"b":4}]}}`, spec.Load{Evolve: true})
	if r.RowsLoaded != 2 || r.Options.RecordPath != "$.result.items" {
		t.Errorf("loaded %d rows from %q", r.RowsLoaded, r.Options.RecordPath)
	}
}

func TestSkippedRowsOfJSONArrays(t *testing.T) {
	w := newWarehouse(t)
	r := w.load(`[["x","y"],["a","b"],[1,2]]`, with(reading.Options{SkipRows: new(1)}))
	if r.RowsLoaded != 1 || r.RowsSkipped != 1 || r.Columns[0].Name != "a" {
		t.Errorf("loaded %d rows and skipped %d, under %v", r.RowsLoaded, r.RowsSkipped, r.Columns)
	}
}

func TestAnEmptyListOfRecordsAddsNothingAndReplacesNothing(t *testing.T) {
	w := newWarehouse(t)
	w.load(`[{"id":2,"name":"a"}]`, spec.Load{})
	w.warns(w.load(`[]`, spec.Load{}), "no_rows")
	w.warns(w.load(`{"total":0,"items":[]}`, spec.Load{Mode: target.Merge, Key: []string{"id"}}), "no_rows")
	w.refuse(`[ ]`, spec.Load{Mode: target.Replace}, "schema_difference")
	w.refuse(`[{}]`, spec.Load{}, "schema_difference")
	w.load(`[{"id":3,"name":"b"}]`, spec.Load{})
	w.holds("id integer, name string|2,a|3,b")
}

func TestTheListOfEarlierFilesMayBeEmptyUnderAnyName(t *testing.T) {
	w := newWarehouse(t)
	w.load(`{"orders": [{"id": 1}]}`, spec.Load{})
	w.warns(w.load(`{"orders": []}`, spec.Load{}), "no_rows")
	w.warns(w.load(`{"shop": "north", "orders": []}`, spec.Load{Evolve: true}), "no_rows")
	w.refuse(`{"orders": [ ]}`, spec.Load{Mode: target.Replace}, "schema_difference")
	w.refuse(`{"refunds": []}`, spec.Load{}, "schema_difference")
	w.refuse(`{"orders": [1]}`, spec.Load{}, "schema_difference")
	w.load(`[{"id": 2}]`, spec.Load{})
	w.holds("id integer|1|2")
}

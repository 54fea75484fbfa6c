package query

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"lading/internal/part"
	"lading/internal/render"
	"lading/internal/schema"
	"lading/internal/target"
	"lading/internal/target/iceberg"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// appendBatches loads main.t, one part for each batch.
func appendBatches(t testing.TB, w *iceberg.Warehouse, id string, columns schema.Schema, batches []arrow.RecordBatch) {
	t.Helper()
	table := must(w.Describe(t.Context(), schema.TableName{Namespace: "main", Name: "t"}))(t)
	load := must(w.Begin(t.Context(), table, target.Change{Mode: target.Append, Columns: columns}))(t)
	defer load.Close()
	encoder, writer := part.NewEncoder(load.Columns()), part.NewWriter(t.Context(), load, load.Columns(), 1)
	for _, batch := range batches {
		if err := writer.Write(must(encoder.Encode(batch))(t)); err != nil {
			t.Fatal(err)
		}
	}
	manifest := must(writer.Finish())(t)
	must(load.Publish(t.Context(), manifest, target.Entry{ID: id, RowsRead: manifest.Rows(), RowsLoaded: manifest.Rows()}))(t)
}

func TestIcebergTableComesBackAsLoaded(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "it's [home]")
	w := must(iceberg.Open(t.Context(), iceberg.Config{Catalog: filepath.Join(t.TempDir(), "catalog.db"), Warehouse: dir}))(t)
	defer w.Close()
	columns := schema.Schema(must(schema.ParseType(`struct<i: integer, s: string, b: boolean, d: decimal(18,2), w: decimal(38,4), ` +
		`f: float, day: date, at: time, ts: timestamp, tz: timestamptz, u: uuid, j: json, bin: binary, ` +
		`l: list<json>, st: struct<x: decimal(4,1)>, m: map<string, date>>`))(t).Fields)
	const rows = `{"i": %d, "s": "größe", "b": true, "d": "-19.99", "w": "1234567890123456789012345678901234.5678", "f": "NaN",
		"day": "0001-01-01", "at": "23:59:59.999999", "ts": "1969-12-31T23:59:59.5", "tz": "2024-01-31T13:45:00Z",
		"u": "8BEiM0RVZneImaq7zN3u/w==", "j": "{\"a\": 1.50}", "bin": "AP8=", "l": ["[1]", null], "st": {"x": "0.5"},
		"m": [{"key": "k", "value": "2024-01-31"}]}, {"f": 1.5}, {}`

	var want []byte
	for load := range 2 {
		var batches []arrow.RecordBatch
		for i := range 12 {
			text := strings.NewReader("[" + fmt.Sprintf(rows, load*12+i) + "]")
			batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, columns.Arrow(), text)
			batches, want = append(batches, must(batch, err)(t)), render.AppendJSONLines(want, columns, batch)
		}
		appendBatches(t, w, fmt.Sprint("load-", load), columns, batches)
	}
	wantRows(t, w, "SELECT * FROM t", strings.TrimSuffix(string(want), "\n"))
	wantRows(t, w, "SELECT sum(d) AS d, sum(i) AS i FROM iceberg.main.t WHERE j.a = '1.5'", `{"d":-479.76,"i":276}`)
	// Parquet's bounds leave NaN out, and in SQL it is above every number.
	wantRows(t, w, "SELECT count(*) AS n FROM t WHERE f > 2", `{"n":24}`)
	wantRows(t, w, "SELECT max(f) AS f FROM t", `{"f":"NaN"}`)
}

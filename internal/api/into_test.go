package api

import (
	"strings"
	"testing"
)

func TestAQueryIntoATable(t *testing.T) {
	s := serve(t, func(c *Config) { c.MaxUploadBytes = 1 << 20 })
	const body = `{"sql": "SELECT ?::DECIMAL(30,2) AS n, INTERVAL 1 DAY AS i", "params": [1234567890123456789.25],
		"table": "made"}`
	keyed := s.With("Idempotency-Key", "into")
	for range 2 {
		keyed.Call("POST", "/query/into", body).Is(200, "rowsLoaded=1", "tableRows=1", "columns.0.type=decimal(30,2)",
			"notes.0.code=kept_as_text")
	}
	s.Call("POST", "/query/into", body).Is(200, "tableRows=2")
	s.Get("/tables/made/history").Is(200, "history.1.sql=SELECT ?::DECIMAL(30,2) AS n, INTERVAL 1 DAY AS i")
	s.Call("POST", "/query/into?tableVersion=none", body).Is(409, "code=TableChanged")
	s.Call("POST", "/query/into", `{"sql": "FROM read_csv('x.csv')", "table": "made"}`).Is(400, "code=NotAllowed")
	s.Call("POST", "/query/into", `{"sql": "FROM made", "table": "made", "mode": "merge"}`).Is(400)
	s.Call("POST", "/query/into", `{"sql": "FROM range(1e12::BIGINT)", "table": "made"}`).Is(422, "code=ResultTooLarge")
	if book := s.Get("/tables/made/download?format=xlsx").Is(200).Body; !strings.HasPrefix(book, "PK") {
		t.Errorf("the workbook starts with %.20q", book)
	}
	s.Call("POST", "/tables/made/undo", "").Is(200, "tableRows=1")
	s.SQL("SELECT n::VARCHAR FROM made").Is(200, `rows=[["1234567890123456789.25"]]`)
}

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"lading/internal/testenv"
)

// servedCapture gives a user the view "seen" and the merged table "kept", of a source that ends with the ids 2 to 250.
func servedCapture(t *testing.T) *user {
	server := testenv.StartPostgres(t)
	u, url := newUser(t), server.Database(t)
	server.SQL(t, url, "CREATE TABLE t (note text, id int PRIMARY KEY); INSERT INTO t SELECT 'row ' || n, n FROM generate_series(250, 1, -1) n")
	u.write("cfg.yaml", fmt.Sprintf("source: {url_file: %s}\nexports: [{name: seen, table: t, mode: cdc}, {name: kept, table: t, mode: cdc, materialize: true}]",
		u.write("url", url)))
	u.run("sync", "-c", "cfg.yaml")
	server.SQL(t, url, "DELETE FROM t WHERE id = 1; UPDATE t SET note = '=changed' WHERE id = 2")
	u.run("sync", "-c", "cfg.yaml")
	return u
}

func TestServeOnlyReadsCapturedTables(t *testing.T) {
	t.Parallel()
	u := servedCapture(t)
	s := u.serve()
	s.Upload("a.csv", "n\n1\n", "table=own").Is(201)
	s.Get("/tables").Is(200, `tables.*.name=["kept","kept__changes","own","seen","seen__changes"]`, "tables.*.readOnly=[true,true,false,true,true]",
		`tables.*.changeLog=["main.kept__changes","main.kept__changes",null,"main.seen__changes","main.seen__changes"]`, "tables.3.rows=249")

	for _, name := range []string{"seen", "kept"} {
		table := "/tables/" + name
		s.Get(table).Is(200, "rows=249", `columns.*.name=["note","id"]`)
		s.Get(table+"/rows?orderBy=id&descending=true&limit=1").Is(200, `rows=[["row 250",250]]`)
		s.Get(table+"/history?last=1").Is(200, "history.#=1")
		s.Get(table+"/rejects").Is(200, "rejects=[]")
		s.SQL("SELECT count(*), min(note) FROM "+name).Is(200, `rows=[[249,"=changed"]]`)
		if text := s.Get(table + "/download").Is(200).Body; strings.Count(text, "\n") != 250 || !strings.Contains(text, "'=changed,2") {
			t.Errorf("the download of %s is\n%.200s", name, text)
		}
		s.Upload("copy.parquet", s.Get(table+"/download?format=parquet").Is(200).Body, "table=copy", "mode=replace").Is(201, "receipt.tableRows=249")
	}
	s.Get("/tables/seen/rows?limit=2").Is(200, `rows=[["=changed",2],["row 3",3]]`)
	s.Get("/tables/seen/rows?offset=248").Is(200, `rows=[["row 250",250]]`, "truncated=false")

	const content = "note,id\nmine,999\n"
	for _, name := range []string{"seen", "seen__changes", "kept", "kept__changes"} {
		table := "/tables/" + name
		before := s.Get(table + "/history").Is(200).Body
		s.Upload("a.csv", content, "table="+name).Is(409, "code=CapturedTable")
		s.Upload("a.csv", content, "table="+name, "mode=replace", "evolve=true").Is(409, "code=CapturedTable")
		s.Upload("a.csv", content, "table="+name, "mode=create").Is(409, "code=TableExists")
		file := s.File("a.csv", content)
		s.Call("PUT", file+"/schema", fmt.Sprintf(`{"table": %q}`, name)).Is(200)
		s.Get(file+"/preview").Is(200, "error.code=CapturedTable", "previewRows.#=1")
		s.Call("POST", table+"/alter", `{"columnTypes": {"id": "string"}}`).Is(409, "code=CapturedTable")
		s.Call("POST", table+"/undo", "").Is(409, "code=CapturedTable")
		if after := s.Get(table + "/history").Body; after != before {
			t.Errorf("the history of %s became %s", name, after)
		}
	}
}

func TestPagesOnlyShowCapturedTables(t *testing.T) {
	t.Parallel()
	b := newBrowser(t, servedCapture(t))
	b.open("/")
	b.see("#tables tr", "seen", "read-only", "249")
	b.look("home-captured")
	b.click("seen")
	b.see("#outcome", "Read-only")
	b.see("#panel", "=changed", "Rows 1 to 100 of 249")
	b.seeNo("#table-actions button")
	b.look("table-captured")
	b.click("Next")
	b.see("#panel tr", "101", "row 102")
	b.click("Schema")
	b.see("#panel", "note")
	b.seeNo("#panel button")
	b.click("History")
	b.see("#panel", "Append", "the loads of seen__changes")
	b.look("table-captured-history")
	b.click("seen__changes")
	b.see("#panel", "__op", "snapshot")
	b.seeNo("#table-actions button")
	b.look("table-change-log")

	b.open("/")
	b.drop(b.write("seen.csv", "note,id\nmine,999\n"))
	b.see("#name", "seen_2")
	b.until("no table to import into", `() => document.querySelector("#into").options.length === 1`)
	b.enter("Table name", "seen")
	b.see("#findings", "already a table named seen")
	b.until("only the offer of another name", `() => document.querySelectorAll("#findings button").length === 1`)
}

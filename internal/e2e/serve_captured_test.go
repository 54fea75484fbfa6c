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
	s.upload("a.csv", "n\n1\n", "table=own").is(201)
	s.get("/tables").is(200, `tables.*.name=["kept","kept__changes","own","seen","seen__changes"]`, "tables.*.readOnly=[true,true,false,true,true]",
		`tables.*.changeLog=["main.kept__changes","main.kept__changes",null,"main.seen__changes","main.seen__changes"]`, "tables.3.rows=249")

	for _, name := range []string{"seen", "kept"} {
		table := "/tables/" + name
		s.get(table).is(200, "rows=249", `columns.*.name=["note","id"]`)
		s.get(table+"/rows?orderBy=id&descending=true&limit=1").is(200, `rows=[["row 250",250]]`)
		s.get(table+"/history?last=1").is(200, "history.#=1")
		s.get(table+"/rejects").is(200, "rejects=[]")
		s.sql("SELECT count(*), min(note) FROM "+name).is(200, `rows=[[249,"=changed"]]`)
		if text := s.get(table + "/download").is(200).body; strings.Count(text, "\n") != 250 || !strings.Contains(text, "'=changed,2") {
			t.Errorf("the download of %s is\n%.200s", name, text)
		}
		s.upload("copy.parquet", s.get(table+"/download?format=parquet").is(200).body, "table=copy", "mode=replace").is(201, "receipt.tableRows=249")
	}
	s.get("/tables/seen/rows?limit=2").is(200, `rows=[["=changed",2],["row 3",3]]`)
	s.get("/tables/seen/rows?offset=248").is(200, `rows=[["row 250",250]]`, "truncated=false")

	const content = "note,id\nmine,999\n"
	for _, name := range []string{"seen", "seen__changes", "kept", "kept__changes"} {
		table := "/tables/" + name
		before := s.get(table + "/history").is(200).body
		s.upload("a.csv", content, "table="+name).is(409, "code=CapturedTable")
		s.upload("a.csv", content, "table="+name, "mode=replace", "evolve=true").is(409, "code=CapturedTable")
		s.upload("a.csv", content, "table="+name, "mode=create").is(409, "code=TableExists")
		file := s.file("a.csv", content)
		s.call("PUT", file+"/schema", fmt.Sprintf(`{"table": %q}`, name)).is(200)
		s.get(file+"/preview").is(200, "error.code=CapturedTable", "previewRows.#=1")
		s.call("POST", table+"/alter", `{"columnTypes": {"id": "string"}}`).is(409, "code=CapturedTable")
		s.call("POST", table+"/undo", "").is(409, "code=CapturedTable")
		if after := s.get(table + "/history").body; after != before {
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

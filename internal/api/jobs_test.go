package api

import (
	"net/url"
	"testing"

	"lading/internal/api/apitest"
	"lading/internal/testenv"
)

func TestJobsCanBeCancelled(t *testing.T) {
	s := serve(t, func(c *Config) { c.Jobs = 1 })
	s.warehouse.stalls.Store(true)
	slow := s.Job(s.File("slow.csv", rowsCSV(1, 100, "1")))
	s.Until("the job shows progress", func() bool { return s.Get(slow).At("progress.bytesDone") != "0" })
	file := s.File("quick.csv", "n\n1\n", "name=Quick")
	queued := s.Job(file)
	s.Get(queued).Is(200, "status=QUEUED")
	s.Call("DELETE", file, "").Is(409, "code=FileInUse")
	s.Call("DELETE", queued, "").Is(200, "status=CANCELLED", "error.code=Cancelled")
	s.Call("DELETE", slow+apitest.Wait, "").Is(200, "status=CANCELLED")
	s.Get("/jobs?status=CANCELLED&limit=1").Is(200, `jobs.*.table=["main.quick"]`)
	s.Get("/tables").Is(200, "tables=[]")
	s.Get("/connections").Is(200, "connections=[]")
	s.warehouse.stalls.Store(false)
	s.Call("POST", file+"/import"+apitest.Wait, "").Is(200)
}

func TestATablesJobsKeepTheirOrder(t *testing.T) { checkOrder(serve(t)) }

// checkOrder sends jobs that would pass a slow replace, if they could.
func checkOrder(s *fixture) {
	submit := func(name, content, settings string) string {
		return "/jobs/" + s.Call("POST", s.File(name, content)+"/import?wait=0", settings).Is(202).At("id")
	}
	s.warehouse.stalls.Store(true)
	slow := submit("slow.csv", "n\n0\n", `{"table": "ordered", "mode": "replace"}`)
	s.Until("the replace is under way", func() bool { return s.warehouse.stalled.Load() == 1 })
	s.warehouse.stalls.Store(false)
	waiting := []string{
		submit("a.csv", "n\n1\n", `{"table": "ordered"}`),
		submit("b.csv", "n\n2\n", `{"table": "ordered", "mode": "replace"}`),
		submit("c.csv", "n\n3\n", `{"table": "ordered"}`),
	}
	s.Upload("d.csv", "n\n4\n", "table=unrelated").Is(201)
	for _, job := range waiting {
		s.Get(job).Is(200, "status=QUEUED")
	}
	s.Call("DELETE", slow+apitest.Wait, "").Is(200)
	s.Get(waiting[2]+apitest.Wait).Is(200, "status=COMPLETED")
	s.Get("/tables/ordered/history").Is(200, `history.*.file=["a.csv","b.csv","c.csv"]`, "history.2.tableRows=2")
	s.Get("/jobs?status=CANCELLED").Is(200, `jobs.*.table=["main.ordered"]`)
}

func TestTheStateOnPostgres(t *testing.T) {
	t.Parallel()
	s := serveOn(t, testenv.StartPostgres(t).Database(t))
	checkRepeats(s)
	checkFailedImport(s)
	connection := "/connections/" + s.Get("/tables/mended").At("connection.id")
	s.Call("PATCH", connection, `{"name": "main.repeats"}`).Is(409)
	s.Form(connection+"/file"+apitest.Wait, "new.csv", "a,b\n5,5\n").Is(200)
	s.Call("DELETE", "/tables/mended", "").Is(204)
	s.Get(connection+"/events?limit=1").Is(200, "events.0.type=ConnectionArchived")
	checkOrder(s)
	s.Get("/files").Is(200)
}

func TestAStoredReceiptKeepsNestedTypes(t *testing.T) {
	s := serve(t)
	sql := url.QueryEscape(`SELECT {'a: "b", <c>': [1.5], 'é': MAP {1: 'x'}} AS v`)
	file := s.File("nested.parquet", s.Get("/query/download?format=parquet&sql="+sql).Is(200).Body)
	foreseen := s.Get(file + "/preview").Is(200).At("columns.0.type")
	s.Call("POST", file+"/import"+apitest.Wait, "").Is(200, "receipt.columns.0.type="+foreseen)
}

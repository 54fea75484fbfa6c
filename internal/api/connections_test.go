package api

import (
	"fmt"
	"strings"
	"testing"

	"lading/internal/api/apitest"
)

func TestConnectionNames(t *testing.T) {
	s := serve(t)
	first := s.Upload("a.csv", "n\n1\n", "table=named", "name=Budget").Is(201).At("job.connectionId")
	s.Upload("a.csv", "n\n1\n", "table=named_2", "name=BUDGET").Is(409, "code=ConnectionNameTaken", "suggestion=BUDGET (2)")
	s.Get("/tables/named_2").Is(404)
	s.Upload("a.csv", "n\n1\n", "table=named", "mode=create").Is(409, "code=TableExists", "suggestion=named_2")
	second := s.Upload("a.csv", "n\n1\n", "table=named_2").Is(201).At("job.connectionId")
	s.Call("PATCH", "/connections/"+second, `{"name": "budget"}`).Is(409, "code=ConnectionNameTaken")
	s.Call("PATCH", "/connections/"+second, `{"name": "Forecast", "description": "next year"}`).Is(200, "name=Forecast", "description=next year")

	s.dropElsewhere("named")
	s.Upload("a.csv", "n\n2\n", "table=named", "name=Budget").Is(201)
	s.Get("/connections/"+first).Is(200, "status=archived")
	s.Get("/tables/named").Is(200, "connection.name=Budget")
	s.Upload("b.csv", "n\n3\n", "table=named", "name=Other").Is(201, "receipt.notes.0.code=labels_not_used")
	s.Form("/connections/"+second+"/file"+apitest.Wait, "b.csv", "n\n3\n", "name=budget").Is(409, "code=ConnectionNameTaken")
	s.Form("/connections/"+second+"/file"+apitest.Wait, "b.csv", "n\n3\n", "name=Outlook").Is(200)
	s.Get("/connections/"+second).Is(200, "name=Outlook", "description=next year")

	s.dropElsewhere("named")
	s.Upload("a.csv", "n\n2\n", "table=named_3", "name=Budget").Is(201)
	s.dropElsewhere("named_2")
	if active := s.Get("/connections?status=active").Is(200).Body; strings.Contains(active, second) || !strings.Contains(active, "named_3") {
		t.Errorf("after a drop, the active connections are %s", active)
	}
}

func TestReplacingAConnectionsFile(t *testing.T) {
	s := serve(t)
	id := s.Upload("v1.csv", "a,b\n1,x\n2,y\n", "table=stock").Is(201).At("job.connectionId")
	connection := "/connections/" + id
	replace := connection + "/file" + apitest.Wait
	s.Form(replace, "v2.json", `[{"a": 1, "b": "x"}]`).Is(409, "code=FileTypeMismatch")
	differing := s.Form(replace, "v2.csv", "a,c\n1,true\n").Is(409, "code=SchemaDifference", "differences.#=2")
	s.Form(replace, "v2.png", "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR").Is(415)
	s.Form(replace, "more.json", `[{"a": 3, "b": "z"}]`, "mode=append").Is(200, "receipt.tableRows=3")
	s.Get(connection).Is(200, "originalFilename=v1.csv", "replacedAt=")

	field := func(name, value string) string {
		return fmt.Sprintf("--b\r\nContent-Disposition: form-data; name=%q\r\n\r\n%s\r\n", name, value)
	}
	reuse := func() apitest.Reply {
		return s.With("Content-Type", "multipart/form-data; boundary=b").Call("POST", replace, field("fileId", differing.At("fileId"))+field("evolve", "true")+"--b--\r\n")
	}
	first := reuse().Is(200)
	reuse().Is(200, "id="+first.At("id"))
	s.SQL("FROM stock").Is(200, "rows=[[1,null,true]]")
	if s.Get(connection).Is(200, "originalFilename=v2.csv").At("replacedAt") == "" {
		t.Error("the connection does not say when it was replaced")
	}
	s.undoElsewhere("stock")
	reuse().Is(409, "code=FileInUse")
	s.Get(connection).Is(200, "originalFilename=v1.csv", "replacedAt=")

	s.Call("DELETE", connection, "").Is(200, "status=archived")
	s.Form(replace, "v3.csv", "a,b\n9,q\n").Is(409, "code=ConnectionNotActive")
	s.Form("/connections/none/file", "v3.csv", "a,b\n9,q\n").Is(404, "code=NoSuchConnection")
	s.SQL("SELECT count(*) FROM stock").Is(200, "rows=[[3]]")
	var codes []string
	for code := range strings.SplitSeq(strings.Trim(s.Get(connection+"/events").At("events.*.code"), "[]"), ",") {
		if code != "null" {
			codes = append(codes, code)
		}
	}
	if got := strings.Join(codes, ","); got != `"ConnectionNotActive","UnsupportedUploadedFileFormat","SchemaDifference","FileTypeMismatch"` {
		t.Errorf("the recorded refusals are %s", got)
	}
}

func TestLabelsGoOnlyToTheConnectionThatTheyWereFor(t *testing.T) {
	s := serve(t)
	id := s.Upload("a.csv", "n\n1\n", "table=kept", "name=Kept", "description=Every crate").Is(201).At("job.connectionId")
	typed := func(content string) string {
		return s.File(strings.Fields(content)[1]+".csv", content, "name=New", "description=For a new table")
	}
	untouched := func() {
		t.Helper()
		s.Get("/connections/"+id).Is(200, "name=Kept", "description=Every crate")
	}
	connect := fmt.Sprintf(`{"connectionId": %q, "mode": "append"}`, id)

	file := typed("n\n2\n")
	s.Call("PUT", file+"/schema", connect).Is(200, "settings.description=")
	s.Call("POST", file+"/import"+apitest.Wait, "").Is(200, "receipt.tableRows=2")
	untouched()
	s.Call("POST", typed("n\n3\n")+"/import"+apitest.Wait, connect).Is(200, "receipt.tableRows=3")
	untouched()
	s.Call("POST", typed("n\n4\n")+"/import"+apitest.Wait, `{"table": "kept"}`).Is(200, "receipt.notes.0.code=labels_not_used")
	untouched()

	file = typed("n\n5\n")
	s.Call("PUT", file+"/schema", fmt.Sprintf(`{"connectionId": %q, "description": "Meant for it"}`, id)).Is(200)
	s.Call("POST", file+"/import"+apitest.Wait, connect).Is(200)
	s.Get("/connections/"+id).Is(200, "name=Kept", "description=Meant for it")
}

package api

import (
	"bufio"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"mime"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lading/internal/api/apitest"
	"lading/internal/state"
	tt "lading/internal/target/targettest"
)

func TestAFileFromUploadToDrop(t *testing.T) {
	s := serve(t)
	const content = "Id,When,Note\n9007199254740993,03/04/2024,a\n2,05/06/2024,\n"
	sum := fmt.Sprintf("checksumSha256=%x", sha256.Sum256([]byte(content)))
	id := s.Upload("Flow 1.csv", content).Is(201, "fileName=Flow 1.csv", "fileFormat=csv", fmt.Sprint("fileSize=", len(content)), sum, "suggestedTableName=flow_1").At("id")
	file := "/files/" + id
	s.Get(file+"/preview").Is(200, `columns.*.type=["integer","string","string"]`, "columns.*.nullable=[false,false,true]", "totalRows=2",
		"notes.0.code=ambiguous_date_order", "previewRows.0.id=9007199254740993", "rawLines.0=Id,When,Note", "table=main.flow_1", "tableExists=false")

	s.Call("PUT", file+"/schema", `{"options": {"dateOrder": "dmy"}, "excludeColumns": ["Note"], "description": "first"}`).Is(200)
	s.Call("PUT", file+"/schema", `{"targetSchema": "raw", "targetTableName": "flow", "columnMappings": {"When": "day"}, "target": "iceberg"}`).Is(200)
	s.Get(file+"/preview?text=true&rows=1").Is(200, `previewRows=[{"day":"2024-04-03","id":"9007199254740993"}]`, `columns.0.profile.common.*.value=["9007199254740993","2"]`)
	for body, status := range map[string]int{`{"colour": 1}`: 422, `{"mode": "upsert"}`: 400, `{"table": "a/../b"}`: 400, `{"columnTypes": {"id": "huge"}}`: 400, `{"target": "bigquery"}`: 400, `[`: 400} {
		s.Call("PUT", file+"/schema", body).Is(status)
	}

	done := s.Call("POST", file+"/import"+apitest.Wait, "").Is(200, "status=COMPLETED", "receipt.rowsLoaded=2", "receipt.options.dateOrder=dmy")
	s.Call("POST", file+"/import", "").Is(200, "id="+done.At("id"))
	s.Call("PUT", file+"/schema", `{"table": "other"}`).Is(409, "code=FileInUse")
	s.Call("DELETE", file, "").Is(409, "code=FileInUse")
	s.SQL("FROM raw.flow").Is(200, `rows=[[9007199254740993,"2024-04-03"],[2,"2024-06-05"]]`, `columns.*.name=["id","day"]`)
	connection := "/connections/" + done.At("connectionId")
	s.Get(connection).Is(200, "name=raw.flow", "description=first", "status=active", "dataSetId=raw.flow", "originalFilename=Flow 1.csv", sum, "replacedAt=")
	s.Get(connection+"/events").Is(200, `events.*.type=["FileUploadRecorded","FileReceived"]`, "events.0.rowsLoaded=2")
	if got := s.Get(connection + "/file").Is(200).Body; got != content {
		t.Errorf("the original is %q", got)
	}

	s.loadElsewhere("raw.flow", "Id,When,Note\n3,07/08/2024,c\n")
	s.Get("/tables/raw.flow/rows?orderBy=id&limit=1&offset=1").Is(200, `rows=[[3,"2024-08-07"]]`, "truncated=true")
	s.Call("POST", "/tables/raw.flow/alter", `{"columnTypes": {"id": "string"}}`).Is(200, "columns.0.type=string")
	s.Call("POST", "/tables/raw.flow/undo", "").Is(200)
	s.Get("/tables/raw.flow/history").Is(200, `history.*.operation=["append","append","alter","undo"]`, "history.*.undone=[false,false,true,false]", "history.0.id="+done.At("id"))
	s.Call("POST", "/tables/raw.flow/alter", `{"columnMappings": {"id": "key"}, "dropColumns": ["day"]}`).
		Is(200, `columns.*.name=["key"]`)
	s.Call("POST", "/tables/raw.flow/alter", `{"dropColumns": ["key"]}`).Is(409, "code=LastColumn")
	s.Get("/tables/raw.flow/history").Is(200, `history.4.dropped=["day"]`, "history.4.options.rename.id=key")
	s.Call("DELETE", "/tables/raw.flow", "").Is(204)
	s.Get("/tables/raw.flow").Is(404, "code=NoSuchTable")
	s.Get(connection).Is(200, "status=archived")
	s.Get(file).Is(404, "code=NoSuchFile")
	s.measured(`lading_imports_total{status="COMPLETED"} 1`, "lading_rows_loaded_total 2", `lading_jobs{status="RUNNING"} 0`)
}

func TestPreviews(t *testing.T) {
	s := serve(t, func(c *Config) { c.ExactPreviewBytes, c.Loader.ChunkBytes = 200_000, 32<<10 })
	const rows = 30_000
	large := s.File("large.csv", rowsCSV(100_000, rows, "5")+"1,5.25,the last row\n", `columnTypes={"id": "string"}`)
	preview := s.Get(large+"/preview").Is(200, "totalRowsEstimated=true", "previewRows.#=20", "columns.1.type=integer")
	var total int
	if _, _ = fmt.Sscan(preview.At("totalRows"), &total); total < rows*9/10 || total > rows*11/10 {
		t.Errorf("%d rows were estimated as %d", rows, total)
	}
	s.Call("POST", large+"/import"+apitest.Wait, "").Is(200, `receipt.columns.*.type=["string","decimal(18,2)","string"]`, fmt.Sprint("receipt.rowsLoaded=", rows+1))

	var packed strings.Builder
	zipper := gzip.NewWriter(&packed)
	_, _ = io.WriteString(zipper, rowsCSV(100_000, rows, "5"))
	s.Must(zipper.Close())
	if packed.Len() > 200_000 {
		t.Fatalf("the file is over the limit even when compressed, at %d bytes", packed.Len())
	}
	s.Get(s.File("packed.csv.gz", packed.String())+"/preview").Is(200, "totalRowsEstimated=true")

	s.Get(s.File("large.csv", "id,extra\nx,1\n")+"/preview").Is(200, "tableExists=true", "suggestedTableName=large_2", "error.code=SchemaDifference", "differences.#=3")
	s.Get(s.File("misfit.csv", "n\n1\nx\n", `columnTypes={"n": "integer"}`)+"/preview").Is(200, "error.code=BadRow", "rejects.0.raw=x", "rejects.0.line=3")
	s.Get(s.File("broken.json", "[{\"a\": 1},\n{\"a\" 2}]")+"/preview").Is(422, "code=InvalidJson", "rawLines.#=2")
}

func checkFailedImport(s *fixture) {
	failed := s.Upload("bad.csv", "a,b\n1,2\n3,4,5\n6,7\n8,9\n", "table=failing", "name=Failing").Is(422, "code=BadRow", "line=3")
	s.Get("/jobs/"+failed.At("jobId")).Is(200, "status=FAILED", "error.code=BadRow")
	s.Get("/tables/failing").Is(404)
	if all := s.Get("/connections").Is(200).Body; strings.Contains(all, "ailing") {
		s.T.Errorf("a failed import left a connection: %s", all)
	}
	file := "/files/" + failed.At("fileId")
	s.Call("PUT", file+"/schema", `{"onError": "quarantine", "table": "mended"}`).Is(200, "status=UPLOADED")
	s.Call("POST", file+"/import"+apitest.Wait, "").Is(200, "receipt.rowsLoaded=3", "receipt.rowsRejected=1")
	s.Get("/tables/mended").Is(200, "connection.name=Failing")
}

func TestAFailedImportCanBeMended(t *testing.T) { checkFailedImport(serve(t)) }

// TestSlips covers what a script may well send, none of which may be passed over in silence.
func TestSlips(t *testing.T) {
	s := serve(t)
	const content = "id,day,n\n1,a,1\n1,b,2\n"
	file := s.File("slips.csv", content, "targetSchema=raw")
	s.Call("PUT", file+"/schema", `{"mode": "merge"}`).Is(200)
	s.Get(file+"/preview").Is(200, "error.code=InvalidOption")
	const settings = `{"table": "iceberg.größe", "mode": "create"}`
	done := s.Call("POST", file+"/import"+apitest.Wait, settings).Is(200, "table=iceberg.größe")
	s.Call("POST", file+"/import", settings).Is(200, "id="+done.At("id"))
	s.Call("POST", file+"/import", `{"table": "elsewhere"}`).Is(409, "code=FileInUse")

	replace := "/connections/" + done.At("connectionId") + "/file"
	s.Form(replace+"?mode=append", "b.csv", "id,day,n\n2,a,3\n").Is(422, "code=InvalidRequest")
	s.Form(replace, "b.csv", "id,day,n\n2,a,3\n", "mode=").Is(400, "code=InvalidRequest")
	s.Form(replace, "b.csv", "id,day,n\n2,a,3\n", "connectionId=other").Is(400, "code=InvalidRequest")
	s.Form(replace+apitest.Wait, "b.csv", "id,day,n,m\n1,b,3,x\n", "mode=merge", "key=id,day", "evolve=True").Is(200, "receipt.rowsReplaced=1")
	s.Get("/tables/iceberg.größe/rows?orderBy=day").Is(200, `rows=[[1,"a",1,null],[1,"b",3,"x"]]`)

	s.Upload("a.csv", content, "table=").Is(400, "code=InvalidRequest")
	s.Upload("a.csv", content, "table=t", "delimiter=").Is(400, "code=InvalidRequest")
	s.Upload("a.csv", content, "table=a.t", "targetSchema=b").Is(400, "code=InvalidRequest")
	s.Upload("a.csv", content, "skipRows=1.5").Is(400, "detail=options.skipRows cannot be a JSON number 1.5")
	file = s.File("a.csv", content)
	s.Call("PUT", file+"/schema", `{"table": "raw.a"}`).Is(200, "settings.targetSchema=raw")
	s.Call("PUT", file+"/schema", `{"table": "b"}`).Is(200, "settings.targetSchema=")
	if allowed := s.Get(file+"/import").Is(405, "code=MethodNotAllowed").Header.Get("Allow"); allowed != "POST" {
		t.Errorf("the methods allowed are %q", allowed)
	}
	id := s.Tus().With("Upload-Length", "4").Call("POST", "/uploads", "").CreatedID()
	s.TusPatch(id, 0, "n\n1\n").Is(204)
}

func checkRepeats(s *fixture) {
	keyed := s.With("Idempotency-Key", "load")
	first := keyed.Upload("a.csv", "n\n1\n", "table=repeats", "force=true").Is(201)
	keyed.Upload("a.csv", "n\n1\n", "table=repeats", "force=true").Is(201, "id="+first.At("id"), "job.id="+first.At("job.id"))
	keyed.Upload("a.csv", "n\n2\n", "table=repeats", "force=true").Is(422, "code=IdempotencyKeyReused")
	s.Upload("again.csv", "n\n1\n", "table=repeats").Is(201, "receipt.status=skipped", "status=UPLOADED")
	s.Upload("b.csv", "n\n2\n", "table=repeats").Is(201)
	s.Upload("c.csv", "n\n3\n", "table=repeats").Is(201)
	for range 2 {
		s.With("Idempotency-Key", "undo").Call("POST", "/tables/repeats/undo", "").Is(200, "tableRows=2")
	}
	for range 2 {
		s.With("Idempotency-Key", "alter").Call("POST", "/tables/repeats/alter", `{"columnTypes": {"n": "string"}}`).Is(200, "rowsLoaded=2")
	}
	s.SQL("FROM repeats").Is(200, `rows=[["1"],["2"]]`)
	keyed = s.With("Idempotency-Key", "tus")
	if a, b := keyed.TusCreate("a.csv", 5).CreatedID(), keyed.TusCreate("a.csv", 5).CreatedID(); a != b {
		s.T.Errorf("one key made the uploads %s and %s", a, b)
	}
}

func TestARepeatDoesNothingMore(t *testing.T) { checkRepeats(serve(t)) }

func TestBadUploads(t *testing.T) {
	s := serve(t)
	stored := func() int {
		entries, _ := os.ReadDir(filepath.Join(s.home.Dir(), "uploads"))
		return len(entries)
	}
	before := stored()
	const pdf = "%PDF-1.7\n\x00\x01\x02"
	s.Upload("report.csv", pdf).Is(415, "code=UnsupportedUploadedFileFormat")
	s.Get("/events?limit=1").Is(200, "events.0.type=FileUploadRefused", "events.0.fileName=report.csv")
	s.Upload("empty.csv", "").Is(422, "code=EmptyFile")
	s.Upload("a.csv", "n\n1\n", "path=other.csv").Is(400, "code=InvalidRequest")
	s.Upload("a.csv", "n\n1\n", "evolve=perhaps").Is(400, "code=InvalidRequest")
	s.Upload("a.csv", "n\n1\n", "dateOrder=ymd").Is(400, "code=InvalidOption")
	s.Call("POST", "/files/upload", `{"file": "a.csv"}`).Is(400, "code=InvalidRequest")
	s.With("Content-Type", "multipart/form-data; boundary=b").
		Call("POST", "/files/upload", "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"cut.csv\"\r\n\r\nn\n1\n2").Is(400, "code=InvalidRequest")

	id := s.TusCreate("report.pdf", len(pdf)).CreatedID()
	s.Call("POST", "/files/"+id+"/import", "").Is(409, "code=FileNotReady")
	s.TusPatch(id, 3, pdf[3:]).Is(409, "code=MismatchedOffset")
	s.TusPatch(id, 0, pdf).Is(415, "code=UnsupportedUploadedFileFormat")
	s.Tus().Call("HEAD", "/uploads/"+id, "").Is(404)
	id = s.TusCreate("half.csv", 10).CreatedID()
	s.TusPatch(id, 0, "n\n").Is(204)
	s.Tus().Call("DELETE", "/uploads/"+id, "").Is(204)
	s.Call("DELETE", s.File("unwanted.csv", "n\n1\n"), "").Is(204)
	if after := stored(); after > before {
		t.Errorf("refused and discarded uploads left %d folders", after-before)
	}

	s.measured(`route="POST /api/v1/files/upload",status="415"`)

	s.mayLogErrors = true
	file := s.File("rots.csv", "n\n1\n")
	parts, _ := filepath.Glob(filepath.Join(s.home.Dir(), "uploads", filepath.Base(file), "*"))
	s.Must(os.WriteFile(parts[0], []byte("n\n7\n"), 0o600))
	s.Call("POST", file+"/import"+apitest.Wait, "").Is(422, "code=FileChanged")
	s.Get("/tables/rots").Is(404)
	s.Get("/nowhere").Is(404, "code=NotFound")
}

func TestTextStaysText(t *testing.T) {
	s := serve(t)
	const name, content = "x\"; DROP TABLE t; --\r\nX-Extra: é.csv", "\"a\"\"; --\",=b\n'); --,=1+1\n"
	id := s.TusCreate("../../"+name, len(content)).CreatedID()
	s.TusPatch(id, 0, content).Is(204)
	s.Call("PUT", "/files/"+id+"/schema", `{"table": "select", "options": {"keepNames": true, "headerRow": 1, "delimiter": ","}}`).Is(200, "fileName="+name)
	s.Call("POST", "/files/"+id+"/import"+apitest.Wait, "").Is(200)
	s.Get("/tables/select/rows?orderBy="+url.QueryEscape(`a"; --`)).Is(200, `rows=[["'); --","=1+1"]]`)
	original := s.Get("/files/" + id + "/content").Is(200)
	if _, given, err := mime.ParseMediaType(original.Header.Get("Content-Disposition")); err != nil || given["filename"] != name || original.Header.Get("X-Extra") != "" {
		t.Errorf("the download's headers are %q", original.Header)
	}
	if strings.Contains(s.log.String(), "\nX-Extra") {
		t.Error("a file's name broke a line of the log")
	}
	if strays, _ := filepath.Glob(filepath.Join(s.home.Dir(), "*.csv")); len(strays) > 0 {
		t.Errorf("a file's name became the path %s", strays)
	}
	for query, want := range map[string]string{"": "\"a\"\"; --\",'=b\n'); --,'=1+1\n", "?verbatim=true": content} {
		if got := s.Get("/tables/select/download" + query).Is(200).Body; got != want {
			t.Errorf("the download%s is %q", query, got)
		}
	}
}

func TestUploadsAreLimitedAndExpire(t *testing.T) {
	f := serve(t, func(c *Config) { c.MaxUploadBytes = 1000 })
	usual := f.token("usual", state.Write)
	_, generous, err := f.config.State.CreateToken(t.Context(), "generous", state.Write, 2000)
	s := f.As(usual)
	s.Must(err)
	exactly := strings.Repeat("1\n", 500)
	s.Get("/files/formats").Is(200, "maxFileSize=1000")
	if detail := s.Upload("a.csv", exactly+"1").Is(413, "code=FileTooLarge", "limit=1000").At("detail"); !strings.Contains(detail, "1000 bytes") {
		t.Errorf("the refusal says %q", detail)
	}
	s.TusCreate("a.csv", 1001).Is(413, "code=FileTooLarge", "limit=1000")
	s.As(generous).TusCreate("a.csv", 2001).Is(413, "limit=2000")

	connection, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
	s.Must(err)
	defer connection.Close()
	fmt.Fprintf(connection, "POST /api/v1/files/upload HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n"+
		"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: 6000000000\r\n\r\n", usual)
	if line, err := bufio.NewReader(connection).ReadString('\n'); !strings.Contains(line, "413") {
		t.Errorf("before any of the body was sent: %q, %v", line, err)
	}

	kept := s.As(generous).Upload("kept.csv", exactly+exactly, "table=kept").Is(201).At("id")
	unfinished := s.TusCreate("b.csv", 1000).CreatedID()
	s.TusPatch(unfinished, 0, "n\n").Is(204)
	waiting := s.File("a.csv", exactly)
	f.sql(`UPDATE uploads SET expires_at = 1`)
	s.Must(f.config.Uploads.Sweep(t.Context()))
	if left := tt.Must(os.ReadDir(f.home.Uploads())); len(left) != 1 {
		t.Errorf("the uploads that are left are %v", left)
	}
	s.Get(waiting).Is(404)
	s.Get("/files/" + unfinished).Is(404)
	s.Get("/files/" + kept + "/content").Is(200)
}

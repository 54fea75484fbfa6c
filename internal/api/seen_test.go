package api

import (
	"fmt"
	"strings"
	"testing"

	"lading/internal/api/apitest"
	"lading/internal/state"
)

const shops = "shop,id\nnorth,1\nnorth,2\nnorth,3\nsouth,4\n"

func (f *fixture) version(table string) string {
	f.T.Helper()
	return f.Get("/tables/" + table).Is(200).At("version")
}

func TestAPreviewByPostStandsAloneAndSavesNothing(t *testing.T) {
	s := serve(t)
	s.Upload("a.csv", shops, "table=shops").Is(201)
	file := s.File("b.csv", "shop,id\nnorth,9\nwest,5\n", "excludeColumns=id")
	saved := s.Get(file).At("settings")
	preview := func(settings string) apitest.Reply { return s.Call("POST", file+"/preview", settings) }

	preview("").Is(200, "columns.#=2", "previewRows.#=2", "table=main.b", "tableExists=false", "tableVersion=none", "tableRows=0")
	s.Call("POST", file+"/preview?rows=0", "{}").Is(200, "previewRows=[]")
	preview(`{"table": "shops"}`).Is(200, "tableVersion="+s.version("shops"), "tableRows=4", "rowsReplaced=0", "rowsReplacedExact=true")
	preview(`{"table": "shops", "mode": "replace"}`).Is(200, "rowsReplaced=4", "rowsReplacedExact=true")
	merge := preview(`{"table": "shops", "mode": "merge", "key": ["shop"]}`).Is(200, "rowsReplaced=3", "rowsReplacedExact=true")
	if !strings.Contains(merge.At("notes.*.code"), "key_takes_several") {
		t.Errorf("the notes are %s", merge.At("notes"))
	}
	preview(`{"table": "shops", "mode": "create"}`).
		Is(200, "error.code=TableExists", "error.suggestion=shops_2", "tableVersion="+s.version("shops"), "tableRows=4")
	preview(`{"mode": "upsert"}`).Is(400, "code=InvalidRequest")
	s.Get(file).Is(200, "settings="+saved)
}

func TestAWholeImportDoesWhatItSaysAndNoMore(t *testing.T) {
	s := serve(t)
	s.Upload("a.csv", shops, "table=shops").Is(201)
	file := s.File("b.csv", "shop,id\nwest,5\n")
	s.Call("PUT", file+"/schema", `{"table": "shops", "mode": "replace", "excludeColumns": ["id"]}`).Is(200)
	whole := file + "/import" + apitest.Wait + "&whole=true&tableVersion="

	s.Call("POST", whole+"none", `{"table": "shops"}`).Is(409, "code=TableChanged")
	s.Get(file).Is(200, "settings.mode=replace")
	done := s.Call("POST", whole+"none", "{}").Is(200, "table=main.b", "receipt.mode=append", "receipt.columns.#=2")
	s.Get(file).Is(200, "settings={}")
	s.Call("POST", whole+"none", "{}").Is(200, "id="+done.At("id"))
	s.Call("POST", whole+s.version("b"), "{}").Is(409, "code=FileInUse")
	s.Call("POST", whole, `{"table": "shops", "mode": "replace"}`).Is(409, "code=FileInUse")
	replace := fmt.Sprintf(`{"connectionId": %q}`, s.Get("/tables/shops").At("connection.id"))
	s.Call("POST", whole, replace).Is(409, "detail=the file has been sent to table main.b already, with other settings")
	s.Get("/tables/shops").Is(200, "rows=4")
}

func TestEveryChangeIsRefusedOnceTheTableIsNotAsSeen(t *testing.T) {
	s := serve(t)
	connection := "/connections/" + s.Upload("a.csv", shops, "table=shops").Is(201).At("job.connectionId")
	const row = "shop,id\nwest,5\n"
	for i, change := range []func(query string) apitest.Reply{
		func(query string) apitest.Reply {
			return s.Call("POST", s.File("b.csv", row)+"/import"+query+"&wait=600", `{"table": "shops", "mode": "replace"}`)
		},
		func(query string) apitest.Reply {
			return s.Form("/files/upload"+query+"&wait=600", "b.csv", row, "table=shops", "mode=merge", "key=id")
		},
		func(query string) apitest.Reply { return s.Form(connection+"/file"+query+"&wait=600", "b.csv", row) },
		func(query string) apitest.Reply { return s.Call("POST", "/tables/shops/undo"+query, "") },
		func(query string) apitest.Reply {
			return s.Call("POST", "/tables/shops/alter"+query, `{"columnTypes": {"id": "string"}}`)
		},
		func(query string) apitest.Reply { return s.Call("DELETE", "/tables/shops"+query, "") },
	} {
		seen := s.version("shops")
		s.loadElsewhere("shops", fmt.Sprintf("shop,id\neast,%d\n", 100+i))
		now := s.version("shops")
		change("?tableVersion="+seen).Is(409, "code=TableChanged")
		s.Get("/tables/shops").Is(200, "version="+now)
		if reply := change("?tableVersion=" + now); reply.Status >= 300 || s.Get("/tables/shops").At("version") == now {
			t.Fatalf("%s changed nothing: %d %s", reply.Request, reply.Status, reply.Body)
		}
	}
	s.Form("/files/upload?tableVersion=none", "b.csv", row).Is(400, "code=InvalidRequest")
}

func TestUndoTakesBackTheNamedChangeOrNone(t *testing.T) {
	s := serve(t)
	var ids []string
	for i := range 5 {
		ids = append(ids, s.loadElsewhere("t", fmt.Sprintf("n\n%d\n", i)))
	}
	named := func(id string) string { return fmt.Sprintf(`{"loadId": %q}`, id) }
	const undo = "/tables/t/undo"
	first := s.Call("POST", undo, named(ids[1])).Is(200, "undoes="+ids[1], "rowsReplaced=1", "tableRows=4").At("id")
	second := s.Call("POST", undo, named(ids[2])).Is(200, "tableRows=3").At("id")
	refused := s.Call("POST", undo, named(first)).Is(409, "code=NotLastChange")
	want := `POST /api/v1/tables/main.t/undo with loadId="` + second + `"`
	if !strings.HasSuffix(refused.At("remedy"), want) {
		t.Errorf("the remedy is %q", refused.At("remedy"))
	}
	s.Call("POST", undo, "").Is(200, "undoes="+second)
	s.Call("POST", undo, "").Is(200, "undoes="+first, "tableRows=5")
	s.Call("POST", undo, named("other")).Is(404, "code=NoSuchLoad")
	for _, slip := range []string{named(""), `{"loadId": null}`, `{"load_id": "x"}`, "loadId=x", `{"loadId": x}`} {
		s.Call("POST", undo, slip).Is(422, "code=InvalidRequest")
	}
	keyed, seen := s.With("Idempotency-Key", "once"), "?tableVersion="+s.version("t")
	for range 2 {
		keyed.Call("POST", undo+seen, named(ids[4])).Is(200, "undoes="+ids[4], "tableRows=4")
	}
	keyed.Call("POST", undo, named(ids[3])).Is(422, "code=IdempotencyKeyReused")
	s.Call("POST", undo, named(ids[4])).Is(409, "code=AlreadyUndone")
	s.With("Content-Type", "text/plain").Call("POST", undo, "please").Is(200, "undoes="+ids[3])
	s.Call("POST", undo, `{"reason": "a bad load"}`).Is(200, "undoes="+ids[2])
	s.Call("POST", undo, "").Is(200, "undoes="+ids[1])
}

func TestAnAlterCanBeStopped(t *testing.T) {
	s := serve(t)
	s.loadElsewhere("t", "n\n1\n")
	mine, theirs := s.As(s.token("mine", state.Write)), s.As(s.token("theirs", state.Write))
	mine.Call("DELETE", "/tables/t/alter", "").Is(204)
	s.warehouse.stalls.Store(true)
	answered := make(chan apitest.Reply, 1)
	go func() {
		reply, _ := mine.Try("POST", "/tables/t/alter", strings.NewReader(`{"columnTypes": {"n": "string"}}`))
		answered <- reply
	}()
	s.Until("the alter is under way", func() bool { return s.warehouse.stalled.Load() == 1 })
	theirs.Call("DELETE", "/tables/t/alter", "").Is(204)
	mine.Call("DELETE", "/tables/other/alter", "").Is(204)
	if s.warehouse.stalled.Load() != 1 {
		t.Fatal("another caller, or another table's name, stopped the alter")
	}
	mine.Call("DELETE", "/tables/main.t/alter", "").Is(204)
	if s.warehouse.stalled.Load() != 0 {
		t.Error("the answer came before the alter had ended")
	}
	(<-answered).Is(409, "code=Cancelled")
	mine.Get("/tables/t").Is(200, "columns.0.type=integer")
}

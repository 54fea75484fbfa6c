package e2e

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// These tests hold that the pages do what their screen shows, and nothing else.

// withCrates starts at the home page of a warehouse whose table crates has 250 rows.
func withCrates(t *testing.T) *browser {
	t.Helper()
	b := newBrowser(t, newUser(t))
	b.server.Upload("crates.csv", numberedLines(250), "table=crates", "description=Every crate").Is(201)
	b.open("/")
	return b
}

func (b *browser) holdsCrates(rows string) {
	b.t.Helper()
	b.server.Get("/tables/crates").Is(200, "rows="+rows)
}

// loadBehindItsBack appends a crate by the command line.
func (b *browser) loadBehindItsBack() {
	b.t.Helper()
	b.run("import", b.write("late.csv", "id,label\n999,late\n"), "--table", "crates")
}

const oneCrate = "id,label\n1,the only one\n"

func TestPagesNeverReplaceUnasked(t *testing.T) {
	t.Parallel()
	b := withCrates(t)
	b.drop(b.write("one.csv", oneCrate))
	b.choose("Import into", "main.crates")
	b.choose("Mode", "replace")
	b.see("#import", "Replace with 1 row")
	b.back()
	b.see(".upload", "one.csv", "1 row")
	b.drop(b.write("a.csv", "a\n1\n"), b.write("b.csv", "b\n2\n"))
	b.see(".upload", "a.csv", "1 row")
	b.see(".upload", "b.csv", "1 row")
	b.do(chromedp.Click(chromedp.CSS("#import-all")))
	b.until("the imports to end",
		`() => /^(?!.*progress).*imported/.test(document.querySelector("#queue-summary").innerText)`)
	b.holdsCrates("250")
	b.see("#queue-summary", "1 to review", "2 imported")
	b.see(`[data-stage="review"]`, "one.csv", "replace", "250 of 250 stored rows will go")
	b.look("batch-with-replace")

	b.click("Review")
	b.see("#findings", "250 of 250 stored rows will go")
	b.click("Replace with 1 row")
	b.see("dialog", "250 of 250 stored rows will go", "1 row will land")
	b.look("replace-confirm")
	b.click("Cancel")
	b.holdsCrates("250")

	// What was confirmed no longer holds once another row has landed.
	b.click("Replace with 1 row")
	b.see("dialog", "250 of 250")
	b.loadBehindItsBack()
	b.expectRefusal("/import")
	b.click("Replace them")
	b.see("#outcome .error", "changed")
	b.see("#findings", "251 of 251 stored rows will go")
	b.speaksItsOwnWords()
	b.look("replace-overtaken")
	b.holdsCrates("251")
	b.click("Replace with 1 row")
	b.click("Replace them")
	b.see("#receipt", "1 row landed in crates, and 251 stored rows went")
	b.holds("SELECT label FROM crates", `{"label":"the only one"}`)
}

func TestPagesImportWhatTheirOwnTabShows(t *testing.T) {
	t.Parallel()
	b := withCrates(t)
	b.drop(b.write("one.csv", oneCrate))
	b.see("#name", "one")
	other := b.secondTab()
	other.choose("Import into", "main.crates")
	other.choose("Mode", "replace")
	other.see("#import", "Replace with 1 row")
	b.click("Import 1 row")
	b.see("#receipt")
	b.holdsCrates("250")
	b.holds("SELECT label FROM one", `{"label":"the only one"}`)

	// The file is used up, and the first tab's receipt must not pass for the second's.
	other.expectRefusal("/import")
	other.click("Replace with 1 row")
	other.click("Replace them")
	other.see("#outcome .error", "sent to table main.one already")
	other.speaksItsOwnWords()
	b.holdsCrates("250")
}

func TestPagesTakeADoubleClickAsOne(t *testing.T) {
	t.Parallel()
	b := withCrates(t)
	b.drop(b.write("one.csv", oneCrate), b.write("a.csv", "a\n1\n"), b.write("b.csv", "b\n2\n"))
	b.see("#queue-summary", "3 ready")
	b.click("Remove a.csv")
	b.clickAgain("Remove b.csv")
	b.see("#queue-summary", "2 ready")
	b.click("Review")
	b.choose("Import into", "main.crates")
	b.choose("Mode", "replace")
	b.click("Replace with 1 row")
	b.clickAgain("Replace them")
	b.click("Cancel")
	b.see("#import", "Replace with 1 row")
	b.server.Get("/jobs").Is(200, "jobs.#=1")
	b.holdsCrates("250")
}

func TestPagesShowTheLatestChoiceHoweverSlowThePreview(t *testing.T) {
	t.Parallel()
	b := withCrates(t)
	var slow atomic.Bool
	held := make(chan chan struct{}, 8)
	b.through(func(r *http.Request) {
		if slow.Load() && strings.HasSuffix(r.URL.Path, "/preview") {
			release := make(chan struct{})
			held <- release
			select {
			case <-release:
			case <-t.Context().Done():
			}
		}
	})
	b.open("/")
	b.drop(b.write("one.csv", oneCrate))
	b.choose("Import into", "main.crates")
	b.choose("Mode", "replace")
	b.see("#import", "Replace with 1 row")

	slow.Store(true)
	const pickNow = `(id, value) =>
		Object.assign(document.getElementById(id), {value}).dispatchEvent(new Event("change"))`
	b.until("a mode", pickNow, "mode", "append")
	ofAppend := <-held
	b.until("a table", pickNow, "into", "")
	ofNewTable := <-held
	b.until("the fields of a new table, and no others", `() => document.querySelector("#name") &&
		!document.querySelector("#mode") && document.querySelector("#import").innerText === "Import"`)
	b.do(chromedp.Click(chromedp.CSS("#import")), chromedp.Click(chromedp.CSS("#import")))
	close(ofNewTable)
	b.see("#receipt", "1 row landed in one")
	close(ofAppend)
	b.server.Get("/jobs").Is(200, "jobs.#=2")
	b.holdsCrates("250")
}

func TestPagesAppendABatchToOneTable(t *testing.T) {
	t.Parallel()
	b := withCrates(t)
	for _, name := range []string{"may", "june"} {
		b.open("/")
		b.drop(b.write(name+".csv", "id,label\n1,"+name+"\n"))
		if name == "june" {
			b.see("#queue-summary", "2 ready")
			b.do(chromedp.Click(chromedp.CSS(".upload:last-child > .actions button")))
		}
		b.choose("Import into", "main.crates")
		b.see("#import", "Append 1 row")
	}
	b.open("/")
	b.see("#queue-summary", "2 ready")
	b.click("Import all")
	b.see("#queue-summary", "2 imported")
	b.holdsCrates("252")
}

func TestPagesAppendForAsLongAsTheTableHasTheColumnsShown(t *testing.T) {
	t.Parallel()
	b := withCrates(t)
	b.drop(b.write("one.csv", oneCrate))
	b.choose("Import into", "main.crates")
	b.see("#import", "Append 1 row")
	b.server.Call("POST", "/tables/crates/alter", `{"columnTypes": {"id": "string"}}`).Is(200)
	b.expectRefusal("/import")
	b.click("Append 1 row")
	b.see("#outcome .error", "has changed")
	b.holdsCrates("250")

	b.see("#import", "Append 1 row")
	b.loadBehindItsBack()
	b.click("Append 1 row")
	b.see("#receipt", "1 row landed in crates")
	b.holdsCrates("252")
}

func TestPagesChangeOnlyTheTableThatTheyShowed(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*browser) (confirm string){
		"undo": func(b *browser) string {
			b.click("Undo")
			b.see("dialog", "more.csv")
			return "Undo it"
		},
		"delete": func(b *browser) string {
			b.click("Delete")
			b.see("dialog", "251 rows")
			b.writeIn("Type its name", "crates")
			return "Delete it"
		},
		"alter": func(b *browser) string {
			b.click("Change type")
			b.choose("New type", "string")
			return "Convert"
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := withCrates(t)
			b.server.Upload("more.csv", oneCrate, "table=crates").Is(201)
			b.open("/tables/main.crates")
			confirm := prepare(b)
			b.loadBehindItsBack()
			b.expectRefusal("/tables/main.crates")
			b.click(confirm)
			b.seeNo("dialog")
			b.server.Get("/tables/crates").Is(200, "rows=252", "columns.0.type=integer")
			b.see("#outcome .error", "Nothing was", "has changed")
			b.see("#facts", "252 rows")
			b.look(name + "-overtaken")
		})
	}
}

func TestPagesMergeByAChosenKey(t *testing.T) {
	t.Parallel()
	b := newBrowser(t, newUser(t))
	b.server.Upload("sales.csv", "shop,id,total\nnorth,1,10\nnorth,2,20\nnorth,3,30\nsouth,4,40\n",
		"table=sales").Is(201)
	b.open("/")
	b.drop(b.write("fix.csv", "shop,id,total\nnorth,2,25\n"))
	b.choose("Import into", "main.sales")
	b.choose("Mode", "merge")
	b.see("#import", "Merge")
	if key := b.until("the key", `() => [document.querySelector('[data-key="key 0"]').value]`); key != `[""]` {
		t.Fatalf("the key %s was chosen for the user", key)
	}
	b.see("#import:disabled")
	b.look("merge-without-key")
	b.choose("Key", "shop")
	b.see("#findings", "3 of 4 stored rows will go")
	b.click("Merge 1 row")
	b.see("dialog", "3 of 4 stored rows will go")
	b.see("dialog .warning ~ .warning", "key")
	b.speaksItsOwnWords()
	b.look("merge-confirm")
	b.click("Cancel")
	b.choose("Key", "id")
	b.click("Merge 1 row")
	b.see("dialog", "1 of 4 stored rows will go")
	b.seeNo("dialog .warning ~ .warning")
	b.click("Merge them")
	b.see("#receipt", "1 row landed in sales, and 1 stored row went")
	b.holds("SELECT list(total ORDER BY id) AS totals FROM sales", `{"totals":[10,25,30,40]}`)
}

func TestPagesKeepColumnEditsAcrossReadings(t *testing.T) {
	t.Parallel()
	b := atHome(t)
	b.expectRefusal("/preview")
	b.drop(b.write("menu.csv", "id,café,secret\n1,latte,a\n2,mocha,b\n3,ristretto,c\n"))
	b.enter("Name of column café", "drink")
	b.choose("Type of id", "string")
	b.click("Import secret")
	b.choose("Encoding", "windows-1252")
	b.see("#sample", "latte")
	waiting := b.until("what is said", `() => [document.querySelector("#findings").innerText]`)
	b.look("preview-edits-waiting")
	b.choose("Encoding", "utf-8")
	b.enter("Skipped rows", "1")
	b.see("#facts", "skipped")
	b.enter("Skipped rows", "0")
	b.click("Import 3 rows")
	b.see("#receipt")
	b.holds("SELECT * FROM menu LIMIT 1", `{"id":"1","drink":"latte"}`)
	requireWords(t, waiting, []string{"Your changes to café are not applied"})
}

func TestPagesKeepColumnEditsForATableThatRenames(t *testing.T) {
	t.Parallel()
	b := newBrowser(t, newUser(t))
	b.server.Upload("jan.csv", "id,paid,note\n1,10,a\n", "table=pay", `columnMappings={"note": "remark"}`).Is(201)
	b.open("/")
	b.drop(b.write("feb.csv", "id,paid,note\n2,20,007\n"))
	b.choose("Type of note", "string")
	b.choose("Import into", "main.pay")
	b.see(`[data-key="name note"]`, "remark")
	b.until("no change to be lost", `() => !document.querySelector("#findings").innerText.includes("not applied")`)
	b.click("Append 1 row")
	b.see("#receipt")
	b.holds("SELECT remark FROM pay WHERE id = 2", `{"remark":"007"}`)
}

func TestPagesDetectEachSheetsLayout(t *testing.T) {
	t.Parallel()
	b := atHome(t)
	for _, format := range []string{"xlsx", "xls", "ods"} {
		workbook, err := os.ReadFile("testdata/pages/two-sheets." + format)
		if err != nil {
			t.Fatal(err)
		}
		b.drop(b.write("fleet_"+format+"."+format, string(workbook)))
		b.enter("Skipped rows", "2")
		b.see("#sample", "Tern")
		b.choose("Sheet", "Tugs")
		b.see("#sample", "Dee")
		b.do(chromedp.Click(chromedp.CSS("#import")))
		b.click("Back to your files")
		b.server.Get("/tables/fleet_"+format).Is(200, "rows=4", "columns.1.name=metres")
	}
	b.see("#formats", "Excel", "OpenDocument")
}

func TestPagesSendNoHiddenDescription(t *testing.T) {
	t.Parallel()
	b := withCrates(t)
	b.drop(b.write("one.csv", oneCrate))
	b.enter("Description", "Meant for a new table")
	b.choose("Import into", "main.crates")
	b.click("Append 1 row")
	b.see("#receipt")
	b.server.Get("/tables/crates").Is(200, "rows=251", "connection.description=Every crate")
}

func TestPagesCancelAChangeOfType(t *testing.T) {
	t.Parallel()
	b := withCrates(t)
	arrived, release, ended := make(chan struct{}, 1), make(chan struct{}), make(chan struct{}, 1)
	b.around(func(r *http.Request, forward func()) {
		if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/alter") {
			forward()
			return
		}
		defer func() { ended <- struct{}{} }()
		body, _ := io.ReadAll(r.Body) // only then is a closed connection noticed
		r.Body = io.NopCloser(bytes.NewReader(body))
		arrived <- struct{}{}
		select {
		case <-release:
			forward()
		case <-r.Context().Done():
		}
	})
	b.open("/tables/main.crates")
	for _, cancel := range []func(){func() { b.click("Cancel") }, func() { b.do(chromedp.KeyEvent(kb.Escape)) }} {
		b.click("Change type")
		b.choose("New type", "string")
		b.click("Convert")
		<-arrived
		b.look("change-type-running")
		cancel()
		b.seeNo("dialog")
		select {
		case <-ended:
		case release <- struct{}{}:
			<-ended
		}
		b.server.Get("/tables/crates").Is(200, "columns.0.type=integer")
		b.see("#outcome", "was cancelled")
	}
}

func TestPagesImportNothingThatAFieldDoesNotSay(t *testing.T) {
	t.Parallel()
	b := atHome(t)
	b.drop(b.write("one.csv", oneCrate))
	for _, c := range []struct{ field, wrong, right string }{
		{"Table name", "", "one"}, {"Table name", "  ", "one"},
		{"Skipped rows", "abc", "0"}, {"Name of column id", " ", "id"},
	} {
		b.writeIn(c.field, c.wrong)
		if c.wrong == "" {
			b.do(chromedp.KeyEvent(kb.Delete))
		}
		b.click("Import 1 row")
		b.until("an end", `() => !!document.querySelector("#receipt, input:invalid:focus, #import:disabled")`)
		b.see("#receipt, #workbench")
		b.server.Get("/jobs").Is(200, "jobs.#=0")
		b.enter(c.field, c.right)
	}

	b.see("#import:enabled")
	b.open("/")
	b.writeIn("Table name for one.csv", " ")
	b.click("Import")
	b.see(`[data-stage="failed"]`, "no name")
	b.server.Get("/jobs").Is(200, "jobs.#=0")
	b.writeIn("Table name for one.csv", "named")
	b.click("Retry")
	b.see(`[data-stage="done"]`, "1 row landed in named")
}

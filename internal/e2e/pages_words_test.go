package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// foreignWords finds a flag, a command line, or one of the API's fields.
var foreignWords = regexp.MustCompile(`(^|[\s("“])--[a-z]+|\blading [a-z]+|` +
	`\b(target(Schema|TableName)|(connection|load)Id|tableVersion|column(Types|Mappings)|excludeColumns|onError|` +
	`skip(Rows|Footer)|header(Row|Lines)|date(Order|Format)|recordPath|decimalSeparator|undefined)\b`)

func (b *browser) speaksItsOwnWords() {
	b.t.Helper()
	var text string
	decode(b.t, b.until("the page's text", `() => document.body.innerText`), &text)
	if word := foreignWords.FindString(text); word != "" {
		b.t.Errorf("the page shows %q:\n%s", word, text)
	}
}

// compute returns what an async function gives. Its first argument has the exports of the pages' modules for messages.
func (b *browser) compute(result any, function string, args ...any) {
	b.t.Helper()
	decode(b.t, b.until("a script's result", `(...args) => {
		const load = (name) => import("/static/lib/" + name + ".js");
		window.computing ??= Promise.all(["advice", "notice", "settings", "words"].map(load))
			.then((modules) => (`+function+`)(Object.assign({}, ...modules), ...args))
			.then((result) => (window.computed = result));
		return window.computed;
	}`, args...), result)
}

func TestPagesHaveWordsForEverySettingAndCommand(t *testing.T) {
	t.Parallel()
	b := atHome(t)
	var seen struct {
		Said    []string
		Applied map[string]json.RawMessage
		Aside   string
		Led     string
		Quoting string
		Either  string
	}
	b.compute(&seen, `(lib) => {
		const text = (problem, taker) =>
			lib.problemNotice({detail: "it failed", remedy: "--flag", ...problem}, {taker}).textContent;
		const said = [], applied = {};
		const examples = {timezone: "UTC", type: "string", "date-format": "%d.%m.%y"};
		for (const [name, word] of Object.entries(lib.settingWords)) {
			const value = word.kind === "switch" ? undefined : word.choices?.[1][0] ?? examples[name] ?? "1";
			const taker = {apply: (uses) => (applied[name] = uses.reduce(lib.withUse, {}))};
			for (const form of [{}, {value}, {value, verb: true}, {value, offer: true, verb: true, column: "a"},
				{value: "N", blank: true, verb: true}]) {
				const remedyParts = [{words: "now "}, {setting: {name, ...form}}];
				said.push(text({remedyParts}), text({remedyParts}, taker));
				lib.problemNotice({detail: "", remedy: "-", remedyParts}, {taker}).querySelector("button")?.click();
			}
		}
		for (const verb of Object.keys(lib.commandWords)) {
			said.push(text({remedyParts: [{words: "run "}, {command: [verb, "t", "--flag"]}]}));
		}
		const aside = (part) => ({aside: [{words: ", or "}, part]});
		const led = text({remedyParts: [{command: ["undo", "t"], lead: "run"}, {words: ", or start over "},
			{command: ["drop", "t"], lead: "with"}]});
		const quoting = text({detail: "a bill of lading number --x is no integer", remedy: ""});
		const either = text({remedyParts: [{setting: {name: "date-order", value: "dmy", verb: true}}, {words: " or "},
			{setting: {name: "date-order", value: "mdy"}}]});
		return {said, applied, led, quoting, either,
			aside: text({remedyParts: [{words: "wait"}, aside({setting: {name: "all-sheets"}}),
				aside({command: ["gc"]}), aside({setting: {name: "sheet", verb: true}})]})};
	}`)
	for _, said := range seen.Said {
		if foreignWords.MatchString(said) {
			t.Errorf("a page would say: %s", said)
		}
	}
	if seen.Aside != "It failed.Wait, or set “Sheet”." {
		t.Errorf("asides read %q", seen.Aside)
	}
	if seen.Led != "It failed.Use “Undo” on the table's page, or start over with “Delete” on the table's page." {
		t.Errorf("commands read %q", seen.Led)
	}
	if seen.Quoting != "A bill of lading number --x is no integer." {
		t.Errorf("a user's words read %q", seen.Quoting)
	}
	if seen.Either != "It failed.Set “Date order” to “Day first” or “Month first”." {
		t.Errorf("a choice reads %q", seen.Either)
	}
	if len(seen.Applied) < 30 {
		t.Errorf("only %d settings have a button", len(seen.Applied))
	}
	file := b.server.File("a.csv", "a\n1\n")
	for name, settings := range seen.Applied {
		if reply := b.server.Call("POST", file+"/preview", string(settings)); reply.At("code") == "InvalidRequest" {
			t.Errorf("the button for %s sends %s, which the server does not know: %s", name, settings, reply.Body)
		}
	}
}

func TestPagesFoldAwayTheFlagsOfAStoredAnswer(t *testing.T) {
	t.Parallel()
	b := atHome(t)
	var jobs []json.RawMessage
	paths, _ := filepath.Glob("testdata/released/answers/jobs/*.json")
	for _, path := range paths {
		answer, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		jobs = append(jobs, answer)
	}
	var shown bool
	b.compute(&shown, `(lib, jobs) => {
		for (const {error, receipt} of jobs) {
			document.querySelector("main").append(error ? lib.problemNotice(error) : lib.warningNotice(receipt.notes[0]));
		}
		document.querySelector("main").append(
			lib.problemNotice({code: "UnknownColumn", detail: "--rename names no column", remedy: "check the name"}));
		return true;
	}`, jobs)
	b.see(".error", "Unknown column")
	b.see(".warning", "Ambiguous date order, in column day")
	b.see(".error", "Line 3", "the row has 3 fields")
	b.speaksItsOwnWords()
	b.look("stored-answers")
	b.click("As worded for the command line")
	b.see(".notice", "Pass --date-order dmy")
}

// The example files provoke most of the notes and errors that reading can give.
func TestPagesSpellTheMessagesOfEveryExample(t *testing.T) {
	t.Parallel()
	b := atHome(t)
	paths, _ := filepath.Glob("testdata/cases/*/*")
	var replies []json.RawMessage
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil || filepath.Base(path) == "case.json" {
			continue
		}
		reply := b.server.Upload(filepath.Base(path), string(content))
		if reply.Status == 201 {
			reply = b.server.Get("/files/" + reply.At("id") + "/preview?rows=0")
		}
		replies = append(replies, json.RawMessage(reply.Body))
	}
	for _, verb := range strings.Fields("INSERT CREATE DROP ALTER COPY SELEC FROM") {
		replies = append(replies, json.RawMessage(b.server.SQL(verb+" nowhere").Body))
	}
	var said [][2]string
	b.compute(&said, `(lib, replies) => replies.flatMap((reply) => [{apply() {}}, undefined].flatMap((taker) => [
		...[reply, reply.error].filter((problem) => problem?.code)
			.map((problem) => [problem.code, lib.problemNotice(problem, {taker}).textContent]),
		...(reply.notes ?? []).map((note) => [note.code, lib.warningNotice(note, taker).textContent])]))`, replies)
	codes := map[string]bool{}
	for _, message := range said {
		codes[message[0]] = true
		t.Log(message[0], message[1])
		if foreignWords.MatchString(message[1]) {
			t.Errorf("for %s, a page would say: %s", message[0], message[1])
		}
	}
	if len(codes) < 30 {
		t.Errorf("only %d kinds of message were seen", len(codes))
	}
}

func TestPagesOfferEachRemedyAsAButton(t *testing.T) {
	t.Parallel()
	b := newBrowser(t, newUser(t))
	for i, c := range []struct{ text, remedy, row string }{
		{"a,b\nx,31/01/24\ny,28/02/24\n", "Read as DD/MM/YY", "x\t2024-01-31"},
		{"a;b\nx;1.234\ny;2.500\n", "Decimal comma", "x\t1234"},
		{"a,b\nx,1\ny,2\nz,4\nTotal,7\n", "Keep totals and footers", "Total\t7"},
		{"a,b\nx,1\ny,2\nz,it's gone\n", "Treat it's gone as null", "z\tnull"},
		{"a,b\nx,2024-01-31 10:00:00.123456789\n", "Cut to microseconds", "x\t2024-01-31 10:00:00.123456\t"},
		{"a,b\nx,12%\ny,7.5%\n", "Make it percent", "x\t0.12"},
		{"a,day\nx,20240131\ny,20240228\n", "Make it date", "x\t2024-01-31"},
		{"a,b\nx,01/01/2024\ny,01/02/2024\n", "2 January", "y\t2024-01-02"},
	} {
		b.open("/")
		b.drop(b.write(fmt.Sprintf("case%d.csv", i), c.text))
		b.click(c.remedy)
		b.seeNo("#workbench .warning")
		b.see("#sample tbody tr", c.row)
		b.click("Discard the file")
		b.see("#drop")
	}
	b.server.Get("/files").Is(200, "files.#=0")
}

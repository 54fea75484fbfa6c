package load

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"lading/internal/query/sandbox"
	"lading/internal/reading"
	"lading/internal/recipe"
	"lading/internal/report"
	"lading/internal/spec"
	"lading/internal/target"
	"lading/internal/testenv"
)

// newSelecting is newWarehouse with an engine. It checks that no load leaves a temporary file.
func newSelecting(t *testing.T) warehouse {
	w := newWarehouse(t)
	w.TempDir = t.TempDir()
	w.Selector = sandbox.InProcess{TempDir: w.TempDir}
	t.Cleanup(func() {
		if left, _ := os.ReadDir(w.TempDir); len(left) > 0 {
			t.Errorf("temporary files are left: %v", left)
		}
	})
	return w
}

func selecting(sql string, columns ...recipe.Column) spec.Load {
	return spec.Load{Recipe: recipe.Recipe{Select: sql, Columns: columns}}
}

const unpivot = "UNPIVOT file ON COLUMNS(* EXCLUDE account) INTO NAME month VALUE amount"

func TestTheManualsQueries(t *testing.T) {
	w := newSelecting(t)
	page, err := os.ReadFile("../../docs/reshaping.md")
	if err != nil {
		t.Fatal(err)
	}
	const block = "([^`]*)```\n\n?"
	pattern := regexp.MustCompile("```csv\n" + block + "```sql\n" + block + "```csv\n" + block)
	examples := pattern.FindAllStringSubmatch(string(page), -1)
	if len(examples) != 5 {
		t.Fatalf("found %d examples", len(examples))
	}
	for _, example := range examples {
		out := filepath.Join(t.TempDir(), "out.csv")
		r := Request{File: fileOf(t, "in.csv", example[1]), Load: selecting(example[2])}
		_, err := w.Convert(t.Context(), r, out)
		if got, _ := os.ReadFile(out); err != nil || strings.ReplaceAll(string(got), "\r", "") != example[3] {
			t.Errorf("%sgives:\n%s%v", example[2], got, err)
		}
	}
}

func TestAQuerySeesTheFilesOrderAndKeepsItsOwn(t *testing.T) {
	testenv.Slow(t)
	w := newSelecting(t)
	const rows = 200_000
	w.ChunkBytes = 64 << 10
	var in, want strings.Builder
	for n := range rows {
		if n%1000 == 0 {
			fmt.Fprint(&in, "g", n)
		}
		fmt.Fprintf(&in, ",%d\n", rows-n)
		fmt.Fprintf(&want, "|g%d,%d", n/1000*1000, rows-n)
	}
	w.load("g,v\n"+in.String(), selecting("SELECT last_value(g IGNORE NULLS) OVER (ORDER BY n) AS g, v "+
		"FROM (SELECT row_number() OVER () AS n, * FROM file) ORDER BY n"))
	if w.contents() != "g string, v integer"+want.String() {
		t.Error("the rows are not filled down in order")
	}
}

func TestTheNextFileIsTypedByTheLastOnesColumns(t *testing.T) {
	testenv.Slow(t)
	w := newSelecting(t)
	w.load("zip,day,net,note\n01234,13/01/2025,1.50,\n",
		selecting("SELECT zip[1:2] AS area, month(day) AS month, net * 2 AS gross, note FROM file"))
	w.load("note,net,day,zip,extra\nlate,7,02/03/2025,98765,x\n", spec.Load{})
	w.holds("area string, month integer, gross decimal(18,2), note string|01,1,3.00,|98,3,14.00,late")

	const worded = "zip,day,net,note\n11111,01/04/2025,soon,\n"
	w.refuse(worded, spec.Load{}, "bad_row", "line 2", "net", `"soon"`)
	w.refuse("zip,day,net,note\n11111,01/04/2025,0.001,\n", spec.Load{}, "schema_difference", "query's result", "0.002")

	const noNote = "zip,day,net\n22222,01/05/2025,1\n"
	w.refuse(noNote, spec.Load{}, "bad_sql", "note", "zip (string), day (date), net (decimal(18,2))")
	r := w.load(noNote, spec.Load{Evolve: true})
	if len(r.Notes) == 0 || r.Notes[len(r.Notes)-1].Code != "column_missing" {
		t.Errorf("notes: %v", r.Notes)
	}
	// A type that is given outranks the one that is remembered.
	text := selecting("SELECT 'x' AS area, length(net) AS month, 0 AS gross, note FROM file")
	text.Options.Types = map[string]string{"net": "string"}
	w.load(worded, text)
	w.holds("area string, month integer, gross decimal(18,2), note string|" +
		"01,1,3.00,|98,3,14.00,late|22,5,2.00,|x,4,0.00,")
}

func TestFilesWithOtherMonthsAreTypedAsOne(t *testing.T) {
	testenv.Slow(t)
	w := newSelecting(t)
	asked := selecting(unpivot)
	asked.Table = tableName
	var requests []Request
	for i, text := range []string{"account,jan,feb\nrent,1,\n", "account,mar\nrent,2.5\n"} {
		requests = append(requests, Request{File: fileOf(t, fmt.Sprint(i, ".csv"), text), Load: asked})
	}
	for _, err := range w.ImportTogether(t.Context(), requests) {
		if err != nil {
			t.Fatal(err)
		}
	}
	w.load("account,apr\npay,3\n", spec.Load{})
	w.holds("account string, month string, amount decimal(38,1)|rent,jan,1.0|rent,mar,2.5|pay,apr,3.0")
}

func TestSettingsApplyBeforeTheQueryAndRulesAfter(t *testing.T) {
	w := newSelecting(t)
	asked := selecting(unpivot,
		recipe.Column{Name: "account", From: []string{"Konto"}, Rules: recipe.Rules{Required: true}},
		recipe.Column{Name: "jan", NullWords: []string{"tbd"}}, recipe.Column{Name: "ssn", Exclude: true},
		recipe.Column{Name: "amount", Type: "decimal(6,1)", Rules: recipe.Rules{Minimum: new(recipe.Value("0"))}})
	asked.Mode, asked.Key, asked.Options.OnError = target.Merge, []string{"account", "month"}, reading.Quarantine
	r := w.load("Konto,ssn,jan,feb\nrent,secret,tbd,2\npay,secret,3,-4\nfood,secret,1,2,3\n", asked)
	steps := []target.Step{{Name: target.StepSelect, RowsBefore: 2, RowsAfter: 3}}
	if r.RowsRead != 4 || r.RowsLoaded != 2 || r.RowsRejected != 2 || !slices.Equal(r.Reshaped, steps) {
		t.Fatalf("receipt: %+v", r)
	}
	if ofFile := r.Rejects[0]; ofFile.Line != 4 || ofFile.Selected || strings.Contains(ofFile.Raw, "secret") {
		t.Errorf("the file's bad row: %+v", ofFile)
	}
	if bad := r.Rejects[1]; bad.Line != 3 || !bad.Selected || bad.Raw != `{"account":"pay","month":"feb","amount":-4}` {
		t.Errorf("the result's bad row: %+v", bad)
	}
	w.load("Konto,feb\nrent,5.5\n", spec.Load{Mode: target.Merge, Key: asked.Key})
	w.holds("account string, month string, amount decimal(6,1)|pay,jan,3.0|rent,feb,5.5")
}

func TestAResultsBadRowHasTheLineThatTheQueryKept(t *testing.T) {
	w := newSelecting(t)
	asked := selecting("FROM file WHERE n <> 1", recipe.Column{Name: "n", Rules: recipe.Rules{Unique: true}})
	w.refuse("n\n1\n1\n2\n2\n", asked, "bad_row", "line 2", "rows of the query's result")
	asked.SourceColumns = []string{recipe.SourceLine}
	w.refuse("n\n1\n1\n2\n2\n", asked, "bad_row", "line 5")
}

func TestAWrongQueryIsRefusedBeforeTheRows(t *testing.T) {
	w := newSelecting(t)
	other := filepath.Join(t.TempDir(), "other.csv")
	for sql, code := range map[string]string{
		"SELECT nope FROM file": "bad_sql", "SELECT FROM WHERE": "bad_sql", "FROM t": "unknown_table",
		"FROM '" + other + "'": "not_allowed", "FROM file, read_text('" + other + "')": "not_allowed",
		"SELECT current_setting('temp_directory') FROM file": "not_allowed", "EXPLAIN FROM file": "not_allowed",
		"FROM information_schema.tables": "unknown_table", "FROM (SHOW TABLES)": "not_allowed",
		"COPY (FROM file) TO '" + other + "'": "read_only", "FROM file; FROM file": "several_statements",
	} {
		w.refuse("a,b\n1,x\n2,y\n3,z\na,bad,row\n", selecting(sql), code, "--select", "a (integer), b (string)")
	}
	w.refuse("a,b\n1,x\n", selecting("a, b"), "invalid_option", "whole query")
	w.refuse("a,b\n1,x\n", selecting("SELECT b::INT FROM file"), "query_failed", "--select failed", "'x'")
	w.Limits = reading.Limits{Expansion: 2, ExpansionAllowance: 1 << 10}.Or(reading.DefaultLimits())
	w.refuse("a,b\n1,x\n", selecting("FROM file, range(10000)"), "limit_exceeded")
}

func TestLaterRowsMayMakeAQueryRight(t *testing.T) {
	testenv.Slow(t)
	w := newSelecting(t)
	w.ChunkBytes = 0
	many := func(line string) string { return strings.Repeat(line+"\n", sampleBytes/4) }
	for name, c := range map[string]struct{ text, sql string }{
		"type.csv":  {"v\n" + many("1234567") + "x\n", "SELECT v FROM file WHERE v LIKE 'x%'"},
		"key.jsonl": {many(`{"a":1}`) + `{"v":"x"}`, "SELECT v FROM file WHERE v NOTNULL"},
		"pivot.csv": {"k,n\nv,x\n", "SELECT v FROM (PIVOT file ON k USING max(n))"},
	} {
		p, err := w.Preview(t.Context(), Request{File: fileOf(t, name, c.text), Load: selecting(c.sql)}, 5, 0)
		if err != nil || len(p.Rows) != 1 || string(p.Rows[0]) != `{"v":"x"}` {
			t.Errorf("%s: %s, %v", name, p.Rows, err)
		}
	}
}

func TestAPreviewCountsWhatAQueryMakesPastBadRows(t *testing.T) {
	w := newSelecting(t)
	asked := selecting("SELECT id, sum(items_n) AS n FROM file GROUP BY id ORDER BY id")
	asked.Explode, asked.Options.Types = []string{"items"}, map[string]string{"items_n": "integer"}
	file := fileOf(t, "t.json", `[{"id":1,"items":[{"n":1},{"n":"x"},{"n":2}]},{"id":2}]`)
	p, err := w.Preview(t.Context(), Request{File: file, Load: asked}, 5, 0)
	steps := []target.Step{
		{Name: target.StepExplode, RowsBefore: 2, RowsAfter: 4}, {Name: target.StepSelect, RowsBefore: 3, RowsAfter: 2},
	}
	if !report.HasCode(err, "bad_row") || !slices.Equal(p.Reshaped, steps) || string(p.Rows[0]) != `{"id":1,"n":3}` {
		t.Errorf("%v: %+v, %s", err, p.Reshaped, p.Rows)
	}
}

func TestRejectedElementsLoadAgainWithoutTheirSiblings(t *testing.T) {
	testenv.Slow(t)
	w := newSelecting(t)
	load := func(name, text string, asked spec.Load) *Receipt {
		asked.Table = tableName
		r, err := w.Import(t.Context(), Request{File: fileOf(t, name, text), Load: asked})
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	asked := selecting("",
		recipe.Column{Name: "items_n", Type: "integer"}, recipe.Column{Name: "items_pin", Exclude: true})
	asked.Explode, asked.Options.OnError = []string{"items"}, reading.Quarantine
	r := load("t.json", `{"orders":[{"items":[{"n":1},{"n":"two","pin":77},{"n":3}],"id":9}]}`, asked)
	if want := `{"items":[{"n":"two","pin":null}],"id":9}`; len(r.Rejects) != 1 || r.Rejects[0].Raw != want {
		t.Fatalf("rejects: %+v", r.Rejects)
	}
	load("mended.json", strings.Replace(r.Rejects[0].Raw, `"two"`, "2", 1), spec.Load{})
	load("none.json", `[{"id":8,"items":[]}]`, spec.Load{})
	w.holds("id integer, items_n integer|9,1|9,3|9,2|8,")
	w.refuse("id\n1\n", spec.Load{}, "invalid_option", "--explode", "csv")

	// A query sees the columns of earlier files in place of those that an empty list cannot show.
	load("a.json", `[{"id":5,"items":[{"n":6}]}]`, selecting("FROM file WHERE items_n IS DISTINCT FROM 0"))
	load("hollow.json", `[{"id":4,"items":null}]`, spec.Load{})
	w.holds("id integer, items_n integer|9,1|9,3|9,2|8,|5,6|4,")
	if r := load("b.json", "[]", spec.Load{}); r.RowsLoaded != 0 || warningCodes(r) != "no_rows" {
		t.Errorf("an empty list: %+v", r)
	}
}

func TestAQueryMayKeepTheNamesThatATableGaveUp(t *testing.T) {
	w := newSelecting(t)
	w.load("acct,month,value\nrent,jan,1\n", spec.Load{})
	w.load("Account,feb\nrent,2\n", selecting(unpivot,
		recipe.Column{Name: "acct", From: []string{"Account"}}, recipe.Column{Name: "value", From: []string{"amount"}}))
	w.holds("acct string, month string, value integer|rent,jan,1|rent,feb,2")
}

func TestJoiningAWideDecimalRoundsNoOther(t *testing.T) {
	w := newSelecting(t)
	r := w.load("a,b\n-12345678901234567890,1.25\n", selecting("UNPIVOT (SELECT a AS id, * FROM file) ON a, b"))
	w.warns(r, "")
	const long = "-12345678901234567890"
	w.holds("id decimal(38,0), name string, value decimal(38,2)|" + long + ",a," + long + ".00|" + long + ",b,1.25")

	file := fileOf(t, "t.csv", "a,b\n-"+strings.Repeat("9", 37)+",1.25\n")
	p, err := w.Preview(t.Context(), Request{File: file, Load: selecting("FROM file")}, 0, 0)
	if err != nil {
		t.Fatal(err)
	}
	w.warns(p.Receipt, "decimals_may_round")
}

func TestAColumnWithNoValuesIsTextUnderAnyName(t *testing.T) {
	w := newSelecting(t)
	w.load("id,remark,n\n1,,\n", selecting("SELECT id, remark AS note, n + 1 AS next FROM file"))
	w.load("id,remark,n\n2,late,4\n", spec.Load{})
	w.holds("id integer, note string, next integer|1,,|2,late,5")
}

func TestSourceColumnsGoAroundAQueryThatDoesNotNameThem(t *testing.T) {
	w := newSelecting(t)
	w.load("account,jan\nrent,1\n", selecting(unpivot))
	asked := selecting(unpivot)
	asked.SourceColumns = []string{recipe.SourceFile}
	r := w.load("account,feb\nrent,2\n", asked)
	w.holds("account string, month string, amount integer, _file string|rent,jan,1,|rent,feb,2," + r.File)

	own := Request{Load: spec.Load{Table: tableName, Mode: target.Replace}}
	if _, err := w.ImportQuery(t.Context(), own, w.query("SELECT * EXCLUDE (_file) FROM t", func() {})); err != nil {
		t.Fatal(err)
	}
	w.holds("account string, month string, amount integer, _file string|rent,jan,1,query|rent,feb,2,query")
}

func TestAQueryThatNamesASourceColumnDecidesWhatBecomesOfIt(t *testing.T) {
	w := newSelecting(t)
	asked := selecting("SELECT account, _file AS origin FROM file")
	asked.SourceColumns = []string{recipe.SourceFile, recipe.SourceLine}
	r := w.load("account\nrent\n", asked)
	w.warns(r, "column_not_selected")
	w.holds("account string, origin string|rent," + r.File)
}

func TestALaterFileMayLackAnExplodedArray(t *testing.T) {
	t.Parallel()
	for _, paths := range [][]string{{"lineItems", "cuts"}, {"lineItems[].cuts"}, {"$.orders[*].lineItems[*].cuts"}} {
		t.Run(paths[0], func(t *testing.T) { checkLackingArrays(t, paths) })
	}
}

func checkLackingArrays(t *testing.T, paths []string) {
	w := newWarehouse(t)
	load := func(records string, explode ...string) (*Receipt, error) {
		asked := spec.Load{Table: tableName, Recipe: recipe.Recipe{Explode: explode}}
		return w.Import(t.Context(), Request{File: fileOf(t, "t.json", `{"orders":[`+records+`]}`), Load: asked})
	}
	if _, err := load(`{"id":1}`, paths...); !report.HasCode(err, "unknown_array") {
		t.Errorf("%s in a first file: %v", paths, err)
	}
	for _, c := range [][2]string{
		{`{"id":1,"lineItems":[{"n":2,"cuts":[{"off":3}]}]}`, ""},
		{`{"id":2,"lineItems":[{"n":4},{"n":5}]}`, "absent_array"},
		{`{"id":3,"lineItems":[]}`, ""},
		{`{"id":4}`, "absent_array"},
	} {
		r, err := load(c[0], paths...)
		if err != nil || warningCodes(r) != c[1] || r.Reshaped[0].RowsBefore != 1 {
			t.Fatalf("%s in %s: %v, %v, %v", paths, c[0], err, r.Notes, r.Reshaped)
		}
	}
	if _, err := load(`{"id":5,"lines":[{"n":6}]}`); !report.HasCode(err, "schema_difference") {
		t.Errorf("%s under another name: %v", paths, err)
	}
	w.holds("id integer, lineitems_n integer, lineitems_cuts_off integer|1,2,3|2,4,|2,5,|3,,|4,,")
}

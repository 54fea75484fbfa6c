package plan

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"lading/internal/cell"
	"lading/internal/infer"
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/schema"
)

type words = map[string]string

func request(t *testing.T, o reading.Options) Request {
	t.Helper()
	rules, err := infer.NewRules(o)
	if err != nil {
		t.Fatal(err)
	}
	return Request{Options: o, Given: o, Rules: rules, Dialect: ",", Table: "main.t"}
}

// survey takes columns written "Header: value value", or "Header=TYPE" for a declared type.
func survey(r Request, columns ...string) (s Survey) {
	for i, text := range columns {
		header, values, _ := strings.Cut(text, ":")
		column := infer.NewColumn(r.Rules, nil)
		for row, value := range strings.Fields(values) {
			column.Append(row, []cell.Cell{cell.OfText([]byte(value))}, []int64{int64(row + 2)})
		}
		f := Field{Key: fmt.Sprint(i), Header: header, Optional: header == "", Evidence: &column.Evidence}
		if name, spelling, declared := strings.Cut(header, "="); declared {
			parsed, _ := schema.ParseType(spelling)
			f.Header, f.Declared = name, &parsed
		}
		s.Fields = append(s.Fields, f)
	}
	return s
}

func planFor(t *testing.T, r Request, columns ...string) *Plan {
	t.Helper()
	p, err := Make(survey(r, columns...), r)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// after returns the request for a load into the table that p made, with its memory stored and read again.
func after(t *testing.T, p *Plan, given reading.Options) Request {
	t.Helper()
	var memory Memory
	stored, _ := json.Marshal(p.Memory)
	if err := json.Unmarshal(stored, &memory); err != nil {
		t.Fatal(err)
	}
	r := request(t, memory.Fill(given))
	r.Given, r.Stored, r.Memory, r.Recipe = given, p.Schema(), memory, memory.Recipe
	return r
}

func describe(p *Plan) string {
	var parts []string
	for _, c := range p.Columns {
		parts = append(parts, c.Name+" "+c.Type.String())
	}
	for _, d := range p.Differences {
		parts = append(parts, d.Kind+":"+d.Column)
	}
	for _, n := range p.Notes {
		if n.Level == report.Warning {
			parts = append(parts, n.Code+":"+n.Column)
		}
	}
	return strings.Join(parts, ", ")
}

func expect(t *testing.T, p *Plan, want string) {
	t.Helper()
	if got := describe(p); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestNamesAndOptions(t *testing.T) {
	file := []string{" Unit Price : 1.5", "Zip: 01", ": x", ":", "zip: 7"}
	for name, c := range map[string]struct {
		options reading.Options
		want    string
	}{
		"tidied":  {reading.Options{}, "unit_price decimal(18,1), zip string, column_3 string, zip_2 integer"},
		"as kept": {reading.Options{KeepNames: true}, " Unit Price  decimal(18,1), Zip string, column_3 string, zip_2 integer"},
		"by either spelling": {
			reading.Options{Rename: words{"Unit Price": "cost"}, Exclude: []string{"column_3", "ZIP_2"}, Types: words{"Zip": "INTEGER"}},
			"cost decimal(18,1), zip integer",
		},
		"by the new name": {
			reading.Options{Rename: words{"unit_price": "cost"}, Types: words{"cost": "float"}},
			"cost float, zip string, column_3 string, zip_2 integer",
		},
		"swapped": {
			reading.Options{Rename: words{"zip": "zip_2", "zip_2": "zip"}},
			"unit_price decimal(18,1), zip_2 string, column_3 string, zip integer",
		},
		"all text but one": {
			reading.Options{AllText: true, Types: words{"zip_2": "NUMBER"}},
			"unit_price string, zip string, column_3 string, zip_2 decimal(18,0)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := planFor(t, request(t, c.options), file...)
			if expect(t, p, c.want); p.Schema()[0].SourceName != " Unit Price " || len(p.Excluded) != len(c.options.Exclude) {
				t.Errorf("the source name is %q, and excluded are %v", p.Schema()[0].SourceName, p.Excluded)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		code    string
		options reading.Options
	}{
		{"unknown_column", reading.Options{Rename: words{"c": "d"}}},
		{"unknown_column", reading.Options{Exclude: []string{"c"}}},
		{"unknown_column", reading.Options{Types: words{"c": "date"}}},
		{"invalid_option", reading.Options{Types: words{"a": "money"}}},
		{"invalid_option", reading.Options{Types: words{"a": "list<integer>"}}},
		{"invalid_option", reading.Options{Types: words{"a": "float", "A": "date"}}},
		{"invalid_option", reading.Options{Rename: words{"a": " "}}},
		{"duplicate_column", reading.Options{Rename: words{"a": "B"}}},
		{"no_columns", reading.Options{Exclude: []string{"a", "b"}}},
	} {
		r := request(t, c.options)
		if _, err := Make(survey(r, "a: 1", "b: 2"), r); !report.HasCode(err, c.code) {
			t.Errorf("%+v gives %v, want %s", c.options, err, c.code)
		}
	}
	table := planFor(t, request(t, reading.Options{}), "a: 1.25")
	for _, narrower := range []string{"integer", "decimal(10,2)", "date"} {
		r := after(t, table, reading.Options{Types: words{"a": narrower}})
		if _, err := Make(survey(r, "a: 1"), r); !report.HasCode(err, "type_conflict") {
			t.Errorf("asking for %s gives %v", narrower, err)
		}
	}
}

func TestOptionMayNameAFieldNotYetSeen(t *testing.T) {
	r := request(t, reading.Options{Exclude: []string{"late"}})
	start := survey(r, "a: 1")
	start.MoreFields = true
	if _, err := Make(start, r); err != nil {
		t.Error(err)
	}
}

func TestDifferences(t *testing.T) {
	table := planFor(t, request(t, reading.Options{}), "zip: 01", "n: 5", "gone: x", "code: 7")
	expect(t, planFor(t, after(t, table, reading.Options{}), "CODE: 1 0", "Gone:", "N: 6", "zip: 12"), "zip string, n integer, gone string, code integer")

	r := after(t, table, reading.Options{})
	r.Evolve = true
	p := planFor(t, r, "new: true", "n: 1 2.5", "zip: 12", "code: 7 A7")
	expect(t, p, "zip string, n decimal(38,1), gone string, code string, new boolean, added:new, widened:n, widened:code, missing:gone")
	for i, want := range []string{
		"info: Column new (boolean) is in the file but not in the table; it was added, and is null in earlier rows.",
		`info: Column n is integer in the table but needs decimal(38,1), for "2.5" on line 3; it was widened.`,
		`warning: Column code is integer in the table but needs string, for "A7" on line 3, so it is now text. To take that back, run: lading undo main.t`,
		"info: Column gone (string) is in the table but not in the file; it is null in these rows.",
	} {
		if n := p.Differences[i].Note("main.t", "file"); string(n.Level)+": "+n.Message != want {
			t.Errorf("got  %s: %s\nwant %s", n.Level, n.Message, want)
		}
	}
	if p.Columns[2].Key != "" || p.Columns[2].HasValues() || !p.Columns[0].HasValues() {
		t.Error("only the missing column should be without a field and values")
	}
}

func TestTableRemembers(t *testing.T) {
	first := planFor(t, request(t, reading.Options{
		Rename: words{"Old": "new"}, Exclude: []string{"Secret"}, Types: words{"id": "integer"}, Nulls: []string{"-"},
		Delimiter: ";", SkipFooter: 2, OnError: reading.Quarantine,
	}), "Old: 1,5", "Secret: x", "id: 007", "day: 31/01/2024", "bit: 1 0")
	stored, _ := json.Marshal(first.Memory)
	const want = `{"options":{"delimiter":";","nulls":["-"]},"recipe":{"columns":[{"name":"new","from":["Old"]},` +
		`{"name":"secret","exclude":true},{"name":"id","type":"integer"}]},` +
		`"columns":{"bit":{"bits":true},"day":{"orders":[{"dialect":",","choice":"dmy"}]},"id":{"asked":true},` +
		`"new":{"marks":[{"dialect":",","choice":","}]}},"dialect":","}`
	if string(stored) != want {
		t.Errorf("got  %s\nwant %s", stored, want)
	}

	r := after(t, first, reading.Options{})
	if !reflect.DeepEqual(r.Options, reading.Options{Nulls: []string{"-"}}) {
		t.Errorf("the options in force are %+v", r.Options)
	}
	if o, changed := r.Memory.Layout(r.Options); !changed || o.Delimiter != ";" {
		t.Errorf("the remembered layout is %+v", o)
	}
	second := planFor(t, r, "OLD: 1.250", "id: 008 -", "day: 01/02/2024", "bit: 1", "due: 03/04/2024")
	expect(t, second, "new decimal(18,1), id integer, day date, bit boolean, due date, added:due")

	// An option outlives a file that lacks its column, and a rename takes an exclusion back.
	third := []string{"new: 1", "secret: x", "id: 1", "day:", "bit: 2", "due:"}
	expect(t, planFor(t, after(t, second, reading.Options{}), third...), "new decimal(18,1), id integer, day date, bit integer, due date, widened:bit")
	again := planFor(t, after(t, second, reading.Options{Rename: words{"secret": "secret"}}), third...)
	if len(again.Excluded) > 0 || again.Memory.Recipe.Columns.Index().Find("secret") >= 0 {
		t.Errorf("still excluded: %v", again.Memory.Recipe.Columns)
	}
}

func TestAmbiguousColumnPointsToAlterOnceSettled(t *testing.T) {
	first := planFor(t, request(t, reading.Options{}), "day: 01/02/2024")
	expect(t, first, "day string, ambiguous_date_order:day")
	second := planFor(t, after(t, first, reading.Options{}), "day: 03/02/2024")
	expect(t, second, "day string")
	expect(t, planFor(t, after(t, second, reading.Options{}), "day: 13/02/2024"), "day string, column_can_be_typed:day")
}

func TestDeclaredTypes(t *testing.T) {
	file := []string{"a=decimal(9,2)", "b=list<integer>", "c=boolean", "=date"}
	p := planFor(t, request(t, reading.Options{Types: words{"a": "float"}}), file...)
	expect(t, p, "a float, b list<integer>, c boolean, column_4 date")
	if p.Columns[0].AsDeclared || !p.Columns[1].AsDeclared || !reflect.DeepEqual(p.Memory.Columns, map[string]infer.Memory{"a": {Asked: true}}) {
		t.Errorf("the columns are %+v, and remembered is %+v", p.Columns, p.Memory.Columns)
	}
	expect(t, planFor(t, request(t, reading.Options{AllText: true}), file...), "a string, b string, c string, column_4 string")
}

func TestConfirms(t *testing.T) {
	for _, c := range []struct {
		start, whole []string
		want         bool
	}{
		{[]string{"a: 5"}, []string{"a: 5 600"}, true},
		{[]string{"a: 5"}, []string{"a: 5 6.5"}, false},
		{[]string{"a: 5", ":"}, []string{"a: 5", ": 1"}, false},
		{[]string{"a: 5", "b: x"}, []string{"a: 5 6", "b: x 1,5"}, true},
		// The type stays while the mark or the order, and so the values, change.
		{[]string{"a: 1,000", "b: 1,000,000"}, []string{"a: 1,000", "b: 1,000,000"}, true},
		{[]string{"a: 1.250 1e-3"}, []string{"a: 1.250 1e-3 2,5"}, false},
		{[]string{"a: 1/2/2024", "b: 13/1/2024", "c:"}, []string{"a: 1/2/2024 1/13/2024", "b: 13/1/2024", "c:"}, false},
	} {
		r := request(t, reading.Options{})
		if got := planFor(t, r, c.whole...).Confirms(planFor(t, r, c.start...)); got != c.want {
			t.Errorf("%q confirms the guess from %q: %t", c.whole, c.start, got)
		}
	}
}

func TestMatches(t *testing.T) {
	r := after(t, planFor(t, request(t, reading.Options{Exclude: []string{"c"}}), "a: 1", "b: 1", "c: 1"), reading.Options{})
	if right, wrong := Matches(survey(r, "B", "a", "c", ""), r), Matches(survey(r, "a;b;c"), r); right != 2 || wrong != -1 {
		t.Errorf("the scores are %d and %d, want 2 and -1", right, wrong)
	}
}

func TestPoolTypesFilesAsOne(t *testing.T) {
	files := [][]string{
		{"n: 1 NA", "day: 01/02/2024", "zip: 12345", "size: 1,250", "note: 1 2", ":", "kept=integer"},
		{"N: 2.50 NA", "day: 01/31/2024", "zip: 01234", "size: 1,250,000", "note: 3 x", ": y", "kept=decimal(9,2)"},
	}
	r, pool := request(t, reading.Options{}), Pool{}
	for _, file := range files {
		pool.Add(planFor(t, r, file...))
	}
	r.Pool = pool
	const types = "n decimal(18,2), day date, zip string, size integer, note string, column_6 string, kept decimal(38,2)"
	first := planFor(t, r, files[0]...)
	expect(t, first, types+", near_miss:note")
	notes := fmt.Sprint(first.Notes)
	for _, want := range []string{`in place of "NA" on line 3.`, "month first", `"01234" in another file`, `(3 of 4 values), but also "x" in another file.`} {
		if !strings.Contains(notes, want) {
			t.Errorf("no note says %s: %s", want, notes)
		}
	}
	r = after(t, first, reading.Options{})
	r.Pool = pool
	expect(t, planFor(t, r, files[1]...), types)
}

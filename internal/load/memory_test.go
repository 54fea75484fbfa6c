package load

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"lading/internal/reading"
	"lading/internal/recipe"
	"lading/internal/spec"
	"lading/internal/target"
)

// step is a file, the options given with it, and the codes of the warnings that it must get.
type step struct {
	text    string
	options reading.Options
	warns   string
}

func TestMemoryHoldsForFilesOfOneDialect(t *testing.T) {
	t.Parallel()
	const markAssumed, markChanged = "decimal_separator_assumed", "decimal_separator_changed"
	const orderAssumed, orderChanged = "date_order_assumed", "date_order_changed"
	for name, c := range map[string]struct {
		steps []step
		want  string
	}{
		"a comma file after decimal commas": {
			[]step{
				{text: "id;n\n1;2,25\n"},
				{text: "id,n\n2,3.125\n", warns: markAssumed},
				{text: "id,n\n3,4.125\n", warns: markAssumed},
			},
			"id integer, n decimal(38,3)|1,2.250|2,3.125|3,4.125",
		},
		"each dialect keeps its own mark": {
			[]step{
				{text: "id,n\n1,1.5\n"}, {text: "id;n\n2;2,5\n", warns: markChanged}, {text: "id,n\n3,\"3,125\"\n",
					warns: markAssumed},
				{text: "id;n\n4;4.125\n", warns: markAssumed}, {text: "id,n\n5,5.5\n"},
			},
			"id integer, n decimal(18,1)|1,1.5|2,2.5|3,3125.0|4,4125.0|5,5.5",
		},
		"one dialect with both marks": {
			[]step{
				{text: "id,n\n1,1.5\n"},
				{text: "id,n\n2,\"2,5\"\n", warns: markChanged},
				{text: "id,n\n3,3.100\n", warns: markAssumed},
			},
			"id integer, n decimal(18,1)|1,1.5|2,2.5|3,3.1",
		},
		"a mark given for another dialect": {
			[]step{
				{text: "id;n\n1;2\n", options: reading.Options{DecimalSeparator: ","}},
				{text: "id,n\n2,3.000\n", warns: markAssumed},
			},
			"id integer, n integer|1,2|2,3",
		},
		"a mark given for this dialect": {
			[]step{
				{text: "id,n\n1,2\n", options: reading.Options{DecimalSeparator: ","}},
				{text: "id,n\n2,3.000\n"},
			},
			"id integer, n integer|1,2|2,3000",
		},
		"a new column follows only its dialect's other columns": {
			[]step{{text: "id;a\n1;2,5\n"}, {text: "id,a,b\n2,3,1.125\n", warns: markAssumed}},
			"id integer, a decimal(18,1), b decimal(18,3)|1,2.5,|2,3.0,1.125",
		},
		"tabs after commas": {
			[]step{
				{text: "id,n\n1,1.5\n"},
				{text: "id\tn\n2\t2.500\n"},
				{text: "id|n\n3|1,250\n", warns: markAssumed},
			},
			"id integer, n decimal(18,1)|1,1.5|2,2.5|3,1250.0",
		},
		"an order from another dialect is never taken as proved": {
			[]step{
				{text: "id,d\n1,12/25/2024\n"}, {text: "id;d\n2;03/04/2024\n", warns: orderAssumed},
				{text: "id;d\n3;03/05/2024\n", warns: orderAssumed}, {text: "id,d\n4,03/06/2024\n"},
			},
			"id integer, d date|1,2024-12-25|2,2024-03-04|3,2024-03-05|4,2024-03-06",
		},
		"both orders": {
			[]step{
				{text: "id,d\n1,12/25/2024\n"}, {text: "id,d\n2,25/12/2024\n", warns: orderChanged},
				{text: "id,d\n3,03/04/2024\n", warns: orderAssumed},
				{text: "id,d\n4,03/04/2024\n", options: reading.Options{DateOrder: "mdy"}},
			},
			"id integer, d date|1,2024-12-25|2,2024-12-25|3,2024-04-03|4,2024-03-04",
		},
		"a format and a zone given for another dialect": {
			[]step{
				{text: "id,d\n1,03/04/24 10:00\n",
					options: reading.Options{DateFormat: "%d/%m/%y", Timezone: "Asia/Tokyo"}},
				{text: "id,d\n2,04/04/24 10:00\n"},
				{text: "id;d\n3;05/04/24 10:00\n", warns: "option_of_other_files option_of_other_files"},
			},
			"id integer, d timestamptz|1,2024-04-03T01:00:00Z|2,2024-04-04T01:00:00Z|3,2024-04-05T01:00:00Z",
		},
		"an order given now outranks a remembered format": {
			[]step{
				{text: "id,d\n1,03/04/2024\n", options: reading.Options{DateFormat: "%d/%m/%Y"}},
				{text: "id,d\n2,03/04/2024\n", options: reading.Options{DateOrder: "mdy"}},
			},
			"id integer, d date|1,2024-04-03|2,2024-03-04",
		},
		"amounts keep their own mark beside another column's": {
			[]step{
				{text: "r,a,b\n4.5,Rp15.000,1.200.000 kr\n"},
				{text: "r,a,b\n4.6,Rp1.150.000,3.200 kr\n"},
			},
			"r decimal(18,1), a integer, b integer|4.5,15000,1200000|4.6,1150000,3200",
		},
		"percent": {
			[]step{
				{text: "id,n\n1,12.5%\n", options: asking("n", "percent")},
				{text: "id,n\n2,-3%\n"},
				{text: "id,n\n3,0.1%\n"},
			},
			"id integer, n decimal(18,3)|1,0.125|2,-0.030|3,0.001",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWarehouse(t)
			for _, s := range c.steps {
				w.warns(w.load(s.text, spec.Load{Recipe: recipe.Recipe{Options: s.options}, Evolve: true}), s.warns)
			}
			w.holds(c.want)
		})
	}
}

func asking(column, name string) reading.Options {
	return reading.Options{Types: map[string]string{column: name}}
}

func TestAnotherDialectsMarkIsNotFollowedAgainstCustom(t *testing.T) {
	w := newWarehouse(t)
	w.load("id;n\n1;2,25\n", spec.Load{})
	w.refuse("id,n\n2,\"1,250\"\n", spec.Load{}, "bad_row", "--decimal-separator")
	w.refuse("id,n\n2,3.125\n", spec.Load{}, "schema_difference", `"3.125"`)
}

func (w warehouse) mustAlter(o reading.Options) {
	w.Helper()
	if _, err := w.alter(o); err != nil {
		w.Fatal(err)
	}
}

func TestOptionsGivenToAlterStayWithTheirColumn(t *testing.T) {
	w := newWarehouse(t)
	const header = "status,qty,due,paid,here,there,rate\n"
	w.load(header+"unknown,unknown,03/04/24,25/04/2024,2024-01-01 10:00,2024-01-01 10:00,5%\n", spec.Load{})
	for column, o := range map[string]reading.Options{
		"qty=integer": {Nulls: []string{"unknown"}}, "due=date": {DateFormat: "%m/%d/%y"}, "rate=percent": {},
		"here=timestamptz": {Timezone: "Asia/Tokyo"}, "there=timestamptz": {Timezone: "UTC"},
	} {
		name, kind, _ := strings.Cut(column, "=")
		o.Types = map[string]string{name: kind}
		w.mustAlter(o)
	}
	const row = "unknown,unknown,05/06/24,05/06/2024,2024-01-02 10:00,2024-01-02 10:00,7%\n"
	w.warns(w.load(header+row, evolve), "")
	asked := recipe.Recipe{Options: reading.Options{Nulls: []string{"?"}}}
	w.warns(w.load(header+row, spec.Load{Force: true, Recipe: asked}), "")
	const loaded = "|unknown,,2024-05-06,2024-06-05,2024-01-02T01:00:00Z,2024-01-02T10:00:00Z,0.07"
	w.holds("status string, qty integer, due date, paid date, here timestamptz, there timestamptz, rate " +
		"decimal(18,2)|" +
		"unknown,,2024-03-04,2024-04-25,2024-01-01T01:00:00Z,2024-01-01T10:00:00Z,0.05" + loaded + loaded)
}

func TestAColumnsOwnNullWordHoldsWhereItsFieldComesLate(t *testing.T) {
	w := newWarehouse(t)
	w.ChunkBytes = 1 << 18
	w.load("id,qty\n1,unknown\n", spec.Load{})
	w.mustAlter(reading.Options{Types: map[string]string{"qty": "integer"}, Nulls: []string{"unknown"}})
	text := strings.Repeat(`{"id":2}`+strings.Repeat(" ", 1000)+"\n", 3*sampleBytes/1000) + `{"id":3,"qty":"unknown"}`
	r, err := w.Import(t.Context(), Request{File: fileOf(t, "t.jsonl", text),
		Load: spec.Load{Table: tableName, Evolve: true}})
	if err != nil || typesOf(r) != "id integer, qty integer" {
		t.Errorf("loaded as %s: %v", typesOf(r), err)
	}
}

func TestFilesOfOneCommandProveOnlyForTheirDialect(t *testing.T) {
	w := newWarehouse(t)
	var requests []Request
	for i, text := range []string{
		"n,d\n3.125,03/04/2024\n", "n;d\n1.250;05/04/2024\n", "n;d\n2,25;25/04/2024\n", "n,d\n1.5,\n",
	} {
		requests = append(requests, Request{File: fileOf(t, fmt.Sprint(i, ".csv"), text),
			Load: spec.Load{Table: tableName}})
	}
	var warnings []string
	for r, err := range w.ImportTogether(t.Context(), requests) {
		if err != nil {
			t.Fatal(err)
		}
		warnings = append(warnings, warningCodes(r))
	}
	const want = "decimal_separator_assumed date_order_assumed|decimal_separator_changed||"
	if got := strings.Join(warnings, "|"); got != want {
		t.Errorf("the warnings are %s, want %s", got, want)
	}
	w.holds("n decimal(18,3), d date|3.125,2024-04-03|1250.000,2024-04-05|2.250,2024-04-25|1.500,")
}

// plantAlter commits an alter that changes no value, and leaves the table with this memory.
func (w warehouse) plantAlter(o reading.Options, memory string) {
	w.Helper()
	table, err := w.store.Describe(w.Context(), tableName)
	if err == nil {
		unchanged := func(rows arrow.RecordBatch) (arrow.RecordBatch, error) { return rows, nil }
		entry := target.Entry{ID: "planted", Options: o, Memory: []byte(memory)}
		_, err = w.store.Alter(w.Context(), table, table.Columns, unchanged, entry)
	}
	if err != nil {
		w.Fatal(err)
	}
}

func TestANullWordThatTheFirstReleaseKeptForAllGoesBackToItsColumn(t *testing.T) {
	w := newWarehouse(t)
	w.load("status,qty\nopen,3\n", with(reading.Options{Nulls: []string{"?"}}))
	altered := reading.Options{Types: map[string]string{"QTY": "integer"}, Nulls: []string{"unknown"}}
	w.plantAlter(altered, `{"options":{"nulls":["?","unknown"]},"columns":{"qty":{"asked":true}}}`)
	w.load("status,qty\nunknown,unknown\n?,4\n", spec.Load{})
	w.load("status,qty\nunknown,unknown\n?,5\n", spec.Load{})
	w.holds("status string, qty integer|open,3|unknown,|,4|unknown,|,5")
}

// The types and the memory here are those that the first release gave to this file.
func TestATableOfTheFirstReleaseKeepsItsTypes(t *testing.T) {
	w := newWarehouse(t)
	const header = "price;value;qty;clause;pace (min:sec);placed;paid;day\n"
	types := map[string]string{
		"price": "string", "value": "string", "qty": "boolean", "clause": "decimal(18,2)",
		"pace_min_sec": "time", "placed": "string",
	}
	w.load(header+"-;50.00 SEK;1;4.1;5:45;2024-01-02 10:00 PST;1,50;31/01/2024\n2.5;7.45 SEK;0;4.10;4:02;;2,00;\n",
		with(reading.Options{Types: types}))
	const memory = `{"options":{},"columns":{"clause":{"decimal_separator":"."},"day":{"date_order":"dmy"},` +
		`"paid":{"decimal_separator":","},"qty":{"bits":true}}}`
	w.plantAlter(reading.Options{}, memory)
	before := w.contents()
	w.warns(w.load(header+"-;9.00 SEK;0;5.2;6:30;2024-01-03 10:00 PST;3,25;01/02/2024\n3;1.00 SEK;1;5.3;6:31;;;\n",
		spec.Load{}), "")
	w.holds(before + "|-,9.00 SEK,false,5.20,06:30:00,2024-01-03 10:00 PST,3.25,2024-02-01|3,1.00 " +
		"SEK,true,5.30,06:31:00,,,")
	w.warns(w.load(header+";;;;;;1.250;\n", spec.Load{}), "decimal_separator_assumed")
	w.refuse(strings.ReplaceAll(header, ";", ",")+",,,,,,3.125,\n", spec.Load{}, "schema_difference", `"3.125"`)
	requireWords(t, w.contents(), ",1250.00,")
}

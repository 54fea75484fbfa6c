package duckdb

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"lading/internal/schema"
	"lading/internal/target"
	tt "lading/internal/target/targettest"
)

// DuckDB's casts round without a word, so each value is tried against the demands, and those that pass must be kept.
func TestAUsersTypesDecideWhatFits(t *testing.T) {
	t.Parallel()
	cases := []struct{ sqlType, described, fits, stored, misfit string }{
		{"SMALLINT", "integer", "-32768", "-32768", "32768"},
		{"UINTEGER", "integer", "4294967295", "4294967295", "-1"},
		{"UBIGINT", "decimal(20,0)", "18446744073709551615", "18446744073709551615", "18446744073709551616"},
		{"FLOAT", "float", "0.1", "0.1", "16777217"},
		{"TIMESTAMP_S", "timestamp", "2024-01-31T13:45:01", "2024-01-31 13:45:01", "2024-01-31T13:45:01.5"},
		{"TIMESTAMP_MS", "timestamp", "2024-01-31T13:45:01.25", "2024-01-31 13:45:01.25", "2024-01-31T13:45:01.0001"},
		{"TIMESTAMP_NS", "timestamp", "2024-01-31T13:45:01.000001", "2024-01-31 13:45:01.000001", "9999-01-01T00:00:00"},
		{"ENUM ('open', 'it''s')", "string", "it's", "it's", "Open"},
		{"TINYINT[]", "list<integer>", "[1,null]", "[1, NULL]", "[1,128]"},
		{"DOUBLE[2]", "list<float>", "[1,2]", "[1.0, 2.0]", "[1]"},
		{"STRUCT(a FLOAT)", "struct<a: float>", `{"a":0.5}`, "{'a': 0.5}", `{"a":0.123456789}`},
		{"MAP(VARCHAR, TINYINT)", "map<string, integer>", `[{"key":"k","value":1}]`, "{k=1}", `[{"key":"k","value":300}]`},
		{"BIGNUM", "string", "-1" + strings.Repeat("0", 40), "-1" + strings.Repeat("0", 40), "1.5"},
		{"TIMETZ", "string", "10:00:00.5+02", "10:00:00.5+02", "2024-01-02 10:00:00+02"},
		{"TIMETZ", "string", "10:00:00", "10:00:00+00", "10:00:00.1234567"},
		{"INTERVAL", "string", "1 year 2 mons 04:05:06.5", "1 year 2 months 04:05:06.5", "10:00:00 2 days"},
		{"INTERVAL", "string", "1.5 Hours ago", "-01:30:00", "1.1 years"},
		{"INTERVAL", "string", "90", "00:01:30", "0.0000001 seconds"},
	}
	f, definitions, texts, row := newFixture(t), []string{}, []string{}, tt.Row{}
	for i, c := range cases {
		definitions, texts = append(definitions, fmt.Sprint("c", i, " ", c.sqlType)), append(texts, c.stored)
		row[fmt.Sprint("c", i)] = c.fits
	}
	f.sql(t, "CREATE TABLE Sales ("+strings.Join(definitions, ", ")+")")
	table := f.Describe(t)
	for i, c := range cases {
		column := table.Columns[i]
		batch := tt.Must(tt.Batch(schema.Schema{column}, []tt.Row{{column.Name: c.fits}, {}, {column.Name: c.misfit}}))
		var refused []int
		for _, check := range table.Demands.On(column).Checks {
			check(batch.Column(0), func(row int, _ string) { refused = append(refused, row) })
		}
		if column.Type.String() != c.described || fmt.Sprint(refused) != "[2]" {
			t.Errorf("%s is described as %s, and refuses the rows %v", c.sqlType, column.Type, refused)
		}
	}
	tt.Must(f.Load(t.Context(), tt.Input{Rows: []tt.Row{row}}))
	tt.Must(f.Load(t.Context(), tt.Input{Change: target.Change{Mode: target.Merge, Key: []string{"c3", "c7"}}, Rows: []tt.Row{row}}))
	got := f.sql(t, "SELECT string_agg(concat_ws('|', *COLUMNS(*)), ' ') FROM (SELECT COLUMNS(*)::VARCHAR FROM sales)")
	if want := strings.Join(texts, "|"); got != want {
		t.Errorf("the table has\n%s\nwant\n%s", got, want)
	}
}

func TestKeysOfAUsersTable(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t), t.Context()
	f.sql(t, "CREATE TABLE sales (id BIGINT PRIMARY KEY, name VARCHAR CHECK (name <> 'bad'))")
	first := tt.Streaming(target.Append, tt.Numbered(1, 3, "a"))
	tt.Must(f.Load(ctx, first))
	if _, err := f.Load(ctx, first); !errors.As(err, new(*target.HeldError)) {
		t.Errorf("the same file, whose keys are taken, gave %v", err)
	}
	for _, rows := range [][]tt.Row{tt.Numbered(3, 4, "b"), tt.Numbered(9, 9, "bad")} {
		_, err := f.Load(ctx, tt.Streaming(target.Append, rows))
		tt.WantCode(t, err, "constraint_violated")
	}
	f.Want(t, first.Rows)
	tt.Must(f.Load(ctx, tt.Streaming(target.Replace, tt.Numbered(2, 4, "c"))))
	tt.Must(f.Load(ctx, tt.Loading(target.Merge, tt.Numbered(4, 5, "d"))))
	f.Want(t, tt.Numbered(2, 3, "c"), tt.Numbered(4, 5, "d"))

	f.sql(t, "CREATE TABLE refunds (sale BIGINT REFERENCES sales (id))", "INSERT INTO refunds VALUES (2)")
	if entry := tt.Must(f.Load(ctx, tt.Loading(target.Merge, tt.Numbered(1, 2, "e")))); entry.RowsReplaced != 1 {
		t.Errorf("the merge of a row that another refers to gave %+v", entry)
	}
	_, err := f.Load(ctx, tt.Streaming(target.Replace, tt.Numbered(7, 7, "f")))
	tt.WantCode(t, err, "constraint_violated")
	f.Want(t, tt.Numbered(1, 2, "e"), tt.Numbered(3, 3, "c"), tt.Numbered(4, 5, "d"))
}

func TestKeysKeepTheirCaseWhereAColumnIgnoresIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	tt.WantKeysToKeepCase(t, f.Table, func(table string) {
		f.sql(t, "ALTER TABLE "+table+" ALTER id TYPE VARCHAR COLLATE NOCASE")
	})
}

func TestAnEmptiedTableKeepsItsRecipeAndNoLoads(t *testing.T) {
	t.Parallel()
	f, in := newFixture(t), tt.Loading(target.Append, tt.Numbered(1, 2, "a"))
	in.Memory = `{"recipe":{"select":"FROM file"}}`
	tt.Must(f.Load(t.Context(), in))
	f.sql(t, "TRUNCATE sales")
	if memory := string(f.Describe(t).Memory); memory != in.Memory {
		t.Errorf("the table remembers %q", memory)
	}
	tt.Must(f.Load(t.Context(), in))
	f.Want(t, in.Rows)
}

// Every stored value that becomes text is spelled as an Iceberg table's would be.
func TestWideningToTextKeepsLadingsSpelling(t *testing.T) {
	t.Parallel()
	columns := tt.Columns("f float", "d decimal(2,2)", "day date", "ts timestamp", "tz timestamptz", "at time", "b binary",
		"deep list<struct<f: float, d: decimal(38,9), s: string, j: json, at: list<timestamp>>>", "m map<integer, boolean>")
	rows := []tt.Row{
		{
			"f": "1200", "d": "-0.5", "day": "0000-02-29", "ts": "1969-12-31T23:59:59.5", "tz": "2024-01-31T00:00:00Z",
			"at": "13:45:00.01", "b": "AAH/", "m": `[{"key":1,"value":true},{"key":2}]`,
			"deep": `[{"f":"NaN","d":"12345678901234567890.123456789","s":"\"é\n","j":"[1]","at":["2024-01-31T13:45:00"]},null,{"at":[]}]`,
		},
		{"f": "-1.5e-5", "deep": "[]", "m": "[]"}, {"f": "1e-6"}, {"f": "1.25e-7"}, {"f": "1e16"}, {"f": "-Inf"}, {"f": "-0"}, {},
	}
	f, texts := newFixture(t), make(schema.Schema, len(columns))
	for i, column := range columns {
		texts[i].Name = column.Name
	}
	tt.Must(f.Load(t.Context(), tt.Input{Change: target.Change{Columns: columns}, Rows: rows}))
	tt.Must(f.Load(t.Context(), tt.Input{Change: target.Change{Columns: texts}}))
	f.Want(t, tt.RowsOf(columns, tt.Must(tt.Batch(columns, rows))))
}

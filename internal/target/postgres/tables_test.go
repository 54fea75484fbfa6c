package postgres

import (
	"fmt"
	"strings"
	"testing"

	"lading/internal/input"
	"lading/internal/load"
	"lading/internal/reading"
	"lading/internal/recipe"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/spec"
	"lading/internal/target"
	tt "lading/internal/target/targettest"
	"lading/internal/testenv"
)

type choice func(*spec.Load)

func quarantine(l *spec.Load) { l.Options.OnError = reading.Quarantine }
func evolve(l *spec.Load)     { l.Evolve = true }
func replace(l *spec.Load)    { l.Mode = target.Replace }

func mergeBy(key ...string) choice {
	return func(l *spec.Load) { l.Mode, l.Key = target.Merge, key }
}

func into(name string) choice {
	return func(l *spec.Load) { l.Table = tt.Must(schema.ParseTableName(name)) }
}

// load imports a text, in chunks of a few rows. It is JSON Lines if it starts with a brace, and else CSV.
func (f *fixture) load(text string, choices ...choice) (*load.Receipt, error) {
	name := "input.csv"
	if strings.HasPrefix(text, "{") {
		name = "input.jsonl"
	}
	file := tt.Must(input.Spool(f.t.Context(), name, strings.NewReader(text), input.Config{}))
	defer file.Close()
	request := load.Request{Load: spec.Load{Table: f.Name}, File: file}
	for _, choose := range choices {
		choose(&request.Load)
	}
	loader := &load.Loader{Target: f.Target, TempDir: f.t.TempDir(), ChunkBytes: 4 << 10}
	return loader.Import(f.t.Context(), request)
}

func (f *fixture) loads(text string, choices ...choice) *load.Receipt {
	f.t.Helper()
	receipt, err := f.load(text, choices...)
	if err != nil {
		f.t.Fatal(err)
	}
	return receipt
}

// fails requires an error with a code, whose message has each of the mentions.
func (f *fixture) fails(code string, mentions ...string) func(*load.Receipt, error) {
	return func(_ *load.Receipt, err error) {
		f.t.Helper()
		tt.WantCode(f.t, err, code)
		for _, mention := range mentions {
			if !strings.Contains(err.Error(), mention) {
				f.t.Errorf("the error does not say %q: %v", mention, err)
			}
		}
	}
}

func csvField(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

const usersTypes = `CREATE TYPE mood AS ENUM ('sad', 'so so'); CREATE TYPE pair AS (a int, b text);
	CREATE DOMAIN positive AS numeric(6,2) CHECK (VALUE > 0); CREATE DOMAIN dear AS positive NOT NULL;
	CREATE DOMAIN code AS varchar(3) CHECK (VALUE ~ '^[A-Z]+$')`

// Each type gets its good value and then its bad ones, by binary COPY, by text COPY and by a merge.
func TestAUsersTypesDecideWhatFits(t *testing.T) {
	t.Parallel()
	cases := []struct{ typ, good, stored, bad string }{
		{"smallint", "-32768", "", "32768 | 1.5 | x"},
		{"integer NOT NULL", "2147483647", "", "2147483648 | "},
		{"bigint", "9223372036854775807", "", "9223372036854775808 | 2.5"},
		{"real", "0.1", "", "16777217 | 0.123456789 | 1e39 | 1e-46"},
		{"double precision", "0.30000000000000004", "", "9007199254740993 | 9007199254740995 | 0.1234567890123456789"},
		{"numeric(5,2)", "-999.9", "-999.90", "1000 | 0.0051"},
		{"numeric(18,2)", "1.50", "", "1.5051"},
		{"numeric", "123456789012345678901234.56789", "", "x"},
		{"numeric(50,2)", "1.25", "", "1.2501"},
		{"numeric(3,-2)", "99900", "", "150 | 100000"},
		{"money", "$1,234.50", "", "1.2345"},
		{"varchar(3)", "äöü", "", "abcd | abc  | a\x00"},
		{"char(3)", "ab", "ab ", "abcd"},
		{"text", "a\tb\\c\r\n\\.", "", "a\x00b"},
		{"name", "n", "", strings.Repeat("n", 64)},
		{"boolean", "yes", "t", "2"},
		{"date", "2024-01-02", "", "2024-01-02 10:00:00"},
		{"time(0)", "10:00:01", "", "10:00:01.5"},
		{"timestamp(3)", "2024-01-02 03:04:05.678", "", "2024-01-02 03:04:05.6789 | 2024-01-02T03:04:05Z"},
		{"timestamptz(0)", "2024-01-02T03:04:05+01:00", "2024-01-02 02:04:05+00",
			"2024-01-02T03:04:05.1Z | 2024-01-02 03:04"},
		{"timetz", "10:00:00+02", "", "10:00:00"},
		{"uuid", "123e4567-e89b-12d3-a456-426614174000", "", "123"},
		{"json", `{"b": 1,  "b": "\u0000"}`, "", "{"},
		{"jsonb", `{"a":"\\u0000"}`, `{"a": "\\u0000"}`, `{"a":1,"a":2} | "\u0000" | "\ud800"`},
		{"bytea", `\x00ff`, `\000\377`, `\x0 | ?`},
		{"mood", "so so", "", "glad"},
		{"dear", "0.01", "", "0 | 0.0051 | "},
		{"code", "AB", "", "ab | ABCD"},
		{"inet", "192.0.2.1/24", "", "192.0.2.256"},
		{"interval", "-1 02:03:04", "-1 days +02:03:04", "soon | 0.0000001 seconds"},
		{"interval day", "3 days", "", "3 days 04:00"},
		{"point", "(1,2)", "", "(1)"},
		{"pair", `(1,"a b")`, "", "(x,y)"},
		{"bit(3)", "101", "", "1010"},
		{"daterange", "[2024-01-02,2024-03-04)", "", "[01/02/2024,03/04/2024)"},
		{"int[]", "[[1,null],[3,4]]", "{{1,NULL},{3,4}}", "{1.5} | [[1],[2,3]] | 7"},
		{"varchar(4)[]", `["a\"\\",null,"NULL"]`, `{"a\"\\",NULL,"NULL"}`, `{"abcd "} | ["\u0000"]`},
		{"numeric(4,1)[]", "{1.5, NULL}", "{1.5,NULL}", "{1.55} | [1000]"},
		{"mood[]", `["so so"]`, `{"so so"}`, "{glad}"},
		{"jsonb[]", `[{"a":1},"b",[2]]`, `{"{\"a\": 1}","\"b\"",[2]}`, `[{"a":1,"a":2}]`},
		{"timestamptz[]", `["2024-01-02T03:04:05Z"]`, `{"2024-01-02 03:04:05+00"}`, `["2024-01-02 03:04:05"]`},
	}
	for name, way := range map[string]struct {
		// other is the type of another column.
		other   string
		choices []choice
	}{"binary": {"text", nil}, "text": {"inet", []choice{evolve}}, "merge": {"text", []choice{mergeBy("id")}}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.sql(usersTypes)
			for i, c := range cases {
				table, values := fmt.Sprint("t", i), append([]string{c.good}, strings.Split(c.bad, " | ")...)
				f.sql(fmt.Sprintf("CREATE TABLE %s (id int, v %s, other %s)", table, c.typ, way.other))
				text, line := "id,v,other\n", int64(2+strings.Count(c.good, "\n"))
				for id, value := range values {
					text += fmt.Sprintf("%d,%s,::1\n", id, csvField(value))
				}
				r, err := f.load(text, append(way.choices, into(table), quarantine)...)
				if err != nil || r.RowsLoaded != 1 || len(r.Rejects) != len(values)-1 {
					t.Errorf("%s: %d rows were loaded, with %+v and %v", c.typ, r.RowsLoaded, r.Rejects, err)
					continue
				}
				for _, reject := range r.Rejects {
					if line++; reject.Line != line || reject.Column != "v" {
						t.Errorf("%s: line %d has %+v", c.typ, line, reject)
					}
				}
				if c.stored == "" {
					c.stored = c.good
				}
				f.want("SELECT v FROM "+table, c.stored)
			}
		})
	}
}

func TestABadRowFailsTheLoadAndLeavesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.fails("bad_row", "line 3, column note", "NUL")(f.load("id,note\n1,a\n2,b\x00\n3,c\n"))
	f.fails("bad_row", "line 2", "twice")(f.load(`{"a":[1]}` + "\n" + `{"a":[{"k":1,"k":2}]}`))
	f.fails("name_too_long", "--rename")(f.load(strings.Repeat("é", 32) + ",b\n1,2\n"))
	f.fails("name_too_long")(f.load("a,b\n1,2\n", into(strings.Repeat("t", 64))))
	f.fails("bad_column_name", "column xmin")(f.load("xmin,b\n1,2\n"))
	wide := func(columns int) string {
		names := make([]string, columns)
		for i := range names {
			names[i] = fmt.Sprint("c", i)
		}
		return strings.Join(names, ",") + "\n" + strings.Repeat("7,", columns-1) + "7\n"
	}
	f.fails("too_many_columns", "1600")(f.load(wide(1601)))
	f.fails("too_large", "row is too big")(f.load(wide(1100)))
	f.want("SELECT relname FROM pg_class WHERE relnamespace = current_schema()::regnamespace", "")

	f.loads(wide(900))
	if r := f.loads(wide(900), mergeBy("c0")); r.RowsReplaced != 1 {
		t.Errorf("a wide merge replaced %d rows", r.RowsReplaced)
	}
}

func TestATableFillsWhatTheFileLacks(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sql(`CREATE TABLE "Order Lines" (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, gone int,
			"SKU Code" text NOT NULL UNIQUE, "Qty" smallint, twice int GENERATED ALWAYS AS ("Qty" * 2) STORED,
			rate numeric DEFAULT 1.5, zone text DEFAULT current_setting('TimeZone'), remark text);
		ALTER TABLE "Order Lines" DROP COLUMN gone;
		CREATE TABLE notes (line bigint REFERENCES "Order Lines" ON DELETE CASCADE)`)
	f.Name.Name = "order_lines"
	f.fails("schema_difference", "remark (string) is in the table")(f.load("SKU Code,Qty\na,1\n"))
	f.fails("schema_difference", "SKU Code", "NOT NULL")(f.load("Qty,remark\n1,x\n", evolve))
	f.fails("generated_column", "--exclude twice")(f.load("SKU Code,Qty,twice,remark\na,1,2,x\n"))
	f.loads("SKU Code,Qty,remark\na,1,x\nb,2,y\n")
	f.sql("INSERT INTO notes VALUES (1)")

	if r := f.loads("sku_code,qty\na,5\nc,6\n", mergeBy("SKU Code"), evolve); r.RowsReplaced != 1 || *r.TableRows != 3 {
		t.Errorf("the merge's receipt is %+v", r)
	}
	numbered := f.loads("id,sku_code,qty,remark\n9,d,7,z\n", mergeBy("id"))
	if notes := fmt.Sprint(numbered.Notes); !strings.Contains(notes, "lacks: twice, rate, zone") ||
		!strings.Contains(notes, "its sequence is at 3") || numbered.Columns[4].Nulls != 0 {
		t.Errorf("a load that gives its own ids has the receipt %+v", numbered)
	}
	f.fails("generated_column", "--exclude")(f.load("id,sku_code,qty,remark\n8,d,7,z\n", mergeBy("sku_code")))
	f.fails("rows_referred_to", "1 row of notes", "notes_line_fkey")(f.load("sku_code,qty,remark\ne,1,\n", replace))
	f.want(`SELECT * FROM "Order Lines" ORDER BY id`, "1|a|5|10|1.5|America/St_Johns|x; 2|b|2|4|1.5|America/St_Johns|y; "+
		"3|c|6|12|1.5|America/St_Johns|; 9|d|7|14|1.5|America/St_Johns|z")
	f.want("SELECT * FROM notes", "1")

	f.Name.Namespace = f.schema
	if r := f.loads("SKU Code,Qty,remark\na,1,x\nb,2,y\n"); r.Status != "skipped" || len(f.History(t)) != 3 {
		t.Errorf("under its schema's name, the table took a file again: %+v", r)
	}
}

func TestRulesHoldOnAUsersTable(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sql("CREATE TABLE sales (code numeric, small smallint); INSERT INTO sales VALUES (1.5, 1)")
	unique := func(l *spec.Load) {
		l.Columns = recipe.Columns{{Name: "code", Rules: recipe.Rules{Unique: true}}}
	}
	if r := f.loads("code,small\n1.50,2\n2.25,40000\n2.25,3\n2.25,4\n", unique, quarantine); r.RowsRejected != 3 {
		t.Errorf("the rejects are %+v", r.Rejects)
	}
	f.want("SELECT * FROM sales ORDER BY small", "1.5|1; 2.25|3")
}

func TestASkipWarnsWhereTheRowsAreGone(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const file = "id,note\n1,a\n2,b\n"
	f.loads(file)
	if r := f.loads(file); r.Status != "skipped" || len(r.Notes) != 1 {
		t.Errorf("the receipt of a repeat is %+v", r)
	}
	f.sql("DROP TABLE sales; CREATE TABLE sales AS SELECT 9 AS id, 'seed' AS note")
	if r := f.loads(file); r.Status != "skipped" || len(r.Notes) != 2 || r.Notes[1].Code != "held_rows_gone" {
		t.Errorf("the receipt for a table that was made again is %+v", r)
	}
}

func TestJSONFillsArraysAndDocuments(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sql("CREATE TABLE sales (id int, tags text[], meta jsonb)")
	f.loads(`{"id":1,"tags":["a","b c"],"meta":{"k":{"n":1}}}` + "\n" + `{"id":2,"tags":[],"meta":null}`)
	f.loads("[]", mergeBy("id"), func(l *spec.Load) { l.Options.Format = reading.JSON })
	f.want("SELECT * FROM sales ORDER BY id", `1|{a,"b c"}|{"k": {"n": 1}}; 2|{}|`)
}

func numbered(from, to int) (text string) {
	for id := from; id <= to; id++ {
		text += fmt.Sprintf("%d,\"two\nlines\"\n", id)
	}
	return text
}

func TestABrokenConstraintFailsTheLoadWhole(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sql(`CREATE TABLE known AS SELECT generate_series(1, 5000) AS id; ALTER TABLE known ADD PRIMARY KEY (id);
		CREATE TABLE sales (id int CONSTRAINT once UNIQUE CONSTRAINT lucky CHECK (id <> 4013)
			CONSTRAINT is_known REFERENCES known DEFERRABLE INITIALLY DEFERRED, note text)`)
	start := "id,note\n" + numbered(1, 1500)
	f.fails("constraint_violated", "line 3002", `"once"`, "(id)=(7)")(
		f.load(start+"7,x\n"+numbered(1501, 3000), quarantine))
	f.fails("constraint_violated", "line 3002", `"lucky"`)(f.load(start + "4013,x\n"))
	f.fails("constraint_violated", `"is_known"`, "(id)=(9999)")(f.load(start + "9999,x\n"))
	f.fails("constraint_violated", `"lucky"`)(f.load(start+"4013,x\n", mergeBy("id")))
	f.want("SELECT COUNT(*), to_regclass('_lading_loads') FROM sales", "0|")
	f.loads(start)
	if r := f.loads(start); r.Status != "skipped" {
		t.Errorf("a repeat was %s", r.Status)
	}
}

func TestABatchLargerThanALanePrepares(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	rows := tt.Numbered(1, 3000, strings.Repeat("x", 1000))
	tt.Must(f.Load(t.Context(), tt.Loading(target.Append, rows)))
	f.want("SELECT COUNT(DISTINCT id), sum(length(name)) FROM sales", "3000|3000000")
}

func TestAnOverturnedPassIsRolledBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.loads("id,note\n" + strings.Repeat("1,a long enough remark to fill the sample\n", 30_000) + "x,last\n")
	f.want("SELECT COUNT(*), pg_typeof(min(id)) FROM sales", "30001|text")
}

func TestReplaceAndEvolveKeepWhatRestsOnATable(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.loads("id,amount,day\n1,5,2024-01-31\n")
	f.sql("CREATE INDEX by_amount ON sales (amount); GRANT SELECT ON sales TO PUBLIC; " +
		"CREATE VIEW days AS SELECT day FROM sales")

	base := f.Describe(t)
	replacing := tt.Must(f.Target.Begin(t.Context(), base, target.Change{Mode: target.Replace, Columns: base.Columns}))
	if tt.Must(target.StreamOf(t.Context(), replacing)) == nil {
		t.Fatal("a replace does not stream")
	}
	f.want("SELECT * FROM days", "2024-01-31") // while its rows are deleted
	if err := replacing.Close(); err != nil {
		t.Fatal(err)
	}

	f.loads("id,amount,day\n2,6,2024-02-29\n", replace)
	f.loads("id,amount,day,more\n3,6.25,2024-03-31,x\n", evolve)
	f.fails("dependent_objects", "view days")(f.load("id,amount,day,more,most\n4,7,2024-04-30 10:00:00,y,z\n", evolve))
	f.want("SELECT * FROM sales ORDER BY id", "2|6.00|2024-02-29|; 3|6.25|2024-03-31|x")
	f.want("SELECT to_regclass('by_amount'), has_table_privilege('public', 'sales', 'SELECT'), COUNT(*) FROM days",
		"by_amount|t|2")
	f.fails("table_unsupported", "is a view")(f.load("day\n2024-01-01\n", into("days")))
}

func TestPartitionsAndTriggers(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sql(`CREATE TABLE sales (id int, day date, by text NOT NULL) PARTITION BY RANGE (day);
		CREATE TABLE early PARTITION OF sales FOR VALUES FROM ('2024-01-01') TO ('2024-07-01');
		CREATE TABLE late PARTITION OF sales FOR VALUES FROM ('2024-07-01') TO ('2025-01-01');
		CREATE FUNCTION sign() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF TG_OP = 'DELETE' THEN RETURN NULL; END IF;
			NEW.by := 'trigger'; RETURN CASE WHEN NEW.id > 0 THEN NEW END; END $$;
		CREATE TRIGGER signed BEFORE INSERT ON sales FOR EACH ROW EXECUTE FUNCTION sign()`)
	f.loads("id,day\n1,2024-01-31\n2,2024-08-31\n")
	f.loads("id,day\n1,2024-09-30\n", mergeBy("id"))
	f.fails("constraint_violated", "line 3", "no partition")(f.load("id,day\n3,2024-01-31\n4,2030-01-31\n"))
	f.fails("landing_mismatch", "trigger")(f.load("id,day\n3,2024-01-31\n-1,2024-01-31\n"))
	f.sql("CREATE TRIGGER kept BEFORE DELETE ON sales FOR EACH ROW EXECUTE FUNCTION sign()")
	f.fails("rows_kept", "2 rows")(f.load("id,day\n3,2024-01-31\n", replace))
	f.want("SELECT * FROM late ORDER BY id", "1|2024-09-30|trigger; 2|2024-08-31|trigger")
	if table := f.Describe(t); table.Rows != 2 {
		t.Errorf("the table is described with %d rows", table.Rows)
	}
}

// The role is given what each refusal asks for, and no more.
func TestARoleWithFewRights(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sql("CREATE TABLE sales (id int GENERATED BY DEFAULT AS IDENTITY, host inet)")
	f = f.as("INSERT, SELECT ON sales")
	follow := func(_ *load.Receipt, err error) {
		t.Helper()
		tt.WantCode(t, err, codeDenied)
		remedy := report.From(err).Remedy
		f.sql(remedy[strings.LastIndex(remedy, ": ")+2:])
	}
	follow(f.load("host\n::1\n"))
	f.loads("host\n::1\n")
	f.fails(codeDenied, "CREATE on its schema")(f.load("host\n::1\n", into("other")))
	f.fails(codeDenied, "DELETE to replace")(f.load("host\n::2\n", replace))
	f.fails(codeDenied, "ownership")(f.load("host,more\n::2,x\n", evolve))
	f.grant("UPDATE ON sales")
	follow(f.load("id,host\n1,::3\n", mergeBy("id")))
	f.loads("id,host\n1,::3\n", mergeBy("id"))
	f.sql("REVOKE ALL ON _lading_loads FROM " + f.schema)
	follow(f.load("host\n::4\n"))
	f.loads("host\n::4\n")
	f.want("SELECT * FROM sales ORDER BY id", "1|::3; 2|::4")
}

func TestRowSecurity(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sql(`CREATE TABLE sales (id int, tags text[]); ALTER TABLE sales ENABLE ROW LEVEL SECURITY;
		CREATE POLICY drop_box ON sales FOR INSERT WITH CHECK (id < 100)`)
	f = f.asMaker()
	f.grant("ALL ON sales")
	f.loads("id,tags\n1,{a}\n")
	if r := f.loads("id,tags\n1,{a}\n"); r.Status != "skipped" {
		t.Errorf("a file whose rows the role cannot see was %s again", r.Status)
	}
	f.fails(codeDenied, "row-level security")(f.load("id,tags\n2,{b}\n100,{c}\n"))
	f.fails(codeDenied, "row security")(f.load("id,tags\n2,{b}\n", replace))
	f.want("SELECT * FROM sales", "1|{a}")
}

func TestOthersWriteToALargeTable(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sql("CREATE TABLE sales AS SELECT generate_series(1, 5000) AS id, 'old' AS note; ANALYZE sales")
	seen := f.Describe(t).Version
	f.sql("INSERT INTO sales VALUES (0, 'other')")
	if r := f.loads("id,note\n1,a\n", func(l *spec.Load) { l.Seen = seen }); *r.TableRows != 5002 || len(r.Notes) > 0 {
		t.Errorf("the receipt is %+v", r)
	}
	f.db.countedBytes = 1
	r := f.loads("id,note\n2,b\n", mergeBy("id"))
	if r.RowsReplaced != 1 || *r.TableRows < 4500 || *r.TableRows > 5500 || len(r.Notes) != 1 || !f.Describe(t).Estimated {
		t.Errorf("the receipt of a table that is not counted is %+v", r)
	}
}

func TestAServerWithAnotherEncoding(t *testing.T) {
	t.Parallel()
	address := sharedDatabase(t)
	testenv.SharedPostgres(t).SQL(t, address, "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
	f := newFixtureIn(t, address[:strings.LastIndex(address, "/")]+"/latin?sslmode=disable")
	r := f.loads("größe,price (€)\nété,1\n日本,2\n", quarantine)
	if len(r.Rejects) != 1 || !strings.Contains(r.Rejects[0].Reason, "LATIN1") {
		t.Errorf("the rejects are %+v", r.Rejects)
	}
	f.want(`SELECT "größe", octet_length("größe") FROM sales`, "été|3")
	if got := f.Describe(t).Columns[1].SourceName; got != "price (€)" {
		t.Errorf("the ledger has the header %q", got)
	}
}

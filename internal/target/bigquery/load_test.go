package bigquery

import (
	"encoding/base64"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target"
	tt "lading/internal/target/targettest"
	"lading/internal/testenv"
)

// This reads the stand-in's own tables, and so trusts none of the dialect's expressions.
func TestNativeTypes(t *testing.T) {
	t.Parallel()
	f, in := newFixture(t), everyType()
	in.Columns = append(in.Columns, tt.Columns("order string", "it's list<string>")...)
	for _, row := range in.Rows {
		row["it's"] = `["a\"b",""]`
	}
	in.Rows[0]["order"], in.Memory = "reserved", `{"path":"C:\\it's\n;\n"}`
	tt.Must(f.Load(t.Context(), in))
	if f.Want(t, in.Rows); string(f.Describe(t).Memory) != in.Memory {
		t.Errorf("the memory is %s", f.Describe(t).Memory)
	}
	create := "CREATE TABLE IF NOT EXISTS " + salesTable + " (`id` INT64, `s` STRING COLLATE '', `b` BOOL, `d` NUMERIC(18,2), `big` BIGNUMERIC(38,4), " +
		"`f` FLOAT64, `day` DATE, `at` TIME, `ts` DATETIME, `tz` TIMESTAMP, `u` STRING COLLATE '', `j` JSON, `bin` BYTES, " +
		"`l` ARRAY<INT64>, `st` JSON, `größe` STRING COLLATE '', `order` STRING COLLATE '', " +
		"`it's` ARRAY<STRING>)"
	if len(f.logged(create)) != 1 {
		t.Errorf("no statement was\n%s", create)
	}
	got := f.duck(t, `SELECT concat_ws('|', big, "at", ts, tz, u, j.doc ->> '$.k[0]', hex(bin), l::VARCHAR, größe) FROM sales WHERE id = 1`)
	want := "12345678901234567890.1234|13:45:00|2024-01-31 13:45:00.000001|2024-01-31 13:45:00+00|123e4567-e89b-12d3-a456-426614174000|1|0001FF|[1, 3]|odd"
	if got != want {
		t.Errorf("the row is\n%s\nwant\n%s", got, want)
	}
}

func TestNamesThatBigQueryRefuses(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for name, code := range map[string]string{
		"a`b": "name_unsupported", "price$": "name_unsupported", "_partition_day": "name_unsupported", strings.Repeat("n", 301): "name_too_long",
	} {
		_, err := f.Load(t.Context(), tt.Input{Change: target.Change{Columns: tt.Columns(name + " string")}})
		tt.WantCode(t, err, code)
	}
}

func TestEveryTypeWidensToItsOwnSpelling(t *testing.T) {
	t.Parallel()
	f, in := newFixture(t), everyType()
	in.Columns = append(slices.DeleteFunc(in.Columns, func(c schema.Field) bool { return c.Name == "f" }), tt.Columns("days list<date>")...)
	for _, row := range in.Rows {
		delete(row, "f")
		row["days"] = `["0001-01-01","2024-02-29"]`
	}
	tt.Must(f.Load(t.Context(), in))
	words := slices.Clone(in.Columns)
	for i := range words {
		words[i].Type = schema.Of(schema.String)
	}
	tt.Must(f.Load(t.Context(), tt.Input{Change: target.Change{Columns: words}}))
	f.Want(t, in.Rows)
}

func TestNullsInLists(t *testing.T) {
	t.Parallel()
	lists := func(rows ...tt.Row) tt.Input {
		return tt.Input{Change: target.Change{Columns: tt.Columns("id integer", "l list<integer>")}, Rows: rows}
	}
	nullList, nullElement := tt.Row{"id": "1"}, tt.Row{"id": "2", "l": "[1,null]"}
	f := newFixture(t)
	_, err := f.Load(t.Context(), lists(nullList, nullElement))
	wantError(t, err, "null_element", "row 2")
	strict := lists(nullList)
	strict.Strict = true
	_, err = f.Load(t.Context(), strict)
	wantError(t, err, "null_list", "--strict")
	notes := tt.Must(f.Load(t.Context(), lists(nullList))).Notes
	f.Want(t, []tt.Row{{"id": "1", "l": "[]"}})
	if len(notes) != 1 || notes[0].Level != report.Warning || !strings.Contains(notes[0].Message, "1 null list") {
		t.Errorf("the remarks are %+v", notes)
	}

	f.config.JSONLists = true
	warehouse, table := openTable(t, &f.config)
	_, err = table.Load(t.Context(), lists(nullList))
	wantError(t, err, "table_unsupported", "lists: json")
	f.duck(t, "DROP TABLE sales")
	wantLiveCheck(t, warehouse)
	tt.Must(table.Load(t.Context(), lists(nullList, nullElement)))
	table.Want(t, []tt.Row{nullList, nullElement})
}

func TestJSONThatBigQueryWouldChange(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var notes []report.Note
	load := func(column string, documents ...string) error {
		in := tt.Input{Change: target.Change{Columns: tt.Columns(column)}, Rows: []tt.Row{{}}, PartRows: 1}
		for _, document := range documents {
			in.Rows = append(in.Rows, tt.Row{"v": document})
		}
		entry, err := f.Load(t.Context(), in)
		notes = entry.Notes
		return err
	}
	for document, says := range map[string]string{
		`{"n":[18446744073709551616]}`: "18446744073709551616", `0.12345678901234567890`: "would round", `[1e400]`: "1e400", `1e-400`: "1e-400",
		`9007199254740993.0`: "would round", `[{"a":1,"a":2}]`: "repeats a name",
	} {
		err := load("v json", "[]", document)
		wantError(t, err, "lossy_value", says)
		wantError(t, err, "lossy_value", "column v: row 3 of")
	}
	wantError(t, load("v struct<n: decimal(38,2)>", `{"n":"123456789012345678.91"}`), "lossy_value", "123456789012345678.91")
	kept := `[18446744073709551615,-9223372036854775808,0.30000000000000004,1.50000000000000000000,1E+30,"0.12345678901234567890",{"a":{"a":1}}]`
	if err := load("v json", kept); err != nil || len(notes) != 1 {
		t.Fatalf("the load gave %v, with the remarks %v", err, notes)
	}
	if load("v json", "1") != nil || notes != nil {
		t.Error("a second load failed, or said again what the type does not keep")
	}
}

func TestSmallPartsShareAJob(t *testing.T) {
	t.Parallel()
	f, in := newFixture(t), tt.Loading(target.Append, tt.Numbered(1, 1600, "a"))
	in.PartRows = 1
	tt.Must(f.Load(t.Context(), in))
	if f.Want(t, in.Rows); len(f.logged("LOAD")) != 1 || f.litter(t) > 0 {
		t.Errorf("the load jobs were %v, and %d things are left", f.logged("LOAD"), f.litter(t))
	}
}

// The client sends a file of over 16 MiB in pieces.
func TestResumableUpload(t *testing.T) {
	t.Parallel()
	noise := make([]byte, 17<<20)
	tt.Must(rand.NewChaCha8([32]byte{}).Read(noise))
	f := newFixture(t)
	tt.Must(f.Load(t.Context(), tt.Input{Change: target.Change{Columns: tt.Columns("v binary")}, Source: "noise", Rows: []tt.Row{{"v": base64.StdEncoding.EncodeToString(noise)}}}))
	if got := f.duck(t, "SELECT to_base64(v) FROM sales"); got != base64.StdEncoding.EncodeToString(noise) {
		t.Error("other bytes arrived")
	}
}

func TestPartsInABucket(t *testing.T) {
	t.Parallel()
	const run = "gs://lake/it's a run/"
	folder := t.TempDir()
	f, in := newFixture(t, func(f *fixture) { f.Buckets = map[string]string{run: folder + "/"} }), everyType()
	if tt.Must(f.Stage(t.Context(), in)).Load.(target.Adopter).Adopts(run + "part.parquet") {
		t.Error("a part with lists and JSON is adopted")
	}
	in.Columns, in.PartRows = in.Columns[:in.Columns.Index("j")], 2
	for _, row := range in.Rows {
		for _, name := range []string{"j", "bin", "l", "st", "größe"} {
			delete(row, name)
		}
	}
	staged := tt.Must(f.Stage(t.Context(), in))
	for location, want := range map[string]bool{run + "a": true, "s3://lake/a": false, "gs://lake/*/a": false} {
		if staged.Load.(target.Adopter).Adopts(location) != want {
			t.Errorf("adopting %s is not %t", location, want)
		}
	}
	for i, p := range staged.Manifest.Parts {
		if err := os.Rename(p.Location, filepath.Join(folder, filepath.Base(p.Location))); err != nil {
			t.Fatal(err)
		}
		staged.Manifest.Parts[i].Location = run + filepath.Base(p.Location)
	}
	tt.Must(staged.Publish(t.Context()))
	if f.Want(t, in.Rows); len(f.logged("LOAD")) != 1 || len(tt.Must(os.ReadDir(folder))) != 2 {
		t.Error("the parts took several jobs, or were removed")
	}
}

func TestMadeByHand(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.duck(t, `CREATE TABLE sales AS SELECT 1::BIGINT AS id, 'old' AS name`)
	in := tt.Loading(target.Merge, tt.Numbered(1, 2, "new"))
	if entry := tt.Must(f.Load(t.Context(), in)); entry.RowsReplaced != 1 {
		t.Errorf("the entry is %+v", entry)
	}
	f.Want(t, in.Rows)

	f.duck(t, `ALTER TABLE sales ADD COLUMN place STRUCT(x DOUBLE)`)
	_, err := f.Target.Describe(t.Context(), f.Name)
	wantError(t, err, "table_unsupported", "place RECORD")

	// Nobody else's view is loaded into or replaced.
	session := tt.Must(tt.Must(newProject(f.config)).Session(t.Context()))
	tt.Must(session.Query(t.Context(), "CREATE OR REPLACE VIEW `acme-data`.`billing`.`theirs` AS SELECT 1 AS `id`"))
	f.Name.Name = "theirs"
	_, err = f.Load(t.Context(), in)
	wantError(t, err, "table_unsupported", "is a view")
	log := tt.NewLog(f.Table, tt.Plain)
	log.Append(t, tt.Op("snapshot id=1"))
	wantError(t, log.Show(t), "table_exists", "a view that Lading did not make")
}

func TestOtherNamespace(t *testing.T) {
	t.Parallel()
	f, in := newFixture(t), tt.Loading(target.Append, tt.Numbered(1, 2, "a"))
	f.duck(t, "CREATE SCHEMA unrelated; CREATE TABLE unrelated.t (id BIGINT)")
	other := f.Table
	other.Name.Namespace = "finance"
	tt.Must(f.Load(t.Context(), in))
	tt.Must(other.Load(t.Context(), in))
	if names := tt.Must(f.Target.Tables(t.Context())); !slices.Equal(names, []schema.TableName{other.Name, f.Name}) {
		t.Errorf("the tables are %v", names)
	}
	if got := f.duck(t, "SELECT count(*) FROM finance.sales"); got != "2" {
		t.Errorf("the other dataset's table has %s rows", got)
	}
}

func TestViewIsReplacedOnlyWhenItChanges(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	log := tt.NewLog(f.Table, tt.Plain)
	log.Play(t, "snapshot id=1 name=a", "id=1 name=a")
	f.Grant("sales")
	log.Play(t, "update id=1 name=b", "id=1 name=b")
	log.Carried = []string{"name"}
	log.Play(t, "update id=1 -name", "id=1 name=b")
	if made := len(f.logged("CREATE OR REPLACE VIEW")); made != 2 || !f.Granted("sales") {
		t.Errorf("the view was made %d times, or lost its grants", made)
	}
	f.duck(t, "DROP VIEW sales")
	log.Play(t, "update id=1 -name", "id=1 name=b")
}

func TestDryRunPrintsWhatAFirstLoadSends(t *testing.T) {
	t.Parallel()
	var printed strings.Builder
	f, in := newFixture(t), everyType()
	dry := f.config
	dry.DryRun, dry.CredentialsFile = &printed, filepath.Join(t.TempDir(), "missing.json")
	_, table := openTable(t, &dry)
	in.Mode, in.Key = target.Merge, []string{"id"}
	_, err := table.Load(t.Context(), in)
	if tt.WantCode(t, err, target.DryRun); f.Requests() > 0 {
		t.Error("the dry run connected")
	}

	tt.Must(f.Load(t.Context(), in))
	// Only the looks at the table differ, and what names a load or a time.
	var sent strings.Builder
	for _, job := range f.Log() {
		if !strings.HasPrefix(job.SQL, "SELECT details") && job.SQL != "SELECT COUNT(*) FROM "+salesTable {
			sent.WriteString(summary(job) + ";\n")
		}
	}
	varying := regexp.MustCompile(`[A-Z2-7]{26}|"time":"[^"]*"`)
	got := regexp.MustCompile("-- load job.*").ReplaceAllString(printed.String(), "LOAD;")
	if got, want := varying.ReplaceAllString(got, ""), varying.ReplaceAllString(sent.String(), ""); got != want {
		t.Errorf("the dry run printed\n%s\nand the load sent\n%s", got, want)
	}
}

func TestKeysKeepTheirCaseInAColumnThatIgnoresIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	tt.WantKeysToKeepCase(t, f.Table, func(table string) {
		f.duck(t, `ALTER TABLE "acme-data".billing.`+table+` ALTER id TYPE VARCHAR COLLATE NOCASE`)
	})
}

// Every fixture has its statements parsed, where this test is not skipped.
func TestSqlglotKnowsTheDialect(t *testing.T) {
	t.Parallel()
	for script, valid := range map[string]bool{
		"SELECT 1 FROM `a-b`.c.d": true, "SELECT (1 FROM t": false, "VACUUM everything": false,
	} {
		if complaint := testenv.ParseSQL(t, "bigquery", script); (complaint == "") != valid {
			t.Errorf("of %s sqlglot says %q", script, complaint)
		}
	}
}

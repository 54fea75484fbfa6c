package snowflake

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target"
	"lading/internal/target/snowflake/snowtest"
	tt "lading/internal/target/targettest"
	"lading/internal/testenv"
)

// This reads the stand-in's own tables, and so trusts none of the dialect's expressions.
func TestNativeTypes(t *testing.T) {
	t.Parallel()
	f, in := newFixture(t), everyType()
	in.Columns = append(in.Columns, tt.Columns("order string", `it's"\größe; string`)...)
	in.Rows[0]["order"], in.Rows[0][`it's"\größe;`], in.Memory = "reserved", "odd", `{"path":"C:\\it's\n"}`
	tt.Must(f.Load(t.Context(), in))
	if f.Want(t, in.Rows); string(f.Describe(t).Memory) != in.Memory {
		t.Errorf("the memory is %s", f.Describe(t).Memory)
	}
	const text = "VARCHAR(134217728) COLLATE ''"
	create := `CREATE TABLE IF NOT EXISTS ` + salesTable + ` ("ID" NUMBER(19,0), "S" ` + text + `, "B" BOOLEAN, "D" NUMBER(18,2), "BIG" NUMBER(38,4), ` +
		`"F" FLOAT, "DAY" DATE, "AT" TIME(6), "TS" TIMESTAMP_NTZ(6), "TZ" TIMESTAMP_TZ(6), ` +
		`"U" ` + text + `, "J" VARIANT, "BIN" BINARY(67108864), ` +
		`"L" ARRAY, "ST" OBJECT, "ORDER" ` + text + `, "it's""\größe;" ` + text + `)`
	if !slices.Contains(f.Log(), create) {
		t.Errorf("no statement was\n%s", create)
	}
	got := f.duck(t, `SELECT concat_ws('|', big, "at", ts, tz, u, j.doc ->> '$.k[0]', hex(bin), l.doc) FROM raw.billing.sales WHERE id = 1`)
	want := "12345678901234567890.1234|13:45:00|2024-01-31 13:45:00.000001|2024-01-31 13:45:00+00|123e4567-e89b-12d3-a456-426614174000|1|0001FF|[1,null,3]"
	if got != want {
		t.Errorf("the row is\n%s\nwant\n%s", got, want)
	}
}

func TestEveryTypeWidensToItsOwnSpelling(t *testing.T) {
	t.Parallel()
	f, in := newFixture(t), everyType()
	in.Columns = slices.DeleteFunc(in.Columns, func(c schema.Field) bool { return c.Name == "f" })
	for _, row := range in.Rows {
		delete(row, "f")
	}
	tt.Must(f.Load(t.Context(), in))
	words := slices.Clone(in.Columns)
	for i := range words {
		words[i].Type = schema.Of(schema.String)
	}
	tt.Must(f.Load(t.Context(), tt.Input{Change: target.Change{Columns: words}}))
	f.Want(t, in.Rows)
}

// moveParts puts a load's parts in the folder that stands for a URL.
func moveParts(t *testing.T, staged *tt.Staged, folder, url string) {
	for i, p := range staged.Manifest.Parts {
		if err := os.Rename(p.Location, filepath.Join(folder, filepath.Base(p.Location))); err != nil {
			t.Fatal(err)
		}
		staged.Manifest.Parts[i].Location = url + filepath.Base(p.Location)
	}
}

func TestOverAThousandParts(t *testing.T) {
	t.Parallel()
	folder, in := t.TempDir(), tt.Loading(target.Replace, tt.Numbered(1, 1003, "a"))
	f := newFixture(t, func(f *fixture) {
		f.Buckets, f.config.StorageIntegration = map[string]string{"s3://lake": folder}, snowtest.Integration
	})
	in.PartRows = 1
	tt.Must(f.Load(t.Context(), in))
	f.Want(t, in.Rows)
	staged := tt.Must(f.Stage(t.Context(), in))
	moveParts(t, staged, folder, "s3://lake/")
	tt.Must(staged.Publish(t.Context()))
	if f.Want(t, in.Rows); f.logged("COPY") != 3 || f.files() > 0 {
		t.Errorf("there were %d COPY statements, and %d files are left", f.logged("COPY"), f.files())
	}
}

func TestPartOutsideTheManifestStaysOut(t *testing.T) {
	t.Parallel()
	f, in := newFixture(t), tt.Loading(target.Append, tt.Numbered(1, 2, "a"))
	in.PartRows = 1
	staged := tt.Must(f.Stage(t.Context(), in))
	staged.Manifest.Parts = staged.Manifest.Parts[:1]
	tt.Must(staged.Publish(t.Context()))
	f.Want(t, in.Rows[:1])
}

func TestViewIsReplacedOnlyWhenItChanges(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	log := tt.NewLog(f.Table, tt.Plain)
	log.Play(t, "snapshot id=1 name=a", "id=1 name=a")
	log.Play(t, "update id=1 name=b", "id=1 name=b")
	log.Carried = []string{"name"}
	log.Play(t, "update id=1 -name", "id=1 name=b")
	if made := f.logged("CREATE OR REPLACE VIEW"); made != 2 || !f.Granted(salesTable) {
		t.Errorf("the view was made %d times, or lost its grants", made)
	}
	f.duck(t, "DROP VIEW raw.billing.sales")
	log.Play(t, "update id=1 -name", "id=1 name=b")
}

// The ledger still has the records of the table that had the view's name.
func TestViewTakesTheNameOfADroppedTable(t *testing.T) {
	t.Parallel()
	f, in := newFixture(t), tt.Loading(target.Append, tt.Numbered(1, 2, "a"))
	tt.Must(f.Load(t.Context(), in))
	f.duck(t, "DROP TABLE raw.billing.sales")
	tt.NewLog(f.Table, tt.Plain).Play(t, "snapshot id=7 name=b", "id=7 name=b")
	_, err := f.Load(t.Context(), in)
	tt.WantCode(t, err, "captured_table")
}

func TestExternalStage(t *testing.T) {
	t.Parallel()
	for ours, theirs := range map[string]string{
		"s3://lake/": "s3://lake/", "gs://lake/": "gcs://lake/", "azblob://lake/": "azure://acme.blob.core.windows.net/lake/",
	} {
		t.Run(ours[:2], func(t *testing.T) {
			t.Parallel()
			folder := t.TempDir()
			f := newFixture(t, func(f *fixture) {
				f.Buckets = map[string]string{theirs + "it's a run": folder}
				f.config.StorageIntegration, f.config.AzureAccounts = strings.ToLower(snowtest.Integration), map[string]string{"lake": "acme"}
			})
			in := everyType()
			if tt.Must(f.Stage(t.Context(), in)).Load.(target.Adopter).Adopts(ours + "part.parquet") {
				t.Error("a part with lists is adopted")
			}
			in.PartRows = 2
			for _, name := range []string{"u", "j", "l", "st"} { // which are shipped as text
				in.Columns = slices.DeleteFunc(in.Columns, func(c schema.Field) bool { return c.Name == name })
				for _, row := range in.Rows {
					delete(row, name)
				}
			}
			staged := tt.Must(f.Stage(t.Context(), in))
			moveParts(t, staged, folder, ours+"it's a run/")
			tt.Must(staged.Publish(t.Context()))
			if f.Want(t, in.Rows); f.logged("PUT") > 0 || len(tt.Must(os.ReadDir(folder))) != 2 {
				t.Error("the parts were copied or removed")
			}
		})
	}
}

func TestTableMadeByHand(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.duck(t, `CREATE TABLE raw.billing."SALES" AS SELECT 1::DECIMAL(38,0) AS "ID", 'old' AS "NAME"`)
	in := tt.Input{Change: target.Change{Mode: target.Merge, Key: []string{"id"}}, Rows: tt.Numbered(1, 2, "new")}
	if got := f.Describe(t).Columns; !got.Equal(tt.Columns("id decimal(38,0)", "name string")) {
		t.Fatalf("the columns are %v", got)
	}
	if entry := tt.Must(f.Load(t.Context(), in)); entry.RowsReplaced != 1 {
		t.Errorf("the entry is %+v", entry)
	}
	f.Want(t, in.Rows)

	f.duck(t, `ALTER TABLE raw.billing.sales ADD COLUMN "SECONDS" TIMESTAMP_S`)
	_, err := f.Target.Describe(t.Context(), f.Name)
	tt.WantCode(t, err, "table_unsupported")
}

func TestTableEmptiedByHandHoldsNothing(t *testing.T) {
	t.Parallel()
	f, in := newFixture(t), everyType()
	in.Memory = `{"position":7}`
	run := tt.Must(f.Stage(t.Context(), in))
	run.Entry.Run = &target.Run{ID: "first"} // a file's recipe would outlast its rows
	tt.Must(run.Publish(t.Context()))
	for _, statement := range []string{"DELETE FROM raw.billing.sales", "DROP TABLE raw.billing.sales"} {
		if f.duck(t, statement); len(f.History(t)) > 0 || f.Describe(t).Memory != nil {
			t.Errorf("after %s the table remembers its loads", statement)
		}
		tt.Must(f.Load(t.Context(), in))
		if f.Want(t, in.Rows); len(f.History(t)) != 1 {
			t.Errorf("after %s the history is %+v", statement, f.History(t))
		}
	}
}

func TestAbandonedPartsAreSwept(t *testing.T) {
	t.Parallel()
	f, in := newFixture(t), tt.Loading(target.Replace, tt.Numbered(1, 2, "a"))
	tt.Must(f.Stage(t.Context(), in))
	for _, left := range []int{1, 0} {
		if tt.Must(f.Load(t.Context(), in)); f.files() != left {
			t.Errorf("%d folders are left, want %d", f.files(), left)
		}
		f.ahead.Add(int64(100 * time.Hour))
	}
}

func TestOtherNamespace(t *testing.T) {
	t.Parallel()
	f, in := newFixture(t), tt.Loading(target.Append, tt.Numbered(1, 2, "a"))
	other := f.Table
	other.Name.Namespace = "finance"
	tt.Must(f.Load(t.Context(), in))
	tt.Must(other.Load(t.Context(), in))
	if names := tt.Must(f.Target.Tables(t.Context())); !slices.Equal(names, []schema.TableName{other.Name, f.Name}) {
		t.Errorf("the tables are %v", names)
	}
	if got := f.duck(t, "SELECT count(*) FROM raw.finance.sales"); got != "2" {
		t.Errorf("the other schema's table has %s rows", got)
	}
}

func TestDryRunPrintsWhatAFirstLoadSends(t *testing.T) {
	t.Parallel()
	var printed strings.Builder
	dry := Config{Database: "raw", Schema: "billing", Getenv: func(string) string { return t.TempDir() }, Connection: "missing"}
	dry.DryRun = &printed
	_, table := openTable(t, &dry)
	in := everyType()
	in.Mode, in.Key = target.Merge, []string{"id"}
	_, err := table.Load(t.Context(), in)
	tt.WantCode(t, err, target.DryRun)

	f := newFixture(t)
	tt.Must(f.Load(t.Context(), in))
	// Only the looks at the table differ, and what names a load, a time or a folder.
	outline := func(statements []string) (outlines []string) {
		for _, s := range statements {
			if !strings.HasPrefix(s, "DESCRIBE") && !strings.HasPrefix(s, "SELECT details") && s != "SELECT COUNT(*) FROM "+salesTable {
				outlines = append(outlines, varying.ReplaceAllString(s, ""))
			}
		}
		return outlines
	}
	got, want := outline(strings.Split(strings.TrimSuffix(printed.String(), ";\n"), ";\n")), outline(f.Log())
	if !slices.Equal(got, want) {
		t.Errorf("the dry run printed\n%s\nand the load sent\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

var varying = regexp.MustCompile(`[A-Z2-7]{26}|"time":"[^"]*"|file://.*/`)

func TestKeysKeepTheirCaseInAColumnThatIgnoresIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	tt.WantKeysToKeepCase(t, f.Table, func(table string) {
		f.duck(t, `ALTER TABLE raw.billing.`+table+` ALTER id TYPE VARCHAR COLLATE NOCASE`)
	})
}

// Every fixture has its statements parsed, where this test is not skipped.
func TestSqlglotKnowsTheDialect(t *testing.T) {
	t.Parallel()
	for script, valid := range map[string]bool{
		"SELECT v:a::INT FROM t": true, "SELECT (1 FROM t": false, "VACUUM everything": false,
	} {
		if complaint := testenv.ParseSQL(t, "snowflake", script); (complaint == "") != valid {
			t.Errorf("of %s sqlglot says %q", script, complaint)
		}
	}
}

func TestJSONThatSnowflakeWouldChange(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for document, kept := range map[string]bool{
		`{"a":1,"a":2}`: false, `[{"a":{"b":1,"\u0062":2}}]`: false, `1.2345678901234567890123e5`: false, `1e400`: false,
		strings.Repeat("7", 39): false, "0." + strings.Repeat("7", 38): false,
		`[1.5e300,{"a":{"a":2E-3}}]`: true, "-" + strings.Repeat("7", 38): true, "0." + strings.Repeat("7", 37): true,
	} {
		change := target.Change{Columns: tt.Columns("v json")}
		_, err := f.Load(t.Context(), tt.Input{Change: change, Rows: []tt.Row{{"v": "[]"}, {"v": document}}})
		if kept && err != nil || !kept && (!report.HasCode(err, "lossy_value") || !strings.Contains(err.Error(), "row 2")) {
			t.Errorf("%s gave %v", document, err)
		}
	}
}

package replicate

import (
	"context"
	"strings"
	"testing"

	"lading/internal/tables"
	"lading/internal/target/postgres"
	"lading/internal/target/remote"
	"lading/internal/testenv"
)

func TestARunThatATableRefusesIsPassedOver(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.SharedPostgres(t), Incremental)
	f.sql(`CREATE SCHEMA mine; CREATE TABLE mine.t (LIKE t);
		ALTER TABLE mine.t ALTER note TYPE varchar(8), ADD CHECK (note <> 'no')`)
	mine := must(postgres.Open(postgres.Config{URL: f.url, Schema: "mine", Config: remote.Config{Temp: t.TempDir()}}))
	defer mine.Close()
	f.Tables = func(context.Context) (*tables.Service, error) { return tables.New(mine, "postgres"), nil }
	f.sync(Loaded)
	for note, code := range map[string]string{"far too long": "bad_row", "no": "constraint_violated"} {
		f.Restart = false
		f.sql("UPDATE t SET version = version + 1, note = '" + note + "' WHERE id = 1000")
		if r := f.sync(Failed); r.ErrorDetail.Code != code || !strings.Contains(r.Error, "--restart") {
			t.Errorf("the error is %s (%s), want %s", r.ErrorDetail.Code, r.Error, code)
		}
		f.sql("UPDATE t SET note = 'mended' WHERE id = 1000")
		f.Restart = true
		f.noted(f.sync(Loaded).Notes, "run_passed_over")
		if stale := f.sql("TABLE t EXCEPT SELECT id, version, note, doc, tags FROM mine.t"); stale != "" {
			t.Errorf("the table lacks %s", stale)
		}
	}
}

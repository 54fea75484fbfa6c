package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"lading/internal/testenv"
)

// Each run has an empty home and no sight of the table, so the store alone holds what the slot has let go.
func TestCaptureThroughObjectStore(t *testing.T) {
	t.Parallel()
	python, server, store := testenv.Python(t), testenv.SharedPostgres(t), testenv.SharedSeaweed(t)
	u := &exportUser{newUser(t), server, server.Database(t)}
	u.env = store.Env()
	extractor, staging := *u.user, strings.TrimPrefix(store.Bucket(t), "s3://")
	const export = "exports: [{name: t, table: t, mode: cdc, materialize: true, destination: {type: s3, bucket: %s}}]\nload: {cleanup_source: %t}"
	// extract makes a change, and reports whether a run then moves the slot past it.
	extract := func(change string) (result, bool) {
		u.sql(change)
		written := strings.TrimSpace(u.sql("SELECT pg_current_wal_flush_lsn()"))
		extractor.home = filepath.Join(t.TempDir(), "home")
		r := extractor.try("run", "-c", "cfg.yaml")
		const slot = " FROM pg_replication_slots WHERE database = current_database()"
		return r, u.sql("SELECT confirmed_flush_lsn >= '"+written+"'"+slot) == "t\n"
	}
	u.configure(fmt.Sprintf(export, staging, false))
	for _, change := range []string{
		fmt.Sprintf(exportTable, 1000),
		"UPDATE t SET id = -id, note = NULL WHERE id < 4; DELETE FROM t WHERE id = 5",
		"CREATE TABLE other AS SELECT generate_series(1, 1000)",
	} {
		if r, passed := extract(change); r.status != 0 || !passed {
			t.Fatalf("after %s the slot has moved: %t\n%s", change, passed, r.stderr)
		}
	}
	if r := u.step("load"); r.TargetRows != 1000+7 {
		t.Errorf("the load gave %+v", r)
	}
	u.isExact()

	extractor.env = append(store.Env(), "AWS_SECRET_ACCESS_KEY=wrong")
	if r, passed := extract("DELETE FROM t WHERE id = 6"); r.status != 1 || passed {
		t.Fatalf("without the store the exit status is %d, and the slot has moved: %t", r.status, passed)
	}
	u.configure(fmt.Sprintf(export, staging, true))
	for range 2 { // the second time, only the log knows the position
		if r := u.step("sync"); r.TargetRows != 1 {
			t.Errorf("the sync gave %+v", r)
		}
		u.isExact()
		u.sql("UPDATE t SET version = version + 1 WHERE id = 7")
	}

	exportSays(t, u.run("check", "-c", "cfg.yaml"), "into main.t (1,009 rows in its log)")

	script, _ := filepath.Abs("testdata/readers.py")
	read, err := exec.Command(python, script, "iceberg", filepath.Join(u.home, "catalog.db"), "t").Output()
	if got, want := rowsOf(t, string(read)), rowsOf(t, u.query("FROM t")); err != nil || !reflect.DeepEqual(byID(got), byID(want)) {
		t.Errorf("PyIceberg reads %d rows, and lading query %d, or they differ: %v", len(got), len(want), err)
	}
}

func byID(rows []any) map[string][]any {
	found := map[string][]any{}
	for _, row := range rows {
		id := fmt.Sprint(row.(map[string]any)["id"])
		found[id] = append(found[id], row)
	}
	return found
}

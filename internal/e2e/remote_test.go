package e2e

import (
	"database/sql"
	"net/http"
	"strings"
	"testing"

	"lading/internal/api/apitest"
	"lading/internal/testenv"
)

// remoteUser loads into the stand-in for a SQL warehouse.
type remoteUser struct {
	*user
	kind string
	// db has the stand-in's tables, in the schema.
	db     *sql.DB
	schema string
	// sent counts what has reached the stand-in.
	sent func() int
}

// eachRemote runs a test on each warehouse, with a config that starts with these lines.
func eachRemote(t *testing.T, config string, test func(*testing.T, *remoteUser)) {
	t.Run("snowflake", func(t *testing.T) {
		t.Parallel()
		u, _ := onSnowflake(t, config)
		test(t, u)
	})
	t.Run("bigquery", func(t *testing.T) {
		t.Parallel()
		u, _ := onBigQuery(t, config)
		test(t, u)
	})
}

// has reads the stand-in's tables directly.
func (u *remoteUser) has(query, want string) {
	u.t.Helper()
	var got string
	if err := u.db.QueryRowContext(u.t.Context(), "SET search_path = '"+u.schema+",memory.main'; "+query).Scan(&got); err != nil || got != want {
		u.t.Errorf("%s gave %q, %v; want %q", query, got, err, want)
	}
}

func (u *remoteUser) says(output string, texts ...string) {
	u.t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			u.t.Errorf("%q is not in:\n%s", text, output)
		}
	}
}

// plan returns what a dry run prints, and fails the test if it connects.
func (u *remoteUser) plan(args ...string) string {
	u.t.Helper()
	before := u.sent()
	printed := u.run(append(args, "--dry-run")...)
	if u.sent() > before {
		u.t.Errorf("the dry run of %q connected", args)
	}
	return printed
}

func TestRemoteTakesFiles(t *testing.T) {
	t.Parallel()
	eachRemote(t, "", func(t *testing.T, u *remoteUser) {
		u.write("sales.csv", "Order,Total,Paid At\n1,12.50,2024-01-31T13:45:00+01:00\n2,3.25,\n3,1.00,,surplus\n")
		load := []string{"import", "sales.csv", "--on-error", "quarantine"}
		u.says(u.plan(load...), map[string][]string{
			"snowflake": {"PUT 'file://", "COPY INTO", `INSERT INTO "RAW"."BILLING"."SALES"`, "COMMIT;"},
			"bigquery":  {"-- load job lading_", "INSERT INTO `acme-data`.`billing`.`sales`", "COMMIT TRANSACTION;"},
		}[u.kind]...)
		u.says(u.run(append(load, "--json")...), `"status":"loaded"`, `"rows_loaded":2`)
		u.says(u.run(append(load, "--json")...), `"status":"skipped"`)
		u.says(u.run("rejects", "sales"), "surplus")

		u.write("more.csv", "Order,Total,Paid At,Note\n2,0.125,,late\n")
		merge := []string{"more.csv", "--table", "sales", "--mode", "merge", "--key", "order", "--evolve"}
		u.says(u.run(append([]string{"preview"}, merge...)...), "would take out 1 of the table's 2 stored rows")
		u.run(append([]string{"import"}, merge...)...)
		u.has(`SELECT string_agg(concat_ws('|', "order", total, paid_at, note), ' ' ORDER BY "order") FROM sales`, "1|12.500|2024-01-31 12:45:00+00 2|0.125|late")
		u.says(u.run("tables", "--json"), `"table":"main.sales","rows":2`)
		u.says(u.run("schema", "sales"), "paid_at", "timestamptz")
		u.says(u.run("history", "sales"), "sales.csv", "more.csv")
		u.says(u.run("check", "--live"), "came back from "+u.kind+" as they were loaded")
		for _, args := range [][]string{{"undo", "sales"}, {"drop", "sales"}, {"verify", "sales"}, {"gc"}, {"query", "SELECT 1"}, {"alter", "sales", "--type", "note=date"}} {
			if r := u.try(args...); r.status != 1 || !strings.Contains(r.stderr, "Iceberg tables only") {
				t.Errorf("%q gave %+v", args, r)
			}
		}
	})
	if r := newUser(t).try("import", "sales.csv", "--dry-run"); r.status != 2 {
		t.Errorf("a dry run on Iceberg gave %+v", r)
	}
}

func TestRemoteIsServed(t *testing.T) {
	t.Parallel()
	eachRemote(t, "", func(_ *testing.T, u *remoteUser) {
		s := u.serve()
		file := s.File("sales.csv", "Id,Day\n1,2024-01-31\n2,\n")
		s.Get(file+"/preview").Is(200, "tableExists=false")
		done := s.Call(http.MethodPost, file+"/import"+apitest.Wait, "").Is(200, "status=COMPLETED", "receipt.rowsLoaded=2")
		u.has("SELECT string_agg(concat_ws('|', id, day), ' ' ORDER BY id) FROM sales", "1|2024-01-31 2")
		s.Get("/connections/"+done.At("connectionId")).Is(200, "status=active")
		s.Get("/tables/sales/history").Is(200, `history.*.operation=["append"]`)
		u.says(s.Get("/tables").Is(200).Body, "main.sales")
		for _, reply := range []apitest.Reply{s.SQL("FROM sales"), s.Get("/tables/sales/rows"), s.Call(http.MethodPost, "/tables/sales/undo", ""), s.Call(http.MethodDelete, "/tables/sales", "")} {
			u.says(reply.Is(501).Body, u.kind)
		}
	})
}

func TestRemoteTakesExports(t *testing.T) {
	t.Parallel()
	postgres := testenv.SharedPostgres(t)
	const config = "source: {type: postgres, url_env: SOURCE}\nexports:\n  - {name: whole, table: t}\n" +
		"  - {name: recent, table: t, mode: incremental, cursor_column: version}\n  - {name: live, table: t, mode: cdc}\n"
	eachRemote(t, config, func(t *testing.T, u *remoteUser) {
		source := postgres.Database(t)
		u.env = append(u.env, "SOURCE="+source)
		postgres.SQL(t, source, `CREATE TABLE t (id int PRIMARY KEY, version int, moment timestamp, guid uuid, doc jsonb, tags text[], body text);
			ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
			INSERT INTO t SELECT n, 1, '1969-12-31 23:59:59.5', '123e4567-e89b-12d3-a456-426614174000', '{"a": [1]}', '{x}', repeat('z', 9000 + n) FROM generate_series(1, 3) n`)
		u.says(u.run("check"), map[string]string{"snowflake": "TIMESTAMP_NTZ(6)", "bigquery": "ARRAY<STRING>"}[u.kind])
		u.run("run")
		u.says(strings.ToLower(u.plan("load")), "whole", "recent", "live__changes", "create or replace view")
		u.run("load")
		const rows = "SELECT string_agg(concat_ws(':', id, version, length(body)), ' ' ORDER BY id) FROM "
		for _, table := range []string{"whole", "recent", "live"} {
			u.has(rows+table, "1:1:9001 2:1:9002 3:1:9003")
			u.has("SELECT concat_ws('|', moment, guid, struct_extract(doc, 'doc')) FROM "+table, `1969-12-31 23:59:59.5|123e4567-e89b-12d3-a456-426614174000|{"a":[1]}`)
		}

		postgres.SQL(t, source, "UPDATE t SET version = 2 WHERE id = 1; DELETE FROM t WHERE id = 2; UPDATE t SET id = 4, version = 2 WHERE id = 3")
		if r := u.try("sync"); r.status != 0 || strings.Contains(r.stderr, "null list") { // a delete has no lists to lose
			t.Fatalf("sync gave %+v", r)
		}
		u.has(rows+"whole", "1:2:9001 4:2:9003")
		u.has(rows+"recent", "1:2:9001 2:1:9002 3:1:9003 4:2:9003")
		u.has(rows+"live", "1:2:9001 4:2:9003")

		postgres.SQL(t, source, "TRUNCATE t; ALTER TABLE t ADD note text; INSERT INTO t (id, version, note) VALUES (5, 3, 'new')")
		if r := u.try("sync"); r.status != 0 || strings.Contains(r.stderr, "main.whole.\nWarning: Column tags has 1 null list") != (u.kind == "bigquery") {
			t.Fatalf("sync gave %+v", r)
		}
		u.has("SELECT string_agg(id || note, ' ') FROM live", "5new")

		postgres.SQL(t, source, "ALTER TABLE t ALTER version TYPE numeric(12,2); UPDATE t SET version = 3.5")
		u.run("sync", "-e", "whole", "-e", "recent")
		u.run("sync", "-e", "live", "--restart")
		u.has(rows+"whole", "5:3.50")
		u.has(rows+"recent", "1:2.00:9001 2:1.00:9002 3:1.00:9003 4:2.00:9003 5:3.50")
		u.has(rows+"live", "5:3.50")
		u.says(u.run("tables", "--json"), `"table":"main.live","rows":1`, `"table":"main.live__changes"`)
		if r := u.try("import", u.write("live.csv", "id\n9\n"), "--evolve"); r.status != 1 || !strings.Contains(r.stderr, "mode: cdc") {
			t.Errorf("an import into the view gave %+v", r)
		}
	})
}

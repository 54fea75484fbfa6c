package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lading/internal/testenv"
)

func newPostgresUser(t *testing.T) *exportUser {
	server := testenv.SharedPostgres(t)
	return &exportUser{newUser(t), server, server.Database(t)}
}

func (u *exportUser) has(query, want string) {
	u.t.Helper()
	if got := strings.Join(strings.Fields(u.sql(query)), " "); got != want {
		u.t.Errorf("%s gave %q, want %q", query, got, want)
	}
}

func TestPostgresIsFoundAsPsqlFindsIt(t *testing.T) {
	t.Parallel()
	u := newPostgresUser(t)
	place, _ := url.Parse(u.url)
	passwords := filepath.Join(u.folder, "pgpass")
	if err := os.WriteFile(passwords, []byte("*:*:*:postgres:"+testenv.PostgresPassword), 0o600); err != nil {
		t.Fatal(err)
	}
	u.write("services", fmt.Sprintf("[shop]\nhost=127.0.0.1\nport=%s\nuser=postgres\ndbname=%s\n",
		place.Port(), place.Path[1:]))
	var shown string
	for i, way := range []struct{ to, env string }{
		{u.url, ""},
		{"postgres://postgres@" + place.Host + place.Path, "PGPASSFILE=" + passwords},
		{"postgres://?service=shop", "PGSERVICEFILE=services PGPASSFILE=" + passwords},
		{"postgres://", "PGHOST=127.0.0.1 PGUSER=postgres PGPORT=" + place.Port() + " PGDATABASE=" + place.Path[1:] +
			" PGPASSWORD=" + testenv.PostgresPassword},
	} {
		u.env = strings.Fields(way.env)
		file := u.write("t.csv", fmt.Sprintf("id,note\n%d,a\n9,b,surplus\n", i+2))
		for _, args := range [][]string{
			{"import", file, "--on-error", "quarantine"}, {"history", "public.t", "--json"}, {"rejects", "t"},
		} {
			r := u.try(append(args, "--to", way.to)...)
			if shown += r.stdout + r.stderr; r.status != 0 {
				t.Errorf("%s with %s: %s", args[0], way.env, r.stderr)
			}
		}
	}
	u.has("SELECT id FROM t ORDER BY id", "2 3 4 5")
	if shown += u.sql("SELECT details FROM _lading_loads"); strings.Contains(shown, testenv.PostgresPassword) {
		t.Errorf("the password is in:\n%s", shown)
	}
}

func TestPostgresTakesExports(t *testing.T) {
	t.Parallel()
	u := newPostgresUser(t)
	u.sql(`CREATE TABLE t (id int PRIMARY KEY, version int, amount numeric, note text);
		INSERT INTO t VALUES (1, 1, 1.50, 'a'), (2, 1, 1e40, 'b'); CREATE SCHEMA copy;
		CREATE TABLE copy.own (LIKE t INCLUDING ALL, arrived date NOT NULL DEFAULT '2024-01-31');
		ALTER TABLE copy.own ALTER note TYPE varchar(3), ALTER version TYPE numeric(4,1)`)
	u.configure(`load: {target: postgres, url_file: url, schema: copy}
exports:
  - {name: own, table: t, mode: incremental, cursor_column: version}
  - {name: live, table: t, mode: cdc}
`)
	u.run("sync", "-c", "cfg.yaml")
	u.sql("CREATE VIEW copy.report AS SELECT note FROM copy.live; UPDATE t SET version = 2, note = 'c' WHERE id = 1")
	u.sql("ALTER TABLE t ADD more date; INSERT INTO t VALUES (3, 2, 'NaN', 'd', '2024-02-29')")
	u.run("sync", "-c", "cfg.yaml")
	u.has("SELECT id, version, amount, note, more FROM copy.live ORDER BY id",
		strings.Join(strings.Fields(u.sql("SELECT * FROM t ORDER BY id")), " "))
	u.has("SELECT COUNT(*) FROM copy.report", "3")
	const own = "SELECT id, version, amount, note, arrived FROM copy.own WHERE id <> 2 ORDER BY id"
	u.has(own, "1|2.0|1.50|c|2024-01-31 3|2.0|NaN|d|2024-01-31")

	u.sql("UPDATE t SET version = 3, note = 'abc   ' WHERE id = 1")
	refused := u.try("sync", "-c", "cfg.yaml")
	exportSays(t, refused.stderr, "column note", "character varying(3)")
	u.has(own, "1|2.0|1.50|c|2024-01-31 3|2.0|NaN|d|2024-01-31")
}

// TestPostgresUnderKills sends SIGKILL at seeded moments across each way of loading.
func TestPostgresUnderKills(t *testing.T) {
	t.Parallel()
	const rows, kills = 20_000, 4
	u := newPostgresUser(t)
	u.write("next.csv", rowsCSV(rows/2, rows, "7"))
	u.write("wider.csv", rowsCSV(rows/2, rows, "2.5"))
	tables := 0
	for seed, change := range []string{
		"next.csv --mode create", "next.csv", "next.csv --mode replace", "next.csv --mode merge --key id",
		"wider.csv --evolve", "first.csv --mode replace-file",
	} {
		// fresh returns the load into a table of its own, and what tells one version of that table from another.
		fresh := func() (args []string, state func() string) {
			tables++
			table := fmt.Sprint("t", tables)
			place := []string{"--table", table, "--to", u.url, "--source-columns", "file"}
			if seed > 0 {
				u.run(append([]string{"import", u.write("first.csv", rowsCSV(0, rows/2+9, "5"))}, place...)...)
			}
			u.write("first.csv", rowsCSV(0, rows, "6"))
			return append(strings.Fields("import "+change), place...), func() string {
				// The lock waits for a commit that the killed program had sent.
				u.sql("SELECT pg_advisory_xact_lock((classid::int8 << 32) + objid::int8) FROM pg_locks " +
					"WHERE locktype = 'advisory' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())")
				if u.sql("SELECT to_regclass('"+table+"')") == "\n" {
					return "no table"
				}
				return u.sql("SELECT COUNT(*), sum(amount), (SELECT COUNT(*) FROM _lading_loads " +
					"WHERE table_name = '" + table + "') FROM " + table)
			}
		}
		args, state := fresh()
		before := state()
		whole := timeOf(func() { u.run(args...) })
		after, random := state(), rand.New(rand.NewPCG(uint64(seed), 9))
		args, state = fresh()
		for range kills {
			u.kill(time.Duration((0.3+0.7*random.Float64())*float64(whole)), args)
			if now := state(); now == after {
				args, state = fresh()
			} else if now != before {
				t.Fatalf("%s: the table is %s, and not the old %s or the new %s", change, now, before, after)
			}
		}
		if u.run(args...); state() != after {
			t.Errorf("%s: after another run the table is %s, want %s", change, state(), after)
		}
	}
}

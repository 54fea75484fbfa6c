package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"lading/internal/testenv"
)

// sqlServer is any of the three.
type sqlServer interface {
	Database(testing.TB) string
	SQL(t testing.TB, url, statements string) string
}

// workload changes table t at random. Row 0 counts the transactions that commit.
type workload struct {
	random      *rand.Rand
	keys, ticks int
}

const workloadRows = 20_000

func (w *workload) statement() string {
	near := 1 + w.random.IntN(w.keys)
	if w.random.IntN(2) == 0 { // a few rows change again and again
		near = max(1, w.keys-w.random.IntN(20))
	}
	switch stamp := w.random.IntN(1 << 30); w.random.IntN(6) {
	case 0:
		w.keys++
		return fmt.Sprintf("INSERT INTO t (id, n, amount, note, big) VALUES (%d, %d, %[2]d.25, 'né %[2]d', repeat('%[2]d', 2000))", w.keys, stamp)
	case 1:
		return fmt.Sprintf("DELETE FROM t WHERE id = %d", near)
	case 2:
		w.keys++
		return fmt.Sprintf("UPDATE t SET id = %d, n = %d WHERE id = %d", w.keys, stamp, near)
	case 3:
		return fmt.Sprintf("UPDATE t SET n = %d, big = repeat('%[1]d', %d) WHERE id = %d", stamp, 1+w.random.IntN(20_000), near)
	default:
		return fmt.Sprintf("UPDATE t SET n = %d, amount = NULL WHERE id BETWEEN %d AND %[2]d + 5", stamp, near)
	}
}

func (w *workload) transactions(count int) string {
	var script strings.Builder
	for range count {
		script.WriteString("BEGIN;")
		for range 1 + w.random.IntN(5) {
			script.WriteString(w.statement() + ";")
		}
		if w.random.IntN(5) == 0 {
			script.WriteString("UPDATE t SET n = -1, note = 'rolled back' WHERE id < 3; ROLLBACK;")
		} else {
			w.ticks++
			fmt.Fprintf(&script, "UPDATE t SET n = %d WHERE id = 0; COMMIT;", w.ticks)
		}
	}
	return script.String()
}

func TestCaptureUnderKills(t *testing.T) {
	t.Parallel()
	const columns = "CREATE TABLE t (id int PRIMARY KEY, n int, amount decimal(14,2), note varchar(40), big %s);"
	mysqlTable := fmt.Sprintf(columns+` INSERT INTO t WITH RECURSIVE d (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM d WHERE n < 199)
		SELECT a.n * 100 + b.n, 0, b.n / 4, concat('row ', a.n), NULL FROM d a, d b WHERE b.n < 100`, "mediumtext")
	postgresTable := fmt.Sprintf(columns+` ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
		INSERT INTO t SELECT n, 0, n / 4.0, 'row ' || n FROM generate_series(0, %d) n`, "text", workloadRows-1)
	for name, test := range map[string]func(*testing.T){
		"postgres":              func(t *testing.T) { captureKilled(t, testenv.SharedPostgres(t), postgresTable, false) },
		"postgres materialized": func(t *testing.T) { captureKilled(t, testenv.SharedPostgres(t), postgresTable, true) },
		"mysql":                 func(t *testing.T) { captureKilled(t, testenv.SharedMySQL(t), mysqlTable, false) },
		"mariadb":               func(t *testing.T) { captureKilled(t, testenv.StartMariaDB(t), mysqlTable, false) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func captureKilled(t *testing.T, server sqlServer, table string, materialize bool) {
	u, url := newUser(t), server.Database(t)
	server.SQL(t, url, table)
	u.write("cfg.yaml", fmt.Sprintf("source: {url_file: %s}\nexports: [{name: t, table: t, mode: cdc, materialize: %t}, {name: whole, table: t}]",
		u.write("url", url), materialize))
	w := &workload{random: rand.New(rand.NewPCG(10, 1)), keys: workloadRows - 1}
	moments := rand.New(rand.NewPCG(10, 2))
	whole := timeOf(func() { u.run("sync", "-c", "cfg.yaml", "-e", "whole") })

	for _, event := range []string{
		"SELECT 1",
		"ALTER TABLE t ADD plain int; UPDATE t SET plain = id WHERE id % 1000 = 1",
		"ALTER TABLE t ADD filled int NOT NULL DEFAULT 7",
		"TRUNCATE t; INSERT INTO t (id, n) VALUES (0, -2)",
	} {
		var done atomic.Bool
		var working sync.WaitGroup
		working.Go(func() {
			for round := 0; round < 3 || !done.Load(); round++ {
				if server.SQL(t, url, w.transactions(5)); round == 1 {
					server.SQL(t, url, event)
				}
				time.Sleep(50 * time.Millisecond)
			}
		})
		// The kills come later and later, from the start of the snapshot to the loads that follow it.
		for kill, verb := range []string{"sync", "run", "sync", "load", "sync", "sync"} {
			args := []string{verb, "-c", "cfg.yaml", "-e", "t"}
			if verb == "sync" {
				args = append(args, "--follow", "--interval", "20ms")
			}
			u.killOrFail(time.Duration(float64(whole)*(float64(kill)+moments.Float64())/2), args)
		}
		done.Store(true)
		working.Wait()
		u.run("sync", "-c", "cfg.yaml")
		sameRows(u, server.SQL(t, url, "SELECT concat(count(*), ' ', sum(id), ' ', sum(n), ' ', coalesce(sum(length(big)), 0)) FROM t"))
	}

	for what, query := range map[string]string{
		"positions that repeat": "SELECT count(*) - count(DISTINCT (__pos, __seq)) AS n FROM t__changes",
		"changes that repeat":   "SELECT count(*) - count(DISTINCT (id, n, plain)) AS n FROM t__changes WHERE __op IN ('insert', 'update')",
		"rows rolled back":      "SELECT count(*) AS n FROM t__changes WHERE n = -1",
		"transactions missing": fmt.Sprintf(`SELECT %d - any_value(first) - count(*) AS n FROM t__changes,
			(SELECT min(n) AS first FROM t__changes WHERE id = 0 AND __op = 'snapshot') WHERE id = 0 AND __op = 'update' AND n > first`, w.ticks),
	} {
		if got := u.query(query); got != `{"n":0}` {
			t.Errorf("%s: %s", what, got)
		}
	}
	if got := u.query("SELECT list(DISTINCT __op ORDER BY __op) AS ops FROM t__changes"); got != `{"ops":["delete","insert","snapshot","truncate","update"]}` {
		t.Errorf("the log has %s", got)
	}
	u.run("verify", "t__changes")
	exportSays(t, u.run("cdc", "status", "-c", "cfg.yaml"), "t into main.t", "position", "lag")
	u.run("cdc", "drop", "-c", "cfg.yaml")
}

// killOrFail kills a command after a while. If it ends sooner, it must have succeeded or had nothing to load.
func (u *user) killOrFail(after time.Duration, args []string) {
	u.t.Helper()
	var complaints strings.Builder
	command := u.command(args...)
	command.Stderr = &complaints
	if err := command.Start(); err != nil {
		u.t.Error(err)
		return
	}
	defer time.AfterFunc(after, func() { _ = command.Process.Kill() }).Stop()
	_ = command.Wait()
	if text := complaints.String(); strings.Contains(text, "Error: ") && !strings.Contains(text, "there is no run in") && !strings.Contains(text, "has no manifest") {
		u.t.Errorf("lading %q: %s", args, text)
	}
}

// sameRows compares the captured table with a full export, value for value, and with the server's own sums.
func sameRows(u *user, sums string) {
	u.t.Helper()
	if got := u.query("SELECT id, n, len(big) FROM ((FROM t EXCEPT ALL FROM whole) UNION ALL (FROM whole EXCEPT ALL FROM t)) ORDER BY id LIMIT 6"); got != "" {
		u.t.Fatalf("these rows differ:\n%s", got)
	}
	got := u.query("SELECT concat_ws(' ', count(*), sum(id), sum(n), coalesce(sum(length(big)), 0)) AS sums FROM t")
	if want := fmt.Sprintf(`{"sums":%q}`, strings.TrimSpace(sums)); got != want {
		u.t.Fatalf("the table has %s and the source %s", got, want)
	}
}

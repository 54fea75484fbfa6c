package e2e

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"lading/internal/api/apitest"
	"lading/internal/testenv"
)

// duckUser loads into shop.duckdb, and reads it with DuckDB's own programs.
type duckUser struct{ *user }

const duckFile = "shop.duckdb"

func newDuckUser(t *testing.T) duckUser { return duckUser{newUser(t)} }

// to runs a command, given as words, that must succeed on the file.
func (u duckUser) to(command string) string {
	u.t.Helper()
	return u.run(append(strings.Fields(command), "--to", duckFile)...)
}

// refuses runs a command that must fail, and say these things.
func (u duckUser) refuses(command string, texts ...string) {
	u.t.Helper()
	r := u.try(append(strings.Fields(command), "--to", duckFile)...)
	if exportSays(u.t, r.stderr, texts...); r.status != 1 {
		u.t.Errorf("%s ended with status %d", command, r.status)
	}
}

func (u duckUser) program(name string, args ...string) *exec.Cmd {
	program := exec.Command(name, args...)
	program.Dir = u.folder
	return program
}

func (u duckUser) output(program *exec.Cmd) string {
	u.t.Helper()
	printed, err := program.CombinedOutput()
	if err != nil {
		u.t.Fatalf("%q: %v\n%s", program.Args, err, printed)
	}
	return strings.TrimSpace(string(printed))
}

// sql runs statements in DuckDB's shell, and returns the rows on one line.
func (u duckUser) sql(statements string) string {
	u.t.Helper()
	return strings.ReplaceAll(u.output(u.program(testenv.DuckDB(u.t), "-noheader", "-list", duckFile, statements)), "\n", " ")
}

func (u duckUser) has(query, want string) {
	u.t.Helper()
	if got := u.sql(query); got != want {
		u.t.Errorf("%s gave %q, want %q", query, got, want)
	}
}

func TestDuckDBTakesFiles(t *testing.T) {
	t.Parallel()
	u := newDuckUser(t)
	u.write("order.csv", "Id,Total,Paid At\n1,12.50,2024-01-31T13:45:00+01:00\n2,3.25,\n3,1.00,,surplus\n")
	u.to("tables")
	exportSays(t, u.to("preview order.csv --on-error quarantine"), "for main.order")
	u.refuses("import order.csv", "line 4")
	if made, _ := filepath.Glob(filepath.Join(u.folder, "*duckdb*")); made != nil {
		t.Errorf("reading and a failed load made %v", made)
	}

	loaded := u.try("import", "order.csv", "--on-error", "quarantine", "--to", duckFile)
	exportSays(t, loaded.stderr, "rejects main.order --to shop.duckdb")
	_, look, _ := strings.Cut(loaded.stderr, "Try: duckdb ")
	exportSays(t, u.output(u.program("sh", "-c", testenv.DuckDB(t)+" "+look)), "12.50")
	exportSays(t, u.to("import order.csv --json"), `"status":"skipped"`)
	u.run("import", u.write("other.csv", "id\n1,elsewhere\n2\n"), "--table", "order", "--on-error", "quarantine", "--to", "other.duckdb")
	if rejects := u.to("rejects order"); !strings.Contains(rejects, "surplus") || strings.Contains(rejects, "elsewhere") {
		t.Errorf("the rejects are:\n%s", rejects)
	}

	u.write("more.csv", "Id,Total,Paid At,Note\n2,0.125,,late\n")
	const merge = " more.csv --table order --mode merge --key id --evolve"
	exportSays(t, u.to("preview"+merge), "would take out 1 of the table's 2 stored rows")
	u.to("import" + merge)
	const read = `import duckdb; print(duckdb.connect("shop.duckdb").sql('SELECT total, epoch(paid_at), note FROM "order"').fetchall())`
	exportSays(t, u.output(u.program(testenv.Python(t), "-c", read)),
		"[(Decimal('12.500'), 1706705100.0, None), (Decimal('0.125'), None, 'late')]")
	exportSays(t, u.to("history order")+u.to("schema order"), "merge of more.csv", "timestamptz")
	u.refuses("undo order", "Iceberg tables only", "--to")
	u.refuses("alter order --type note=date", "Iceberg tables only")
	if tables := u.run("tables", "--json"); tables != "" {
		t.Errorf("the home folder has %s", tables)
	}
}

func TestDuckDBTakesAFeed(t *testing.T) {
	t.Parallel()
	u := newDuckUser(t)
	u.write("march.csv", "id,amount\n1,10\n2,20\n")
	u.write("april.csv", "id,amount\n3,30\n")
	const feed = " --table sales --mode replace-file"
	exportSays(t, u.to("import april.csv march.csv --json"+feed), "file_column_added")
	u.write("rules.yaml", "{columns: [{name: id, unique: true}], source_columns: [file]}")
	u.to("recipe sales --set rules.yaml")
	u.to("alter sales --rename amount=total")
	u.write("march.csv", "id,amount\n1,11\n3,33\n")
	u.refuses("import march.csv"+feed, "line 3", "not unique")
	u.to("import march.csv --on-error quarantine" + feed)
	u.has("SELECT id, total, _file FROM sales", "3|30|april.csv 1|11|march.csv")
	u.write("rules.yaml", "columns: [{name: total, minimum: 20}]")
	u.refuses("recipe sales --set rules.yaml", "11")

	u.to("import april.csv --table plain")
	u.write("april.csv", "id,amount\n3,31\n")
	u.refuses("import april.csv --table plain --mode replace-file", "has no column _file", "--source-columns file")
}

func TestMessagesSuggestOnlyWhatASQLTargetDoes(t *testing.T) {
	t.Parallel()
	u := newDuckUser(t)
	u.write("a.csv", "id,amt\n1,10\n")
	u.write("b.csv", "id,amount\n2,20\n")
	u.to("import a.csv --table t")
	u.refuses("import a.csv --table t --force --type amt=boolean", "the database's own ALTER TABLE")
	renamed := u.to("import b.csv --table t --evolve --json")
	if !strings.Contains(renamed, "column_looks_renamed") || strings.Contains(renamed, "alter") {
		t.Errorf("a column that looks renamed gave %s", renamed)
	}

	s := u.serve("--to", duckFile)
	answer := s.Call(http.MethodPost, s.File("t.csv", "id,amt\nx,1\n")+"/import"+apitest.Wait, `{"evolve": true}`)
	if body := answer.Is(200).Body; !strings.Contains(body, "it is now text") || strings.Contains(body, "/undo") {
		t.Errorf("a column that became text gave %s", body)
	}
}

func TestDuckDBTableThatAUserMade(t *testing.T) {
	t.Parallel()
	u := newDuckUser(t)
	u.sql(`CREATE SEQUENCE numbers; CREATE SCHEMA Shop; CREATE TABLE shop.Shop.Items (n INTEGER DEFAULT nextval('numbers'),
		"SKU" VARCHAR PRIMARY KEY, "Unit Price" DECIMAL(6,2) NOT NULL, stock SMALLINT, state ENUM ('new', 'old') DEFAULT 'new',
		worth DECIMAL(12,2) GENERATED ALWAYS AS ("Unit Price" * stock))`)
	u.write("items.csv", "sku,Unit Price,stock\na,1.50,2\nb,1.005,1\nc,,1\nd,1,40000\ne,2,3\n")
	u.refuses("import items.csv --table shop.items --evolve", "line 3", "1.005")
	u.to("import items.csv --table shop.items --on-error quarantine")
	exportSays(t, u.to("rejects shop.items"), "line 3", "line 4", "NOT NULL", "line 5", "SMALLINT")
	u.write("fix.csv", "sku,Unit Price,stock\ne,4,3\nf,1,1\n")
	u.refuses("import fix.csv --table shop.items", "primary key", "SKU: e")
	u.to("import fix.csv --table shop.items --mode merge --key sku")
	u.has(`SELECT "SKU", state, worth, n <= 2 FROM shop.shop.items ORDER BY 1`, "a|new|3.00|true e|new|12.00|true f|new|1.00|false")
}

func TestDuckDBFileThatAnotherProgramHasOpen(t *testing.T) {
	t.Parallel()
	u := newDuckUser(t)
	holder := u.program(testenv.Python(t), "-c",
		`import duckdb, sys; db = duckdb.connect("shop.duckdb"); print("open", flush=True); sys.stdin.read()`)
	input, _ := holder.StdinPipe()
	printed, _ := holder.StdoutPipe()
	if err := holder.Start(); err != nil || !bufio.NewScanner(printed).Scan() {
		t.Fatalf("Python did not open the file: %v", err)
	}
	u.write("t.csv", "id\n1\n")
	u.refuses("import t.csv", "another program", fmt.Sprint("process ", holder.Process.Pid), "shop.duckdb")
	_, _ = input.Close(), holder.Wait()
	u.to("import t.csv")
}

// The database lies in the watched folder, and a second one gets the same files.
func TestDuckDBIsWatchedIntoAndServed(t *testing.T) {
	t.Parallel()
	u := newDuckUser(t)
	u.write("a.csv", "id\n1\n")
	for range 2 {
		u.to("watch . --once --settle 0 --table t")
	}
	u.run(strings.Fields("watch . --once --settle 0 --table t --include *.csv --to second.duckdb")...)
	u.has("ATTACH 'second.duckdb'; FROM t UNION ALL FROM second.t", "1 1")

	u.write("cfg.yaml", "load: {target: duckdb, path: shop.duckdb, schema: raw}")
	s := u.serve("-c", "cfg.yaml")
	file := s.File("sales.csv", "Id,Day\n1,2024-01-31\n2,\n")
	s.Call(http.MethodPost, file+"/import"+apitest.Wait, "").Is(200, "status=COMPLETED", "receipt.rowsLoaded=2")
	s.Get("/tables/sales/history").Is(200, `history.*.operation=["append"]`)
	u.has("INSERT INTO raw.sales (id) VALUES (3); SELECT id FROM raw.sales", "1 2 3") // while the server runs
	s.Get("/tables/sales").Is(200, "rows=3")
	exportSays(t, s.SQL("FROM sales").Is(501).Body, "duckdb")
}

func TestDuckDBTakesExports(t *testing.T) {
	t.Parallel()
	u, postgres := newDuckUser(t), testenv.SharedPostgres(t)
	source := postgres.Database(t)
	// The view's schema has the name of the file.
	u.write("cfg.yaml", "source: {url_file: "+u.write("url", source)+"}\nload: {target: duckdb, path: shop.duckdb, schema: shop}\n"+
		"exports: [{name: whole, table: t}, {name: recent, table: t, mode: incremental, cursor_column: version}, {name: live, table: t, mode: cdc}]")
	u.env = []string{"LADING_CONFIG=cfg.yaml"}
	const rows = "SELECT concat_ws(':', id, version, length(body)) FROM shop.shop.%s ORDER BY id"
	step := func(statements, whole, recent string, args ...string) {
		t.Helper()
		postgres.SQL(t, source, statements)
		u.run(append([]string{"sync"}, args...)...)
		u.has(fmt.Sprintf(rows+";"+rows+";"+rows, "whole", "live", "recent"), whole+" "+whole+" "+recent)
	}
	step(`CREATE TABLE t (id int PRIMARY KEY, version int, body text); ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
		INSERT INTO t SELECT n, 1, repeat('z', 9000 + n) FROM generate_series(1, 3) n`,
		"1:1:9001 2:1:9002 3:1:9003", "1:1:9001 2:1:9002 3:1:9003")
	step("UPDATE t SET version = 2 WHERE id = 1; DELETE FROM t WHERE id = 2; UPDATE t SET id = 4, version = 2 WHERE id = 3",
		"1:2:9001 4:2:9003", "1:2:9001 2:1:9002 3:1:9003 4:2:9003")
	step("ALTER TABLE t ALTER version TYPE numeric(12,2); UPDATE t SET version = 3.5",
		"1:3.50:9001 4:3.50:9003", "1:3.50:9001 2:1.00:9002 3:1.00:9003 4:3.50:9003", "--restart")
	exportSays(t, u.run("tables", "--json"), `"table":"main.live","rows":2`, `"table":"main.live__changes"`)
}

func TestDuckDBUnderKills(t *testing.T) {
	t.Parallel()
	const rows = 130_000 // past one row group, which DuckDB writes before the commit
	for seed, change := range []string{
		"import next.csv --table fresh", "import next.csv --table t --mode replace",
		"import wider.csv --table t --evolve --mode merge --key id", "import first.csv --table t --mode replace-file",
	} {
		t.Run(change, func(t *testing.T) {
			t.Parallel()
			u, random := newDuckUser(t), rand.New(rand.NewPCG(uint64(seed), 17))
			u.to("import " + u.write("first.csv", rowsCSV(0, 9, "5")) + " --table t --mode replace-file")
			u.write("first.csv", rowsCSV(0, rows, "6"))
			u.write("next.csv", rowsCSV(5, rows, "7"))
			u.write("wider.csv", rowsCSV(5, rows, "2.5"))
			path := filepath.Join(u.folder, duckFile)
			saved, _ := os.ReadFile(path)
			state := func() string {
				return u.to("tables --json") + u.sql("SELECT sum(hash(t)) FROM t; SELECT count(*) FROM _lading_loads")
			}
			before, whole := state(), timeOf(func() { u.to(change) })
			after := state()
			for killed := 0; killed < 3; whole = whole * 9 / 10 {
				_ = os.Remove(path + ".wal")
				u.write(duckFile, string(saved))
				moment := time.Duration((0.3 + 0.7*random.Float64()) * float64(whole))
				if !u.kill(moment, append(strings.Fields(change), "--to", duckFile)) {
					continue
				}
				killed++
				if now := state(); now == before {
					u.to(change)
				}
				if now := state(); now != after {
					t.Fatalf("the file has\n%s\nand not the old\n%s\nor the new\n%s", now, before, after)
				}
			}
		})
	}
}

func TestDuckDBLoadersTakeTurns(t *testing.T) {
	t.Parallel()
	const files, rows = 3, 2000
	u := newDuckUser(t)
	var racing sync.WaitGroup
	for file := range files {
		name := u.write(fmt.Sprint(file, ".csv"), rowsCSV(file*rows, rows, "2"))
		for range 2 {
			racing.Go(func() {
				if r := u.try("import", name, "--table", "t", "--to", duckFile, "--home", t.TempDir()); r.status != 0 {
					t.Errorf("%s: %s", name, r.stderr)
				}
			})
		}
	}
	racing.Wait()
	u.has("SELECT count(*), count(DISTINCT id) FROM t", "6000|6000")
}

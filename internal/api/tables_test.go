package api

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"lading/internal/tables"
	"lading/internal/target"
	"lading/internal/testenv"
)

func TestRejects(t *testing.T) {
	s := serve(t)
	s.Upload("r.csv", "n,m\n1,1\n=x,2\n3,3\ny,4\n", "table=rejecting", "onError=quarantine", `columnTypes={"n": "integer"}`).Is(201, "receipt.rowsRejected=2")
	s.Get("/tables/rejecting/rejects?limit=1").Is(200, "rejects.*.line=[3]", "rejects.0.raw==x,2", "truncated=true")
	s.Get("/tables/rejecting/rejects?offset=1").Is(200, "rejects.*.line=[5]", "truncated=false")
	s.Get("/tables/rejecting/rejects?load=none").Is(404, "code=NoSuchLoad")
	if got := s.Get("/tables/rejecting/rejects/download?format=raw").Is(200).Body; got != "n,m\n=x,2\ny,4\n" {
		t.Errorf("the raw rejects are %q", got)
	}
	if got := s.Get("/tables/rejecting/rejects/download").Is(200).Body; !strings.Contains(got, `"'=x,2"`) {
		t.Errorf("the rejects are %q", got)
	}
}

func TestRejectsOfATargetWhoseTablesAreNotFiles(t *testing.T) {
	s := serve(t, func(c *Config) {
		c.Tables = tables.New(struct {
			target.Target
			target.Opener
		}{c.Loader.Target, target.OptionalOf(c.Loader.Target).Opener}, "duckdb")
	})
	s.Upload("r.csv", "n\n1\nx\n", "table=t", "onError=quarantine", `columnTypes={"n": "integer"}`).Is(201)
	s.Get("/tables/t/rejects").Is(200, "rejects.*.line=[3]")
	s.Get("/session").Is(200, "can.rejects=true", "can.undo=false")
}

func TestSQLOnlyReadsTables(t *testing.T) {
	s := serve(t)
	s.Upload("t.csv", "n\n1\n2\n3\n", "table=guarded").Is(201)
	s.Call("POST", "/query", `{"sql": "SELECT n, ?::BIGINT FROM guarded", "params": [9007199254740993], "limit": 2}`).
		Is(200, "rows=[[1,9007199254740993],[2,9007199254740993]]", "truncated=true")
	s.SQL("SELEC 1").Is(400, "code=BadSql")
	folder := t.TempDir()
	private, made := filepath.Join(folder, "private.csv"), filepath.Join(folder, "made")
	s.Must(os.WriteFile(private, []byte("word\nswordfish\n"), 0o600))
	for _, sql := range []string{
		"DELETE FROM guarded", "DROP VIEW guarded", "CREATE TABLE x AS SELECT 1", "SELECT 1; SELECT 2", "SET enable_external_access = true",
		"COPY guarded TO '" + made + "'", "ATTACH '" + made + "'", "EXPORT DATABASE '" + made + "'",
		"FROM '" + private + "'", "FROM read_csv('" + private + "')", "FROM read_text('" + private + "')", "FROM glob('" + folder + "/*')",
	} {
		if refused := s.SQL(sql); refused.Status != 400 || strings.Contains(refused.Body, "swordfish") {
			t.Errorf("%s: status %d, %s", sql, refused.Status, refused.Body)
		}
	}
	s.Get("/query/download?sql="+url.QueryEscape("FROM read_csv('"+private+"')")).Is(400, "code=NotAllowed")
	if _, err := os.Stat(made); err == nil {
		t.Error("SQL wrote a file")
	}
	s.SQL("SELECT sum(n) FROM guarded").Is(200, "rows=[[6]]")
}

var downloads = []string{"/tables/downloaded/download?", "/query/download?sql=FROM+downloaded&"}

func TestDownloads(t *testing.T) {
	s, content := serve(t), rowsCSV(1, 5000, "1.25")
	s.Upload("d.csv", content, "table=downloaded").Is(201)
	for _, path := range downloads {
		if got := s.Get(path + "format=csv").Is(200).Body; got != content {
			t.Errorf("%s gave %.200q", path, got)
		}
	}
	late := "SELECT CASE WHEN range < 1000000 THEN range ELSE error('late') END FROM range(1100000)"
	if reply, err := s.Try("GET", "/query/download?sql="+url.QueryEscape(late), nil); err == nil {
		t.Errorf("a download that failed late ended as if whole, with status %d and %d bytes", reply.Status, len(reply.Body))
	}
}

func TestDuckDBReadsParquetDownloads(t *testing.T) {
	duckDB, s := testenv.DuckDB(t), serve(t)
	s.Upload("d.csv", rowsCSV(1, 5000, "1.25"), "table=downloaded").Is(201)
	for _, path := range downloads {
		file := filepath.Join(t.TempDir(), "got.parquet")
		s.Must(os.WriteFile(file, []byte(s.Get(path+"format=parquet").Is(200).Body), 0o600))
		sql := "SELECT count(DISTINCT note), sum(amount) FROM '" + file + "'"
		got, err := exec.Command(duckDB, "-csv", "-noheader", "-c", sql).CombinedOutput()
		if err != nil || strings.TrimSpace(string(got)) != "5000,6250.00" {
			t.Errorf("DuckDB reads %s as %s (%v)", path, got, err)
		}
	}
}

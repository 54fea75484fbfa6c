package duckdb

import (
	"os"
	"path/filepath"
	"testing"

	"lading/internal/duck"
	"lading/internal/schema"
	"lading/internal/target/remote"
	tt "lading/internal/target/targettest"
	"lading/internal/testenv"
)

// fixture is a table in a file that has yet to be made.
type fixture struct {
	tt.Table
	warehouse *remote.Warehouse
	file      *file
	path      string
}

func newFixture(t *testing.T) *fixture {
	return openFixture(t, filepath.Join(t.TempDir(), "sales.duckdb"))
}

func openFixture(t *testing.T, path string) *fixture {
	file := tt.Must(newFile(path, t.TempDir()))
	warehouse := warehouseIn(file, Config{Config: remote.Config{Temp: t.TempDir(), Rejects: t.TempDir()}})
	name := schema.TableName{Namespace: "main", Name: "sales"}
	table := tt.Table{Target: warehouse, Name: name, ReadRows: warehouse.Rows, SQL: true, Verbatim: true}
	return &fixture{table, warehouse, file, path}
}

// sql runs statements on the file as its user would, and returns the first value of the last.
func (f *fixture) sql(t *testing.T, statements ...string) (value string) {
	t.Helper()
	db := tt.Must(duck.Open(t.Context(), duck.Config{TempDir: t.TempDir()}))
	defer db.Close()
	db.SetMaxOpenConns(1)
	tt.Must(db.ExecContext(t.Context(), "ATTACH "+duck.Literal(f.path)+" AS own; USE own"))
	for _, statement := range statements {
		rows, err := db.QueryContext(t.Context(), statement)
		if err == nil && rows.Next() {
			err = rows.Scan(&value)
		}
		if err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
		_ = rows.Close()
	}
	return value
}

// files names what is in the database's folder.
func (f *fixture) files() (names []string) {
	for _, entry := range tt.Must(os.ReadDir(filepath.Dir(f.path))) {
		names = append(names, entry.Name())
	}
	return names
}

func TestSuite(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	tt.RunStreamer(t, func(t *testing.T) tt.Table { return newFixture(t).Table })
	// The rest keep their file open, as on a busy server: opening it for each session would be most of their time.
	tt.RunSQL(t, func(t *testing.T) tt.Table {
		f := newFixture(t)
		kept := tt.Must(f.file.use(t.Context(), true))
		t.Cleanup(func() { f.file.release(kept) })
		f.Seeds = []uint64{0}
		return f.Table
	})
}

func TestLiveCheck(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	if checked := tt.Must(f.warehouse.Check(t.Context())); checked.Columns < 15 || checked.Values < 100 {
		t.Errorf("checked only %+v", checked)
	}
	if left := tt.Must(f.warehouse.Tables(t.Context())); len(left) > 0 {
		t.Errorf("the check left %v", left)
	}
}

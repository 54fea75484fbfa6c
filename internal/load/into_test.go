package load

import (
	"context"
	"errors"
	"path/filepath"
	"syscall"
	"testing"

	"lading/internal/duck"
	"lading/internal/query"
	"lading/internal/report"
	"lading/internal/source/typed"
	"lading/internal/spec"
	"lading/internal/target"
	"lading/internal/target/iceberg"
	"lading/internal/testenv"
)

// query calls started each time that the SQL has seen the tables.
func (w warehouse) query(sql string, started func()) Query {
	run := func(ctx context.Context) (typed.Stream, func(), error) {
		result, err := query.Run(ctx, w.store, sql, duck.Config{TempDir: w.T.TempDir(), Threads: 1})
		if err != nil {
			return typed.Stream{}, nil, err
		}
		started()
		return result.Stream(), result.Close, nil
	}
	return Query{SQL: sql, ReadsTable: query.MayRead(sql, tableName), Run: run}
}

func TestAQueryOfItsOwnTableLosesNoLoadThatLandsMeanwhile(t *testing.T) {
	t.Parallel()
	const tenfold = "SELECT id, n * 10 AS n FROM t ORDER BY id"
	for name, c := range map[string]struct {
		sql        string
		load       spec.Load
		pinned     bool
		runs       int
		code, want string
	}{
		"replace":    {tenfold, spec.Load{Mode: target.Replace}, false, 2, "", "1,50|2,60"},
		"merge":      {tenfold, spec.Load{Mode: target.Merge, Key: []string{"id"}}, false, 2, "", "1,50|2,60"},
		"append":     {"SELECT max(id) + 1 AS id, 7 AS n FROM t", spec.Load{}, false, 2, "", "1,5|2,6|3,7"},
		"of another": {"SELECT 9 AS id, 7 AS n", spec.Load{}, false, 1, "", "1,5|2,6|9,7"},
		"as seen":    {tenfold, spec.Load{Mode: target.Replace}, true, 1, "table_changed", "1,5|2,6"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWarehouse(t)
			w.load("id,n\n1,5\n", spec.Load{})
			c.load.Table = tableName
			if table, _ := w.store.Describe(t.Context(), tableName); c.pinned {
				c.load.Seen = table.Version
			}
			runs := 0
			_, err := w.ImportQuery(t.Context(), Request{Load: c.load}, w.query(c.sql, func() {
				if runs++; runs == 1 {
					w.load("id,n\n2,6\n", spec.Load{})
				}
			}))
			if runs != c.runs || (err != nil || c.code != "") && !report.HasCode(err, c.code) {
				t.Errorf("after %d runs: %v", runs, err)
			}
			w.holds("id integer, n integer|" + c.want)
		})
	}
}

func TestAQueryLandsWholeOrNotAtAllWhicheverWriteFails(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	folder, left := t.TempDir(), 0
	store, err := iceberg.Open(t.Context(), iceberg.Config{
		Catalog: filepath.Join(folder, "catalog.db"), Warehouse: filepath.Join(folder, "warehouse"), Temp: folder,
		Intercept: func(iceberg.Step, string) error {
			if left--; left == 0 {
				return syscall.ENOSPC
			}
			return nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	w := warehouse{t, &Loader{Target: store}, store}
	failures := 0
	for n, reached := 1, true; reached; n++ {
		w.load("n\n1\n", spec.Load{Mode: target.Replace})
		left = n
		_, err := w.tryResult("SELECT n + 1 AS n FROM t", spec.Load{Mode: target.Replace})
		reached, left = left <= 0, 0
		if err == nil {
			w.holds("n integer|2")
			continue
		}
		if failures++; !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("step %d: %v", n, err)
		}
		w.holds("n integer|1")
	}
	if failures < 5 {
		t.Errorf("only %d steps failed the load", failures)
	}
}

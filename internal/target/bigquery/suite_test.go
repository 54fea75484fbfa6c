package bigquery

import (
	"context"
	"crypto/rand"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	bq "cloud.google.com/go/bigquery"

	"lading/internal/schema"
	"lading/internal/target/bigquery/bqtest"
	"lading/internal/target/remote"
	tt "lading/internal/target/targettest"
	"lading/internal/testenv"
)

const salesTable = "`acme-data`.`billing`.`sales`"

// fixture is a table in a stand-in, under a clock that the test can put forward.
type fixture struct {
	tt.Table
	*bqtest.Server
	warehouse *remote.Warehouse
	config    Config
	ahead     atomic.Int64
}

func newFixture(t *testing.T, changes ...func(*fixture)) *fixture {
	f := &fixture{Server: bqtest.Start(t)}
	f.config = Config{Project: bqtest.Project, Dataset: bqtest.Dataset, CredentialsFile: f.KeyFile, Endpoint: f.URL, Patience: time.Minute}
	f.config.Now = func() time.Time { return time.Now().Add(time.Duration(f.ahead.Load())) }
	for _, change := range changes {
		change(f)
	}
	f.warehouse, f.Table = openTable(t, &f.config)
	testenv.WantSQL(t, "bigquery", func() (scripts []string) {
		for _, job := range f.Log() {
			if job.Load == nil {
				scripts = append(scripts, job.SQL)
			}
		}
		return scripts
	})
	return f
}

func openTable(t *testing.T, config *Config) (*remote.Warehouse, tt.Table) {
	config.Temp, config.Rejects = t.TempDir(), t.TempDir()
	warehouse := tt.Must(Open(*config))
	t.Cleanup(func() { _ = warehouse.Close() })
	return warehouse, tt.Table{
		Target: warehouse, Name: schema.TableName{Namespace: "main", Name: "sales"}, ReadRows: warehouse.Rows, SQL: true, Dense: !config.JSONLists,
	}
}

// openAccount works in a dataset of its own, in a real project. The capitals in its name keep it out of other tests' lists.
func openAccount(t *testing.T, projectID string) (*remote.Warehouse, tt.Table) {
	config := Config{Project: projectID, Dataset: "LADING_TEST_" + rand.Text()}
	dataset := tt.Must(newProject(config)).client.Dataset(config.Dataset)
	if err := dataset.Create(t.Context(), &bq.DatasetMetadata{DefaultTableExpiration: 24 * time.Hour}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := dataset.DeleteWithContents(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return openTable(t, &config)
}

func TestSuite(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	backends := map[string]func(*testing.T) (*remote.Warehouse, tt.Table){
		"StandIn": func(t *testing.T) (*remote.Warehouse, tt.Table) {
			f := newFixture(t)
			return f.warehouse, f.Table
		},
	}
	if projectID := os.Getenv("LADING_TEST_BIGQUERY"); projectID != "" {
		backends["Account"] = func(t *testing.T) (*remote.Warehouse, tt.Table) { return openAccount(t, projectID) }
	}
	for name, open := range backends {
		t.Run(name, func(t *testing.T) {
			table := func(t *testing.T) tt.Table {
				_, table := open(t)
				return table
			}
			tt.RunSQL(t, table)
			t.Run("LiveCheck", func(t *testing.T) {
				warehouse, _ := open(t)
				wantLiveCheck(t, warehouse)
			})
		})
	}
}

func wantLiveCheck(t *testing.T, warehouse *remote.Warehouse) {
	if checked := tt.Must(warehouse.Check(t.Context())); checked.Columns < 15 || checked.Values < 100 {
		t.Errorf("checked only %+v", checked)
	}
	if left := tt.Must(warehouse.Tables(t.Context())); len(left) > 0 {
		t.Errorf("the check left %v", left)
	}
}

// summary is a query's text, or LOAD.
func summary(job bqtest.Job) string {
	if job.Load != nil {
		return "LOAD"
	}
	return job.SQL
}

// once gives a fault to the next job whose summary holds some text.
func (f *fixture) once(text string, fault bqtest.Fault) (happened *atomic.Bool) {
	happened = new(atomic.Bool)
	f.Intercept(func(job *bqtest.Job) {
		if strings.Contains(summary(*job), text) && happened.CompareAndSwap(false, true) {
			job.Fault = fault
		}
	})
	return happened
}

// logged returns the ids of the jobs whose summaries hold some text.
func (f *fixture) logged(text string) (ids []string) {
	for _, job := range f.Log() {
		if strings.Contains(summary(job), text) {
			ids = append(ids, job.ID)
		}
	}
	return ids
}

// duck runs a statement behind the stand-in's back, and returns its first value.
func (f *fixture) duck(t *testing.T, statement string) (value string) {
	t.Helper()
	rows := tt.Must(f.DB.QueryContext(t.Context(), `USE "acme-data".billing; `+statement))
	defer rows.Close()
	if rows.Next() {
		if err := rows.Scan(&value); err != nil {
			t.Fatal(err)
		}
	}
	return value
}

// litter counts what loads have left on this machine, and their landing tables.
func (f *fixture) litter(t *testing.T) int {
	landings := tt.Must(strconv.Atoi(f.duck(t, "SELECT count(*) FROM duckdb_tables() WHERE table_name LIKE 'LADING%'")))
	return landings + len(tt.Must(os.ReadDir(f.config.Temp))) + len(tt.Must(os.ReadDir(f.config.Rejects)))
}

package snowflake

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"lading/internal/schema"
	"lading/internal/target/remote"
	"lading/internal/target/snowflake/snowtest"
	tt "lading/internal/target/targettest"
	"lading/internal/testenv"
)

// oddFolder has what URLs, globs and SQL would each misread.
const oddFolder = `a b%20#?'"[x]*\größe`

// fixture is a table in a stand-in, under a clock that the test can put forward.
type fixture struct {
	tt.Table
	*snowtest.Server
	warehouse *remote.Warehouse
	config    Config
	ahead     atomic.Int64
}

func newFixture(t *testing.T, changes ...func(*fixture)) *fixture {
	f := &fixture{Server: snowtest.Start(t)}
	env := f.Env()
	f.config = Config{Getenv: func(name string) string { return env[name] }}
	f.config.Now = func() time.Time { return time.Now().Add(time.Duration(f.ahead.Load())) }
	for _, change := range changes {
		change(f)
	}
	f.warehouse, f.Table = openTable(t, &f.config)
	testenv.WantSQL(t, "snowflake", f.Log)
	return f
}

func openTable(t *testing.T, config *Config) (*remote.Warehouse, tt.Table) {
	config.Temp, config.Rejects = filepath.Join(t.TempDir(), oddFolder), t.TempDir()
	warehouse := tt.Must(Open(*config))
	t.Cleanup(func() { _ = warehouse.Close() })
	return warehouse, tt.Table{Target: warehouse, Name: schema.TableName{Namespace: "main", Name: "sales"}, ReadRows: warehouse.Rows, SQL: true}
}

// openAccount works in a schema of its own, in the database of a real connection.
func openAccount(t *testing.T, connection string) (*remote.Warehouse, tt.Table) {
	config := Config{Connection: connection, Getenv: os.Getenv, Schema: "PUBLIC"}
	admin := tt.Must(newAccount(config))
	config.Schema = "LADING_TEST_" + rand.Text()
	tt.Must(admin.db.ExecContext(t.Context(), "CREATE TRANSIENT SCHEMA "+admin.Namespace(config.Schema)))
	t.Cleanup(func() {
		defer admin.Close()
		tt.Must(admin.db.ExecContext(context.Background(), "DROP SCHEMA "+admin.Namespace(config.Schema)))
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
	if connection := os.Getenv("LADING_TEST_SNOWFLAKE"); connection != "" {
		backends["Account"] = func(t *testing.T) (*remote.Warehouse, tt.Table) { return openAccount(t, connection) }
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
				if checked := tt.Must(warehouse.Check(t.Context())); checked.Columns < 15 || checked.Values < 100 {
					t.Errorf("checked only %+v", checked)
				}
				if left := tt.Must(warehouse.Tables(t.Context())); len(left) > 0 {
					t.Errorf("the check left %v", left)
				}
			})
		})
	}
}

// once gives a fault to the next statement that starts with prefix.
func (f *fixture) once(prefix string, fault snowtest.Fault) (happened *atomic.Bool) {
	happened = new(atomic.Bool)
	f.Intercept(func(s *snowtest.Statement) {
		if strings.HasPrefix(s.SQL, prefix) && happened.CompareAndSwap(false, true) {
			s.Fault = fault
		}
	})
	return happened
}

// duck runs a statement behind the stand-in's back, and returns its first value.
func (f *fixture) duck(t *testing.T, statement string) (value string) {
	t.Helper()
	rows := tt.Must(f.DB.QueryContext(t.Context(), statement))
	defer rows.Close()
	if rows.Next() {
		if err := rows.Scan(&value); err != nil {
			t.Fatal(err)
		}
	}
	return value
}

func (f *fixture) logged(prefix string) (count int) {
	for _, statement := range f.Log() {
		if strings.HasPrefix(statement, prefix) {
			count++
		}
	}
	return count
}

// files counts what loads have left on this machine.
func (f *fixture) files() int {
	temporary, _ := os.ReadDir(f.config.Temp)
	return len(temporary) + len(tt.Must(os.ReadDir(f.config.Rejects)))
}

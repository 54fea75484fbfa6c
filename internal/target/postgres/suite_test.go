package postgres

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"lading/internal/schema"
	"lading/internal/target"
	"lading/internal/target/remote"
	tt "lading/internal/target/targettest"
	"lading/internal/testenv"
)

func TestMain(m *testing.M) {
	code := m.Run()
	testenv.StopShared()
	os.Exit(code)
}

// oddSettings would each change a value that was sent or read by them.
const oddSettings = `ALTER DATABASE %s SET DateStyle = 'SQL, DMY';
	ALTER DATABASE %[1]s SET TimeZone = 'America/St_Johns';
	ALTER DATABASE %[1]s SET standard_conforming_strings = off; ALTER DATABASE %[1]s SET extra_float_digits = -3;
	ALTER DATABASE %[1]s SET array_nulls = off; ALTER DATABASE %[1]s SET bytea_output = escape;
	ALTER DATABASE %[1]s SET IntervalStyle = sql_standard;
	ALTER DATABASE %[1]s SET default_transaction_isolation = serializable`

var shared struct {
	sync.Mutex
	url string
}

// sharedDatabase returns the superuser's URL of a database with odd settings, in which roles have no rights.
func sharedDatabase(t *testing.T) string {
	server := testenv.SharedPostgres(t)
	shared.Lock()
	defer shared.Unlock()
	if shared.url == "" {
		shared.url = server.Database(t)
		name := tt.Must(url.Parse(shared.url)).Path[1:]
		server.SQL(t, shared.url, fmt.Sprintf(oddSettings+"; REVOKE TEMPORARY ON DATABASE %[1]s FROM PUBLIC; "+
			"CREATE ROLE temporaries; GRANT TEMPORARY ON DATABASE %[1]s TO temporaries", name))
	}
	return shared.url
}

// fixture is a table that has yet to be made, in a schema of the test's own.
type fixture struct {
	tt.Table
	t         *testing.T
	db        *database
	warehouse *remote.Warehouse
	// owner is the superuser's way in, with the schema on its search path.
	owner  *database
	schema string
}

func newFixture(t *testing.T) *fixture { return newFixtureIn(t, sharedDatabase(t)) }

func newFixtureIn(t *testing.T, address string) *fixture {
	f := &fixture{t: t, schema: "s_" + strings.ToLower(rand.Text())}
	address += "&search_path=" + f.schema
	f.owner = tt.Must(newDatabase(Config{URL: address}))
	t.Cleanup(func() { _ = f.owner.Close() })
	f.sql("CREATE SCHEMA " + f.schema)
	return f.through(Config{URL: address})
}

// through returns the fixture as reached in another way.
func (f *fixture) through(config Config) *fixture {
	other := *f
	config.Config = remote.Config{Temp: f.t.TempDir(), Rejects: f.t.TempDir()}
	other.db = tt.Must(newDatabase(config))
	other.warehouse = other.db.warehouse()
	f.t.Cleanup(func() { _ = other.warehouse.Close() })
	name := schema.TableName{Namespace: schema.DefaultNamespace, Name: "sales"}
	other.Table = tt.Table{Target: other.warehouse, Name: name, ReadRows: other.rows, SQL: true}
	return &other
}

// as returns the fixture as a new role sees it. That has the schema's name, may use it, and has these grants.
func (f *fixture) as(grants ...string) *fixture {
	f.sql(fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'; GRANT USAGE ON SCHEMA %[1]s TO %[1]s",
		f.schema, testenv.PostgresPassword))
	f.grant(grants...)
	u := tt.Must(url.Parse(f.db.config.URL))
	u.User = url.UserPassword(f.schema, testenv.PostgresPassword)
	return f.through(Config{URL: u.String()})
}

// asMaker is for a role that may make tables, temporary ones too. Unlike the superuser it sees no other test's.
func (f *fixture) asMaker() *fixture {
	return f.as("CREATE ON SCHEMA "+f.schema, "temporaries")
}

func (f *fixture) grant(grants ...string) {
	for _, grant := range grants {
		f.sql("GRANT " + grant + " TO " + f.schema)
	}
}

// sql runs statements as the superuser, and returns the last one's rows, with | between values and ; between rows.
func (f *fixture) sql(statements string) string {
	f.t.Helper()
	ctx := f.t.Context()
	s := tt.Must(f.owner.begin(ctx))
	defer s.Close(ctx)
	results, err := s.pg.Exec(ctx, "SET LOCAL DateStyle = ISO; SET LOCAL TimeZone = UTC; "+statements).ReadAll()
	if err == nil {
		err = s.Commit(ctx)
	}
	if err != nil {
		f.t.Fatalf("%s: %v", statements, err)
	}
	var rows []string
	for _, row := range results[len(results)-1].Rows {
		values := make([]string, len(row))
		for i, value := range row {
			values[i] = string(value)
		}
		rows = append(rows, strings.Join(values, "|"))
	}
	return strings.Join(rows, "; ")
}

func (f *fixture) want(query, want string) {
	f.t.Helper()
	if got := f.sql(query); got != want {
		f.t.Errorf("%s gives\n%s\nwant\n%s", query, got, want)
	}
}

// rows puts the members of nested values in the order of their names, which the suite's have and jsonb does not keep.
func (f *fixture) rows(ctx context.Context, table *target.Table) ([]tt.Row, error) {
	rows, err := f.warehouse.Rows(ctx, table)
	for _, row := range rows {
		for _, column := range table.Columns {
			var value any
			if column.Type.Kind == schema.Map && json.Unmarshal([]byte(row[column.Name]), &value) == nil {
				row[column.Name] = string(tt.Must(json.Marshal(value)))
			}
		}
	}
	return rows, err
}

func TestSuite(t *testing.T) {
	t.Parallel()
	pooled := testenv.SharedPostgres(t).Pooler(t)
	for name, reach := range map[string]func(*fixture) *fixture{
		"Direct":    (*fixture).asMaker,
		"FewRights": func(f *fixture) *fixture { return f.as("CREATE ON SCHEMA " + f.schema) },
		"Pooler": func(f *fixture) *fixture {
			address, _, _ := strings.Cut(f.asMaker().db.config.URL, "&search_path") // a pooler takes no such setting
			return f.through(Config{URL: pooled(address)})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			table := func(t *testing.T) tt.Table {
				table := reach(newFixture(t)).Table
				if name != "Direct" {
					table.Seeds = []uint64{3}
				}
				return table
			}
			tt.RunSQL(t, table)
			tt.RunStreamer(t, table)
		})
	}
}

func TestLiveCheck(t *testing.T) {
	t.Parallel()
	f := newFixture(t).asMaker()
	if checked := tt.Must(f.warehouse.Check(t.Context())); checked.Columns < 15 || checked.Values < 100 {
		t.Errorf("checked only %+v", checked)
	}
	if left := tt.Must(f.warehouse.Tables(t.Context())); len(left) > 0 {
		t.Errorf("the check left %v", left)
	}
}

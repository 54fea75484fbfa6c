// Package postgres is the target for PostgreSQL. Package remote does the loading;
// this one reads the catalog, says what a table demands, and copies rows.
//
// A session is one transaction and keeps nothing outside it, so a pooler may stand in between. The
// time zone, date style and search path are left as they are, since a table's defaults and triggers
// go by them. No statement or value that is sent depends on them.
package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"lading/internal/dburl"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target/remote"
)

const (
	connectTimeout = 30 * time.Second
	// mostConnections leaves the limit to the server: a load that has a table locked may need a second one.
	mostConnections = 200
	// oldestVersion is the first whose EXTRACT is exact.
	oldestVersion = 14_00_00
)

// Config says which database to load into.
type Config struct {
	// URL is a secret. Its parameters, the PG variables, and the password and service files work as for psql.
	URL string
	// Schema takes the tables that name none, in the place of the first on the search path.
	Schema string
	remote.Config
}

// Open returns the target, without connecting.
func Open(config Config) (*remote.Warehouse, error) {
	db, err := newDatabase(config)
	if err != nil {
		return nil, err
	}
	return db.warehouse(), nil
}

func (db *database) warehouse() *remote.Warehouse {
	config := db.config.Config
	config.Inline = "NOT MATERIALIZED "
	return remote.New(db, db, config)
}

// database implements remote.Dialect and remote.Driver.
type database struct {
	dialect
	config Config
	url    *url.URL
	pool   *pgxpool.Pool
	// countedBytes is the size up to which a table's rows are counted.
	countedBytes int64
	// server is set by the first session.
	server atomic.Pointer[server]
	// schemas has the catalog's spelling of each namespace that a session has found.
	schemas sync.Map
}

// server is what does not change while a database is in use.
type server struct {
	Version  int
	Encoding string
	// Schema is the first on the search path that exists, if any does.
	Schema string
	// MoneyScale and MoneyPoint say how the server's locale writes an amount.
	MoneyScale int
	MoneyPoint string
}

const serverQuery = `SELECT json_build_object(
	'Version', current_setting('server_version_num')::int, 'Encoding', current_setting('server_encoding'),
	'Schema', current_schema(), 'MoneyScale', scale(1::money::numeric),
	'MoneyPoint', substring(1.5::money::text FROM '1([^0-9]+)5'))`

func newDatabase(config Config) (*database, error) {
	_, u, err := dburl.Parse(config.URL)
	if err != nil {
		return nil, err
	}
	settings, err := pgxpool.ParseConfig(strings.TrimSpace(config.URL))
	if err != nil {
		return nil, dburl.Unusable(u, err)
	}
	settings.MaxConns, settings.MaxConnIdleTime = mostConnections, time.Minute
	connection := settings.ConnConfig
	connection.ConnectTimeout = cmp.Or(connection.ConnectTimeout, connectTimeout)
	maps.DeleteFunc(connection.RuntimeParams, isTuning)
	connection.RuntimeParams["client_encoding"] = "UTF8"
	connection.RuntimeParams["application_name"] = cmp.Or(connection.RuntimeParams["application_name"], "lading")
	pool, err := pgxpool.NewWithConfig(context.Background(), settings)
	return &database{config: config, url: u, pool: pool, countedBytes: 1 << 30}, err
}

// isTuning reports whether a parameter is one of libpq's that a load can do without, and that pgx would
// send to the server as a setting.
func isTuning(name, value string) bool {
	return strings.HasPrefix(name, "keepalives") || name == "gssencmode" && value != "require" ||
		slices.Contains([]string{"fallback_application_name", "load_balance_hosts", "sslcompression"}, name)
}

// Session implements remote.Driver.
func (db *database) Session(ctx context.Context) (remote.Session, error) {
	if db.config.DryRun != nil {
		return remote.Rehearse(db, db.config.DryRun, "COPY %s (%s) FROM STDIN (FORMAT binary)"), nil
	}
	s, err := db.begin(ctx)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// beginning lifts the limit on a statement's time, which a role has for queries and not for loads. The
// limit on idling frees the table's lock where a client has gone and the server was not told.
const beginning = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = 0;
	SET LOCAL idle_in_transaction_session_timeout = '10min'; SET LOCAL extra_float_digits = 3;
	SET LOCAL array_nulls = on; SET LOCAL IntervalStyle = postgres; SET LOCAL jit = off`

func (db *database) begin(ctx context.Context) (*session, error) {
	conn, err := db.pool.Acquire(ctx)
	if answer, ok := errors.AsType[*pgconn.PgError](err); ok {
		err = answer // without the attempts before it, such as one with TLS where that is only preferred
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), dburl.Unreachable(db.url, err))
	}
	s := &session{database: db, conn: conn, pg: conn.Conn().PgConn(), places: map[string]place{}}
	err = failure(ctx, s.pg.Exec(ctx, beginning).Close())
	if err == nil && db.server.Load() == nil {
		err = s.meetServer(ctx)
	}
	if err != nil {
		s.Close(ctx)
		return nil, err
	}
	return s, nil
}

func (s *session) meetServer(ctx context.Context) error {
	found := &server{}
	if err := s.decode(ctx, found, serverQuery); err != nil {
		return err
	}
	if found.Version < oldestVersion {
		return report.Unsupported.Errorf("unsupported", "the server is PostgreSQL %d, and a load needs %d or later",
			found.Version/1_00_00, oldestVersion/1_00_00).Try("load into a newer server")
	}
	s.server.Store(found)
	return nil
}

// decode runs a query for one JSON value. Where that is null or there is no row, it leaves the result alone.
func (s *session) decode(ctx context.Context, result any, query string, args ...string) error {
	for row, err := range s.rows(ctx, query, args...) {
		if err != nil || row[0] == nil {
			return err
		}
		if err := json.Unmarshal([]byte(*row[0]), result); err != nil {
			return report.Remote.Errorf(codeRefused, "the catalog cannot be read: %w", err)
		}
	}
	return nil
}

// Namespace implements remote.Dialect.
func (db *database) Namespace(name string) string {
	if found, ok := db.schemas.Load(name); ok {
		return db.Identifier(found.(string))
	}
	return db.Identifier(cmp.Or(db.schemaFor(name), "public"))
}

// schemaFor returns the schema that a namespace asks for, or nothing where there is no default one.
func (db *database) schemaFor(namespace string) string {
	if namespace != schema.DefaultNamespace {
		return namespace
	}
	if found := db.server.Load(); found != nil {
		return cmp.Or(db.config.Schema, found.Schema)
	}
	return db.config.Schema
}

// Reaches implements remote.Driver.
func (*database) Reaches(string) bool { return false }

// Close implements remote.Driver.
func (db *database) Close() error {
	db.pool.Close()
	return nil
}

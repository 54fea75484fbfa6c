// Package state is what the server remembers besides tables: uploads, jobs,
// file connections, events, tokens and idempotency keys. It lives in SQLite
// for one machine, or in PostgreSQL for several. Every change of status is one
// conditional statement or transaction, so any number of servers may share it.
package state

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	_ "modernc.org/sqlite" // the driver

	"lading/internal/backoff"
	"lading/internal/report"
)

//go:embed migrations/*.sql
var migrations embed.FS

// DB is an open state database. It is safe for concurrent use.
type DB struct {
	sql     *sql.DB
	dialect goose.Dialect
	river   riverdriver.Driver[*sql.Tx]
	// warehouse is whose jobs and connections these are. It is empty for the home folder's.
	warehouse string
}

// For returns the same database, kept to the jobs and connections of the
// warehouse at a place. Servers that share a home or a PostgreSQL but load into
// different warehouses must not run each other's jobs, or miss each other's tables.
func (db *DB) For(place string) *DB {
	kept := *db
	if kept.warehouse = ""; place != "" {
		kept.warehouse = digest(place)[:32] // which is also a name that River takes for a queue
	}
	return &kept
}

// Open opens the database at a postgres:// URL or an SQLite file's path, and brings its tables up to date.
func Open(ctx context.Context, location string) (*DB, error) {
	db, err := connect(location)
	if err != nil {
		return nil, err
	}
	if err := db.sql.PingContext(ctx); err != nil {
		_ = db.Close()
		return nil, unusable(err)
	}
	// Processes that start together race to migrate. Each step is a
	// transaction, so the loser finds it done when it looks again.
	const attempts = 8
	for attempt := 1; ; attempt++ {
		if err = db.migrate(ctx); err == nil {
			return db, nil
		}
		if attempt == attempts || ctx.Err() != nil || report.HasCode(err, "state_too_new") {
			_ = db.Close()
			return nil, unusable(err)
		}
		time.Sleep(backoff.Pauses{First: 100 * time.Millisecond, Longest: time.Second / 2}.After(attempt - 1))
	}
}

func connect(location string) (*DB, error) {
	switch scheme, _, isURL := strings.Cut(location, "://"); {
	case !isURL:
		const settings = "?_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)&_txlock=immediate"
		pool, err := sql.Open("sqlite", "file:"+(&url.URL{Path: location}).EscapedPath()+settings)
		if err != nil {
			return nil, unusable(err)
		}
		pool.SetMaxOpenConns(1) // SQLite has one writer, and a queue here is fairer than its busy timeout
		return &DB{sql: pool, dialect: goose.DialectSQLite3, river: riversqlite.New(pool)}, nil
	case scheme == "postgres" || scheme == "postgresql":
		config, err := pgx.ParseConfig(location)
		if err != nil { // the library's message may quote the password
			return nil, unusable(errors.New("its URL is not valid"))
		}
		pool := stdlib.OpenDB(*config)
		const connections = 10
		pool.SetMaxOpenConns(connections)
		pool.SetMaxIdleConns(connections)
		return &DB{sql: pool, dialect: goose.DialectPostgres, river: riverdatabasesql.New(pool)}, nil
	}
	return nil, unusable(errors.New("its URL is not one of PostgreSQL"))
}

func unusable(err error) error {
	if known, ok := errors.AsType[*report.Error](err); ok {
		return known
	}
	return report.Damage.Errorf("state_unusable", "cannot use the server's state database: %w", err).
		Try("give --state a postgres:// URL or the path of a file, or leave it out to keep the state in the home folder")
}

func (db *DB) migrate(ctx context.Context) error {
	folder, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	ours, err := goose.NewProvider(db.dialect, db.sql, folder, goose.WithTableName("lading_migrations"))
	if err != nil {
		return err
	}
	stored, known, err := ours.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return report.Unsupported.Errorf("state_too_new", "the server's state has version %d, and this Lading knows versions up to %d", stored, known).Try("upgrade Lading")
	}
	if _, err := ours.Up(ctx); err != nil {
		return err
	}
	rivers, err := rivermigrate.New(db.river, &rivermigrate.Config{Logger: quiet()})
	if err != nil {
		return err
	}
	_, err = rivers.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}

// Close releases the database.
func (db *DB) Close() error { return db.sql.Close() }

// Ping checks that the database answers.
func (db *DB) Ping(ctx context.Context) error { return db.sql.PingContext(ctx) }

// Prune forgets the sessions and idempotency keys that have expired.
func (db *DB) Prune(ctx context.Context) error {
	for _, table := range []string{"sessions", "idempotency_keys"} {
		if _, err := db.sql.ExecContext(ctx, fmt.Sprintf(`DELETE FROM %s WHERE expires_at < $1`, table), now()); err != nil {
			return err
		}
	}
	return nil
}

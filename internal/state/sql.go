package state

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/google/uuid"

	"lading/internal/report"
)

// querier is the database or a transaction. SQLite has a single connection, so
// code inside a transaction must never go to the database itself.
type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func (db *DB) transact(ctx context.Context, work func(*sql.Tx) error) error {
	tx, err := db.sql.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it does nothing after a commit
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// change runs a statement and reports whether it touched any row.
func change(ctx context.Context, q querier, statement string, args ...any) (bool, error) {
	result, err := q.ExecContext(ctx, statement, args...)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

// all reads rows into the places that fields gives.
func all[T any](ctx context.Context, q querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	found := []T{}
	for rows.Next() {
		var row T
		if err := rows.Scan(fields(&row)...); err != nil {
			return nil, err
		}
		found = append(found, row)
	}
	return found, rows.Err()
}

// first returns nil where there is no row.
func first[T any](ctx context.Context, q querier, fields func(*T) []any, query string, args ...any) (*T, error) {
	found, err := all(ctx, q, fields, query, args...)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// byID reads the row of a query that ends in WHERE or AND, or fails with the code no_such_NOUN. The id is $1.
func byID[T any](ctx context.Context, q querier, fields func(*T) []any, query, noun, id string, args ...any) (*T, error) {
	row, err := first(ctx, q, fields, query+` id = $1`, append([]any{storable(id)}, args...)...)
	if row == nil && err == nil {
		err = report.Missing.Errorf("no_such_"+noun, "there is no %s with the id %s", noun, report.Quote(id))
	}
	return row, err
}

func alone[T any](value *T) []any { return []any{value} }

// instant scans a stored time.
type instant struct{ *time.Time }

func (i instant) Scan(value any) error {
	milliseconds, ok := value.(int64)
	if !ok {
		return fmt.Errorf("a stored time is a %T", value)
	}
	if milliseconds != 0 {
		*i.Time = time.UnixMilli(milliseconds).UTC()
	}
	return nil
}

func stamp(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func now() int64 { return stamp(time.Now()) }

// NewID returns an id that sorts after those made earlier.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }

// storable replaces what PostgreSQL refuses in text.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

func digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func quiet() *slog.Logger { return slog.New(slog.DiscardHandler) }

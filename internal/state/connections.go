package state

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"lading/internal/report"
)

// ConnectionStatus says whether a connection takes files.
type ConnectionStatus string

// The statuses of a connection.
const (
	Active   ConnectionStatus = "active"
	Archived ConnectionStatus = "archived"
	// reserved holds a name for a job that will make a table. Nobody sees it.
	reserved ConnectionStatus = "reserved"
)

// Connection ties a table to the file that made it or last replaced it. Names
// are unique, whatever their letter case, among those that are not archived.
type Connection struct {
	ID, Name, Description string
	Status                ConnectionStatus
	Table                 string
	// FirstLoad is the load that made the table. It tells the table from a later one of its name.
	FirstLoad                              string
	UploadID, FileName, FileFormat, SHA256 string
	Bytes                                  int64
	UploadedAt, ReplacedAt                 time.Time
}

const selectConnections = `SELECT id, name, description, status, table_name, first_load, upload_id, file_name, file_format, sha256, byte_size, uploaded_at, replaced_at
	FROM connections WHERE status <> 'reserved' AND`

func (c *Connection) fields() []any {
	return []any{&c.ID, &c.Name, &c.Description, &c.Status, &c.Table, &c.FirstLoad, &c.UploadID, &c.FileName, &c.FileFormat, &c.SHA256, &c.Bytes,
		instant{&c.UploadedAt}, instant{&c.ReplacedAt}}
}

// NameTakenError is the cause of an error about a name that is in use. It suggests a free one.
type NameTakenError struct{ Suggestion string }

func (*NameTakenError) Error() string { return "the name is taken" }

func (db *DB) nameTaken(ctx context.Context, q querier, name string) error {
	free, err := db.freeName(ctx, q, name)
	if err != nil {
		return err
	}
	taken := report.Conflict.Errorf("connection_name_taken", "there is a connection named %s already", report.Quote(name))
	taken.Cause = &NameTakenError{free}
	return taken.Try("choose another name, such as %s", report.Quote(free))
}

func (db *DB) freeName(ctx context.Context, q querier, wanted string) (string, error) {
	for name, n := wanted, 2; ; name, n = fmt.Sprintf("%s (%d)", wanted, n), n+1 {
		taken, err := first(ctx, q, alone[string], `SELECT id FROM connections WHERE folded_name = $1 AND status <> $2 AND warehouse = $3`,
			strings.ToLower(name), Archived, db.warehouse)
		if taken == nil {
			return name, err
		}
	}
}

// Connection returns a connection, or an error with the code no_such_connection.
func (db *DB) Connection(ctx context.Context, id string) (*Connection, error) {
	return byID(ctx, db.sql, (*Connection).fields, selectConnections+` warehouse = $2 AND`, "connection", id, db.warehouse)
}

// Connections lists them all, oldest first.
func (db *DB) Connections(ctx context.Context) ([]Connection, error) {
	return all(ctx, db.sql, (*Connection).fields, selectConnections+` warehouse = $1 ORDER BY id`, db.warehouse)
}

// ConnectionOf returns a table's active connection, or nil.
func (db *DB) ConnectionOf(ctx context.Context, table string) (*Connection, error) {
	return db.connectionOf(ctx, db.sql, table)
}

func (db *DB) connectionOf(ctx context.Context, q querier, table string) (*Connection, error) {
	return first(ctx, q, (*Connection).fields, selectConnections+` table_name = $1 AND status = $2 AND warehouse = $3`, table, Active, db.warehouse)
}

func (db *DB) insertConnection(ctx context.Context, q querier, c Connection) (bool, error) {
	return change(ctx, q, `INSERT INTO connections (id, name, folded_name, description, status, table_name, first_load, upload_id, uploaded_at, warehouse)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT DO NOTHING`,
		c.ID, c.Name, strings.ToLower(c.Name), storable(c.Description), c.Status, c.Table, c.FirstLoad, c.UploadID, stamp(c.UploadedAt), db.warehouse)
}

// reserve holds a name from before a load until its end, so that a table is
// never made for a connection that then cannot be. Jobs that race to make one
// table share the name, as does a connection whose table was dropped.
func (db *DB) reserve(ctx context.Context, tx *sql.Tx, job *Job, name string) error {
	held, err := db.insertConnection(ctx, tx, Connection{ID: NewID(), Name: name, Status: reserved, Table: job.Table, FirstLoad: job.ID})
	if held || err != nil {
		return err
	}
	table, err := first(ctx, tx, alone[string], `SELECT table_name FROM connections WHERE folded_name = $1 AND status <> $2 AND warehouse = $3`,
		strings.ToLower(name), Archived, db.warehouse)
	if err != nil || table != nil && *table == job.Table {
		return err
	}
	return db.nameTaken(ctx, tx, name)
}

// connectTable makes the connection of a table that the job made, under the wanted name or the nearest free one.
func (db *DB) connectTable(ctx context.Context, tx *sql.Tx, job *Job, u *Upload, wanted Connection) (*Connection, error) {
	if stale, err := db.connectionOf(ctx, tx, job.Table); err != nil {
		return nil, err
	} else if stale != nil {
		if err := archive(ctx, tx, stale, job.Actor); err != nil {
			return nil, err
		}
	}
	if _, err := tx.ExecContext(ctx, `DELETE FROM connections WHERE status = $1 AND table_name = $2 AND warehouse = $3`, reserved, job.Table, db.warehouse); err != nil {
		return nil, err
	}
	c := Connection{ID: NewID(), Description: wanted.Description, Status: Active, Table: job.Table, FirstLoad: job.ID, UploadedAt: u.CreatedAt}
	for made := false; !made; {
		var err error
		if c.Name, err = db.freeName(ctx, tx, cmp.Or(wanted.Name, job.Table)); err != nil {
			return nil, err
		}
		if made, err = db.insertConnection(ctx, tx, c); err != nil {
			return nil, err
		}
	}
	// A load that raced this one into the new table may have ended first.
	_, err := tx.ExecContext(ctx, `UPDATE events SET connection_id = $1 WHERE connection_id = '' AND table_name = $2 AND happened_at >= $3`, c.ID, job.Table, stamp(job.CreatedAt))
	if err != nil {
		return nil, err
	}
	return &c, setOriginal(ctx, tx, c.ID, u, time.Time{})
}

// SetOriginal says which upload a connection's table now rests on, and when it replaced another.
func (db *DB) SetOriginal(ctx context.Context, id string, u *Upload, replacedAt time.Time) error {
	return setOriginal(ctx, db.sql, id, u, replacedAt)
}

func setOriginal(ctx context.Context, q querier, id string, u *Upload, replacedAt time.Time) error {
	_, err := q.ExecContext(ctx, `UPDATE connections SET upload_id = $1, file_name = $2, file_format = $3, byte_size = $4, sha256 = $5, replaced_at = $6 WHERE id = $7`,
		u.ID, u.Name, u.Format, u.Size, u.SHA256, stamp(replacedAt), id)
	return err
}

// Describe changes a connection's name and description.
func (db *DB) Describe(ctx context.Context, id, name, description string) error {
	if changed, err := db.describe(ctx, db.sql, id, name, description); changed || err != nil {
		return err
	}
	return db.nameTaken(ctx, db.sql, name)
}

// describe changes nothing where the name is another's.
func (db *DB) describe(ctx context.Context, q querier, id, name, description string) (changed bool, err error) {
	return change(ctx, q, `UPDATE connections SET name = $1, folded_name = $2, description = $3 WHERE id = $4
		AND NOT EXISTS (SELECT 1 FROM connections WHERE folded_name = $2 AND status <> $5 AND id <> $4 AND warehouse = $6)`,
		name, strings.ToLower(name), storable(description), id, Archived, db.warehouse)
}

// Archive stops a connection from taking files, and frees its name.
func (db *DB) Archive(ctx context.Context, c *Connection, actor string) error {
	return db.transact(ctx, func(tx *sql.Tx) error { return archive(ctx, tx, c, actor) })
}

func archive(ctx context.Context, tx *sql.Tx, c *Connection, actor string) error {
	changed, err := change(ctx, tx, `UPDATE connections SET status = $1 WHERE id = $2 AND status = $3`, Archived, c.ID, Active)
	if !changed {
		return err
	}
	return record(ctx, tx, Event{Type: ConnectionArchived, Actor: actor, ConnectionID: c.ID, Table: c.Table})
}

// TableDropped archives the table's connection, and discards the originals that were loaded into it.
func (db *DB) TableDropped(ctx context.Context, table, actor string) error {
	return db.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE uploads SET status = $1 WHERE status = $2 AND job_id IN (SELECT id FROM jobs WHERE table_name = $3 AND warehouse = $4)`,
			discarded, Imported, table, db.warehouse)
		if err != nil {
			return err
		}
		c, err := db.connectionOf(ctx, tx, table)
		if c == nil {
			return err
		}
		return archive(ctx, tx, c, actor)
	})
}

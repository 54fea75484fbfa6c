package mysql

import (
	"context"
	"errors"
	"time"

	wire "github.com/go-sql-driver/mysql"

	"lading/internal/backoff"
	"lading/internal/report"
	"lading/internal/source/database"
)

// Begin implements database.Source. The server cannot hand a snapshot from one
// connection to another, so several take theirs while the table is locked
// against writes. Where that lock cannot be had at once, one reads alone.
func (db *DB) Begin(ctx context.Context, request database.Request) (database.Snapshot, error) {
	snapshot, err := db.begin(ctx, request, nil)
	if err != nil {
		return nil, err
	}
	return snapshot, nil
}

// begin fills in any position with where the table's changes since the snapshot start. That cannot do without the lock.
func (db *DB) begin(ctx context.Context, request database.Request, position *place) (_ *database.Sessions, err error) {
	if request, err = request.Checked(); err != nil {
		return nil, err
	}
	outline, err := db.relation(ctx, request)
	if err != nil {
		return nil, err
	}
	lead, err := db.connect(ctx)
	if err != nil {
		return nil, err
	}
	conns := []conn{lead}
	defer func() {
		if err != nil {
			closeAll(conns)
		}
	}()
	p := &plan{request: request}
	if err := p.split(ctx, lead, outline); err != nil {
		return nil, err
	}
	for len(conns) < min(request.Workers, len(p.bounds)+1) {
		other, err := db.connect(ctx)
		if err != nil {
			break // the server has no connection to spare
		}
		conns = append(conns, other)
	}

	var lock *conn
	if len(conns) > 1 || position != nil {
		if lock, err = db.lock(ctx, outline.from, position != nil); err != nil && position != nil {
			return nil, err
		} else if err != nil {
			closeAll(conns[1:])
			conns = conns[:1]
		}
	}
	taken, err := start(ctx, conns, position)
	if lock != nil {
		// Only an answer shows that the lock's connection, and so the lock, lasted.
		if unlocking := lock.run(ctx, "UNLOCK TABLES"); err == nil {
			err = unlocking
		}
		lock.Close()
	}
	if err != nil {
		return nil, err
	}

	// Each opens the table now, or DDL queued behind the first would hold up the rest.
	for _, c := range conns[1:] {
		if _, err := c.query(ctx, "SELECT 1 FROM "+outline.from+" LIMIT 0"); err != nil {
			return nil, err
		}
	}
	if p.relation, err = db.describe(ctx, lead, request); err != nil {
		return nil, err
	}
	if len(conns) == 1 {
		p.bounds = nil
	}
	snapshot := &database.Sessions{Request: request, Shape: &p.relation.Description, Taken: taken, Pieces: len(p.bounds) + 1}
	for _, c := range conns {
		snapshot.All = append(snapshot.All, session{c, p})
	}
	return snapshot, nil
}

func closeAll(conns []conn) {
	for _, c := range conns {
		c.Close()
	}
}

// lock returns a connection that holds off writes to a table. Writers queue
// behind the wait for it, so that is kept to a second at a time.
func (db *DB) lock(ctx context.Context, table string, insist bool) (*conn, error) {
	const attempts = 15
	c, err := db.connect(ctx)
	if err != nil {
		return nil, err
	}
	// With autocommit on, InnoDB itself takes no lock, and does not wait for open transactions.
	if err = c.run(ctx, "SET autocommit = 0, innodb_table_locks = 1, lock_wait_timeout = 1, innodb_lock_wait_timeout = 1"); err == nil {
		err = c.run(ctx, "LOCK TABLES "+table+" READ")
	}
	for attempt := 1; insist && errorNumber(err) == errLockWait && attempt < attempts; attempt++ {
		_ = backoff.Sleep(ctx, time.Second) // the statement fails with the context too
		err = c.run(ctx, "LOCK TABLES "+table+" READ")
	}
	if err != nil {
		c.Close()
		if answer := (*wire.MySQLError)(nil); errors.As(err, &answer) {
			err = report.Passing.Errorf("source_locked", "cannot hold off writes to %s for a moment: %w", table, answer).
				Try("grant the user LOCK TABLES, and run the command when no long transaction is writing to the table")
		}
		return nil, err
	}
	return &c, nil
}

// start takes a snapshot on each connection, and then reads the clock and any position.
func start(ctx context.Context, conns []conn, position *place) (time.Time, error) {
	for _, c := range conns {
		if err := c.run(ctx, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"); err != nil {
			return time.Time{}, err
		}
	}
	if position != nil {
		var err error
		if *position, _, _, err = conns[0].logEnd(ctx); err != nil {
			return time.Time{}, err
		}
	}
	return conns[0].clock(ctx)
}

func (c conn) clock(ctx context.Context) (time.Time, error) {
	clock, err := c.query(ctx, "SELECT UTC_TIMESTAMP(6)")
	if err != nil {
		return time.Time{}, err
	}
	return time.Parse(time.DateTime, clock[0][0])
}

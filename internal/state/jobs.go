package state

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"
)

// JobStatus is how far a job has come.
type JobStatus string

// The statuses of a job. The last three are final.
const (
	Queued    JobStatus = "QUEUED"
	Running   JobStatus = "RUNNING"
	Completed JobStatus = "COMPLETED"
	Failed    JobStatus = "FAILED"
	Cancelled JobStatus = "CANCELLED"
)

// Job is one import of an upload. Its ID is also its load's id in the table's
// ledger, which is how an attempt knows that an earlier one landed.
type Job struct {
	ID, UploadID, Table string
	// Spec and Ending are JSON, which is the package jobs' to read.
	Spec, Ending string
	// Settings are the upload's as they were sent. A job with no Spec has only
	// these, and a Result in place of an Ending. Both are the API's to read.
	Settings, Result    string
	Actor, ConnectionID string
	// Appends says that the job only adds rows. Any other runs alone on its table, in the order of submission.
	Appends bool
	Status  JobStatus
	// Attempts counts the times that a server took the job up.
	Attempts int
	// Crashes counts the attempts that never returned, on a server that had not been told to stop.
	Crashes               int
	Cancelling            bool
	BytesDone, BytesTotal int64
	CreatedAt, FinishedAt time.Time

	// delivery is the River job that may run this one. Any other has been superseded.
	// It is 0 while the job waits for earlier ones on its table.
	delivery int64
}

const selectJobs = `SELECT id, upload_id, table_name, spec, ending, settings, result, actor, connection_id, appends,
	status, attempts, crashes, cancelling, bytes_done, bytes_total, created_at, finished_at, delivery FROM jobs WHERE`

func (j *Job) fields() []any {
	return []any{
		&j.ID, &j.UploadID, &j.Table, &j.Spec, &j.Ending, &j.Settings, &j.Result, &j.Actor, &j.ConnectionID, &j.Appends,
		&j.Status, &j.Attempts, &j.Crashes, &j.Cancelling, &j.BytesDone, &j.BytesTotal,
		instant{&j.CreatedAt}, instant{&j.FinishedAt}, &j.delivery,
	}
}

// Ended reports whether the job's status is final.
func (j *Job) Ended() bool { return j.Status != Queued && j.Status != Running }

// Job returns a job of the warehouse, or an error with the code no_such_job.
func (db *DB) Job(ctx context.Context, id string) (*Job, error) { return db.job(ctx, db.sql, id) }

func (db *DB) job(ctx context.Context, q querier, id string) (*Job, error) {
	return byID(ctx, q, (*Job).fields, selectJobs+` warehouse = $2 AND`, "job", id, db.warehouse)
}

// Jobs lists jobs, newest first. If given, status keeps to those that have it and before to those older than a job.
func (db *DB) Jobs(ctx context.Context, status JobStatus, before string, limit int) ([]Job, error) {
	return all(ctx, db.sql, (*Job).fields, selectJobs+` warehouse = $1 AND ($2 = '' OR status = $2) AND ($3 = '' OR id < $3) ORDER BY id DESC LIMIT $4`,
		db.warehouse, status, storable(before), limit)
}

// CountJobs counts the jobs with a status, on every server of the warehouse.
func (db *DB) CountJobs(ctx context.Context, status JobStatus) (n int64, err error) {
	err = db.sql.QueryRowContext(ctx, `SELECT count(*) FROM jobs WHERE status = $1 AND warehouse = $2`, status, db.warehouse).Scan(&n)
	return n, err
}

// Outcome is how a job ended.
type Outcome struct {
	Status JobStatus
	Ending string
	// Event is recorded with its job, table and connection filled in. The type
	// FileUploadRecorded means that the upload's rows are in the table.
	Event Event
	// Made says that the load made the table.
	Made bool
	// Name and Description, unless empty, go to the table's connection.
	Name, Description string
	// Replaced says that the upload's rows took the place of all others.
	Replaced bool
}

// errSuperseded means that the job has ended, or was handed to another server.
var errSuperseded = errors.New("the job is no longer this server's")

// finish stores everything that follows from an outcome, at once and only once.
func (db *DB) finish(ctx context.Context, j *Job, o Outcome) error {
	return db.transact(ctx, func(tx *sql.Tx) error {
		ours, err := change(ctx, tx, `UPDATE jobs SET status = $1, ending = $2, finished_at = $3
			WHERE id = $4 AND delivery = $5 AND status = $6`,
			o.Status, o.Ending, now(), j.ID, j.delivery, j.Status)
		if err != nil {
			return err
		} else if !ours {
			return errSuperseded
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM connections WHERE first_load = $1 AND status = $2`, j.ID, reserved); err != nil {
			return err
		}
		status, connection := Uploaded, j.ConnectionID
		if o.Event.Type == FileUploadRecorded {
			status = Imported
			if connection, err = db.landed(ctx, tx, j, o); err != nil {
				return err
			}
		}
		// The time spent importing does not count towards the upload's expiry.
		_, err = tx.ExecContext(ctx, `UPDATE uploads SET status = $1, expires_at = expires_at + $2 WHERE id = $3`, status, now()-stamp(j.CreatedAt), j.UploadID)
		if err != nil {
			return err
		}
		o.Event.JobID, o.Event.Table, o.Event.ConnectionID = j.ID, j.Table, connection
		return record(ctx, tx, o.Event)
	})
}

// landed brings the table's connection up to date with a load, and returns its id if there is one.
func (db *DB) landed(ctx context.Context, tx *sql.Tx, j *Job, o Outcome) (string, error) {
	u, err := upload(ctx, tx, j.UploadID)
	if err != nil {
		return "", err
	}
	var c *Connection
	if o.Made {
		c, err = db.connectTable(ctx, tx, j, u, Connection{Name: o.Name, Description: o.Description})
	} else if c, err = db.connectionOf(ctx, tx, j.Table); c != nil {
		// The job held the name, so that only another job on this table can have it.
		if _, err = db.describe(ctx, tx, c.ID, cmp.Or(o.Name, c.Name), cmp.Or(o.Description, c.Description)); err == nil && o.Replaced {
			err = setOriginal(ctx, tx, c.ID, u, time.Now())
		}
	}
	if c == nil || err != nil {
		return "", err
	}
	if _, err := tx.ExecContext(ctx, `UPDATE jobs SET connection_id = $1 WHERE id = $2`, c.ID, j.ID); err != nil {
		return "", err
	}
	_, err = tx.ExecContext(ctx, `UPDATE events SET connection_id = $1 WHERE upload_id = $2 AND connection_id = ''`, c.ID, u.ID)
	return c.ID, err
}

// Cancel asks a job to stop. One that no server has yet taken up ends at once,
// with the given outcome. Any other is left to its server, since it may have landed.
func (db *DB) Cancel(ctx context.Context, id string, unstarted Outcome) error {
	if _, err := db.sql.ExecContext(ctx, `UPDATE jobs SET cancelling = TRUE WHERE id = $1 AND finished_at = 0`, id); err != nil {
		return err
	}
	j, err := db.Job(ctx, id)
	if err != nil || j.Status != Queued || j.Attempts > 0 {
		return err
	}
	if err := db.finish(ctx, j, unstarted); !errors.Is(err, errSuperseded) {
		return err
	}
	return nil
}

package state

import (
	"context"
	"database/sql"
	"time"

	"lading/internal/report"
)

// UploadStatus is how far an upload has come.
type UploadStatus string

// The statuses of an upload. An import that loads nothing leads back to Uploaded.
const (
	Uploading UploadStatus = "UPLOADING"
	Uploaded  UploadStatus = "UPLOADED"
	Importing UploadStatus = "IMPORTING"
	Imported  UploadStatus = "IMPORTED"
	// discarded uploads are seen by nobody, and wait for their bytes to be removed.
	discarded UploadStatus = "DISCARDED"
)

// UnknownSize is the size of an upload that ends when its stream does.
const UnknownSize = -1

// Upload is a file that was sent, or is being sent, to the server.
type Upload struct {
	ID, Name       string
	Status         UploadStatus
	Size, Received int64
	// HashState resumes the SHA-256 of the bytes received.
	HashState      string
	SHA256, Format string
	// Settings is JSON, which is the API's to read.
	Settings string
	// JobID is that of the latest import.
	JobID     string
	CreatedAt time.Time
	// ExpiresAt counts only while the upload is Uploading or Uploaded.
	ExpiresAt time.Time
}

const selectUploads = `SELECT id, name, status, size, received, hash_state, sha256, format, settings, job_id, created_at, expires_at
	FROM uploads WHERE status <> 'DISCARDED' AND`

func (u *Upload) fields() []any {
	return []any{&u.ID, &u.Name, &u.Status, &u.Size, &u.Received, &u.HashState, &u.SHA256, &u.Format, &u.Settings, &u.JobID,
		instant{&u.CreatedAt}, instant{&u.ExpiresAt}}
}

// Part is a run of an upload's bytes, stored as one object.
type Part struct {
	Start, Size int64
	Object      string
}

// CreateUpload records an upload before its first byte, unless the id has one already.
func (db *DB) CreateUpload(ctx context.Context, id, name string, size int64, expires time.Time) (*Upload, error) {
	_, err := db.sql.ExecContext(ctx, `INSERT INTO uploads (id, name, status, size, created_at, expires_at) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
		id, storable(name), Uploading, size, now(), stamp(expires))
	if err != nil {
		return nil, err
	}
	return db.Upload(ctx, id)
}

// Upload returns an upload, or an error with the code no_such_file.
func (db *DB) Upload(ctx context.Context, id string) (*Upload, error) {
	return upload(ctx, db.sql, id)
}

func upload(ctx context.Context, q querier, id string) (*Upload, error) {
	return byID(ctx, q, (*Upload).fields, selectUploads, "file", id)
}

// WaitingUploads lists the newest whole uploads that are not yet imported.
func (db *DB) WaitingUploads(ctx context.Context, limit int) ([]Upload, error) {
	return all(ctx, db.sql, (*Upload).fields, selectUploads+` status IN ($1, $2) ORDER BY id DESC LIMIT $3`, Uploaded, Importing, limit)
}

// AddPart appends a stored part. Of two writers at one offset only the first succeeds, so uploads need no lock.
func (db *DB) AddPart(ctx context.Context, id string, part Part, hashState string, expires time.Time) error {
	return db.transact(ctx, func(tx *sql.Tx) error {
		next, err := change(ctx, tx, `UPDATE uploads SET received = received + $1, hash_state = $2, expires_at = $3 WHERE id = $4 AND received = $5 AND status = $6`,
			part.Size, hashState, stamp(expires), id, part.Start, Uploading)
		if err != nil {
			return err
		}
		if !next {
			return report.Conflict.Errorf("upload_moved", "another request has added to the upload, or discarded it").Try("ask for its offset with HEAD, and go on from there")
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO upload_parts (upload_id, start, size, object) VALUES ($1, $2, $3, $4)`, id, part.Start, part.Size, part.Object)
		return err
	})
}

// Parts lists an upload's parts in order.
func (db *DB) Parts(ctx context.Context, id string) ([]Part, error) {
	return all(ctx, db.sql, func(p *Part) []any { return []any{&p.Start, &p.Size, &p.Object} },
		`SELECT start, size, object FROM upload_parts WHERE upload_id = $1 ORDER BY start`, id)
}

// FinishUpload stores u's hash, format and settings, and makes it Uploaded. The event is recorded only the first time.
func (db *DB) FinishUpload(ctx context.Context, u *Upload, event Event) error {
	return db.transact(ctx, func(tx *sql.Tx) error {
		finished, err := change(ctx, tx, `UPDATE uploads SET status = $1, size = received, hash_state = '', sha256 = $2, format = $3, settings = $4 WHERE id = $5 AND status = $6`,
			Uploaded, u.SHA256, u.Format, u.Settings, u.ID, Uploading)
		if !finished {
			return err
		}
		return record(ctx, tx, event)
	})
}

// SaveSettings stores the settings of an upload that waits for its import.
func (db *DB) SaveSettings(ctx context.Context, id, settings string) error {
	saved, err := change(ctx, db.sql, `UPDATE uploads SET settings = $1 WHERE id = $2 AND status = $3`, settings, id, Uploaded)
	if saved || err != nil {
		return err
	}
	return whyNotWaiting(ctx, db.sql, id)
}

func whyNotWaiting(ctx context.Context, q querier, id string) error {
	switch u, err := upload(ctx, q, id); {
	case err != nil:
		return err
	case u.Status == Uploading:
		return u.NotReady()
	case u.Status == Imported:
		return report.Conflict.Errorf("file_in_use", "the file has been imported").Try("upload it again to load it in another way")
	}
	return report.Conflict.Errorf("file_in_use", "the file is being imported").Try("wait for its job to end, or cancel it")
}

// NotReady is the error for using an upload that is still Uploading.
func (u *Upload) NotReady() error {
	return report.Conflict.Errorf("file_not_ready", "only %s of the file have arrived", report.Count(u.Received, "byte")).Try("finish the upload first")
}

// DiscardUpload gives up an upload, unless a job or an active connection needs it.
func (db *DB) DiscardUpload(ctx context.Context, id string) error {
	done, err := change(ctx, db.sql, `UPDATE uploads SET status = $1 WHERE id = $2 AND status NOT IN ($1, $3)
		AND NOT EXISTS (SELECT 1 FROM connections WHERE upload_id = $2 AND status = $4)`, discarded, storable(id), Importing, Active)
	if done || err != nil {
		return err
	}
	if u, err := db.Upload(ctx, id); err == nil && u.Status == Imported {
		return report.Conflict.Errorf("file_in_use", "the file is the original of an active connection").Try("archive the connection or drop its table first")
	}
	return whyNotWaiting(ctx, db.sql, id)
}

// Unwanted discards the uploads that have expired, and lists all whose bytes are to be removed.
func (db *DB) Unwanted(ctx context.Context) ([]string, error) {
	_, err := db.sql.ExecContext(ctx, `UPDATE uploads SET status = $1 WHERE status IN ($2, $3) AND expires_at < $4`, discarded, Uploading, Uploaded, now())
	if err != nil {
		return nil, err
	}
	return all(ctx, db.sql, alone[string], `SELECT id FROM uploads WHERE status = $1`, discarded)
}

// ForgetUpload deletes a discarded upload's record, once its bytes are gone.
func (db *DB) ForgetUpload(ctx context.Context, id string) error {
	_, err := db.sql.ExecContext(ctx, `DELETE FROM uploads WHERE id = $1 AND status = $2`, id, discarded)
	return err
}

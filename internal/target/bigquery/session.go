package bigquery

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	bq "cloud.google.com/go/bigquery"

	"lading/internal/target/remote"
)

// guardFailed is the message with which a transaction's guard ends it.
const guardFailed = "LADING_CONFLICT"

var _ remote.Optimistic = (*session)(nil)

// session implements remote.Optimistic. BigQuery keeps nothing between its jobs.
type session struct {
	*project
	// landing is the quoted name of the table that Land made.
	landing string
}

func (s *session) query(statement string) work {
	// A table that is copied onto itself twice has its values converted twice.
	once := strings.HasPrefix(statement, "BEGIN ") || strings.HasPrefix(statement, "CREATE OR REPLACE TABLE ")
	return work{id: rand.Text(), limit: s.patience, once: once, start: func(ctx context.Context, id bq.JobIDConfig) (*bq.Job, error) {
		query := s.client.Query(statement)
		query.JobIDConfig, query.DisableQueryCache = id, true
		return query.Run(ctx)
	}}
}

// Query implements remote.Session.
func (s *session) Query(ctx context.Context, statement string) (rows [][]*string, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if s.dryRun != nil {
		_, err := fmt.Fprintf(s.dryRun, "%s;\n", statement)
		return nil, err
	}
	verb, _, _ := strings.Cut(statement, " ")
	job, err := s.retry(ctx, s.query(statement))
	if err == nil && verb == "SELECT" {
		rows, err = call(ctx, s.project, s.patience, func(ctx context.Context) ([][]*string, error) { return fetch(ctx, job) })
	}
	if err != nil {
		return nil, failure(ctx, "carry out a "+verb+" statement", err)
	}
	return rows, nil
}

func fetch(ctx context.Context, job *bq.Job) (rows [][]*string, err error) {
	err = readRows(ctx, job, func(row []*string) bool {
		rows = append(rows, row)
		return true
	})
	return rows, err
}

// Transact implements remote.Session, with one script. BigQuery rolls back a script that
// fails, and of two transactions that update the same table it aborts one.
func (s *session) Transact(ctx context.Context, t remote.Transaction) error {
	guard := fmt.Sprintf("SELECT IF((%s) = 0, 0, ERROR('%s'))", t.Guard, guardFailed)
	script := strings.Join(slices.Concat([]string{"BEGIN TRANSACTION", t.Lock, guard}, t.Statements, []string{"COMMIT TRANSACTION"}), ";\n")
	if ctx.Err() != nil || s.dryRun != nil {
		_, err := s.Query(ctx, script)
		return err
	}
	ctx = context.WithoutCancel(ctx)
	_, err := s.run(ctx, s.query(script), 1)
	failed, ended := errors.AsType[*bq.Error](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, remote.ErrUnsure):
	case rationed(err), ended && (strings.Contains(failed.Message, guardFailed) || strings.Contains(failed.Message, "due to concurrent update")):
		return remote.ErrConflict
	}
	return failure(ctx, "commit the load", err)
}

// Close implements remote.Session. A landing table that it fails to drop expires.
func (s *session) Close(ctx context.Context) {
	if s.landing != "" {
		ctx, cancel := context.WithTimeout(ctx, tidyLimit)
		defer cancel()
		_, _ = s.Query(ctx, "DROP TABLE IF EXISTS "+s.landing)
	}
}

package bigquery

import (
	"context"
	"errors"
	"fmt"
	"iter"

	bq "cloud.google.com/go/bigquery"
	"google.golang.org/api/iterator"

	"lading/internal/schema"
)

// Rows implements remote.Session.
func (s *session) Rows(ctx context.Context, query string) iter.Seq2[[]*string, error] {
	return func(yield func([]*string, error) bool) {
		if s.dryRun != nil {
			return
		}
		job, err := s.retry(ctx, s.query(query))
		if err == nil {
			err = readRows(ctx, job, func(row []*string) bool { return yield(row, nil) })
		}
		if err != nil {
			yield(nil, failure(ctx, "carry out a SELECT statement", err))
		}
	}
}

// readRows gives each row of a job's result to take, until that returns false.
func readRows(ctx context.Context, job *bq.Job, take func([]*string) bool) error {
	result, err := job.Read(ctx)
	if err != nil {
		return err
	}
	for {
		var values []bq.Value
		if err := result.Next(&values); errors.Is(err, iterator.Done) {
			return nil
		} else if err != nil {
			return err
		}
		row := make([]*string, len(values))
		for i, value := range values {
			if value != nil {
				row[i] = new(fmt.Sprint(value))
			}
		}
		if !take(row) {
			return nil
		}
	}
}

// Count implements remote.Counter, from the table's description. That is free, and a table that
// requires a partition filter gives it too. Only rows that others are still streaming are estimated.
func (s *session) Count(ctx context.Context, table schema.TableName, _ string) (rows int64, exact bool, err error) {
	found, err := s.metadata(ctx, table)
	switch {
	case found == nil:
		return 0, true, err
	case found.StreamingBuffer != nil:
		return max(int64(found.NumRows+found.StreamingBuffer.EstimatedRows), 1), false, nil
	}
	return int64(found.NumRows), true, nil
}

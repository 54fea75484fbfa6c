// Package publish holds the policies under which rows land in a table, whether they come
// from a file or a database: what to do after losing a race, and where the columns differ.
package publish

import (
	"context"
	"errors"
	"time"

	"lading/internal/backoff"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target"
)

// mostAttempts bounds how often a change starts over because others changed the table under it.
const mostAttempts = 20

var pauses = backoff.Pauses{First: 2 * time.Millisecond, Longest: time.Second / 4, Random: true}

// Retry makes attempts at a change until one ends in anything but target.ErrStale.
// Each must start from a fresh description of the table.
func Retry(ctx context.Context, table schema.TableName, attempt func() error) error {
	for try := range mostAttempts {
		if err := attempt(); !errors.Is(err, target.ErrStale) {
			return err
		}
		if err := pauses.Wait(ctx, try); err != nil {
			return err
		}
	}
	return report.Passing.Errorf("conflict", "table %s changed during each of %d tries", table, mostAttempts).
		Try("try again when the table is less busy")
}

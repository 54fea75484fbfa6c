package replicate

import (
	"context"
	"slices"
	"time"

	"lading/internal/backoff"
	"lading/internal/report"
	"lading/internal/source/database"
	"lading/internal/tables"
	"lading/internal/target"
)

const (
	// longestIdle is the most time between two loads that only move the position. The
	// wait doubles up to it, since each such load is a commit, and may wake a warehouse.
	longestIdle = 15 * time.Minute
	// longestRetry is the most time between two tries at a source that cannot be reached.
	longestRetry = time.Minute
	// Old versions are collected so often, and their files then stay so long, for queries still reading them.
	collectEvery = 15 * time.Minute
	collectGrace = time.Hour
)

// follower is the state of a Follow between its rounds.
type follower struct {
	*Exporter
	every time.Duration
	// capture is nil while there is no connection.
	capture *capture
	// The position is next stored, even without a change, once idle has passed since loaded.
	idle              time.Duration
	loaded, collected time.Time
}

// Follow is Sync for change capture, again and again until ctx ends or an error
// needs the user. It shows the receipt of the first round, and of each that has
// something to tell. Once a round has worked, it waits for a source that is lost.
func (x *Exporter) Follow(ctx context.Context, every time.Duration, show func(*Receipt)) {
	f := &follower{Exporter: x, every: every}
	defer f.disconnect()
	var told []report.Note
	pauses := backoff.Pauses{First: every, Longest: max(every, longestRetry)}
	for first, failures := true, 0; ; first = false {
		started, r := time.Now(), x.newReceipt()
		switch err := f.round(ctx, r); {
		case ctx.Err() != nil && err != nil:
			return
		case err == nil:
			failures, x.Restart = 0, false
		case first || !database.Away(err):
			show(r.end(err))
			return
		default:
			f.disconnect()
			failures++
			r.note(report.Warnf("source_unreachable", "Trying again in %s: %s.",
				pauses.After(failures), report.From(err).ProblemText()))
		}
		notes := r.Notes
		r.Notes = slices.DeleteFunc(slices.Clone(notes), func(n report.Note) bool { return slices.ContainsFunc(told, n.Equal) })
		if told = notes; first || r.Status == Loaded || len(r.Notes) > 0 {
			show(r)
		}
		if backoff.Sleep(ctx, pauses.After(failures)-time.Since(started)) != nil {
			return
		}
	}
}

func (f *follower) disconnect() {
	if f.capture != nil {
		f.capture.close()
	}
	f.capture = nil
}

func (f *follower) round(ctx context.Context, r *Receipt) (err error) {
	fresh := f.capture == nil
	if fresh {
		if f.capture, err = f.startCapture(ctx, r, true); err != nil {
			return err
		}
	}
	c := f.capture
	before := c.latest
	if err := c.extract(ctx, r, time.Since(f.loaded) >= f.idle); err != nil || c.latest == before && !fresh {
		return err
	}
	if f.loaded, f.idle = time.Now(), min(max(2*f.idle, f.every), longestIdle); r.Status == Extracted {
		f.idle = f.every
	}
	if err := c.load(ctx, r); err != nil {
		return err
	}
	if err := f.tidy(ctx, c.state.tables); err != nil && ctx.Err() == nil {
		r.note(report.Warnf("tidy_failed", "Small files and old versions were not all tidied away: %s.",
			report.From(err).ProblemText()))
	}
	return nil
}

func (f *follower) tidy(ctx context.Context, service *tables.Service) error {
	var policy *target.Retention
	if time.Since(f.collected) >= collectEvery {
		policy, f.collected = &target.Retention{Grace: collectGrace}, time.Now()
	}
	err := service.Tidy(ctx, f.stored(), f.Actor, policy)
	if err == nil && f.Materialize {
		err = service.Tidy(ctx, f.Table, f.Actor, policy)
	}
	return err
}

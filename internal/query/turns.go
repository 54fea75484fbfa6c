package query

import (
	"cmp"
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"lading/internal/report"
)

// The defaults for NewTurns.
const (
	DefaultMaxConcurrent = 4
	DefaultTimeout       = time.Minute
)

// stallLimit is how long a caller may sit on one batch while holding a turn.
const stallLimit = 5 * time.Minute

// Turns bounds how many queries an engine runs at once, and for how long.
type Turns struct {
	running chan struct{}
	timeout time.Duration
}

// NewTurns takes zero for a default. The timeout counts the time that a query
// keeps its caller waiting, so that a slow download of a quick query is not cut.
func NewTurns(maxConcurrent int, timeout time.Duration) *Turns {
	return &Turns{make(chan struct{}, cmp.Or(maxConcurrent, DefaultMaxConcurrent)), cmp.Or(timeout, DefaultTimeout)}
}

// Run waits for a turn, and then calls start with a context that ends when the
// time is up. The turn lasts until then, or until the result is closed.
func (t *Turns) Run(ctx context.Context, limit int64, start func(context.Context) (*Result, error)) (*Result, error) {
	select {
	case t.running <- struct{}{}:
	case <-ctx.Done():
		return nil, Stopped(ctx)
	case <-time.After(t.timeout):
		return nil, report.Passing.Errorf("query_busy", "the query waited %s for its turn; at most %d run at once", t.timeout, cap(t.running)).
			Try("send it again later, or raise query.max_concurrent in the config file")
	}
	ctx, cancel := context.WithCancelCause(ctx)
	context.AfterFunc(ctx, func() { <-t.running })
	clock := &clock{left: t.timeout, timeout: t.timeout, cancel: cancel}

	clock.resume()
	result, err := start(ctx)
	if err != nil {
		clock.stop()
		return nil, err
	}
	clock.pause()
	next := func() (arrow.RecordBatch, error) {
		clock.resume()
		defer clock.pause()
		return result.next()
	}
	timed := NewResult(result.Columns, limit, next, func() {
		result.Close()
		clock.stop()
	})
	timed.AsText = result.AsText
	return timed, nil
}

// clock runs while the engine works, and times the caller while it does not.
type clock struct {
	left, timeout time.Duration
	since         time.Time
	timer         *time.Timer
	cancel        context.CancelCauseFunc
}

func (c *clock) resume() {
	c.since = time.Now()
	c.set(c.left, func() {
		c.cancel(report.Passing.Errorf("query_timeout", "the query ran for longer than the limit of %s", c.timeout).
			Try("ask for less, or raise query.timeout in the config file"))
	})
}

func (c *clock) pause() {
	c.left -= time.Since(c.since)
	c.set(stallLimit, func() {
		c.cancel(report.Passing.Errorf("query_timeout", "the query's rows were left unread for %s", stallLimit).Try("read them as they come"))
	})
}

func (c *clock) set(after time.Duration, expire func()) {
	if c.timer != nil {
		c.timer.Stop()
	}
	if c.timer = time.AfterFunc(after, expire); after <= 0 {
		expire() // the timer might be stopped again before it fires
	}
}

func (c *clock) stop() {
	c.timer.Stop()
	c.cancel(nil)
}

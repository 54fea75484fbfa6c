// Package backoff spaces out the tries of something that may work later.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

// Pauses is a series of pauses, each twice as long as the one before.
type Pauses struct {
	// First must be more than 0, and Longest at least as long.
	First, Longest time.Duration
	// Random cuts each pause short by chance, so that rivals who failed together do not try again together.
	Random bool
}

// After returns the pause that follows a try. The first try is number 0.
func (p Pauses) After(try int) time.Duration {
	pause := p.Longest
	if p.First <= p.Longest>>try {
		pause = p.First << try
	}
	if p.Random {
		return rand.N(pause)
	}
	return pause
}

// Wait sleeps for the pause that follows a try.
func (p Pauses) Wait(ctx context.Context, try int) error { return Sleep(ctx, p.After(try)) }

// Sleep returns after the pause, or with the context's error as soon as it has one.
func Sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
	return ctx.Err()
}

package backoff

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestPausesDoubleUpToTheLongest(t *testing.T) {
	t.Parallel()
	pauses := Pauses{First: 3 * time.Second, Longest: 20 * time.Second}
	for try, seconds := range map[int]time.Duration{0: 3, 1: 6, 2: 12, 3: 20, 40: 20, 64: 20, 1 << 30: 20} {
		if got := pauses.After(try); got != seconds*time.Second {
			t.Errorf("after try %d the pause is %s, want %d s", try, got, seconds)
		}
	}
}

func TestRandomPausesDifferAndAreNoLonger(t *testing.T) {
	t.Parallel()
	pauses, seen := Pauses{First: time.Second, Longest: time.Minute, Random: true}, map[time.Duration]bool{}
	for range 100 {
		pause := pauses.After(2)
		if pause < 0 || pause > 4*time.Second {
			t.Fatalf("the pause is %s", pause)
		}
		seen[pause] = true
	}
	if len(seen) == 1 {
		t.Error("all the pauses are the same")
	}
}

func TestWaitEndsWithItsContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	if err := Sleep(ctx, 0); err != nil {
		t.Fatal(err)
	}
	cancel()
	if err := (Pauses{First: time.Hour, Longest: time.Hour}).Wait(ctx, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

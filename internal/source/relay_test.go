package source

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// script is an input of numbered chunks. Each step calls fault, and takes a seeded while on the bubble's clock.
type script struct {
	chunks    int
	fault     func(step string, chunk int) error
	next      int
	delivered []int
	workers   int

	working, mostWorking atomic.Int32
}

type scripted struct {
	*script
	chunk int
}

func (s *script) run(ctx context.Context, workers int) error {
	return Relay(ctx, workers, func() Worker {
		s.workers++
		return &scripted{script: s}
	})
}

func (w *scripted) Take() (bool, error) {
	w.chunk = w.next
	w.next++
	return w.chunk < w.chunks, w.fault("take", w.chunk)
}

func (w *scripted) Work() error {
	if now := w.working.Add(1); now > w.mostWorking.Load() {
		w.mostWorking.Store(now)
	}
	defer w.working.Add(-1)
	time.Sleep(time.Duration(1 + rand.New(rand.NewPCG(uint64(w.chunk), 0)).IntN(1000)))
	return w.fault("work", w.chunk)
}

func (w *scripted) Deliver() error {
	if err := w.fault("deliver", w.chunk); err != nil {
		return err
	}
	w.delivered = append(w.delivered, w.chunk)
	return nil
}

func (s *script) expectFirst(t *testing.T, count int) {
	t.Helper()
	want := make([]int, count)
	for i := range want {
		want[i] = i
	}
	if !slices.Equal(s.delivered, want) {
		t.Errorf("delivered %v, want the first %d in order", s.delivered, count)
	}
}

// forWorkers runs each test in a bubble, which fails if a goroutine is left behind.
func forWorkers(t *testing.T, test func(t *testing.T, workers int)) {
	for _, workers := range []int{0, 1, 2, 7} {
		t.Run(fmt.Sprint(workers, " workers"), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, workers) })
		})
	}
}

func TestRelayDeliversInOrder(t *testing.T) {
	forWorkers(t, func(t *testing.T, workers int) {
		for _, chunks := range []int{0, 1, 200} {
			s := &script{chunks: chunks, fault: func(string, int) error { return nil }}
			if err := s.run(t.Context(), workers); err != nil {
				t.Fatal(err)
			}
			s.expectFirst(t, chunks)
			if s.workers > min(max(workers, 1), chunks+1) || chunks == 200 && workers > 1 && s.mostWorking.Load() < 2 {
				t.Errorf("%d chunks made %d workers, of which %d worked at once", chunks, s.workers, s.mostWorking.Load())
			}
		}
	})
}

func TestRelayReturnsTheEarliestFailure(t *testing.T) {
	steps, earliest := []string{"take", "work", "deliver"}, errors.New("earliest")
	forWorkers(t, func(t *testing.T, workers int) {
		for i := range 9 * 10 {
			first, later, at := steps[i%3], steps[i/3%3], i/9
			s := &script{chunks: 100, fault: func(step string, chunk int) error {
				if step == first && chunk == at {
					return earliest
				} else if step == later && chunk > at {
					return errors.New("later")
				}
				return nil
			}}
			if err := s.run(t.Context(), workers); !errors.Is(err, earliest) || s.next > at+1+workers {
				t.Errorf("%s of chunk %d: got %v after taking %d", first, at, err, s.next)
			}
			s.expectFirst(t, at)
		}
	})
}

func TestRelayStopsWhenCancelled(t *testing.T) {
	forWorkers(t, func(t *testing.T, workers int) {
		ctx, cancel := context.WithCancelCause(t.Context())
		cause := errors.New("interrupted")
		s := &script{chunks: 1000, fault: func(step string, chunk int) error {
			if step == "take" && chunk == 20 {
				cancel(cause)
			}
			return nil
		}}
		if err := s.run(ctx, workers); !errors.Is(err, cause) {
			t.Errorf("got %v", err)
		}
		s.expectFirst(t, 21)
	})
}

func TestRelayCatchesPanics(t *testing.T) {
	forWorkers(t, func(t *testing.T, workers int) {
		var fault *Fault
		for _, broken := range []string{"take", "work", "deliver"} {
			s := &script{chunks: 100, fault: func(step string, chunk int) error {
				if step == broken && chunk == 5 {
					panic(step)
				}
				return nil
			}}
			if err := s.run(t.Context(), workers); !errors.As(err, &fault) || fault.Value != broken || !strings.Contains(string(fault.Stack), "scripted") {
				t.Errorf("a panic in %s gives %v", broken, err)
			}
			s.expectFirst(t, 5)
		}
		if err := Relay(t.Context(), workers, func() Worker { panic("new") }); !errors.As(err, &fault) {
			t.Errorf("a panic in making a worker gives %v", err)
		}
	})
}

// swelling is a worker to which every fifth chunk is outsized.
type swelling struct {
	scripted
	spent bool
	t     *testing.T
}

func (w *swelling) Outsized() bool { return w.chunk%5 == 4 }

func (w *swelling) Take() (bool, error) {
	if w.spent {
		w.t.Errorf("the worker of chunk %d was kept", w.chunk)
	}
	return w.scripted.Take()
}

func (w *swelling) Deliver() error {
	w.spent = w.Outsized()
	if w.spent && w.next != w.chunk+1 {
		w.t.Errorf("chunk %d was taken beside chunk %d", w.next-1, w.chunk)
	}
	return w.scripted.Deliver()
}

func TestOutsizedChunkIsTakenAlone(t *testing.T) {
	t.Parallel()
	s := &script{chunks: 22, fault: func(string, int) error { return nil }}
	newWorker := func() Worker { return &swelling{scripted: scripted{script: s}, t: t} }
	if err := Relay(t.Context(), 4, newWorker); err != nil {
		t.Fatal(err)
	}
	s.expectFirst(t, 22)
}

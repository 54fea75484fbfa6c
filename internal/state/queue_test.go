package state

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

type workFunc = func(context.Context, *Job, *atomic.Int64) (Outcome, error)

var made = Outcome{Status: Completed, Ending: "done", Made: true, Event: Event{Type: FileUploadRecorded}}

func succeed(context.Context, *Job, *atomic.Int64) (Outcome, error) { return made, nil }

// newQueue has a lease that never runs out, so only a test abandons a job.
func newQueue(db *DB, work workFunc) *Queue {
	return must(NewQueue(db, QueueConfig{Workers: 2, Lease: time.Hour, Work: work, Log: quiet()}))
}

// run returns what stops the queue and waits for it.
func run(t *testing.T, q *Queue, grace time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = q.Run(ctx, grace) }) // it reports a grace that was too short for River
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func submit(t *testing.T, q *Queue, table, connectionName string) (*Job, error) {
	u := must(q.db.CreateUpload(t.Context(), NewID(), table+".csv", 0, time.Now().Add(time.Hour)))
	check(q.db.FinishUpload(t.Context(), u, u.Event(FileReceived, "me")))
	return q.Submit(t.Context(), Job{ID: NewID(), UploadID: u.ID, Table: table, Spec: "asked", Appends: true}, connectionName)
}

func until(t *testing.T, db *DB, j *Job, condition func(*Job) bool) *Job {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		j = must(db.Job(t.Context(), j.ID))
		if condition(j) {
			return j
		} else if time.Now().After(deadline) {
			t.Fatalf("gave up waiting, with the job as %+v", j)
		}
	}
}

// abandonUntilEnded lets the lease run out on each attempt that has gone quiet.
func abandonUntilEnded(t *testing.T, q *Queue, j *Job) *Job {
	t.Helper()
	return until(t, q.db, j, func(j *Job) bool {
		must(q.db.sql.Exec(`UPDATE jobs SET heartbeat_at = 0 WHERE status = $1
			AND delivery IN (SELECT id FROM river_job WHERE finalized_at IS NOT NULL)`, Running))
		q.nudge()
		return j.Ended()
	})
}

func landing(t *testing.T, c Config) {
	ctx, db := t.Context(), open(t, c)
	q := newQueue(db, func(context.Context, *Job, *atomic.Int64) (Outcome, error) {
		named := made
		named.Name = "Sales"
		return named, nil
	})
	j := must(submit(t, q, "main.a", "Sales"))
	if again := must(q.Submit(ctx, Job{ID: NewID(), UploadID: j.UploadID, Table: "main.b"}, "")); again.ID != j.ID {
		t.Errorf("one upload has the jobs %s and %s", j.ID, again.ID)
	}
	_, err := submit(t, q, "main.b", "SALES")
	if taken, ok := errors.AsType[*NameTakenError](err); !ok || taken.Suggestion != "SALES (2)" {
		t.Errorf("a name that a waiting job holds gave %v", err)
	}
	run(t, q, time.Minute)
	j = until(t, db, j, (*Job).Ended)
	connection := must(db.Connection(ctx, j.ConnectionID))
	if j.Spec != "asked" || j.Ending != "done" || j.Crashes != 0 || connection.Name != "Sales" || connection.UploadID != j.UploadID {
		t.Errorf("the job is %+v, and its connection %+v", j, connection)
	}
	wantCode(t, db.DiscardUpload(ctx, j.UploadID), "file_in_use")
	check(db.TableDropped(ctx, "main.a", "me"))
	var types []string
	for _, event := range must(db.Events(ctx, connection.ID, "", 9)) {
		types = append(types, event.Type)
	}
	if !slices.Equal(types, []string{ConnectionArchived, FileUploadRecorded, FileReceived}) {
		t.Errorf("the events are %v", types)
	}
}

func unknownOutcome(t *testing.T, c Config) {
	q := newQueue(open(t, c), func(_ context.Context, j *Job, _ *atomic.Int64) (Outcome, error) {
		if j.Attempts == 1 {
			return Outcome{}, errors.New("the catalog did not answer")
		}
		return made, nil
	})
	run(t, q, time.Minute)
	if j := abandonUntilEnded(t, q, must(submit(t, q, "main.a", ""))); j.Attempts != 2 || j.Crashes != 0 {
		t.Errorf("the job is %+v", j)
	}
}

// crashes has a panic stand for the death of the server: either way, Work never returns.
func crashes(t *testing.T, c Config) {
	var together sync.WaitGroup
	together.Add(2)
	var working atomic.Int32
	q := newQueue(open(t, c), func(_ context.Context, j *Job, _ *atomic.Int64) (Outcome, error) {
		working.Add(1)
		defer working.Add(-1)
		if j.Crashes == 0 {
			together.Done()
			together.Wait()
			panic("both die")
		}
		time.Sleep(300 * time.Millisecond) // for the other to join it, if it could
		if working.Load() > 1 {
			t.Error("a job that has crashed does not run alone")
		}
		if j.Table == "main.guilty" && j.Crashes == 1 {
			panic("it dies again")
		}
		return made, nil
	})
	guilty, innocent := must(submit(t, q, "main.guilty", "")), must(submit(t, q, "main.innocent", ""))
	run(t, q, time.Minute)
	guilty, innocent = abandonUntilEnded(t, q, guilty), abandonUntilEnded(t, q, innocent)
	if guilty.Crashes != 2 || innocent.Crashes != 1 {
		t.Errorf("the guilty job has %d crashes, and the innocent one %d", guilty.Crashes, innocent.Crashes)
	}
}

func shutdown(t *testing.T, c Config) {
	db, killed := open(t, c), make(chan struct{})
	q := newQueue(db, func(ctx context.Context, _ *Job, _ *atomic.Int64) (Outcome, error) {
		<-killed
		<-ctx.Done()
		return Outcome{}, ctx.Err()
	})
	j := must(submit(t, q, "main.a", ""))
	stop := run(t, q, 100*time.Millisecond)
	until(t, db, j, func(j *Job) bool { return j.Crashes == 1 })
	stop()
	until(t, db, j, func(j *Job) bool { return j.Crashes == 0 }) // though Work has not returned
	close(killed)

	run(t, newQueue(db, succeed), time.Minute)
	if j = until(t, db, j, (*Job).Ended); j.Status != Completed || j.Crashes != 0 {
		t.Errorf("the next server left the job as %+v", j)
	}
}

func warehouses(t *testing.T, c Config) {
	db := open(t, c)
	ours, theirs := newQueue(db, succeed), newQueue(db.For("s3://other"), succeed)
	waiting := must(submit(t, ours, "main.a", "Same"))
	run(t, theirs, time.Minute)
	done := until(t, theirs.db, must(submit(t, theirs, "main.a", "Same")), (*Job).Ended)
	_, err := theirs.db.Job(t.Context(), waiting.ID)
	wantCode(t, err, "no_such_job")
	_, err = db.Connection(t.Context(), done.ConnectionID)
	wantCode(t, err, "no_such_connection")
	if waiting = must(db.Job(t.Context(), waiting.ID)); waiting.Attempts > 0 {
		t.Errorf("another warehouse's server took the job: %+v", waiting)
	}
}

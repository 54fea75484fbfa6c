package duckdb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"lading/internal/backoff"
	"lading/internal/duck"
	"lading/internal/report"
	"lading/internal/schema"
)

// catalog is the name under which the file is attached. No namespace has a space, so none is mistaken for it.
const catalog = "target file"

// tuning has each row group written as soon as it is full. Each thread would hold five.
const tuning = "SET write_buffer_row_group_count = 1"

// mostThreads bounds memory, since each thread holds a row group while it compresses it.
const mostThreads = 8

// patience is how long another program is given to let go of the file.
const patience = time.Second

// file is the database, which is open only while some session uses it.
//
// DuckDB admits either one process that writes or any number that read. So the file is
// opened for writing only by a session that writes. Others then share that opening.
type file struct {
	// given is the path as the user wrote it, and path is absolute.
	given, path string
	config      duck.Config
	// writing is held by the one session that writes, and entering by a session until it has the file.
	writing, entering *semaphore.Weighted

	// landingMemory is the limit for a load through a landing table, and starved is set once that was too little.
	landingMemory string
	starved       atomic.Bool

	mu   sync.Mutex
	open *opening
}

// opening is the file from when a session opens it until the last has left.
type opening struct {
	db       *duck.Session
	writable bool
	users    int
	// endTurn lets other Lading processes in, after which closed is closed.
	endTurn func()
	closed  chan struct{}
	// provisional is the file's path if the opening made it, until something is committed.
	provisional string
	// memoryLimit is DuckDB's own, once another has taken its place.
	memoryLimit string
}

func newFile(path, temp string) (*file, error) {
	absolute, err := filepath.Abs(path)
	config := duck.Config{TempDir: temp, Threads: min(runtime.GOMAXPROCS(0), mostThreads)}
	return &file{
		given: path, path: absolute, config: config,
		landingMemory: fmt.Sprint(landingMiB+landingMiBPerThread*config.Threads, "MiB"),
		writing:       semaphore.NewWeighted(1), entering: semaphore.NewWeighted(1),
	}, err
}

// enter returns a connection to the file, and what to call in the place of closing it.
func (f *file) enter(ctx context.Context, write bool) (_ *duck.Session, leave func(), err error) {
	endWriting := func() {}
	if write {
		if err := f.writing.Acquire(ctx, 1); err != nil {
			return nil, nil, err
		}
		endWriting = func() { f.writing.Release(1) }
	}
	o, err := f.use(ctx, write)
	if err != nil {
		endWriting()
		return nil, nil, err
	}
	conn, err := o.db.Connect()
	leave = func() {
		if conn != nil {
			conn.Close()
		}
		f.release(o)
		endWriting()
	}
	if err == nil {
		err = conn.Exec("USE " + duck.Ident(catalog))
	}
	if err != nil {
		leave()
		return nil, nil, err
	}
	return conn, leave, nil
}

// use joins the present opening, or makes one. While a writer waits for readers to leave, no more come in.
func (f *file) use(ctx context.Context, write bool) (*opening, error) {
	if err := f.entering.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer f.entering.Release(1)
	present, joined := f.join(write)
	if joined {
		return present, nil
	}
	if present != nil {
		select {
		case <-present.closed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	o, err := f.openAnew(ctx, write)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.open = o
	return o, err
}

// join returns the present opening, if any, and whether it serves.
func (f *file) join(write bool) (_ *opening, joined bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.open == nil || write && !f.open.writable {
		return f.open, false
	}
	f.open.users++
	return f.open, true
}

// keep is for a session that has committed, after which the file must stay.
func (f *file) keep() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.open.provisional = ""
}

func (f *file) release(o *opening) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if o.users--; o.users == 0 {
		o.close()
		f.open = nil
	}
}

// close has DuckDB move what was committed from its log into the file. If that fails, its next opening does it.
func (o *opening) close() {
	if o.db != nil {
		o.db.Close()
	}
	if o.provisional != "" {
		_, _ = os.Remove(o.provisional+".wal"), os.Remove(o.provisional) // or else an empty database stays
	}
	o.endTurn()
	close(o.closed)
}

func (f *file) openAnew(ctx context.Context, write bool) (_ *opening, err error) {
	path := f.path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	o := &opening{writable: write, users: 1, closed: make(chan struct{})}
	if o.endTurn, err = takeTurn(ctx, path); err != nil {
		return nil, err
	}
	if o.db, err = duck.NewSession(context.WithoutCancel(ctx), f.config); err == nil {
		err = o.db.Exec(tuning)
	}
	if err == nil {
		err = f.attach(ctx, o, path)
	}
	if err != nil {
		o.close()
		return nil, err
	}
	return o, nil
}

// attach gives the opening its catalog. To a reader, a file that is not there is an empty database.
func (f *file) attach(ctx context.Context, o *opening, path string) error {
	info, err := os.Stat(path)
	missing := errors.Is(err, fs.ErrNotExist)
	// DuckDB takes no file of 0 bytes, as mktemp makes.
	empty := err == nil && info.Mode().IsRegular() && info.Size() == 0
	switch {
	case err != nil && !missing:
		return f.unusable(err)
	case (missing || empty) && !o.writable:
		return o.db.Exec("ATTACH ':memory:' AS " + duck.Ident(catalog))
	case o.writable && strings.Contains(filepath.Dir(path), "?"):
		// DuckDB would put its log in a folder that is not there.
		return report.Setup.Errorf("database_unusable",
			"DuckDB cannot write to %s, since a folder on its path has a ? in its name", f.given).
			Try("rename that folder, or keep the file elsewhere")
	case empty:
		if err := os.Remove(path); err != nil {
			return f.unusable(err)
		}
	}
	mode := "READ_ONLY"
	if o.writable {
		mode = "READ_WRITE"
	}
	statement := fmt.Sprintf("ATTACH %s AS %s (TYPE duckdb, %s)", duck.Literal(path), duck.Ident(catalog), mode)
	pauses := backoff.Pauses{First: 20 * time.Millisecond, Longest: patience / 4}
	for start, try := time.Now(), 0; ; try++ {
		err := o.db.Exec(statement)
		holder, locked := lockHolder(err)
		switch {
		case err == nil && (missing || empty):
			o.provisional = path
			return nil
		case err == nil:
			return nil
		case !locked:
			return f.unusable(err)
		case time.Since(start) > patience:
			return report.Passing.Errorf("database_locked", "%s has the DuckDB file %s open", holder, f.given).
				Try("close the file there, and try again: DuckDB lets no program write to a file that another has open")
		}
		if err := pauses.Wait(ctx, try); err != nil {
			return err
		}
	}
}

func (f *file) unusable(err error) error {
	return report.Setup.Errorf("database_unusable", "cannot open %s as a DuckDB file: %w", f.given, err).
		Try("check the path, that its folder is there, and that you may write to both")
}

// newFeed is for a session that has entered.
func (f *file) newFeed(columns schema.Schema, groups int) (*duck.Feed, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.open.db.NewFeed(columns, groups)
}

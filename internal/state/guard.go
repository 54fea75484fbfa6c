package state

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"lading/internal/home"
	"lading/internal/report"
)

// guard keeps a state that has lost its tokens from passing for one that never
// had any, whose server lets anyone in. A state with a token has a mark outside
// itself, in the home folder. The mark is made after the token and read before
// the tokens are, so it never stands without one unless that was lost.
type guard struct {
	home *home.Home
	// name is the state's, with no secret in it. It is a path where isFile.
	name   string
	isFile bool

	// opened is the file as it was found, and moved says that it has since been seen to go.
	opened fs.FileInfo
	moved  atomic.Bool
}

const markText = "The server's state has had tokens. While this file is here, Lading will not serve without them.\n"

func (g *guard) markPath() string {
	name := digest(g.name)[:16]
	if g.name == g.home.State() {
		name = "home" // which still holds when the folder is moved
	}
	return filepath.Join(g.home.Guards(), name)
}

func (g *guard) marked() (bool, error) { return exists(g.markPath()) }

func (g *guard) mark() error {
	marked, err := g.marked()
	if marked || err != nil {
		return err
	}
	return g.home.Write(g.markPath(), markText)
}

// adopt looks once at a home's own state, which may be older than the marks. Where
// it is gone but has left traces, nothing says that it had no tokens, so it is marked.
func (g *guard) adopt() error {
	if g.name != g.home.State() {
		return nil
	}
	// The traces come first, since a process that is making the state now adopted the home before it left any.
	uploads, _ := os.ReadDir(g.home.Uploads()) // there may be no such folder
	hasFile, _ := exists(g.name)
	hasLog, _ := exists(g.name + "-wal")
	lost := (len(uploads) > 0 || hasFile || hasLog) && g.fileIsGone()
	record := filepath.Join(g.home.Guards(), "adopted")
	adopted, err := exists(record)
	if adopted || err != nil {
		return err
	}
	if lost {
		if err := g.mark(); err != nil {
			return err
		}
	}
	return g.home.Write(record, "")
}

func (g *guard) fileIsGone() bool {
	info, err := os.Stat(g.name)
	return g.isFile && (errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0)
}

func (g *guard) lost(how string) error {
	return report.Damage.Errorf("state_lost",
		"the server's state, %s, %s, and a server without tokens would let anyone in", g.name, how).
		Try("restore it from a backup; or start afresh, without the old tokens, jobs and connections, with %s; "+
			"or, to serve this machine with no tokens, delete %s",
			report.Run("token", "create", "NAME", "--role", "admin"), g.markPath())
}

func exists(path string) (bool, error) {
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// HasTokens reports whether a token was ever made. Revoked ones count, so that revoking the last opens no door.
func (db *DB) HasTokens(ctx context.Context) (bool, error) {
	token, err := first(ctx, db.sql, (*Token).fields, selectTokens+`LIMIT 1`)
	if token == nil {
		return false, err
	}
	return true, db.guard.mark() // it may have been made on another machine, or before there were marks
}

// CheckInPlace fails for good once the state's file has been deleted, emptied or replaced. SQLite
// would go on with the file that it has open, and miss each token that is made or revoked in another.
func (db *DB) CheckInPlace() error {
	g := db.guard
	if !g.isFile {
		return nil
	}
	now, err := os.Stat(g.name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (now.Size() == 0 || !os.SameFile(now, g.opened)) {
		g.moved.Store(true)
	}
	if g.moved.Load() {
		return report.Passing.Errorf("unavailable", "the server's state was deleted, emptied or replaced while it ran").
			Try("stop the server, restore the state from a backup, and start it again")
	}
	return err
}

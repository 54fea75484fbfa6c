package state

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lading/internal/home"
)

// losses are the ways in which a state's file goes.
var losses = map[string]func(path string){
	"deleted": func(path string) { check(os.Remove(path)) },
	"emptied": func(path string) { check(os.Truncate(path, 0)) },
}

func makeToken(t *testing.T, c Config) {
	db := open(t, c)
	_, _, err := db.CreateToken(t.Context(), "ops", Admin, 0)
	check(err)
	check(db.Close())
}

// wantLost returns the file that the refusal says to delete.
func wantLost(t *testing.T, c Config) (mark string) {
	t.Helper()
	_, err := Open(t.Context(), c)
	wantCode(t, err, "state_lost")
	_, mark, _ = strings.Cut(err.Error(), "no tokens, delete ")
	return mark
}

func lostTokens(t *testing.T, c Config) {
	makeToken(t, c)
	must(open(t, c).sql.Exec(`DELETE FROM tokens`)) // as an older backup would have it
	wantLost(t, c)
	open(t, Config{Home: c.Home, Location: filepath.Join(t.TempDir(), "another.db")})
	c.Afresh = true
	if !open(t, c).LostTokens {
		t.Error("starting afresh does not say that tokens were lost")
	}
	c.Afresh = false
	wantLost(t, c) // until a token has been made
}

func TestALostFileIsRefusedUntilItIsDealtWith(t *testing.T) {
	t.Parallel()
	for name, lose := range losses {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newConfig(t)
			path := c.Home.State()
			makeToken(t, c)
			backup := must(os.ReadFile(path))
			lose(path)
			wantLost(t, c)
			if left, _ := os.ReadFile(path); len(left) > 0 {
				t.Error("the refusal made a new state")
			}

			check(os.WriteFile(path, backup, 0o600))
			check(open(t, c).Close())

			lose(path)
			makeToken(t, Config{Home: c.Home, Afresh: true})
			check(open(t, c).Close())

			lose(path)
			moved := filepath.Join(t.TempDir(), "moved")
			check(os.Rename(c.Home.Dir(), moved))
			c.Home = must(home.Open(moved))
			check(os.Remove(wantLost(t, c)))
			if must(open(t, c).HasTokens(t.Context())) {
				t.Error("a state from nothing has tokens")
			}
		})
	}
}

func TestAStateThatNeverHadATokenMayGo(t *testing.T) {
	t.Parallel()
	c := newConfig(t)
	check(open(t, c).Close())
	check(os.MkdirAll(filepath.Join(c.Home.Uploads(), "some"), 0o700))
	for _, lose := range losses {
		lose(c.Home.State())
		check(open(t, c).Close())
	}
}

func TestAHomeFromBeforeTheMarks(t *testing.T) {
	t.Parallel()
	for name, befall := range map[string]func(*testing.T, Config){
		"opened once, then deleted": func(t *testing.T, c Config) {
			check(open(t, c).Close())
			check(os.Remove(c.Home.State()))
		},
		"emptied": func(_ *testing.T, c Config) { check(os.Truncate(c.Home.State(), 0)) },
		"deleted beside its uploads": func(_ *testing.T, c Config) {
			check(os.MkdirAll(filepath.Join(c.Home.Uploads(), "some"), 0o700))
			check(os.Remove(c.Home.State()))
		},
		"deleted beside its log": func(_ *testing.T, c Config) { check(os.Rename(c.Home.State(), c.Home.State()+"-wal")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newConfig(t)
			makeToken(t, c)
			check(os.RemoveAll(c.Home.Guards()))
			befall(t, c)
			check(os.Remove(wantLost(t, c)))
			open(t, c)
		})
	}
}

func TestAFileThatGoesWhileOpenIsNoticed(t *testing.T) {
	t.Parallel()
	for name, lose := range losses {
		c := newConfig(t)
		db := open(t, c)
		check(db.Ping(t.Context()))
		backup := must(os.ReadFile(c.Home.State()))
		lose(c.Home.State())
		wantCode(t, db.Ping(t.Context()), "unavailable")
		check(os.WriteFile(c.Home.State(), backup, 0o600))
		if db.CheckInPlace() == nil {
			t.Errorf("%s: the state that is open passes for the one that was restored", name)
		}
	}
}

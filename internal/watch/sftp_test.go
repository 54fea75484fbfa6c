package watch

import (
	"os"
	"testing"
	"time"

	"lading/internal/target"
	"lading/internal/testenv"
)

// It runs alone: a program that it starts would for a moment share a file that another test has open
// for writing, and that test's watcher would see it.
func TestAFileOnAnSFTPServerMustSettle(t *testing.T) {
	server, s := testenv.StartSSH(t), newSite(t, target.Append)
	s.drop("a.csv", 1)
	remote := *s
	remote.config.Location, remote.config.Settle = server.URL(s.config.Location), time.Hour
	w := remote.watcher()
	pass := func(rows int64, want string) {
		t.Helper()
		check(t, w.Pass(t.Context()))
		s.want(w, rows, want)
	}
	anHourPasses := func() {
		r := w.records["a.csv"]
		r.Since = r.Since.Add(-time.Hour)
		w.set(r)
	}
	pass(0, "a.csv=waiting:settling")
	anHourPasses()
	s.drop("a.csv", 1, 2)
	check(t, os.Chtimes(s.path("a.csv"), time.Time{}, time.Unix(1e9, 0))) // or reading it would wait for seconds
	pass(0, "a.csv=waiting:settling")
	anHourPasses()
	pass(2, "a.csv=loaded")
}

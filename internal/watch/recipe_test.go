package watch

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"lading/internal/report"
	"lading/internal/spec"
	"lading/internal/target"
)

func TestARunningWatchFollowsItsRecipeFile(t *testing.T) {
	t.Parallel()
	s, file := newSite(t, target.Append), filepath.Join(t.TempDir(), "r.yaml")
	edit := func(text string) { check(t, os.WriteFile(file, []byte(text), 0o644)) }
	edit("columns: [{name: id, maximum: 5}]")
	var err error
	s.config.Load.Document, err = spec.OpenRecipe(file)
	check(t, err)
	w := s.watcher()
	s.drop("1.csv", 2)
	s.drop("2.csv", 7)
	check(t, w.Once(t.Context()))
	s.want(w, 1, "1.csv=loaded 2.csv=failed:bad_row")

	edit("")
	w.config.Settle = time.Hour
	check(t, w.Pass(t.Context()))
	s.want(w, 1, "1.csv=loaded 2.csv=failed:bad_row")
	w.config.Settle = time.Nanosecond

	edit("columns: [{name: id, maximun: 9}]")
	if err := w.Pass(t.Context()); !report.HasCode(err, "invalid_recipe") {
		t.Errorf("a wrong recipe gave %v", err)
	}
	edit("columns: [{name: id, maximum: 9}]")
	s.drop("3.csv", 10)
	check(t, w.Once(t.Context()))
	s.want(w, 2, "1.csv=loaded 2.csv=loaded 3.csv=failed:bad_row")
}

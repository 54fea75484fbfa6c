package watch

import (
	"testing"

	"lading/internal/target"
)

func TestOneFileOfAFolderIsEnoughForARename(t *testing.T) {
	t.Parallel()
	s := newSite(t, target.Append)
	s.drop("1.csv", 2)
	s.write("2.csv", "id,Remark\n3,row\n")
	s.config.Load.Options.Rename = map[string]string{"Remrak": "note"}
	s.look(0, "1.csv=failed:unknown_column 2.csv=failed:unknown_column")
	s.config.Load.Options.Rename = map[string]string{"Remark": "note"}
	s.look(2, "1.csv=loaded 2.csv=loaded")
}

func TestAWatchThatGoesOnAwaitsARenamedHeader(t *testing.T) {
	t.Parallel()
	s := newSite(t, target.Append)
	s.config.Load.Options.Rename = map[string]string{"Remark": "note"}
	w := s.watcher()
	w.feed.Endless = true
	s.drop("1.csv", 2)
	check(t, w.Once(t.Context()))
	s.write("2.csv", "id,Remark\n3,row\n")
	s.drop("3.csv", 4)
	check(t, w.Once(t.Context()))
	s.want(w, 3, "1.csv=loaded!header_not_seen 2.csv=loaded 3.csv=loaded")
}

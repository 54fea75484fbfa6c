package watch

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"lading/internal/input"
	"lading/internal/load"
	"lading/internal/reading"
	"lading/internal/render"
	"lading/internal/target"
)

// inOrder runs a test on a merge and on a replace. Each file there has the one row with the id 1.
func inOrder(t *testing.T, test func(*site)) {
	t.Parallel()
	for mode, key := range map[target.Mode][]string{target.Merge: {"id"}, target.Replace: nil} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			test(newSite(t, mode, key...))
		})
	}
}

// say writes a good file whose row has a note.
func (s *site) say(name, note string) { s.write(name, "id,note\n1,"+note+"\n") }

// spoil writes a file that has a column too many.
func (s *site) spoil(name, note string) { s.write(name, "id,note,extra\n1,"+note+",x\n") }

// says checks the note of the table's one row.
func (s *site) says(want string) {
	s.t.Helper()
	table, err := s.warehouse.Describe(s.t.Context(), sales)
	check(s.t, err)
	var notes []string
	for batch, err := range s.warehouse.Scan(s.t.Context(), table) {
		check(s.t, err)
		for row := range int(batch.NumRows()) {
			notes = append(notes, string(render.AppendText(nil, table.Columns[1].Type, batch.Column(1), row)))
		}
	}
	if !slices.Equal(notes, []string{want}) {
		s.t.Fatalf("the table says %q, want %s", notes, want)
	}
}

// importAs loads a file by hand, as if its path had been typed in some way.
func (s *site) importAs(path, typed string) {
	s.t.Helper()
	file, err := input.Open(path, input.Config{})
	check(s.t, err)
	defer file.Close()
	file.Name = typed
	request := load.Request{Load: s.config.Load, File: file, Actor: "someone"}
	request.Evolve = true
	_, err = s.config.Loader.Import(s.t.Context(), request)
	check(s.t, err)
}

// correct imports a row from outside the folder.
func (s *site) correct(name, note string) {
	path := filepath.Join(s.t.TempDir(), name)
	check(s.t, os.WriteFile(path, []byte("id,note\n1,"+note+"\n"), 0o644))
	s.importAs(path, path)
}

// move gives the folder another path: by renaming it, or else as a copy beside the old one.
func (s *site) move(renames bool) {
	moved := filepath.Join(s.t.TempDir(), "moved")
	if renames {
		check(s.t, os.Rename(s.config.Location, moved))
	} else {
		check(s.t, os.CopyFS(moved, os.DirFS(s.config.Location)))
	}
	s.config.Location = moved
}

func (s *site) overtake() {
	s.t.Helper()
	s.say("1.csv", "first")
	s.spoil("2.csv", "second")
	s.say("3.csv", "third")
	s.look(1, "1.csv=loaded 2.csv=failed:schema_difference 3.csv=loaded")
}

const keptOut = "1.csv=loaded 2.csv=failed:overtaken 3.csv=loaded"

func TestOvertakenFileStaysOutUntilForced(t *testing.T) {
	inOrder(t, func(s *site) {
		s.overtake()
		s.config.Load.Evolve = true
		s.lookTwice(1, keptOut)
		s.say("2.csv", "mended")
		s.lookTwice(1, keptOut)
		check(s.t, os.Remove(s.path("2.csv")))
		s.look(1, "1.csv=loaded 3.csv=loaded")
		s.say("2.csv", "back again")
		s.look(1, keptOut)
		s.says("third")

		s.say("0.csv", "new")
		if reported := s.look(1, "0.csv=loaded "+keptOut); reported != "0.csv" {
			s.t.Errorf("reported: %s", reported)
		}
		s.says("new")

		s.config.Load.Force = true
		s.look(1, "0.csv=loaded 1.csv=loaded 2.csv=loaded 3.csv=loaded")
		s.says("back again")
		s.config.Load.Force = false
		s.say("2.csv", "corrected")
		s.lookTwice(1, "0.csv=loaded 1.csv=loaded 2.csv=loaded 3.csv=loaded")
		s.says("corrected")
	})
}

func TestCommandThatForcesAFileHasTheRaisedLimits(t *testing.T) {
	t.Parallel()
	s := newSite(t, target.Replace)
	s.overtake()
	s.config.Load.Evolve = true
	s.config.Loader.Limits = reading.Limits{Columns: 20_000}.Or(reading.DefaultLimits())
	w := s.watcher()
	check(t, w.Once(t.Context()))
	const want = "2.csv --table sales --mode replace --evolve --max-columns 20000"
	if remedy := w.Status().Files[1].Reason.Remedy; !strings.HasSuffix(remedy, want) {
		t.Errorf("the remedy is: %s", remedy)
	}
}

func TestImportForcesAnOvertakenFile(t *testing.T) {
	inOrder(t, func(s *site) {
		s.overtake()
		s.importAs(s.path("2.csv"), filepath.Join("..", filepath.Base(s.config.Location), "2.csv"))
		s.lookTwice(1, "1.csv=loaded 2.csv=skipped 3.csv=loaded")
		s.spoil("2.csv", "corrected")
		s.look(1, "1.csv=loaded 2.csv=loaded 3.csv=loaded")
		s.says("corrected")
	})
}

func TestFailedFilesLoadWhileNoneHasOvertakenThem(t *testing.T) {
	inOrder(t, func(s *site) {
		s.say("9.csv", "first")
		s.look(1, "9.csv=loaded")
		for _, name := range []string{"1.csv", "2.csv", "3.csv"} {
			s.spoil(name, name)
		}
		const refused = "=failed:schema_difference "
		s.look(1, "1.csv"+refused+"2.csv"+refused+"3.csv"+refused+"9.csv=loaded")
		s.say("1.csv", "mended")
		s.look(1, "1.csv=loaded 2.csv"+refused+"3.csv"+refused+"9.csv=loaded")
		s.correct("elsewhere.csv", "by hand")
		s.say("0.csv", "new")
		s.config.Load.Evolve = true
		s.lookTwice(1, "0.csv=loaded 1.csv=loaded 2.csv=loaded 3.csv=loaded 9.csv=loaded")
		s.says("3.csv")
	})
}

func TestLaterMeansLaterToArrive(t *testing.T) {
	inOrder(t, func(s *site) {
		s.write("march.csv", "")
		s.look(0, "march.csv=failed:empty_file")
		check(s.t, os.Remove(s.path("march.csv"))) // to be mended
		s.say("april.csv", "april")
		s.look(1, "april.csv=loaded")
		s.say("march.csv", "march")
		s.lookTwice(1, "april.csv=loaded march.csv=failed:overtaken")
		s.says("april")
	})
}

func TestImportOfALaterFileOvertakes(t *testing.T) {
	inOrder(t, func(s *site) {
		s.write("1.csv", "")
		s.look(0, "1.csv=failed:empty_file")
		s.say("2.csv", "second")
		s.importAs(s.path("2.csv"), "2.csv")
		s.say("1.csv", "first")
		s.look(1, "1.csv=failed:overtaken 2.csv=skipped")
	})
}

func TestUndoOrDropLetsAnOvertakenFileIn(t *testing.T) {
	inOrder(t, func(s *site) {
		s.overtake()
		s.config.Load.Evolve = true
		s.look(1, keptOut)
		s.undo()
		s.look(1, "1.csv=loaded 2.csv=loaded 3.csv=undone")
		s.says("second")

		check(s.t, s.warehouse.Drop(s.t.Context(), sales, ""))
		s.look(1, "1.csv=loaded 2.csv=loaded 3.csv=loaded")
		s.says("third")
	})
}

func TestLaterFilesWaitForOneThatIsBeingMended(t *testing.T) {
	t.Parallel()
	s := newSite(t, target.Replace)
	s.write("1.csv", "")
	w := s.watcher()
	check(t, w.Once(t.Context()))
	w.config.Settle = time.Hour
	s.say("2.csv", "second")
	check(t, w.Pass(t.Context()))
	settled := w.records["2.csv"]
	settled.Since = settled.Since.Add(-time.Hour)
	w.set(settled)
	s.say("1.csv", "first")
	check(t, w.Pass(t.Context()))
	s.want(w, 0, "1.csv=waiting:settling 2.csv=waiting:queued")
}

func TestMovedFolderLoadsNothingAgain(t *testing.T) {
	inOrder(t, func(s *site) {
		s.overtake()
		s.say("4/1.csv", "fourth")
		s.config.Load.Evolve = true
		s.look(1, keptOut+" 4/1.csv=loaded")
		s.correct("1.csv", "corrected")
		for _, renames := range []bool{true, false} {
			s.move(renames)
			s.config.Name += "renamed"
			s.lookTwice(1, "1.csv=skipped 2.csv=failed:overtaken 3.csv=skipped 4/1.csv=skipped")
			s.says("corrected")
		}
		s.say("3.csv", "changed")
		s.lookTwice(1, "1.csv=skipped 2.csv=failed:overtaken 3.csv=loaded 4/1.csv=skipped")
		s.says("changed")
	})
}

func TestRenamedSubfolderLoadsNothingAgain(t *testing.T) {
	inOrder(t, func(s *site) {
		s.say("a/day.csv", "first")
		s.say("b/day.csv", "second")
		s.look(1, "a/day.csv=loaded b/day.csv=loaded")
		check(s.t, os.Rename(s.path("a"), s.path("c")))
		s.lookTwice(1, "b/day.csv=loaded c/day.csv=skipped")
		s.say("a/day.csv", "third")
		s.look(1, "a/day.csv=loaded b/day.csv=loaded c/day.csv=skipped")
		s.says("third")
	})
}

func (s *site) rename(from, to string) {
	s.t.Helper()
	check(s.t, os.MkdirAll(filepath.Dir(s.path(to)), 0o755))
	check(s.t, os.Rename(s.path(from), s.path(to)))
}

func TestRenamedFileIsNotLoadedAgain(t *testing.T) {
	inOrder(t, func(s *site) {
		s.say("1.csv", "first")
		s.say("2.csv", "later")
		together := time.Now().Add(-time.Hour) // so only their bytes tell them apart
		for _, name := range []string{"1.csv", "2.csv"} {
			check(s.t, os.Chtimes(s.path(name), together, together))
		}
		s.look(1, "1.csv=loaded 2.csv=loaded")
		s.rename("1.csv", "1.done.csv")
		s.lookTwice(1, "1.done.csv=skipped 2.csv=loaded")
		s.says("later")

		s.rename("2.csv", "old/2.csv") // and a newer file takes its name
		s.say("2.csv", "the third")
		s.lookTwice(1, "1.done.csv=skipped 2.csv=loaded old/2.csv=skipped")
		s.says("the third")

		s.undo()
		s.rename("2.csv", "3.csv")
		s.look(1, "1.done.csv=skipped 3.csv=loaded old/2.csv=skipped")
		s.says("the third")
	})
}

func TestRenamedFileStaysOvertaken(t *testing.T) {
	inOrder(t, func(s *site) {
		s.overtake()
		s.config.Load.Evolve = true
		s.rename("2.csv", "again.csv")
		s.look(1, "1.csv=loaded 3.csv=loaded again.csv=failed:overtaken")
		s.say("again.csv", "mended")
		s.look(1, "1.csv=loaded 3.csv=loaded again.csv=failed:overtaken")
		s.rename("again.csv", "retry/again.csv")
		s.look(1, "1.csv=loaded 3.csv=loaded retry/again.csv=failed:overtaken")
		s.says("third")

		failed, err := os.Stat(s.path("retry/again.csv"))
		check(s.t, err)
		s.say("4.csv", "fourth") // other bytes, of the same size and time
		check(s.t, os.Chtimes(s.path("4.csv"), failed.ModTime(), failed.ModTime()))
		s.look(1, "1.csv=loaded 3.csv=loaded 4.csv=loaded retry/again.csv=failed:overtaken")
		s.says("fourth")
	})
}

func TestFileThatMayBeNewsIsSkippedWithAWayToLoadIt(t *testing.T) {
	inOrder(t, func(s *site) {
		s.say("1.csv", "first")
		s.look(1, "1.csv=loaded")
		var note string
		s.config.Notify = func(receipt *load.Receipt) { note = receipt.Notes[0].Message }
		offers := func() bool {
			check(s.t, s.watcher().Once(s.t.Context()))
			return strings.Contains(note, "lading import "+s.path("1.csv")+" --table sales --mode")
		}
		s.move(true)
		if offers() {
			s.t.Errorf("a moved file needs no remedy: %s", note)
		}
		s.move(false)
		check(s.t, os.Chtimes(s.path("1.csv"), time.Time{}, time.Now().Add(-time.Hour)))
		if !offers() {
			s.t.Errorf("a copy has no remedy: %s", note)
		}
	})
}

func TestOtherFoldersWithTheSameNamesStayApart(t *testing.T) {
	inOrder(t, func(s *site) {
		s.overtake()
		for _, note := range []string{"south", "north", "south"} { // the last has old bytes, and is news
			s.config.Location = s.t.TempDir()
			s.say("2.csv", note)
			s.say("3.csv", note)
			s.look(1, "2.csv=loaded 3.csv=loaded")
			s.says(note)
		}
	})
}

func TestMovedFolderKeepsItsTablesAndKnowsAGrownFile(t *testing.T) {
	t.Parallel()
	s := newSite(t, target.Append)
	s.config.Load.Table.Name = ""
	s.drop("sales.csv", 1)
	s.look(1, "sales.csv=loaded")
	s.move(true)
	s.drop("sales.csv", 1, 2)
	s.lookTwice(1, "sales.csv=failed:file_grew")
	s.drop("sales.csv", 3)
	s.lookTwice(2, "sales.csv=loaded")
}

func TestImportedFileIsSkippedAndNotLoaded(t *testing.T) {
	t.Parallel()
	for mode, key := range map[target.Mode][]string{target.Append: nil, target.Merge: {"id"}, target.Replace: nil} {
		s := newSite(t, mode, key...)
		s.config.Name = "orders"
		s.drop("a.csv", 1)
		s.drop("b.csv", 2)
		s.drop("c.csv", 3)
		s.importAs(s.path("a.csv"), s.path("a.csv"))
		s.importAs(s.path("b.csv"), "b.csv")
		rows := map[bool]int64{true: 1, false: 3}[mode == target.Replace]
		s.lookTwice(rows, "a.csv=skipped b.csv=skipped c.csv=loaded")

		table, err := s.warehouse.Describe(t.Context(), sales)
		check(t, err)
		history, err := s.warehouse.History(t.Context(), table)
		check(t, err)
		if len(history) != 3 || history[2].Actor != "watch orders" {
			t.Errorf("%s: the history is %+v", mode, history)
		}
	}
}

// Entries once had the file's version in the actor, and a store was a list of records.
func TestOlderLedgerAndStoreAreUnderstood(t *testing.T) {
	inOrder(t, func(s *site) {
		loadAsBefore := func(name, note string) {
			s.say(name, note)
			file, err := input.Open(s.path(name), input.Config{})
			check(s.t, err)
			defer file.Close()
			request := load.Request{Load: s.config.Load, File: file, Actor: "watch:" + digest(name)}
			_, err = s.config.Loader.Import(s.t.Context(), request)
			check(s.t, err)
		}
		loadAsBefore("1.csv", "first")
		s.spoil("2.csv", "second")
		records := fmt.Sprintf(`[{"name":"2.csv","table":"main.sales","state":"failed","time":%q,"against":"0123456789abcdef",
			"reason":{"code":"schema_difference","file":%q,"problem":"its columns differ"}}]`,
			time.Now().UTC().Format(time.RFC3339Nano), s.path("2.csv"))
		check(s.t, os.WriteFile(filepath.Join(s.config.StateDir, "0123456789abcdef.json"), []byte(records), 0o644))
		loadAsBefore("3.csv", "third")

		s.config.Load.Evolve = true
		s.look(1, keptOut)
		s.move(true)
		s.look(1, strings.ReplaceAll(keptOut, "loaded", "skipped"))
		s.says("third")
	})
}

package load

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lading/internal/input"
	"lading/internal/reading"
	"lading/internal/recipe"
	"lading/internal/report"
	"lading/internal/spec"
	"lading/internal/target"
	tt "lading/internal/target/targettest"
)

// feed is a warehouse and a folder of files for it.
type feed struct {
	warehouse
	folder string
}

func newFeed(t *testing.T) feed {
	return feed{newWarehouse(t), tt.Must(filepath.EvalSymlinks(t.TempDir()))}
}

// request writes a file, and opens it under its name in the folder.
func (f feed) request(name, text string, l spec.Load) Request {
	path := filepath.Join(f.folder, name)
	tt.Must(0, os.MkdirAll(filepath.Dir(path), 0o755))
	tt.Must(0, os.WriteFile(path, []byte(text), 0o644))
	file := tt.Must(input.Open(path, input.Config{}))
	f.Cleanup(func() { _ = file.Close() })
	l.Table = tableName
	return Request{File: file, Load: l}
}

// send loads a file, and checks its status or error's code, followed by the codes of its warnings.
func (f feed) send(name, text string, l spec.Load, want string) *Receipt {
	f.Helper()
	return f.run(f.request(name, text, l), want)
}

func (f feed) run(r Request, want string) *Receipt {
	f.Helper()
	receipt, err := f.Import(f.Context(), r)
	got := string(receipt.Status)
	if err != nil {
		got = report.From(err).Code
	}
	for _, note := range receipt.Warnings() {
		got += " " + note.Code
	}
	if got != want {
		f.Fatalf("%s gave %q, want %q: %v", r.File.Name, got, want, err)
	}
	return receipt
}

func withSource(columns ...string) spec.Load {
	return spec.Load{Recipe: recipe.Recipe{SourceColumns: columns}}
}

func withPath(pattern string) spec.Load {
	return spec.Load{Recipe: recipe.Recipe{PathColumns: pattern}}
}

var replaceFile = spec.Load{Mode: target.ReplaceFile}

func TestLinesAreRightForAnyChunks(t *testing.T) {
	t.Parallel()
	for _, end := range []string{"\n", "\r\n", "\r"} {
		text, line := "Report"+end+end+"at,note"+end, 4
		for i := range 120 {
			row := fmt.Sprint(line, ",plain")
			switch {
			case i%7 == 3:
				row, line = fmt.Sprint(line, `,"two`, end, `lines"`), line+1
			case i%11 == 5:
				row, line = row+end, line+1
			case i%13 == 8:
				row += ",one,too many"
			}
			text, line = text+row+end, line+1
		}
		for _, chunk := range []int{16, 100, 1 << 20} {
			l := withSource("line")
			l.Options.OnError = reading.Quarantine
			loader := &Loader{ChunkBytes: chunk, Workers: 3}
			out := filepath.Join(t.TempDir(), "out.jsonl")
			receipt := tt.Must(loader.Convert(t.Context(), Request{File: fileOf(t, "t.csv", text), Load: l}, out))
			for row := range strings.Lines(string(tt.Must(os.ReadFile(out)))) {
				var at int
				tt.Must(fmt.Sscanf(row, `{"at":%d`, &at))
				if !strings.HasSuffix(row, fmt.Sprintf(`"_line":%d}`+"\n", at)) {
					t.Fatalf("with %q and chunks of %d, a row is %s", end, chunk, row)
				}
			}
			if receipt.RowsLoaded < 100 || receipt.RowsRejected == 0 {
				t.Errorf("the receipt is %+v", receipt)
			}
		}
	}
}

func TestSourceColumnsJoinATableAndAreRemembered(t *testing.T) {
	w := newWarehouse(t)
	w.load("line\n7\n", spec.Load{})
	w.load("line\n8\n9\n", withSource("file", "sheet", "line"))
	w.load(`{"line":10}`, spec.Load{Recipe: recipe.Recipe{Options: reading.Options{Format: reading.JSONLines}}})
	const columns = "line integer, _file string, _sheet string, _line integer"
	w.holds(columns + "|7,,,|8,t.csv,,2|9,t.csv,,3|10,t.csv,,1")
	w.load("line\n11\n", spec.Load{Mode: target.Merge, Key: []string{"_file", "_line"}})
	w.holds(columns + "|7,,,|9,t.csv,,3|10,t.csv,,1|11,t.csv,,2")

	exported := spec.Load{}
	w.refuse("line,_file\n12,old.csv\n", exported, "schema_difference", "file (string) is in the file")
	exported.Options.Exclude = []string{"_file"}
	w.load("line,_file\n12,old.csv\n", exported)
	w.load("line\n13\n", spec.Load{})
	requireWords(t, w.contents(), "|12,t.csv,,2|13,t.csv,,2")
}

func TestSourceColumnsKeepTheirTypesAndNames(t *testing.T) {
	w := newWarehouse(t)
	l := withSource("line", "loaded_at", "file")
	l.Options.AllText, l.Options.KeepNames, l.Options.Nulls = true, true, []string{"t.csv"}
	w.refuse("n,_file\n1,a\n", l, "duplicate_column", "--source-columns file")
	if got := typesOf(w.load("n\n1\n", l)); got != "n string, _line integer, _loaded_at timestamptz, _file string" {
		t.Errorf("the columns are %s", got)
	}
	requireWords(t, w.contents(), "Z,t.csv")
}

func TestPathColumnsAreTypedAcrossFilesAndByTheTable(t *testing.T) {
	f := newFeed(t)
	l := withPath("{day}/s_{month}_{shard}.csv")
	for receipt, err := range f.ImportTogether(t.Context(), []Request{
		f.request("2024-01-31/s_10_0.csv", "n\n5\n", l), f.request("2024-02-29/s_01_1.csv", "n\n5\n", l),
	}) {
		if err != nil || receipt.Status != Loaded || len(receipt.Notes) > 0 {
			t.Fatalf("got %+v and %v", receipt, err)
		}
	}
	const both = "n integer, day date, month string, shard integer|5,2024-01-31,10,0|5,2024-02-29,01,1"
	f.send("copy/2024-01-31/s_10_0.csv", "n\n5\n", spec.Load{}, "skipped")
	f.send("2024-03-01/other.csv", "n\n6\n", spec.Load{}, "path_mismatch")
	f.send("2024-03-01/s_11_007.csv", "n\n6\n", spec.Load{}, "path_value")
	f.send("2024-03-01/s_11_2.csv", "n,month\n6,1\n", spec.Load{}, "duplicate_column")
	f.refuse("n\n6\n", spec.Load{}, "no_path")
	f.holds(both)
	f.send("2024-03-01/s_11_007.csv", "n\n6\n", spec.Load{Evolve: true}, "loaded column_became_text")
	requireWords(t, f.contents(), "|6,2024-03-01,11,007")

	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	tt.Must(tt.Must(archive.Create("2024-04-01/s_12_3.csv")).Write([]byte("n\n7\n")))
	tt.Must(0, archive.Close())
	f.send("april.zip", packed.String(), spec.Load{}, "loaded")
	requireWords(t, f.contents(), "|7,2024-04-01,12,3")
}

func TestAPathProvesNothingOfTheFilesDates(t *testing.T) {
	f := newFeed(t)
	l := withPath("{on}.csv")
	l.Options.Types = map[string]string{"on": "date"}
	receipt := tt.Must(f.Import(t.Context(), f.request("13-04-2024.csv", "due\n03/04/2024\n", l)))
	if got := typesOf(receipt); got != "due string, on date" {
		t.Errorf("the columns are %s", got)
	}
}

func TestHiveFolders(t *testing.T) {
	f := newFeed(t)
	f.send("n=5/a.csv", "n\n5\n", spec.Load{}, "loaded")
	f.send("year=2024/a.csv", "n\n6\n", spec.Load{}, "loaded hive_folders")
	l := withPath(recipe.Hive)
	l.Evolve = true
	f.send("year=2025/n=7/a.csv", "n\n7\n", l, "loaded")
	f.send("year=__HIVE_DEFAULT_PARTITION__/a.csv", "n\n7\n", spec.Load{}, "loaded")
	f.holds("n integer, year integer|5,|6,|7,2025|7,")
}

func TestReplaceFile(t *testing.T) {
	f := newFeed(t)
	const a, b = "n\n11\n12\n", "n\n13\n"
	f.send("2024/march.csv", a, spec.Load{}, "loaded")
	f.send("2025/march.csv", "n\n21\n", replaceFile, "loaded")
	f.send("2024/march.csv", a, replaceFile, "skipped")
	f.send("copy.csv", a, replaceFile, "skipped")

	tt.Must(0, os.Symlink(filepath.Join(f.folder, "2024"), filepath.Join(f.folder, "link")))
	preview := tt.Must(f.Preview(t.Context(), f.request("link/march.csv", b, replaceFile), 0, 0))
	if receipt := f.send("link/march.csv", b, replaceFile, "loaded"); receipt.RowsReplaced != 2 ||
		*preview.Replaces != (Replacement{Rows: 2, Exact: true}) {
		t.Errorf("%d rows were replaced, after the preview %+v", receipt.RowsReplaced, preview.Replaces)
	}
	f.holds("n integer|21|13")
	f.send("2024/march.csv", a, replaceFile, "loaded")
	f.holds("n integer|21|11|12")

	f.send("2024/march.csv", b, spec.Load{Strict: true}, "strict file_overwritten")
	f.send("2024/march.csv", b, spec.Load{}, "loaded file_overwritten")
	f.send("2024/march.csv", "n\n14\n", spec.Load{Strict: true}, "loaded") // by now it is a feed
	f.send("2024/march.csv", "n\n15\n", spec.Load{}, "loaded file_overwritten")
	f.send("2024/march.csv", b, replaceFile, "loaded several_loads_replaced")
	f.holds("n integer|21|13")
	f.refuse(a, replaceFile, "no_path")
	f.send("2025/march.csv", b, replaceFile, "loaded same_bytes_elsewhere")
	f.send("empty.json", `[{"n":30}]`, replaceFile, "loaded")
	f.send("empty.json", "[]", replaceFile, "schema_difference") // as after an outage, it must not wipe rows unasked
	f.send("other.json", "[]", replaceFile, "loaded no_rows")
}

func TestReplaceFileSaysWhereThePathIsInDoubt(t *testing.T) {
	f := newFeed(t)
	forced := spec.Load{Mode: target.ReplaceFile, Force: true}
	at := func(path, text string, l spec.Load) Request {
		r := f.request("in/"+filepath.Base(strings.Split(path, "?")[0]), text, l)
		r.File.Name, r.File.Path = strings.Split(path, "?")[0], path
		return r
	}
	f.send("old/a.csv", "n\n2\n", replaceFile, "loaded")
	tt.Must(0, os.RemoveAll(filepath.Join(f.folder, "old")))
	f.send("new/a.csv", "n\n2\n", replaceFile, "skipped")
	f.send("new/a.csv", "n\n3\n", replaceFile, "path_in_doubt")
	f.send("new/a.csv", "n\n3\n", forced, "loaded")
	f.send("other/a.csv", "n\n4\n", replaceFile, "loaded same_name_elsewhere")
	f.run(at("a.csv", "n\n5\n", forced), "path_in_doubt") // an upload, which may be either
	f.holds("n integer|3|4")

	f.run(at("https://example.com/b?1", "n\n6\n", replaceFile), "loaded")
	f.run(at("https://example.com/b?1", "n\n7\n", replaceFile), "loaded")
	f.run(at("https://example.com/b?2", "n\n8\n", replaceFile), "path_in_doubt")
	f.holds("n integer|3|4|7")
}

func TestReplaceFileFindsLoadsThatRecordedNoPath(t *testing.T) {
	f := newFeed(t)
	older := func(name, text string) {
		f.run(Request{File: fileOf(t, name, text), Load: spec.Load{Table: tableName}}, "loaded")
	}
	older(filepath.Join(f.folder, "a.csv"), "n\n2\n")
	working := tt.Must(filepath.EvalSymlinks(tt.Must(os.Getwd())))
	older(tt.Must(filepath.Rel(working, filepath.Join(f.folder, "b.csv"))), "n\n3\n")
	older("./north/c.csv", "n\n4\n")
	f.send("a.csv", "n\n5\n", replaceFile, "loaded")
	f.send("b.csv", "n\n6\n", replaceFile, "loaded path_as_typed")
	f.send("north/c.csv", "n\n7\n", replaceFile, "path_in_doubt")
	f.send("south/c.csv", "n\n8\n", replaceFile, "loaded")
	f.holds("n integer|4|5|6|8")
}

package duckdb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"lading/internal/part"
	"lading/internal/target"
	tt "lading/internal/target/targettest"
)

func TestOnlyACommitMakesTheFile(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t), t.Context()
	tt.Must(f.Target.Tables(ctx))
	if err := tt.Must(f.Stage(ctx, tt.Streaming(target.Append, tt.Numbered(1, 3, "a")))).Load.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := f.Load(ctx, tt.Loading(target.Merge, []tt.Row{{"name": "no key"}})); err == nil {
		t.Error("a null key was merged")
	}
	if left := f.files(); left != nil {
		t.Errorf("reading and failed loads left %v", left)
	}
	tt.Must(f.Load(ctx, tt.Streaming(target.Append, tt.Numbered(1, 3, "a"))))
	if left := f.files(); !slices.Equal(left, []string{"sales.duckdb"}) {
		t.Errorf("a load left %v", left)
	}
}

func TestAMergeThatNeedsMoreMemoryThanItsLimitGetsIt(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t), t.Context()
	f.file.landingMemory = "24MiB"
	s := &session{driver: &driver{file: f.file}}
	if err := s.Lock(ctx, f.Name); err != nil {
		t.Fatal(err)
	}
	tt.Must(s.Landing(ctx, "landing", "id BIGINT"))
	if limit := *tt.Must(s.Query(ctx, "SELECT current_setting('memory_limit')"))[0][0]; limit != "24.0 MiB" {
		t.Errorf("a landing table may take %s", limit)
	}
	s.Close(ctx)

	rows := []tt.Row{{"id": "1", "name": strings.Repeat("x", 25<<20)}}
	if entry := tt.Must(f.Load(ctx, tt.Loading(target.Merge, rows))); entry.TableRows != 1 {
		t.Errorf("the merge of a row that is larger than the limit gave %+v", entry)
	}
}

func TestNamesAndPaths(t *testing.T) {
	t.Parallel()
	for path, namespace := range map[string]string{
		"main.duckdb": "main", "sales.duckdb": "sales", "memory.duckdb": "temp", `a b%20#'"[x]*\größe/it's?.db`: "system",
	} {
		t.Run(namespace, func(t *testing.T) {
			t.Parallel()
			path = filepath.Join(t.TempDir(), path)
			// An empty file, as mktemp leaves, is no database yet.
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600)); err != nil {
				t.Fatal(err)
			}
			f, rows := openFixture(t, path), tt.Numbered(1, 2, "a")
			f.Name.Namespace = namespace
			tt.Must(f.Load(t.Context(), tt.Streaming(target.Append, rows)))
			if got := f.sql(t, `SELECT count(*) FROM own."`+namespace+`".sales`); got != "2" {
				t.Errorf("the table has %s rows", got)
			}
		})
	}
}

func TestFilesThatCannotBeUsed(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	text, asked := filepath.Join(folder, "text.duckdb"), filepath.Join(folder, "what?")
	if err := errors.Join(os.WriteFile(text, []byte("id\n1\n"), 0o600), os.Mkdir(asked, 0o700)); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{text, folder, filepath.Join(folder, "no", "a.duckdb"), filepath.Join(asked, "a.duckdb")} {
		_, err := openFixture(t, path).Load(t.Context(), tt.Loading(target.Append, nil))
		tt.WantCode(t, err, "database_unusable")
	}
	if got := string(tt.Must(os.ReadFile(text))); got != "id\n1\n" {
		t.Errorf("the file now holds %q", got)
	}
}

func TestASecondLadingWaitsItsTurn(t *testing.T) {
	t.Parallel()
	first := newFixture(t)
	second, rows := openFixture(t, first.path), tt.Numbered(1, 2, "a")
	loading := tt.Must(first.Stage(t.Context(), tt.Streaming(target.Append, rows)))

	impatient, giveUp := context.WithTimeout(t.Context(), 3*turnPoll)
	defer giveUp()
	if _, err := second.Target.Tables(impatient); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("during another's load, reading gave %v", err)
	}
	seen := make(chan int64)
	go func() { seen <- second.Describe(t).Rows }()
	tt.Must(loading.Publish(t.Context()))
	if got := <-seen; got != 2 {
		t.Errorf("the second saw %d rows", got)
	}
}

// Batches of any size become row groups, which several threads compress, in several statements.
func TestRowsKeepTheirOrder(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const batchRows, batches = 100_001, 21
	columns := tt.Columns("id integer")
	load := tt.Must(f.Target.Begin(t.Context(), f.Describe(t), target.Change{Mode: target.Append, Columns: columns}))
	defer load.Close()
	lane := tt.Must(target.StreamOf(t.Context(), load)).NewLane()
	ids := array.NewInt64Builder(memory.DefaultAllocator)
	for id := range int64(batchRows * batches) {
		if ids.Append(id); ids.Len() < batchRows {
			continue
		}
		batch := array.NewRecordBatch(columns.Arrow(), []arrow.Array{ids.NewArray()}, batchRows)
		if err := errors.Join(lane.Prepare(batch), lane.Deliver(0, nil)); err != nil {
			t.Fatal(err)
		}
	}
	tt.Must(load.Publish(t.Context(), part.Manifest{}, target.Entry{ID: "many"}))
	if got := f.sql(t, "SELECT count(*) FROM sales WHERE id = rowid"); got != fmt.Sprint(batchRows*batches) {
		t.Errorf("%s rows are in their places", got)
	}
}

func TestSheddingLeavesTheMemoryLimitAsItWas(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	o := tt.Must(f.file.use(t.Context(), true))
	defer f.file.release(o)
	inForce := func() (bytes float64) {
		rows := tt.Must(o.db.Query("SELECT parse_formatted_bytes(memory_limit)::DOUBLE FROM pragma_database_size()"))
		defer rows.Close()
		return tt.Must(rows.Next()).Column(0).(*array.Float64).Value(0)
	}
	before := inForce()
	for range 30 {
		if err := f.file.shed(); err != nil {
			t.Fatal(err)
		}
	}
	if after := inForce(); after < 0.9*before { // DuckDB prints it to a tenth of its unit
		t.Errorf("the limit was %.0f bytes, and is %.0f", before, after)
	}
}

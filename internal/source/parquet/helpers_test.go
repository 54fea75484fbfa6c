package parquet_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"lading/internal/input"
	"lading/internal/load"
	"lading/internal/reading"
	"lading/internal/recipe"
	"lading/internal/report"
	"lading/internal/spec"
	"lading/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// columnOf reads a JSON array as values of t.
func columnOf(t arrow.DataType, values string) arrow.Array {
	column, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader(values))
	return must(column, err)
}

// written returns a file whose columns are named a, b, c and so on.
func written(columns []arrow.Array, properties ...arrowparquet.WriterProperty) []byte {
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = arrow.Field{Name: string(rune('a' + i)), Type: column.DataType(), Nullable: true}
	}
	var out bytes.Buffer
	rows := array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(columns[0].Len()))
	w := must(pqarrow.NewFileWriter(rows.Schema(), &out, arrowparquet.NewWriterProperties(properties...), pqarrow.DefaultWriterProps()))
	must(0, w.Write(rows))
	must(0, w.Close())
	return out.Bytes()
}

// byPyArrow runs a script that writes the file at path.
func byPyArrow(t *testing.T, script string) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "made.parquet")
	const prelude = "import sys, uuid, datetime as dt, pyarrow as pa, pyarrow.parquet as pq\nfrom decimal import Decimal\npath = sys.argv[1]\n"
	if out, err := exec.Command(testenv.Python(t), "-c", prelude+script, path).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return must(os.ReadFile(path))
}

func previewWith(t testing.TB, loader load.Loader, content []byte, o reading.Options, rows int, budget int64) (*load.Preview, error) {
	t.Helper()
	file := must(input.Spool(t.Context(), "test.parquet", bytes.NewReader(content), input.Config{}))
	defer file.Close()
	return loader.Preview(t.Context(), load.Request{File: file, Load: spec.Load{Recipe: recipe.Recipe{Options: o}}}, rows, budget)
}

func preview(t testing.TB, content []byte, o reading.Options) (*load.Preview, error) {
	t.Helper()
	return previewWith(t, load.Loader{}, content, o, 100, 0)
}

// expect compares the columns' types, joined by "; ", and the rows as JSON.
func expect(t *testing.T, content []byte, o reading.Options, types string, rows ...string) *load.Preview {
	t.Helper()
	p, err := preview(t, content, o)
	if err != nil {
		t.Fatal(err)
	}
	var gotTypes, gotRows []string
	for _, column := range p.Columns {
		gotTypes = append(gotTypes, column.Type.String())
	}
	for _, row := range p.Rows {
		gotRows = append(gotRows, string(row))
	}
	if got := strings.Join(gotTypes, "; "); got != types {
		t.Errorf("types are\n%s, want\n%s", got, types)
	}
	if !slices.Equal(gotRows, rows) {
		t.Errorf("rows are\n%s\nwant\n%s", strings.Join(gotRows, "\n"), strings.Join(rows, "\n"))
	}
	return p
}

func expectNote(t *testing.T, p *load.Preview, code, column, words string) {
	t.Helper()
	if !slices.ContainsFunc(p.Notes, func(n report.Note) bool {
		return n.Code == code && n.Column == column && strings.Contains(n.Message, words)
	}) {
		t.Errorf("no note %s on column %s with %q in %v", code, column, words, p.Notes)
	}
}

func expectError(t *testing.T, err error, code, words string) {
	t.Helper()
	if !report.HasCode(err, code) || !strings.Contains(err.Error()+report.From(err).Remedy, words) {
		t.Fatalf("got %v, want %s with %q", err, code, words)
	}
}

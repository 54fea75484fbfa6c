package typed

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"lading/internal/infer"
	"lading/internal/input"
	"lading/internal/plan"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/source"
)

// Table is a stream's rows in a temporary file. It is a source.Source whose fields have declared types.
type Table struct {
	// File has the rows as an Arrow stream. Closing it ends the table.
	File *input.File
	// Columns may be given other names before a pass, and one with no values may be given any type.
	Columns schema.Schema
	Rows    int64
	// Nulls counts those of each column.
	Nulls []int64

	notes []report.Note
	// lineColumn has the rows' lines. Where it is -1, a row's line is its position.
	lineColumn int
}

// bufferBytes is for reading and writing the file.
const bufferBytes = 256 << 10

// Spool reads the stream to its end, through Exact. The table's File has the given name.
func Spool(ctx context.Context, name string, s Stream, tempDir string) (*Table, error) {
	t := &Table{Columns: s.Columns, Nulls: make([]int64, len(s.Columns)), notes: s.Notes, lineColumn: -1}
	from, to := io.Pipe()
	spooled := make(chan error, 1)
	go func() {
		var err error
		t.File, err = input.Spool(ctx, name, from, input.Config{TempDir: tempDir})
		_ = from.CloseWithError(err) // it always returns nil
		spooled <- err
	}()
	err := t.write(to, Exact(s))
	_ = to.CloseWithError(err)
	if err = cmp.Or(err, <-spooled); err != nil {
		if t.File != nil {
			_ = t.File.Close() // it has no name, and so leaves nothing behind
		}
		return nil, err
	}
	return t, nil
}

func (t *Table) write(to io.Writer, s Stream) error {
	buffer := bufio.NewWriterSize(to, bufferBytes)
	writer := ipc.NewWriter(buffer, ipc.WithSchema(s.Columns.Arrow()))
	for batch, err := range s.Batches {
		if err == nil {
			err = writer.Write(batch)
		}
		if err != nil {
			return err
		}
		t.Rows += batch.NumRows()
		for i, values := range batch.Columns() {
			t.Nulls[i] += int64(values.NullN())
		}
	}
	return cmp.Or(writer.Close(), buffer.Flush())
}

// TakeLines makes the named column's values the rows' lines. It reports false,
// and changes nothing, unless there is such a column with an integer in every row.
func (t *Table) TakeLines(name string) bool {
	i := t.Columns.Index(name)
	if i < 0 || t.Columns[i].Type.Kind != schema.Integer || t.Nulls[i] > 0 {
		return false
	}
	t.lineColumn = i
	return true
}

// Survey lists the fields, with no evidence.
func (t *Table) Survey() (survey plan.Survey) {
	for i := range t.Columns {
		column := &t.Columns[i]
		survey.Fields = append(survey.Fields, plan.Field{
			Key: strconv.Itoa(i), Header: column.Name, Declared: &column.Type, Evidence: &infer.Evidence{},
		})
	}
	return survey
}

// Read implements source.Source. It reads every row, whatever the pass's budget.
func (t *Table) Read(ctx context.Context, pass *source.Pass) (source.Layout, error) {
	reader, err := ipc.NewReader(bufio.NewReaderSize(t.File.ReaderAt(), bufferBytes))
	if err != nil {
		return source.Layout{}, err
	}
	defer reader.Release()
	s := &scan{table: t, reader: reader, pass: pass}
	err = source.Relay(ctx, pass.Workers, func() source.Worker { return &worker{scan: s, batch: pass.NewBatch()} })
	return source.Layout{Survey: t.Survey(), Notes: t.notes}, err
}

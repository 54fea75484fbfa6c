package typed

import (
	"bytes"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"lading/internal/render"
	"lading/internal/source"
)

// scan is one pass's place in the file.
type scan struct {
	table  *Table
	reader *ipc.Reader
	pass   *source.Pass
	taken  int64
}

// worker joins an engine's small batches into one that makes a row group of the usual size.
type worker struct {
	*scan
	batch *source.Batch
	// pieces has so many rows, after the table's first base.
	pieces     []arrow.RecordBatch
	base, rows int64
	lines      []int64
}

func (w *worker) Take() (bool, error) {
	w.pieces, w.base, w.rows = nil, w.taken, 0
	for size := int64(0); size < int64(w.pass.ChunkBytes) && w.reader.Next(); {
		piece := w.reader.RecordBatch()
		piece.Retain()
		w.pieces, w.rows = append(w.pieces, piece), w.rows+piece.NumRows()
		size += SizeOf(piece)
	}
	w.taken += w.rows
	return len(w.pieces) > 0, w.reader.Err()
}

func (w *worker) Work() (err error) {
	columns := w.table.Columns
	values := make([]arrow.Array, len(columns))
	for i := range columns {
		if values[i], err = w.join(i); err != nil {
			return err
		}
	}
	w.lines = w.lines[:0]
	if i := w.table.lineColumn; i >= 0 {
		w.lines = append(w.lines, values[i].(*array.Int64).Int64Values()...)
	}
	for int64(len(w.lines)) < w.rows {
		w.lines = append(w.lines, w.base+int64(len(w.lines))+1)
	}
	w.batch.Reset()
	w.batch.AddRows(w.lines)
	for i, column := range columns {
		w.batch.Field(strconv.Itoa(i)).SetArray(column.Type, values[i])
	}
	rows := array.NewRecordBatch(columns.Arrow(), values, w.rows)
	return w.batch.Prepare(func(row int) string {
		return string(bytes.TrimSpace(render.AppendJSONLines(nil, columns, rows.NewSlice(int64(row), int64(row+1)))))
	})
}

// join returns one column of all the pieces.
func (w *worker) join(column int) (arrow.Array, error) {
	if t := w.table; t.Nulls[column] == t.Rows {
		return array.MakeArrayOfNull(memory.DefaultAllocator, t.Columns[column].Type.Arrow(), int(w.rows)), nil
	}
	arrays := make([]arrow.Array, len(w.pieces))
	for i, piece := range w.pieces {
		arrays[i] = piece.Column(column)
	}
	return array.Concatenate(arrays, memory.DefaultAllocator)
}

func (w *worker) Deliver() error { return w.batch.Deliver(0) }

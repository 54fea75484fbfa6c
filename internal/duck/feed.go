package duck

// The bindings link this function, but declare it only under a build tag.

/*
#include <stdlib.h>
extern int duckdb_arrow_scan(void *connection, const char *view, void *stream);
*/
import "C"

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/cdata"
	"github.com/apache/arrow-go/v18/arrow/decimal"
	"github.com/apache/arrow-go/v18/arrow/memory/mallocator"

	"lading/internal/schema"
)

const (
	// groupRows is the size of DuckDB's row groups. It would copy the rows of any other batch once more.
	groupRows = 122_880
	// groupBytes ends a batch of long rows early.
	groupBytes = 32 << 20
)

// Feed is a relation that one statement reads while its rows are still being added.
//
// It is an Arrow stream, since that is the one source in DuckDB's C API that is read on
// several threads and still keeps its order. Compressing a table is most of the work
// of filling it, and an appender does that on one thread.
type Feed struct {
	// Query selects the rows, in their columns' types. DuckDB asks the stream for
	// no projection and no filter, so a statement must take the query's result whole.
	Query string

	// owner has the view, in a database of its own: a transaction writes to only one.
	owner   *Session
	catalog string
	stream  *cdata.CArrowArrayStream
	reader  *batchReader
	// memory is C's, to which DuckDB may keep pointers.
	memory *mallocator.Mallocator
	// ended is closed once nothing reads any more.
	ended chan struct{}

	// held has, by column, the pieces of the next batch, with so many rows and bytes.
	held        [][]arrow.Array
	rows, bytes int64
	// left is how many more rows the feed takes.
	left int64
}

// ErrUnread means that the statement which read a Feed has ended.
var ErrUnread = errors.New("the rows are no longer being read")

// NewFeed makes a feed of up to so many row groups, which any session on the database can read. The caller closes it.
func (s *Session) NewFeed(columns schema.Schema, groups int) (_ *Feed, err error) {
	f := &Feed{
		catalog: Ident("feed " + rand.Text()), memory: mallocator.NewMallocator(),
		ended: make(chan struct{}), held: make([][]arrow.Array, len(columns)), left: int64(groups) * groupRows,
	}
	numbered, casts := make([]arrow.Field, len(columns)), make([]string, len(columns))
	for i, column := range columns {
		numbered[i] = arrow.Field{Name: fmt.Sprint("c", i), Type: fedAs(column.Type), Nullable: true}
		casts[i] = fmt.Sprintf("CAST(c%d AS %s)", i, TypeName(column.Type))
	}
	f.Query = fmt.Sprintf("SELECT %s FROM %s.main.batches", strings.Join(casts, ", "), f.catalog)
	if f.owner, err = s.Connect(); err != nil {
		return nil, err
	}
	f.reader = &batchReader{types: arrow.NewSchema(numbered, nil), batches: make(chan arrow.RecordBatch)}
	f.stream = (*cdata.CArrowArrayStream)(C.calloc(1, C.size_t(unsafe.Sizeof(*f.stream))))
	cdata.ExportRecordReader(f.reader, f.stream)

	view := C.CString("batches")
	defer C.free(unsafe.Pointer(view))
	err = f.owner.Exec(fmt.Sprintf("ATTACH ':memory:' AS %s (READ_WRITE); USE %[1]s", f.catalog))
	if err == nil && C.duckdb_arrow_scan(f.owner.conn.Ptr, view, unsafe.Pointer(f.stream)) != 0 {
		err = errors.New("DuckDB cannot read columns of these types")
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// fedAs is a column's Arrow type, but for a short decimal, which DuckDB keeps in half the room.
func fedAs(t schema.Type) arrow.DataType {
	if t.Kind == schema.Decimal && t.Precision <= schema.ShortPrecision {
		return &arrow.Decimal64Type{Precision: schema.ShortPrecision, Scale: int32(t.Scale)}
	}
	return t.Arrow()
}

// own copies values into the feed's memory, in the type that they are fed as.
func (f *Feed) own(values arrow.Array, as arrow.DataType) (arrow.Array, error) {
	short, ok := as.(*arrow.Decimal64Type)
	if !ok {
		return array.Concatenate([]arrow.Array{values}, f.memory)
	}
	builder := array.NewDecimal64Builder(f.memory, short)
	defer builder.Release()
	builder.Reserve(values.Len())
	for row, value := range values.(*array.Decimal128).Values() {
		if values.IsNull(row) {
			builder.AppendNull()
		} else {
			builder.UnsafeAppend(decimal.Decimal64(value.LowBits()))
		}
	}
	return builder.NewArray(), nil
}

// Add takes a batch's rows from one on, until the feed is Full, and returns the
// first that it did not take. It keeps none of their memory. Its calls do not overlap.
func (f *Feed) Add(batch arrow.RecordBatch, from int64) (next int64, _ error) {
	var bytes int64
	for _, column := range batch.Columns() {
		bytes += int64(column.Data().SizeInBytes())
	}
	for rows := batch.NumRows(); from < rows && !f.Full(); {
		taken := min(rows-from, groupRows-f.rows, f.left)
		for i, column := range batch.Columns() {
			piece := array.NewSlice(column, from, from+taken)
			own, err := f.own(piece, f.reader.types.Field(i).Type)
			if piece.Release(); err != nil {
				return from, err
			}
			f.held[i] = append(f.held[i], own)
		}
		from, f.rows, f.bytes = from+taken, f.rows+taken, f.bytes+bytes*taken/rows
		f.left -= taken
		if f.rows < groupRows && f.bytes < groupBytes {
			continue
		}
		if err := f.send(); err != nil {
			return from, err
		}
	}
	return from, nil
}

// Full reports whether the feed has had all its row groups.
func (f *Feed) Full() bool { return f.left == 0 }

// send joins the pieces, and waits for DuckDB to take them.
func (f *Feed) send() error {
	joined := make([]arrow.Array, len(f.held))
	for i, pieces := range f.held {
		column, err := array.Concatenate(pieces, f.memory)
		if err != nil {
			return err
		}
		defer column.Release()
		joined[i] = column
		f.release(i)
	}
	batch := array.NewRecordBatch(f.reader.types, joined, f.rows)
	f.rows, f.bytes = 0, 0
	select {
	case f.reader.batches <- batch:
		return nil
	case <-f.ended:
		batch.Release()
		return ErrUnread
	}
}

func (f *Feed) release(column int) {
	for _, piece := range f.held[column] {
		piece.Release()
	}
	f.held[column] = nil
}

// End follows the last Add. With a failure, the statement that reads the feed fails too.
func (f *Feed) End(failure error) {
	if failure == nil && f.rows > 0 {
		failure = f.send()
	}
	f.reader.failure = failure
	close(f.reader.batches)
}

// Unread says that the statement has ended, so that Add waits for it no longer. Call it once, from any goroutine.
func (f *Feed) Unread() { close(f.ended) }

// Close frees the feed, once no statement reads it.
func (f *Feed) Close() {
	_ = f.owner.Exec("USE memory; DETACH " + f.catalog) // or else it goes with the database
	f.owner.Close()
	cdata.ReleaseCArrowArrayStream(f.stream)
	C.free(unsafe.Pointer(f.stream))
	f.reader.drop()
	for i := range f.held {
		f.release(i)
	}
}

// batchReader is an array.RecordReader over a channel. DuckDB calls it from its own threads, one at a time.
type batchReader struct {
	types   *arrow.Schema
	batches chan arrow.RecordBatch
	current arrow.RecordBatch
	// failure is set before the channel is closed.
	failure error
}

func (r *batchReader) Next() (more bool) {
	r.drop()
	r.current, more = <-r.batches
	return more
}

func (r *batchReader) drop() {
	if r.current != nil {
		r.current.Release()
		r.current = nil
	}
}

func (r *batchReader) Schema() *arrow.Schema          { return r.types }
func (r *batchReader) RecordBatch() arrow.RecordBatch { return r.current }
func (r *batchReader) Record() arrow.RecordBatch      { return r.current }
func (r *batchReader) Err() error                     { return r.failure }
func (*batchReader) Retain()                          {}
func (*batchReader) Release()                         {}

package duck

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	capi "github.com/duckdb/duckdb-go-bindings"

	"lading/internal/schema"
)

// batchBytes ends a batch early, so that long texts cannot overflow Arrow's 32-bit offsets.
const batchBytes = 8 << 20

// Rows is a result that DuckDB computes as it is read.
type Rows struct {
	// Columns have unique names. See describe for their types.
	Columns schema.Schema
	// AsText has the positions of the columns that are text, or hold text, in place of a type that Lading lacks.
	AsText []int

	types     []resultType
	statement capi.PreparedStatement
	result    capi.Result
	builder   *array.RecordBuilder

	chunk      capi.DataChunk
	appenders  []appender // the chunk's, one for each column
	next, size int        // the chunk's first unread row, and its length
	bytes      int        // of text and blobs in the builder
}

// Query starts one query, which has no semicolon after it. Params fill its ? or
// $1 in order: see bind for their types. Errors are *Error, ErrNotQuery or
// ErrParameters. Unless the session is confined, a query may read any file.
func (s *Session) Query(query string, params ...any) (*Rows, error) {
	statement, err := s.prepare(query, params)
	if err != nil {
		return nil, err
	}
	r := &Rows{statement: statement}
	var names []string
	if len(params) == 0 {
		names, r.types = describeColumns(statement)
	}
	// Where there are parameters, only running the statement settles its types.
	if !slices.ContainsFunc(r.types, resultType.needsCast) {
		names, err = r.start()
	}
	for i, t := range r.types {
		if t.hasText() {
			r.AsText = append(r.AsText, i)
		}
	}
	if err == nil && slices.ContainsFunc(r.types, resultType.needsCast) {
		err = r.restart(s, withCasts(query, r.types), params)
	}
	if err != nil {
		r.release()
		return nil, err
	}
	for i, name := range schema.Unique(names) {
		r.Columns = append(r.Columns, schema.Field{Name: name, Type: r.types[i].Type})
	}
	r.builder = array.NewRecordBuilder(memory.DefaultAllocator, r.Columns.Arrow())
	return r, nil
}

// start runs the statement. DuckDB may bind it again, and vectors are read as
// raw memory, so the types are taken from the result itself.
func (r *Rows) start() (names []string, err error) {
	if capi.ExecutePreparedStreaming(r.statement, &r.result) == capi.StateError {
		return nil, parseError(capi.ResultError(&r.result), "")
	}
	r.types = nil
	for i := range capi.ColumnCount(&r.result) {
		names = append(names, capi.ColumnName(&r.result, i))
		r.types = append(r.types, describe(capi.ColumnLogicalType(&r.result, i)))
	}
	return names, nil
}

// restart runs, in place of the statement, one that casts its columns.
func (r *Rows) restart(s *Session, query string, params []any) (err error) {
	r.release()
	columns := len(r.types)
	if r.statement, err = s.prepare(query, params); err == nil {
		_, err = r.start()
	}
	var failure *Error
	if errors.As(err, &failure) {
		failure.Offset = -1
	}
	if err == nil && (len(r.types) != columns || slices.ContainsFunc(r.types, resultType.needsCast)) {
		return &Error{Message: "the result's types changed as the query started", Offset: -1}
	}
	return err
}

func describeColumns(statement capi.PreparedStatement) (names []string, types []resultType) {
	for i := range capi.PreparedStatementColumnCount(statement) {
		names = append(names, capi.PreparedStatementColumnName(statement, i))
		types = append(types, describe(capi.PreparedStatementColumnLogicalType(statement, i)))
	}
	return names, types
}

// withCasts wraps a query in a projection, which keeps the order of its rows.
func withCasts(query string, types []resultType) string {
	columns := make([]string, len(types))
	for i, t := range types {
		if columns[i] = fmt.Sprintf("#%d", i+1); t.needsCast() {
			columns[i] = fmt.Sprintf("CAST(%s AS %s)", columns[i], t.sql)
		}
	}
	return "SELECT " + strings.Join(columns, ", ") + " FROM (\n" + query + "\n)"
}

// Next returns a batch that is not empty and that the caller owns, or io.EOF after the last.
func (r *Rows) Next() (arrow.RecordBatch, error) {
	for r.next == r.size {
		if err := r.fetch(); err != nil {
			return nil, err
		}
	}
	r.builder.Reserve(r.size - r.next)
	for r.bytes = 0; r.next < r.size && r.bytes < batchBytes; r.next++ {
		for _, add := range r.appenders {
			add(r.next)
		}
	}
	return r.builder.NewRecordBatch(), nil
}

func (r *Rows) fetch() error {
	capi.DestroyDataChunk(&r.chunk)
	if r.chunk = capi.FetchChunk(r.result); r.chunk.Ptr == nil {
		if problem := capi.ResultError(&r.result); problem != "" {
			return parseError(problem, "")
		}
		return io.EOF
	}
	r.next, r.size, r.appenders = 0, int(capi.DataChunkGetSize(r.chunk)), r.appenders[:0]
	for i, t := range r.types {
		vector := capi.DataChunkGetVector(r.chunk, capi.IdxT(i))
		r.appenders = append(r.appenders, newAppender(t, vector, r.builder.Field(i), &r.bytes))
	}
	return nil
}

// Close abandons what is left of the result. Call it once.
func (r *Rows) Close() {
	r.builder.Release()
	r.release()
}

func (r *Rows) release() {
	capi.DestroyDataChunk(&r.chunk)
	capi.DestroyResult(&r.result)
	r.result = capi.Result{}
	capi.DestroyPrepare(&r.statement)
}

// Package typed makes a source of rows that come with their types, as a
// query's result does. They can be had only once, and a second run of the query
// might give others, so they are kept in a temporary file for a load's passes.
package typed

import (
	"cmp"
	"iter"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/go-json-experiment/json/jsontext"

	"lading/internal/cell"
	"lading/internal/report"
	"lading/internal/schema"
)

// Stream is rows that can be read once.
type Stream struct {
	// Columns have unique names.
	Columns schema.Schema
	// Notes say what was done to give the columns these types.
	Notes []report.Note
	// Batches have the types Columns.Arrow(). An error comes last.
	Batches iter.Seq2[arrow.RecordBatch, error]
}

// Through returns the stream with each batch passed through a step, whose error ends it.
func (s Stream) Through(step func(arrow.RecordBatch) (arrow.RecordBatch, error)) Stream {
	batches := s.Batches
	s.Batches = func(yield func(arrow.RecordBatch, error) bool) {
		for batch, err := range batches {
			if err == nil {
				batch, err = step(batch)
			}
			if !yield(batch, err) || err != nil {
				return
			}
		}
	}
	return s
}

// Within returns a stream that ends in the refusal once its buffers come to more than so many bytes.
func (s Stream) Within(bytes int64, refusal error) Stream {
	return s.Through(func(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
		if bytes -= SizeOf(batch); bytes < 0 {
			return nil, refusal
		}
		return batch, nil
	})
}

// SizeOf returns the bytes of a batch's buffers.
func SizeOf(batch arrow.RecordBatch) (size int64) {
	for _, values := range batch.Columns() {
		size += int64(values.Data().SizeInBytes())
	}
	return size
}

// Exact returns a stream that fails at the first value which an engine's type holds and the column's does not.
func Exact(s Stream) Stream {
	return s.Through(func(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
		return batch, checkBatch(s.Columns, batch)
	})
}

// flaw is a kind of value that no table holds.
type flaw struct{ what, remedy string }

var (
	infinite  = &flaw{"an infinite date", "make it null, as with if(isfinite(x), x, NULL), or cast it to VARCHAR"}
	tooLong   = &flaw{"a number of more than 38 digits", "cast it to VARCHAR"}
	endOfDay  = &flaw{"the time 24:00:00", "cast it to VARCHAR"}
	looseJSON = &flaw{"a value that is not strict JSON", "cast it to VARCHAR"}
)

func checkBatch(columns schema.Schema, batch arrow.RecordBatch) error {
	for i, column := range columns {
		if f := findFlaw(column.Type, batch.Column(i)); f != nil {
			return report.Data.Errorf("unstorable_value", "the query's result has %s, which the type %s cannot hold",
				f.what, column.Type).At(column.Name, 0).Try("%s", f.remedy)
		}
	}
	return nil
}

// findFlaw also looks at nested values that a slice of a batch leaves out.
func findFlaw(t schema.Type, values arrow.Array) *flaw {
	switch v := values.(type) {
	case *array.Date32:
		return infinite.where(v, func(i int) bool { return max(v.Value(i), -v.Value(i)) == math.MaxInt32 })
	case *array.Timestamp:
		return infinite.where(v, func(i int) bool { return max(v.Value(i), -v.Value(i)) == math.MaxInt64 })
	case *array.Time64:
		return endOfDay.where(v, func(i int) bool { return v.Value(i) >= cell.MicrosPerDay })
	case *array.Decimal128:
		if t.Precision == schema.MaxPrecision { // only a HUGEINT outgrows its type
			most := decimal128.GetMaxValue(schema.MaxPrecision)
			least := most.Negate()
			return tooLong.where(v, func(i int) bool { return v.Value(i).Greater(most) || v.Value(i).Less(least) })
		}
	case *array.String:
		if t.Kind == schema.JSON {
			return looseJSON.where(v, func(i int) bool {
				return !jsontext.Value(v.Value(i)).IsValid(jsontext.AllowDuplicateNames(true))
			})
		}
	case *array.Map:
		return cmp.Or(findFlaw(t.Fields[0].Type, v.Keys()), findFlaw(t.Fields[1].Type, v.Items()))
	case *array.List:
		return findFlaw(t.Fields[0].Type, v.ListValues())
	case *array.Struct:
		for i, member := range t.Fields {
			if f := findFlaw(member.Type, v.Field(i)); f != nil {
				return f
			}
		}
	}
	return nil
}

// where returns the flaw if any value that is not null has it.
func (f *flaw) where(values arrow.Array, has func(i int) bool) *flaw {
	for i := range values.Len() {
		if values.IsValid(i) && has(i) {
			return f
		}
	}
	return nil
}

package load

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"lading/internal/part"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/source/typed"
)

// Where UNPIVOT, UNION, COALESCE or CASE puts two decimals in one column, and their whole
// digits and places come to more than 38, DuckDB rounds the places without a word: beside a
// decimal(38,0), 1.25 becomes 1. So a query sees such a type with no more digits than leave room for the places.

// narrowing has the types that a query sees in place of wider ones.
type narrowing struct {
	seen, own []schema.Type
	// notes tell of the columns whose values leave no such room.
	notes []report.Note
}

// narrow returns columns that no query can round by joining them. Their ids count the columns of the parts from 1.
func narrow(columns schema.Schema, parts []part.Part) (_ schema.Schema, n narrowing) {
	var finest schema.Field
	for _, c := range columns {
		if c.Type.Scale > finest.Type.Scale {
			finest = c
		}
	}
	columns = slices.Clone(columns)
	whole := schema.MaxPrecision - finest.Type.Scale
	for i, c := range columns {
		if c.Type.Kind != schema.Decimal || c.Type.WholeDigits() <= whole {
			continue
		}
		if seen := schema.DecimalOf(whole+c.Type.Scale, c.Type.Scale); mostDigits(parts, c.ID-1) <= seen.Precision {
			columns[i].Type, n.seen, n.own = seen, append(n.seen, seen), append(n.own, c.Type)
			continue
		}
		n.notes = append(n.notes, report.Warnf("decimals_may_round",
			"Columns %s and %s need more than %d digits together. If the query puts them in one column, "+
				"DuckDB rounds the second; cast them to VARCHAR there.",
			c.Name, finest.Name, schema.MaxPrecision).At(c.Name, 0))
	}
	return columns, n
}

// mostDigits returns those of the longest value in a decimal column, with its places. It is at least 1.
func mostDigits(parts []part.Part, column int) int {
	most := 1
	for _, p := range parts {
		if column >= len(p.Columns) {
			continue
		}
		for _, bound := range [][]byte{p.Columns[column].Lower, p.Columns[column].Upper} {
			value := part.DecimalBound(bound)
			most = max(most, len(value.Abs(value).String()))
		}
	}
	return most
}

// restore gives their own types back to the columns that the query passed on.
func (n narrowing) restore(rows typed.Stream) typed.Stream {
	rows.Notes = slices.Concat(n.notes, rows.Notes)
	if len(n.seen) == 0 {
		return rows
	}
	columns := slices.Clone(rows.Columns)
	for i, c := range columns {
		if k := slices.IndexFunc(n.seen, c.Type.Equal); k >= 0 {
			columns[i].Type = n.own[k]
		}
	}
	types := columns.Arrow()
	rows.Columns = columns
	return rows.Through(func(batch arrow.RecordBatch) (arrow.RecordBatch, error) { return retyped(batch, types), nil })
}

// retyped returns a batch with other precisions for its decimals.
func retyped(batch arrow.RecordBatch, types *arrow.Schema) arrow.RecordBatch {
	arrays := slices.Clone(batch.Columns())
	for i, values := range arrays {
		if d := values.Data(); d.DataType().ID() == arrow.DECIMAL128 {
			data := array.NewData(types.Field(i).Type, d.Len(), d.Buffers(), nil, d.NullN(), d.Offset())
			arrays[i] = array.MakeFromData(data)
		}
	}
	return array.NewRecordBatch(types, arrays, batch.NumRows())
}

package part

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"lading/internal/render"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
)

// Widen returns a function that converts batches to wider types, and fails on a value that would change.
func Widen(from, to schema.Schema) func(arrow.RecordBatch) (arrow.RecordBatch, error) {
	wider := to.Arrow()
	return func(batch arrow.RecordBatch) (_ arrow.RecordBatch, err error) {
		columns := slices.Clone(batch.Columns())
		for i, column := range to {
			if !column.Type.Equal(from[i].Type) {
				if columns[i], err = widenColumn(columns[i], from[i], column.Type); err != nil {
					return nil, err
				}
			}
		}
		return array.NewRecordBatch(wider, columns, batch.NumRows()), nil
	}
}

func widenColumn(values arrow.Array, from schema.Field, to schema.Type) (arrow.Array, error) {
	builder := array.NewBuilder(memory.DefaultAllocator, to.Arrow())
	builder.Reserve(values.Len())
	add := widener(builder, values, from.Type, to)
	for row := range values.Len() {
		if values.IsNull(row) {
			builder.AppendNull()
		} else if !add(row) {
			text := string(render.AppendText(nil, from.Type, values, row))
			return nil, report.Data.Errorf("lossy_widening", "the stored %s value %s cannot be kept unchanged as %s", from.Type, report.Quote(text), to).
				At(from.Name, 0).Try("load with %s, which keeps every value", setting.Type.To(setting.For(from.Name, "string")))
		}
	}
	return builder.NewArray(), nil
}

// widener returns a function that appends a row's value in the wider type, and
// reports whether it is still the same value. schema.Widens must allow the pair.
func widener(builder array.Builder, values arrow.Array, from, to schema.Type) func(row int) bool {
	var text, again []byte
	switch builder := builder.(type) {
	case *array.StringBuilder:
		return func(row int) bool {
			text = render.AppendText(text[:0], from, values, row)
			builder.BinaryBuilder.Append(text)
			return true
		}
	case *array.TimestampBuilder:
		const dayMicros = 24 * 60 * 60 * 1e6
		return func(row int) bool {
			days := int64(values.(*array.Date32).Value(row))
			builder.Append(arrow.Timestamp(days * dayMicros))
			return max(days, -days) <= math.MaxInt64/int64(dayMicros)
		}
	case *array.Int64Builder:
		return func(row int) bool {
			builder.Append(int64(unscaled(values, row).LowBits()))
			return true
		}
	case *array.Decimal128Builder:
		shift := to.Scale - from.Scale
		digits, factor := int32(to.Precision-shift), decimal128.GetScaleMultiplier(shift)
		return func(row int) bool {
			value := unscaled(values, row)
			if value.Sign() != 0 && (digits <= 0 || !value.FitsInPrecision(digits)) {
				return false
			}
			builder.Append(value.Mul(factor))
			return true
		}
	case *array.Float64Builder:
		// A number survives as a float if the float is spelled with the same digits.
		return func(row int) bool {
			if from.Kind == schema.Boolean {
				builder.Append(float64(unscaled(values, row).LowBits()))
				return true
			}
			text = render.AppendText(text[:0], from, values, row)
			if bytes.IndexByte(text, '.') >= 0 {
				text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
			}
			value, err := strconv.ParseFloat(string(text), 64)
			builder.Append(value)
			places := -1
			if bytes.IndexByte(text, '.') < 0 {
				places = 0 // a whole number must be exact
			}
			again = strconv.AppendFloat(again[:0], value, 'f', places, 64)
			return err == nil && bytes.Equal(text, again)
		}
	}
	return func(int) bool { return false }
}

// unscaled returns the digits of a boolean, an integer or a decimal.
func unscaled(values arrow.Array, row int) decimal128.Num {
	switch values := values.(type) {
	case *array.Decimal128:
		return values.Value(row)
	case *array.Int64:
		return decimal128.FromI64(values.Value(row))
	case *array.Boolean:
		if values.Value(row) {
			return decimal128.FromI64(1)
		}
	}
	return decimal128.Num{}
}

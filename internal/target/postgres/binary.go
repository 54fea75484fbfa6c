package postgres

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/jackc/pgx/v5/pgtype"

	"lading/internal/render"
	"lading/internal/schema"
)

const (
	microsPerDay = 24 * 60 * 60 * 1_000_000
	// epochDays is from 1970 to 2000, where PostgreSQL counts from.
	epochDays  = 10957
	nullLength = math.MaxUint32
	// jsonbVersion starts each jsonb value, whose text follows.
	jsonbVersion = "\x01"
)

var wire = binary.BigEndian

// putter appends a row of a batch, or the length and the bytes of one of an array's values.
type putter func(dst []byte, row int) []byte

// binder returns the putter of an array's values other than null.
type binder func(values arrow.Array) putter

// binaryFormat is COPY's binary. It is false where a column has no binary form here.
func binaryFormat(columns []column, types []schema.Type) (format, bool) {
	binders := make([]binder, len(columns))
	for i, c := range columns {
		if binders[i] = c.binder(types[i]); binders[i] == nil {
			return format{}, false
		}
	}
	rowsOf := func(batch arrow.RecordBatch) putter {
		putters := make([]putter, len(binders))
		for i, bind := range binders {
			putters[i] = bind.withNulls(batch.Column(i))
		}
		return func(dst []byte, row int) []byte {
			dst = wire.AppendUint16(dst, uint16(len(putters)))
			for _, put := range putters {
				dst = put(dst, row)
			}
			return dst
		}
	}
	const signature, noFlags, noExtension = "PGCOPY\n\xff\r\n\x00", "\x00\x00\x00\x00", "\x00\x00\x00\x00"
	return format{name: "binary", header: signature + noFlags + noExtension, trailer: "\xff\xff", rowsOf: rowsOf}, true
}

func (bind binder) withNulls(values arrow.Array) putter {
	put := bind(values)
	if values.NullN() == 0 {
		return put
	}
	return func(dst []byte, row int) []byte {
		if values.IsNull(row) {
			return wire.AppendUint32(dst, nullLength)
		}
		return put(dst, row)
	}
}

// binder returns nil where values of the type can reach the column only as text.
func (c column) binder(t schema.Type) binder {
	if c.Element == 0 {
		return c.scalar.binder(t)
	}
	if !isArray(t) {
		return nil
	}
	bindElements := c.scalar.binder(t.Fields[0].Type)
	if bindElements == nil {
		return nil
	}
	return func(values arrow.Array) putter {
		lists := values.(*array.List)
		put := bindElements.withNulls(lists.ListValues())
		return framed("", func(dst []byte, row int) []byte {
			const dimensions, mayHaveNulls, lowerBound = 1, 1, 1
			start, end := lists.ValueOffsets(row)
			for _, word := range [...]uint32{dimensions, mayHaveNulls, c.Element, uint32(end - start), lowerBound} {
				dst = wire.AppendUint32(dst, word)
			}
			for i := start; i < end; i++ {
				dst = put(dst, int(i))
			}
			return dst
		})
	}
}

func (s scalar) binder(t schema.Type) binder {
	switch kind := t.Kind; {
	case kind == schema.String && s.isText(), kind == schema.JSON && s.OID == pgtype.JSONOID:
		return each(func(dst []byte, values *array.String, row int) []byte { return putBytes(dst, values.Value(row)) })
	case kind == schema.JSON || kind.Nested():
		return func(values arrow.Array) putter {
			return framed(jsonbVersion, func(dst []byte, row int) []byte { return render.AppendText(dst, t, values, row) })
		}
	case kind == schema.Integer:
		return s.integerBinder()
	case kind == schema.Decimal && s.OID == moneyOID:
		return each(func(dst []byte, values *array.Decimal128, row int) []byte {
			return put64(dst, values.Value(row).LowBits())
		})
	case kind == schema.Decimal:
		return func(values arrow.Array) putter {
			numbers := values.(*array.Decimal128).Values()
			return func(dst []byte, row int) []byte { return putNumeric(dst, numbers[row], t.Scale) }
		}
	case kind == schema.Float && s.OID == pgtype.Float4OID:
		return each(func(dst []byte, values *array.Float64, row int) []byte {
			return put32(dst, math.Float32bits(float32(values.Value(row))))
		})
	}
	return plainBinders[t.Kind]
}

func (s scalar) integerBinder() binder {
	switch s.OID {
	case pgtype.Int2OID:
		return each(func(dst []byte, values *array.Int64, row int) []byte {
			return wire.AppendUint16(wire.AppendUint32(dst, 2), uint16(values.Value(row)))
		})
	case pgtype.Int4OID:
		return each(func(dst []byte, values *array.Int64, row int) []byte { return put32(dst, uint32(values.Value(row))) })
	case pgtype.NumericOID:
		return each(func(dst []byte, values *array.Int64, row int) []byte {
			return putNumeric(dst, decimal128.FromI64(values.Value(row)), 0)
		})
	}
	return func(values arrow.Array) putter {
		numbers := values.(*array.Int64).Int64Values()
		return func(dst []byte, row int) []byte { return put64(dst, uint64(numbers[row])) }
	}
}

// plainBinders are for the kinds that have one binary form.
var plainBinders = map[schema.Kind]binder{
	schema.Boolean: each(func(dst []byte, values *array.Boolean, row int) []byte {
		if values.Value(row) {
			return putBytes(dst, "\x01")
		}
		return putBytes(dst, "\x00")
	}),
	schema.Float: each(func(dst []byte, values *array.Float64, row int) []byte {
		return put64(dst, math.Float64bits(values.Value(row)))
	}),
	schema.Date: each(func(dst []byte, values *array.Date32, row int) []byte {
		return put32(dst, uint32(since2000(int32(values.Value(row)), epochDays, math.MaxInt32)))
	}),
	schema.Time: each(func(dst []byte, values *array.Time64, row int) []byte {
		return put64(dst, uint64(values.Value(row)))
	}),
	schema.Timestamp:   each(putTimestamp),
	schema.TimestampTZ: each(putTimestamp),
	schema.UUID: each(func(dst []byte, values *array.FixedSizeBinary, row int) []byte {
		return putBytes(dst, values.Value(row))
	}),
	schema.Binary: each(func(dst []byte, values *array.Binary, row int) []byte {
		return putBytes(dst, values.Value(row))
	}),
}

func each[Array arrow.Array](put func(dst []byte, values Array, row int) []byte) binder {
	return func(values arrow.Array) putter {
		typed := values.(Array)
		return func(dst []byte, row int) []byte { return put(dst, typed, row) }
	}
}

// framed is for values whose length is known only once they are written, after a prefix.
func framed(prefix string, write func(dst []byte, row int) []byte) putter {
	return func(dst []byte, row int) []byte {
		dst = wire.AppendUint32(dst, 0)
		start := len(dst)
		dst = write(append(dst, prefix...), row)
		wire.PutUint32(dst[start-4:], uint32(len(dst)-start))
		return dst
	}
}

func put32(dst []byte, value uint32) []byte { return wire.AppendUint64(dst, 4<<32|uint64(value)) }

func put64(dst []byte, value uint64) []byte {
	return wire.AppendUint64(wire.AppendUint32(dst, 8), value)
}

func putBytes[Bytes string | []byte](dst []byte, value Bytes) []byte {
	return append(wire.AppendUint32(dst, uint32(len(value))), value...)
}

func putTimestamp(dst []byte, values *array.Timestamp, row int) []byte {
	return put64(dst, uint64(since2000(int64(values.Value(row)), epochDays*microsPerDay, math.MaxInt64)))
}

// since2000 moves a count from 1970. The negative infinity is one less in PostgreSQL than it is here.
func since2000[Count int32 | int64](count, epoch, infinity Count) Count {
	switch count {
	case infinity:
		return infinity
	case -infinity:
		return -infinity - 1
	}
	return count - epoch
}

// putNumeric writes digits of base 10,000, one of which starts at the point. The server strips zeros at either end.
func putNumeric(dst []byte, value decimal128.Num, scale int) []byte {
	const base, negative = 10_000, 0x4000
	var sign uint64
	if value.HighBits() < 0 {
		sign, value = negative, value.Negate()
	}
	high, low := uint64(value.HighBits()), value.LowBits()
	var digits [11]uint16 // the least first
	count := 0
	if short := scale % 4; short != 0 {
		var rest uint64
		divisor := [...]uint64{1, 10, 100, 1000}[short]
		high, low, rest = divide(high, low, divisor)
		digits[0], count = uint16(rest)*[...]uint16{base, 1000, 100, 10}[short], 1
	}
	for ; high != 0; count++ {
		var rest uint64
		high, low, rest = divide(high, low, base)
		digits[count] = uint16(rest)
	}
	for ; low != 0; count++ {
		digits[count], low = uint16(low%base), low/base
	}
	weight := count - 1 - (scale+3)/4
	dst = wire.AppendUint32(dst, uint32(8+2*count))
	dst = wire.AppendUint64(dst, uint64(count)<<48|uint64(uint16(weight))<<32|sign<<16|uint64(scale))
	for i := count - 1; i >= 0; i-- {
		dst = wire.AppendUint16(dst, digits[i])
	}
	return dst
}

func divide(high, low, divisor uint64) (_, _, rest uint64) {
	if high == 0 {
		return 0, low / divisor, low % divisor
	}
	low, rest = bits.Div64(high%divisor, low, divisor)
	return high / divisor, low, rest
}

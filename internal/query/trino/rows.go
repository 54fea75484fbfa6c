package trino

import (
	"database/sql"
	"encoding/base64"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/google/uuid"
	client "github.com/trinodb/trino-go-client/trino"

	"lading/internal/report"
	"lading/internal/schema"
)

const (
	batchRows       = 1024
	clockLayout     = "15:04:05.999999999"
	timestampLayout = time.DateOnly + " " + clockLayout
)

// reader gathers the client's rows into batches.
type reader struct {
	columns schema.Schema
	types   []resultType
	rows    *sql.Rows
	// pending has the values that are read and not yet returned, by column.
	pending [][]any
}

func newReader(rows *sql.Rows) (*reader, error) {
	columns, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	r := &reader{rows: rows, pending: make([][]any, len(columns))}
	if err := r.fill(); err != nil {
		return nil, err
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		t, err := describe(column, r.pending[i])
		if err != nil {
			return nil, err
		}
		names[i], r.types = column.Name(), append(r.types, t)
	}
	for i, name := range schema.Unique(names) {
		r.columns = append(r.columns, schema.Field{Name: name, Type: r.types[i].Type})
	}
	return r, nil
}

func (r *reader) fill() error {
	row, into := make([]any, len(r.pending)), make([]any, len(r.pending))
	for i := range row {
		into[i] = &row[i]
	}
	for n := 0; n < batchRows && r.rows.Next(); n++ {
		if err := r.rows.Scan(into...); err != nil {
			return err
		}
		for i, value := range row {
			r.pending[i] = append(r.pending[i], value)
		}
	}
	return r.rows.Err()
}

// next returns nil after the last batch.
func (r *reader) next() (arrow.RecordBatch, error) {
	if len(r.pending) == 0 {
		return nil, nil
	}
	if len(r.pending[0]) == 0 {
		if err := r.fill(); err != nil || len(r.pending[0]) == 0 {
			return nil, err
		}
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, r.columns.Arrow())
	defer builder.Release()
	for i, values := range r.pending {
		for _, value := range values {
			if err := r.types[i].add(builder.Field(i), value); err != nil {
				return nil, report.Data.Errorf("unsupported_type", "cannot read a value from Trino: %w", err).
					At(r.columns[i].Name, 0).Try("cast the column to varchar")
			}
		}
		r.pending[i] = values[:0]
	}
	return builder.NewRecordBatch(), nil
}

// add appends a value. The client parses those that are not in a list or a map, and leaves others as Trino's JSON had them.
func (t resultType) add(builder array.Builder, value any) (err error) {
	switch value := value.(type) {
	case nil:
		builder.AppendNull()
		return nil
	case time.Time:
		return t.addTime(builder, value)
	case []byte:
		return t.addText(builder, base64.StdEncoding.EncodeToString(value))
	case []any:
		if list, ok := builder.(*array.ListBuilder); ok {
			list.Append(true)
			for i := 0; i < len(value) && err == nil; i++ {
				err = t.members[0].add(list.ValueBuilder(), value[i])
			}
			return err
		}
	case client.Row:
		if members, ok := builder.(*array.StructBuilder); ok && value.Len() == len(t.members) {
			members.Append(true)
			for i := 0; i < value.Len() && err == nil; i++ {
				err = t.members[i].add(members.FieldBuilder(i), value.Value(i))
			}
			return err
		}
	case map[string]any:
		if entries, ok := builder.(*array.MapBuilder); ok {
			return t.addEntries(entries, value)
		}
	case string:
		return t.addText(builder, value)
	default:
		return t.addText(builder, fmt.Sprint(value)) // a bool or a number, with all its digits
	}
	return fmt.Errorf("a %T is no %s", value, t.Type)
}

// addEntries sorts the keys, whose order the client has lost.
func (t resultType) addEntries(builder *array.MapBuilder, entries map[string]any) error {
	builder.Append(true)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if err := t.members[0].add(builder.KeyBuilder(), key); err != nil {
			return err
		}
		if err := t.members[1].add(builder.ItemBuilder(), entries[key]); err != nil {
			return err
		}
	}
	return nil
}

func (t resultType) addText(builder array.Builder, text string) error {
	switch builder := builder.(type) {
	case *array.StringBuilder:
		builder.Append(text)
		return nil
	case *array.BooleanBuilder:
		return addParsed(builder.Append)(strconv.ParseBool(text))
	case *array.Int64Builder:
		return addParsed(builder.Append)(strconv.ParseInt(text, 10, 64))
	case *array.Float64Builder:
		return addParsed(builder.Append)(strconv.ParseFloat(text, 64))
	case *array.Decimal128Builder:
		return addParsed(builder.Append)(parseDecimal(text, t.Scale))
	case *array.BinaryBuilder:
		return addParsed(builder.Append)(base64.StdEncoding.DecodeString(text))
	case *array.FixedSizeBinaryBuilder:
		return addParsed(func(id uuid.UUID) { builder.Append(id[:]) })(uuid.Parse(text))
	}
	value, err := parseTime(text)
	if err != nil {
		return err
	}
	return t.addTime(builder, value)
}

func addParsed[T any](add func(T)) func(T, error) error {
	return func(value T, err error) error {
		if err == nil {
			add(value)
		}
		return err
	}
}

func (t resultType) addTime(builder array.Builder, value time.Time) error {
	switch builder := builder.(type) {
	case *array.StringBuilder:
		builder.Append(value.Format(t.layout))
	case *array.Date32Builder:
		builder.Append(arrow.Date32(value.Unix() / 86400))
	case *array.Time64Builder:
		hour, minute, second := value.Clock()
		builder.Append(arrow.Time64(int64((hour*60+minute)*60+second)*1e6 + int64(value.Nanosecond()/1e3)))
	case *array.TimestampBuilder:
		builder.Append(arrow.Timestamp(value.UnixMicro()))
	default:
		return fmt.Errorf("a time is no %s", t.Type)
	}
	return nil
}

func parseDecimal(text string, scale int) (decimal128.Num, error) {
	number, ok := new(big.Rat).SetString(text)
	if ok {
		number.Mul(number, new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)))
	}
	if !ok || !number.IsInt() || number.Num().BitLen() > 127 {
		return decimal128.Num{}, fmt.Errorf("%s is not a decimal of scale %d", report.Quote(text), scale)
	}
	return decimal128.FromBigInt(number.Num()), nil
}

// parseTime reads a date, a time or a timestamp, which may end in an offset or a zone's name.
func parseTime(text string) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, clockLayout, timestampLayout, timestampLayout + " -07:00"} {
		if value, err := time.Parse(layout, text); err == nil {
			return value, nil
		}
	}
	at := strings.LastIndexByte(text, ' ')
	zone, err := time.LoadLocation(text[at+1:])
	if err != nil || at < 0 {
		return time.Time{}, fmt.Errorf("%s is not a date or a time", report.Quote(text))
	}
	return time.ParseInLocation(timestampLayout, text[:at], zone)
}

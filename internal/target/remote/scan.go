package remote

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"math/big"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target"
)

// A batch of a scan ends at so many rows, or bytes of text.
const scanRows, scanBytes = 16 << 10, 8 << 20

var errScanStopped = errors.New("the caller has seen enough")

// Scan implements target.Scanner. It reads the table as it is now, in no order, and only columns of single values.
func (w *Warehouse) Scan(ctx context.Context, table *target.Table) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		if err := w.scan(ctx, table, yield); err != nil && !errors.Is(err, errScanStopped) {
			yield(nil, err)
		}
	}
}

func (w *Warehouse) scan(ctx context.Context, table *target.Table, yield func(arrow.RecordBatch, error) bool) error {
	for _, column := range table.Columns {
		if column.Type.Kind.Nested() {
			return report.Unsupported.Errorf("unsupported",
				"this target cannot read a stored %s back, to hold it to rules", column.Type.Kind).
				At(column.Name, 0).Try("take the column's rules out of the recipe")
		}
	}
	s, err := w.driver.Session(ctx) // and no other after it, which would yield rows twice
	if err != nil {
		return err
	}
	defer s.Close(context.WithoutCancel(ctx))
	builder, rows, bytes := array.NewRecordBuilder(memory.DefaultAllocator, table.Columns.Arrow()), 0, 0
	flush := func() error {
		if rows, bytes = 0, 0; !yield(builder.NewRecordBatch(), nil) {
			return errScanStopped
		}
		return nil
	}
	for values, err := range s.Rows(ctx, w.exports(table)) {
		if err != nil {
			return err
		}
		for i, column := range table.Columns {
			if err := appendExported(builder.Field(i), column.Type, values[i]); err != nil {
				return report.Data.Errorf("stored_value", "table %s has the value %s, which Lading cannot read as %s",
					table.Name, report.Quote(*values[i]), column.Type).At(column.Name, 0).
					Try("mend the value with SQL, or take the column's rules out of the recipe")
			}
			bytes += len(text(values[i]))
		}
		if rows++; rows < scanRows && bytes < scanBytes {
			continue
		}
		if err := flush(); err != nil {
			return err
		}
	}
	if rows == 0 {
		return nil
	}
	return flush()
}

// exports is the query for a table's columns, as Dialect.Export gives them.
func (w *Warehouse) exports(table *target.Table) string {
	exports := w.list(table.Columns, ", ", func(name string, column schema.Field) string {
		return w.dialect.Export(name, column.Type)
	})
	return fmt.Sprintf("SELECT %s FROM %s", exports, w.from(table))
}

// appendExported appends a single value, or a null, as Dialect.Export gives it.
func appendExported(builder array.Builder, t schema.Type, exported *string) error {
	if exported == nil {
		builder.AppendNull()
		return nil
	}
	switch value := *exported; t.Kind {
	case schema.String, schema.JSON:
		builder.(*array.StringBuilder).Append(value)
	case schema.Boolean:
		builder.(*array.BooleanBuilder).Append(value == "true")
	case schema.Float:
		float, err := strconv.ParseFloat(value, 64)
		builder.(*array.Float64Builder).Append(float)
		return err
	case schema.Decimal:
		units, err := parseUnits(value, t)
		builder.(*array.Decimal128Builder).Append(units)
		return err
	case schema.Binary:
		raw, err := hex.DecodeString(value)
		builder.(*array.BinaryBuilder).Append(raw)
		return err
	case schema.UUID:
		id, err := hex.DecodeString(strings.ReplaceAll(value, "-", ""))
		if err != nil || len(id) != 16 {
			return errors.New("not a UUID")
		}
		builder.(*array.FixedSizeBinaryBuilder).Append(id)
	default:
		return appendCount(builder, value)
	}
	return nil
}

// parseUnits returns a decimal in units of its type's last digit.
func parseUnits(exported string, t schema.Type) (decimal128.Num, error) {
	exact, ok := new(big.Rat).SetString(exported)
	if !ok || !exact.Mul(exact, powerOfTen(t.Scale)).IsInt() || exact.Num().BitLen() > 127 {
		return decimal128.Num{}, errors.New("not a decimal of that scale")
	}
	return decimal128.FromBigInt(exact.Num()), nil
}

// appendCount appends an integer, or a time as the count of its units.
func appendCount(builder array.Builder, exported string) error {
	whole, fraction, _ := strings.Cut(exported, ".")
	count, err := strconv.ParseInt(whole, 10, 64)
	if err != nil || strings.Trim(fraction, "0") != "" {
		return errors.New("not a whole number")
	}
	switch builder := builder.(type) {
	case *array.Int64Builder:
		builder.Append(count)
	case *array.Date32Builder:
		builder.Append(arrow.Date32(count))
	case *array.Time64Builder:
		builder.Append(arrow.Time64(count))
	case *array.TimestampBuilder:
		builder.Append(arrow.Timestamp(count))
	}
	return nil
}

package parquet_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"

	"lading/internal/load"
	"lading/internal/reading"
)

// repeated is a column that has one JSON value in every row.
func repeated(t arrow.DataType, value string, rows int) arrow.Array {
	return columnOf(t, "["+strings.Repeat(value+",", rows-1)+value+"]")
}

func within(t *testing.T, limits reading.Limits, content []byte) error {
	t.Helper()
	loader := load.Loader{Limits: limits.Or(reading.DefaultLimits())}
	_, err := previewWith(t, loader, content, reading.Options{}, 1, 0)
	return err
}

func TestExpansionGoesByValues(t *testing.T) {
	t.Parallel()
	const allowance = 200_000
	limits, bare := reading.Limits{Expansion: 20, ExpansionAllowance: allowance}, arrowparquet.WithStats(false)
	text, integer := `"`+strings.Repeat("x", 1000)+`"`, arrow.PrimitiveTypes.Int64
	list := "[" + strings.Repeat("7,", 999) + "7]"
	for name, content := range map[string][]byte{
		"dictionary": written([]arrow.Array{repeated(arrow.BinaryTypes.String, text, 300)}, bare),
		"prefixes": written([]arrow.Array{repeated(arrow.BinaryTypes.String, text, 300)}, bare,
			arrowparquet.WithDictionaryDefault(false), arrowparquet.WithEncoding(arrowparquet.Encodings.DeltaByteArray)),
		"run":   written([]arrow.Array{repeated(integer, "7", 30_000)}, bare),
		"nulls": written([]arrow.Array{repeated(integer, "null", 30_000)}, bare),
		"lists": written([]arrow.Array{repeated(arrow.ListOf(integer), list, 30)}, bare),
	} {
		t.Run(name, func(t *testing.T) {
			expectError(t, within(t, limits, content), "limit_exceeded", "--max-expansion")
			must(0, within(t, reading.Limits{Expansion: 20, ExpansionAllowance: 2 * allowance}, content))
			must(0, within(t, reading.Limits{Expansion: 5000, ExpansionAllowance: 1}, content))
		})
	}
	var sparse []arrow.Array
	for range 10 {
		sparse = append(sparse, array.MakeArrayOfNull(memory.DefaultAllocator, integer, 10_000))
	}
	if err := within(t, limits, written(sparse, bare)); err != nil {
		t.Errorf("nulls were counted as values: %v", err)
	}
}

func TestLimitOnRows(t *testing.T) {
	t.Parallel()
	content := written([]arrow.Array{
		counting(3), columnOf(arrow.BinaryTypes.String, `["a", "0123456789", null]`),
		columnOf(arrow.ListOf(arrow.BinaryTypes.String), `[[], ["01234", "56789"], ["0123456789"]]`),
	})
	must(0, within(t, reading.Limits{RowBytes: 28}, content))
	err := within(t, reading.Limits{RowBytes: 27}, content)
	expectError(t, err, "limit_exceeded", "line 2: a row is longer than the limit of 27 bytes")
}

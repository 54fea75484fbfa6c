package rowfile

import (
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"lading/internal/schema"
)

// BenchmarkWrite writes a million cells, half of them numbers and half text.
func BenchmarkWrite(b *testing.B) {
	columns := schema.Schema{{Name: "n", Type: schema.Of(schema.Integer)}, {Name: "s"}}
	builder, random := array.NewRecordBuilder(memory.DefaultAllocator, columns.Arrow()), rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		builder.Field(0).(*array.Int64Builder).Append(random.Int64N(1e12))
		builder.Field(1).(*array.StringBuilder).Append(strconv.FormatInt(random.Int64(), 16))
	}
	rows := batches(slices.Repeat([]arrow.RecordBatch{builder.NewRecordBatch()}, 50)...)
	for _, format := range []Format{CSV, JSONLines, Parquet, Workbook} {
		b.Run(string(format), func(b *testing.B) {
			for b.Loop() {
				must(format.Write(b.Context(), io.Discard, columns, rows))
			}
		})
	}
}

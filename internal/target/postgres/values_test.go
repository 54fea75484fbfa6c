package postgres

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"lading/internal/render"
	"lading/internal/schema"
	"lading/internal/target/remote"
	tt "lading/internal/target/targettest"
)

// extremes returns seeded values of a type, from all of the range that PostgreSQL has.
func extremes(t schema.Type, rows int) arrow.Array {
	random := rand.New(rand.NewPCG(uint64(t.Kind), uint64(t.Scale)))
	builder := array.NewBuilder(memory.DefaultAllocator, t.Arrow())
	within := func(least, greatest int64) int64 {
		return max(least, min(greatest, random.Int64()>>random.IntN(63)*int64(1-2*random.IntN(2))))
	}
	for row := range rows {
		switch b := builder.(type) {
		case *array.Decimal128Builder:
			digits := []byte{"+-"[row%2], '0'}
			for range random.IntN(t.Precision + 1) {
				digits = append(digits, "00000123456789"[random.IntN(14)])
			}
			b.Append(tt.Must(decimal128.FromString(string(digits), 38, 0)))
		case *array.Float64Builder:
			anyBits := math.Float64frombits(random.Uint64())
			b.Append([]float64{anyBits, float64(within(-1e17, 1e17)) / 1e7, 0, math.Inf(-1)}[row%4])
		case *array.Date32Builder:
			days := []int64{within(firstDay, lastDay), within(-800_000, 4e6), math.MaxInt32, -math.MaxInt32}
			b.Append(arrow.Date32(days[row%4]))
		case *array.Time64Builder:
			b.Append(arrow.Time64(within(0, microsPerDay-1)))
		case *array.TimestampBuilder:
			b.Append(arrow.Timestamp([]int64{within(firstDay*microsPerDay, 9e18), math.MaxInt64, -math.MaxInt64}[row%3]))
		case *array.BinaryBuilder:
			b.Append([]byte(strings.Repeat("\x00\\\xff", row)))
		}
	}
	return builder.NewArray()
}

// The server spells what it was sent in either format, and that must be Lading's own spelling of the value.
func TestValuesArriveAsTheyWere(t *testing.T) {
	t.Parallel()
	const rows = 120
	f, ctx := newFixture(t), t.Context()
	columns := tt.Columns("f float", "d date", "t time", "ts timestamp", "tz timestamptz", "b binary")
	for _, scale := range []int{0, 1, 2, 3, 4, 5, 19, 37, 38} {
		columns = append(columns, schema.Field{Name: fmt.Sprint("n", scale), Type: schema.DecimalOf(38, scale)})
	}
	var definitions, spellings, want []string
	var given []remote.Column
	var arrays []arrow.Array
	for _, c := range columns {
		definitions = append(definitions, c.Name+" "+columnFor(c.Type).Declared)
		spellings = append(spellings, f.db.Spell(c.Name, c.Type))
		given, arrays = append(given, remote.Column{Field: c}), append(arrays, extremes(c.Type, rows))
	}
	for row := range rows {
		var values []string
		for i, c := range columns {
			values = append(values, string(render.AppendText(nil, c.Type, arrays[i], row)))
		}
		want = append(want, strings.Join(values, "|"))
	}
	for _, other := range []string{"text", "inet"} {
		s := tt.Must(f.db.begin(ctx))
		defer s.Close(ctx)
		relation := tt.Must(s.Landing(ctx, "landing", strings.Join(definitions, ", ")+", id serial, other "+other))
		all := append(slices.Clip(columns), schema.Field{Name: "other"})
		nulls := array.MakeArrayOfNull(memory.DefaultAllocator, arrow.BinaryTypes.String, rows)
		copied := tt.Must(s.Copy(ctx, relation, append(slices.Clip(given), remote.Column{Field: all[len(columns)]})))
		lane := copied.NewLane()
		_ = lane.Prepare(array.NewRecordBatch(all.Arrow(), append(slices.Clip(arrays), nulls), rows))
		_ = lane.Deliver(0, nil) // Finish has any error
		if taken := tt.Must(copied.Finish()); taken != rows {
			t.Fatalf("%d rows were taken", taken)
		}
		query := fmt.Sprintf("SELECT concat_ws('|', %s) FROM %s ORDER BY id", strings.Join(spellings, ", "), relation)
		for i, row := range tt.Must(s.Query(ctx, query)) {
			if *row[0] != want[i] {
				t.Fatalf("beside a column of %s, row %d is\n%s\nwant\n%s", other, i, *row[0], want[i])
			}
		}
	}
}

func TestLinesOfTheLatestRows(t *testing.T) {
	t.Parallel()
	var sent sentRows
	for batch := range int64(100) {
		sent.add(2, 10*batch, []int64{1, 4})
		sent.bytes += 1 << 20
	}
	if got := []int64{sent.lineOf(199), sent.lineOf(140), sent.lineOf(0)}; fmt.Sprint(got) != "[994 701 0]" {
		t.Errorf("the lines are %v", got)
	}
}

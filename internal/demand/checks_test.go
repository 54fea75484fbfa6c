package demand

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"lading/internal/schema"
)

func TestChecksRefuseTheRightRows(t *testing.T) {
	t.Parallel()
	cents, small := schema.DecimalOf(38, 2), Between(-9, 9, "small")
	required := Column{Required: true, Checks: []Check{MaxChars(1, "one"), NoNUL()}}.Check()
	for _, c := range []struct {
		typ, values string
		check       Check
		want        string
	}{
		{"integer", "-10, -9, null, 9, 10", small, "[0 4]"},
		{cents.String(), `"99.90", "-100", "0.01", null`, Digits(cents, 2, 1, "numeric(3,1)"), "[1 2]"},
		{cents.String(), `"-9900", "150", "10000"`, Digits(cents, 4, -2, "numeric(2,-2)"), "[1 2]"},
		{"float", `0.1, 0.10000000149011612, 0.1000000001, 1e39, "NaN", "-Inf"`, Float32("real"), "[2 3]"},
		{"timestamp", `"1969-12-31T23:59:59.999", "1969-12-31T23:59:59.9999"`, Micros(3, "timestamp(3)"), "[1]"},
		{"time", `"10:00:00.5", "10:00:01"`, Micros(0, "time(0)"), "[0]"},
		{"string", `"a", "A", null, ""`, OneOf([]string{"a"}, "letter"), "[1 3]"},
		{"string", `"a\u0000", "ä", null, "\u0000"`, required, "[0 2 3]"},
		{"list<integer>", "[], [1, 10], null, [], [null], [-10]", Elements(small), "[1 5]"},
		{"list<list<integer>>", "[[1], []], [[], [2, 10]]", Elements(Elements(small)), "[1]"},
	} {
		typ, _ := schema.ParseType(c.typ)
		// The values come twice and the second half is checked, since batches may be slices.
		twice, _, err := array.FromJSON(memory.DefaultAllocator, typ.Arrow(), strings.NewReader("["+c.values+", "+c.values+"]"))
		if err != nil {
			t.Fatal(err)
		}
		var refused []int
		c.check(array.NewSlice(twice, int64(twice.Len()/2), int64(twice.Len())), func(row int, _ string) {
			refused = append(refused, row)
		})
		if got := fmt.Sprint(refused); got != c.want {
			t.Errorf("of %s, rows %s were refused, want %s", c.values, got, c.want)
		}
	}
}

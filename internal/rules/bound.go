package rules

import (
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"lading/internal/recipe"
	"lading/internal/schema"
)

// bound compiles a Minimum or a Maximum.
func (s subject) bound(rule string, value recipe.Value) (Test, error) {
	if !ordered(s.Kind) {
		return nil, s.unsuited(rule, kindOf(value), "numbers, dates and times")
	}
	limit, err := s.number(rule, value)
	if err != nil {
		return nil, err
	}
	find, beyond := s.outside(limit, nil), " is below the minimum, "
	if rule == Maximum {
		find, beyond = s.outside(nil, limit), " is above the maximum, "
	}
	return func(values arrow.Array, refuse func(int, string)) {
		find(values, func(row int) {
			switch {
			case values.IsNull(row):
			case s.Kind == schema.Float && math.IsNaN(values.(*array.Float64).Value(row)):
				refuse(row, "NaN is no number, and the "+rule+" is "+string(value))
			default:
				refuse(row, quote(s.Type, values, row)+beyond+string(value))
			}
		})
	}, nil
}

// finder names rows in order. It need not pass over nulls.
type finder func(values arrow.Array, found func(row int))

// outside finds the values that are not between two bounds, either of which may be nil.
func (s subject) outside(low, high *big.Rat) finder {
	switch s.Kind {
	case schema.Float:
		from, to := math.Inf(-1), math.Inf(1)
		if low != nil {
			from, _ = low.Float64()
		}
		if high != nil {
			to, _ = high.Float64()
		}
		return outsideOf(from, to)
	case schema.Decimal:
		from, to := wholeBounds(low, high, 127)
		return outsideDecimals(decimal128.FromBigInt(from), decimal128.FromBigInt(to))
	case schema.Date:
		from, to := wholeBounds(low, high, 31)
		return outsideOf(int32(from.Int64()), int32(to.Int64()))
	}
	from, to := wholeBounds(low, high, 63)
	return outsideOf(from.Int64(), to.Int64())
}

// wholeBounds returns the least and the greatest whole number between the bounds that has so many
// bits beside its sign. Where there is none, the first is above the second.
func wholeBounds(low, high *big.Rat, bits uint) (from, to *big.Int) {
	one := big.NewInt(1)
	from = new(big.Int).Lsh(big.NewInt(-1), bits)
	to = new(big.Int).Not(from)
	if bits == 127 { // no decimal is this low, and Arrow converts none that is
		from.Add(from, one)
	}
	if low != nil {
		ceiling := new(big.Int).Div(new(big.Int).Neg(low.Num()), low.Denom())
		if ceiling.Neg(ceiling).Cmp(from) > 0 {
			from = ceiling
		}
	}
	if high != nil {
		if floor := new(big.Int).Div(high.Num(), high.Denom()); floor.Cmp(to) < 0 {
			to = floor
		}
	}
	if from.Cmp(to) > 0 {
		return one, new(big.Int)
	}
	return from, to
}

func outsideOf[N int32 | int64 | float64](from, to N) finder {
	return func(values arrow.Array, found func(int)) {
		for row, n := range arrow.GetValues[N](values.Data(), 1) {
			if within := from <= n && n <= to; !within { // which NaN is not
				found(row)
			}
		}
	}
}

func outsideDecimals(from, to decimal128.Num) finder {
	return func(values arrow.Array, found func(int)) {
		for row, n := range values.(*array.Decimal128).Values() {
			if n.Less(from) || to.Less(n) {
				found(row)
			}
		}
	}
}

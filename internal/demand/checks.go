package demand

import (
	"bytes"
	"fmt"
	"math"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"lading/internal/render"
	"lading/internal/report"
	"lading/internal/schema"
)

// Misfit is the reason for a value that a type, as the database names it, does not keep.
func Misfit(value, typeName, why string) string {
	return fmt.Sprintf("%s does not fit the type %s: %s", report.Quote(value), typeName, why)
}

// Each refuses the values of type t that do not fit, all for the same cause.
func Each[Array arrow.Array](t schema.Type, typeName, why string, fits func(values Array, row int) bool) Check {
	return func(values arrow.Array, refuse func(int, string)) {
		typed := values.(Array)
		for row := range values.Len() {
			if !fits(typed, row) && values.IsValid(row) {
				refuse(row, Misfit(string(render.AppendText(nil, t, values, row)), typeName, why))
			}
		}
	}
}

// Between is for integers.
func Between(least, greatest int64, typeName string) Check {
	why := fmt.Sprintf("it is not between %d and %d", least, greatest)
	return Each(schema.Of(schema.Integer), typeName, why, func(values *array.Int64, row int) bool {
		return least <= values.Value(row) && values.Value(row) <= greatest
	})
}

// Digits is for decimals of type t, which may need so many digits before and after the point.
// Either may be negative: a number then has so many zeros on the point's other side.
func Digits(t schema.Type, whole, scale int, typeName string) Check {
	power := func(exponent int) decimal128.Num {
		return decimal128.GetScaleMultiplier(min(max(exponent, 0), schema.MaxPrecision))
	}
	limit, step := power(whole+t.Scale), power(t.Scale-scale)
	return Each(t, typeName, TooManyDigits, func(values *array.Decimal128, row int) bool {
		value := values.Value(row).Abs()
		if !value.Less(limit) || t.Scale <= scale {
			return value.Less(limit)
		}
		_, rest := value.Div(step)
		return rest.Sign() == 0
	})
}

// The causes that checks of values and of their text share.
const (
	TooManyDigits = "it has more digits than the type holds"
	Rounded       = "it would be rounded"
)

// Float32 is for floats that are stored in 32 bits.
func Float32(typeName string) Check {
	return Each(schema.Of(schema.Float), typeName, Rounded, func(values *array.Float64, row int) bool {
		return FitsFloat32(values.Value(row))
	})
}

// FitsFloat32 reports whether a float is one of 32 bits, or has the digits that one prints as, like 0.1.
func FitsFloat32(value float64) bool {
	narrow := float64(float32(value))
	if narrow == value || math.IsNaN(value) {
		return true
	}
	var buffer [32]byte
	printed, _ := strconv.ParseFloat(string(strconv.AppendFloat(buffer[:0], narrow, 'e', -1, 32)), 64)
	return printed == value
}

// Micros is for times and timestamps, of whose seconds so many digits after the point are stored.
func Micros(digits int, typeName string) Check {
	const all = 6
	step := int64(math.Pow10(all - digits))
	times := Each(schema.Of(schema.Time), typeName, Rounded, func(values *array.Time64, row int) bool {
		return int64(values.Value(row))%step == 0
	})
	moments := Each(schema.Of(schema.Timestamp), typeName, Rounded, func(values *array.Timestamp, row int) bool {
		micros := int64(values.Value(row))
		return micros%step == 0 || micros == math.MaxInt64 || micros == -math.MaxInt64
	})
	return func(values arrow.Array, refuse func(int, string)) {
		if values.DataType().ID() == arrow.TIME64 {
			times(values, refuse)
		} else {
			moments(values, refuse)
		}
	}
}

// Text is for strings and json. It refuses those for which there is a reason.
func Text(reason func(text string) string) Check {
	return func(values arrow.Array, refuse func(int, string)) {
		texts := values.(*array.String)
		for row := range texts.Len() {
			if texts.IsNull(row) {
				continue
			}
			if found := reason(texts.Value(row)); found != "" {
				refuse(row, found)
			}
		}
	}
}

// MaxChars is for strings.
func MaxChars(most int, typeName string) Check {
	return Text(func(text string) string {
		if len(text) <= most || utf8.RuneCountInString(text) <= most {
			return ""
		}
		return Misfit(text, typeName, "it has "+report.Count(utf8.RuneCountInString(text), "character"))
	})
}

// OneOf is for strings that go into an enum.
func OneOf(labels []string, typeName string) Check {
	const shown = 12
	known := make(map[string]bool, len(labels))
	for _, label := range labels {
		known[label] = true
	}
	why := "it is not one of " + strings.Join(labels[:min(len(labels), shown)], ", ")
	if len(labels) > shown {
		why += ", …"
	}
	return Text(func(text string) string {
		if known[text] {
			return ""
		}
		return Misfit(text, typeName, why)
	})
}

// NoNUL is for strings in a database whose text ends at a zero byte.
func NoNUL() Check {
	find := Text(func(text string) string {
		if strings.IndexByte(text, 0) < 0 {
			return ""
		}
		return report.Quote(text) + " has a NUL character, which the database cannot keep in text"
	})
	return func(values arrow.Array, refuse func(int, string)) {
		if values.Len() > 0 && bytes.IndexByte(values.(*array.String).ValueBytes(), 0) >= 0 {
			find(values, refuse)
		}
	}
}

// Elements is for lists, each of whose elements must pass a check.
func Elements(check Check) Check {
	return func(values arrow.Array, refuse func(int, string)) {
		lists := values.(*array.List)
		if lists.Len() == 0 {
			return
		}
		first, _ := lists.ValueOffsets(0)
		_, last := lists.ValueOffsets(lists.Len() - 1)
		check(array.NewSlice(lists.ListValues(), first, last), func(element int, reason string) {
			row := sort.Search(lists.Len(), func(row int) bool {
				_, end := lists.ValueOffsets(row)
				return end > first+int64(element)
			})
			if lists.IsValid(row) {
				refuse(row, reason)
			}
		})
	}
}

package duckdb

import (
	"fmt"
	"math"
	"regexp"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"lading/internal/demand"
	"lading/internal/duck"
	"lading/internal/schema"
)

// ranges has the least and greatest value of each type that is filled from integers.
var ranges = map[string][2]int64{
	"TINYINT": {math.MinInt8, math.MaxInt8}, "SMALLINT": {math.MinInt16, math.MaxInt16},
	"INTEGER":  {math.MinInt32, math.MaxInt32},
	"UTINYINT": {0, math.MaxUint8}, "USMALLINT": {0, math.MaxUint16}, "UINTEGER": {0, math.MaxUint32},
}

// exactSeconds is a fraction that DuckDB keeps whole, if there is one.
const exactSeconds = `(\.\d{1,6}0*)?`

// spellings has the text that a type takes. DuckDB casts more, but rounds it or passes over a part of it.
var spellings = map[string]struct{ pattern, example string }{
	"BIGNUM": {`[-+]?\d+`, "a whole number"},
	"TIMETZ": {`\d\d?:\d\d:\d\d` + exactSeconds + `([-+]\d\d(:?\d\d){0,2})?`, "a time such as 13:45:00.123456+02"},
	"INTERVAL": {
		`(@ )?(-?\d+( *[a-z]+|` + exactSeconds + ` *(weeks?|days?|hours?|min(ute)?s?|sec(ond)?s?|[wdhms]))( +|$))*` +
			`(-?\d+(:\d\d)?|-?\d+(:\d\d:\d\d)?` + exactSeconds + `|ago)?`,
		"an exact interval such as 1 year 2 days 03:04:05.123456",
	},
}

// demandsOf returns a column's Demands: those that hold for any type, and checks against
// what DuckDB's cast would refuse or, without a word, round.
func demandsOf(native duck.Native, sqlType string, always demand.Column) func(schema.Type) demand.Column {
	stored, _ := typeOf(native)
	if native.Name == "ENUM" { // whose SQL lists every label
		sqlType = native.Name
	}
	return func(t schema.Type) demand.Column {
		asked := always
		switch {
		case t.Equal(stored):
			asked.Checks = checksOf(native, sqlType)
		case t.Kind == schema.Decimal && native.Name == "DECIMAL":
			asked.Takes = true
			asked.Checks = []demand.Check{demand.Digits(t, stored.WholeDigits(), stored.Scale, sqlType)}
		}
		return asked
	}
}

// checksOf is for values of the type that typeOf gives.
func checksOf(native duck.Native, sqlType string) (checks []demand.Check) {
	t, _ := typeOf(native)
	if bounds, narrow := ranges[native.Name]; narrow {
		return append(checks, demand.Between(bounds[0], bounds[1], sqlType))
	}
	if spelling, strict := spellings[native.Name]; strict {
		exact, why := regexp.MustCompile(`(?i)^ *`+spelling.pattern+` *$`), "it is not "+spelling.example
		return append(checks, demand.Each(t, sqlType, why, func(texts *array.String, row int) bool {
			return exact.MatchString(texts.Value(row))
		}))
	}
	switch native.Name {
	case "UBIGINT", "UHUGEINT":
		const why = "it is out of range"
		return append(checks, demand.Each(t, sqlType, why, func(values *array.Decimal128, row int) bool {
			high := values.Value(row).HighBits()
			return high == 0 || high > 0 && native.Name == "UHUGEINT"
		}))
	case "FLOAT":
		return append(checks, demand.Float32(sqlType))
	case "TIMESTAMP_S":
		return append(checks, demand.Micros(0, sqlType))
	case "TIMESTAMP_MS":
		return append(checks, demand.Micros(3, sqlType))
	case "TIMESTAMP_NS":
		const most = math.MaxInt64 / 1000
		why := "it is not between the years 1677 and 2262"
		return append(checks, demand.Each(t, sqlType, why, func(values *array.Timestamp, row int) bool {
			return -most < values.Value(row) && values.Value(row) < most
		}))
	case "ENUM":
		return append(checks, demand.OneOf(native.Labels, sqlType))
	case "ARRAY":
		why := fmt.Sprintf("it does not have %d elements", native.Size)
		checks = append(checks, demand.Each(t, sqlType, why, func(lists *array.List, row int) bool {
			start, end := lists.ValueOffsets(row)
			return end-start == int64(native.Size)
		}))
	}
	for i, member := range native.Members {
		for _, check := range checksOf(member.Type, member.Type.Name) {
			checks = append(checks, onMember(t.Kind, i, check))
		}
	}
	return checks
}

// onMember applies a check to one member of a nested kind.
func onMember(kind schema.Kind, member int, check demand.Check) demand.Check {
	switch kind {
	case schema.List:
		return demand.Elements(check)
	case schema.Map:
		entries := demand.Elements(onMember(schema.Struct, member, check))
		return func(values arrow.Array, refuse func(int, string)) { entries(values.(*array.Map).List, refuse) }
	}
	return func(values arrow.Array, refuse func(int, string)) {
		check(values.(*array.Struct).Field(member), func(row int, reason string) {
			if values.IsValid(row) {
				refuse(row, reason)
			}
		})
	}
}

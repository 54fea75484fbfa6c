// Package demand says what a database's table asks of a load beyond the types
// of its columns. A value that it would refuse, round or cut becomes a bad row.
package demand

import (
	"cmp"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"lading/internal/schema"
)

// Column is what a table asks of one column of a load.
type Column struct {
	// Defaulted says that the table fills the column where a load lacks it.
	Defaulted bool
	// Computed says that the table always does, so that a load must lack it.
	Computed bool
	// Required says that no value may be null.
	Required bool
	// Fixed says that someone else chose the stored type, so that no load changes it.
	Fixed bool
	// Takes says that the stored column holds values of the load's type, though it is described with another.
	Takes bool
	// Checks are for values of the load's type.
	Checks []Check
}

// Check refuses values, in the order of their rows, and passes over nulls. Any number of goroutines may call it.
type Check = func(values arrow.Array, refuse func(row int, reason string))

// Of returns the demands on a column of a load, whether the table has it yet or not. The column's
// ID is its position from 1, or 0 where that is not known. The error says why no table can have it.
type Of func(column schema.Field) (Column, error)

// On is Of for a caller who leaves refusals to another. A nil Of demands nothing.
func (of Of) On(column schema.Field) (demands Column) {
	if of != nil {
		demands, _ = of(column)
	}
	return demands
}

// LeftOut reports whether a load that lacks the column leaves it to the table, and writes no nulls into it.
func (c Column) LeftOut() bool { return c.Defaulted || c.Fixed }

// Check returns one check for all that is asked of values, or nil where nothing is. It refuses a row once.
func (c Column) Check() Check {
	checks := c.Checks
	if c.Required {
		checks = append([]Check{notNull}, checks...)
	}
	if len(checks) == 0 {
		return nil
	}
	return func(values arrow.Array, refuse func(int, string)) {
		reasons := map[int]string{}
		for _, check := range checks {
			check(values, func(row int, reason string) { reasons[row] = cmp.Or(reasons[row], reason) })
		}
		for _, row := range slices.Sorted(maps.Keys(reasons)) {
			refuse(row, reasons[row])
		}
	}
}

func notNull(values arrow.Array, refuse func(int, string)) {
	for row, left := 0, values.NullN(); left > 0; row++ {
		if values.IsNull(row) {
			refuse(row, "there is no value, and the column is NOT NULL")
			left--
		}
	}
}

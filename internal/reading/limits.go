package reading

import (
	"cmp"
	"math"
)

// MostRowBytes is the highest that the limit on a row goes. It keeps a batch's offsets within 32 bits.
const MostRowBytes = 1 << 30

// Limits bound what one input may cost. Input past a limit is refused with
// the code "limit_exceeded" and a message that names the limit's setting.
type Limits struct {
	// FieldBytes bounds one field or value.
	FieldBytes int
	// RowBytes is 0 unless the user set it. Readers go by Row.
	RowBytes int
	// Columns bounds a table's width.
	Columns int
	// Depth bounds the nesting of JSON.
	Depth int
	// Expansion bounds how many times its size a compressed file may grow,
	// once it has passed ExpansionAllowance bytes.
	Expansion          int
	ExpansionAllowance int64
}

// DefaultLimits returns the limits that the docs state.
func DefaultLimits() Limits {
	return Limits{FieldBytes: 64 << 20, Columns: 10_000, Depth: 128, Expansion: 1000, ExpansionAllowance: 1 << 30}
}

// Or returns the limits, with those of others for any that are zero.
func (l Limits) Or(others Limits) Limits {
	return Limits{
		FieldBytes: cmp.Or(l.FieldBytes, others.FieldBytes), RowBytes: cmp.Or(l.RowBytes, others.RowBytes),
		Columns: cmp.Or(l.Columns, others.Columns), Depth: cmp.Or(l.Depth, others.Depth),
		Expansion:          cmp.Or(l.Expansion, others.Expansion),
		ExpansionAllowance: cmp.Or(l.ExpansionAllowance, others.ExpansionAllowance),
	}
}

// MostExpanded is how many bytes a file of this size may grow to.
func (l Limits) MostExpanded(size int64) int64 {
	if size >= math.MaxInt64/int64(max(l.Expansion, 1)) {
		return math.MaxInt64
	}
	return max(l.ExpansionAllowance, size*int64(l.Expansion))
}

// Row bounds the bytes of one row: its text in a text format, and its values
// in any other. Unless it is set, it leaves room for twice the longest field.
func (l Limits) Row() int {
	return min(cmp.Or(l.RowBytes, max(128<<20, 2*l.FieldBytes)), MostRowBytes)
}

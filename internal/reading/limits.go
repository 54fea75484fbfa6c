package reading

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

// Row bounds the bytes of one row: its text in a text format, and its values
// in any other. Unless it is set, it leaves room for twice the longest field.
func (l Limits) Row() int {
	if l.RowBytes > 0 {
		return l.RowBytes
	}
	return max(128<<20, 2*l.FieldBytes)
}

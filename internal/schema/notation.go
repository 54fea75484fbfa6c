package schema

import (
	"slices"
	"strings"
)

// Notation is a way to write a value as a number. One can be asked for as a
// type, though no column has it: it says how a file's numbers are read.
// The zero Notation takes numbers as they are. The names are stored.
type Notation string

// The notations.
const (
	Percent     Notation = "percent"    // 12.5% is the decimal 0.125
	Epoch       Notation = "epoch"      // seconds since the start of 1970, in UTC
	EpochMillis Notation = "epoch_ms"   // milliseconds since then
	ExcelDate   Notation = "excel_date" // days as Excel counts them, on which 1 is the first of 1900
)

// notationKinds has the kinds of column that each notation can fill, the usual one first.
var notationKinds = map[Notation][]Kind{
	Percent:     {Decimal, Integer, Float},
	Epoch:       {TimestampTZ},
	EpochMillis: {TimestampTZ},
	ExcelDate:   {Date, Timestamp, TimestampTZ},
}

// Suits reports whether numbers in the notation can fill a column of the kind.
func (n Notation) Suits(kind Kind) bool { return slices.Contains(notationKinds[n], kind) }

// For returns the notation if it suits the kind, and otherwise none.
func (n Notation) For(kind Kind) Notation {
	if !n.Suits(kind) {
		return ""
	}
	return n
}

// CountsTime reports whether the notation's numbers are dates or times.
func (n Notation) CountsTime() bool { return n != "" && n != Percent }

// Asked is what a user may ask for as the type of a file's column.
type Asked struct {
	Type
	// Notation comes with its usual type, which the values may refine:
	// a bare DECIMAL gets its digits, and a date may turn out a timestamp.
	Notation Notation
}

// ParseAsked reads a notation's name, or any that ParseType does.
func ParseAsked(text string) (Asked, error) {
	notation := Notation(strings.ToLower(strings.TrimSpace(text)))
	if kinds, known := notationKinds[notation]; known {
		return Asked{Of(kinds[0]), notation}, nil
	}
	t, err := ParseType(text)
	if err != nil {
		return Asked{}, notAType(text, "percent, epoch, epoch_ms, excel_date, ")
	}
	return Asked{Type: t}, nil
}

func (a Asked) String() string {
	if a.Notation != "" {
		return string(a.Notation)
	}
	return a.Type.String()
}

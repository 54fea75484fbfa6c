package config

import (
	"math"

	"lading/internal/reading"
)

// Limits bound what one file may cost, in every command that reads one. What is zero takes its default.
type Limits struct {
	MaxFieldBytes Size `yaml:"max_field_bytes"`
	MaxRowBytes   Size `yaml:"max_row_bytes"`
	MaxColumns    int  `yaml:"max_columns"`
	MaxDepth      int  `yaml:"max_depth"`
	MaxExpansion  int  `yaml:"max_expansion"`
}

func (l *Limits) check() error {
	switch {
	case max(l.MaxFieldBytes, l.MaxRowBytes) > math.MaxInt32:
		return invalid("a limit on bytes must be below 2GiB").Try("write one such as 128MiB")
	case min(l.MaxColumns, l.MaxDepth, l.MaxExpansion) < 0:
		return invalid("a limit cannot be negative").Try("leave it out for the default")
	}
	return nil
}

// Reading returns the limits as readers take them.
func (l Limits) Reading() reading.Limits {
	return reading.Limits{
		FieldBytes: int(l.MaxFieldBytes), RowBytes: int(l.MaxRowBytes),
		Columns: l.MaxColumns, Depth: l.MaxDepth, Expansion: l.MaxExpansion,
	}
}

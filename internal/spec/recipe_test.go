package spec

import (
	"strings"
	"testing"

	"lading/internal/report"
)

func TestARecipeThatMakesNoSenseIsRefusedWithItsLine(t *testing.T) {
	t.Parallel()
	column := func(keys ...string) string { return "columns:\n- name: a\n  " + strings.Join(keys, "\n  ") }
	for _, c := range []struct {
		text  string
		line  int64
		words string
	}{
		{"options:\n  quote: \"'\"\n  date_order: ymd", 3, `date_order is "ymd"`},
		{"options:\n  no_trim: true\n  encoding: klingon", 3, "klingon"},
		{"options:\n  no_trim: true\n  types: {a: money}", 3, `"money" is not a type`},
		{column("type: money"), 3, `column a: "money" is not a type`},
		{column("type: timestamptz", "timezone: Mars/Base"), 4, "is not a zone"},
		{column("required: true", "pattern: '(a'"), 4, "pattern"},
		{column("minimum: 10", "maximum: 9.5"), 3, "minimum 10 is above maximum 9.5"},
		{column("minimum: 2024-02-01", "maximum: 2024-01-31T10:00:00"), 3, "is above"},
		{column("min_length: 3", "max_length: 2"), 3, "is above"},
		{column("type: boolean", "minimum: 0"), 4, "boolean"},
		{column("type: integer", "max_length: 5"), 4, "integer"},
		{column("type: date", "enum: [soon]"), 4, "soon"},
		{column("type: percent", "maximum: most"), 4, "most"},
		{column("enum: []"), 3, "no value"},
		{column("minimum: ''"), 3, "must be a number"},
	} {
		_, err := ReadRecipe("r.yaml", strings.NewReader(c.text))
		if !report.HasCode(err, "invalid_recipe") || report.From(err).Line != c.line ||
			!strings.Contains(err.Error(), c.words) || strings.Contains(err.Error(), "--") {
			t.Errorf("%q gives %v\nwant line %d and %s", c.text, err, c.line, c.words)
		}
	}
	for _, text := range []string{
		column("minimum: 9", "maximum: 10"), column("type: percent", "minimum: 0.125", "maximum: 1"),
		column("type: decimal", "enum: [0.10, 12345678901234567890]"), column("type: epoch", "minimum: 2020-01-01"),
	} {
		if _, err := ReadRecipe("r.yaml", strings.NewReader(text)); err != nil {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

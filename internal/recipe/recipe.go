// Package recipe is the lasting part of a load's description: what a table
// remembers from one file to the next, as a document that a person can edit.
package recipe

import (
	"encoding/json"
	"strconv"

	"lading/internal/reading"
)

// Recipe says how a feed's files become rows. The zero value detects everything.
// It is stored as this JSON: fields may be added, but never renamed or given another meaning.
type Recipe struct {
	Options reading.Options `json:"options,omitzero"`
	// Columns need not name every column. The others are detected.
	Columns Columns `json:"columns,omitempty"`
	// SourceColumns picks the columns that say where a row came from.
	SourceColumns []string `json:"source_columns,omitempty"`
	// PathColumns is a pattern for the end of a file's path, or Hive.
	PathColumns string `json:"path_columns,omitempty"`
	// Explode has the paths of JSON arrays whose elements become rows, each inside the one before.
	Explode []string `json:"explode,omitempty"`
	// Select is a query over the typed rows, whose result is what loads.
	Select string `json:"select,omitempty"`
}

// Hive is the PathColumns that takes folders named key=value.
const Hive = "hive"

// Column is what a recipe says of one column.
type Column struct {
	Name string `json:"name"`
	// From has the headers that fill the column besides its own name. A file may have only one of them.
	From []string `json:"from,omitempty"`
	// Type is spelled as schema.ParseAsked reads it.
	Type string `json:"type,omitempty"`
	// NullWords mean null in this column alone.
	NullWords []string `json:"null_words,omitempty"`
	// DateFormat, Timezone and CutNanoseconds are the reading options of those names, for this column alone.
	DateFormat     string `json:"date_format,omitempty"`
	Timezone       string `json:"timezone,omitempty"`
	CutNanoseconds bool   `json:"cut_nanoseconds,omitempty"`
	Exclude        bool   `json:"exclude,omitempty"`
	Rules
}

// Rules are what a column's values must keep to, with the meanings of Frictionless Table Schema.
// A row that breaks one is a bad row. Only Required says anything of a null.
type Rules struct {
	Required bool `json:"required,omitempty"`
	Unique   bool `json:"unique,omitempty"`
	// Minimum and Maximum are allowed themselves.
	Minimum   *Value `json:"minimum,omitempty"`
	Maximum   *Value `json:"maximum,omitempty"`
	MinLength *int   `json:"min_length,omitempty"`
	MaxLength *int   `json:"max_length,omitempty"`
	// Pattern must match the whole value.
	Pattern string  `json:"pattern,omitempty"`
	Enum    []Value `json:"enum,omitempty"`
}

// Value is a value in a rule, as it was typed. It is read as its column's type.
type Value string

// isNumber reports whether every reader of JSON or YAML would take the text for a number, and write it back the same.
func (v Value) isNumber() bool {
	const exactDigits = 15
	n, err := strconv.ParseFloat(string(v), 64)
	return err == nil && len(v) <= exactDigits && v != "-0" && json.Valid([]byte(v)) &&
		strconv.FormatFloat(n, 'f', -1, 64) == string(v)
}

// MarshalJSON spells the value as a number where that keeps its text.
func (v Value) MarshalJSON() ([]byte, error) {
	if v.isNumber() {
		return []byte(v), nil
	}
	return json.Marshal(string(v))
}

// UnmarshalJSON keeps a number's digits.
func (v *Value) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, (*string)(v))
	}
	*v = Value(text)
	return nil
}

package trino

import (
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"

	client "github.com/trinodb/trino-go-client/trino"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/sqltext"
)

// resultType is one of Trino's types as one of ours. One with no counterpart is text.
type resultType struct {
	schema.Type
	// layout spells a time that the client has parsed and that is kept as text.
	layout string
	// members lines up with Type.Fields.
	members []resultType
}

var plainTypes = map[string]schema.Kind{
	"boolean": schema.Boolean, "tinyint": schema.Integer, "smallint": schema.Integer, "integer": schema.Integer,
	"bigint": schema.Integer, "real": schema.Float, "double": schema.Float, "date": schema.Date,
	"uuid": schema.UUID, "json": schema.JSON, "varbinary": schema.Binary,
}

// describe takes the names of a row's members from samples where it can, since
// the client gives a type's name in one letter case.
func describe(column *sql.ColumnType, samples []any) (resultType, error) {
	tokens, _ := tokenize(column.DatabaseTypeName())
	if precision, scale, ok := column.DecimalSize(); ok {
		tokens = append(tokens, "(", fmt.Sprint(precision), ",", fmt.Sprint(scale), ")")
	}
	t, err := parseType(tokens, samples)
	if err != nil {
		return t, report.Data.Errorf("unsupported_type", "%w", err).At(column.Name(), 0).Try("cast the column to varchar")
	}
	return t, nil
}

// parseType reads a name such as timestamp(3) with time zone, or map(varchar, array(date)).
func parseType(tokens []string, samples []any) (t resultType, err error) {
	words, arguments := splitType(tokens)
	numbers := make([]int, 2)
	for i, argument := range arguments[:min(2, len(arguments))] {
		numbers[i], _ = strconv.Atoi(strings.Join(argument, "")) // other arguments are types
	}
	switch name := strings.Join(words, " "); {
	case name == "decimal":
		t.Type = schema.DecimalOf(numbers[0], numbers[1])
	case strings.HasPrefix(name, "time"):
		return timeType(name, numbers[0])
	case name == "array" && len(arguments) == 1:
		element, err := parseType(arguments[0], inside(samples, 0))
		return resultType{Type: schema.ListOf(element.Type), members: []resultType{element}}, err
	case name == "map" && len(arguments) == 2:
		key, err := parseType(arguments[0], nil)
		if err != nil || len(key.members) > 0 {
			return t, fmt.Errorf("a map's keys are of the type %s", strings.Join(arguments[0], " "))
		}
		value, err := parseType(arguments[1], inside(samples, 0))
		return resultType{Type: schema.MapOf(key.Type, value.Type), members: []resultType{key, value}}, err
	case name == "row":
		return rowType(arguments, samples)
	default:
		t.Type = schema.Of(schema.String)
		if kind, plain := plainTypes[name]; plain {
			t.Type = schema.Of(kind)
		}
	}
	return t, nil
}

// splitType parts a type's own words from the arguments in its brackets.
func splitType(tokens []string) (words []string, arguments [][]string) {
	depth := 0
	for _, token := range tokens {
		if token == ")" {
			depth--
		}
		switch {
		case token == "(" && depth == 0, token == "," && depth == 1:
			arguments = append(arguments, nil)
		case depth > 0:
			arguments[len(arguments)-1] = append(arguments[len(arguments)-1], token)
		case token != ")":
			words = append(words, token)
		}
		if token == "(" {
			depth++
		}
	}
	return words, arguments
}

func timeType(name string, precision int) (resultType, error) {
	kind, layout := schema.Time, clockLayout
	if strings.HasPrefix(name, "timestamp") {
		kind, layout = schema.Timestamp, timestampLayout
	}
	zoned := strings.HasSuffix(name, " with time zone")
	switch {
	case precision > 9:
		return resultType{}, fmt.Errorf("a %s has %d decimal places, and Trino's client keeps 9", name, precision)
	case zoned && (precision > 6 || kind == schema.Time):
		return resultType{Type: schema.Of(schema.String), layout: layout + "-07:00"}, nil
	case precision > 6:
		return resultType{Type: schema.Of(schema.String), layout: layout}, nil
	case zoned:
		kind = schema.TimestampTZ
	}
	return resultType{Type: schema.Of(kind)}, nil
}

func rowType(arguments [][]string, samples []any) (resultType, error) {
	t, names := resultType{Type: schema.StructOf()}, make([]string, len(arguments))
	for i, tokens := range arguments {
		if len(tokens) > 1 && !slices.Contains([]string{"(", "with", "day", "year"}, tokens[1]) {
			names[i], _ = sqltext.Unquote(tokens[0])
			tokens = tokens[1:]
		}
		for _, sample := range samples {
			if row, ok := sample.(client.Row); ok && i < row.Len() && names[i] != "" {
				names[i] = row.Name(i)
			}
		}
		member, err := parseType(tokens, inside(samples, i))
		if err != nil {
			return t, err
		}
		t.members = append(t.members, member)
	}
	for i, name := range schema.Unique(names) {
		t.Fields = append(t.Fields, schema.Field{Name: name, Type: t.members[i].Type})
	}
	return t, nil
}

// inside returns the elements of lists, the values of maps, or one member of rows.
func inside(samples []any, member int) (values []any) {
	for _, sample := range samples {
		switch sample := sample.(type) {
		case []any:
			values = append(values, sample...)
		case map[string]any:
			for _, value := range sample {
				values = append(values, value)
			}
		case client.Row:
			if member < sample.Len() {
				values = append(values, sample.Value(member))
			}
		}
	}
	return values
}

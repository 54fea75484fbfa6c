package postgres

import (
	"fmt"
	"math"
	"strings"

	"lading/internal/schema"
)

// dialect is all of remote.Dialect that needs no connection.
type dialect struct{}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Identifier implements remote.Dialect.
func (dialect) Identifier(name string) string { return quote(name) }

var literalEscapes = strings.NewReplacer(`'`, `''`, `\`, `\\`)

// Literal implements remote.Dialect. It means the same whether strings conform to the standard or not.
func (dialect) Literal(text string) string { return "E'" + literalEscapes.Replace(text) + "'" }

// Convert implements remote.Dialect. Values land in their own types.
func (dialect) Convert(value string, _ schema.Type) string { return value }

// Key implements remote.Dialect. The type json has no equality.
func (dialect) Key(value string, t schema.Type) string {
	if t.Kind == schema.JSON {
		return "CAST(" + value + " AS jsonb)"
	}
	return value
}

func asText(value string) string { return "CAST(" + value + " AS text)" }

// Export implements remote.Dialect.
func (d dialect) Export(value string, t schema.Type) string {
	orInfinite := func(finite string, infinity int64) string {
		return asText(fmt.Sprintf("CASE %s WHEN 'infinity' THEN %d WHEN '-infinity' THEN -%[2]d ELSE %s END",
			value, infinity, finite))
	}
	micros := "CAST(EXTRACT(epoch FROM " + value + ") * 1000000 AS bigint)"
	switch {
	case t.Kind == schema.Decimal:
		return asText("CAST(" + value + " AS numeric)")
	case t.Kind == schema.Date:
		return orInfinite(value+" - DATE '1970-01-01'", math.MaxInt32)
	case t.Kind == schema.Time:
		return asText(micros)
	case t.Kind == schema.Timestamp || t.Kind == schema.TimestampTZ:
		return orInfinite(micros, math.MaxInt64)
	case t.Kind == schema.Binary:
		return "encode(" + value + ", 'hex')"
	case isArray(t):
		element := "element"
		if inner := t.Fields[0].Type; !spellsAsJSON(inner) {
			element = d.Spell(element, inner)
		}
		return fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN (SELECT CAST(COALESCE(json_agg(%s ORDER BY place), '[]') AS text) "+
			"FROM unnest(%[1]s) WITH ORDINALITY AS elements(element, place)) END", value, element)
	}
	return asText(value)
}

// spellsAsJSON reports whether to_json gives values of a type as render.AppendJSON does, whatever the settings.
func spellsAsJSON(t schema.Type) bool {
	return t.Kind.Numeric() || t.Kind == schema.Boolean || t.Kind == schema.String || t.Kind == schema.UUID ||
		t.Kind == schema.JSON
}

// Spell implements remote.Dialect.
func (d dialect) Spell(value string, t schema.Type) string {
	clock := func(value string) string {
		return "rtrim(rtrim(to_char(" + value + ", 'HH24:MI:SS.US'), '0'), '.')"
	}
	orInfinite := func(finite string) string {
		return fmt.Sprintf("CASE WHEN isfinite(%s) THEN %s ELSE %s END", value, finite, asText(value))
	}
	switch t.Kind {
	case schema.Float: // the server takes to exponents sooner
		return fmt.Sprintf("CASE WHEN abs(%s) >= 1e-6 AND abs(%[1]s) < 1e16 THEN %s ELSE %s END",
			value, asText("CAST("+asText(value)+" AS numeric)"), asText(value))
	case schema.Date:
		return orInfinite(spellDay(value))
	case schema.Time:
		return clock("CAST(" + value + " AS interval)")
	case schema.Timestamp:
		return orInfinite(spellDay(value) + " || 'T' || " + clock(value))
	case schema.TimestampTZ:
		utc := "(" + value + " AT TIME ZONE INTERVAL '0')"
		return orInfinite(spellDay(utc) + " || 'T' || " + clock(utc) + " || 'Z'")
	case schema.Binary:
		return "replace(encode(" + value + ", 'base64'), chr(10), '')"
	case schema.JSON:
		return d.compact(value)
	case schema.List, schema.Struct, schema.Map:
		if !isArray(t) {
			return d.compact(value)
		}
		if !spellsAsJSON(t.Fields[0].Type) {
			return "" // that takes a subquery, which ALTER TABLE does not allow
		}
		return d.compact("to_json(" + value + ")")
	}
	return d.Export(value, t)
}

// spellDay counts years as ISO 8601 does, in which 1 BC is 0000.
func spellDay(moment string) string {
	return fmt.Sprintf("CASE WHEN EXTRACT(year FROM %s) > 9999 THEN '+' || EXTRACT(year FROM %[1]s) "+
		"ELSE to_char(EXTRACT(year FROM %[1]s) + CAST(EXTRACT(year FROM %[1]s) < 0 AS int), 'FM0000') END "+
		"|| '-' || to_char(EXTRACT(month FROM %[1]s), 'FM00') || '-' || to_char(EXTRACT(day FROM %[1]s), 'FM00')", moment)
}

// compact returns the text of JSON without the spaces outside its strings.
func (d dialect) compact(value string) string {
	return fmt.Sprintf("regexp_replace(%s, %s, %s, 'g')",
		asText(value), d.Literal(`("(?:[^"\\]|\\.)*")|\s`), d.Literal(`\1`))
}

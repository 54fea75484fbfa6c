package duckdb

import (
	"fmt"
	"math"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"lading/internal/duck"
	"lading/internal/schema"
)

// dialect implements remote.Dialect, for connections that have the file as their default catalog.
type dialect struct{ schema string }

func (d dialect) storedSchema(namespace string) string {
	if namespace == schema.DefaultNamespace {
		return d.schema
	}
	return namespace
}

// Namespace implements remote.Dialect. The catalog keeps a schema called temp or memory from meaning DuckDB's own.
func (d dialect) Namespace(name string) string { return qualified(d.storedSchema(name)) }

func qualified(storedSchema string) string {
	return duck.Ident(catalog) + "." + duck.Ident(storedSchema)
}

func (d dialect) relation(name schema.TableName) string {
	return d.Namespace(name.Namespace) + "." + duck.Ident(name.Name)
}

// Identifier implements remote.Dialect.
func (dialect) Identifier(name string) string { return duck.Ident(name) }

// Literal implements remote.Dialect.
func (dialect) Literal(text string) string { return duck.Literal(text) }

// Convert implements remote.Dialect. Values land in their own types.
func (dialect) Convert(value string, _ schema.Type) string { return value }

// Key implements remote.Dialect. A table that Lading did not make may ignore case, which its own keys do not.
func (dialect) Key(value string, t schema.Type) string {
	if t.Kind == schema.String {
		return "(CAST(" + value + ` AS VARCHAR) COLLATE "binary")`
	}
	return value
}

// Export implements remote.Dialect. A session spells what it reads with package render, so only times and bytes change.
func (dialect) Export(value string, t schema.Type) string {
	switch t.Kind {
	case schema.Date:
		return "(" + value + " - DATE '1970-01-01')"
	case schema.Time:
		return "epoch_us(CAST(" + value + " AS TIME))"
	case schema.Timestamp, schema.TimestampTZ:
		return fmt.Sprintf("CASE WHEN isfinite(%s) THEN epoch_us(%[1]s) WHEN %[1]s > '1970-01-01' THEN %d "+
			"WHEN %[1]s IS NOT NULL THEN -%d END", value, int64(math.MaxInt64))
	case schema.Binary:
		return "hex(" + value + ")"
	}
	return value
}

// Spell implements remote.Dialect.
func (dialect) Spell(value string, t schema.Type) string { return spell(value, t, 0) }

// spell is for a value inside so many lists and maps.
func spell(value string, t schema.Type, depth int) string {
	text := "CAST(" + value + " AS VARCHAR)"
	switch t.Kind {
	case schema.Decimal: // DuckDB leaves out the 0 where a type has no digit before the point
		return `regexp_replace(` + text + `, '^(-?)\.', '\10.')`
	case schema.Float:
		return spellFloat(value, text)
	case schema.Date:
		return unlessInfinite(value, text, spellDay(value))
	case schema.Timestamp, schema.TimestampTZ:
		zone, moment := "''", "CAST("+value+" AS TIMESTAMP)" // the session's zone is UTC
		if t.Kind == schema.TimestampTZ {
			zone = "'Z'"
		}
		clock := "CAST(CAST(" + moment + " AS TIME) AS VARCHAR)"
		return unlessInfinite(value, text, spellDay(moment)+" || 'T' || "+clock+" || "+zone)
	case schema.Binary:
		return "base64(" + value + ")"
	case schema.List, schema.Struct, schema.Map:
		return fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN %s END", value, spellNested(value, t, depth))
	}
	return text
}

// spellFloat differs from DuckDB in whole numbers, in the infinities, and in having no exponent from 1e-6.
func spellFloat(value, text string) string {
	return fmt.Sprintf(`CASE WHEN isnan(%s) THEN 'NaN' WHEN isinf(%[1]s) THEN replace(%s, 'inf', 'Infinity') `+
		`ELSE regexp_replace(regexp_replace(regexp_replace(%[2]s, '\.0$', ''), `+
		`'(\d)\.?(\d*)e-05$', '0.0000\1\2'), '(\d)\.?(\d*)e-06$', '0.00000\1\2') END`, value, text)
}

func unlessInfinite(value, text, finite string) string {
	return fmt.Sprintf("CASE WHEN isfinite(%s) THEN %s ELSE %s END", value, finite, text)
}

func spellDay(value string) string {
	return fmt.Sprintf("printf(CASE WHEN year(%s) BETWEEN 0 AND 9999 THEN '%%04d' ELSE '%%+05d' END, year(%[1]s)) || "+
		"strftime(%[1]s, '-%%m-%%d')", value)
}

// spellNested does not use to_json, which makes floats of decimals.
func spellNested(value string, t schema.Type, depth int) string {
	each := fmt.Sprint("lading_each_", depth)
	joined := func(open, list, piece, end string) string {
		return fmt.Sprintf("'%s' || COALESCE(list_aggr(list_transform(%s, lambda %s: %s), "+
			"'string_agg', ','), '') || '%s'", open, list, each, piece, end)
	}
	member := func(of, name string) string { return "struct_extract(" + of + ", " + duck.Literal(name) + ")" }
	switch t.Kind {
	case schema.List:
		return joined("[", value, spellJSON(each, t.Fields[0].Type, depth+1), "]")
	case schema.Map:
		key := quoted(spell(member(each, "key"), t.Fields[0].Type, depth+1))
		entry := key + " || ':' || " + spellJSON(member(each, "value"), t.Fields[1].Type, depth+1)
		return joined("{", "map_entries("+value+")", entry, "}")
	}
	members := make([]string, len(t.Fields))
	for i, field := range t.Fields {
		name, _ := jsontext.AppendQuote(nil, field.Name) // the only error is invalid UTF-8, which no name has
		members[i] = duck.Literal(string(name)+":") + " || " + spellJSON(member(value, field.Name), field.Type, depth)
	}
	return "'{' || " + strings.Join(members, " || ',' || ") + " || '}'"
}

// spellJSON returns a value as render.AppendJSON spells it.
func spellJSON(value string, t schema.Type, depth int) string {
	text := spell(value, t, depth)
	switch {
	case t.Kind == schema.Float:
		text = fmt.Sprintf("CASE WHEN isfinite(%s) THEN %s ELSE %s END", value, text, quoted(text))
	case t.Kind != schema.Boolean && t.Kind != schema.JSON && !t.Kind.Numeric() && !t.Kind.Nested():
		text = quoted(text)
	}
	return "COALESCE(" + text + ", 'null')"
}

func quoted(text string) string { return "CAST(to_json(" + text + ") AS VARCHAR)" }

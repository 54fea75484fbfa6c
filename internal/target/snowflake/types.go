package snowflake

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/target/remote"
)

const (
	mostNameRunes = 255
	mostScale     = 37
	microDigits   = 6
	mostDigits    = 38
	// The longest that there are. Without a length they would hold 16 MB and 8 MB.
	longText   = "VARCHAR(134217728)"
	longBinary = "BINARY(67108864)"
	// noCollation keeps a column from inheriting DEFAULT_DDL_COLLATION, which may ignore case.
	noCollation = " COLLATE ''"
)

// sqlType returns the type of a stored column, as CAST takes it.
func sqlType(t schema.Type) string {
	switch t.Kind {
	case schema.Integer, schema.Decimal:
		return fmt.Sprintf("NUMBER(%d,%d)", t.WholeDigits()+t.Scale, t.Scale)
	case schema.Boolean, schema.Float, schema.Date:
		return strings.ToUpper(t.Kind.String())
	case schema.Binary:
		return longBinary
	case schema.Time:
		return "TIME(6)"
	case schema.Timestamp:
		return "TIMESTAMP_NTZ(6)"
	case schema.TimestampTZ:
		return "TIMESTAMP_TZ(6)"
	case schema.JSON:
		return "VARIANT"
	case schema.List:
		return "ARRAY"
	case schema.Struct, schema.Map:
		return "OBJECT"
	}
	return longText
}

// declared returns the type of a stored column, as CREATE TABLE takes it.
func declared(t schema.Type) string {
	if sqlType(t) == longText {
		return longText + noCollation
	}
	return sqlType(t)
}

// parseType reads a type as DESCRIBE TABLE spells it. It is false for one that Lading lacks, or that would round a time.
func parseType(spelled string) (t schema.Type, ok bool) {
	name, rest, _ := strings.Cut(spelled, "(")
	rest, _, _ = strings.Cut(rest, ")")
	first, second, _ := strings.Cut(rest, ",")
	precision, _ := strconv.Atoi(first)
	switch name {
	case "NUMBER":
		scale, err := strconv.Atoi(second)
		return schema.DecimalOf(precision, scale), err == nil
	case "TIME":
		return schema.Of(schema.Time), precision >= microDigits
	case "TIMESTAMP_NTZ":
		return schema.Of(schema.Timestamp), precision >= microDigits
	case "TIMESTAMP_TZ", "TIMESTAMP_LTZ":
		return schema.Of(schema.TimestampTZ), precision >= microDigits
	case "VARIANT", "ARRAY", "OBJECT":
		return schema.Of(schema.JSON), rest == ""
	}
	t.Kind, ok = map[string]schema.Kind{
		"VARCHAR": schema.String, "BOOLEAN": schema.Boolean, "FLOAT": schema.Float, "DATE": schema.Date, "BINARY": schema.Binary,
	}[name]
	return t, ok
}

// Form implements remote.Dialect.
func (dialect) Form(column schema.Field) (remote.Form, error) {
	t := column.Type
	form := remote.Form{SQL: declared(t), Cast: sqlType(t), Shipped: column}
	form.Stored, _ = parseType(form.Cast)
	form.Shipped.Type = shippedType(t)
	switch {
	case utf8.RuneCountInString(column.Name) > mostNameRunes:
		return form, report.Data.Errorf("name_too_long", "Snowflake takes names of up to %d characters", mostNameRunes).
			At(column.Name, 0).Try("give the column a shorter one with %s", setting.Rename)
	case t.Scale > mostScale:
		return form, report.Data.Errorf("type_unsupported", "Snowflake keeps up to %d digits after the point", mostScale).
			At(column.Name, 0).Try("load the column as string")
	}
	if t.Kind == schema.JSON || t.Kind.Nested() {
		form.Vet = remote.VetJSON("Snowflake's VARIANT", isFixedPoint)
	}
	if t.Kind == schema.JSON {
		form.Loss = "a VARIANT keeps neither spacing nor the order of members, and takes no number that it would round"
	}
	return form, nil
}

// shippedType is text where the manual does not say what COPY makes of a Parquet type, or of the values inside it.
func shippedType(t schema.Type) schema.Type {
	if t.Kind == schema.UUID || t.Kind == schema.JSON || t.Kind.Nested() {
		return schema.Of(schema.String)
	}
	return t
}

// isFixedPoint reports whether PARSE_JSON keeps a number as a NUMBER.
func isFixedPoint(number string) bool {
	whole, fraction, _ := strings.Cut(strings.TrimLeft(number, "-0"), ".")
	return !strings.ContainsAny(number, "eE") && len(whole)+len(fraction) <= mostDigits && len(fraction) <= mostScale
}

// Convert implements remote.Dialect.
func (dialect) Convert(value string, t schema.Type) string {
	switch t.Kind {
	case schema.JSON:
		return "PARSE_JSON(" + value + ")"
	case schema.List, schema.Struct, schema.Map:
		return fmt.Sprintf("CAST(PARSE_JSON(%s) AS %s)", value, sqlType(t))
	}
	return value
}

// Export implements remote.Dialect.
func (dialect) Export(value string, t schema.Type) string {
	since := func(unit, start string) string {
		return fmt.Sprintf("DATEDIFF(%s, CAST('%s' AS %s), %s)", unit, start, sqlType(t), value)
	}
	switch t.Kind {
	case schema.Boolean, schema.Integer, schema.Decimal:
		return "CAST(" + value + " AS VARCHAR)"
	case schema.Date:
		return since("DAY", "1970-01-01")
	case schema.Time:
		return since("MICROSECOND", "00:00:00")
	case schema.Timestamp:
		return since("MICROSECOND", "1970-01-01 00:00:00")
	case schema.TimestampTZ:
		return since("MICROSECOND", "1970-01-01 00:00:00+00:00")
	case schema.Binary:
		return "HEX_ENCODE(" + value + ")"
	case schema.JSON, schema.List, schema.Struct, schema.Map:
		return "TO_JSON(" + value + ")"
	}
	return value
}

// Key implements remote.Dialect.
func (d dialect) Key(value string, t schema.Type) string {
	switch t.Kind {
	case schema.String: // a table that Lading did not declare may ignore case
		return "COLLATE(" + value + ", '')"
	case schema.JSON:
		return d.Export(value, t)
	}
	return value
}

// Spell implements remote.Dialect.
func (d dialect) Spell(value string, t schema.Type) string {
	clock := func(value, format string) string {
		return fmt.Sprintf("RTRIM(RTRIM(TO_CHAR(%s, '%sHH24:MI:SS.FF6'), '0'), '.')", value, format)
	}
	switch t.Kind {
	case schema.Float: // Snowflake prints too few digits
		return ""
	case schema.Date:
		return "TO_CHAR(" + value + ", 'YYYY-MM-DD')"
	case schema.Time:
		return clock(value, "")
	case schema.Timestamp:
		return clock(value, `YYYY-MM-DD"T"`)
	case schema.TimestampTZ:
		return clock("CONVERT_TIMEZONE('UTC', "+value+")", `YYYY-MM-DD"T"`) + " || 'Z'"
	case schema.Binary:
		return "BASE64_ENCODE(" + value + ")"
	}
	return d.Export(value, t)
}

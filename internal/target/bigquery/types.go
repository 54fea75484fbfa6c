package bigquery

import (
	"fmt"
	"strconv"
	"strings"

	bq "cloud.google.com/go/bigquery"

	"lading/internal/schema"
	"lading/internal/target/remote"
)

// What a NUMERIC holds. A BIGNUMERIC holds any other decimal of Lading's.
const (
	numericWhole = 29
	numericScale = 9
)

// declared keeps a column of text, which may be a key, from inheriting a default collation that ignores case.
func declared(sqlType string) string {
	if sqlType == "STRING" {
		return "STRING COLLATE ''"
	}
	return sqlType
}

// isInteger reports whether JSON keeps a number as a 64-bit integer.
func isInteger(number string) bool {
	_, signed := strconv.ParseInt(number, 10, 64)
	_, unsigned := strconv.ParseUint(number, 10, 64)
	return signed == nil || unsigned == nil
}

// dense reports whether a type is kept as an ARRAY. Other nested types are kept as JSON.
func (d dialect) dense(t schema.Type) bool {
	return t.Kind == schema.List && !d.jsonLists && !t.Fields[0].Type.Kind.Nested() && t.Fields[0].Type.Kind != schema.JSON
}

// scalarType returns the type, without parameters, of a stored value that is not an ARRAY.
func scalarType(t schema.Type) string {
	switch t.Kind {
	case schema.Decimal:
		if t.WholeDigits() > numericWhole || t.Scale > numericScale {
			return "BIGNUMERIC"
		}
		return "NUMERIC"
	case schema.JSON, schema.List, schema.Struct, schema.Map:
		return "JSON"
	}
	return map[schema.Kind]string{
		schema.String: "STRING", schema.UUID: "STRING", schema.Boolean: "BOOL", schema.Integer: "INT64", schema.Float: "FLOAT64",
		schema.Date: "DATE", schema.Time: "TIME", schema.Timestamp: "DATETIME", schema.TimestampTZ: "TIMESTAMP", schema.Binary: "BYTES",
	}[t.Kind]
}

// parseType reads a column's type. It is false for one that Lading lacks.
func parseType(field *bq.FieldSchema) (t schema.Type, ok bool) {
	switch {
	case field.Type == bq.NumericFieldType && field.Precision == 0:
		t, ok = schema.DecimalOf(numericWhole+numericScale, numericScale), true
	case field.Type == bq.NumericFieldType || field.Type == bq.BigNumericFieldType:
		t, ok = schema.DecimalOf(int(field.Precision), int(field.Scale)), field.Precision > 0 && field.Precision <= schema.MaxPrecision
	case field.Type == bq.JSONFieldType:
		return schema.Of(schema.JSON), !field.Repeated
	default:
		t.Kind, ok = map[bq.FieldType]schema.Kind{
			bq.StringFieldType: schema.String, bq.BooleanFieldType: schema.Boolean, bq.IntegerFieldType: schema.Integer,
			bq.FloatFieldType: schema.Float, bq.DateFieldType: schema.Date, bq.TimeFieldType: schema.Time,
			bq.DateTimeFieldType: schema.Timestamp, bq.TimestampFieldType: schema.TimestampTZ, bq.BytesFieldType: schema.Binary,
		}[field.Type]
	}
	if field.Repeated {
		t = schema.ListOf(t)
	}
	return t, ok
}

// Form implements remote.Dialect.
func (d dialect) Form(column schema.Field) (remote.Form, error) {
	t := column.Type
	form := remote.Form{Shipped: column, Dense: d.dense(t)}
	if !plain(column.Name) { // a load job would refuse such a column, or fill it with nulls
		form.Shipped.Name = fmt.Sprint("LADING_COLUMN_", column.ID)
	}
	if form.Dense {
		t = t.Fields[0].Type
	}
	form.Cast, form.Stored = scalarType(t), t
	switch form.SQL = form.Cast; {
	case t.Kind == schema.Decimal:
		form.SQL += fmt.Sprintf("(%d,%d)", t.Precision, t.Scale)
	case t.Kind == schema.UUID:
		form.Stored = schema.Of(schema.String)
	case form.Cast == "JSON":
		// What a load job makes of Parquet's JSON annotation is not documented.
		form.Stored, form.Shipped.Type = schema.Of(schema.JSON), schema.Of(schema.String)
		form.Vet = remote.VetJSON("BigQuery's JSON", isInteger)
		if t.Kind == schema.JSON {
			form.Loss = "it keeps neither spacing nor the order of members, and takes no number that a 64-bit integer or float would round"
		}
	}
	if form.Dense {
		form.SQL, form.Cast, form.Stored = "ARRAY<"+form.SQL+">", "ARRAY<"+form.Cast+">", schema.ListOf(form.Stored)
		form.Loss = "an ARRAY keeps a null list as an empty one, and takes no null element"
	}
	form.SQL = declared(form.SQL)
	return form, checkName(column.Name)
}

// landedType returns the type that a load job reads a part's column as.
func landedType(shipped schema.Type) string {
	switch shipped.Kind {
	case schema.List:
		return "ARRAY<" + landedType(shipped.Fields[0].Type) + ">"
	case schema.Timestamp:
		return "TIMESTAMP"
	case schema.UUID:
		return "BYTES"
	}
	return scalarType(shipped)
}

// element names one of an array's in mapped.
const element = "LADING_ELEMENT"

// mapped returns the array of an expression over each element of another.
func mapped(array, expression string) string {
	return fmt.Sprintf("ARRAY(SELECT %s FROM UNNEST(%s) AS %s WITH OFFSET AS LADING_OFFSET ORDER BY LADING_OFFSET)", expression, array, element)
}

// Convert implements remote.Dialect. Every zone is stated, since a project can change the default one.
func (d dialect) Convert(value string, t schema.Type) string {
	switch {
	case d.dense(t):
		if converted := d.Convert(element, t.Fields[0].Type); converted != element {
			return mapped(value, converted)
		}
	case t.Kind == schema.Timestamp:
		return "DATETIME(" + value + ", 'UTC')"
	case t.Kind == schema.UUID:
		var groups []string
		for _, span := range [][2]int{{1, 8}, {9, 4}, {13, 4}, {17, 4}, {21, 12}} {
			groups = append(groups, fmt.Sprintf("SUBSTR(TO_HEX(%s), %d, %d)", value, span[0], span[1]))
		}
		return "(" + strings.Join(groups, " || '-' || ") + ")"
	case scalarType(t) == "JSON":
		// The exact mode also refuses ordinary numbers, such as 37.181006, so the form's Vet does its work.
		return "PARSE_JSON(" + value + ", wide_number_mode => 'round')"
	}
	return value
}

// Export implements remote.Dialect.
func (d dialect) Export(value string, t schema.Type) string {
	switch {
	case d.dense(t):
		return fmt.Sprintf("('[' || ARRAY_TO_STRING(%s, ',') || ']')", mapped(value, d.inJSON(element, t.Fields[0].Type)))
	case scalarType(t) == "JSON": // TO_JSON_STRING spells a null
		return fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN TO_JSON_STRING(%[1]s) END", value)
	}
	switch t.Kind {
	case schema.Boolean, schema.Integer, schema.Decimal:
		return "CAST(" + value + " AS STRING)"
	case schema.Date:
		return "UNIX_DATE(" + value + ")"
	case schema.Time:
		return "TIME_DIFF(" + value + ", TIME '00:00:00', MICROSECOND)"
	case schema.Timestamp:
		return "UNIX_MICROS(TIMESTAMP(" + value + ", 'UTC'))"
	case schema.TimestampTZ:
		return "UNIX_MICROS(" + value + ")"
	case schema.Binary:
		return "TO_HEX(" + value + ")"
	}
	return value
}

// inJSON returns an array's element as JSON text.
func (d dialect) inJSON(value string, t schema.Type) string {
	switch t.Kind {
	case schema.Boolean, schema.Integer, schema.Decimal:
		return d.Spell(value, t)
	case schema.Float:
		return "TO_JSON_STRING(" + value + ")"
	}
	return "TO_JSON_STRING(" + d.Spell(value, t) + ")"
}

// Key implements remote.Dialect.
func (d dialect) Key(value string, t schema.Type) string {
	switch t.Kind {
	case schema.String: // a table that Lading did not declare may ignore case
		return "COLLATE(" + value + ", '')"
	case schema.JSON:
		return d.Export(value, t)
	case schema.Float: // PARTITION BY takes no float, and NaN equals nothing; the sum takes the sign off zero
		return "FORMAT('%.17g', " + value + " + 0)"
	}
	return value
}

// Spell implements remote.Dialect.
func (d dialect) Spell(value string, t schema.Type) string {
	const moment = "'%E4Y-%m-%dT%H:%M:%E6S', "
	trimmed := func(clock string) string { return "RTRIM(RTRIM(" + clock + ", '0'), '.')" }
	switch {
	case t.Kind == schema.Float || d.dense(t) && t.Fields[0].Type.Kind == schema.Float: // BigQuery picks other exponents
		return ""
	case t.Kind == schema.Decimal && t.Scale > 0: // BigQuery drops trailing zeros
		return fmt.Sprintf("(REGEXP_EXTRACT(%s, '^[^.]*') || '.' || RPAD(REGEXP_REPLACE(%[1]s, '^[^.]*[.]?', ''), %d, '0'))", d.Export(value, t), t.Scale)
	case t.Kind == schema.Date:
		return "CAST(" + value + " AS STRING)"
	case t.Kind == schema.Time:
		return trimmed("FORMAT_TIME('%H:%M:%E6S', " + value + ")")
	case t.Kind == schema.Timestamp:
		return trimmed("FORMAT_DATETIME(" + moment + value + ")")
	case t.Kind == schema.TimestampTZ:
		return "(" + trimmed("FORMAT_DATETIME("+moment+"DATETIME("+value+", 'UTC'))") + " || 'Z')"
	case t.Kind == schema.Binary:
		return "TO_BASE64(" + value + ")"
	}
	return d.Export(value, t)
}

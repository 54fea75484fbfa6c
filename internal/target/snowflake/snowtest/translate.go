package snowtest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// setup makes the database, and Snowflake's functions as macros.
const setup = `
SET threads = 1;
ATTACH ':memory:' AS ` + Database + `;
CREATE SCHEMA ` + Database + `.` + Schema + `;
CREATE MACRO sf_parse_json(x) AS CASE WHEN x IS NOT NULL THEN {doc: json(x)::VARCHAR} END;
CREATE MACRO sf_to_json(x) AS struct_extract(x, 'doc');
CREATE MACRO sf_collate(x VARCHAR, spec) AS CASE spec WHEN '' THEN decode(encode(x)) ELSE error('unknown collation') END;
CREATE MACRO sf_hex_encode(x) AS hex(x);
CREATE MACRO sf_base64_encode(x) AS to_base64(x);
CREATE MACRO sf_convert_timezone(z, x) AS timezone(z, x);
CREATE MACRO sf_datediff(micros, x, y) AS (epoch_us(y) - epoch_us(x)) // micros;
CREATE MACRO sf_to_char(x, format) AS CASE format
	WHEN 'YYYY-MM-DD' THEN strftime(make_timestamp(epoch_us(x)), '%Y-%m-%d')
	WHEN 'HH24:MI:SS.FF6' THEN strftime(make_timestamp(epoch_us(x)), '%H:%M:%S.%f')
	WHEN 'YYYY-MM-DD"T"HH24:MI:SS.FF6' THEN strftime(make_timestamp(epoch_us(x)), '%Y-%m-%dT%H:%M:%S.%f')
	ELSE error('the stand-in does not know this format') END;`

const (
	// sharedWords mean the same to DuckDB. The lower-case ones are Lading's own names.
	sharedWords = `RENAME TO
		ADD ALTER AND AS BETWEEN BY CASE CAST COLUMN COUNT CREATE DELETE DESC DESCRIBE DROP END EXISTS FROM GROUP HAVING IF IN
		INSERT INTEGER INTO IS LIMIT MAX MIN NOT NULL OR ORDER REPLACE RTRIM SCHEMA SELECT SET TABLE TEMPORARY THEN TRUE
		UPDATE VALUES VARCHAR WHEN WHERE BOOLEAN DATE
		ALL COALESCE CROSS DISTINCT ELSE JOIN LEFT ON OVER PARTITION RECURSIVE ROW_NUMBER SUM UNION VIEW WITH
		view_definition details load_id repeats seq source_bytes table_name table_schema table_type`
	longText = "VARCHAR(134217728)"
	macros   = `PARSE_JSON TO_JSON HEX_ENCODE BASE64_ENCODE COLLATE CONVERT_TIMEZONE DATEDIFF TO_CHAR`
)

// types pairs Snowflake's with DuckDB's. Text does not turn into a struct, as it does not into a VARIANT.
func types() [][2]string {
	return [][2]string{
		{"FLOAT", "DOUBLE"}, {"BINARY(67108864)", "BLOB"}, {"TIME(6)", "TIME"}, {"TIMESTAMP_NTZ(6)", "TIMESTAMP"}, {"TIMESTAMP_NTZ(0)", "TIMESTAMP_S"},
		{"TIMESTAMP_TZ(6)", "TIMESTAMP WITH TIME ZONE"}, {"VARIANT", "STRUCT(doc VARCHAR)"},
		{"ARRAY", "STRUCT(doc VARCHAR, is_array BOOLEAN)"}, {"OBJECT", "STRUCT(doc VARCHAR, is_object BOOLEAN)"},
	}
}

func snowflakeType(duck string) string {
	if i := slices.IndexFunc(types(), func(pair [2]string) bool { return pair[1] == duck }); i >= 0 {
		return types()[i][0]
	}
	return strings.NewReplacer("DECIMAL", "NUMBER", "VARCHAR", longText).Replace(duck)
}

var vocabulary = sync.OnceValue(func() map[string]string {
	words := map[string]string{"NUMBER": "DECIMAL", "DAY": "86400000000", "MICROSECOND": "1"}
	words[longText], words[longText+" COLLATE ''"] = "VARCHAR", "VARCHAR"
	for word := range strings.FieldsSeq(sharedWords) {
		words[word] = strings.ToUpper(word)
	}
	for word := range strings.FieldsSeq(macros) {
		words[word] = "sf_" + word
	}
	for _, pair := range types() {
		words[pair[0]] = pair[1]
	}
	return words
})

const literal = `'(?:[^'\\]|''|\\.)*'`

var tokens = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)` + literal + `|"` + Database + `"\.INFORMATION_SCHEMA\.(?:TABLES|VIEWS)|"(?:[^"]|"")*"|TIME\w*\(\d\)|BINARY\(\d+\)|VARCHAR\(\d+\)(?: COLLATE '')?|[A-Za-z_]\w*|[;'"]`)
})

// translate turns a statement into DuckDB's SQL.
func translate(statement string) (_ string, err error) {
	return tokens().ReplaceAllStringFunc(statement, func(token string) string {
		switch {
		case strings.HasSuffix(token, ".TABLES"):
			return "information_schema.tables"
		case strings.HasSuffix(token, ".VIEWS"):
			return "information_schema.views"
		case len(token) > 1 && token[0] == '\'':
			return duckText(unquote(token))
		case len(token) > 1 && token[0] == '"', strings.HasPrefix(token, "LADING_"):
			return token
		case vocabulary()[token] == "":
			err = cmp.Or(err, unknown(token))
		}
		return vocabulary()[token]
	}), err
}

// unquote reads a literal, in which a backslash escapes.
func unquote(token string) string {
	return strings.NewReplacer(`''`, `'`, `\\`, `\`, `\n`, "\n", `\t`, "\t", `\`, "").Replace(token[1 : len(token)-1])
}

func duckText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func duckName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

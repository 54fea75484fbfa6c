package bqtest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"lading/internal/duck"
)

// setup makes the project, and BigQuery's functions as macros.
const setup = `
ATTACH ':memory:' AS "` + Project + `";
CREATE SCHEMA "` + Project + `".` + Dataset + `;
CREATE MACRO bq_parse_json(x, wide_number_mode := 'exact') AS CASE
	WHEN wide_number_mode = 'exact' AND regexp_matches(x, '\d\.\d{6}') THEN error('Input number cannot round-trip through string representation')
	WHEN x IS NOT NULL THEN {doc: json(x)::VARCHAR} END;
CREATE MACRO bq_to_json_string(x) AS coalesce(CASE WHEN typeof(x) LIKE 'STRUCT%' THEN json_extract_string(to_json(x), 'doc') ELSE to_json(x)::VARCHAR END, 'null');
CREATE MACRO bq_string(x) AS CASE WHEN typeof(x) LIKE 'DECIMAL%' AND x::VARCHAR LIKE '%.%' THEN rtrim(rtrim(x::VARCHAR, '0'), '.') ELSE x::VARCHAR END;
CREATE MACRO bq_bignumeric(x BIGINT) AS x::DECIMAL(19,0), (x INTEGER) AS x::DECIMAL(19,0), (x) AS x;
CREATE MACRO bq_datetime(x TIMESTAMPTZ) AS x::TIMESTAMP, (x TIMESTAMPTZ, zone) AS timezone(zone, x);
CREATE MACRO bq_timestamp(x TIMESTAMP) AS x::TIMESTAMPTZ, (x TIMESTAMP, zone) AS timezone(zone, x);
CREATE MACRO bq_collate(x VARCHAR, spec) AS CASE spec WHEN '' THEN decode(encode(x)) ELSE error('unknown collation') END;
CREATE MACRO bq_to_hex(x BLOB) AS lower(hex(x));
CREATE MACRO bq_unix_date(x DATE) AS x - DATE '1970-01-01';
CREATE MACRO bq_unix_micros(x TIMESTAMPTZ) AS epoch_us(x);
CREATE MACRO bq_time_diff(x TIME, y TIME, micros) AS (epoch_us(x) - epoch_us(y)) // micros;
CREATE MACRO bq_array_length(x) AS len(x);
CREATE MACRO bq_array_to_string(x, separator) AS coalesce(array_to_string(x, separator), '');
CREATE MACRO bq_format(format, x) AS printf(format, x);
CREATE MACRO bq_format_time(format, x) AS CASE format
	WHEN '%H:%M:%E6S' THEN strftime(DATE '1970-01-01' + x, '%H:%M:%S.%f') ELSE error('the stand-in does not know this format') END;
CREATE MACRO bq_format_datetime(format, x) AS CASE format
	WHEN '%E4Y-%m-%dT%H:%M:%E6S' THEN strftime(x, '%Y-%m-%dT%H:%M:%S.%f') ELSE error('the stand-in does not know this format') END;`

const (
	// sharedWords mean the same to DuckDB. The lower-case ones are Lading's own names, and BigQuery's for arguments.
	sharedWords = `IN RENAME TO
		ADD ALL ALTER AND ARRAY AS BEGIN BETWEEN BY CASE CAST COALESCE COLUMN COMMIT COUNT CREATE CROSS DELETE DESC DISTINCT DROP ELSE END
		ERROR EXISTS FROM GROUP HAVING IF INSERT INTO IS JOIN LEFT LIMIT MAX MIN NOT NULL ON OR ORDER OVER PARTITION RECURSIVE REGEXP_EXTRACT
		REGEXP_REPLACE REPLACE ROW_NUMBER RPAD RTRIM SCHEMA SELECT SET SUBSTR SUM TABLE THEN TO_BASE64 TRANSACTION TRUE UNION UNNEST UPDATE
		VALUES VIEW WHEN WHERE WITH
		details load_id repeats seq source_bytes table_name table_type wide_number_mode`
	macros = `COLLATE PARSE_JSON TO_JSON_STRING TO_HEX UNIX_DATE UNIX_MICROS TIME_DIFF ARRAY_LENGTH ARRAY_TO_STRING FORMAT FORMAT_TIME FORMAT_DATETIME`
	// anyBigNumeric stands for a BIGNUMERIC without parameters, which DuckDB has too few digits for. A load gives it its file's type.
	anyBigNumeric = "DECIMAL(38,38)"
)

// types has each type's name in SQL, in the API and in DuckDB.
func types() [][3]string {
	return [][3]string{
		{"STRING", "STRING", "VARCHAR"}, {"BOOL", "BOOLEAN", "BOOLEAN"}, {"INT64", "INTEGER", "BIGINT"}, {"FLOAT64", "FLOAT", "DOUBLE"},
		{"DATE", "DATE", "DATE"}, {"TIME", "TIME", "TIME"}, {"DATETIME", "DATETIME", "TIMESTAMP"}, {"TIMESTAMP", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"},
		{"BYTES", "BYTES", "BLOB"}, {"JSON", "JSON", "STRUCT(doc VARCHAR)"}, {"NUMERIC", "NUMERIC", "DECIMAL(38,9)"}, {"BIGNUMERIC", "BIGNUMERIC", anyBigNumeric},
	}
}

func digitsOf(spelled string) (precision, scale int, ok bool) {
	_, parameters, _ := strings.Cut(spelled, "(")
	_, err := fmt.Sscanf(parameters, "%d,%d", &precision, &scale)
	return precision, scale, err == nil
}

func big(precision, scale int) bool { return scale > 9 || precision-scale > 29 }

// typeOf returns the API's name for a type of DuckDB's, with [] after it where it is repeated.
func typeOf(duckType string) string {
	if inner, isList := strings.CutSuffix(duckType, "[]"); isList {
		return typeOf(inner) + "[]"
	}
	if i := slices.IndexFunc(types(), func(names [3]string) bool { return names[2] == duckType }); i >= 0 {
		return types()[i][1]
	}
	switch precision, scale, isDecimal := digitsOf(duckType); {
	case isDecimal && big(precision, scale):
		return "BIGNUMERIC"
	case isDecimal:
		return "NUMERIC"
	case duckType == "INTEGER" || duckType == "HUGEINT":
		return "INTEGER"
	}
	return "RECORD"
}

var vocabulary = sync.OnceValue(func() map[string]string {
	words := map[string]string{"MICROSECOND": "1", "DATETIME(": "bq_datetime(", "TIMESTAMP(": "bq_timestamp("}
	for word := range strings.FieldsSeq(sharedWords) {
		words[word] = word
	}
	for word := range strings.FieldsSeq(macros) {
		words[word] = "bq_" + word
	}
	for _, names := range types() {
		words[names[0]] = names[2]
	}
	return words
})

const (
	name        = "`(?:[^`\\\\\n]|\\\\.)*`"
	plainString = `STRING COLLATE ''`
	expiring    = ` OPTIONS (expiration_timestamp = TIMESTAMP_ADD(CURRENT_TIMESTAMP(), INTERVAL 2 DAY))`
)

var (
	tokens = regexp.MustCompile(`(?s)'(?:[^'\\\n]|\\.)*'|` + name + `\.` + name + `\.INFORMATION_SCHEMA\.TABLES|` + name + `|` + regexp.QuoteMeta(expiring) +
		`|` + plainString + `| AS \w+ WITH OFFSET AS \w+| AS (?:STRING|BIGNUMERIC|\w*NUMERIC\(\d+,\d+\))\)|ARRAY<[^>]*>|\w*NUMERIC\(\d+,\d+\)|(?:DATETIME|TIMESTAMP)\(|\w+|;\n|.`)
	escapes = regexp.MustCompile(`\\(x[0-9a-f]{2}|.)`)
)

// translate turns a script into statements in DuckDB's SQL.
func translate(script string) (statements []string, err error) {
	var out []string
	var open []int // the places in out of the brackets that are open
	for _, token := range tokens.FindAllString(script, -1) {
		closes := strings.HasPrefix(token, " AS ") && strings.HasSuffix(token, ")")
		switch {
		case token == ";\n":
			statements, out = append(statements, strings.Join(out, "")), nil
			continue
		case token == "(" || token == "DATETIME(" || token == "TIMESTAMP(":
			open = append(open, len(out))
		case closes && strings.HasSuffix(token, "))"):
			return nil, fmt.Errorf("parameterized types are not allowed in CAST expressions")
		case (closes || token == ")") && len(open) > 0:
			if closes { // these casts are macros
				out[open[len(open)-1]-1], token = "bq_"+token[len(" AS "):len(token)-1], ")"
			}
			open = open[:len(open)-1]
		}
		word, refusal := translateToken(token)
		out, err = append(out, word), cmp.Or(err, refusal)
	}
	return append(statements, strings.Join(out, "")), err
}

func translateToken(token string) (string, error) {
	switch words, first := strings.Fields(token), token[0]; {
	case token == expiring:
		return "", nil
	case token == plainString:
		return "VARCHAR", nil
	case len(token) > 1 && first == '\'':
		return duck.Literal(unquote(token)), nil
	case strings.HasSuffix(token, ".TABLES"):
		return fmt.Sprintf("(FROM information_schema.tables WHERE table_schema = '%s')", strings.Split(token, "`")[3]), nil
	case len(token) > 1 && first == '`':
		return duck.Ident(unquote(token)), nil
	case strings.HasPrefix(token, "ARRAY<"):
		inner, err := translateToken(token[len("ARRAY<") : len(token)-1])
		return inner + "[]", err
	case len(words) > 1:
		return fmt.Sprintf(" WITH ORDINALITY AS elements(%s, %s)", words[1], words[5]), nil
	case strings.Contains(token, "NUMERIC("):
		precision, scale, _ := digitsOf(token)
		if big(precision, scale) && first != 'B' {
			return "", fmt.Errorf("%s has too many digits", token)
		}
		return fmt.Sprintf("DECIMAL(%d,%d)", precision, scale), nil
	case vocabulary()[token] != "":
		return vocabulary()[token], nil
	case strings.HasPrefix(token, "LADING_"), '0' <= first && first <= '9', len(token) == 1 && strings.Contains(" (),.*=<>+-|", token):
		return token, nil
	}
	return "", unknown(token)
}

// unquote reads a literal or a name, in which a backslash escapes and a doubled quote does not.
func unquote(token string) string {
	return escapes.ReplaceAllStringFunc(token[1:len(token)-1], func(escape string) string {
		if code, err := strconv.ParseUint(escape[2:], 16, 8); err == nil {
			return string(rune(code))
		}
		return strings.NewReplacer("n", "\n", "t", "\t").Replace(escape[1:])
	})
}

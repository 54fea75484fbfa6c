package postgres

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5/pgtype"
	"golang.org/x/text/encoding/charmap"

	"lading/internal/demand"
	"lading/internal/render"
	"lading/internal/report"
	"lading/internal/schema"
)

// The days from 1970 on which PostgreSQL's calendar begins, and its dates end. Its timestamps end after Lading's.
const (
	firstDay = -2_440_588
	lastDay  = 2_145_042_905
)

// checksOfNew returns the checks for a column that Lading makes of a type.
func (db *database) checksOfNew(t schema.Type) []demand.Check {
	c := columnFor(t)
	c.server = db.server.Load()
	return c.checks(t)
}

func (db *database) demandsOf(c column) func(schema.Type) demand.Column {
	return func(t schema.Type) demand.Column {
		asked := demand.Column{
			Defaulted: c.Defaulted, Computed: c.Computed, Required: c.Required, Fixed: !c.isOwn(), Takes: c.takes(t),
		}
		if !c.holds(t) {
			return asked // no such value will be copied into the column as it is
		}
		if asked.Checks = c.checks(t); c.Checked || c.parses(t) {
			asked.Checks = append(asked.Checks, db.askServer(c, t))
		}
		return asked
	}
}

// innermost returns the type of a list's single values, and how many lists are around them.
func innermost(t schema.Type) (_ schema.Type, depth int) {
	for ; t.Kind == schema.List; depth++ {
		t = t.Fields[0].Type
	}
	return t, depth
}

// holds reports whether values of a type can be copied into the column.
func (c column) holds(t schema.Type) bool {
	return c.takes(t) || columnFor(t).ladingType().Equal(c.ladingType())
}

// takes reports whether the column holds values of a type that it is not described with.
func (c column) takes(t schema.Type) bool {
	inner, depth := innermost(t)
	precision, scale, limited := c.digits()
	switch {
	case c.Element != 0 && depth == 0:
		return t.Kind == schema.String
	case c.Element == 0 && depth > 0:
		return false
	case c.OID != pgtype.NumericOID:
		return depth > 1 && inner.Equal(c.scalarType())
	}
	return inner.Kind == schema.Decimal && inner.Precision > 0 || inner.Kind == schema.String && !limited ||
		inner.Kind == schema.Integer && (!limited || 0 <= scale && scale <= precision)
}

// parses reports whether only the server can tell if values of a type suit the column.
func (c column) parses(t schema.Type) bool {
	inner, depth := innermost(t)
	return c.Element != 0 && depth != 1 || inner.Kind == schema.String && !c.isText() && (c.Element != 0 || depth == 0)
}

// checks returns those that need no server, for values of a type that the column holds.
func (c column) checks(t schema.Type) []demand.Check {
	if c.Element == 0 {
		return c.scalar.checks(t, c.Declared)
	}
	inner, depth := innermost(t)
	if depth == 0 {
		return append(c.textChecks(), demand.Text(c.arrayMisfit()))
	}
	checks := c.scalar.checks(inner, c.Declared)
	for i := range checks {
		for range depth {
			checks[i] = demand.Elements(checks[i])
		}
	}
	return checks
}

func (s scalar) checks(t schema.Type, name string) (checks []demand.Check) {
	const outside = "it is outside PostgreSQL's calendar"
	precision, scale, limited := s.digits()
	limited = limited && s.OID == pgtype.NumericOID
	switch kind := t.Kind; {
	case kind == schema.String:
		return append(s.textChecks(), s.stringChecks(name)...)
	case kind == schema.JSON && s.OID == pgtype.JSONOID:
		return s.textChecks()
	case kind == schema.JSON:
		return append(s.textChecks(), demand.Text(jsonbMisfit))
	case kind.Nested():
		return []demand.Check{nestedCheck(t)}
	case s.OID == pgtype.Int2OID:
		checks = append(checks, demand.Between(math.MinInt16, math.MaxInt16, name))
	case s.OID == pgtype.Int4OID:
		checks = append(checks, demand.Between(math.MinInt32, math.MaxInt32, name))
	case s.OID == pgtype.Float4OID:
		checks = append(checks, demand.Float32(name))
	case limited && kind == schema.Integer && precision-scale < t.WholeDigits():
		most := int64(math.Pow10(precision-scale)) - 1
		checks = append(checks, demand.Between(-most, most, name))
	case limited && kind == schema.Decimal && (t.WholeDigits() > precision-scale || t.Scale > scale):
		checks = append(checks, demand.Digits(t, precision-scale, scale, name))
	case kind == schema.Date:
		checks = append(checks, demand.Each(t, name, outside, func(values *array.Date32, row int) bool {
			day := values.Value(row)
			return firstDay <= day && day <= lastDay || day == math.MaxInt32 || day == -math.MaxInt32
		}))
	case kind == schema.Timestamp || kind == schema.TimestampTZ:
		checks = append(checks, demand.Each(t, name, outside, func(values *array.Timestamp, row int) bool {
			return values.Value(row) >= firstDay*microsPerDay || values.Value(row) == -math.MaxInt64
		}))
		fallthrough
	case kind == schema.Time:
		if s.secondDigits() < microDigits {
			checks = append(checks, demand.Micros(s.secondDigits(), name))
		}
	}
	return checks
}

func (s scalar) stringChecks(name string) []demand.Check {
	most, limited := s.length()
	switch why := s.textRule(); {
	case s.Enum:
		return []demand.Check{demand.OneOf(s.Labels, name)}
	case limited:
		return []demand.Check{demand.MaxChars(most, name)}
	case why != nil:
		return []demand.Check{demand.Text(func(text string) string { return misfit(text, name, why(text)) })}
	}
	return nil
}

// misfit is empty where why is.
func misfit(text, typeName, why string) string {
	if why == "" {
		return ""
	}
	return demand.Misfit(text, typeName, why)
}

// alphabets has the common encodings of one byte. In any other, a strange character fails the whole load.
var alphabets = map[string]*charmap.Charmap{
	"LATIN1": charmap.ISO8859_1, "LATIN2": charmap.ISO8859_2, "LATIN5": charmap.ISO8859_9, "LATIN9": charmap.ISO8859_15,
	"WIN1250": charmap.Windows1250, "WIN1251": charmap.Windows1251, "WIN1252": charmap.Windows1252, "KOI8R": charmap.KOI8R,
}

// textChecks returns those that any text must pass.
func (s scalar) textChecks() []demand.Check {
	alphabet := alphabets[s.server.Encoding]
	if alphabet == nil {
		return []demand.Check{demand.NoNUL()}
	}
	const lastControl = 0x9F // which the server's ISO encodings have, and the library's lack
	return []demand.Check{demand.NoNUL(), demand.Text(func(text string) string {
		for _, r := range text {
			if r <= lastControl {
				continue
			}
			if _, has := alphabet.EncodeRune(r); !has {
				return fmt.Sprintf("%s has %q, which the database's encoding %s lacks", report.Quote(text), r, s.server.Encoding)
			}
		}
		return ""
	})}
}

// jsonbMisfit returns the reason against JSON that jsonb would refuse, or keep only a part of.
func jsonbMisfit(text string) string {
	if !jsontext.Value(text).IsValid() {
		_, err := jsontext.NewDecoder(strings.NewReader(text)).ReadValue()
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return demand.Misfit(text, "jsonb", "an object has a key twice, and only the last would be kept")
		}
		return demand.Misfit(text, "jsonb", "it is not JSON of valid Unicode")
	}
	for rest, found := text, true; found; {
		if _, rest, found = strings.Cut(rest, `\`); strings.HasPrefix(rest, "u0000") {
			return demand.Misfit(text, "jsonb", `it has \u0000`)
		}
		_, escaped := utf8.DecodeRuneInString(rest)
		rest = rest[escaped:]
	}
	return ""
}

// nestedCheck is for values that are kept as jsonb.
func nestedCheck(t schema.Type) demand.Check {
	return func(values arrow.Array, refuse func(int, string)) {
		var text []byte
		for row := range values.Len() {
			text = render.AppendJSON(text[:0], t, values, row)
			if reason := jsonbMisfit(string(text)); reason != "" {
				refuse(row, reason)
			}
		}
	}
}

package postgres

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"

	"lading/internal/demand"
	"lading/internal/report"
)

// textRule says why the server, if it is left to read a text, would cut or round it
// without a word, or read it by the session's settings. It is empty for any other text.
type textRule func(text string) (why string)

// The forms that mean the same under any date style and time zone.
const (
	isoDay    = `\d{4,}-\d\d-\d\d`
	isoClock  = `\d\d?:\d\d(:\d\d(\.\d+)?)?`
	isoOffset = ` ?(Z|[+-]\d\d(:?\d\d){0,2})`
)

// rangeBounds has the type of the bounds of each range of times.
var rangeBounds = map[string]uint32{
	"daterange": pgtype.DateOID, "tsrange": pgtype.TimestampOID, "tstzrange": pgtype.TimestamptzOID,
	"datemultirange": pgtype.DateOID, "tsmultirange": pgtype.TimestampOID, "tstzmultirange": pgtype.TimestamptzOID,
}

// textRule returns nil where the server keeps whatever it accepts.
func (s scalar) textRule() textRule {
	if most, limited := s.length(); limited {
		return unless("it has over "+report.Count(most, "character"), func(text string) bool {
			return utf8.RuneCountInString(text) <= most
		})
	}
	switch s.OID {
	case pgtype.NameOID:
		return unless("it would be cut", func(text string) bool { return len(text) <= mostNameBytes })
	case pgtype.QCharOID:
		return unless("it would be cut", func(text string) bool { return len(text) <= 1 })
	case pgtype.ByteaOID:
		return unless(`it does not start with \x`, func(text string) bool { return strings.HasPrefix(text, `\x`) })
	case pgtype.Float4OID:
		return unless(demand.Rounded, func(text string) bool {
			value, _ := strconv.ParseFloat(text, 64) // the server refuses what is no number
			return demand.FitsFloat32(value)
		})
	case pgtype.NumericOID:
		if _, scale, limited := s.digits(); limited {
			return unless(demand.Rounded, func(text string) bool { return text == "NaN" || hasScale(text, scale) })
		}
	case moneyOID:
		return unless("it is not a plain amount in the server's form", func(text string) bool {
			return hasScale(text, s.server.MoneyScale) && (s.server.MoneyPoint == "." || !strings.Contains(text, "."))
		})
	case pgtype.DateOID:
		return s.timeRule(isoDay, "2024-01-31")
	case pgtype.TimeOID:
		return s.timeRule(isoClock, "13:45:00")
	case pgtype.TimetzOID:
		return s.timeRule(isoClock+isoOffset, "13:45:00+01")
	case pgtype.TimestampOID:
		return s.timeRule(isoDay+"([T ]"+isoClock+")?", "2024-01-31 13:45:00")
	case pgtype.TimestamptzOID:
		return s.timeRule(isoDay+"[T ]"+isoClock+isoOffset, "2024-01-31 13:45:00+01")
	case pgtype.IntervalOID:
		return s.timeRule(".*", "1 day")
	case pgtype.JSONBOID:
		return unless("jsonb would not keep it whole", func(text string) bool { return jsonbMisfit(text) == "" })
	}
	if bounds, isRange := rangeBounds[s.TypeName]; isRange {
		return rangeRule(scalar{OID: bounds, Modifier: -1}.textRule())
	}
	return nil
}

func unless(why string, fits func(text string) bool) textRule {
	return func(text string) string {
		if fits(text) {
			return ""
		}
		return why
	}
}

// hasScale reports whether a text is a number that needs no more digits after the point.
func hasScale(text string, scale int) bool {
	value, isNumber := new(big.Rat).SetString(text)
	power, _ := new(big.Rat).SetString(fmt.Sprint("1e", scale))
	return isNumber && value.Mul(value, power).IsInt()
}

func (s scalar) timeRule(form, example string) textRule {
	whole := regexp.MustCompile(`(?s)^(` + form + `( BC)?|-?infinity)$`)
	tooFine := regexp.MustCompile(fmt.Sprintf(`\.\d{%d}0*[1-9]`, s.secondDigits()))
	return func(text string) string {
		switch text = strings.TrimSpace(text); {
		case !whole.MatchString(text):
			return "it is not written like " + example
		case tooFine.MatchString(text):
			return demand.Rounded
		}
		return ""
	}
}

func rangeRule(bound textRule) textRule {
	return func(text string) string {
		for _, piece := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(`[](){},"`, r) }) {
			if piece = strings.TrimSpace(piece); piece != "" && piece != "empty" && bound(piece) != "" {
				return bound(piece)
			}
		}
		return ""
	}
}

package cell

import (
	"bytes"
	"math"
	"unicode/utf8"
)

const (
	// maxDigits bounds the digits of a number; longer runs are text.
	maxDigits = 128
	// shortDigits always fit 64 bits without a sign.
	shortDigits = 19
)

// Number is a number as it was written. It refers to the text that it was parsed from.
type Number struct {
	Negative bool
	// Plus and Padded mark spellings such as +64 and 007, which codes have too.
	Plus, Padded bool
	// Styled marks brackets, a trailing, spaced or typographic minus, a unit, no
	// digit before the mark, or digits that can only be in groups.
	Styled bool
	// Marked says that a point or a comma occurs, as the decimal mark or between groups.
	Marked bool
	// Doubtful is the mark in a number such as 1.234 or 1,234, which has two readings. It is otherwise 0.
	Doubtful byte
	// Exponent is set by any exponent, and Codelike by one that is all there
	// is to tell the text from a code, as in 12E3.
	Exponent, Codelike bool
	// Percent marks a percent sign. The value is as written until Fraction is called.
	Percent bool
	// Named marks a currency in letters, and Wordy one that may as well be a
	// word or the start of a code, as in TOP 10 and EUR1234.
	Named, Wordy bool
	Currency     Currency
	// Special is NaN or an infinity where the text was that word, and otherwise 0.
	Special float64

	written []byte // the digits, with the marks between them
	count   int    // of digits, without leading zeros
	units   uint64 // the digits' value, where there are at most shortDigits
	scale   int    // the value is digits / 10^scale; negative after a large exponent
}

// Parse reads text with mark as the decimal mark, and the other of point and
// comma, a space or an apostrophe between groups of digits.
func (n *Number) Parse(text []byte, mark byte) bool {
	*n = Number{}
	var found affixes
	var ok bool
	switch bareEnd := len(text) > 0 && isDigit(text[len(text)-1]); {
	case bareEnd && isDigit(text[0]):
	case bareEnd && text[0] == '$' && isDigit(text[1]): // a short cut for the commonest amounts
		text, n.Currency, n.Styled = text[1:], '$', true
	default:
		if text, found, ok = n.stripAffixes(text); !ok || len(text) == 0 {
			return false
		}
		if isLetter(text[0]) {
			return n.parseSpecial(text)
		}
	}
	first := n.takeDigits(text, 0)
	n.Padded = first > 1 && text[0] == '0'
	at, groupable := first, uint(first-1) < 3 && text[0] != '0'
	if groupable && len(text) == first+4 && text[first]|2 == '.' { // a point or a comma
		n.Doubtful = text[first]
	}
	grouped := groupable && at < len(text) && text[at] != mark && !isLetter(text[at])
	if grouped {
		if at, ok = n.takeGroups(text, first); !ok {
			return false
		}
	}
	if at < len(text) && text[at] == mark {
		end := n.takeDigits(text, at+1)
		n.Marked, n.scale, at = true, end-at-1, end
		if n.scale == 0 && mark == ',' && !found.dashedFraction {
			return false
		}
	}
	n.written, n.Styled = text[:at], n.Styled || first == 0 || grouped && n.Doubtful == 0
	switch {
	case first+n.scale == 0 || n.count > maxDigits:
		return false
	case at < len(text):
		if n.Doubtful = 0; grouped || !n.parseExponent(text[at:]) {
			return false
		}
	}
	// What a float could only hold as zero or infinity is no number.
	if magnitude := n.count - n.scale; n.count > 0 && (magnitude > 300 || magnitude < -300) {
		value := n.Float()
		return value != 0 && !math.IsInf(value, 0)
	}
	return true
}

// Settle gives a Doubtful number the reading in which mark is the decimal mark.
func (n *Number) Settle(mark byte) {
	if n.scale = 0; mark == n.Doubtful {
		n.scale = 3
	}
}

// Fraction turns a percentage, once settled, into its hundredth.
func (n *Number) Fraction() { n.scale += 2 }

// parseSpecial takes only the spellings that programs write: Nan is a name.
func (n *Number) parseSpecial(text []byte) bool {
	switch string(text) {
	case "NaN", "nan", "NAN":
		n.Special = math.NaN()
	case "Inf", "inf", "INF", "Infinity", "infinity", "INFINITY":
		if n.Special = math.Inf(1); n.Negative {
			n.Special = -n.Special
		}
	default:
		return false
	}
	n.Plus = false
	return !n.Styled
}

// takeGroups reads the groups after the first digits: threes, or twos before a last three as in India.
func (n *Number) takeGroups(text []byte, first int) (end int, ok bool) {
	separator, size := utf8.DecodeRune(text[first:])
	switch separator {
	case '.', ',':
		n.Marked = true
	case ' ', '\'', '’', '\u00A0', '\u2009', '\u202F':
	default:
		return 0, false
	}
	end, inner, last := first, 0, 0
	for end < len(text) && text[end] == text[first] && (size == 1 || bytes.HasPrefix(text[end:], text[first:first+size])) {
		if inner != 0 && last != inner {
			return 0, false
		}
		start := end + size
		end = n.takeDigits(text, start)
		if inner, last = last, end-start; last == 0 {
			return 0, false
		}
	}
	indian := inner == 2 && first <= 2 && separator == ','
	return end, last == 3 && (inner == 0 || inner == 3 || indian)
}

// takeDigits reads the run of digits that starts at start, and returns its end.
func (n *Number) takeDigits(text []byte, start int) (end int) {
	for n.count == 0 && start < len(text) && text[start] == '0' {
		start++
	}
	units, length := digitRun(int64(n.units), text[start:])
	n.units, n.count = uint64(units), n.count+length
	return start + length
}

func (n *Number) parseExponent(text []byte) bool {
	if len(text) < 2 || text[0]|0x20 != 'e' || n.Currency != 0 || n.Percent {
		return false
	}
	text = text[1:]
	sign := text[0]
	signed := sign == '-' || sign == '+'
	if signed {
		text = text[1:]
	}
	exponent, length := digitRun(0, text)
	if length == 0 || length > 3 || length != len(text) {
		return false
	}
	if sign == '-' {
		exponent = -exponent
	}
	n.scale -= int(exponent)
	n.Exponent, n.Codelike = true, !signed && !n.Marked && !n.Negative && !n.Plus
	return true
}

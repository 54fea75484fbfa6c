package rowfile

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/mattn/go-runewidth"

	"lading/internal/render"
	"lading/internal/schema"
)

// What a cell holds.
const (
	// mostCharacters counts in UTF-16.
	mostCharacters = 1<<15 - 1
	mostDigits     = 15
	// smallestNumber is the least float that is not taken for zero.
	smallestNumber = 0x1p-1022
	// firstDay is 1 March 1900, before which programs count days differently, and lastDay is the last of 9999.
	firstDay, lastDay = 61, 2958465
)

const (
	// unixDay is 1 January 1970 as a sheet counts days.
	unixDay        = 25569
	microsPerMilli = 1000
	millisPerDay   = 24 * 60 * 60 * 1000
	microsPerDay   = millisPerDay * microsPerMilli
	// placesFormat has the most decimal places that a format may.
	placesFormat = "0.000000000000000000000000000000"
)

// momentFormats has each kind's format for whole seconds, and for the others.
var momentFormats = [...][2]string{
	schema.Date:        {"yyyy-mm-dd"},
	schema.Time:        {"hh:mm:ss", "hh:mm:ss.000"},
	schema.Timestamp:   {"yyyy-mm-dd hh:mm:ss", "yyyy-mm-dd hh:mm:ss.000"},
	schema.TimestampTZ: {`yyyy-mm-dd hh:mm:ss "UTC"`, `yyyy-mm-dd hh:mm:ss.000 "UTC"`},
}

// cells spells a sheet's cells. A value that a cell of its own kind would change is text, as CSV spells it.
type cells struct {
	xml    []byte
	styles styles
	// letters and line are the place of the next cell.
	letters, line string
	// shown is as wide as what the last cell shows.
	shown []byte
}

// header and value add a cell, and report whether its text fits in one.
func (c *cells) header(name string) bool {
	c.shown = append(c.shown[:0], name...)
	return c.addText(headerStyle)
}

func (c *cells) value(t schema.Type, values arrow.Array, row int) bool {
	c.shown = c.shown[:0]
	if values.IsNull(row) {
		return true
	}
	if values, isBoolean := values.(*array.Boolean); isBoolean {
		c.addBoolean(values.Value(row))
		return true
	}
	if micros, isMoment := microsOf(values, row); isMoment && c.addMoment(t.Kind, micros) {
		return true
	}
	c.shown = render.AppendText(c.shown, t, values, row)
	switch {
	case t.Kind == schema.Float && holdsFloat(values.(*array.Float64).Value(row)):
		c.addNumber(generalStyle)
	case t.Kind == schema.Integer && holdsDigits(c.shown), t.Kind == schema.Decimal && holdsDigits(c.shown):
		c.addNumber(c.placesStyle(t.Scale))
	default:
		return c.addText(textStyle)
	}
	return true
}

// holdsFloat does not count digits: a cell's number is the same kind of float, though it shows only 15.
func holdsFloat(f float64) bool { return f == 0 || math.Abs(f) >= smallestNumber && !math.IsInf(f, 0) }

func holdsDigits(number []byte) bool {
	if len(number) <= mostDigits {
		return true
	}
	significant := bytes.Trim(number, "-0.")
	return len(significant)-bytes.Count(significant, []byte(".")) <= mostDigits
}

func (c *cells) placesStyle(places int) int {
	switch {
	case places == 0:
		return c.styles.of("0")
	case len("0.")+places > len(placesFormat):
		return generalStyle
	}
	return c.styles.of(placesFormat[:len("0.")+places])
}

// microsOf returns a date or a timestamp as microseconds since 1970, and a time as those since midnight.
func microsOf(values arrow.Array, row int) (micros int64, isMoment bool) {
	switch values := values.(type) {
	case *array.Date32:
		days := int64(values.Value(row))
		return min(max(days, -lastDay), lastDay) * microsPerDay, true // further out is as much too far
	case *array.Time64:
		return int64(values.Value(row)), true
	case *array.Timestamp:
		return int64(values.Value(row)), true
	}
	return 0, false
}

// addMoment reports whether a cell can hold the moment. One keeps milliseconds.
func (c *cells) addMoment(kind schema.Kind, micros int64) bool {
	millis, first, last := micros/microsPerMilli, int64(0), int64(0)
	if kind != schema.Time {
		millis, first, last = millis+unixDay*millisPerDay, firstDay, lastDay
	}
	if micros%microsPerMilli != 0 || millis < first*millisPerDay || millis >= (last+1)*millisPerDay {
		return false
	}
	format := momentFormats[kind][min(millis%1000, 1)]
	c.shown = strconv.AppendFloat(c.shown, float64(millis)/millisPerDay, 'f', -1, 64)
	c.addNumber(c.styles.of(format))
	c.shown = append(c.shown[:0], format...)
	return true
}

func (c *cells) start(style int) {
	c.xml = append(append(append(append(c.xml, `<c r="`...), c.letters...), c.line...), `" s="`...)
	c.xml = strconv.AppendInt(c.xml, int64(style), 10)
}

func (c *cells) addNumber(style int) {
	c.start(style)
	c.xml = append(append(append(c.xml, `"><v>`...), c.shown...), "</v></c>"...)
}

func (c *cells) addBoolean(truth bool) {
	digit := byte('0')
	if truth {
		digit = '1'
	}
	c.start(generalStyle)
	c.xml = append(append(append(c.xml, `" t="b"><v>`...), digit), "</v></c>"...)
}

// addText writes text that has the look of an escape, such as _x000D_, as runs that break after its first
// underscore. Escaping the underscore would do for Excel, but some readers would show that escape as it is.
func (c *cells) addText(style int) bool {
	text := c.shown
	if len(text) > mostCharacters && characters(text) > mostCharacters {
		return false
	}
	c.start(style)
	c.xml = append(c.xml, `" t="inlineStr"><is>`...)
	if firstRun(text) == len(text) {
		c.xml = appendText(c.xml, text)
		text = nil
	}
	for len(text) > 0 {
		end := firstRun(text)
		c.xml = append(appendText(append(c.xml, "<r>"...), text[:end]), "</r>"...)
		text = text[end:]
	}
	c.xml = append(c.xml, "</is></c>"...)
	return true
}

func characters(text []byte) (n int) {
	for _, r := range string(text) {
		n += utf16.RuneLen(r)
	}
	return n
}

// firstRun returns the length of the text as far as the first underscore that x and a hex digit follow.
func firstRun(text []byte) int {
	for from := 0; ; {
		at := bytes.Index(text[from:], []byte("_x"))
		if at < 0 {
			return len(text)
		}
		from += at + len("_x")
		if from < len(text) && bytes.IndexByte([]byte("0123456789abcdefABCDEF"), text[from]) >= 0 {
			return from - len("x")
		}
	}
}

// appendText appends a t element.
func appendText(xml, text []byte) []byte {
	if len(text) > 0 && (text[0] <= ' ' || text[len(text)-1] <= ' ') {
		xml = append(xml, `<t xml:space="preserve">`...)
	} else {
		xml = append(xml, "<t>"...)
	}
	for _, r := range string(text) {
		switch {
		case r == '<':
			xml = append(xml, "&lt;"...)
		case r == '>':
			xml = append(xml, "&gt;"...)
		case r == '&':
			xml = append(xml, "&amp;"...)
		case r == '\r': // which a parser would turn into a line feed
			xml = append(xml, "&#13;"...)
		case r < ' ' && r != '\t' && r != '\n', r == 0xFFFE, r == 0xFFFF: // which XML cannot hold
			xml = fmt.Appendf(xml, "_x%04X_", r)
		default:
			xml = utf8.AppendRune(xml, r)
		}
	}
	return append(xml, "</t>"...)
}

// width is that of the last cell, in digits.
func (c *cells) width() int {
	const enough = 256
	return runewidth.StringWidth(string(c.shown[:min(len(c.shown), enough)]))
}

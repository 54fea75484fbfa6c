package book

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/nfp"

	"lading/internal/cell"
)

// mask is a code's placeholders, with any separators between them: 00000-0000.
type mask struct {
	condition
	places string
}

// condition limits a format's section to some numbers. One with no operator always holds.
type condition struct {
	operator string
	operand  float64
}

func (c condition) holds(number float64) bool {
	switch {
	case c.operator == "":
		return true
	case number < c.operand:
		return strings.Contains(c.operator, "<")
	case number > c.operand:
		return strings.Contains(c.operator, ">")
	}
	return strings.Contains(c.operator, "=")
}

func (f *Format) maskFor(number float64) string {
	for _, m := range f.masks {
		if m.holds(number) {
			return m.places
		}
	}
	return "0"
}

var (
	// placesPattern finds placeholders with separators between them, in a section's literals and placeholders.
	placesPattern = regexp.MustCompile(`^[^0#]*?(\(?[0#](?:[-0# ./()]*[0#])?)[^0#]*$`)
	// codePattern asks for zeros that pad: from the first place on, or after a separator that thousands never have.
	codePattern = regexp.MustCompile(`^\(?0.*[0#]|[-/)].*0.*[0#]`)
)

// codeMasks returns the masks of a format that shows whole numbers as codes, or nothing.
func codeMasks(sections []section) (masks []mask) {
	isCode := false
	for _, s := range sections {
		places := "0"
		if s.showsValue() {
			places = s.places()
		}
		if places == "" {
			return nil
		}
		isCode = isCode || codePattern.MatchString(places)
		masks = append(masks, mask{s.condition, places})
	}
	if !isCode {
		return nil
	}
	return masks
}

var literalPlaces = strings.NewReplacer("0", "o", "#", "o")

// places returns the section's placeholders and what is between them, or nothing if it is for more than whole numbers.
func (s section) places() string {
	var shown strings.Builder
	for _, token := range s.tokens {
		switch {
		case token.TType == nfp.TokenTypeZeroPlaceHolder, token.TType == nfp.TokenTypeHashPlaceHolder:
			shown.WriteString(token.TValue)
		case token.TType == nfp.TokenTypeGeneral:
			shown.WriteByte('0')
		case token.TType == nfp.TokenTypeLiteral:
			shown.WriteString(literalPlaces.Replace(token.TValue))
		case !decorates(token):
			return ""
		}
	}
	match := placesPattern.FindStringSubmatch(shown.String())
	if match == nil {
		return ""
	}
	if !strings.Contains(match[1], ")") {
		return strings.TrimPrefix(match[1], "(")
	}
	return match[1]
}

// appendCode fills a mask from the right. Where the digits run out, a 0 stays and a # goes. Digits
// to spare go in front.
func appendCode(dst []byte, number int64, mask string) []byte {
	start := len(dst)
	digits, places := strconv.FormatInt(number, 10), strings.Count(mask, "0")+strings.Count(mask, "#")
	for _, b := range []byte(mask) {
		if b != '0' && b != '#' {
			dst = append(dst, b)
			continue
		}
		places--
		if places < len(digits) {
			dst, digits = append(dst, digits[:len(digits)-places]...), digits[len(digits)-places:]
		} else if b == '0' {
			dst = append(dst, b)
		}
	}
	// The separators of groups that got no digit would only look like a sign.
	first := start + bytes.IndexAny(dst[start:], "0123456789")
	if first > start && dst[first-1] == '(' {
		first--
	}
	return append(dst[:start], dst[first:]...)
}

// Unmasked takes the separators out of a code, for a column of numbers. Zeros that pad
// it stay, since a number would lose them. Any other cell is returned as it is.
func Unmasked(c cell.Cell) cell.Cell {
	if c.Kind == cell.JSONString {
		c.Text = slices.DeleteFunc(slices.Clone(c.Text), func(b byte) bool { return b-'0' > 9 })
	}
	return c
}

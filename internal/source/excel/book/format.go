package book

import (
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/nfp"
)

// meaning is what a number format says that a stored number is.
type meaning uint8

const (
	plainNumber meaning = iota
	calendarDate
	dateAndTime
	timeOfDay
	duration
	// code is a whole number that names something, as a postcode or a phone number does.
	code
)

// Format is what a number format says of the numbers that have it.
type Format struct {
	// Currency is zero unless amounts are shown with one.
	Currency Currency

	meaning meaning
	// masks has a code's spellings. The first whose condition holds applies.
	masks []mask
}

// General is the format of a cell that has none.
var General = &Format{}

// IsDuration reports whether the format is one for lengths of time.
func (f *Format) IsDuration() bool { return f.meaning == duration }

// In returns the format for amounts in this currency.
func (f Format) In(c Currency) *Format {
	f.Currency = c
	return &f
}

// LongestFormat is the most bytes in a code that is read. Excel allows 255 characters.
const LongestFormat = 1024

// ParseFormat reads a number format's code. It goes by the sections that positive numbers may be shown by.
func ParseFormat(spelling string) (format *Format) {
	format = &Format{}
	defer func() { _ = recover() }() // a format that the parser cannot follow leaves a number as it is stored
	if len(spelling) > LongestFormat {
		return format
	}
	parser := nfp.NumberFormatParser()
	sections := positiveSections(parser.Parse(spelling))
	first := slices.IndexFunc(sections, section.showsValue)
	if first < 0 {
		return format
	}
	format.meaning = momentMeaning(sections[first].tokens)
	if format.meaning != plainNumber {
		return format
	}
	format.Currency, format.masks = sections[first].currency(), codeMasks(sections)
	if format.masks != nil {
		format.meaning = code
	}
	return format
}

// section is one of a format's parts between semicolons.
type section struct {
	condition
	tokens []nfp.Token
}

// positiveSections returns the first section and, while they have conditions, those after it.
func positiveSections(all []nfp.Section) (sections []section) {
	all = slices.DeleteFunc(all, func(s nfp.Section) bool { return s.Type == nfp.TokenSectionText })
	for i, one := range all {
		s := section{tokens: one.Items}
		for _, token := range one.Items {
			if token.TType == nfp.TokenTypeCondition && len(token.Parts) == 2 {
				s.operator = token.Parts[0].Token.TValue
				s.operand, _ = strconv.ParseFloat(token.Parts[1].Token.TValue, 64) // Excel takes only numbers
			}
		}
		// The second of three is for negative numbers, unless it says otherwise.
		if s.operator == "" && i == 1 && len(all) > 2 || s.operator == "<" && s.operand <= 0 {
			continue
		}
		sections = append(sections, s)
		if s.operator == "" || s.operator == ">=" && s.operand <= 0 {
			break
		}
	}
	return sections
}

func (s section) showsValue() bool {
	return slices.ContainsFunc(s.tokens, func(t nfp.Token) bool { return !decorates(t) })
}

// decorates reports whether a token shows nothing of the value.
func decorates(t nfp.Token) bool {
	switch t.TType {
	case nfp.TokenTypeLiteral, nfp.TokenTypeColor, nfp.TokenTypeCondition,
		nfp.TokenTypeAlignment, nfp.TokenTypeCurrencyLanguage:
		return true
	}
	return false
}

func momentMeaning(tokens []nfp.Token) meaning {
	var date, clock, elapsed, monthOrMinute bool
	for _, token := range tokens {
		switch code := strings.ToLower(token.TValue); token.TType {
		case nfp.TokenTypeElapsedDateTimes:
			elapsed = true
		case nfp.TokenTypeDateTimes:
			switch {
			case code == "m" || code == "mm":
				monthOrMinute = true
			case strings.ContainsAny(code, "hs/"):
				clock = true
			case strings.ContainsAny(code, "ydm") || strings.HasPrefix(code, "aaa"):
				date = true
			}
		case nfp.TokenTypeZeroPlaceHolder:
			if !clock && !elapsed && !date { // after those, zeros are fractions of a second
				return plainNumber
			}
		case nfp.TokenTypeHashPlaceHolder, nfp.TokenTypeDigitalPlaceHolder, nfp.TokenTypeGeneral:
			return plainNumber
		}
	}
	switch {
	case elapsed:
		return duration
	case date && clock:
		return dateAndTime
	case clock:
		return timeOfDay
	case date || monthOrMinute:
		return calendarDate
	}
	return plainNumber
}

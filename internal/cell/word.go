package cell

import (
	"slices"
	"strings"
	"unicode"
)

// Pair is a way of spelling true and false.
type Pair uint8

// The pairs of words. The digits 1 and 0 are read as numbers.
const (
	TrueFalse Pair = iota
	YesNo
	YN
	TF
)

var pairs = [...][2]string{{"true", "false"}, {"yes", "no"}, {"y", "n"}, {"t", "f"}}

func (p Pair) String() string { return pairs[p][0] + "/" + pairs[p][1] }

// ParseBoolean reads a word of any pair, in any letter case.
func ParseBoolean(text []byte) (value bool, pair Pair, ok bool) {
	for i := range pairs {
		if yes := is(text, pairs[i][0]); yes || is(text, pairs[i][1]) {
			return yes, Pair(i), true
		}
	}
	return false, 0, false
}

// IsNullWord reports whether text stands for a missing value among typed ones.
func IsNullWord(text []byte) bool {
	switch {
	case len(text) == 0 || isDigit(text[0]):
		return false
	case isLetter(text[0]):
		return text[0]|0x20 == 'n' && (IsWordNull(text) || is(text, "na") || is(text, "n/a") || is(text, "n.a."))
	}
	return is(text, "#n/a") || isDashes(text)
}

// isDashes reports whether text is a dash or a few, alone, in the shape of a
// value (--:--), or beside the symbol that a sheet's accounting format adds ($ -).
func isDashes(text []byte) bool {
	const longest = 24
	if len(text) > longest {
		return false
	}
	dashed := false
	for _, r := range string(text) {
		switch {
		case isDash(r):
			dashed = true
		case isCurrencySymbol(r) || unicode.IsSpace(r):
		case !dashed || !strings.ContainsRune(".,:/", r):
			return false
		}
	}
	return dashed
}

// IsWordNull reports whether text is the word NULL itself.
func IsWordNull(text []byte) bool { return is(text, "null") }

// starts is a set of three bytes' starts, whatever their letter case.
type starts [1 << 9]uint64

func (s *starts) add(start uint) { s[start>>6] |= 1 << (start & 63) }

func (s *starts) has(start uint) bool { return s[start>>6]>>(start&63)&1 != 0 }

// wordStarts has each word that can begin a typed value, and typedStarts those and the names of currencies.
var wordStarts, typedStarts = func() (words, all starts) {
	others := []string{"true", "false", "yes", "null", "n/a", "n.a.", "nan", "inf"}
	for _, word := range slices.Concat(others, months.words, weekdays.words) {
		words.add(startOf([]byte(word)))
	}
	all = words
	for spelling := range currencyNames {
		name := []byte(spelling.String())
		if len(name) > 2 {
			all.add(startOf(name))
			continue
		}
		for next := range byte(32) {
			all.add(startOf(append(name, next)))
		}
	}
	return words, all
}()

func startOf(text []byte) uint {
	return uint(text[0]&31)<<10 | uint(text[1]&31)<<5 | uint(text[2]&31)
}

// SurelyText reports, from a glance at its start, that no parser here but a
// DateFormat reads the text, trimmed or not. False says nothing.
func SurelyText(text []byte) bool {
	if len(text) == 0 {
		return false
	}
	first := text[0]
	if isDigit(first) {
		return isNumberedName(text)
	}
	if !isLetter(first) {
		// Lead bytes of the scripts that hold no currency sign, minus or space.
		return first >= 0xC3 && first <= 0xDF || first >= 0xE4 && first <= 0xED
	}
	if len(text) < 3 || text[1]-'!' > '~'-'!' || text[2]-'!' > '~'-'!' {
		const firstLetters = 1<<('t'&31) | 1<<('f'&31) | 1<<('y'&31) | 1<<('n'&31)
		return firstLetters>>(first&31)&1 == 0 &&
			(len(text) < 3 || !typedStarts.has(startOf(text)) || !mayBeAmount(text))
	}
	if start := startOf(text); typedStarts.has(start) && (wordStarts.has(start) || mayBeAmount(text)) {
		return false
	}
	return len(text) < uuidLength || text[8] != '-'
}

// mayBeAmount reports whether text starts with the name of a currency, and could end as a number does.
func mayBeAmount(text []byte) bool {
	if isLetter(text[len(text)-1]) {
		return false
	}
	_, length := leadingCurrency(text)
	return length > 0
}

// isNumberedName reports whether digits and a space lead to a word that is no month or currency, as in 12 Harbour Road.
func isNumberedName(text []byte) bool {
	_, digits := digitRun(0, text)
	rest := text[digits:]
	switch {
	case len(rest) < 3 || rest[0] != ' ' || !isLetter(rest[1]) || !isLetter(rest[2]):
		return false
	case len(rest) == 3: // a unit, such as kg
		return !typedStarts.has(startOf([]byte{rest[1], rest[2], 0}))
	case !isLetter(rest[3]):
		return false
	}
	start := startOf(rest[1:])
	if !typedStarts.has(start) {
		return true
	}
	_, length := leadingCurrency(rest[1:])
	return length == 0 && !wordStarts.has(start)
}

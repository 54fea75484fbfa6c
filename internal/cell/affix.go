package cell

import (
	"bytes"
	"unicode/utf8"
)

// affixes counts what has been taken from around a number's digits.
type affixes struct {
	signs, symbols, names, percents uint8
	// dashedFraction says that a dash stood for the fraction, as in 12,- and 12.–
	dashedFraction bool
}

// stripAffixes takes from around the digits, in any order and with any spaces
// between: one sign, and either a percent sign or a currency. A currency may
// have both a symbol and a name, as in $5 USD.
func (n *Number) stripAffixes(text []byte) (_ []byte, found affixes, ok bool) {
	var symbol Currency
	for len(text) > 0 && (!isDigit(text[0]) || !isDigit(text[len(text)-1])) {
		first, firstSize, last, lastSize := rune(text[0]), 1, rune(text[len(text)-1]), 1
		if first|last >= utf8.RuneSelf {
			first, firstSize = utf8.DecodeRune(text)
			last, lastSize = utf8.DecodeLastRune(text)
		}
		rest, start := text[firstSize:], text[:len(text)-lastSize]
		switch {
		case isCurrencySymbol(first):
			symbol, found.symbols = packCurrency(text[:firstSize]), found.symbols+1
			text = Trim(rest)
		case isLetter(text[0]) && isLetter(text[len(text)-1]):
			return text, found, n.joinUnits(found, symbol)
		case first == '-' || first == '+' || first == '−' || first == '–':
			n.Plus, n.Negative = first == '+', first != '+'
			text, found.signs = Trim(rest), found.signs+1
			n.Styled = n.Styled || firstSize > 1 || len(text) < len(rest)
		case first == '(' && last == ')':
			n.Negative, n.Styled = true, true
			text, found.signs = Trim(text[1:len(text)-1]), found.signs+1
		case isCurrencySymbol(last) && len(start) > 0 && !isLetter(start[len(start)-1]):
			symbol, found.symbols = packCurrency(text[len(start):]), found.symbols+1
			text = Trim(start)
		case isDash(last) && endsInMark(bytes.TrimRightFunc(start, isDash)):
			text, found.dashedFraction, n.Styled = bytes.TrimRightFunc(start, isDash), true, true
		case last == '-' || last == '−':
			n.Negative, n.Styled = true, true
			if text, found.signs = start, found.signs+1; bytes.ContainsAny(start, ".,") { // 1990 - is an open range
				text = Trim(start)
			}
		case last == '+' && endsInCents(Trim(start)): // 18+ and 4.5+ are lower bounds
			text, found.signs, n.Styled = Trim(start), found.signs+1, true
		case last == '%':
			text, found.percents = Trim(start), found.percents+1
		case first == '%':
			text, found.percents = Trim(rest), found.percents+1
		default:
			shorter := n.stripCurrencyName(text)
			if len(shorter) == len(text) {
				return text, found, n.joinUnits(found, symbol)
			}
			text, found.names = shorter, found.names+1
		}
		if found.signs|found.symbols|found.names|found.percents > 1 {
			return nil, found, false
		}
	}
	return text, found, n.joinUnits(found, symbol)
}

func isDash(r rune) bool { return r == '-' || r >= '‐' && r <= '―' || r == '−' || r == '－' }

func endsInMark(text []byte) bool {
	n := len(text)
	return n >= 2 && text[n-1]|2 == '.' && isDigit(text[n-2]) // a point or a comma
}

func endsInCents(text []byte) bool { return len(text) > 2 && endsInMark(text[:len(text)-2]) }

// stripCurrencyName returns text as it is where it has no such name at either end.
func (n *Number) stripCurrencyName(text []byte) []byte {
	if !isLetter(text[0]) {
		name, length := trailingCurrency(text)
		if length == 0 {
			return text
		}
		n.Currency, n.Wordy = name.Currency, name.wordy
		return Trim(text[:len(text)-length])
	}
	name, length := leadingCurrency(text)
	if length == 0 {
		return text
	}
	rest := Trim(text[length:])
	n.Currency, n.Wordy = name.Currency, name.wordy || length+len(rest) == len(text) && isLetter(text[length-1])
	return rest
}

// joinUnits sets the number's unit, and reports false where it has two that disagree.
func (n *Number) joinUnits(found affixes, symbol Currency) bool {
	if found.symbols|found.names|found.percents == 0 {
		return true
	}
	n.Styled, n.Named, n.Percent = true, found.names > 0, found.percents > 0
	switch {
	case n.Percent:
		return found.symbols|found.names == 0
	case !n.Named:
		n.Currency = symbol
	case symbol != 0 && symbol != n.Currency:
		const yen = 0xA5C2 // packed. Like the dollar sign, it serves several currencies
		n.Wordy = false
		return (symbol == '$' || symbol == yen) && isLetter(byte(n.Currency))
	}
	return true
}

package plan

import (
	"slices"
	"strings"
	"unicode"

	"lading/internal/schema"
)

// likeness is what two names say of whether they are one column's.
type likeness int

const (
	contrary  likeness = iota - 1 // two of a kind, as first_name and last_name, or q1 and q2
	unrelated                     // they say nothing
	related                       // they share a word, as order_date and purchase_date do
	alike                         // one says all that the other does, as net_amount and amt
)

// Each line of these has words that mean the same, and words that exclude each other.
const (
	synonyms = `amount total sum value revenue sales betrag
		price cost rate fee preis
		quantity count units qty
		customer client buyer account
		supplier vendor seller
		product item article sku
		id identifier key code no nr num number ref reference
		zip zipcode postcode postal
		phone telephone tel mobile
		email mail
		notes comments remarks memo description
		status state
		category type kind class group
		region area territory
		city town
		surname lastname
		date day on at time timestamp`
	contraries = `first middle last
		start end begin finish from to
		min max minimum maximum avg
		net gross
		debit credit
		billing shipping
		created updated modified deleted
		open close high low
		in out
		old new
		home work
		buy sell
		lat lon lng latitude longitude
		width height depth
		budget actual forecast
		usd eur gbp chf jpy cents
		kg g lb lbs oz
		km m cm mm mi miles
		jan feb mar apr may jun jul aug sep oct nov dec january february march april june july august september ` +
		`october november december`
)

// together reports whether a line of the list has both words.
func together(list, a, b string) bool {
	for line := range strings.Lines(list) {
		if words := strings.Fields(line); slices.Contains(words, a) && slices.Contains(words, b) {
			return true
		}
	}
	return false
}

// likenessOf compares two names, or headers as typed.
func likenessOf(a, b string) likeness {
	digits := func(name string) string {
		return strings.Map(func(r rune) rune {
			if !unicode.IsDigit(r) {
				return -1
			}
			return r
		}, name)
	}
	few, many := schema.Words(a, ""), schema.Words(b, "")
	if len(few) > len(many) {
		few, many = many, few
	}
	switch {
	case digits(a) != "" && digits(b) != "" && digits(a) != digits(b) || excludeEachOther(few, many):
		return contrary
	case len(few) == 0:
		return unrelated
	case isMisspelling(strings.Join(few, ""), strings.Join(many, "")):
		return alike
	}
	shared := 0
	for _, word := range few {
		if slices.ContainsFunc(many, func(other string) bool { return meanTheSame(word, other) }) {
			shared++
		}
	}
	switch shared {
	case 0:
		return unrelated
	case len(few):
		return alike
	}
	return related
}

func excludeEachOther(these, those []string) bool {
	for _, a := range these {
		for _, b := range those {
			if !slices.Contains(those, a) && !slices.Contains(these, b) && !shortens(a, b) && !shortens(b, a) &&
				together(contraries, a, b) {
				return true
			}
		}
	}
	return false
}

func meanTheSame(a, b string) bool {
	return isMisspelling(a, b) || shortens(a, b) || shortens(b, a) || together(synonyms, a, b)
}

// shortens reports whether short is the start of long, as cust is, or its skeleton, as amt is.
func shortens(short, long string) bool {
	if len(short) < 3 || strings.HasPrefix(long, short) {
		return len(short) >= 3
	}
	if short[0] != long[0] || strings.ContainsAny(short[1:], "aeiou") {
		return false
	}
	for _, letter := range short {
		var found bool
		if _, long, found = strings.Cut(long, string(letter)); !found {
			return false
		}
	}
	return true
}

// isMisspelling reports whether two words are equal, or long enough and one slip of the hand apart.
func isMisspelling(a, b string) bool {
	if a == b || min(len(a), len(b)) < 5 {
		return a == b
	}
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	swapped := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	return max(len(a), len(b)) <= 1 || swapped
}

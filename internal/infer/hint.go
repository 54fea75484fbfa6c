package infer

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// hint is something that a header can say of its values. It only ever chooses between types that hold them all.
type hint int

const (
	namesAmount   hint = iota // a count or a sum of money
	namesDuration             // minutes and seconds
	namesLabel                // numbers that are names, or lists of them
)

// hints has the words that give each hint, and those that take it back. Each is
// a regular expression for whole words in lower case, with _ between two.
var hints = [...]struct{ words, unless string }{
	namesAmount: {
		words: `counts? cnt qty quantit(y|ies) amounts? amt (sub)?totals? sum balance price cost fees? charges? tax
			discount value debit credit revenue sales spend salary stock inventory on_hand units items pieces pcs shares
			points score clicks views visits orders returns refunds errors cases deaths children days hours minutes
			^_(n|nb|num|number|no_of|#)_\pL+ [$€£¥]
			\pL*(anzahl|menge|betrag|bestand|preis|summe) stück saldo aantal bedrag antal belopp quantit[éeà] montant
			nombre_de cantidad importe? importo precio quantidade valor ilość kwota количество сумма \pL*(数量|金额|金額)`,
		unless: `is has had was can flag indicator enabled active include[sd]? including allow\pL* show applied
			eligible required exempt in_stock out_of credit_card y_n yes_no \?
			(id|code|ref|reference|cent(er|re))_$ sales_order_$ credit_note_$ tax_invoice_$ price_list_$`,
	},
	namesDuration: {
		words: `min(ute)?s?_sec(ond)?s? mm?_ss min_(per_)?(km|mi|mile) minutes mins min_$ duration pace elapsed
			lap split length runtime \pL*dauer durée duración durata`,
		unless: `hh?_mm hours? hrs? start end`,
	},
	namesLabel: {
		words: `version (sub)?clause subsection paragraph wbs choices answers tags ids options_(picked|chosen|selected)
			(ver|release|revision|section|chapter|article|outline|code|options)_(no|nr|num|number|id|ref|level|#|$)`,
		unless: `average avg mean rate ratio cross`,
	},
}

var hintPatterns = sync.OnceValue(func() (patterns [len(hints)][2]*regexp.Regexp) {
	for h, row := range hints {
		for i, words := range []string{row.words, row.unless} {
			patterns[h][i] = regexp.MustCompile(`(^|_)(` + strings.Join(strings.Fields(words), "|") + `)(_|$)`)
		}
	}
	return patterns
})

// says reports whether the column's name or header gives the hint.
func (s Subject) says(h hint) bool {
	name, header, pattern := wordsOf(s.Name), wordsOf(s.Header), hintPatterns()[h]
	matches := func(p *regexp.Regexp) bool { return p.MatchString(name) || p.MatchString(header) }
	return matches(pattern[0]) && !matches(pattern[1])
}

// wordsOf turns "itemCount ($)" into "_item_count_$_".
func wordsOf(header string) string {
	var spaced strings.Builder
	last := ' '
	for _, r := range header {
		switch {
		case strings.ContainsRune("#?$€£¥", r):
			spaced.WriteString(" " + string(r) + " ")
		case !unicode.IsLetter(r):
			spaced.WriteByte(' ')
		case unicode.IsUpper(r) && unicode.IsLower(last):
			spaced.WriteString(" " + string(r))
		default:
			spaced.WriteRune(r)
		}
		last = r
	}
	return "_" + strings.Join(strings.Fields(strings.ToLower(spaced.String())), "_") + "_"
}

package excel

import (
	"strings"

	"lading/internal/report"
	"lading/internal/source/excel/book"
)

// mostCurrencies is how many a warning lists.
const mostCurrencies = 5

// currencies has, for each of a table's columns, the first cell that is formatted in each currency.
type currencies [][]firstAmount

type firstAmount struct {
	book.Currency
	cell string
	line int64
}

func (c *currencies) add(position int, one book.Cell, line int64) {
	for len(*c) <= position {
		*c = append(*c, nil)
	}
	seen, shown := (*c)[position], one.Format.Currency
	for i := range seen {
		if seen[i].MayBe(shown) {
			if shown.Code != "" {
				seen[i].Code = shown.Code
			}
			return
		}
	}
	if len(seen) < mostCurrencies {
		(*c)[position] = append(seen, firstAmount{shown, book.CellName(int(one.Column), line), line})
	}
}

// notes warns of each column that has a name and several currencies.
func (c currencies) notes(names []string) (notes []report.Note) {
	for position, seen := range c {
		if len(seen) < 2 || names[position] == "" {
			continue
		}
		var firsts []string
		for _, first := range seen {
			firsts = append(firsts, report.Quote(first.String())+" at "+first.cell)
		}
		notes = append(notes, report.Warnf("mixed_currencies",
			"Column %s is formatted in different currencies, such as %s. Only the numbers are loaded, "+
				"so a sum would mix them. Give the currency a column of its own in the sheet.",
			names[position], strings.Join(firsts, ", ")).At(names[position], seen[1].line))
	}
	return notes
}

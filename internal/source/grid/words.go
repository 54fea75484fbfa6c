package grid

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The words that the rules know. They settle only what the rows' shapes leave open.
var (
	// columnWords are what columns are often called.
	columnWords = wordsOf(`id, no, nr, number, name, title, type, kind, category, code, key, value, status, state, date,
		time, timestamp, year, month, day, period, amount, total, price, cost, fee, balance, debit, credit, currency,
		quantity, qty, count, unit, rate, description, details, note, notes, comment, memo, reference, ref, account,
		payee, customer, supplier, product, item, sku, order, symbol, action, city, country, region, address, email,
		phone, url, source, label, age,
		datum, buchungstag, buchung, valuta, wertstellung, betrag, umsatz, währung, verwendungszweck, buchungstext,
		beschreibung, bezeichnung, konto, menge, anzahl, preis, jahr, ort, land, typ, saldo,
		libellé, montant, débit, crédit, solde, devise, nom, quantité, prix, année, ville, pays,
		fecha, concepto, importe, descripción, nombre, cantidad, precio, año, data, descrição, valor, nome,
		descrizione, importo, causale, omschrijving, bedrag, naam, rekening, dato, tekst, text, belopp, beløb, beløp,
		päivämäärä, määrä, opis, kwota, waluta, částka, dátum, összeg, tarih, tutar, açıklama,
		дата, сумма, описание, наименование, 日付, 金額, 摘要, 日期, 金额, 날짜, 금액`)

	// detailWords start a detail about an export, as in "Generated,2024-01-31".
	detailWords = wordsOf(`report, title, export, exported, generated, created, printed, downloaded, extracted, prepared,
		updated, last updated, run, as of, as at, period, date, time, year, month, from, to, source, sources, data source,
		note, notes, filter, filters, author, version, user, company, account, iban, currency, unit, units,
		bericht, erstellt, exportiert, zeitraum, stand, quelle, datum, konto, kontonummer, währung,
		rapport, période, compte, informe, fuente, cuenta, fonte, conto, bron, periode, källa, kilde, źródło, источник`)

	// endWords start the last line of some reports.
	endWords = wordsOf(`end, eof, ende, fin`)

	// standIns are what people write in a typed column where they have no value. So is whatever starts with noValue.
	standIns = wordsOf(`tba, tbc, tbd, none, nil, unknown, missing, pending, many, few, some, several, lots, free, error,
		n.a, k.a, n.d, xx, xxx`)
	noValue = wordsOf(`not, no`)

	// totalWords label a total, but may be values too. subtotalWords can hardly be anything else.
	totalWords = wordsOf(`total, totals, sum, summe, gesamt, insgesamt, totaal, totale, totales, totali, totalt, totaux,
		somme, suma, summa, i alt, razem, celkem, összesen, yhteensä, toplam, ukupno, итого, всего, σύνολο,
		合計, 合计, 总计, 總計, 합계`)
	subtotalWords = wordsOf(`subtotal, subtotals, sub total, sub totals, grandtotal, grand total, grand totals,
		overall total, zwischensumme, gesamtsumme, gesamtergebnis, sous total, total général, total general, subtotaal,
		eindtotaal, subtotale, delsumma, 小計, 小计, 소계`)

	// statisticWords label rows that go with a total, and balanceWords a statement's first and last rows.
	statisticWords = wordsOf(`average, avg, mean, median, count, min, minimum, max, maximum, durchschnitt, mittelwert, moyenne`)
	balanceWords   = wordsOf(`balance, saldo, solde, kontostand, anfangssaldo, endsaldo, beginsaldo, eindsaldo, остаток`)
)

type wordSet map[string]bool

func wordsOf(list string) wordSet {
	set := wordSet{}
	for word := range strings.SplitSeq(list, ",") {
		set[string(phraseOf([]byte(word)))] = true
	}
	return set
}

// phrase is a cell's words in lower case, with one space between them.
type phrase []byte

// longestPhrase is in bytes. What is longer is no label.
const longestPhrase = 64

func phraseOf(text []byte) phrase {
	if len(text) > longestPhrase {
		return nil
	}
	p, apart := make(phrase, 0, len(text)), false
	for _, r := range string(text) {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' {
			apart = len(p) > 0
			continue
		}
		if apart {
			p = append(p, ' ')
		}
		p, apart = utf8.AppendRune(p, unicode.ToLower(r)), false
	}
	return p
}

func (p phrase) is(set wordSet) bool { return set[string(p)] }

func (p phrase) startsWith(set wordSet) bool {
	for end, b := range p {
		if b == ' ' && p[:end].is(set) {
			return true
		}
	}
	return p.is(set)
}

func (p phrase) endsWith(set wordSet) bool { return p[bytes.LastIndexByte(p, ' ')+1:].is(set) }

func (p phrase) mentions(set wordSet) bool {
	words := bytes.FieldsFunc(p, func(r rune) bool { return r == ' ' || r == '_' })
	return slices.ContainsFunc(words, func(word []byte) bool { return set[string(word)] })
}

// isStandIn matches dashes, "tbd", "<5", "not known" and a spreadsheet's "#REF!".
func isStandIn(text []byte) bool {
	p := phraseOf(text)
	first, _ := utf8.DecodeRune(text)
	return len(bytes.Trim(text, "-–—?.*:")) == 0 || p.is(standIns) || p.startsWith(noValue) && !p.is(noValue) ||
		strings.ContainsRune("<>~≈", first) && digitsIn(text) > 0 || first == '#' && bytes.ContainsAny(text, "!?")
}

func digitsIn(text []byte) (n int) {
	for _, b := range text {
		if b-'0' < 10 {
			n++
		}
	}
	return n
}

// readsAsNote matches a sentence, a label with a colon, a marked note and a count of rows, where a name would be data.
func readsAsNote(text []byte) bool {
	const sentence = 4 // words
	first, _ := utf8.DecodeRune(text)
	p, words := phraseOf(text), len(bytes.Fields(text))
	return words >= sentence || strings.ContainsRune("*#(©_=※", first) || bytes.HasPrefix(text, []byte("--")) ||
		bytes.ContainsAny(text, ":：。") || words > 1 && p.startsWith(detailWords) || p.startsWith(endWords) ||
		first-'0' < 10 && (bytes.Contains(p, []byte(" row")) || bytes.Contains(p, []byte(" record")))
}

// totalLabel says how surely a cell labels its row as a total.
type totalLabel uint8

const (
	noLabel    totalLabel = iota
	looseLabel            // "Total sales", but also "Total Wipes"
	bareLabel             // "Total", "Total: Search"
	sureLabel             // "Subtotal", "Grand total 2024"
)

func totalLabelOf(text []byte) totalLabel {
	if !mayBeLabel(text, looseLabel) {
		return noLabel
	}
	beforeColon, _, _ := bytes.Cut(text, []byte(":"))
	switch p := phraseOf(text); {
	case p.startsWith(subtotalWords):
		return sureLabel
	case phraseOf(beforeColon).is(totalWords):
		return bareLabel
	case p.startsWith(totalWords) || p.endsWith(totalWords) || p.endsWith(subtotalWords):
		return looseLabel
	}
	return noLabel
}

// mayBeLabel is the test that every row can afford: whether the text starts or ends as a label of some sureness does.
func mayBeLabel(text []byte, least totalLabel) bool {
	if len(text) < hintBytes {
		return len(text) == len("sum") && text[0]|' ' == 's' && text[1]|' ' == 'u'
	}
	return labelStarts[hint(text)] >= least || labelEnds[hint(text[len(text)-hintBytes:])] >= least ||
		text[0] == '*' || text[0] == ' '
}

const hintBytes, hintBits = 4, 13

// hint hashes the text's first bytes, whatever the case of ASCII letters.
func hint(text []byte) uint32 {
	return (binary.LittleEndian.Uint32(text) | 0x20202020) * 0x9E3779B1 >> (32 - hintBits)
}

var labelStarts, labelEnds = func() (starts, ends [1 << hintBits]totalLabel) {
	for i, set := range []wordSet{totalWords, subtotalWords} {
		for word := range set {
			_, size := utf8.DecodeRuneInString(word)
			for _, spelled := range []string{word, strings.ToUpper(word), strings.ToUpper(word[:size]) + word[size:]} {
				for _, mark := range []string{" ", ":", "-"} {
					text := []byte(" " + strings.ReplaceAll(spelled, " ", mark) + mark)
					starts[hint(text[1:])] = []totalLabel{bareLabel, sureLabel}[i]
					ends[hint(text[len(text)-hintBytes:])], ends[hint(text[len(text)-hintBytes-1:])] = looseLabel, looseLabel
				}
			}
		}
	}
	return starts, ends
}()

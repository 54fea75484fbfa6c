package infer

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
)

// This file is about values that fit a type, but are likely something else that the type would spoil.

// looksLikeCodes reports, and notes, spellings that a number would lose or misread.
func (d *decider) looksLikeCodes(x extent) bool {
	seen := d.e.seen
	switch {
	case seen.has(zeroPadded):
		d.noteCode("zero_padded", zeroPadded, "has a leading zero, which a number would lose", d.numberKind())
		d.noteCompactDates()
	case seen.has(plusSign) && x.scale == 0 && seen&(1<<negative|1<<exponent|1<<withCurrency|1<<percent) == 0:
		d.noteCode("plus_sign", plusSign, "starts with a plus, as a phone number does", schema.Integer)
	case seen.has(codelikeExponent) && !seen.has(exponent) && x.scale == 0 && seen&textKinds == 1<<fromText:
		d.noteCode("code_like_exponent", codelikeExponent, "may be a code rather than a power of ten", schema.Float)
	case d.doubtsCurrency():
		d.noteCode("code_like_amount", wordyCurrency, "may be a name or a code rather than an amount", d.numberKind())
	default:
		return !seen.has(notAddress) || d.looksLikeLabels() || d.looksLikeLists()
	}
	return true
}

func (d *decider) noteCode(code string, trait tag, why string, kind schema.Kind) {
	x, level := d.e.first(1<<trait), report.Info
	if (trait == codelikeExponent || trait == wordyCurrency) && 2*d.e.count[trait] <= d.e.total(valueTags) {
		level = report.Warning // a near miss among plain numbers
	}
	d.tell(level, code, x, " stays text: %s %s. For numbers, %s", x, why, d.asType(kind).Pass())
}

// doubtsCurrency reports whether values such as TOP 10 lack any other sign of being amounts.
// A header is no such sign where every value has a hyphen, as the sales order SAR-2024 does.
func (d *decider) doubtsCurrency() bool {
	e, x := d.e, d.e.extent(d.out.mark)
	hyphenated := e.seen.has(negative) && x.sum+x.magnitude < 0.5
	return e.seen.has(wordyCurrency) && e.seen&eitherMark == 0 && x.scale < 2 && (hyphenated || !d.says(namesAmount))
}

// labelPair returns two values that show the column to count after its point, as clauses and versions do.
func (d *decider) labelPair() (short, long string, found bool) {
	e, s := d.e, &d.e.spellings
	if !e.plainDigits() || !e.seen.has(fromText) || d.out.mark != '.' || e.seen&(1<<numberComma|1<<commaOrGroups) != 0 {
		return "", "", false
	}
	if !s.measured && e.places() <= mostPlaces {
		if short, long, found = s.neighbours(); found {
			return short, long, d.out.labelled || !d.says(namesAmount)
		}
	}
	// Under a header that names labels, it is enough that one scale would turn 1.2 into 1.20.
	short, long = cmp.Or(s.byPlaces[:]...), cmp.Or(s.byPlaces[2], s.byPlaces[1], s.byPlaces[0])
	return short, long, short != long && d.out.labelled && !d.says(namesAmount)
}

// neighbours finds 4.10 beside 4.1 or 4.9. It passes over 0.10 and 2.50, as measures are often typed both ways.
func (s *spellings) neighbours() (short, long string, found bool) {
	spell := func(tenths int) string { return fmt.Sprintf("%d.%d", tenths/10, tenths%10) }
	for n := 10; n < len(s.tenths); n++ {
		switch {
		case !s.written(n, zeroEnded) || n%10 == 5:
		case s.written(n, onePlace):
			return spell(n), spell(n) + "0", true
		case n%10 == 1 && s.written(n+8, onePlace):
			return spell(n + 8), spell(n) + "0", true
		}
	}
	return "", "", false
}

func (d *decider) looksLikeLabels() bool {
	short, long, found := d.labelPair()
	if found {
		d.staysText("labels", example{}, "%s beside %s looks like numbering, which a decimal would not keep "+
			"as written. For numbers, %s", report.Quote(short), report.Quote(long), d.asType(schema.Decimal).Pass())
	}
	return found
}

// noteNumbering warns of what looksLikeLabels cannot keep as text: numbering in a stored column.
func (d *decider) noteNumbering() {
	if short, long, found := d.labelPair(); found {
		d.tell(report.Warning, "labels", example{},
			": %s beside %s looks like numbering, which its type does not keep "+
				"as written. If it is, load the file into a table of its own, with %s",
			report.Quote(short), report.Quote(long), setting.Type.Is(setting.For(d.Name, schema.String)))
	}
}

// mayBeLists reports whether the column's commas could all stand between small numbers, as in 1,3.
func (s Subject) mayBeLists(e *Evidence, file Setting) bool {
	x, spelled := e.extent(','), &e.spellings
	if file.PointInDoubt || e.provedMark() != ',' || !e.plainDigits() || x.whole > 2 || x.scale > 2 {
		return false
	}
	for n := 0; n < len(spelled.tenths); n += 10 {
		if spelled.written(n, onePlace) {
			return false // no item is 0, as in 1,0
		}
	}
	allCents := spelled.byPlaces[0] == "" && !e.seen.has(numberBare)
	return !spelled.measured && !allCents && !s.says(namesAmount)
}

func (d *decider) looksLikeLists() bool {
	if d.mark == ',' || !d.mayBeLists(d.e, d.file) {
		return false
	}
	why := "other columns have decimal points"
	if cmp.Or(d.mark, d.inFile.mark(), d.inCommand.mark()) != '.' {
		if why = "its header suggests"; d.inFile.comma || !d.out.labelled {
			return false
		}
	}
	x := d.e.first(1 << numberComma)
	d.staysText("comma_lists", x, "%s may be a list, as %s. For numbers, %s", x, why, d.asType(schema.Decimal).Pass())
	return true
}

func (d *decider) looksLikeDurations() bool {
	examples := d.e.firsts(1 << timeOfDay)
	isClock := func(x example) bool { return strings.Count(x.text, ":") > 1 || strings.ContainsAny(x.text, "mM") }
	if slices.ContainsFunc(examples, isClock) || !d.says(namesDuration) {
		return false
	}
	d.tell(report.Info, "durations", examples[0],
		" stays text: by its header, %s is a length of time. For times of day, %s",
		examples[0], d.asType(schema.Time).Pass())
	return true
}

// noteCompactDates offers the way to read eight digits as dates, where all the values can be.
func (d *decider) noteCompactDates() {
	e := d.e
	if !e.only(1<<numberBare) || e.seen&(1<<negative|1<<plusSign|1<<styled|1<<exponent|1<<codelikeExponent) != 0 ||
		e.places() > 0 {
		return
	}
	fitting := ^e.spellings.notCompact & noCompactLayout
	layout := bits.TrailingZeros8(fitting)
	if layout > 0 && bits.OnesCount8(fitting) != 1 {
		return
	}
	options := []setting.Use{d.asType(schema.Date)}
	if format := compactLayouts[layout].format; format != "" {
		options = append(options, setting.DateFormat.To(format))
	}
	x := e.first(1 << numberBare)
	d.tell(report.Info, "compact_dates", x, ": values such as %s may be dates. To read them so, %s", x,
		d.offer(options...))
}

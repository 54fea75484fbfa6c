package infer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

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
func (d *decider) doubtsCurrency() bool {
	e := d.e
	return e.seen.has(wordyCurrency) && e.seen&eitherMark == 0 && e.extent(d.out.mark).scale < 2 && !d.says(namesAmount)
}

var (
	// outlineNumber has no zero after its point, unless alone, since counting never puts one there.
	outlineNumber = regexp.MustCompile(`^\d+(\.(0|[1-9]\d?))?$`)
	onePlace      = regexp.MustCompile(`^\d+\.\d$`)
	anyDotted     = regexp.MustCompile(`^\d+(\.\d+)?$`)
	shortList     = regexp.MustCompile(`^\d\d?(,[1-9]\d?)?$`)
)

func (d *decider) mayBeLabels() bool {
	plainText := d.e.seen&(1<<fromText|1<<negative|1<<styled) == 1<<fromText
	return plainText && d.out.mark == '.' && d.e.extent('.').scale >= 2
}

// labelPair returns two values that show the column to count after its point, as clauses and versions do.
func (d *decider) labelPair() (short, long string, found bool) {
	if !d.mayBeLabels() {
		return "", "", false
	}
	values := d.e.opening.all(outlineNumber.MatchString)
	for _, long := range values {
		whole, fraction, _ := strings.Cut(long, ".")
		if len(fraction) != 2 || fraction[1] != '0' || fraction == "50" || whole == "0" {
			continue // measures are often typed as both 2.5 and 2.50
		}
		isNeighbour := func(v string) bool { return v+"0" == long || fraction == "10" && v == whole+".9" }
		if i := slices.IndexFunc(values, isNeighbour); i >= 0 {
			return values[i], long, !d.says(namesAmount) || d.says(namesLabel)
		}
	}
	return d.unevenLabels()
}

// unevenLabels finds 1.2 beside 1.12 under a header that names labels, where one scale would turn it into 1.20.
func (d *decider) unevenLabels() (short, long string, found bool) {
	if !d.says(namesLabel) || d.says(namesAmount) {
		return "", "", false
	}
	places := func(text string) int { return len(text) - strings.IndexByte(text, '.') }
	isWhole := func(text string) bool { return !strings.Contains(text, ".") }
	dotted := slices.DeleteFunc(d.e.opening.all(anyDotted.MatchString), isWhole)
	if len(dotted) == 0 {
		return "", "", false
	}
	slices.SortStableFunc(dotted, func(a, b string) int { return places(a) - places(b) })
	short, long = dotted[0], dotted[len(dotted)-1]
	return short, long, places(short) < places(long)
}

func (d *decider) looksLikeLabels() bool {
	short, long, found := d.labelPair()
	if found {
		d.staysText("labels", example{}, "%s beside %s looks like numbering, which a decimal would not keep "+
			"as written. For numbers, %s", report.Quote(short), report.Quote(long), d.asType(schema.Decimal).Pass())
	}
	return found
}

// noteNumbering warns of what looksLikeLabels cannot keep as text: numbering in a
// stored column, and a zero in the second place that first comes after the opening.
func (d *decider) noteNumbering() {
	if short, long, found := d.labelPair(); found {
		d.tell(report.Warning, "labels", example{},
			": %s beside %s looks like numbering, which its type does not keep "+
				"as written. If it is, load the file into a table of its own, with %s",
			report.Quote(short), report.Quote(long), setting.Type.Is(setting.For(d.Name, schema.String)))
		return
	}
	if x := d.e.extent('.'); !d.mayBeLabels() || x.scale != 2 || x.neededScale != 1 || d.says(namesAmount) {
		return
	}
	if values := d.e.opening.all(onePlace.MatchString); d.e.opening.ended && len(values) > openingValues/2 {
		d.tell(report.Warning, "labels", example{},
			": its first values have one place, and later ones a zero in the second. "+
				"If 4.1 and 4.10 would differ here, %s", d.asType(schema.String).Pass())
	}
}

// mayBeLists reports whether the column's commas could all stand between small numbers, as in 1,3.
func (s Subject) mayBeLists(e *Evidence, file Setting) bool {
	x := e.extent(',')
	if file.PointInDoubt || e.provedMark() != ',' || e.seen&(1<<negative|1<<styled) != 0 || x.whole > 2 || x.scale > 2 {
		return false
	}
	values := e.opening.all(shortList.MatchString)
	notCents := func(text string) bool { return strings.IndexByte(text, ',') != len(text)-3 || len(text) < 3 }
	return slices.ContainsFunc(values, notCents) && !s.says(namesAmount)
}

func (d *decider) looksLikeLists() bool {
	if d.mark == ',' || !d.mayBeLists(d.e, d.file) {
		return false
	}
	why := "other columns have decimal points"
	if cmp.Or(d.mark, d.inFile.mark(), d.inCommand.mark()) != '.' {
		if why = "its header suggests"; d.inFile.comma || !d.says(namesLabel) {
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

// noteCompactDates offers the way to read eight digits as dates, where the first values all are.
func (d *decider) noteCompactDates() {
	e := d.e
	if !e.only(1<<numberBare) || e.seen&(1<<negative|1<<styled) != 0 || e.extents[numberBare].whole > 8 {
		return
	}
	fits := func(layout string) bool {
		return nil != e.opening.all(func(text string) bool {
			day, err := time.Parse(layout, text)
			return err == nil && (day.Year() >= 1900 && day.Year() <= 2100 || day.Year() == 9999)
		})
	}
	options := []setting.Use{d.asType(schema.Date)}
	switch dayFirst, monthFirst := fits("02012006"), fits("01022006"); {
	case fits("20060102"):
	case dayFirst && !monthFirst:
		options = append(options, setting.DateFormat.To("%d%m%Y"))
	case monthFirst && !dayFirst:
		options = append(options, setting.DateFormat.To("%m%d%Y"))
	default:
		return
	}
	x := e.first(1 << numberBare)
	d.tell(report.Info, "compact_dates", x, ": values such as %s may be dates. To read them so, %s", x,
		d.offer(options...))
}

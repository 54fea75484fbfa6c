package infer

import (
	"cmp"
	"fmt"
	"math/bits"
	"strings"

	"lading/internal/cell"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/shell"
)

func (x example) String() string {
	if x.line == 0 {
		return report.Quote(x.text) + " in another file"
	}
	return fmt.Sprintf("%s on line %d", report.Quote(x.text), x.line)
}

func (d *decider) tell(level report.Level, code string, x example, format string, args ...any) {
	message := "Column " + d.Name + fmt.Sprintf(format, args...)
	d.out.Notes = append(d.out.Notes, report.Note{Level: level, Code: code, Column: d.Name, Line: x.line, Message: message})
}

func (d *decider) staysText(code string, x example, format string, args ...any) {
	d.tell(report.Warning, code, x, " stays text: "+format, args...)
}

// some spells the values that have a tag, by their number and the first of them.
func (e *Evidence) some(t tag) string {
	if e.count[t] == 1 {
		return e.first(1 << t).String()
	}
	return fmt.Sprintf("%d values, such as %s", e.count[t], e.first(1<<t))
}

// typeOption spells --type for this column.
func (d *decider) typeOption(kind schema.Kind) string {
	return "--type " + shell.Word(d.Name+"="+kind.String())
}

// noteType tells what the decided type does to the values.
func (d *decider) noteType() {
	e, kind := d.e, d.out.Type.Kind
	switch {
	case kind == schema.String && e.seen.has(wordNull) && !d.allText && e.seen&textKinds != 0:
		x := e.first(1 << wordNull)
		d.tell(report.Warning, "null_word_in_text", x, " is text, so %s was kept as a word. If it means no value, pass --null %s",
			x, shell.Word(x.text))
	case kind != schema.String && (kind != schema.JSON || e.seen.has(fromText)) && e.seen.has(nullWord):
		x := e.first(1 << nullWord)
		d.tell(report.Info, "null_words", x, ": null was read in place of %s.", e.some(nullWord))
	}
	switch {
	case kind == schema.Boolean && !d.out.Fixed && !e.seen.has(wordTrueFalse):
		pair, other := "1/0", schema.Integer
		if words := e.seen & wordTags; words != 0 {
			pair, other = cell.Pair(bits.TrailingZeros64(uint64(words>>wordTrueFalse))).String(), schema.String
		}
		d.tell(report.Info, "boolean_words", example{}, ": %s were read as true/false. To keep them as written, pass %s", pair, d.typeOption(other))
	case kind.Numeric():
		d.noteNumbers()
	case isMoment(kind) || kind == schema.Time:
		d.noteTimes()
	}
}

func (d *decider) noteNumbers() {
	e := d.e
	d.out.Notes = append(d.out.Notes, d.markNotes...)
	unusual := 1<<styled | 1<<numberComma | when(d.out.mark != 0, commaOrGroups) | when(d.out.mark == ',', pointOrGroups)
	if x := e.first(unusual); e.seen&unusual != 0 {
		how := ""
		switch {
		case d.out.mark == 0 || e.seen&numberTags == 1<<numberBare || e.markConflict():
		case e.extent(d.out.mark).scale > 0:
			how = ", with a decimal " + markNames[d.out.mark]
		default:
			how = ", with a " + markNames['.'+','-d.out.mark] + " between thousands"
		}
		if e.currency != 0 {
			how += ", leaving out the " + string(e.currency)
		}
		d.tell(report.Info, "number_style", x, ": values such as %s were read as numbers%s.", x, how)
	}
	if before := d.Memory.Currency; before != "" && e.currency != 0 && before != string(e.currency) {
		x := e.first(1 << withCurrency)
		d.tell(report.Warning, "currency_changed", x, ": %s is in %c, where earlier files were in %s, and the numbers do not tell them apart. "+
			"If that is a mistake, run lading undo.", x, e.currency, before)
	}
	if x := e.first(1 << zeroPadded); d.out.Asked && e.seen.has(zeroPadded) {
		d.tell(report.Info, "zeros_dropped", x, ": its type drops the leading zeros of %s.", e.some(zeroPadded))
	}
	const rounded = 1<<tooLongForFloat | 1<<changedByFloat
	if x := e.first(rounded); d.out.Type.Kind == schema.Float && e.seen&rounded != 0 {
		d.tell(report.Warning, "rounded_to_float", x, ": a float rounds values such as %s. To keep every digit, pass %s", x, d.typeOption(schema.String))
	}
}

func (d *decider) noteTimes() {
	e := d.e
	d.out.Notes = append(d.out.Notes, d.orderNotes...)
	if x := e.first(1 << nanoseconds); e.seen.has(nanoseconds) && d.cutNanos {
		d.tell(report.Info, "nanoseconds_cut", x, ": the digits beyond microseconds were cut from %s.", e.some(nanoseconds))
	}
	if x := e.first(1 << unclearLocalTime); e.seen.has(unclearLocalTime) && d.out.Type.Kind == schema.TimestampTZ {
		d.tell(report.Warning, "unclear_local_time", x, ": a change of the clocks in %s repeats or skips %s. "+
			"The offset from before the change was used. To keep the times as written, leave out --timezone.", d.zone, e.some(unclearLocalTime))
	}
	if x := e.first(1 << dottedEither); e.seen.has(dottedEither) {
		d.tell(report.Warning, "dotted_date_order", x, ": dates with dots, such as %s, were read day first, as they always are. "+
			"If these are month first, pass --date-format %%m.%%d.%%Y", x)
	}
}

// noteSettled points to alter where a column is text only for want of a proof.
func (d *decider) noteSettled() {
	if !d.Memory.Unsettled || d.out.Asked || d.allText || d.e.seen&valueTags == 0 {
		return
	}
	trial := *d
	trial.out.Notes, trial.out.Memory.Unsettled = nil, false
	kind, option := trial.naturalType().Kind, ""
	switch {
	case kind.Numeric() && d.markProved:
		kind, option = schema.Decimal, fmt.Sprintf("--decimal-separator '%c'", d.out.mark)
	case isMoment(kind) && d.out.order != cell.NoOrder:
		option = "--date-order " + orderName(d.out.order)
	default: // once the column holds real text, there is nothing to convert
		d.out.Memory.Unsettled = kind != schema.String || trial.out.Memory.Unsettled
		return
	}
	d.tell(report.Warning, "column_can_be_typed", example{}, " is text because earlier files could be read in two ways, and this load settles which. "+
		"To convert it, run: lading alter %s %s %s", d.setting.Table, d.typeOption(kind), option)
}

func (d *decider) noteCode(code string, trait tag, why string, kind schema.Kind) {
	x := d.e.first(1 << trait)
	level := report.Info
	if trait == codelikeExponent && 2*d.e.count[trait] <= d.e.total(valueTags) {
		level = report.Warning // a near miss among plain numbers
	}
	d.tell(level, code, x, " stays text: %s %s. For numbers, pass %s", x, why, d.typeOption(kind))
}

func (d *decider) noteAmbiguousOrder() {
	x := d.e.first(1 << dateEitherOrder)
	d.out.Memory.Unsettled = true
	d.staysText("ambiguous_date_order", x, "%s could be day first or month first, and nothing in the file says which. "+
		"Pass --date-order dmy or --date-order mdy", x)
}

func (d *decider) noteOrderConflict() {
	day, month := d.e.first(1<<dateDayFirst), d.e.first(1<<dateMonthFirst)
	rare := day
	if d.e.count[dateMonthFirst] < d.e.count[dateDayFirst] {
		rare = month
	}
	d.staysText("mixed_date_order", rare, "%s is day first but %s is month first. "+
		"To make one kind bad rows, pass --date-order dmy or --date-order mdy", day, month)
}

func (d *decider) noteAmbiguousMark() {
	x := d.e.first(eitherMark)
	d.out.Memory.Unsettled = true
	d.staysText("ambiguous_decimal_separator", x, "the mark in %s could be a decimal or a thousands mark, and nothing in the file says which. "+
		"Name the decimal mark with --decimal-separator '.' or --decimal-separator ','", x)
}

func (d *decider) noteMixedCurrency() {
	first, other := d.e.first(1<<withCurrency), d.e.first(1<<mixedCurrency)
	d.staysText("mixed_currencies", other, "%s and %s are in different currencies, which numbers would not tell apart.", first, other)
}

func (d *decider) noteMixedZones() {
	with, without := d.e.first(1<<zoned), d.e.first(1<<unzoned)
	d.staysText("mixed_zones", without, "%s has a time zone but %s has none. To give it one, pass --timezone with a zone such as UTC or Europe/Vienna.", with, without)
}

func (d *decider) noteNanoseconds() {
	x := d.e.first(1 << nanoseconds)
	d.staysText("nanoseconds", x, "%s has digits beyond microseconds. To cut them, pass --cut-nanoseconds", x)
}

func (d *decider) noteTooManyDigits(x extent) {
	culprit := x.widest
	if d.e.seen.has(tooLongForFloat) {
		culprit = d.e.first(1 << tooLongForFloat)
	} else if x.scale > x.whole && x.neededScale > 0 {
		culprit = x.finest
	}
	d.tell(report.Info, "too_many_digits", culprit, " stays text: values such as %s have more digits than a number column can keep. To round them, pass %s",
		culprit, d.typeOption(schema.Float))
}

func (d *decider) noteMixedKinds(kind schema.Kind) {
	var kinds []string
	var last example
	for i, name := range []string{"a string", "a number", "a boolean", "an array or object"} {
		if t := fromJSONString + tag(i); d.e.seen.has(t) {
			x := d.e.first(1 << t)
			if kinds = append(kinds, fmt.Sprintf("%s (%s)", name, x)); x.line >= last.line {
				last = x
			}
		}
	}
	d.tell(report.Warning, "mixed_kinds", last, " has the type %s because it mixes kinds of value: %s. To choose another, pass --type %s",
		kind, strings.Join(kinds, ", "), shell.Word(d.Name+"=TYPE"))
}

func (d *decider) noteShortYears() {
	x := d.e.first(1 << dateShortYear)
	var m cell.Moment
	m.Parse(cell.Trim([]byte(x.text)))
	option := func(order cell.Order) string { return "--date-format " + shell.Word(m.Format(order)) }
	day, month := option(cell.DayFirst), option(cell.MonthFirst)
	remedy := soleOf(d.e.seen.has(shortDayFirst), day, d.e.seen.has(shortMonthFirst), month)
	if remedy == "" {
		remedy = soleOf(d.out.order == cell.DayFirst || day == month, day, d.out.order == cell.MonthFirst && day != month, month)
	}
	d.staysText("two_digit_year", x, "%s has a two-digit year. To read it (69 to 99 as 19xx), pass %s", x, cmp.Or(remedy, day+" or "+month))
}

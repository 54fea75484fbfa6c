package infer

import (
	"cmp"
	"slices"
	"strings"

	"lading/internal/cell"
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
)

// proofs collects the marks and orders that a file's columns settle for themselves.
type proofs struct {
	point, comma, dayFirst, monthFirst bool
	// lists marks commas that may as well be between items, and so yield to a point.
	lists bool
}

func (p *proofs) add(s Subject, e *Evidence, file Setting) {
	if e.only(numberTags) && !e.seen.has(zeroPadded) && e.seen.has(notAddress) {
		switch mark := e.provedMark(); {
		case mark == '.':
			p.point = true
		case mark == ',' && s.mayBeLists(e, file):
			p.lists = true
		case mark == ',':
			p.comma = true
		}
	}
	if e.only(dateTags) {
		p.dayFirst = p.dayFirst || e.provedOrder() == cell.DayFirst
		p.monthFirst = p.monthFirst || e.provedOrder() == cell.MonthFirst
	}
}

// mark returns the mark that the columns agree on, or 0.
func (p proofs) mark() byte { return soleOf[byte](p.point, '.', p.comma || p.lists && !p.point, ',') }

func (p proofs) order() cell.Order {
	return soleOf(p.dayFirst, cell.DayFirst, p.monthFirst, cell.MonthFirst)
}

// soleOf returns the choice whose condition alone holds, or else the zero value.
func soleOf[T any](first bool, a T, second bool, b T) (sole T) {
	if first && !second {
		return a
	} else if second && !first {
		return b
	}
	return sole
}

func (e *Evidence) provedMark() byte {
	return proofs{point: e.seen.has(numberPoint), comma: e.seen.has(numberComma)}.mark()
}

func (e *Evidence) provedOrder() cell.Order {
	return proofs{dayFirst: e.seen.has(dateDayFirst), monthFirst: e.seen.has(dateMonthFirst)}.order()
}

func (e *Evidence) markConflict() bool { return e.seen.has(numberPoint) && e.seen.has(numberComma) }

func (e *Evidence) orderConflict() bool {
	return e.seen.has(dateDayFirst) && e.seen.has(dateMonthFirst)
}

var (
	markNames  = map[byte]string{'.': "point", ',': "comma"}
	orderWords = map[cell.Order]string{cell.DayFirst: "day first", cell.MonthFirst: "month first"}
	habitWords = map[string]string{
		".": "a decimal point", ",": "a decimal comma",
		reading.DayFirst: "the day first", reading.MonthFirst: "the month first",
	}

	// fineCurrencies are priced with a point and three places often enough that $3.459 raises no doubt.
	fineCurrencies = strings.Fields("$ USD £ BHD IQD JOD KWD LYD OMR TND BTC ETH USDT USDC")
	// wholeCurrencies are written with no fraction and a point between thousands, as in Rp 15.000.
	wholeCurrencies = strings.Fields("IDR VND ₫ CLP COP PYG ₲")

	eitherMarkOption  = report.Textf("%s or %s", setting.DecimalSeparator.To("."), setting.DecimalSeparator.To(","))
	eitherOrderOption = report.Textf("%s or %s",
		setting.DateOrder.Pass(reading.DayFirst), setting.DateOrder.To(reading.MonthFirst))
)

// settleMark goes by the column's own values, the option, the file's other columns,
// the command's other files of this dialect, and what is recalled, in that order.
func (d *decider) settleMark() {
	e := d.Evidence
	if e.markConflict() {
		d.out.mark = d.mark
		return
	}
	proved, inFile := e.provedMark(), d.inFile.mark()
	if proved == 0 && d.mark == 0 && d.groupsAmounts() {
		d.out.mark, d.markProved = ',', true
		return
	}
	followed := cmp.Or(inFile, d.pooled.provedMark(), d.inCommand.mark())
	earlier := recall(d.file.Dialect, d.Memory.Marks, d.file.Memory.Marks, d.file.Given.Marks)
	all := recall(d.file.Dialect, d.Memory.Marks, d.file.Memory.Marks, d.file.Given.Marks, d.Pool.conventions().Marks)
	d.out.mark = cmp.Or(proved, d.mark, followed)
	d.markProved = d.out.mark != 0
	assumed := false
	if !d.markProved {
		d.out.mark, assumed = d.assumeMark(all)
		d.markBorrowed = all.Dialect.differs(d.file.Dialect) && d.out.mark == markOf(all.Choice) && d.usualMark() == 0
	}

	warn := func(code string, x example, format string, args ...any) {
		d.markNotes = append(d.markNotes, d.note(report.Warning, code, x, ": %s %s", x, report.Textf(format, args...)))
	}
	proof, either, name := e.first(1<<numberPoint|1<<numberComma), e.first(eitherMark), markNames[d.out.mark]
	changed := earlier.Choice != "" && markOf(earlier.Choice) != d.out.mark
	other := setting.DecimalSeparator.Pass(string('.' + ',' - d.out.mark))
	switch {
	case proved != 0 && d.mark != 0 && proved != d.mark:
		warn("decimal_separator_overruled", proof, "can only have a decimal %s, so this column does not follow %s.",
			name, setting.DecimalSeparator)
	case proved != 0 && d.mark == 0 && changed:
		warn("decimal_separator_changed", proof, "has a decimal %s, where earlier files had %s. "+
			"It was read as written; check that those were right.", name, habitWords[earlier.Choice])
	case proved != 0 || d.mark != 0 || e.seen&eitherMark == 0 || d.out.mark == 0:
	case followed != 0 && changed:
		warn("decimal_separator_changed", either, "was read with a decimal %s, like the other numbers, "+
			"although earlier files had %s. If that is wrong, %s", name, habitWords[earlier.Choice], other)
	case assumed || inFile == 0 && all.contested():
		warn("decimal_separator_assumed", either, "was read with a decimal %s, which nothing in this file proves: %s. "+
			"If that is wrong, %s", name, all.history(habitWords), other)
	case followed == ',' && earlier.Choice == "" && e.seen.has(pointOrGroups):
		warn("point_as_thousands", e.first(1<<pointOrGroups), "was read with the point as a thousands mark, "+
			"because other columns have decimal commas. If it is a decimal point, %s", other)
	case !d.doubtsThreePlaces():
	case e.seen.has(namedCurrency) && d.Asked == nil && (d.Stored == nil || !d.Stored.Kind.Numeric()):
		d.out.mark, d.markProved = 0, false
	case d.Stored == nil || followed == 0 && all.Choice == "":
		warn("decimal_separator_assumed", either, "was read with a decimal point, which nothing in this column proves, "+
			"and few amounts have three places. If that is wrong, %s", other)
	}
}

// doubtsThreePlaces reports whether amounts such as 1.200 kr would get a decimal point that their column never proved.
func (d *decider) doubtsThreePlaces() bool {
	e := d.Evidence
	return d.out.mark == '.' && e.seen.has(pointOrGroups) && d.pooled.provedMark() == 0 && d.Memory.Marks == nil &&
		e.currency != 0 && !slices.Contains(fineCurrencies, e.currency.String())
}

// groupsAmounts reports whether the points in amounts are between thousands, whatever other columns have: by their
// currency, or by the column's habit in this dialect. One that has been read with a decimal point is left to go on so.
func (d *decider) groupsAmounts() bool {
	e, marks := d.Evidence, d.Memory.Marks
	if e.currency == 0 || e.seen&eitherMark != 1<<pointOrGroups || d.pooled.provedMark() == '.' ||
		slices.ContainsFunc(marks, func(h Habit) bool { return h.Choice == "." }) {
		return false
	}
	return slices.Contains(wholeCurrencies, e.currency.String()) || slices.Contains(marks, Habit{d.file.Dialect, ","})
}

// usualMark is the mark where nothing else is known, or 0: 1.234 is a decimal,
// and 1,234 is grouped among integers, unless the file is of a kind that has decimal commas.
func (d *decider) usualMark() byte {
	fixed := cmp.Or(d.Asked, d.Stored)
	integers := fixed != nil && fixed.Kind == schema.Integer && !d.e.seen.has(pointOrGroups)
	if d.file.PointInDoubt || d.e.seen.has(commaOrGroups) && !integers {
		return 0
	}
	return '.'
}

// customMark is the mark that most files like this one have.
func (s Setting) customMark() byte {
	if s.PointInDoubt {
		return ','
	}
	return '.'
}

// unlikeEarlierFiles reports whether the table's files of no recorded dialect had another decimal mark
// than this one has or would have, which is all there is to show that they were written elsewhere.
func (d *decider) unlikeEarlierFiles() bool {
	had := func(mark byte) bool { return slices.Contains(d.file.Memory.Marks, Habit{Choice: string(mark)}) }
	mark := cmp.Or(d.inFile.mark(), d.mark, d.file.customMark())
	return d.file.Dialect != "" && had('.'+','-mark) && !had(mark)
}

// assumeMark chooses a mark that nothing proves, and says whether the user must be told. A wrong mark is wrong
// by a factor of a thousand, so another dialect's habit is followed only where it is this one's custom too.
func (d *decider) assumeMark(r recollection) (mark byte, tell bool) {
	habit, usual, custom := markOf(r.Choice), d.usualMark(), d.file.customMark()
	switch dialect := d.file.Dialect; {
	case habit == 0:
		return usual, false
	case r.contested() && r.rival.Dialect == r.Dialect:
		return custom, true
	case r.Dialect == dialect || dialect == "":
		return habit, r.contested()
	case habit == custom:
		return habit, r.contested() || usual == 0 && r.Dialect != ""
	case r.Dialect == "" && (usual == 0 || dialect != ","):
		return habit, true // it may well be the habit of this very dialect
	}
	return usual, true
}

// settleOrder goes by the option first, and then as settleMark does.
func (d *decider) settleOrder() {
	e := d.Evidence
	if d.out.order = d.order; d.order != cell.NoOrder {
		return
	}
	tell := func(level report.Level, code string, x example, format string, args ...any) {
		d.orderNotes = append(d.orderNotes, d.note(level, code, x, format, args...))
	}
	if e.orderConflict() {
		day, month := e.first(1<<dateDayFirst), e.first(1<<dateMonthFirst)
		tell(report.Warning, "mixed_date_order", example{line: max(day.line, month.line)},
			": %s is day first but %s is month first, and each was read so. To make one kind bad rows, %s",
			day, month, eitherOrderOption)
		return
	}
	inFile := cmp.Or(e.provedOrder(), d.inFile.order())
	proved := cmp.Or(inFile, d.pooled.provedOrder(), d.inCommand.order())
	earlier := recall(d.file.Dialect, d.Memory.Orders, d.file.Memory.Orders, d.file.Given.Orders)
	all := recall(d.file.Dialect, d.Memory.Orders, d.file.Memory.Orders, d.file.Given.Orders,
		d.Pool.conventions().Orders)
	d.out.order = cmp.Or(proved, orderOf(all.Choice))
	d.orderBorrowed = proved == cell.NoOrder &&
		(all.Dialect.differs(d.file.Dialect) || all.Choice != "" && all.Dialect == "" && d.unlikeEarlierFiles())

	x := cmp.Or(e.first(1<<dateDayFirst|1<<dateMonthFirst), e.first(1<<dateEitherOrder))
	read := orderWords[d.out.order]
	other := setting.DateOrder.Pass(orderName(cell.DayFirst + cell.MonthFirst - d.out.order))
	switch {
	case x == example{} || d.out.order == cell.NoOrder:
	case proved != cell.NoOrder && earlier.Choice != "" && proved != orderOf(earlier.Choice):
		tell(report.Warning, "date_order_changed", x, ": dates such as %s were read %s, as this load proves, although "+
			"earlier files were read %s. Check that those were right.", x, read, orderWords[orderOf(earlier.Choice)])
	case d.orderBorrowed || inFile == cell.NoOrder && all.contested():
		tell(report.Warning, "date_order_assumed", x, ": dates such as %s were read %s, which nothing in this file "+
			"proves: %s. If that is wrong, %s", x, read, all.history(habitWords), other)
	case proved == cell.NoOrder:
		tell(report.Info, "date_order", x, ": dates such as %s were read %s, like those of earlier files. "+
			"To choose, %s", x, read, setting.DateOrder.Like("").Pass())
	case e.provedOrder() == cell.NoOrder:
		tell(report.Info, "date_order", x, ": dates such as %s were read %s, "+
			"because other dates can only be read so.", x, read)
	default:
		tell(report.Info, "date_order", x, ": dates were read %s, because %s can only be read so.", read, x)
	}
}

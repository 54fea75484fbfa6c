package infer

import (
	"cmp"
	"math"
	"strconv"
	"time"

	"lading/internal/cell"
	"lading/internal/report"
	"lading/internal/schema"
)

// This file is about numbers that count time. Their evidence is that of any
// number; they become moments only as they are converted.

// epochPlaces has the decimal places of each epoch's unit that reach to a microsecond.
func epochPlaces(n schema.Notation) int {
	if n == schema.EpochMillis {
		return 3
	}
	return 6
}

var (
	pastCalendar = &objection{reason: "it is outside the years 1 to 9999"}
	likeMillis   = &objection{reason: "as seconds, it is outside the years 1 to 9999"}
	noSuchSerial = &objection{reason: "Excel's days run from 1, in 1900, to 2958465, in 9999"}
	leapSerial   = &objection{reason: "it is Excel's 29 February 1900, a day that never was"}
)

// readCount makes the value's moment of its number.
func (c *Column) readCount(v *value) *objection {
	n, notation := &v.number, c.reading.notation
	switch {
	case n.Currency != 0 || n.Percent || !n.Finite():
		return wrongType
	case eitherMark.has(v.class) && c.reading.mark == 0:
		return unknownMark
	case eitherMark.has(v.class):
		n.Settle(c.reading.mark)
	}
	if notation == schema.ExcelDate {
		switch {
		case v.moment.SetSerial(*n, c.reading.from1904):
			return nil
		case math.Abs(n.Float()-cell.LeapSerial) < 1:
			return leapSerial
		}
		return noSuchSerial
	}
	switch {
	case v.moment.SetEpoch(*n, epochPlaces(notation)):
		return nil
	case notation == schema.Epoch && n.Whole() <= 13:
		return likeMillis
	}
	return pastCalendar
}

// noteLocalSerial marks a serial whose time a change of the clocks repeats or skips.
func (v *value) noteLocalSerial(rules *Rules, from1904 bool) {
	if m := &v.moment; numberTags.has(v.class) && m.SetSerial(v.number, from1904) {
		_, unclear := v.clockOfRules(rules).toUTC(int64(m.Days)*cell.MicrosPerDay + m.Micros)
		v.traits |= when(unclear, unclearLocalTime)
	}
}

// serialFraction returns the first of the finest serials that have a time of day, if the column has any.
func (d *decider) serialFraction() (example, bool) {
	x := d.e.extent(d.out.mark)
	return x.finest, d.out.notation == schema.ExcelDate && x.neededScale > 0
}

// serialType is a date, unless a value has a time of day. It is then what a workbook's times would be.
func (d *decider) serialType() schema.Type {
	switch _, timed := d.serialFraction(); {
	case !timed && !d.e.seen.has(notMidnight):
		return schema.Of(schema.Date)
	case d.zone != nil:
		return schema.Of(schema.TimestampTZ)
	}
	return schema.Of(schema.Timestamp)
}

// noteCounts tells what reading numbers as times did to them.
func (d *decider) noteCounts() {
	notation, x := d.out.notation, d.e.extent(d.out.mark)
	d.out.Notes = append(d.out.Notes, d.markNotes...)
	switch {
	case notation == schema.ExcelDate && x.neededScale > cell.SerialPlaces:
		d.tell(report.Info, "serial_rounded", x.finest,
			": values such as %s were read to the nearest millisecond, as Excel reads them.", x.finest)
	case notation != schema.ExcelDate && x.neededScale > epochPlaces(notation) && d.cutNanos:
		d.tell(report.Info, "nanoseconds_cut", x.finest,
			": the digits beyond microseconds were cut from values such as %s.", x.finest)
	}
	if notation == schema.ExcelDate && d.file.From1904 && x.widest.text != "" {
		d.tell(report.Info, "serial_from_1904", x.widest,
			": values such as %s were read as days since 1904, as this workbook counts them.", x.widest)
	}
	if notation == schema.EpochMillis && (x.whole == 9 || x.whole == 10) {
		d.tell(report.Warning, "epoch_unit", x.widest, ": as milliseconds, values such as %s are all within "+
			"four months of the start of 1970. If they are seconds, %s", x.widest, d.asType(schema.Epoch).Pass())
	}
}

// usualCounts has the numbers that each notation gives to the years in which most data lie: 1970 to 2060 for days,
// and 1990 to 2038 for the epochs. Lengths of time, years and dates in eight digits all fall outside.
var usualCounts = []struct {
	notation    schema.Notation
	header      hint
	least, most float64
	what        string
}{
	{schema.ExcelDate, namesDate, 25569, 58440, "days as Excel counts them"},
	{schema.Epoch, namesMoment, 631152e3, 2147484e3, "seconds since 1970"},
	{schema.EpochMillis, namesMoment, 631152e6, 2147484e6, "milliseconds since 1970"},
}

// offerCounts offers a notation for a new column of numbers, where its header and their size both suggest one.
func (d *decider) offerCounts() {
	e := d.e
	if d.Stored != nil || d.Asked != nil && !d.Declared || e.seen&(1<<styled|1<<zeroPadded|1<<notFinite) != 0 {
		return
	}
	x := e.extent(d.out.mark)
	sample := cmp.Or(x.widest, e.glimpse)
	var n cell.Number
	if !n.Parse(cell.Trim([]byte(sample.text)), cmp.Or(d.out.mark, '.')) {
		return
	}
	size, mean := n.Float(), n.Float()
	if count := e.total(numberTags); count > 0 {
		mean = x.sum / float64(count)
	}
	for _, usual := range usualCounts {
		// The mean may be low, since 0 often stands for no time.
		if size < usual.least || size > usual.most || mean < usual.least/2 || mean > usual.most ||
			isCompactHour(size) || !d.says(usual.header) {
			continue
		}
		offer := d.offer(d.asType(usual.notation))
		if usual.notation == schema.ExcelDate && d.file.From1904 { // which a stored number no longer tells
			offer = report.Textf("%s", d.asType(usual.notation).Pass())
		}
		d.tell(report.Info, "counted_time", sample, ": values such as %s may be %s, which makes that one %s. "+
			"To read them so, %s", sample, usual.what, d.dayOfCount(n, usual.notation), offer)
	}
}

// isCompactHour reports whether a number reads as a date and an hour, as 2024013112 does.
func isCompactHour(number float64) bool {
	t, err := time.Parse("2006010215", strconv.FormatFloat(number, 'f', -1, 64))
	return err == nil && t.Year() >= 1900
}

func (d *decider) dayOfCount(n cell.Number, notation schema.Notation) string {
	var m cell.Moment
	if notation == schema.ExcelDate {
		m.SetSerial(n, d.file.From1904)
	} else {
		m.SetEpoch(n, epochPlaces(notation))
	}
	return time.UnixMicro(int64(m.Days) * cell.MicrosPerDay).UTC().Format(time.DateOnly)
}

// Glimpse shows the column one number of a batch that is loaded as its source declares it, and so gives no evidence.
func (c *Column) Glimpse(text []byte, line int64) {
	c.Evidence.glimpse = example{line: line, text: string(text)}
}

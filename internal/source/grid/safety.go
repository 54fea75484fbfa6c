package grid

import (
	"bytes"
	"slices"

	"lading/internal/report"
	"lading/internal/setting"
)

// This file keeps the package's invariant for the top of a table. It asks only
// what a row could be, so no change to a rule or a weight can make a loss silent.

// titleNote reports the rows above the table. It is a warning if one of them could be the table's own.
func (c *start) titleNote() report.Note {
	first := c.above[0]
	said := report.Textf("Skipped %s above line %d, starting with %s.",
		report.Count(len(c.above), "title row"), c.row.Line, report.Quote(string(first.label())))
	doubt := c.doubtAbove()
	if doubt < 0 {
		return report.Infof("title_rows", "%s", said).At("", first.Line)
	}
	r := c.above[doubt]
	remedy := report.Textf("%s, with %s if it is the header", setting.SkipRows.Pass(r.Line-1), setting.HeaderRow.Is(1))
	if len(r.Cells) == 1 && c.width > 1 {
		remedy = remedy.Add(report.Textf(" and %s if there is one column", setting.Delimiter.Is("none")))
	}
	return report.Warnf("title_rows", "%s If the table starts on line %d, %s", said, r.Line, remedy).At("", first.Line)
}

// doubtAbove returns the index of the first skipped row that could be a record or a header, or -1.
func (c *start) doubtAbove() int {
	for i, r := range c.above {
		if c.couldBeInTable(r) || c.above[i:].startsTable() || c.startsRows(i) {
			return i
		}
	}
	if last := len(c.above) - 1; c.couldBeNarrowStart(c.above[last]) {
		return last
	}
	return -1
}

// couldBeInTable reports whether a skipped row is like the table's, and nothing marks it as something else.
func (c *start) couldBeInTable(r sampled) bool {
	m := c.columns.compare(r)
	fitsAsRecord := m.fits > 0 && m.misfits == 0 && r.count > 1 && (2*r.count > c.width || len(r.Cells) >= c.width)
	switch {
	case c.isRemark(r), !c.asWide(r) && !fitsAsRecord, c.proved() && r.width() > len(c.row.Cells) && r.hasValues():
		return false
	case c.isSentence(r):
		return r.width() == c.row.width() && !c.row.afterBlank && !r.hasValues() && m.fits == 0
	case r.isLabelled() || r.isKnownDetail():
		// A record may have such a label too. Only a plain header, set apart, shows that the table starts below it.
		misfit := func(r sampled) bool { return r.hasValues() && c.columns.compare(r).namesOnly() }
		apart := c.row.afterBlank || !c.asWide(r) || r.isLabelled() || slices.ContainsFunc(c.above, misfit)
		usual := 2*c.row.wholeNames() > c.row.count || c.row.hasUsualNames() && (c.row.afterBlank || !fitsAsRecord)
		noRecord := r.isLabelled() && m.fits == 0 && (c.row.afterBlank || c.proved())
		plain := c.header && (usual || c.misfits > 1 || noRecord)
		return !apart || !plain || c.row.isLabelled()
	}
	return true
}

// startsRows reports whether a skipped row is one of more unmarked rows of its width than an export's details have.
func (c *start) startsRows(at int) bool {
	const mostWide, mostPairs = 2, 15
	r := c.above[at]
	unmarked := func(r sampled) bool { return r.count > 1 && !r.isLabelled() && !c.isRemark(r) && !c.isSentence(r) }
	alike := c.above[at:].count(func(other sampled) bool {
		return unmarked(other) && other.width() == r.width() && (other.count > 2) == (r.count > 2)
	})
	return unmarked(r) && (alike > mostPairs || alike > mostWide && r.count > 2)
}

// startsTable reports whether the rows start with a small table of their own.
func (s sample) startsTable() bool {
	if len(s) < 3 || s[0].count < 2 || s[0].isLabelled() || s[0].hasValues() || s[1].afterBlank || s[2].afterBlank {
		return false
	}
	columns := s[1:].shape()
	return columns.compare(s[0]).namesOnly() && columns.compare(s[1]).fits > 0 && columns.compare(s[2]).fits > 0 &&
		s[1].count > 1 && !s[1].isLabelled()
}

// couldBeNarrowStart reports whether the row just above the table, though it lacks cells, could be the first record,
// or a header that makes a record of the row which was taken for one.
func (c *start) couldBeNarrowStart(r sampled) bool {
	if c.row.afterBlank || c.proved() || c.isRemark(r) || r.isLabelled() && c.header {
		return false
	}
	phrase := r.count == 1 && bytes.ContainsRune(r.label(), ' ') && !r.hasUsualNames()
	if len(r.Cells) == 1 { // the name of one column, whose values hold the delimiter
		ragged := slices.ContainsFunc(c.body, func(b sampled) bool { return len(b.Cells) != len(c.row.Cells) })
		oneWord := len(c.above) == 1 && !bytes.ContainsRune(r.label(), ' ')
		return !c.row.hasUsualNames() && (ragged || c.row.Prose || oneWord)
	}
	if !c.header {
		return r.count > 1 || c.columns.compare(r).misfits == 0
	}
	return !c.row.hasUsualNames() && !phrase && !c.isSentence(r)
}

// headerNote warns where there is no header, or the row that was taken for it could be something else.
func (c *firstRow) headerNote() (notes []report.Note) {
	line := c.row.Line
	switch {
	case !c.header:
		notes = append(notes, report.Warnf("no_header", "Line %d reads as data, so there is no header and the columns "+
			"are numbered. If it is the header, %s", line, setting.HeaderRow.Pass(1)).At("", line))
	case c.couldBeRecord():
		notes = append(notes, report.Warnf("maybe_data", "Line %d was taken for the header, but could be a row like "+
			"those below it. If it is one, %s", line, setting.HeaderRow.Pass(0)).At("", line))
	case c.couldBeTitle():
		notes = append(notes, report.Warnf("maybe_title", "Line %d was taken for the header, and the blank line below "+
			"it for a null. If it is a title, %s", line, setting.SkipRows.Pass(c.body[0].Line-1)).At("", line))
	}
	return notes
}

// couldBeRecord reports whether the header has a value like those below it, or nothing that sets it apart from them.
// Over nothing but text, a first row is the header by custom.
func (c *firstRow) couldBeRecord() bool {
	r := c.row
	switch {
	case c.underlined || c.lines > 1:
		return false
	case c.namesYears():
		years := r.wholeNumbers()
		return c.misfits == 0 && len(years) == 2 && max(years[1]-years[0], years[0]-years[1]) > 1 && r.wholeNames() == 0
	case c.misfits > 0:
		return c.values > 0 || c.wholes > 0 || slices.Contains(r.kinds, numbers) && r.wholeNumbers() == nil
	}
	index := c.typed == 1 && c.columns.kind(0) > words && len(r.text(0)) == 0
	return c.fits > 0 || r.hasValues() || (c.typed > 0 && !index || c.recurring(1)) && !r.hasUsualNames()
}

// couldBeTitle reports whether a lone column of words has its only gap below a first row of several words.
func (c *firstRow) couldBeTitle() bool {
	return len(c.body) > 1 && c.body[0].afterBlank && bytes.ContainsRune(c.row.label(), ' ') && c.typed == 0 &&
		c.rows.count(func(r sampled) bool { return r.count > 1 || r.afterBlank }) == 1
}

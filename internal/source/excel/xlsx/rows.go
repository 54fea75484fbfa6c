package xlsx

import (
	"bytes"
	"cmp"
	"context"
	"strconv"
	"strings"

	"lading/internal/report"
	"lading/internal/source/excel/book"
	"lading/internal/source/excel/zipxml"
)

// scanner streams a sheet's XML.
type scanner struct {
	ctx   context.Context
	book  *workbook
	part  *zipxml.Part
	doc   *zipxml.Document
	cells *book.Builder
	// data is the depth of the element that holds the rows, or 0 once they have ended.
	data int
	// line is that of the last row read.
	line   int64
	stored []byte
}

func (w *workbook) Scan(ctx context.Context, sheet int, cells *book.Builder) (book.Scanner, error) {
	part := w.archive.Part(w.paths[sheet])
	if part == nil {
		return nil, book.Damaged("sheet %s is missing", report.Quote(w.sheets[sheet].Name))
	}
	doc, err := part.Open(ctx)
	if err != nil {
		return nil, err
	}
	cells.Date1904 = w.date1904
	s := &scanner{ctx: ctx, book: w, part: part, doc: doc, cells: cells}
	for s.data == 0 && doc.Child(1) {
		if doc.Is("sheetData") {
			s.data = doc.Depth()
		}
	}
	return s, nil
}

func (s *scanner) Close() { s.doc.Close() }

func (s *scanner) Progress() (read, size int64) { return s.doc.Offset(), s.part.Size() }

// Merges searches the sheet a second time, since they are listed after the rows.
func (s *scanner) Merges() (book.Merges, error) {
	merges, known := s.book.merges[s.part]
	if known {
		return merges, nil
	}
	err := s.part.Find(s.ctx, []string{"mergeCell"}, func(tag zipxml.Tag) error {
		first, last, _ := strings.Cut(tag.Attribute("ref"), ":")
		return merges.Add(lineOf(first), lineOf(last), columnOf(first))
	})
	if err != nil {
		return nil, err
	}
	merges.Sort()
	s.book.merges[s.part] = merges
	return merges, nil
}

func (s *scanner) Next() (int64, error) {
	for s.data > 0 && s.doc.Child(s.data) {
		if s.doc.Is("row") {
			s.readRow()
			return s.line, s.doc.Err()
		}
	}
	s.data = 0
	return 0, s.doc.Finish()
}

func (s *scanner) readRow() {
	d, last := s.doc, s.line
	s.line++
	if number := d.Attribute("r"); number != "" {
		var err error
		s.line, err = strconv.ParseInt(number, 10, 64)
		if err != nil || s.line <= last || s.line > max(book.MostRows, last+1) {
			d.Fail(book.Damaged("the row after %d is numbered %s", last, report.Quote(number)))
		}
	}
	column := -1
	for whole := d.Depth(); d.Child(whole); {
		if !d.Is("c") {
			continue
		}
		reference := d.Attribute("r")
		column++
		if reference != "" {
			column = columnOf(reference)
		}
		if column < 0 || column >= book.MostColumns {
			d.Fail(book.Damaged("cell %s is outside the sheet", report.Quote(reference)).At("", s.line))
		}
		s.readCell(column)
	}
}

// readCell reads the cell just entered.
func (s *scanner) readCell(column int) {
	d := s.doc
	kind, style := d.Attribute("t"), d.Attribute("s")
	var formula, saved, inline bool
	s.stored = s.stored[:0]
	for whole := d.Depth(); d.Child(whole); {
		switch {
		case d.Is("f"):
			formula = true
		case d.Is("v") && !inline:
			s.stored, saved = d.AppendText(s.stored[:0]), true
		case d.Is("is"):
			s.stored, saved, inline = appendRichText(s.stored[:0], d), true, true
		}
	}
	isText := inline || kind == "str" || kind == "inlineStr"
	if !isText {
		s.stored = bytes.TrimSpace(s.stored)
		saved = len(s.stored) > 0
	}
	switch {
	case d.Err() != nil || !saved && !formula:
		return
	case !saved:
		s.cells.Unsaved(column)
	case inline:
		s.cells.Text(column, s.stored)
	case isText:
		s.cells.Text(column, unescape(s.stored))
	case !s.decode(column, kind, style):
		d.Fail(book.Damaged("cell %s holds %s, which is no value of its type %s",
			book.CellName(column, s.line), report.Quote(string(s.stored)), report.Quote(cmp.Or(kind, "n"))).
			At("", s.line))
	}
	if formula && saved {
		s.cells.Result(column, string(s.stored) == "0", s.book.recalculates)
	}
}

// decode adds a value that is not stored as its text, and reports whether it is one of its kind.
func (s *scanner) decode(column int, kind, style string) bool {
	index, _ := strconv.Atoi(cmp.Or(style, "0")) // any other style is General
	switch kind {
	case "", "n":
		if index != 0 && s.book.styles.Len() == 0 {
			s.doc.Fail(book.Damaged("its styles are missing, so cell %s may be a number or a date",
				book.CellName(column, s.line)).At("", s.line))
		}
		return s.cells.Numeral(column, s.stored, s.book.styles.Format(index))
	case "s":
		return s.addShared(column)
	case "b":
		truth, err := strconv.ParseBool(string(s.stored))
		s.cells.Boolean(column, truth)
		return err == nil
	case "d":
		s.cells.Moment(column, s.stored, s.book.styles.Format(index))
	case "e":
		s.cells.Failure(column, s.stored)
	default:
		return false
	}
	return true
}

func (s *scanner) addShared(column int) bool {
	index, err := strconv.ParseInt(string(s.stored), 10, 64)
	if err != nil || s.cells.ShapeOnly {
		s.cells.Text(column, s.stored)
		return err == nil
	}
	shared := &s.book.strings
	s.doc.Fail(shared.readPast(s.ctx, index))
	if index < 0 || index >= shared.Len() {
		return false
	}
	text, err := shared.Get(index)
	s.doc.Fail(err)
	s.cells.Text(column, text)
	return true
}

// columnOf reads the letters of a reference such as AB12, or returns -1.
func columnOf(reference string) int {
	column := 0
	for _, b := range []byte(strings.TrimPrefix(reference, "$")) {
		letter := (b | 0x20) - 'a'
		if letter >= 26 || column > book.MostColumns {
			break
		}
		column = column*26 + int(letter) + 1
	}
	return column - 1
}

// lineOf reads the digits of a reference, or returns 0.
func lineOf(reference string) int64 {
	digits := strings.TrimLeftFunc(reference, func(r rune) bool { return r < '0' || r > '9' })
	line, _ := strconv.ParseInt(digits, 10, 64)
	return line
}

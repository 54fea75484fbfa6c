package excel

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"lading/internal/cell"
	"lading/internal/report"
)

// The size of a sheet.
const (
	mostRows    = 1 << 20
	mostColumns = 1 << 14
)

// row has the cells of a sheet's row that hold anything, in order. It is never empty.
type row struct {
	line  int64
	cells []sheetCell
}

// sheetCell is a value, or a null whose text says what was there in its place.
type sheetCell struct {
	cell.Cell
	// column counts from 0, in the sheet.
	column int32
	remark remark
}

// rowReader streams a sheet's rows.
type rowReader struct {
	ctx  context.Context
	book *workbook
	doc  *document
	path string
	// size is the length of the sheet's XML.
	size int64
	// shapeOnly spares reading the shared strings, where only the places of cells matter.
	shapeOnly bool
	// data is the depth of the element that holds the rows, or 0 once they have ended.
	data int
	// line is that of the last row read, and filled of the last that was not blank.
	line, filled int64
	// textLeft bounds the text of all cells, since many can point at one long string.
	textLeft int64
	// calculated says that some formula had a result other than zero.
	calculated bool

	cells        []sheetCell
	text, stored []byte
}

func (w *workbook) openRows(ctx context.Context, s sheet) (*rowReader, error) {
	part := w.parts[s.path]
	if part == nil {
		return nil, damaged("sheet %s is missing", report.Quote(s.name))
	}
	doc, err := w.openDocument(ctx, part)
	if err != nil {
		return nil, err
	}
	limits := w.file.Limits
	r := &rowReader{ctx: ctx, book: w, doc: doc, path: s.path, size: int64(part.UncompressedSize64), textLeft: math.MaxInt64}
	if w.file.Size < math.MaxInt64/int64(max(limits.Expansion, 1)) {
		r.textLeft = max(limits.ExpansionAllowance, w.file.Size*int64(limits.Expansion))
	}
	for r.data == 0 && doc.child(1) {
		if doc.is("sheetData") {
			r.data = doc.depth()
		}
	}
	return r, nil
}

func (r *rowReader) close() { r.doc.close() }

// offset counts the bytes of XML read so far.
func (r *rowReader) offset() int64 { return r.doc.decoder.InputOffset() }

// next returns the next row that is not blank, which the caller may keep. At the end its line is 0.
func (r *rowReader) next() (row, error) {
	if last, known := r.book.lastLines[r.path]; known && r.filled == last {
		return row{}, nil
	}
	for r.data > 0 && r.doc.child(r.data) {
		if !r.doc.is("row") {
			continue
		}
		if r.readRow(); r.doc.err == nil && slices.ContainsFunc(r.cells, func(c sheetCell) bool { return len(cell.Trim(c.Text)) > 0 }) {
			r.filled = r.line
			return row{r.line, slices.Clone(r.cells)}, nil
		}
	}
	if r.data = 0; r.doc.finish() == nil {
		r.book.lastLines[r.path] = r.filled
	}
	return row{}, r.doc.err
}

func (r *rowReader) readRow() {
	d, last := r.doc, r.line
	r.line, r.cells = last+1, r.cells[:0]
	if number := d.attribute("r"); number != "" {
		var err error
		if r.line, err = strconv.ParseInt(number, 10, 64); err != nil || r.line <= last || r.line > max(mostRows, last+1) {
			d.fail(damaged("the row after %d is numbered %s", last, report.Quote(number)))
		}
	}
	column, sorted := -1, true
	for whole := d.depth(); d.child(whole); {
		if !d.is("c") {
			continue
		}
		left, reference := column, d.attribute("r")
		if column++; reference != "" {
			column = columnOf(reference)
		}
		if column < 0 || column >= mostColumns || len(r.cells) == mostColumns {
			d.fail(damaged("cell %s is outside the sheet", report.Quote(reference)).At("", r.line))
		}
		sorted = sorted && column > left
		if c := r.readCell(column); len(c.Text) > 0 {
			r.cells = append(r.cells, c)
		}
	}
	if !sorted {
		r.sortCells()
	}
}

func (r *rowReader) sortCells() {
	slices.SortStableFunc(r.cells, func(a, b sheetCell) int { return cmp.Compare(a.column, b.column) })
	for i := 1; i < len(r.cells); i++ {
		if column := r.cells[i].column; column == r.cells[i-1].column {
			r.doc.fail(damaged("cell %s has two values", cellName(int(column), r.line)).At("", r.line))
		}
	}
}

// readCell reads the cell just entered.
func (r *rowReader) readCell(column int) sheetCell {
	d := r.doc
	kind, style := d.attribute("t"), d.attribute("s")
	var formula, saved, inline bool
	r.stored = r.stored[:0]
	for whole := d.depth(); d.child(whole); {
		switch {
		case d.is("f"):
			formula = true
		case d.is("v") && !inline:
			r.stored, saved = d.appendText(r.stored[:0]), true
		case d.is("is"):
			r.stored, saved, inline = appendRichText(r.stored[:0], d), true, true
		}
	}
	isText := inline || kind == "str" || kind == "inlineStr"
	if !isText {
		r.stored = bytes.TrimSpace(r.stored)
		saved = len(r.stored) > 0
	}
	// Earlier rows keep their text, so a full buffer is left to them.
	if cap(r.text)-len(r.text) < 256 {
		r.text = make([]byte, 0, 32<<10)
	}
	c, text := sheetCell{column: int32(column)}, r.text[len(r.text):]
	switch {
	case d.err != nil || !saved && !formula:
		return c
	case !saved:
		c.Text, c.remark = append(text, '='), unsavedFormula
	case inline:
		c.Text, c.Kind = append(text, r.stored...), cell.Text
	case isText:
		c.Text, c.Kind = append(text, unescape(r.stored)...), cell.Text
	default:
		r.decode(&c, text, kind, style)
	}
	if formula && saved {
		r.noteResult(&c)
	}
	r.keep(&c)
	return c
}

// decode spells a value that is not stored as its text.
func (r *rowReader) decode(c *sheetCell, text []byte, kind, style string) {
	var format numberFormat
	if i, _ := strconv.Atoi(style); i >= 0 && i < len(r.book.formats) {
		format = r.book.formats[i]
	} else if i != 0 && len(r.book.formats) == 0 && (kind == "" || kind == "n") {
		r.doc.fail(damaged("its styles are missing, so cell %s may be a number or a date", cellName(int(c.column), r.line)).At("", r.line))
	}
	valid := true
	switch c.Kind = cell.Text; kind {
	case "", "n":
		var err error
		c.Text, c.Kind, c.remark, err = r.book.appendNumber(text, r.stored, format)
		valid = err == nil
	case "s":
		c.Text, valid = r.sharedString(text)
	case "b":
		truth, err := strconv.ParseBool(string(r.stored))
		c.Text, valid = strconv.AppendBool(text, truth), err == nil
	case "d":
		c.Text, c.remark = r.book.appendISO(text, r.stored, format.meaning)
	case "e":
		c.Text, c.Kind, c.remark = append(text, r.stored...), cell.Null, errorValue
	default:
		valid = false
	}
	if !valid {
		r.doc.fail(damaged("cell %s holds %s, which is no value of its type %s",
			cellName(int(c.column), r.line), report.Quote(string(r.stored)), report.Quote(cmp.Or(kind, "n"))).At("", r.line))
	}
}

func (r *rowReader) sharedString(dst []byte) ([]byte, bool) {
	index, err := strconv.ParseInt(string(r.stored), 10, 64)
	if err != nil || r.shapeOnly {
		return append(dst, r.stored...), err == nil
	}
	dst, found, err := r.book.strings.appendString(r.ctx, dst, index)
	if err != nil {
		r.doc.fail(err)
	}
	return dst, found
}

// noteResult marks the zero that some writers save for every formula, having worked out none.
func (r *rowReader) noteResult(c *sheetCell) {
	if string(r.stored) != "0" {
		r.calculated = true
	} else if r.book.recalculates && c.remark == noRemark {
		c.remark = zeroFormula
	}
}

// keep accounts for a cell's text, which was appended at the end of r.text if it had room, and trims it.
func (r *rowReader) keep(c *sheetCell) {
	r.text = r.text[:min(len(r.text)+len(c.Text), cap(r.text))]
	if r.textLeft -= int64(len(c.Text)); r.textLeft < 0 {
		r.doc.fail(report.Data.Errorf("limit_exceeded", "the sheet's text is more than %d times the size of the file", r.book.file.Limits.Expansion).
			Try("raise --max-expansion if you trust the file"))
	}
	if c.Kind == cell.Text && !r.book.file.Options.NoTrim {
		c.Text = cell.Trim(c.Text)
	}
	c.Text = slices.Clip(c.Text) // parsers may look past the end, where later rows are being written
}

// columnOf reads the letters of a reference such as AB12, or returns -1.
func columnOf(reference string) int {
	column := 0
	for _, b := range []byte(strings.TrimPrefix(reference, "$")) {
		letter := (b | 0x20) - 'a'
		if letter >= 26 || column > mostColumns {
			break
		}
		column = column*26 + int(letter) + 1
	}
	return column - 1
}

func cellName(column int, line int64) string {
	name := strconv.FormatInt(line, 10)
	for n := column + 1; n > 0; n = (n - 1) / 26 {
		name = string(rune('A'+(n-1)%26)) + name
	}
	return name
}

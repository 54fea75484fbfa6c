package rowfile

import (
	"archive/zip"
	"context"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/flate"

	"lading/internal/report"
	"lading/internal/schema"
)

// What a sheet holds. Its first row is the header.
const (
	mostRows    = 1<<20 - 1
	mostColumns = 1 << 14
	// mostSheetBytes keeps clear of zip64, which Excel does not accept as a stream spells it.
	mostSheetBytes = math.MaxUint32 - 1
)

const (
	// measuredRows is how many rows the columns' widths suit, unless fewer fill bufferBytes.
	measuredRows = 1000
	bufferBytes  = 1 << 20
)

func checkSheet(rows int64, columns int) error {
	switch {
	case rows > mostRows:
		return tooLarge("there are more than %d rows, which is all that a sheet holds under its header", mostRows)
	case columns > mostColumns:
		return tooLarge("there are %d columns, and a sheet holds %d", columns, mostColumns)
	}
	return nil
}

func tooLarge(format string, args ...any) *report.Error {
	return report.Invalid.Errorf("too_large_for_workbook", format, args...).
		Try("write CSV or Parquet, or select less")
}

// workbook streams one sheet into a zip archive. Text is inline, so nothing grows with the rows.
type workbook struct {
	columns schema.Schema
	archive *zip.Writer
	// sheet is nil until the widths, which come before the rows, are settled.
	sheet      io.Writer
	sheetBytes int64

	cells cells
	// letters and widths have an element for each column.
	letters []string
	widths  []int
	// line is the number of the sheet's last row.
	line int64
}

func newWorkbook(_ context.Context, w io.Writer, columns schema.Schema) Writer {
	b := &workbook{columns: columns, archive: zip.NewWriter(w), widths: make([]int, len(columns))}
	b.archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		return flate.NewWriter(w, flate.DefaultCompression)
	})
	for i := range columns {
		letters := ""
		for n := i + 1; n > 0; n = (n - 1) / 26 {
			letters = string(rune('A'+(n-1)%26)) + letters
		}
		b.letters = append(b.letters, letters)
	}
	return b
}

// workbookLane does all its work in its turn, since each cell is spelled with its row's number.
type workbookLane struct {
	book *workbook
	rows arrow.RecordBatch
}

func (b *workbook) NewLane() Lane { return &workbookLane{book: b} }

func (l *workbookLane) Prepare(rows arrow.RecordBatch) error {
	l.rows = rows
	return nil
}

func (l *workbookLane) Deliver() error { return l.book.addRows(l.rows) }

func (b *workbook) addRows(rows arrow.RecordBatch) error {
	if err := b.addHeader(); err != nil {
		return err
	}
	if err := checkSheet(b.line-1+rows.NumRows(), len(b.columns)); err != nil {
		return err
	}
	arrays := rows.Columns()
	for row := range int(rows.NumRows()) {
		err := b.addRow(func(i int) bool { return b.cells.value(b.columns[i].Type, arrays[i], row) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *workbook) addHeader() error {
	if b.line > 0 {
		return nil
	}
	return b.addRow(func(i int) bool { return b.cells.header(b.columns[i].Name) })
}

// addRow has add make the cell of each column, and report whether it fits in one.
func (b *workbook) addRow(add func(column int) bool) error {
	b.line++
	c, line := &b.cells, strconv.FormatInt(b.line, 10)
	c.xml = append(append(append(c.xml, `<row r="`...), line...), `">`...)
	for i, letters := range b.letters {
		c.letters, c.line = letters, line
		if !add(i) {
			return report.Invalid.Errorf("too_large_for_workbook",
				"the value for cell %s%s is longer than the %d characters that a cell holds",
				letters, line, mostCharacters).
				At(b.columns[i].Name, 0).Try("write CSV or Parquet, or shorten the column or leave it out")
		}
		if b.sheet == nil {
			b.widths[i] = max(b.widths[i], c.width())
		}
	}
	c.xml = append(c.xml, "</row>"...)
	if len(c.xml) >= bufferBytes || b.line == 1+measuredRows {
		return b.flush()
	}
	return nil
}

func (b *workbook) flush() error {
	if b.sheet == nil {
		if err := b.startSheet(); err != nil {
			return err
		}
	}
	err := b.write(b.cells.xml)
	b.cells.xml = b.cells.xml[:0]
	return err
}

func (b *workbook) write(xml []byte) error {
	if b.sheetBytes += int64(len(xml)); b.sheetBytes > mostSheetBytes {
		return tooLarge("the sheet passes 4 GiB before it is compressed")
	}
	_, err := b.sheet.Write(xml)
	return err
}

func (b *workbook) startSheet() (err error) {
	for _, part := range fixedParts {
		if err := b.addPart(part.name, part.xml); err != nil {
			return err
		}
	}
	if b.sheet, err = b.createPart("xl/worksheets/sheet1.xml"); err != nil {
		return err
	}
	var widths []byte
	for i, width := range b.widths {
		const narrowest, widest, margin = 10, 60, 3
		widths = fmt.Appendf(widths, `<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`,
			i+1, min(max(width+margin, narrowest), widest))
	}
	if widths != nil { // an empty list is not allowed
		widths = fmt.Appendf(nil, "<cols>%s</cols>", widths)
	}
	return b.write(fmt.Appendf(nil, "%s%s<sheetData>", sheetStart, widths))
}

func (b *workbook) Finish() error {
	if err := b.addHeader(); err != nil {
		return err
	}
	b.cells.xml = append(b.cells.xml, "</sheetData></worksheet>"...)
	if err := b.flush(); err != nil {
		return err
	}
	if err := b.addPart("xl/styles.xml", b.cells.styles.xml()); err != nil {
		return err
	}
	return b.archive.Close()
}

// createPart gives every part zip's first date, so that equal rows make equal bytes.
func (b *workbook) createPart(name string) (io.Writer, error) {
	first := time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)
	return b.archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: first})
}

func (b *workbook) addPart(name, xml string) error {
	part, err := b.createPart(name)
	if err == nil {
		_, err = io.WriteString(part, declaration+xml)
	}
	return err
}

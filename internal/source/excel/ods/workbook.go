// Package ods reads the cells of an OpenDocument spreadsheet, streaming its XML.
package ods

import (
	"context"
	"io"
	"strings"

	"lading/internal/input"
	"lading/internal/source"
	"lading/internal/source/excel/book"
	"lading/internal/source/excel/zipxml"
)

// workbook is a spreadsheet, all of whose sheets are in one part.
type workbook struct {
	content *zipxml.Cursor
	sheets  []book.Sheet
	// spans has the offsets between which each sheet lies.
	spans    []span
	styles   *styles
	date1904 bool
}

type span struct{ start, end int64 }

// Open reads the workbook's styles, and finds its sheets.
func Open(ctx context.Context, f source.File, data *io.SectionReader) (book.Book, error) {
	archive, err := zipxml.Open(f, data)
	if err != nil {
		return nil, err
	}
	if manifest := archive.Part("/meta-inf/manifest.xml"); manifest != nil {
		encrypted := func(zipxml.Tag) error { return input.EncryptedWorkbook() }
		if err := manifest.Find(ctx, []string{"encryption-data"}, encrypted); err != nil {
			return nil, err
		}
	}
	content := archive.Part("/content.xml")
	if content == nil {
		return nil, book.Damaged("its content is missing")
	}
	w := &workbook{content: content.Cursor(), styles: newStyles()}
	if err := w.styles.read(ctx, archive.Part("/styles.xml"), content); err != nil {
		return nil, err
	}
	if err := w.findSheets(ctx, content); err != nil {
		return nil, err
	}
	return w, nil
}

func (w *workbook) Sheets() []book.Sheet { return w.sheets }

// Verify has nothing left to check, since finding the sheets verified their checksum.
func (w *workbook) Verify(context.Context) error { return nil }

func (w *workbook) Close() error {
	w.content.Close()
	return nil
}

func (w *workbook) findSheets(ctx context.Context, content *zipxml.Part) error {
	// depth counts the open tables, which drawings have too, and the links, which keep their data in one.
	depth, ended := 0, false
	err := content.Find(ctx, []string{"table", "dde-link", "null-date", "spreadsheet"}, func(tag zipxml.Tag) error {
		isSheet := tag.Name.Local == "table" && (depth == 0 && !tag.End || depth == 1 && tag.End)
		switch {
		case tag.Name.Local == "spreadsheet":
			ended = tag.End
			return nil
		case tag.Name.Local == "null-date":
			w.date1904 = w.date1904 || strings.HasPrefix(tag.Attribute("date-value"), "1904")
			return nil
		case isSheet && !tag.End:
			w.spans = append(w.spans, span{start: tag.Offset})
			w.sheets = append(w.sheets, book.Sheet{
				Name: tag.Attribute("name"), Hidden: w.styles.hidden[tag.Attribute("style-name")], Cells: true,
			})
		case isSheet && len(w.spans) > 0:
			w.spans[len(w.spans)-1].end = tag.Offset
		}
		if tag.End {
			depth--
		} else {
			depth++
		}
		return book.CheckLists(len(w.sheets), 0)
	})
	if err == nil && (depth != 0 || !ended) {
		return book.Damaged("its sheets have no end")
	}
	return err
}

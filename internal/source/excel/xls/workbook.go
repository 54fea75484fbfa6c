// Package xls reads the cells of a legacy Excel workbook: BIFF8 and BIFF5, and
// the single sheets of BIFF2 to BIFF4 that export scripts still write.
//
// A workbook is a stream of records. Those that all sheets share come first,
// and then each sheet's, from a BOF record to an EOF.
package xls

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"lading/internal/input"
	"lading/internal/input/compound"
	"lading/internal/report"
	"lading/internal/source"
	"lading/internal/source/excel/book"
)

// MostRows is the height of a sheet.
const MostRows = 1 << 16

// workbook is what the sheets of a file share.
type workbook struct {
	// stream is the file itself, unless it is a copy in the spool.
	stream *io.SectionReader
	spool  *book.Spool
	// biff is the version: 2, 3, 4, 5 or 8.
	biff   int
	sheets []book.Sheet
	// starts has each sheet's offset, and bounds those of the sheets with cells and the stream's end, in order.
	starts, bounds []int64
	styles         book.Styles
	// formats counts the FORMAT records, whose order is their id before BIFF5.
	formats  int
	date1904 bool
	strings  *book.Strings
	texts    texts
}

// Open reads the records that the sheets share.
func Open(ctx context.Context, f source.File, data *io.SectionReader) (book.Book, error) {
	w := &workbook{stream: data, spool: book.NewSpool(f.TempDir), strings: book.NewStrings(f.TempDir)}
	if err := w.open(ctx, f.Options.Encoding); err != nil {
		_ = w.Close() // the error that matters is the first
		return nil, err
	}
	return w, nil
}

func (w *workbook) Sheets() []book.Sheet { return w.sheets }

// Verify has nothing to check: the format has no checksum.
func (w *workbook) Verify(context.Context) error { return nil }

func (w *workbook) Close() error { return errors.Join(w.spool.Close(), w.strings.Close()) }

func (w *workbook) open(ctx context.Context, encoding string) (err error) {
	if w.texts.encoding, err = input.Encoding(encoding); err != nil {
		return err
	}
	err = w.unwrap(ctx)
	if errors.Is(err, compound.ErrDamaged) {
		return book.Damaged("%w", err)
	}
	if err != nil {
		return err
	}
	if w.stream.Size() > math.MaxUint32 {
		return book.Damaged("it is larger than the format allows")
	}
	if err := w.readShared(ctx); err != nil {
		return err
	}
	return w.findBounds()
}

// findBounds keeps sheets from overlapping, so that reading them all costs no more than the file's size.
func (w *workbook) findBounds() error {
	for i, start := range w.starts {
		if w.sheets[i].Cells && start < w.stream.Size() {
			w.bounds = append(w.bounds, start)
		}
	}
	w.bounds = append(w.bounds, w.stream.Size())
	slices.Sort(w.bounds)
	if len(slices.Compact(slices.Clone(w.bounds))) < len(w.bounds) {
		return book.Damaged("two sheets start at the same place")
	}
	return nil
}

// unwrap copies the stream out of its compound file, if it has one, where it can be read only in order.
func (w *workbook) unwrap(ctx context.Context) error {
	magic := make([]byte, len(compound.Magic))
	if _, err := w.stream.ReadAt(magic, 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if string(magic) != compound.Magic {
		return nil
	}
	container, err := compound.Open(w.stream)
	if err != nil {
		return err
	}
	err = container.Copy(ctx, w.spool, input.WorkbookStreams...)
	w.stream = io.NewSectionReader(w.spool, 0, w.spool.Size())
	return err
}

// readShared reads up to the first EOF. A file of one bare sheet has the shared records among its own.
func (w *workbook) readShared(ctx context.Context) error {
	const globals, worksheet = 0x0005, 0x0010
	r := newRecords(w.stream)
	r.seek(0, w.stream.Size())
	if !r.next() || !isBOF(r.id) {
		r.fail(book.Damaged("its first record is missing"))
	}
	w.biff = versionOf(r.id, r.uint16())
	w.texts.unicode = w.biff == 8
	switch kind := r.uint16(); {
	case kind == worksheet:
		w.sheets, w.starts = []book.Sheet{{Name: "Sheet1", Cells: true}}, []int64{0}
	case kind != globals:
		r.fail(report.Data.Errorf("unsupported_format",
			"the file is a chart, a macro sheet or a workspace of early Excel, which Lading does not read").
			Try("open it in a spreadsheet program, and save it as .xlsx or CSV"))
	}
	asked := w.texts.encoding != nil
	for r.next() && r.id != eof {
		switch r.id {
		case filePass:
			return input.EncryptedWorkbook()
		case codePage:
			if !asked {
				w.texts.encoding = codePages[r.uint16()]
			}
		case date1904:
			w.date1904 = r.uint16() == 1
		case boundSheet:
			w.readSheet(r)
		case format, format2:
			w.readFormat(r)
		case xf:
			r.skip(2)
			w.styles.Add(r.uint16())
		case xf3, xf4:
			r.skip(1)
			w.styles.Add(r.uint8())
		case sst:
			w.readStrings(ctx, r)
		}
		if err := cmp.Or(book.CheckLists(len(w.sheets), w.styles.Size()), context.Cause(ctx)); err != nil {
			return err
		}
	}
	if r.id != eof {
		r.fail(book.Damaged("its last record is missing"))
	}
	return r.err
}

func versionOf(id uint16, stated int) int {
	switch {
	case id != bof:
		return 2 + int(id>>9)
	case stated == 0x0600:
		return 8
	}
	return 5
}

func (w *workbook) readSheet(r *records) {
	start, state, kind := r.uint32(), r.uint8(), r.uint8()
	name, _ := w.texts.read(r, r.uint8())
	w.starts = append(w.starts, int64(start))
	w.sheets = append(w.sheets, book.Sheet{Name: string(name), Hidden: state&3 != 0, Cells: kind == 0})
}

func (w *workbook) readFormat(r *records) {
	id := w.formats
	w.formats++
	if r.id == format && w.biff >= 5 {
		id = r.uint16()
	} else if r.id == format {
		r.skip(2)
	}
	length := r.uint8()
	if w.biff == 8 {
		length |= r.uint8() << 8
	}
	code, _ := w.texts.read(r, length)
	w.styles.Define(id, string(code))
}

// readStrings stops early where the count is too high, as some writers make it. A cell that needs more fails.
func (w *workbook) readStrings(ctx context.Context, r *records) {
	r.skip(4)
	for left := r.uint32(); left > 0 && r.more(); left-- {
		if err := cmp.Or(w.strings.Add(w.texts.readUnicode(r, r.uint16())), context.Cause(ctx)); err != nil {
			r.fail(err)
		}
	}
}

package xls

import (
	"cmp"
	"context"
	"slices"

	"lading/internal/report"
	"lading/internal/source/excel/book"
)

// mostRuns is one for each cell of a full sheet.
const mostRuns = MostRows << 8

// index says where a sheet's rows are. Excel writes them in order, but other programs write cells as they come.
type index struct {
	// runs are ordered by row, and then as in the file.
	runs   []run
	merges book.Merges
	size   int64
	// calculated is false if every formula has only the empty result that its writer put in to fill the place.
	calculated bool
}

// run is a stretch of the stream whose cells are all in one row.
type run struct {
	start, end uint32
	row        uint16
}

// index walks the whole sheet, so that one which is cut off fails before its first row.
func (w *workbook) index(ctx context.Context, r *records, sheet int) (*index, error) {
	start, name := w.starts[sheet], report.Quote(w.sheets[sheet].Name)
	if start >= w.stream.Size() {
		return nil, book.Damaged("sheet %s is missing", name)
	}
	at, _ := slices.BinarySearch(w.bounds, start)
	r.seek(start, w.bounds[at+1])
	if !r.next() || !isBOF(r.id) {
		return nil, book.Damaged("sheet %s is missing", name)
	}
	x := &index{}
	// The charts on a sheet are nested in it, and have cells of their own.
	depth, inRun := 1, false
	for n := 0; depth > 0 && r.next(); n++ {
		switch {
		case n%4096 == 0 && ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case isBOF(r.id):
			depth, inRun = depth+1, false
		case r.id == eof:
			depth--
		case depth > 1:
		case r.id == mergeCells:
			x.readMerges(r)
		case isCell(r.id):
			x.addCell(r, inRun, w.biff)
			inRun = true
		case inRun && (r.id == stringValue || r.id == string2 || r.id == continued):
			x.runs[len(x.runs)-1].end = uint32(r.end)
		}
	}
	if depth > 0 {
		r.fail(book.Damaged("sheet %s has no end", name))
	}
	slices.SortStableFunc(x.runs, func(a, b run) int { return cmp.Compare(a.row, b.row) })
	x.merges.Sort()
	for _, one := range x.runs {
		x.size += int64(one.end - one.start)
	}
	return x, r.err
}

func (x *index) addCell(r *records, inRun bool, biff int) {
	const unworked = "\x03\x00\x00\x00\x00\x00\xff\xff\x00\x00\x00\x00\x00\x00" // an empty result, and no flags
	if isFormula(r.id) && (biff < 8 || len(r.data) < 20 || string(r.data[6:20]) != unworked) {
		x.calculated = true
	}
	row := uint16(r.uint16())
	switch last := len(x.runs) - 1; {
	case inRun && x.runs[last].row == row:
		x.runs[last].end = uint32(r.end)
	case len(x.runs) == mostRuns:
		r.fail(book.Damaged("a sheet has more cells than fit on one"))
	default:
		x.runs = append(x.runs, run{uint32(r.start), uint32(r.end), row})
	}
}

func (x *index) readMerges(r *records) {
	for left := r.uint16(); left > 0 && r.more(); left-- {
		top, bottom, column, _ := r.uint16(), r.uint16(), r.uint16(), r.uint16()
		if err := x.merges.Add(int64(top)+1, int64(bottom)+1, column); err != nil {
			r.fail(err)
		}
	}
}

// Package excel reads a sheet of an .xlsx or .xlsm workbook, streaming its XML.
package excel

import (
	"context"
	"errors"
	"slices"
	"strings"

	"lading/internal/report"
	"lading/internal/shell"
	"lading/internal/source"
)

// Open returns the sheet that the options name, or else the first visible one
// that has data. The source is an io.Closer.
func Open(ctx context.Context, f source.File) (source.Source, error) {
	w, err := openWorkbook(ctx, f)
	if err != nil {
		return nil, err
	}
	s := &sheetSource{book: w}
	if f.Options.Sheet != "" {
		s.sheet, err = w.sheetNamed(ctx, f.Options.Sheet)
	} else {
		s.sheet, s.notes, err = w.firstSheet(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Sheets names the visible sheets that have data, in order. It is an error if there is none.
func Sheets(ctx context.Context, f source.File) (names []string, err error) {
	w, err := openWorkbook(ctx, f)
	if err != nil {
		return nil, err
	}
	defer w.strings.close()
	for _, s := range w.sheets {
		if s.hidden {
			continue
		}
		// A damaged sheet is listed, so that it fails by itself and the others load.
		if found, err := w.glanceAt(ctx, s, false); found.rows > 0 || err != nil {
			names = append(names, s.name)
		}
	}
	if err := context.Cause(ctx); err != nil || len(names) > 0 {
		return names, err
	}
	return nil, w.noData(ctx)
}

// fewRows is the most that a sheet of notes has.
const fewRows = 25

// glance is what a sheet's first rows show.
type glance struct {
	// rows stops counting just past fewRows, and widest is the most cells in one of them.
	rows, widest int
}

func (w *workbook) glanceAt(ctx context.Context, s sheet, shapeOnly bool) (g glance, err error) {
	if !s.cells {
		return g, nil
	}
	reader, err := w.openRows(ctx, s)
	if err != nil {
		return g, err
	}
	defer reader.close()
	for reader.shapeOnly = shapeOnly; g.rows <= fewRows; g.rows++ {
		r, err := reader.next()
		if r.line == 0 {
			return g, err
		}
		g.widest = max(g.widest, len(r.cells))
	}
	return g, nil
}

// coversFor reports whether a sheet is a few lines of notes, where the other is a table.
func (g glance) coversFor(other glance) bool {
	return g.rows <= fewRows && g.widest <= 2 && other.rows > 1 &&
		(other.widest > g.widest || other.widest == g.widest && other.rows > 2*g.rows)
}

func (w *workbook) firstSheet(ctx context.Context) (sheet, []report.Note, error) {
	for i, s := range w.sheets {
		if s.hidden {
			continue
		}
		found, err := w.glanceAt(ctx, s, false)
		if err != nil {
			return s, nil, err
		}
		if found.rows > 0 {
			return s, w.noteOthers(ctx, i, found), nil
		}
	}
	return sheet{}, nil, w.noData(ctx)
}

// noteOthers lists the sheets with data that are not read.
func (w *workbook) noteOthers(ctx context.Context, chosen int, first glance) []report.Note {
	var others []sheet
	table := ""
	for i, s := range w.sheets {
		if i == chosen || i < chosen && !s.hidden {
			continue
		}
		found, err := w.glanceAt(ctx, s, true)
		if found.rows > 0 || err != nil {
			others = append(others, s)
		}
		if table == "" && !s.hidden && first.coversFor(found) {
			table = s.name
		}
	}
	name := report.Quote(w.sheets[chosen].name)
	switch {
	case table != "":
		return []report.Note{report.Warnf("other_sheets", "Read sheet %s, which has only %s and may be notes. The workbook also has %s. "+
			"For the table, pass --sheet %s", name, report.Count(first.rows, "row"), listSheets(others), shell.Word(table))}
	case len(others) > 0:
		return []report.Note{report.Infof("other_sheets", "Read sheet %s. The workbook also has %s. "+
			"To read another, pass --sheet NAME or --all-sheets", name, listSheets(others))}
	}
	return nil
}

func (w *workbook) noData(ctx context.Context) error {
	hidden := slices.DeleteFunc(slices.Clone(w.sheets), func(s sheet) bool {
		if !s.hidden {
			return true
		}
		found, err := w.glanceAt(ctx, s, true)
		return found.rows == 0 && err == nil
	})
	if len(hidden) > 0 {
		return report.Data.Errorf("empty_file", "the workbook's visible sheets are empty").Try("pass --sheet with one of: %s", listSheets(hidden))
	}
	return report.Data.Errorf("empty_file", "the workbook is empty: no sheet has data").Try("export it again")
}

func (w *workbook) sheetNamed(ctx context.Context, name string) (sheet, error) {
	i := slices.IndexFunc(w.sheets, func(s sheet) bool { return s.name == name })
	if i < 0 {
		i = slices.IndexFunc(w.sheets, func(s sheet) bool { return strings.EqualFold(strings.TrimSpace(s.name), strings.TrimSpace(name)) })
	}
	if i < 0 {
		return sheet{}, report.Data.Errorf("unknown_sheet", "the workbook has no sheet named %s", report.Quote(name)).
			Try("pass --sheet with one of: %s", listSheets(w.sheets))
	}
	s := w.sheets[i]
	found, err := w.glanceAt(ctx, s, false)
	if err != nil || found.rows > 0 {
		return s, err
	}
	problem := "is empty"
	if !s.cells {
		problem = "is a chart or a macro sheet, and has no cells to read"
	}
	return s, report.Data.Errorf("empty_file", "sheet %s %s", report.Quote(s.name), problem).Try("pass --sheet with another of: %s", listSheets(w.sheets))
}

func listSheets(sheets []sheet) string {
	const most = 50
	var names []string
	for _, s := range sheets[:min(len(sheets), most)] {
		name := report.Quote(s.name)
		if s.hidden {
			name += " (hidden)"
		}
		names = append(names, name)
	}
	if len(sheets) > most {
		names = append(names, "…")
	}
	return strings.Join(names, ", ")
}

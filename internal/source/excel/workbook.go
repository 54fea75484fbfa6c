package excel

import (
	"archive/zip"
	"context"
	"errors"
	"net/url"
	"path"
	"strings"

	"lading/internal/report"
	"lading/internal/source"
)

// workbook is what the sheets of a file share.
type workbook struct {
	file source.File
	// parts is keyed by partKey.
	parts  map[string]*zip.File
	sheets []sheet
	// formats has the number format of each cell style.
	formats  []numberFormat
	date1904 bool
	// recalculates says that the writer left it to Excel to work out the formulas on opening.
	recalculates bool
	strings      *sharedStrings
	// lastLines has, by path, the last row with anything in it of each sheet that was
	// read to its end. Later passes stop there, short of any rows that are only formatted.
	lastLines map[string]int64
}

type sheet struct {
	name   string
	hidden bool
	// cells is false for a chart, a dialog or a macro sheet.
	cells bool
	path  string
}

// relationship links a part to another. Its kind is the last word of its type, which is the same in the strict format.
type relationship struct{ kind, path string }

func partKey(name string) string {
	return strings.ToLower(path.Clean("/" + strings.ReplaceAll(name, `\`, "/")))
}

func openWorkbook(ctx context.Context, f source.File) (*workbook, error) {
	archive, err := zip.NewReader(f.ReaderAt(), f.Size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, damaged("%w", err)
	}
	w := &workbook{file: f, parts: map[string]*zip.File{}, lastLines: map[string]int64{}}
	for _, part := range archive.File {
		w.parts[partKey(part.Name)] = part
	}
	links, err := w.relationships(ctx, "/")
	if err != nil {
		return nil, err
	}
	main := pathOf(links, "officeDocument", "/xl/workbook.xml")
	if w.parts[main] == nil || path.Ext(main) == ".bin" {
		return nil, report.Data.Errorf("unsupported_format", "the file is not an .xlsx workbook").Try("open it in Excel and save it as .xlsx")
	}
	if links, err = w.relationships(ctx, main); err != nil {
		return nil, err
	}
	if err := w.readSheetList(ctx, w.parts[main], links); err != nil {
		return nil, err
	}
	folder := path.Dir(main)
	w.strings = newSharedStrings(w, w.parts[pathOf(links, "sharedStrings", path.Join(folder, "sharedstrings.xml"))])
	if styles := w.parts[pathOf(links, "styles", path.Join(folder, "styles.xml"))]; styles != nil {
		err = w.readStyles(ctx, styles)
	}
	return w, err
}

func pathOf(links map[string]relationship, kind, usual string) string {
	found := ""
	for _, link := range links {
		if link.kind == kind && (found == "" || link.path < found) {
			found = link.path
		}
	}
	if found == "" {
		return usual
	}
	return found
}

// relationships returns a part's links by their ids.
func (w *workbook) relationships(ctx context.Context, owner string) (map[string]relationship, error) {
	folder, name := path.Split(owner)
	part, links := w.parts[path.Join(folder, "_rels", name+".rels")], map[string]relationship{}
	if part == nil {
		return links, nil
	}
	return links, w.walk(ctx, part, func(d *document) {
		target := d.attribute("Target")
		if !strings.HasPrefix(target, "/") {
			target = folder + target
		}
		if plain, err := url.PathUnescape(target); err == nil && w.parts[partKey(target)] == nil {
			target = plain
		}
		links[d.attribute("Id")] = relationship{path.Base(d.attribute("Type")), partKey(target)}
	})
}

func (w *workbook) readSheetList(ctx context.Context, part *zip.File, links map[string]relationship) error {
	return w.walk(ctx, part, func(d *document) {
		switch {
		case d.is("workbookPr"):
			w.date1904 = w.date1904 || isTrue(d.attribute("date1904"))
		case d.is("calcPr"):
			w.recalculates = isTrue(d.attribute("fullCalcOnLoad"))
		case d.is("sheets"):
			for list := d.depth(); d.child(list); {
				link, state := links[d.attribute("id")], d.attribute("state")
				hidden := state == "hidden" || state == "veryHidden"
				w.sheets = append(w.sheets, sheet{
					name: string(unescape([]byte(d.attribute("name")))), hidden: hidden, path: link.path,
					cells: link.kind == "worksheet" || link.kind == "" && !hidden, // a broken link must not pass for a chart
				})
			}
		}
	})
}

func isTrue(value string) bool { return value == "1" || strings.EqualFold(value, "true") }

package json

import (
	"bytes"
	"cmp"
	"context"
	stdjson "encoding/json"
	"errors"
	"slices"

	"lading/internal/cell"
	"lading/internal/infer"
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/setting"
	"lading/internal/source"
	"lading/internal/source/grid"
)

// table is how records that are arrays make rows: by position, under names
// from a list of columns or from the first of them.
type table struct {
	names []string
	// header is nil where a list gave the names.
	header *grid.Header
	// above counts the arrays before the first row, and skipped those of them that are not the header.
	above, skipped int
	// repeated is the header's text, which files that were joined hold again.
	repeated []byte
	// rowLabels, unless nil, selects a value to put in front of each row.
	rowLabels *path
	// padded says that the source leaves out a row's last cells when they are empty.
	padded bool
	notes  []report.Note
}

// rowSample is a file's first records, other than those that the options skip.
type rowSample struct {
	rows  []grid.Row
	texts [][]byte
	// arrays includes the skipped ones.
	arrays, objects int
}

// findTable returns nil where the records are not arrays.
func (r *reader) findTable(ctx context.Context) (*table, error) {
	o, list := r.file.Options, r.shape.list
	skip := *cmp.Or(o.SkipRows, new(0))
	above := skip + max(*cmp.Or(o.HeaderRow, new(0))-1, 0)
	var sample rowSample
	if !r.shape.ofObjects {
		sample = r.sampleRows(ctx, above)
	}
	isTable := sample.arrays > sample.objects
	if r.file.Options.RecordPath != "" && !r.shape.ofObjects && (isTable || sample.objects == 0) {
		list = r.selectedList(ctx)
	}
	named := list != nil && list.isNamedTable() && *cmp.Or(o.HeaderRow, new(0)) == 0 && o.HeaderLines == 0
	switch {
	case named:
		return r.namedTable(ctx, list, skip)
	case isTable && !sample.isPages():
		return r.headedTable(sample, above, list != nil && list.parent != nil && list.parent.dimension != "")
	case skip > 0:
		return nil, report.Invalid.Errorf("invalid_option", "%s does not apply to JSON whose records are not arrays",
			setting.SkipRows).Try("leave it out, or %s", setting.Format.Like("").Pass())
	}
	return nil, nil
}

// sampleRows leaves any error for the pass to meet in its turn.
func (r *reader) sampleRows(ctx context.Context, above int) (s rowSample) {
	const mostBytes, rowBytes, leastRows = 4 << 20, 64, 3
	checker, held, filled := scanner{maxDepth: r.file.Limits.Depth}, 0, 0
	_ = r.visit(ctx, r.path, func(text []byte, _ span) error {
		text = bytes.TrimSpace(text)
		held += len(text) + rowBytes
		switch {
		case text[0] == '{':
			s.objects++
		case len(text) > source.OutsizedBytes && len(s.rows) > 0: // too long to copy for what it might show
			return errStopped
		case text[0] != '[' || !checker.isOneValue(text):
		case s.arrays < above:
			s.arrays, held = s.arrays+1, 0
		default:
			s.arrays++
			row := grid.Row{Line: int64(s.arrays), Cells: checker.cells(r.file.Limits.Columns + 1)}
			s.rows, s.texts = append(s.rows, row), append(s.texts, bytes.Clone(text))
			filled += min(len(row.Cells), 1)
		}
		isLarge := held > mostBytes && (filled >= leastRows || held > 4*mostBytes)
		if filled >= grid.SampleRows || s.objects > s.arrays || isLarge {
			return errStopped
		}
		return nil
	})
	return s
}

// cells copies up to so many elements of the array that the scanner has passed.
func (s *scanner) cells(most int) (cells []cell.Cell) {
	for i := s.space(1); s.text[i] != ']' && len(cells) < most; {
		next := s.value(i, 0)
		c := cell.Cell{Text: bytes.Clone(s.text[i:next]), Kind: cell.JSONNumber}
		switch s.text[i] {
		case '"':
			c = cell.OfText(appendUnescaped(nil, s.text[i+1:next-1]))
		case 't', 'f':
			c.Kind = cell.JSONBoolean
		case 'n':
			c = cell.Cell{}
		case '{', '[':
			c.Kind = cell.JSONNested
		}
		cells, i = append(cells, c), s.space(next)
		if s.text[i] == ',' {
			i = s.space(i + 1)
		}
	}
	return cells
}

// isPages reports whether the arrays hold nothing but objects, which are then more likely the records.
func (s rowSample) isPages() bool {
	objects := 0
	for _, row := range s.rows {
		for _, c := range row.Cells {
			if c.Kind != cell.JSONNested || c.Text[0] != '{' {
				return false
			}
			objects++
		}
	}
	return objects > 0
}

// quotesNumbers reports whether the first row is all strings, and has a number
// in quotes over a bare one, as a year over a count.
func (s rowSample) quotesNumbers(classifier *infer.Classifier) (found bool) {
	if len(s.rows) < 2 || len(s.rows[0].Cells) != len(s.rows[1].Cells) {
		return false
	}
	for column, c := range s.rows[0].Cells {
		if c.Kind != cell.Text {
			return false
		}
		found = found || s.rows[1].Cells[column].Kind == cell.JSONNumber && classifier.Family(c) == infer.Numbers
	}
	return found
}

// mayBeNames is false for a row that has an array or an object, or has values but no string.
func mayBeNames(row grid.Row) bool {
	has := func(kind cell.Kind) bool {
		return slices.ContainsFunc(row.Cells, func(c cell.Cell) bool { return c.Kind == kind })
	}
	return !has(cell.JSONNested) && (has(cell.Text) || row.Blank())
}

// headedTable finds the header among the rows that follow so many others.
func (r *reader) headedTable(s rowSample, above int, padded bool) (*table, error) {
	o := r.file.Options
	rules, err := infer.NewRules(o)
	if err != nil {
		return nil, err
	}
	if above > 0 {
		o.SkipRows = &above
	}
	var notes []report.Note
	switch { // JSON's own kinds of value may settle what their text would leave open
	case o.HeaderRow != nil:
		o.HeaderRow = new(min(*o.HeaderRow, 1))
	case o.HeaderLines > 0 || len(s.rows) == 0:
	case !mayBeNames(s.rows[0]):
		o.HeaderRow, o.SkipRows = new(0), &above // nor is it a title
		notes = append(notes, report.Warnf("no_header", "The first row is not one of names, "+
			"so the columns are numbered. If it is the header, %s", setting.HeaderRow.Pass(1)))
	case s.quotesNumbers(infer.NewClassifier(rules)):
		o.HeaderRow = new(1)
	}
	h, err := grid.FindHeader(s.rows, o, rules, r.file.Limits)
	if err != nil {
		return nil, err
	}
	t := &table{
		names: h.Names, header: h, padded: padded, notes: append(notes, h.Notes...),
		above: above + h.Body, skipped: above + h.First + h.Underlines,
	}
	if h.Present && len(h.Names) > 1 {
		t.repeated = s.texts[h.First]
	}
	for _, row := range s.rows[h.Body:] {
		if extra := len(row.Cells) - len(t.names); extra > 0 && (padded || !h.Present) {
			t.names = slices.Concat(t.names, make([]string, extra))
		}
	}
	return t, nil
}

// selectedList outlines the first document, for the first list that the user's path selects. It may return nil.
func (r *reader) selectedList(ctx context.Context) (list *spot) {
	_ = r.withWindow(ctx, func(w *window) error { // any error is the pass's to meet
		if more, err := w.nextDocument(); !more || w.text[w.pos] != '{' && w.text[w.pos] != '[' {
			return err
		}
		o := outline{window: w, given: r.path}
		err := o.trace()
		if i := slices.IndexFunc(o.lists, r.path.selects); i >= 0 {
			list = o.lists[i]
		}
		more, _ := w.nextDocument()
		r.shape.repeats = more || err != nil || list != nil && r.path.branchesAbove(list.depth)
		return err
	})
	return list
}

func (r *reader) namedTable(ctx context.Context, list *spot, skip int) (*table, error) {
	t := &table{names: list.header.labels, above: skip, skipped: skip}
	switch labels := list.rowLabels; {
	case labels != nil && r.shape.repeats:
		t.notes = append(t.notes, report.Warnf("index_left_out", "The rows' labels in %s were not loaded. "+
			"To keep them, export each table to a file of its own, or make them a column.", labels.path().text))
	case labels != nil:
		name := "index"
		if slices.Contains(t.names, name) {
			name = "level_0" // as pandas calls it then
		}
		t.names, t.rowLabels = slices.Concat([]string{name}, t.names), labels.path()
	}
	if !r.shape.repeats {
		return t, nil
	}
	return t, r.checkSameNames(ctx, list)
}

// checkSameNames refuses a path that selects several tables with different
// columns, whose values would land under each other's names.
func (r *reader) checkSameNames(ctx context.Context, list *spot) error {
	names, seen := list.header.labels, 0
	everywhere := list.header.path()
	copy(everywhere.steps, r.path.steps[:list.around(list.header).depth])
	differs := report.Data.Errorf("ambiguous_records", "%s selects tables whose columns differ",
		setting.RecordPath.Is(r.path.text)).Try("put each in a file of its own")
	if r.path.branchesAbove(list.depth) {
		differs = differs.Try("select one of them, as with %s", setting.RecordPath.To(list.path().text))
	}
	err := r.visit(ctx, everywhere, func(text []byte, s span) error {
		if s.kind == wholeLine { // a broken line, and no name
			return nil
		}
		if label, _ := labelOf(text); label != names[seen%len(names)] {
			return differs.At("", s.line)
		}
		seen++
		return nil
	})
	if errors.Is(err, differs) || err == nil && seen%len(names) != 0 {
		return differs
	}
	return nil // any other error is the pass's to meet
}

// headerText returns the line of JSON Lines under which rejected rows can be read again.
func (t *table) headerText() string {
	if t.header != nil && !t.header.Present {
		return ""
	}
	text, _ := stdjson.Marshal(t.names) // strings always can be
	return string(text)
}

func (t *table) describe(o *reading.Options) {
	if h := t.header; h != nil {
		h.Describe(o, int64(t.above-h.Body+h.First+1))
	}
}

package grid

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"lading/internal/cell"
	"lading/internal/infer"
	"lading/internal/plan"
	"lading/internal/reading"
	"lading/internal/report"
)

// Header is the top of a table.
type Header struct {
	// Names has each column's header as typed; those of several rows are joined.
	Names []string
	// Present is false where the first row is data.
	Present bool
	// First is the index of the header's first row, and Body that of the first row after it.
	First, Body int
	// Underlines counts the rows of dashes between the names and Body, which are the caller's to count as skipped.
	Underlines int
	Notes      []report.Note

	rows  []Row
	shape shape
	// subtotal is the line of the first subtotal among the sampled rows, or 0.
	subtotal int64
}

// FindHeader finds the table in a file's first rows, which start after any that
// --skip-rows skipped. They include the blank ones, and at least SampleRows
// others past --header-row where the file has as many.
func FindHeader(rows []Row, o reading.Options, rules *infer.Rules, limits reading.Limits) (*Header, error) {
	from := 0
	if o.HeaderRow != nil && *o.HeaderRow > 1 {
		from = *o.HeaderRow - 1
	}
	s := newSample(rows, from, infer.NewClassifier(rules))
	if len(s) == 0 {
		if from > 0 || o.SkipRows != nil && *o.SkipRows > 0 {
			return nil, report.Data.Errorf("no_rows", "nothing is left after the skipped rows").Try("lower --skip-rows or --header-row")
		}
		return nil, report.Data.Errorf("empty_file", "the file is empty but for separators and blank lines").Try("export it again")
	}
	h := &Header{}
	if o.SkipRows == nil && from == 0 {
		s = h.skipTitles(s, o)
	}
	h.First, h.Body = s[0].index, s[0].index
	if h.Present = o.HeaderRow == nil && (o.HeaderLines > 0 || !s.isData()) || o.HeaderRow != nil && *o.HeaderRow > 0; h.Present {
		s = h.takeNames(s, o)
	} else {
		h.Names = make([]string, max(len(s[0].Cells), s.usualWidth(func(r Row) int { return len(r.Cells) })))
		if o.HeaderRow == nil {
			h.Notes = append(h.Notes, report.Warnf("no_header", "Line %d reads as data, so there is no header and the columns are numbered. "+
				"If it is the header, pass --header-row 1", s[0].Line).At("", s[0].Line))
		}
	}
	if h.shape, h.subtotal = s.shape(), s.firstSubtotal(); len(h.Names) > limits.Columns {
		return nil, TooManyColumns(limits).At("", rows[h.First].Line)
	}
	return h, nil
}

// TooManyColumns is the refusal of a row that is past the limit.
func TooManyColumns(limits reading.Limits) *report.Error {
	return report.Data.Errorf("limit_exceeded", "there are more columns than the limit of %d", limits.Columns).
		Try("check the delimiter and line ends, or raise the limit with --max-columns")
}

func (h *Header) skipTitles(s sample, o reading.Options) sample {
	n, unsure := s.titles()
	for o.HeaderLines > 1 && n > 0 && !s[n].afterBlank && s[n:].headerLines() < o.HeaderLines {
		n-- // a lone group name, which the user says is part of the header
	}
	if n == 0 {
		if s.mayBeTitleOverText() {
			h.Notes = append(h.Notes, report.Warnf("maybe_title", "Line %d was taken for the header, and the blank line below it for a null. "+
				"If it is a title, pass --skip-rows %d", s[0].Line, s[1].Line-1).At("", s[0].Line))
		}
		return s
	}
	note := report.Infof("title_rows", "Skipped %s above line %d, starting with %s.", report.Count(n, "title row"), s[n].Line, report.Quote(string(s[0].label())))
	if unsure {
		note.Level, note.Message = report.Warning, note.Message+" If the table starts there, pass --skip-rows 0, and --delimiter none if it is one column."
	}
	h.Notes = append(h.Notes, note.At("", s[0].Line))
	return s[n:]
}

// takeNames reads the header from the first rows, and returns the rest.
func (h *Header) takeNames(s sample, o reading.Options) sample {
	lines := min(o.HeaderLines, len(s))
	if lines == 0 {
		lines = s.headerLines()
	}
	for _, row := range s[:lines] {
		h.rows = append(h.rows, row.Clone())
		h.Names = append(h.Names, make([]string, max(len(row.Cells)-len(h.Names), 0))...)
	}
	for level, row := range h.rows {
		group := ""
		for column := range h.Names {
			name := string(row.at(column).Text)
			if lines > 1 {
				name = strings.TrimSpace(name)
			}
			namedBelow := slices.ContainsFunc(h.rows[level+1:], func(r Row) bool { return !isEmpty(r.at(column)) })
			if name != "" {
				group = name
			} else if namedBelow {
				name = group
			}
			if h.Names[column] != "" && name != "" {
				name = " " + name
			}
			h.Names[column] += name
		}
	}
	if h.Body = s[lines-1].index + 1; lines > 1 && o.HeaderLines == 0 {
		h.Notes = append(h.Notes, report.Warnf("joined_header", "The header has %d rows, from line %d, which were joined into one. "+
			"If the lower ones are data, pass --header-lines 1", lines, s[0].Line).At("", s[0].Line))
	}
	if s = s[lines:]; len(s) > 0 && s[0].index == h.Body && s[0].isUnderline() {
		h.Body, h.Underlines, s = h.Body+1, 1, s[1:]
	}
	return s
}

var dashes = regexp.MustCompile(`^(:?-{2,}:?(\+-+)*|={2,})?$`)

// isUnderline matches the row that Markdown and SQL consoles put below the names.
// Dashes of one short length in every cell are rather missing values.
func (r sampled) isUnderline() bool {
	longest := 0
	for _, c := range r.Cells {
		if longest = max(longest, len(c.Text)); !dashes.Match(cell.Trim(c.Text)) {
			return false
		}
	}
	return longest > 2
}

// headerLines counts the rows that name the columns: group names above, or units below.
func (s sample) headerLines() int {
	const most = 3
	lines := 1
	for n := 1; n < min(len(s)-1, most) && !s[n].afterBlank && !s[n].sameText(s[0].Row) && !s[n].isUnderline(); n++ {
		rest := s[n:]
		if !rest.isHeader() || rest[0].holdsPlaceholder(rest[1:].shape()) && !rest.isUnits() {
			break
		}
		if s[n-1].groups(s[n]) && !rest.wordsRecur() || rest.isUnits() {
			lines = n + 1
		}
	}
	return lines
}

// groups reports whether r spreads names, by a gap or a repeat, over the row below.
func (r sampled) groups(below sampled) bool {
	for column := 1; column < below.used(); column++ {
		here, left := r.at(column), r.at(column-1)
		differs := string(below.at(column).Text) != string(below.at(column-1).Text)
		if !isEmpty(below.at(column)) && differs && (isEmpty(here) || string(here.Text) == string(left.Text)) {
			return true
		}
	}
	return false
}

// wordsRecur reports whether a word of the first row is also among a typed column's values, as "unknown" would be.
func (s sample) wordsRecur() bool {
	for column, family := range s[1:].shape() {
		if word := s[0].at(column); family > infer.Words && familyAt(s[0].families, column) == infer.Words &&
			slices.ContainsFunc(s[1:], func(r sampled) bool { return string(r.at(column).Text) == string(word.Text) }) {
			return true
		}
	}
	return false
}

// unit matches what is bracketed, has a unit's symbol, or is a short abbreviation.
var unit = regexp.MustCompile(`^(\(.+\)|\[.+\]|.*[%°µ²³\p{Sc}].*|\pL{1,4}\d?([/·*]\pL{1,4}\d?)+|\p{Ll}{1,2}|\p{Ll}?\p{Lu}\p{Ll}{0,2}|` +
	`USD|EUR|GBP|CHF|JPY|pcs|ppm|min|sec|deg|lbs|mph|rpm|psi|bar|units?|count|days|hours|years|(?i:yyyy-mm-dd|dd/mm/yyyy|mm/dd/yyyy))$`)

// isUnits reports whether the first row, which has words over typed columns, holds units and not a row of missing values.
func (s sample) isUnits() bool {
	words, units, overText, unitsOverText, textColumns := 0, 0, 0, 0, 0
	for column, family := range s[1:].shape() {
		text := cell.Trim(s[0].at(column).Text)
		isUnit := unit.Match(text)
		switch {
		case family <= infer.Words:
			if textColumns++; len(text) > 0 && string(text) != "-" {
				if overText++; isUnit && !unit.Match(s[1].at(column).Text) {
					unitsOverText++
				}
			}
		case len(text) > 0:
			if words++; isUnit {
				units++
			}
		}
	}
	if overText > unitsOverText {
		return units == words && units > 1 && !s.wordsRecur()
	}
	return (2*units >= words || textColumns > 0 && words > 1) && words > 0 && !s.wordsRecur()
}

// Fields describes the columns. Each one's key is its position.
func (h *Header) Fields() []plan.Field {
	fields := make([]plan.Field, len(h.Names))
	for i, name := range h.Names {
		fields[i] = plan.Field{Key: fieldKey(i), Header: name, Optional: strings.TrimSpace(name) == ""}
	}
	return fields
}

func fieldKey(column int) string { return strconv.Itoa(column) }

// Describe fills in the options that find the same header without detection,
// given the line on which it starts.
func (h *Header) Describe(o *reading.Options, firstLine int64) {
	skipped, headerRow := int(firstLine-1), 0
	if h.Present {
		headerRow = 1
	}
	o.SkipRows, o.HeaderRow, o.HeaderLines = &skipped, &headerRow, len(h.rows)
}

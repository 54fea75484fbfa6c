package grid

import (
	"bytes"
	"slices"

	"lading/internal/cell"
	"lading/internal/infer"
)

// habits is what the first rows show of a table's records.
type habits struct {
	columns shape
	// cells is how many a record usually fills.
	cells int
	// spaced says that a blank line follows every row, and prose that a space follows every delimiter.
	spaced, prose bool
	// keyed says that nearly every record has a first cell, and dated that this is a date which starts with a digit.
	keyed, dated bool
	// labels are the first columns in which a total's label may stand, and amounts the first that it may sum.
	labels, amounts []int
	// longestKey is the length of the longest first cell.
	longestKey int
	// firstRecord is the first row below the header, and firstTotal the same if it is known for a total.
	firstRecord, firstTotal Row
}

func habitsOf(s sample, width int, spaced bool) habits {
	const mostLabels, mostAmounts = 2, 8
	rows := s.records()
	h := habits{columns: s.shape(), cells: rows.usual(func(r sampled) int { return r.count }), spaced: spaced}
	h.prose = 2*rows.count(func(r sampled) bool { return r.Prose }) > len(rows)
	h.keyed = rows.count(func(r sampled) bool { return r.kind(0) == nothing }) <= 1+len(rows)/10
	h.dated = h.columns.kind(0) == dates &&
		rows.count(func(r sampled) bool { return r.kind(0) == dates && r.text(0)[0] > '9' }) == 0
	if len(s) > 0 {
		h.firstRecord = shortCells(s[0].Row)
	}
	for _, r := range rows {
		h.longestKey = max(h.longestKey, len(r.text(0)))
	}
	for i, c := range h.columns[:min(len(h.columns), width)] {
		if (i == 0 || c.kind <= words) && len(h.labels) < mostLabels {
			h.labels = append(h.labels, i)
		}
		if c.kind == numbers && len(h.amounts) < mostAmounts {
			h.amounts = append(h.amounts, i)
		}
	}
	return h
}

// role is what a row below the header seems to be, by itself. Its neighbours decide what becomes of it.
type role uint8

const (
	dataRow role = iota
	// repeatRow is the header again, and namesRow may be another table's.
	repeatRow
	namesRow
	// totalRow has numbers that may be sums, and statisticRow is labelled as an average or the like.
	totalRow
	statisticRow
	// noteRow is a title, a heading or a footnote.
	noteRow
)

// judged is a row below the header, with its role.
type judged struct {
	sampled
	match
	role role
	// misplaced says that the label of a total or a balance stands where no record could have it.
	misplaced bool
	// balance says that it is worded as a statement's balance, and lacks some of a record's cells.
	balance bool
}

// isPlain is a quick way to know most records: it has the usual cells, no label, and a value in the first typed column.
func (h *Header) isPlain(row Row, classifier *infer.Classifier) bool {
	typed := slices.IndexFunc(h.columns, func(c column) bool { return c.kind > words })
	for i, c := range h.columns {
		text := row.text(i)
		if len(text) == 0 && (c.filled || i == 0) || i != typed && labelOf(text, looseLabel) > noLabel {
			return false
		}
	}
	startsSo := func(names Row) bool { return len(names.text(0)) > 0 && bytes.HasSuffix(row.text(0), names.text(0)) }
	if row.used() > len(h.columns) || slices.ContainsFunc(h.rows, startsSo) ||
		phraseOf(row.text(0)).is(statisticWords) {
		return false
	}
	if typed < 0 {
		return !row.Prose && row.filled() > 1 && !phraseOf(row.text(0)).is(columnWords)
	}
	return kindOf(row.at(typed), classifier) == h.columns[typed].kind
}

// judge tells no more of a plain record than its role.
func (h *Header) judge(row Row, classifier *infer.Classifier) judged {
	if h.isPlain(row, classifier) {
		return judged{role: dataRow}
	}
	j := judged{sampled: classify(row, classifier)}
	j.match = h.columns.compare(j.sampled)
	hasNumber := j.count > 1 && slices.Contains(j.kinds, numbers)
	for column, k := range j.kinds {
		if k != words && k != figures || !hasNumber {
			continue
		}
		label, keyless := labelOf(j.text(column), looseLabel), j.kind(0) == nothing
		overDates := h.columns.kind(column) == dates && (column == 0 || keyless)
		balance := (overDates || j.missing > 0) && phraseOf(j.text(column)).mentions(balanceWords)
		j.balance = j.balance || balance
		j.misplaced = j.misplaced || balance && (overDates || keyless && h.dated) ||
			label > noLabel && (overDates || keyless && h.isBeside(column))
	}
	j.role = h.roleOf(j)
	return j
}

// isBeside reports whether a column has neither a name nor, in most rows, a value.
func (h *Header) isBeside(column int) bool {
	named := column < len(h.Names) && (h.Names[column] != "" || !h.Present)
	return !named && (column >= len(h.columns) || !h.columns[column].filled)
}

func (h *Header) roleOf(j judged) role {
	keyless := h.keyed && j.kind(0) == nothing && j.fits > 0
	onlyNumbers := !slices.ContainsFunc(j.kinds, func(k kind) bool { return k > standIn && k != numbers })
	switch {
	case h.isRepeat(j.Row):
		return repeatRow
	case len(h.Names) == 1 || slices.Max(j.kinds) == nothing:
		return dataRow
	case j.total > noLabel || j.balance || keyless && (onlyNumbers || j.misfits > 0) || j.sameText(h.firstTotal):
		return totalRow
	case j.fits > 0 && phraseOf(j.label()).is(statisticWords):
		return statisticRow
	case h.isNote(j):
		return noteRow
	case j.namesOnly() || h.isVaried(j) || j.typed == 0 && j.wholeNames() > 1:
		return namesRow
	}
	return dataRow
}

func (h *Header) isNote(j judged) bool {
	switch {
	case j.fits > 0 && j.misfits == 0: // a record, unless it is a numbered footnote
		return j.width() == 2 && h.cells > 3 && j.kind(0) == numbers && bytes.ContainsRune(j.text(1), ' ')
	case j.count == 1:
		return j.misfits > 0 || j.missing > 0 && j.typed > 0 || j.missing > 1 || readsAsNote(j.label())
	case j.count == 2 && (j.misfits > 0 || j.typed > 0 && h.cells > 2):
		return h.cells > 3 || j.isLabelled() || j.isKnownDetail()
	}
	return j.Prose && !h.prose && j.fits == 0 && (j.typed > 0 || j.width() != len(h.Names))
}

// isRepeat is never true of one column of text, where a value may well equal the name.
func (h *Header) isRepeat(row Row) bool {
	return (len(h.Names) > 1 || h.columns.kind(0) > words) && slices.ContainsFunc(h.rows, row.sameText)
}

// isVaried reports whether a row starts as the header does and goes on with other
// names, as where exports with different columns were pasted together.
func (h *Header) isVaried(j judged) bool {
	if !h.Present || len(j.text(0)) == 0 || !bytes.Equal(j.text(0), h.rows[0].text(0)) || j.hasValues() {
		return false
	}
	// One name alone may be data, as in a list of fields that has one called "name".
	return slices.ContainsFunc(h.rows[0].Cells[1:], func(name cell.Cell) bool {
		startsSo := func(c cell.Cell) bool { return bytes.HasPrefix(c.Text, name.Text) }
		return len(name.Text) > 2 && slices.ContainsFunc(j.Cells[1:], startsSo)
	})
}

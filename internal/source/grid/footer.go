package grid

import (
	"bytes"
	"maps"

	"lading/internal/infer"
	"lading/internal/report"
	"lading/internal/setting"
)

// ending is one of the rows below a table's last plain record.
type ending struct {
	held
	// apart says that a blank line sets it apart.
	apart bool
	// Of its numbers, so many equal the sums of the records above, and so many of those are not zero.
	numbers, sums, telling int
	// usual says that it is right below the records, with all its fields, and starts with no more text than they do.
	usual bool
	// small says that each of its numbers is at most half of the sum above.
	small bool
	// records counts the rows above it.
	records int64
}

// footerRules say whether the table ends above a row. With one piece of evidence the row is loaded with
// a warning. With more it is skipped, and so are the rows below it, none of which is plainly a record.
var footerRules = []rule[ending]{
	{"it is labelled as a total, and its numbers are the sums", 2, ending.addsUp},
	{"it is labelled as a total, and some of its numbers are the sums", 2, func(e ending) bool {
		return e.records > 1 && (e.total >= bareLabel && e.telling > 0 || e.total > noLabel && e.telling > 1)
	}},
	{"it has nothing but the sums", 2, func(e ending) bool {
		return e.role == totalRow && e.total == noLabel && e.records > 2 && e.sums == e.numbers && e.telling > 0
	}},
	{"its label stands where no record could have it", 2, func(e ending) bool { return e.misplaced }},
	{"it is labelled as a total", 1, func(e ending) bool {
		return e.total >= bareLabel || e.total > noLabel && e.misfits+e.missing > 0
	}},
	{"but it is a whole record, too small for one", -1, func(e ending) bool {
		return e.total == bareLabel && !e.apart && e.small && e.misfits+e.missing == 0 && e.count > e.numbers+1
	}},
	{"it is a balance, set apart", 2, func(e ending) bool { return e.balance && e.apart }},
	{"it has names and no values", 1, func(e ending) bool { return e.role == namesRow && (e.apart || e.misfits > 1) }},
	{"it is a note, set apart", 1, func(e ending) bool { return e.role == noteRow && e.apart }},
	{"it reads as a note", 1, func(e ending) bool {
		return e.role == noteRow && (e.Prose || e.isLabelled() || isMarkedNote(e.label()) ||
			hasManyWords(e.label()) && (!e.usual || e.misfits > 0))
	}},
	{"it gives a source or a date", 1, func(e ending) bool {
		before, after, _ := bytes.Cut(e.label(), []byte(":"))
		credit := len(after) > 0 && phraseOf(before).is(detailWords) || digitsIn(after) > 3 ||
			bytes.HasPrefix(before, []byte("©"))
		return e.role == noteRow && e.missing > 1 && credit
	}},
	{"it is a note that does not fit the table", 1, func(e ending) bool {
		numbered := e.fits > 0 && e.apart
		return e.role == noteRow && (e.misfits > 0 || e.isRule() || numbered ||
			e.short && (e.apart || readsAsNote(e.label())))
	}},
}

const (
	enoughToWarn = 1
	enoughToSkip = 2
)

func (e ending) addsUp() bool {
	return e.numbers > 0 && e.sums == e.numbers && (e.total >= bareLabel || e.total > noLabel && e.records > 1)
}

// findEnd returns the index of the first of a table's last rows to skip, and that of the first to warn of.
// Either may be the number of rows.
func (t *Table) findEnd(rows []held) (skip, warn int) {
	warn = len(rows)
	classifier, above := infer.NewClassifier(t.pass.Rules), sums{}
	for column := range t.header.Names {
		above[column] = t.loaded(column)
	}
	for i, row := range rows {
		numbers := claimedSums(row.sampled, classifier)
		maps.DeleteFunc(numbers, func(c int, _ infer.Sum) bool { return t.Excludes(c) })
		e := ending{held: row, apart: row.gap > 0 && !t.header.spaced, numbers: len(numbers)}
		e.records = t.found.rows + int64(i)
		e.sums, e.telling = numbers.agreeing(infer.Sum.Equals, above)
		e.usual = !e.apart && !row.short && row.kind(0) > nothing && len(row.text(0)) <= t.header.longestKey
		e.small = numbers.below(above)
		evidence := weigh(footerRules, e)
		switch {
		case row.role == totalRow && t.keepTotals && !t.pass.Rules.AllText():
		case t.footerGiven > 0 && !t.keepTotals && i == len(rows)-1 && e.addsUp() && row.width() <= len(t.header.Names):
			return i, len(rows)
		case evidence >= enoughToSkip && t.maySkip():
			for i > 0 && row.role == totalRow && (rows[i-1].total >= bareLabel || rows[i-1].role == statisticRow) {
				i--
			}
			return i, warn
		case evidence >= enoughToWarn:
			warn = min(warn, i)
		case row.role != statisticRow:
			warn = len(rows)
		}
		if t.footerGiven > 0 || row.total < bareLabel && row.role != statisticRow {
			above.add(numbers)
		}
	}
	return len(rows), warn
}

// footerNote warns of the last rows, which were skipped.
func footerNote(rows []held) report.Note {
	first := rows[0]
	code, what, them := "footer_skipped", "a footer", "it"
	if first.role == totalRow {
		code, what = "totals_skipped", "a totals row"
	}
	outcome := "it was"
	if len(rows) > 1 {
		outcome, them = "it and the "+report.Count(len(rows)-1, "row")+" below it were", "them"
	}
	return report.Warnf(code, "Line %d, which starts with %s, is %s and no record, so %s skipped. To load %s, %s",
		first.Line, report.Quote(string(first.label())), what, outcome, them, setting.KeepTotals.On().Pass()).
		At("", first.Line)
}

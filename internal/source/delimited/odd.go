package delimited

import (
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/setting"
)

// oddRows counts what was loaded but deserves a note. The first two count rows, and the others values.
type oddRows struct{ stray, swallowing, wrapped, worded tally }

type tally struct{ count, firstLine int64 }

func (t *tally) add(count, line int64) {
	if t.count == 0 {
		t.firstLine = line
	}
	t.count += count
}

// add takes in what a later chunk found, whose lines count from base.
func (o *oddRows) add(later oddRows, base int64) {
	o.stray.add(later.stray.count, base+later.stray.firstLine)
	o.swallowing.add(later.swallowing.count, base+later.swallowing.firstLine)
	o.wrapped.add(later.wrapped.count, base+later.wrapped.firstLine)
	o.worded.add(later.worded.count, base+later.worded.firstLine)
}

func (o *oddRows) notes() (notes []report.Note) {
	noQuotes := setting.Quote.Pass(reading.None)
	if t := o.stray; t.count > 0 {
		notes = append(notes, report.Warnf("stray_quote",
			"A quoted field holds a quote that is not doubled in %s, first on line %d. "+
				"It was kept as text; if the file escapes quotes another way, %s",
			report.Count(t.count, "row"), t.firstLine, setting.Escape.Like("").Pass()).At("", t.firstLine))
	}
	if t := o.swallowing; t.count > 0 {
		notes = append(notes, report.Warnf("quote_spans_rows",
			"The quoted field that starts on line %d runs over lines that each look like a whole row (%s like it). "+
				"If the quote is a stray one, mend it or %s",
			t.firstLine, report.Count(t.count, "row"), noQuotes).At("", t.firstLine))
	}
	if t := o.wrapped; t.count > 0 {
		notes = append(notes, report.Infof("formula_text",
			`Took the text between the quotes for %s written as ="...", first on line %d.`,
			report.Count(t.count, "value"), t.firstLine).At("", t.firstLine))
	}
	if t := o.worded; t.count > 0 {
		notes = append(notes, report.Infof("quoted_word",
			"Kept the quotes of a first word in %s, first on line %d. To keep those around whole values too, %s",
			report.Count(t.count, "value"), t.firstLine, noQuotes).At("", t.firstLine))
	}
	return notes
}

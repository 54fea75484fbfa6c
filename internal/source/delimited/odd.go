package delimited

import (
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/setting"
	"lading/internal/source"
)

// oddRows counts what was loaded but deserves a note. The first two count rows, and the others values.
type oddRows struct{ stray, swallowing, wrapped, worded source.Tally }

// add takes in what a later chunk found, whose lines count from base.
func (o *oddRows) add(later oddRows, base int64) {
	o.stray.Follow(later.stray, base)
	o.swallowing.Follow(later.swallowing, base)
	o.wrapped.Follow(later.wrapped, base)
	o.worded.Follow(later.worded, base)
}

func (o *oddRows) notes() (notes []report.Note) {
	noQuotes := setting.Quote.Pass(reading.None)
	if t := o.stray; t.Count > 0 {
		notes = append(notes, report.Warnf("stray_quote",
			"A quoted field holds a quote that is not doubled in %s, first on line %d. "+
				"It was kept as text; if the file escapes quotes another way, %s",
			report.Count(t.Count, "row"), t.FirstLine, setting.Escape.Like("").Pass()).At("", t.FirstLine))
	}
	if t := o.swallowing; t.Count > 0 {
		notes = append(notes, report.Warnf("quote_spans_rows",
			"The quoted field that starts on line %d runs over lines that each look like a whole row (%s like it). "+
				"If the quote is a stray one, mend it or %s",
			t.FirstLine, report.Count(t.Count, "row"), noQuotes).At("", t.FirstLine))
	}
	if t := o.wrapped; t.Count > 0 {
		notes = append(notes, report.Infof("formula_text",
			`Took the text between the quotes for %s written as ="...", first on line %d.`,
			report.Count(t.Count, "value"), t.FirstLine).At("", t.FirstLine))
	}
	if t := o.worded; t.Count > 0 {
		notes = append(notes, report.Infof("quoted_word",
			"Kept the quotes of a first word in %s, first on line %d. To keep those around whole values too, %s",
			report.Count(t.Count, "value"), t.FirstLine, noQuotes).At("", t.FirstLine))
	}
	return notes
}

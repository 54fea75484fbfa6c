package excel

import (
	"cmp"
	"maps"
	"slices"

	"lading/internal/plan"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/source/excel/book"
)

const recalculate = "Open the workbook in Excel and save it to work the formulas out."

// wordings completes "Column c has 2 cells ...".
var wordings = [...]struct {
	code, what string
	outcome    report.Text
	// unquoted leaves out the first such cell's text, and quiet makes the note no warning.
	unquoted, quiet bool
}{
	book.ErrorValue: {code: "error_cells", what: "with an error", outcome: report.Textf("Such cells are null.")},
	book.UnsavedFormula: {
		code: "unsaved_formulas", what: "with a formula but no saved result", unquoted: true,
		outcome: report.Textf("Such cells are null. %s", recalculate),
	},
	book.ZeroFormula: {
		code: "zero_formulas", what: "with a formula whose saved result is 0", unquoted: true,
		outcome: report.Textf("So is every other on the sheet, which may never have been calculated. %s", recalculate),
	},
	book.RoundedInteger: {
		code: "rounded_integers", what: "with a whole number of more than 15 digits",
		outcome: report.Textf("Such numbers are rounded to 15, as Excel does. " +
			"To keep every digit, store them as text."),
	},
	book.LongDuration: {
		code: "long_durations", what: "with a duration that is negative or of 24 hours or more",
		outcome: report.Textf("No time of day holds that, so it is text. " +
			"To load a number of days, format the cells as General."),
	},
	book.ImpossibleDate: {
		code: "impossible_dates", what: "with a date that only Excel has",
		outcome: report.Textf("Such cells are text. If they stand for no date, give that text to %s.", setting.Null),
	},
	book.EarlyDate: {
		code: "early_dates", what: "with a negative number formatted as a date",
		outcome: report.Textf("Such dates are counted back from the calendar's start. " +
			"If they are numbers, format the cells as General."),
	},
	book.NotADate: {
		code: "dates_out_of_range", what: "formatted as a date but outside the years 1 to 9999",
		outcome: report.Textf("Such cells are read as numbers."),
	},
	book.GuessedEncoding: {
		code: "doubtful_text", what: "with text in an encoding that the workbook does not state, or states wrongly",
		outcome: report.Textf("If the letters are wrong, %s.", setting.Encoding.Like("NAME").Pass()),
	},
	book.Overwritten: {
		code: "overwritten_cells", what: "that the file gives more than one value",
		outcome: report.Textf("Each has its last, as in Excel. An export of more than 65,536 rows to .xls " +
			"can overwrite its first rows; if this is one, export it as .xlsx or CSV."),
	},
	book.OutsideTable: {
		code: "cells_outside_table", what: "beside the table",
		outcome: report.Textf("The column has no header. It can be left out with %s.", setting.Exclude),
	},
	book.MergedValue: {
		code: "merged_values", what: "merged with one above", quiet: true,
		outcome: report.Textf("The merged value stands in each of its rows."),
	},
	book.MergedNumber: {
		code: "merged_numbers", what: "with a number that is merged down over further rows", quiet: true,
		outcome: report.Textf("Those rows have a null, so that a sum counts the number once."),
	},
}

// remarks counts the remarks on each of a table's columns.
type remarks map[remarkKey]*tally

type remarkKey struct {
	position int
	remark   book.Remark
}

type tally struct {
	count, line int64
	cell, text  string
}

func (r remarks) add(position int, kind book.Remark, c book.Cell, line int64) {
	key := remarkKey{position, kind}
	if r[key] == nil {
		r[key] = &tally{line: line, cell: book.CellName(int(c.Column), line), text: report.Quote(string(c.Text))}
	}
	r[key].count++
}

// notes words the remarks on the columns that have a name.
func (r remarks) notes(names []string) (notes []report.Note) {
	for _, key := range slices.SortedFunc(maps.Keys(r), func(a, b remarkKey) int {
		return cmp.Or(cmp.Compare(a.position, b.position), cmp.Compare(a.remark, b.remark))
	}) {
		name, found, wording := names[key.position], r[key], wordings[key.remark]
		if name == "" {
			continue
		}
		first := found.cell
		if !wording.unquoted {
			first += " (" + found.text + ")"
		}
		note := report.Warnf
		if wording.quiet {
			note = report.Infof
		}
		notes = append(notes, note(wording.code, "Column %s has %s %s, first at %s. %s",
			name, report.Count(found.count, "cell"), wording.what, first, wording.outcome).At(name, found.line))
	}
	return notes
}

// loadedNames returns what each field is called in the result, or nothing for one that is left
// out. The plan may be nil.
func loadedNames(fields []plan.Field, p *plan.Plan) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = schema.Tidy(field.Header)
	}
	names = schema.Unique(names)
	if p == nil {
		return names
	}
	planned := make(map[string]string, len(p.Columns))
	for _, column := range p.Columns {
		planned[column.Key] = column.Name
	}
	for i, field := range fields {
		names[i] = cmp.Or(planned[field.Key], names[i])
		if p.Excluded[field.Key] {
			names[i] = ""
		}
	}
	return names
}

package cli

import (
	"cmp"
	"slices"
	"strings"

	"lading/internal/load"
	"lading/internal/reading"
	"lading/internal/render"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target"
)

// A receipt for people shows so many of each; --json has them all.
const (
	columnsShown = 40
	notesShown   = 5 // of one code
	indent       = "  "
)

var (
	formatNames = map[string]string{
		reading.CSV: "CSV", reading.JSON: "JSON", reading.JSONLines: "JSON Lines", reading.Parquet: "Parquet",
		reading.Excel: "Excel", reading.XLS: "Excel (.xls)", reading.ODS: "OpenDocument",
	}
	delimiterNames = map[string]string{",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars", " ": "spaces"}
)

// showDetected says in one line how the file was read.
func (a *app) showDetected(r *load.Receipt) {
	o := r.Options
	facts := []string{cmp.Or(formatNames[r.Format], r.Format), size(r.Bytes)}
	add := func(applies bool, fact string) {
		if applies {
			facts = append(facts, fact)
		}
	}
	add(o.Sheet != "", "sheet "+report.Quote(o.Sheet))
	add(o.Encoding != "", o.Encoding)
	add(o.RecordPath != "", "records at "+o.RecordPath)
	add(o.Delimiter != "", "separated by "+cmp.Or(delimiterNames[o.Delimiter], report.Quote(o.Delimiter)))
	add(o.Quote == "'", "single quotes")
	add(o.Escape == `\`, "backslash escapes")
	if o.SkipRows != nil {
		add(*o.SkipRows > 0, count(*o.SkipRows, "line")+" above the table")
	}
	add(o.HeaderRow != nil && *o.HeaderRow == 0, "no header")
	add(o.HeaderLines > 1, "header of "+count(o.HeaderLines, "row"))
	add(o.DateOrder == reading.DayFirst, "day first")
	add(o.DateOrder == reading.MonthFirst, "month first")
	add(o.DecimalSeparator == ",", "decimal comma")
	a.out.printf(indent+"%s\n", strings.Join(facts, ", "))
}

func fieldsOf(r *load.Receipt) schema.Schema {
	fields := make(schema.Schema, len(r.Columns))
	for i, column := range r.Columns {
		fields[i] = column.Field
	}
	return fields
}

// renamed reports whether any name differs from its header by more than tidying.
func renamed(fields schema.Schema) bool {
	return slices.ContainsFunc(fields, func(f schema.Field) bool {
		return f.SourceName != "" && f.SourceName != f.Name && schema.Tidy(f.SourceName) != f.Name
	})
}

func (a *app) showColumns(r *load.Receipt) {
	fields := fieldsOf(r)
	shown := min(len(fields), columnsShown)
	titles := []string{"column", "type", "nulls"}
	if renamed(fields[:shown]) {
		titles = append(titles, "in the file")
	}
	table := render.NewTable(titles...).AlignRight(2)
	table.Indent = indent
	for _, column := range r.Columns[:shown] {
		table.Add([]string{column.Name, column.Type.String(), number(column.Nulls), column.SourceName}[:len(titles)]...)
	}
	a.out.printf("\n")
	a.out.table(table)
	a.showOtherColumns(fields[shown:])
	a.out.printf("\n")
}

// showOtherColumns sums up by kind the columns that there was no room for.
func (a *app) showOtherColumns(fields schema.Schema) {
	if len(fields) == 0 {
		return
	}
	var kinds []schema.Kind
	counts := map[schema.Kind]int{}
	for _, field := range fields {
		if counts[field.Type.Kind]++; counts[field.Type.Kind] == 1 {
			kinds = append(kinds, field.Type.Kind)
		}
	}
	parts := make([]string, len(kinds))
	for i, kind := range kinds {
		parts[i] = number(counts[kind]) + " " + kind.String()
	}
	a.out.printf(indent+"and %s more (%s); --json lists them all\n", number(len(fields)), strings.Join(parts, ", "))
}

// account is what became of a file's rows.
type account struct {
	steps                     []target.Step
	loaded, rejected, skipped int64
}

// lines has a sum for the file, and another for the result of any query. The verb says what became of the good rows.
func (c account) lines(verb string) (lines []string) {
	sum := func(good int64, verb string, bad int64) string {
		return " = " + number(good) + " " + verb + " + " + number(bad) + " rejected"
	}
	file := count(c.loaded+c.rejected, "row") + " read" + sum(c.loaded, verb, c.rejected)
	var result []string
	for _, s := range c.steps {
		if s.Name == target.StepExplode {
			lines = append(lines, count(s.RowsBefore, "record")+" exploded into "+count(s.RowsAfter, "row"))
			continue
		}
		badAfter := max(s.RowsAfter-c.loaded, 0) // estimates are rounded apart
		badBefore := max(c.rejected-badAfter, 0)
		file = count(s.RowsBefore+badBefore, "row") + " read" + sum(s.RowsBefore, "given to the query", badBefore)
		result = append(result, count(s.RowsAfter, "row")+" made by the query"+sum(c.loaded, verb, badAfter))
	}
	if c.skipped > 0 {
		file += "; " + number(c.skipped) + " skipped as not data"
	}
	return slices.Concat(lines, []string{file}, result)
}

// showCounts prints the receipt's sum. The verb says what became of the good rows.
func (a *app) showCounts(r *load.Receipt, verb string) {
	for _, line := range (account{r.Reshaped, r.RowsLoaded, r.RowsRejected, r.RowsSkipped}).lines(verb) {
		a.out.printf(indent+"%s\n", line)
	}
	switch {
	case r.TableRows == nil:
	case r.RowsReplaced > 0:
		a.out.printf(indent+"%s replaced; the table now has %s\n", count(r.RowsReplaced, "stored row"), number(*r.TableRows))
	case *r.TableRows != r.RowsLoaded:
		a.out.printf(indent+"The table now has %s\n", count(*r.TableRows, "row"))
	}
}

// showRemarks prints the notes and the first rejects, on standard error.
func (a *app) showRemarks(r *load.Receipt) {
	if len(r.Notes) > 0 {
		a.log.printf("\n")
		a.showNotes(r.Notes)
	}
	if len(r.Rejects) > 0 {
		a.log.printf("\n")
	}
	for _, reject := range r.Rejects {
		a.log.printf("Rejected line %d: %s\n", reject.Line, reasonOf(reject))
		a.log.raw(indent, reject)
	}
	if more := r.RowsRejected - int64(len(r.Rejects)); more > 0 {
		a.log.printf("and %s more.\n", number(more))
	}
}

// showNotes puts warnings last, where the eye rests.
func (a *app) showNotes(notes []report.Note) {
	for _, kind := range []struct {
		level report.Level
		label string
	}{{report.Info, "Note"}, {report.Warning, "Warning"}} {
		seen, more := map[string]int{}, 0
		for _, note := range notes {
			if note.Level != kind.level {
				continue
			}
			if seen[note.Code]++; seen[note.Code] > notesShown {
				more++
				continue
			}
			a.log.message(kind.label+": ", note.Text())
		}
		if more > 0 {
			a.log.printf("%s: %s more like these; --json lists them all.\n", kind.label, number(more))
		}
	}
}

func reasonOf(reject report.Reject) string {
	if reject.Column == "" {
		return reject.Reason
	}
	return "column " + reject.Column + ": " + reject.Reason
}

// raw prints the start of a bad row's text, if that was kept.
func (s *stream) raw(indent string, reject report.Reject) {
	const longest = 200
	if len(reject.Raw) > longest {
		reject.Raw = strings.ToValidUTF8(reject.Raw[:longest], "") + "…"
	}
	if !reject.Withheld {
		s.printf(indent+"%s\n", reject.Raw)
	}
}

// failure returns a failed receipt's error, after printing the receipt if JSON was asked for.
func (a *app) failure(r *load.Receipt) error {
	if a.json {
		a.out.json(r.In(a.voice()))
	}
	return r.ErrorDetail
}

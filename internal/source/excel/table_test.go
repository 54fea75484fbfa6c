package excel_test

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"lading/internal/infer"
	"lading/internal/load"
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/source"
	"lading/internal/source/excel"
)

const stock = "item string, count integer"

var stockRows = []string{`{"item":"mug","count":2}`, `{"item":"jug","count":3}`}

func TestFindingTheTable(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		lines   []string
		options reading.Options
		skipped int64
	}{
		"title":             {[]string{"Stock", "", "item|count", "mug|2", "", "jug|3", "|", "|"}, reading.Options{}, 3},
		"margin":            {[]string{"", "||Stock", "||item|count", "||mug|2", "||jug|3"}, reading.Options{}, 2},
		"title in a margin": {[]string{"Stock", "|item|count", "|mug|2", "|jug|3"}, reading.Options{}, 1},
		"details":           {[]string{"|Made by:|Stores", "", "|item|count", "|mug|2", "|jug|3"}, reading.Options{}, 2},
		"totals":            {[]string{"item|count", "mug|2", "jug|3", "Total|5"}, reading.Options{}, 1},
		"skip rows":         {[]string{"a|b|c", "1|2|3", "item|count", "mug|2", "jug|3"}, reading.Options{SkipRows: new(2)}, 2},
		"header row":        {[]string{"a|b", "", "1|2", "item|count", "mug|2", "jug|3"}, reading.Options{SkipRows: new(1), HeaderRow: new(3)}, 3},
		"skip footer":       {[]string{"item|count", "mug|2", "jug|3", "", "a|b|c", "end"}, reading.Options{SkipFooter: 2}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			content := book(rowsOf(c.lines...)).zipped()
			p := expect(t, content, c.options, stock, stockRows...)
			if p.RowsSkipped != c.skipped || p.Options.Sheet != "Data" {
				t.Errorf("skipped %d rows of sheet %q", p.RowsSkipped, p.Options.Sheet)
			}
			expect(t, content, p.Options, stock, stockRows...)
		})
	}
}

func TestMarginLeavesNamesAlone(t *testing.T) {
	t.Parallel()
	expect(t, book(rowsOf("Stock", "", "|item||count", "|mug|x|2", "|jug|y|3")).zipped(), reading.Options{}, "item string, column_2 string, count integer")
	expect(t, book(rowsOf("|mug|2", "|jug|3")).zipped(), reading.Options{}, "column_1 string, column_2 integer")
	expect(t, book(rowsOf("|n", "|5", "", "|7")).zipped(), reading.Options{}, "n integer", `{"n":5}`, `{"n":null}`, `{"n":7}`)
}

func manyRows(n int) string {
	lines := []string{"|item|count"}
	for i := range n {
		lines = append(lines, fmt.Sprintf("|mug|%d", i))
	}
	return rowsOf(lines...)
}

func TestCellsBesideTheTable(t *testing.T) {
	t.Parallel()
	const corner = `<row r="1048576"><c r="XFD1048576"><v>9</v></c></row>`
	p := expect(t, book(manyRows(3)+corner).zipped(), reading.Options{}, stock+", column_3 integer")
	if p.RowsLoaded != 4 || p.RowsSkipped != 1048576-5 {
		t.Errorf("loaded %d rows and skipped %d", p.RowsLoaded, p.RowsSkipped)
	}

	late := book(manyRows(200) + rowsOf("check|jug|1") + corner).zipped()
	p = expect(t, late, reading.Options{}, stock+", column_3 string, column_4 integer")
	expectNote(t, p, report.Warning, "cells_outside_table", `column_3 has 1 cell beside the table, first at A202 ("check")`)
	expect(t, late, reading.Options{Exclude: []string{"column_3", "column_4"}}, stock)

	crowded := book(manyRows(200) + rowsOf("|jug|1"+strings.Repeat("|x", 17))).zipped()
	expectError(t, crowded, reading.Options{}, reading.Limits{}, "bad_row", "cell T202")
}

func TestRejectsAreCSV(t *testing.T) {
	t.Parallel()
	content := book(rowsOf("Stock", `|item, "kind"|count`, "|mug|2", "|pot|3", "|jug, tall|many", "|cup|4")).zipped()
	p := expect(t, content, reading.Options{Types: map[string]string{"count": "integer"}, OnError: reading.Quarantine}, "item_kind string, count integer")
	if len(p.Rejects) != 1 || p.Rejects[0].Line != 5 || p.Rejects[0].Raw != `"jug, tall",many` {
		t.Errorf("rejects are %+v", p.Rejects)
	}
	if header := layoutOf(t, content, 0).Header; header != `"item, ""kind""",count` {
		t.Errorf("the header is %s", header)
	}
}

func layoutOf(t *testing.T, content []byte, budget int64) source.Layout {
	s := must(excel.Open(t.Context(), source.File{File: spooled(t, content), Limits: reading.DefaultLimits()}))
	defer s.(io.Closer).Close()
	return must(s.Read(t.Context(), &source.Pass{Rules: must(infer.NewRules(reading.Options{})), Budget: budget, Workers: 2, ChunkBytes: 100}))
}

func TestBudget(t *testing.T) {
	t.Parallel()
	rows := manyRows(2000)
	if share := layoutOf(t, book(rows).zipped(), int64(len(rows)/4)).Share; share < 0.24 || share > 0.26 {
		t.Errorf("a quarter of the sheet has a share of %v", share)
	}
	if share := layoutOf(t, book(rows).zipped(), int64(2*len(rows))).Share; share != 0 {
		t.Errorf("the whole sheet has a share of %v", share)
	}
}

func TestChoosingASheet(t *testing.T) {
	t.Parallel()
	f := excelize.NewFile()
	fill := func(sheet string, rows ...[]any) {
		must(f.NewSheet(sheet))
		for i, row := range rows {
			must(0, f.SetSheetRow(sheet, fmt.Sprintf("A%d", i+1), &row))
		}
	}
	fill("Old", []any{"old"}, []any{1})
	must(0, f.SetSheetVisible("Old", false))
	must(0, f.AddChartSheet("Plot", &excelize.Chart{Type: excelize.Line, Series: []excelize.ChartSeries{{Values: "Old!$A$2"}}}))
	fill("Read me", []any{"About"}, []any{"Counted in June"})
	fill("Stock list", []any{"item", "count"}, []any{"mug", 2}, []any{"jug", 3})
	content := must(f.WriteToBuffer()).Bytes()

	p := expect(t, content, reading.Options{}, "about string")
	expectNote(t, p, report.Warning, "other_sheets", `"Old" (hidden), "Stock list". For the table, pass --sheet 'Stock list'`)
	if p := expect(t, content, reading.Options{Sheet: "STOCK LIST"}, stock, stockRows...); p.Options.Sheet != "Stock list" {
		t.Errorf("the sheet is %q", p.Options.Sheet)
	}
	expect(t, content, reading.Options{Sheet: "Old"}, "old integer")
	expectError(t, content, reading.Options{Sheet: "New"}, reading.Limits{}, "unknown_sheet", `"Read me", "Stock list"`)
	expectError(t, content, reading.Options{Sheet: "Plot"}, reading.Limits{}, "empty_file", "chart")
	if names := must(new(load.Loader).Sheets(t.Context(), spooled(t, content))); !slices.Equal(names, []string{"Read me", "Stock list"}) {
		t.Errorf("the sheets are %q", names)
	}

	fill("Sheet1", []any{"item", "count"}, []any{"mug", 2}, []any{"jug", 3})
	expectNote(t, expect(t, must(f.WriteToBuffer()).Bytes(), reading.Options{}, stock), report.Info, "other_sheets", `"Read me"`)
	expectError(t, book(rowsOf("|", " ")).zipped(), reading.Options{}, reading.Limits{}, "empty_file", "no sheet has data")
}

func TestDamage(t *testing.T) {
	t.Parallel()
	rows := manyRows(300)
	shared := func() parts {
		return book(rows+rowsOf(`|<c t="s"><v>0</v></c>|1`)).with("xl/sharedStrings.xml", `<sst><si><t>cup</t></si>`+strings.Repeat(`<si/>`, 30000)+`</sst>`)
	}
	for name, content := range map[string][]byte{
		"cut between rows":  book("").with(sheetPath, "<worksheet><sheetData>"+rows).zipped(),
		"unbalanced":        book(rows + "<row></c></row>").zipped(),
		"checksum":          bytes.Replace(book(rows).zipped(), []byte("<v>299<"), []byte("<v>999<"), 1),
		"strings' checksum": bytes.Replace(shared().zipped(), []byte("cup"), []byte("cap"), 1),
		"no such string":    shared().with("xl/sharedStrings.xml", "<sst/>").zipped(),
		"no such style":     book(rows + rowsOf(`|mug|<c s="1"><v>45000</v></c>`)).zipped(),
		"broken styles":     book(rows).with("xl/styles.xml", "<styleSheet><cellXfs>").zipped(),
		"missing sheet":     book(rows).replace("xl/workbook.xml", `r:id="s"`, `r:id="t"`).zipped(),
		"not a number":      book(rows + rowsOf("|mug|<c><v>1,5</v></c>")).zipped(),
		"rows out of order": book(rows + `<row r="7"/>`).zipped(),
		"row past the end":  book(rows + `<row r="99999999999"/>`).zipped(),
		"column past it":    book(rows + rowsOf(`<c r="ZZZZZZZZZZZZZZZZ9"/>`)).zipped(),
		"one cell twice":    book(rows + rowsOf(`<c r="B302"><v>1</v></c>|<c r="B302"><v>2</v></c>`)).zipped(),
		"deep":              book(rows + strings.Repeat("<a>", 1000) + strings.Repeat("</a>", 1000)).zipped(),
		"cut off":           book(rows).zipped()[:9000],
	} {
		t.Run(name, func(t *testing.T) { expectError(t, content, reading.Options{}, reading.Limits{}, "damaged_file", "") })
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	const long = `<c t="s"><v>0</v></c>`
	expectLimits(t, book(strings.Repeat(rowsOf(long+"|"+long), 100)).
		with("xl/sharedStrings.xml", "<sst><si><t>"+strings.Repeat("x", 3000)+"</t></si></sst>").zipped())
}

func FuzzSheet(f *testing.F) {
	f.Add(rowsOf("Stock", "", "|item|count", `|mug|<c s="1"><v>2.5</v></c>`, `<c r="F9" t="e"><v>#N/A</v></c>`, "|Total|2"), "[h]:mm")
	f.Fuzz(func(t *testing.T, rows, format string) {
		_, err := preview(t, load.Loader{}, book(rows).styled(format+" ").merged("B4:B6").zipped(), reading.Options{})
		expectExplained(t, err)
	})
}

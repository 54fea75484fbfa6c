package excel_test

import (
	"bytes"
	"strings"
	"testing"

	"lading/internal/reading"
	"lading/internal/source/excel/ods"
)

// spreadsheet returns an .ods file's parts, with one sheet of these rows. The reader ignores
// prefixes, so they are left out.
func spreadsheet(styles string, rows ...string) parts {
	return parts{
		"mimetype": "application/vnd.oasis.opendocument.spreadsheet",
		"content.xml": `<document-content><automatic-styles>` + styles + `</automatic-styles><body><spreadsheet>` +
			`<table name="Data">` + strings.Join(rows, "") + `</table></spreadsheet></body></document-content>`,
	}
}

// odsRow makes a row of texts, and of cells that are given as XML.
func odsRow(attributes string, cells ...string) string {
	row := "<table-row " + attributes + ">"
	for _, text := range cells {
		if !strings.HasPrefix(text, "<") {
			text = `<table-cell value-type="string"><p>` + text + `</p></table-cell>`
		}
		row += text
	}
	return row + "</table-row>"
}

func odsNumber(n string) string { return `<table-cell value-type="float" value="` + n + `"/>` }

func TestOpenDocumentCells(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ cell, typ, want, warning string }{
		{`value-type="percentage" value="0.125"><p>12.5%</p>`, "decimal(18,3)", `0.125`, ""},
		{`value-type="currency" currency="EUR" value="1.2E3"><p>1.200 €</p>`, "integer", `1200`, ""},
		{`value-type="date" date-value="2024-02-29"><p>29.02.24</p>`, "date", `"2024-02-29"`, ""},
		{`value-type="date" date-value="2024-02-29T06:30:00.25">`, "timestamp", `"2024-02-29T06:30:00.25"`, ""},
		{`value-type="time" time-value="PT06H30M00S">`, "time", `"06:30:00"`, ""},
		{`value-type="time" time-value="P1DT12H">`, "string", `"36:00:00"`, "long_durations"},
		{`value-type="time" time-value="-PT01H30M00S">`, "string", `"-01:30:00"`, "long_durations"},
		{`value-type="boolean" boolean-value="true"><p>WAHR</p>`, "boolean", `true`, ""},
		{`value-type="string" string-value="kept"><p>shown</p>`, "string", `"kept"`, ""},
		{`><p>a<s c="2"/><span>b<s/><a>c</a></span><tab/>d<line-break/>e</p><p/><p>f</p>`, "string",
			`"a  b c\td\ne\n\nf"`, ""},
		{`><annotation><p>ask</p></annotation><p>a<annotation><p>why</p></annotation></p>`, "string", `"a"`, ""},
		{`><frame><table name="x"><table-row/></table></frame><p>a</p>`, "string", `"a"`, ""},
		{`formula="of:=1/0" value-type="string" string-value="" x:value-type="error"><p>#DIV/0!</p>`, "string",
			`null`, "error_cells"},
		{`formula="of:=1/0" value-type="float" value="0"><p>#DIV/0!</p>`, "string", `null`, "error_cells"},
		{`formula="of:=TRUE()" value-type="float" value="1"><p>TRUE</p>`, "boolean", `true`, ""},
		{`formula="of:=2-1" value-type="float" value="1"><p>1</p>`, "integer", `1`, ""},
		{`formula="of:=1+1">`, "string", `null`, "unsaved_formulas"},
		{`formula="of:=T(1)"><p/>`, "string", `null`, ""},
	} {
		t.Run(c.cell, func(t *testing.T) {
			t.Parallel()
			content := spreadsheet("", odsRow("", "v", "item"),
				odsRow("", "<table-cell "+c.cell+"</table-cell>", "mug")).zipped()
			p := expect(t, content, reading.Options{HeaderRow: new(1)}, "v "+c.typ+", item string", `{"v":`+c.want+
				`,"item":"mug"}`)
			expectWarning(t, p, c.warning, "A2")
		})
	}
}

func TestOpenDocumentRepeatsAndGroups(t *testing.T) {
	t.Parallel()
	const styles = `<number-style name="N"><number min-integer-digits="3"/></number-style>` +
		`<style name="padded" family="table-cell" data-style-name="N"/>` +
		`<style name="heir" family="table-cell" parent-style-name="padded"/>`
	const gap = `<table-cell number-columns-repeated="2"/>`
	content := spreadsheet(styles,
		`<table-columns><table-column number-columns-repeated="3"/></table-columns>`,
		`<table-column default-cell-style-name="heir"/>`,
		`<table-header-rows>`+odsRow("", gap, "n", "code")+`</table-header-rows><table-row-group><table-row-group>`,
		odsRow(`number-rows-repeated="2"`, gap,
			`<table-cell value-type="float" value="7" number-columns-repeated="2"/>`),
		`</table-row-group>`+odsRow(`number-rows-repeated="3"`, gap)+`</table-row-group>`,
		odsRow("", `<table-cell number-columns-spanned="2"/><covered-table-cell/>`, odsNumber("8"), odsNumber("9")),
		odsRow(`number-rows-repeated="16777000"`, `<table-cell number-columns-repeated="16384"/>`)).zipped()
	p := expect(t, content, reading.Options{}, "n integer, code string",
		`{"n":7,"code":"007"}`, `{"n":7,"code":"007"}`, `{"n":8,"code":"009"}`)
	if p.RowsSkipped != 3 {
		t.Errorf("skipped %d rows", p.RowsSkipped)
	}
}

func TestOpenDocumentRefusals(t *testing.T) {
	t.Parallel()
	rows := odsRow("", "v") + odsRow("", odsNumber("123"))
	for name, content := range map[string][]byte{
		"checksum": bytes.Replace(spreadsheet("", rows).zipped(), []byte(`"123"`), []byte(`"321"`), 1),
		"no end": spreadsheet("", rows).replace("content.xml", "</spreadsheet></body></document-content>", "").
			zipped(),
		"unbalanced":   spreadsheet("", rows, "<table-row></p></table-row>").zipped(),
		"not a number": spreadsheet("", rows, odsRow("", odsNumber("1,5"))).zipped(),
		"not a count":  spreadsheet("", rows, odsRow(`number-rows-repeated="-1"`, "a")).zipped(),
		"far row":      spreadsheet("", rows, odsRow(`number-rows-repeated="2000000000"`), odsRow("", "a")).zipped(),
		"far column":   spreadsheet("", odsRow("", `<table-cell number-columns-repeated="2000000000"/>`, "a")).zipped(),
	} {
		t.Run(name, func(t *testing.T) { expectError(t, content, reading.Options{}, reading.Limits{}, "damaged_file", "") })
	}
	locked := spreadsheet("").
		with("META-INF/manifest.xml", `<manifest><file-entry><m:encryption-data/></file-entry></manifest>`)
	expectError(t, locked.with("content.xml", "\x8f\x02").zipped(), reading.Options{}, reading.Limits{},
		"unsupported_format", "password")

	full := odsRow(`number-rows-repeated="1000000"`,
		`<table-cell value-type="float" value="1" number-columns-repeated="9000"/>`)
	expectError(t, spreadsheet("", full).zipped(), reading.Options{}, reading.Limits{}, "limit_exceeded",
		"--max-expansion")
	crowded := spreadsheet("").
		replace("content.xml", "<spreadsheet>", "<spreadsheet>"+strings.Repeat("<table/>", 70_000))
	expectError(t, crowded.zipped(), reading.Options{}, reading.Limits{}, "limit_exceeded", "sheets")
	const spaced = `a<s c="3000"/>b`
	expectLimits(t, spreadsheet("", odsRow(`number-rows-repeated="50"`, spaced, spaced)).zipped())
}

func TestOpenDocumentDollarWithoutASymbol(t *testing.T) {
	t.Parallel()
	const styles = `<currency-style name="N"><currency-symbol/><number/></currency-style>` +
		`<style name="plain" family="table-cell" data-style-name="N"/>`
	content := spreadsheet(styles, odsRow("", "price"),
		odsRow("", `<table-cell style-name="plain" value-type="currency" value="2"/>`),
		odsRow("", `<table-cell currency="EUR" value-type="currency" value="3"/>`)).zipped()
	expectWarning(t, expect(t, content, reading.Options{}, "price integer"), "mixed_currencies", `"$" at A2`)
}

func TestSmallFilesThatStandForManyCells(t *testing.T) {
	t.Parallel()
	limits := reading.DefaultLimits()
	limits.Expansion, limits.ExpansionAllowance = 10, 100_000
	header := odsRow("", `<table-cell number-columns-repeated="50"><p>name</p></table-cell>`)
	nulls := spreadsheet("", header, odsRow(`number-rows-repeated="1000"`, odsNumber("2"), odsNumber("3")))
	expectError(t, nulls.zipped(), reading.Options{}, limits, "limit_exceeded", "--max-expansion")

	// Each sheet is within the limit, and blank once it is trimmed.
	spaces := strings.Repeat(odsRow("", ` <s c="60000"/>`)+`</table><table name="More">`, 3)
	expectError(t, spreadsheet("", spaces, header).zipped(), reading.Options{}, limits, "limit_exceeded",
		"--max-expansion")
}

func FuzzOpenDocument(f *testing.F) {
	f.Add(`<number-style name="N"><number min-integer-digits="5">`+
		`<embedded-text position="2">-</embedded-text></number>`+
		`<map condition="value()&lt;9" apply-style-name="M"/></number-style>`+
		`<style name="s" family="table-cell" data-style-name="N"/>`+
		`<currency-style name="M"><currency-symbol language="en" country="AU">$</currency-symbol>`+
		`<number/></currency-style>`,
		`<table-column default-cell-style-name="s"/><!-- <table> --><table-rows>`+odsRow("", "a", `b<s c="2"/>c`)+
			odsRow("", `<table-cell number-rows-spanned="3" value-type="time" time-value="PT1H"/>`, odsNumber("1"))+
			odsRow(`number-rows-repeated="2"`, `<covered-table-cell/>`, odsNumber("2.5"))+`</table-rows>`)
	f.Fuzz(func(t *testing.T, styles, rows string) {
		expectExplained(t, scanAll(t, ods.Open, spreadsheet(styles, rows).zipped()))
	})
}

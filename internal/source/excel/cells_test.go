package excel_test

import (
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/testenv"
)

func TestNumbersAndTheirFormats(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ format, stored, typ, want, warning string }{
		{"General", "0.30000000000000004", "decimal(18,1)", `0.3`, ""},
		{"General", "1.1000000000000001E-3", "decimal(18,4)", `0.0011`, ""},
		{"General", "0.33333333333333331", "float", `0.333333333333333`, ""},
		{"General", "12.0", "integer", `12`, ""},
		{"General", "-0", "integer", `0`, ""},
		{"General", "1E+15", "integer", `1000000000000000`, ""},
		{"General", "4E+30", "float", `4e+30`, ""},
		{"General", "1234567890123456789", "integer", `1234567890123460000`, "rounded_integers"},
		{"0.0%", "0.125", "decimal(18,3)", `0.125`, ""},
		{"0.00E+00", "1250", "integer", `1250`, ""},
		{`#,##0.00 "days"`, "45000", "integer", `45000`, ""},
		{`0 \d\a\y\s`, "45000", "integer", `45000`, ""},
		{`[Red]General\ "yd"`, "45000", "integer", `45000`, ""},
		{`_-* #,##0\ [$DKK-406]_-;\-* #,##0`, "45000", "integer", `45000`, ""},
		{`"yes";;"no"`, "45000", "integer", `45000`, ""},
		{`00.00`, "7", "integer", `7`, ""},
		{"@", "45000", "integer", `45000`, ""},
		{"00000", "501", "string", `"00501"`, ""},
		{"00000", "97205", "string", `"97205"`, ""},
		{"000", "12345", "string", `"12345"`, ""},
		{"00000", "1.5", "decimal(18,1)", `1.5`, ""},
		{`00000\-0000`, "21160001", "string", `"02116-0001"`, ""},
		{`000-00-0000`, "1234567", "string", `"001-23-4567"`, ""},
		{`\(000\)\ 000\-0000`, "551234567", "string", `"(055) 123-4567"`, ""},
		{`[<=99999]00000;00000\-0000`, "2139", "string", `"02139"`, ""},
		{`[<=99999]00000;00000\-0000`, "21391234", "string", `"02139-1234"`, ""},
		{`[>99999]00000\-0000;00000`, "2139", "string", `"02139"`, ""},
		{`[<=999]000;[<=9999]000\-00;000\-0000`, "1234", "string", `"012-34"`, ""},
		{`[<=999]000;[<=9999]000\-00;000\-0000`, "600001", "string", `"060-0001"`, ""},
		{`[=0]"none";00000`, "501", "string", `"00501"`, ""},
		{`0#" "##" "##" "##" "##`, "123456789", "string", `"01 23 45 67 89"`, ""},
		{`[<=9999999]###\-####;\(###\)\ ###\-####`, "5551234567", "integer", `5551234567`, ""},
		{`[>=1000000]#\ ###\ ##0;[>=1000]#\ ##0;0`, "45000", "integer", `45000`, ""},
		{`[>=1000]0.0,"k";0`, "450", "integer", `450`, ""},
		{"#14", "45351", "date", `"2024-02-29"`, ""},
		{"#14", "45351.5", "timestamp", `"2024-02-29T12:00:00"`, ""},
		{"#14", "45351.999999999", "date", `"2024-03-01"`, ""},
		{"#14", "59", "date", `"1900-02-28"`, ""},
		{"#14", "60", "string", `"1900-02-29"`, "impossible_dates"},
		{"#14", "61", "date", `"1900-03-01"`, ""},
		{"#14", "0", "string", `"1900-01-00"`, "impossible_dates"},
		{"#14", "-1.25", "timestamp", `"1899-12-28T18:00:00"`, "early_dates"},
		{"#14", "2958465", "date", `"9999-12-31"`, ""},
		{"#14", "20240229", "integer", `20240229`, "dates_out_of_range"},
		{"#22", "45351", "timestamp", `"2024-02-29T00:00:00"`, ""},
		{"#31", "45351", "date", `"2024-02-29"`, ""},
		{"#55", "0.25", "time", `"06:00:00"`, ""},
		{"#71", "45351", "date", `"2024-02-29"`, ""},
		{`[$-F800]dddd\,\ mmmm\ dd\,\ yyyy`, "45351", "date", `"2024-02-29"`, ""},
		{`[$-411]ggge"年"m"月"d"日";@`, "45351", "date", `"2024-02-29"`, ""},
		{`DD.MM.YYYY`, "45351", "date", `"2024-02-29"`, ""},
		{`mmm`, "45351", "date", `"2024-02-29"`, ""},
		{`yyyy\-mm\-dd"T"hh:mm:ss.000`, "45351.50000142", "timestamp", `"2024-02-29T12:00:00.123"`, ""},
		{`[$-409]h:mm\ AM/PM;@`, "0.75", "time", `"18:00:00"`, ""},
		{"mm:ss.0", "0.0010474537", "time", `"00:01:30.5"`, ""},
		{"h:mm", "0", "time", `"00:00:00"`, ""},
		{"h:mm", "45351.25", "timestamp", `"2024-02-29T06:00:00"`, ""},
		{"h:mm", "1", "string", `"24:00:00"`, "long_durations"},
		{"[h]:mm", "0.5", "time", `"12:00:00"`, ""},
		{"[h]:mm", "1.5", "string", `"36:00:00"`, "long_durations"},
		{"#46", "-0.0625", "string", `"-01:30:00"`, "long_durations"},
	} {
		t.Run(c.format+" "+c.stored, func(t *testing.T) {
			content := book(rowsOf("v", `<c s="1"><v>`+c.stored+`</v></c>`)).styled(c.format).zipped()
			p := expect(t, content, reading.Options{}, "v "+c.typ, `{"v":`+c.want+`}`)
			expectWarning(t, p, c.warning, "A2")
		})
	}
}

func TestMixedCurrencies(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ first, second, want string }{
		{`"$"#,##0.00`, `#,##0.00\ "€"`, `"$" at A2, "€" at A3`},
		{`[$£-809]#,##0.00`, `#,##0\ [$SEK]`, `"£" at A2, "SEK" at A3`},
		{`#,##0\ [$kr.-406]`, `#,##0\ [$kr-41D]`, `"DKK" at A2, "SEK" at A3`},
		{`$#,##0_);($#,##0)`, `0.00\ \z\ł`, `"$" at A2, "zł" at A3`},
		{`_("$"* #,##0.00_);_("$"* \(#,##0.00\)`, `[$USD]\ 0`, ""},
		{`[$€-407]0.00`, `0.00\ [$€-40C]`, ""},
		{`"$"0.00`, `0.00`, ""},
		{`0 "pcs"`, `0 "kg"`, ""},
	} {
		content := book(rowsOf("v", `<c s="1"><v>5</v></c>`, `<c s="2"><v>6</v></c>`)).styled(c.first).
			replace("xl/styles.xml", "</numFmts>", `<numFmt numFmtId="165" formatCode="`+html.EscapeString(c.second)+
				`"/></numFmts>`).
			replace("xl/styles.xml", "</cellXfs>", `<xf numFmtId="165"/></cellXfs>`).zipped()
		if p := expect(t, content, reading.Options{}, "v integer"); c.want == "" {
			expectWarning(t, p, "", "")
		} else {
			expectWarning(t, p, "mixed_currencies", c.want)
		}
	}
}

func TestDatesFrom1904(t *testing.T) {
	t.Parallel()
	content := book(rowsOf("v", `<c s="1"><v>0</v></c>`, `<c s="1"><v>60</v></c>`)).styled("#14").
		replace("xl/workbook.xml", "<workbookPr", `<workbookPr date1904="true"`).zipped()
	expect(t, content, reading.Options{}, "v date", `{"v":"1904-01-01"}`, `{"v":"1904-03-01"}`)
}

func TestBareSerialsFrom1904(t *testing.T) {
	t.Parallel()
	content := book(rowsOf("date", "43860", `<c s="1"><v>43860</v></c>`, "0", "60")).styled("#14").
		replace("xl/workbook.xml", "<workbookPr", `<workbookPr date1904="true"`).zipped()
	p := expect(t, content, reading.Options{Types: map[string]string{"date": "excel_date"}}, "date date",
		`{"date":"2024-01-31"}`, `{"date":"2024-01-31"}`, `{"date":"1904-01-01"}`, `{"date":"1904-03-01"}`)
	expectNote(t, p, report.Info, "serial_from_1904", "43860")

	content = book(rowsOf("date", "43860")).
		replace("xl/workbook.xml", "<workbookPr", `<workbookPr date1904="true"`).zipped()
	expectNote(t, expect(t, content, reading.Options{}, "date integer"), report.Info, "counted_time", "2024-01-31")
}

func TestOtherKindsOfCell(t *testing.T) {
	t.Parallel()
	const shared = `<sst><si><t xml:space="preserve"> pad </t></si>` +
		`<si><r><rPr><b/></rPr><t>東</t></r> <r><t>京</t></r><rPh sb="0" eb="2"><t>トウキョウ</t></rPh><phoneticPr/></si></sst>`
	for _, c := range []struct{ cell, typ, want string }{
		{`<c t="s"><v>0</v></c>`, "string", `"pad"`},
		{`<c t="s"><v>1</v></c>`, "string", `"東京"`},
		{`<c t="b"><v>1</v></c>`, "boolean", `true`},
		{`<c t="str"><f>A1</f><v>a &amp; <![CDATA[b]]></v></c>`, "string", `"a & b"`},
		{`<c t="inlineStr"><is><t>a_x000D_b_x005F_x0041__xD83D__xDE00__xD83D_</t></is></c>`, "string", `"a\rb_x0041_😀_xD83D_"`},
		{`<c t="inlineStr"><is><t>31/01/2024</t></is></c>`, "date", `"2024-01-31"`},
		{`<c t="d" s="1"><v>2024-02-29T00:00:00Z</v></c>`, "date", `"2024-02-29"`},
		{`<c t="d" s="1"><v>2024-02-29T13:29:59.9999998</v></c>`, "timestamp", `"2024-02-29T13:30:00"`},
		{`<c t="d"><v>06:30:00.000</v></c>`, "time", `"06:30:00"`},
		{`<c t="d"><v>PT6H30M</v></c>`, "time", `"06:30:00"`},
	} {
		content := book(rowsOf("v", c.cell)).styled("#14").with("xl/sharedStrings.xml", shared).zipped()
		expect(t, content, reading.Options{}, "v "+c.typ, `{"v":`+c.want+`}`)
	}
	expect(t, book(rowsOf("v", " pad ")).zipped(), reading.Options{NoTrim: true}, "v string", `{"v":" pad "}`)
}

func TestErrorsAndFormulas(t *testing.T) {
	t.Parallel()
	const failed, unsaved = `<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`, `<c><f>1+1</f><v/></c>`
	content := book(rowsOf("Item|Per Box", "a|3", "b|"+failed, unsaved+"|"+failed, `c|<c t="str"><f>""</f><v></v></c>`)).zipped()
	p := expect(t, content, reading.Options{}, "item string, per_box integer",
		`{"item":"a","per_box":3}`, `{"item":"b","per_box":null}`, `{"item":null,"per_box":null}`, `{"item":"c","per_box":null}`)
	expectNote(t, p, report.Warning, "error_cells", `per_box has 2 cells with an error, first at B3 ("#DIV/0!")`)
	expectNote(t, p, report.Warning, "unsaved_formulas", "item has 1 cell")
	if p := expect(t, content, reading.Options{Exclude: []string{"per_box"}}, "item string"); len(p.Warnings()) != 1 {
		t.Errorf("warnings: %v", p.Warnings())
	}

	for result, warnings := range map[string]int{"0": 1, "5": 0} {
		content := book(rowsOf("v", `<c><f>1+1</f><v>0</v></c>`, `<c><f>2+3</f><v>`+result+`</v></c>`)).
			replace("xl/workbook.xml", "</sheets>", `</sheets><calcPr fullCalcOnLoad="1"/>`).zipped()
		if p := expect(t, content, reading.Options{}, "v integer"); len(p.Warnings()) != warnings {
			t.Errorf("with a result of %s, warnings: %v", result, p.Warnings())
		}
	}
}

func TestStrictPrefixedXML(t *testing.T) {
	t.Parallel()
	content := book("").with(sheetPath, "\uFEFF"+`<?xml version="1.0"?><x:worksheet xmlns:x="http://purl.oclc.org/ooxml/spreadsheetml/main"><x:sheetData>
		<x:row><x:c t="str"><x:v>a</x:v></x:c><x:c t="str"><x:v>b</x:v></x:c></x:row>
		<x:row r="2"><x:c r="B2"><x:v> 7 </x:v></x:c><x:c r="A2"><x:v>6</x:v></x:c></x:row></x:sheetData></x:worksheet>`)
	content.replace("xl/_rels/workbook.xml.rels", linkTypes, "http://purl.oclc.org/ooxml/officeDocument/relationships")
	content.replace("xl/_rels/workbook.xml.rels", `"worksheets/`, `"/XL/worksheets/`)
	expect(t, content.zipped(), reading.Options{}, "a integer, b integer", `{"a":6,"b":7}`)
}

func TestWorkbooksOfOpenpyxl(t *testing.T) {
	t.Parallel()
	const script = `
import sys, datetime as dt, openpyxl
from openpyxl.utils.datetime import CALENDAR_MAC_1904
book = openpyxl.Workbook()
book.iso_dates = "iso" in sys.argv[2]
if "1904" in sys.argv[2]: book.epoch = CALENDAR_MAC_1904
book.active.append(["day", "at", "clock", "took", "ok", "sum"])
book.active.append([dt.date(2024, 2, 29), dt.datetime(1999, 12, 31, 23, 59, 59, 250000), dt.time(6, 5), dt.timedelta(minutes=90), False, 0.1 + 0.2])
book.save(sys.argv[1])`
	for style := range strings.FieldsSeq("1900 1904 iso") {
		path := filepath.Join(t.TempDir(), "made.xlsx")
		if out, err := exec.Command(testenv.Python(t), "-c", script, path, style).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		expect(t, must(os.ReadFile(path)), reading.Options{}, "day date, at timestamp, clock time, took time, ok boolean, sum decimal(18,1)",
			`{"day":"2024-02-29","at":"1999-12-31T23:59:59.25","clock":"06:05:00","took":"01:30:00","ok":false,"sum":0.3}`)
	}
}

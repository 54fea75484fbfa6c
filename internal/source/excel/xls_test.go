package excel_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/source/excel/xls"
)

// record spells a record of an .xls file. An int takes two bytes, and a string is given as it is stored.
func record(id uint16, fields ...any) string {
	var data []byte
	for _, field := range fields {
		switch field := field.(type) {
		case int:
			data = binary.LittleEndian.AppendUint16(data, uint16(field))
		case string:
			data = append(data, field...)
		default:
			data = must(binary.Append(data, binary.LittleEndian, field))
		}
	}
	return string(must(binary.Append(nil, binary.LittleEndian, []uint16{id, uint16(len(data))}))) + string(data)
}

func wide(text string) []uint16 { return utf16.Encode([]rune(text)) }

const (
	biff5, biff8 = 0x0500, 0x0600
	endRecord    = "\x0a\x00\x00\x00"
)

// legacy returns the stream of a workbook with one sheet. Style 1 is a date.
func legacy(version int, shared string, cells ...string) []byte {
	name := "\x04Data"
	if version == biff8 {
		name = "\x04\x00Data"
	}
	head := record(0x809, version, 5) + record(0xE0, 0, 0) + record(0xE0, 0, 14) + shared
	start := len(head + record(0x85, uint32(0), 0, name) + endRecord)
	return []byte(head + record(0x85, uint32(start), 0, name) + endRecord +
		record(0x809, version, 0x10) + strings.Join(cells, "") + endRecord)
}

func label8(row, column int, text string) string {
	return record(0x204, row, column, 0, len(wide(text)), "\x01", wide(text))
}

func label5(row, column int, stored string) string {
	return record(0x204, row, column, 0, len(stored), stored)
}

func numberAt(row, column int, n float64) string { return record(0x203, row, column, 0, n) }

// formulaAt is a formula in A2 whose result is not a number.
func formulaAt(kind, value int, flags int) string {
	return record(0x06, 1, 0, 0, kind, value, 0, 0xFFFF, flags, uint32(0), 0)
}

func TestLegacyCells(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ cell, typ, want, warning string }{
		"float":            {numberAt(1, 0, 0.1+math.Nextafter(0.2, 1)), "decimal(18,1)", `0.3`, ""},
		"long integer":     {numberAt(1, 0, 1234567890123456), "integer", `1234567890123460`, "rounded_integers"},
		"RK integer":       {record(0x27E, 1, 0, 0, int32(-7<<2|2)), "integer", `-7`, ""},
		"RK hundredths":    {record(0x27E, 1, 0, 0, int32(-1999<<2|3)), "decimal(18,2)", `-19.99`, ""},
		"RK float":         {record(0x27E, 1, 0, 0, uint32(0x3FF80000)), "decimal(18,1)", `1.5`, ""},
		"RK float / 100":   {record(0x27E, 1, 0, 0, uint32(0x3FF80001)), "decimal(18,3)", `0.015`, ""},
		"date":             {record(0x27E, 1, 0, 1, int32(45351<<2|2)), "date", `"2024-02-29"`, ""},
		"boolean":          {record(0x205, 1, 0, 0, "\x01\x00"), "boolean", `true`, ""},
		"error":            {record(0x205, 1, 0, 0, "\x2A\x01"), "string", `null`, "error_cells"},
		"rich text":        {record(0xD6, 1, 0, 0, 2, "\x00n\xe9", 1, 0, 0), "string", `"né"`, ""},
		"formula's number": {record(0x06, 1, 0, 1, 45351.0, 0, uint32(0), 0), "date", `"2024-02-29"`, ""},
		"formula's zero":   {record(0x06, 1, 0, 0, 0.0, 2, uint32(0), 0), "integer", `0`, "zero_formulas"},
		"formula's truth":  {formulaAt(1, 1, 0), "boolean", `true`, ""},
		"formula's error":  {formulaAt(2, 7, 0), "string", `null`, "error_cells"},
		"unworked formula": {formulaAt(3, 0, 0), "string", `null`, "unsaved_formulas"},
		"formula's text": {
			formulaAt(0, 0, 8) + record(0x4BC, 0, 0, 0, 0) + record(0x207, 4, "\x00ab") +
				record(0x3C, "\x01", wide("ÿž")),
			"string", `"abÿž"`, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			content := legacy(biff8, "", label8(0, 0, "v"), label8(0, 1, "item"), c.cell, label8(1, 1, "mug"))
			p := expect(t, content, reading.Options{HeaderRow: new(1)}, "v "+c.typ+", item string", `{"v":`+c.want+
				`,"item":"mug"}`)
			expectWarning(t, p, c.warning, "A2")
		})
	}
}

func TestLegacyRowsInAnyOrder(t *testing.T) {
	t.Parallel()
	chart := record(0x809, biff8, 0x20) + numberAt(1, 1, 99) + endRecord
	content := legacy(biff8, "", label8(2, 0, "jug"), label8(0, 0, "item"), label8(1, 0, "mug"), chart,
		numberAt(1, 1, 2), numberAt(2, 1, 3), label8(0, 1, "count"))
	expectWarning(t, expect(t, content, reading.Options{}, stock, stockRows...), "", "")

	content = legacy(biff8, "", label8(0, 0, "item"), label8(0, 1, "count"), label8(1, 0, "mug"), numberAt(1, 1, 9),
		label8(2, 0, "jug"), numberAt(2, 1, 3), numberAt(1, 1, 2), numberAt(2, 1, 3))
	expectWarning(t, expect(t, content, reading.Options{}, stock, stockRows...), "overwritten_cells", "1 cell")
}

func TestLegacyRunOfNumbersFrom1904(t *testing.T) {
	t.Parallel()
	content := legacy(biff8, record(0x22, 1), label8(0, 0, "n"), label8(0, 1, "day"), label8(0, 2, "m"),
		record(0xBD, 1, 0, 0, int32(5<<2|2), 1, int32(60<<2|2), 0, int32(250<<2|3), 2))
	expect(t, content, reading.Options{}, "n integer, day date, m decimal(18,1)", `{"n":5,"day":"1904-03-01","m":2.5}`)
}

func TestLegacyStringsAcrossRecords(t *testing.T) {
	t.Parallel()
	face := wide("😀")
	table := record(0xFC, uint32(9), uint32(9), 1, "\x00v", 5, "\x00ab") + // the count is too high
		record(0x3C, "\x01", wide("ж"), face[:1]) + record(0x3C, "\x01", face[1:]) +
		record(0x3C, 2, "\x0C", 2, uint32(3)) + record(0x3C, "\x00cd", "runs") + record(0x3C, "runs", "ex") +
		record(0x3C, "t", 1, "\x00\xe9")
	var cells []string
	for i := range 4 {
		cells = append(cells, record(0xFD, i, 0, 0, uint32(i)))
	}
	expect(t, legacy(biff8, table, cells...), reading.Options{}, "v string", `{"v":"abж😀"}`, `{"v":"cd"}`, `{"v":"é"}`)
}

func TestLegacyCodePages(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		page                            int
		stored, encoding, want, warning string
	}{
		{1251, "\xd7\xe0\xe9", "", "Чай", ""},
		{932, "\x93\x8c\x8b\x9e", "", "東京", ""},
		{32768, "caf\x8e", "", "café", ""},
		{0, "caf\xe9", "", "café", "doubtful_text"},
		{0, "café", "", "café", ""},
		{932, "a\x93", "", "a\uFFFD", "doubtful_text"},
		{1252, "\xd7\xe0\xe9", "windows-1251", "Чай", ""},
	} {
		content := legacy(biff5, record(0x42, c.page), label5(0, 0, "v"), label5(1, 0, c.stored))
		p := expect(t, content, reading.Options{Encoding: c.encoding}, "v string", `{"v":"`+c.want+`"}`)
		expectWarning(t, p, c.warning, "--encoding")
	}
}

func TestLegacySheetsWithNoWorkbook(t *testing.T) {
	t.Parallel()
	header := label5(0, 0, "item") + label5(0, 1, "day") + label5(1, 0, "mug")
	for name, content := range map[string]string{
		"script": record(0x809, 0, 0x10, 0, 0) + header + label5(1, 1, "2024-02-29"),
		"BIFF2": record(0x009, 2, 0x10) + record(0x1E, "\x07General") + record(0x1E, "\x06m/d/yy") +
			record(4, 0, 0, "\x00\x00\x00\x04item") + record(4, 0, 1, "\x00\x00\x00\x03day") +
			record(6, 1, 0, "\x00\x00\x00", 0, 0, 0, 0xFFFF, 0) + record(7, "\x03mug") +
			record(2, 1, 1, "\x00\x01\x00", 45351),
		"BIFF3": record(0x209, 0, 0x10, 0) + record(0x1E, "\x01d") + record(0x243, 0) + header + numberAt(1, 1, 45351),
		"BIFF4": record(0x409, 0, 0x10, 0) + record(0x41E, 9, "\x01d") + record(0x443, 0) + header +
			record(0x406, 1, 1, 0, 45351.0, 0, 0),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expect(t, []byte(content+endRecord), reading.Options{}, "item string, day date",
				`{"item":"mug","day":"2024-02-29"}`)
			expectError(t, []byte(content), reading.Options{}, reading.Limits{}, "damaged_file", "cut off")
		})
	}
}

func TestLegacySheetThatIsFull(t *testing.T) {
	t.Parallel()
	content := legacy(biff8, "", label8(0, 0, "item"), label8(0, 1, "count"), label8(1, 0, "mug"), numberAt(1, 1, 2),
		label8(65535, 0, "jug"), numberAt(65535, 1, 3))
	expectNote(t, expect(t, content, reading.Options{}, stock, stockRows...), report.Warning, "sheet_full", "65536")
}

func TestLegacyRefusals(t *testing.T) {
	t.Parallel()
	whole := legacy(biff8, "", label8(0, 0, "v"), numberAt(1, 0, 5))
	for name, content := range map[string][]byte{
		"no end":         whole[:len(whole)-4],
		"cut in a cell":  whole[:len(whole)-9],
		"no sheet":       whole[:bytes.LastIndex(whole, []byte("\x09\x08"))],
		"short record":   legacy(biff8, "", record(0x203, 0, 0, 0, 1)),
		"short text":     legacy(biff8, "", record(0x204, 0, 0, 0, 9, "\x00abc")),
		"no such string": legacy(biff8, "", record(0xFD, 0, 0, 0, uint32(0))),
		"no result":      legacy(biff8, "", formulaAt(0, 0, 0), numberAt(1, 1, 5)),
		"far column":     legacy(biff8, "", numberAt(0, 60000, 5)),
	} {
		t.Run(name, func(t *testing.T) { expectError(t, content, reading.Options{}, reading.Limits{}, "damaged_file", "") })
	}
	locked := legacy(biff8, record(0x2F, 1, 1, 1), label8(0, 0, "v"))
	expectError(t, locked, reading.Options{}, reading.Limits{}, "unsupported_format", "password")

	long := record(0xFC, uint32(1), uint32(1), 3000, "\x00"+strings.Repeat("x", 3000))
	var cells []string
	for i := range 100 {
		cells = append(cells, record(0xFD, i/2, i%2, 0, uint32(0)))
	}
	expectLimits(t, legacy(biff8, long, cells...))
}

func FuzzLegacy(f *testing.F) {
	table := record(0xFC, uint32(1), uint32(1), 3, "\x0C", 1, uint32(1), "a") +
		record(0x3C, "\x01", wide("bc"), "runsx")
	cells := []string{
		record(0xFD, 0, 0, 0, uint32(0)), label8(0, 1, "day"), formulaAt(0, 0, 0), record(0x207, 1, "\x00a"),
		record(0xBD, 2, 1, 1, int32(5<<2|2), 0, int32(7), 2), record(0xE5, 1, 1, 2, 0, 0), record(0x205, 3, 0, 0, 263),
	}
	f.Add(legacy(biff8, table+record(0x41E, 14, 3, "\x00000"), cells...))
	f.Add(legacy(biff5, record(0x42, 932), slices.Concat(cells[4:], []string{label5(0, 0, "\x93\x8c")})...))
	f.Add([]byte(record(9, 2, 0x10) + record(4, 0, 0, "\x00\x00\x00\x01a") + record(2, 1, 0, "\x00\x01\x00", 7) +
		endRecord))
	f.Add(saved(f, "kinds.xls"))
	f.Fuzz(func(t *testing.T, content []byte) {
		expectExplained(t, scanAll(t, xls.Open, content))
	})
}

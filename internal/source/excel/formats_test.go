package excel_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"lading/internal/load"
	"lading/internal/reading"
	"lading/internal/report"
)

// saved reads a file that testdata/make.py made.
func saved(t testing.TB, name string) []byte {
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestOneWorkbookInEachFormat(t *testing.T) {
	t.Parallel()
	for _, format := range []string{reading.Excel, reading.XLS, reading.ODS} {
		plain := saved(t, "kinds."+format)
		var gzipped bytes.Buffer
		w := gzip.NewWriter(&gzipped)
		must(w.Write(plain))
		must(0, w.Close())
		for packing, content := range map[string][]byte{
			"plain": plain, "gzip": gzipped.Bytes(), "zip": parts{"in/kinds": string(plain)}.zipped(),
		} {
			t.Run(format+" "+packing, func(t *testing.T) {
				t.Parallel()
				expectKinds(t, content, format)
			})
		}
	}
}

func expectKinds(t *testing.T, content []byte, format string) {
	p := expect(t, content, reading.Options{},
		"team string, fee integer, player string, zip string, joined date, at timestamp, lap time, paid boolean, "+
			"cost decimal(18,2), share decimal(18,3)",
		`{"team":"Röd","fee":40,"player":"Ida  K\nB","zip":"02139-1234","joined":"2024-02-29",`+
			`"at":"2024-02-29T06:30:00","lap":"00:01:30","paid":true,"cost":18.25,"share":0.125}`,
		`{"team":"Röd","fee":null,"player":"東京","zip":"02139","joined":"1999-12-31","at":"2024-03-01T00:00:00",`+
			`"lap":"12:00:00","paid":false,"cost":1500.00,"share":null}`,
		`{"team":"Blue","fee":25,"player":"Wen!","zip":"97205","joined":"2024-01-01","at":"2024-03-02T23:59:59",`+
			`"lap":"00:00:00","paid":true,"cost":-94.50,"share":0.500}`)
	expectNote(t, p, report.Warning, "mixed_currencies", `"USD" at I4, "AUD" at I5, "EUR" at I6`)
	expectNote(t, p, report.Warning, "error_cells", `J5 ("#DIV/0!")`)
	expectNote(t, p, report.Info, "merged_numbers", `B4 ("40")`)
	expectNote(t, p, report.Info, "other_sheets", `"Old" (hidden), "Más"`)
	if len(p.Warnings()) != 2 || p.Format != format || p.Options.Format != format {
		t.Errorf("the format is %s, and warnings: %v", p.Format, p.Warnings())
	}
	expect(t, content, reading.Options{Sheet: "más"}, stock, stockRows...)
	if names := must(new(load.Loader).Sheets(t.Context(), spooled(t, content))); !slices.Equal(names,
		[]string{"Teams", "Más"}) {
		t.Errorf("the sheets are %q", names)
	}
}

func TestCompoundFiles(t *testing.T) {
	t.Parallel()
	whole := saved(t, "kinds.xls")
	for size := 8; size < len(whole)-512; size += 509 {
		expectError(t, whole[:size], reading.Options{}, reading.Limits{}, "damaged_file", "cut off")
	}
	// A name in the directory has 64 bytes, and then its length.
	renamed := func(name string) []byte {
		content := slices.Clone(whole)
		entry := content[bytes.Index(content, []byte(record(0, wide("Workbook"))[4:])):]
		clear(entry[:64])
		entry[64] = byte(copy(entry, record(0, wide(name), 0)[4:]))
		return content
	}
	expect(t, renamed("BOOK"), reading.Options{Sheet: "Más"}, stock)
	for name, words := range map[string]string{"EncryptedPackage": "password", "WordDocument": ".doc",
		"Other": "no workbook"} {
		expectError(t, renamed(name), reading.Options{}, reading.Limits{}, "unsupported_format", words)
	}
}

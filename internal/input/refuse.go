package input

import (
	"bytes"
	"encoding/binary"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/setting"
)

const (
	unpackFirst    = "unpack it, and load the file inside"
	saveAsWorkbook = "open it in a spreadsheet program, and save it as .xlsx or CSV"
	copyTable      = "copy its table into a spreadsheet, and save that as .xlsx or CSV"
	exportAsTable  = "export the data as CSV, JSON, Excel (.xlsx) or Parquet"
	checkExport    = "check that the export or download which made it has finished"
)

// kind is a sort of file that no reader takes.
type kind struct{ what, remedy string }

func (k *kind) refusal(container string) *report.Error {
	if container != "" {
		return unsupported(k.what+" inside a "+container+" file", k.remedy)
	}
	return unsupported(k.what, k.remedy)
}

func unsupported(what, remedy string) *report.Error {
	return report.Data.Errorf("unsupported_format", "the file is %s, which Lading does not read", what).Try("%s", remedy)
}

// signatures lists what http.DetectContentType does not know, or knows only by a media type.
var signatures = []struct {
	offset int
	magic  string
	// weak marks a magic that a column's name could start with.
	weak bool
	kind
}{
	{magic: "%PDF-", kind: kind{"a PDF document", "ask its source for the data as CSV or Excel"}},
	{magic: "SQLite format 3\x00", kind: kind{"a SQLite database", "export a table as CSV, for example with sqlite3 -header -csv"}},
	{offset: 8, magic: "DUCK", weak: true, kind: kind{"a DuckDB database", "export a table as Parquet, with COPY"}},
	{offset: 257, magic: "ustar", weak: true, kind: kind{"a tar archive", "unpack it, and name the files to load"}},
	{offset: 4, magic: "1AY&SY", kind: kind{"a bzip2 archive", unpackFirst}},
	{magic: "\xfd7zXZ\x00", kind: kind{"an xz archive", unpackFirst}},
	{magic: "7z\xbc\xaf\x27\x1c", kind: kind{"a 7z archive", unpackFirst}},
	{magic: "Rar!\x1a\x07", kind: kind{"a RAR archive", unpackFirst}},
	{magic: "\x04\x22\x4d\x18", kind: kind{"an LZ4 archive", unpackFirst}},
	{magic: "Obj\x01", weak: true, kind: kind{"an Avro file", exportAsTable}},
	{magic: "ORC", weak: true, kind: kind{"an ORC file", exportAsTable}},
	{magic: "ARROW1\x00", kind: kind{"an Arrow (Feather) file", exportAsTable}},
	{magic: "\xff\xff\xff\xff", weak: true, kind: kind{"an Arrow stream or other binary data", exportAsTable}},
	{magic: "PARE", weak: true, kind: kind{"an encrypted Parquet file", "write it again without encryption"}},
	{magic: "II*\x00", kind: kind{"an image (TIFF)", exportAsTable}},
	{magic: "MM\x00*", kind: kind{"an image (TIFF)", exportAsTable}},
	{offset: 4, magic: "ftyphei", weak: true, kind: kind{"an image (HEIC)", exportAsTable}},
	{magic: "\xff\xfe\x00\x00", kind: kind{"UTF-32 text", "save it as UTF-8"}},
	{magic: "\x00\x00\xfe\xff", kind: kind{"UTF-32 text", "save it as UTF-8"}},
	{magic: "version https://git-lfs.github.com/spec/", kind: kind{"a Git LFS pointer", "fetch the real file with git lfs pull"}},
}

// recognise knows a file by its magic bytes. Those that text could start with
// ("BM", "ID3", "ORC") count only beside a byte that text does not have.
func recognise(head []byte) *kind {
	isBinary := startsBinary(head)
	for _, s := range signatures {
		if (isBinary || !s.weak) && len(head) > s.offset && hasPrefix(head[s.offset:], s.magic) {
			return &s.kind
		}
	}
	if !isBinary {
		return nil
	}
	switch family, subtype, _ := strings.Cut(http.DetectContentType(head), "/"); family {
	case "image":
		return &kind{"an image (" + strings.ToUpper(strings.TrimPrefix(subtype, "x-")) + ")", exportAsTable}
	case "audio", "video":
		return &kind{family, exportAsTable}
	}
	return nil
}

// refuseBinary returns an error unless head could be the start of text.
func refuseBinary(head []byte, container string, o reading.Options) error {
	if kind := recognise(head); kind != nil {
		return kind.refusal(container)
	}
	isParquet := hasPrefix(head, "PAR1") && startsBinary(head)
	switch inner := containerOf(head); {
	case isParquet && container == "":
		return report.Data.Errorf("damaged_file", "the file starts like Parquet, but is cut off before its footer").Try(fetchAgain)
	case isParquet:
		return (&kind{"a Parquet file", unpackFirst}).refusal(container)
	case inner != "":
		return (&kind{"a " + inner + " file", unpackFirst}).refusal(container)
	}

	if asked, _ := encodingName(o.Encoding); isUTF16(asked) || hasPrefix(head, bomUTF16LE) || hasPrefix(head, bomUTF16BE) {
		return nil
	}
	if bytes.IndexByte(head, 0) >= 0 && (readsAsUTF16(head, binary.LittleEndian) || readsAsUTF16(head, binary.BigEndian)) {
		return nulError().At("", 1)
	}
	// A stray control character leaves text what it is; one byte in twelve of
	// random data is one. NUL is left out because exports pad fields with it.
	controls := 0
	for _, b := range head {
		if b != 0 && isControl(b) && strings.IndexByte(o.Delimiter, b) < 0 {
			controls++
		}
	}
	if controls >= 4 && controls > len(head)/40 {
		return (&kind{what: "binary data"}).refusal(container).
			Try("%s; if it is text, give %s, and %s if need be", exportAsTable, setting.Format, setting.Encoding)
	}
	return nil
}

// isControl leaves out white space, ISO 2022's escape, DOS's end mark, and the
// separators of ASCII and Hive.
func isControl(b byte) bool { return b < 0x1a && b != 0x01 && (b < '\t' || b > '\r') }

// startsBinary asks for a control character near the start, and a first line that is no header.
func startsBinary(head []byte) bool {
	if line := firstLine(head); bytes.ContainsAny(line, ",;|\t") && !slices.ContainsFunc(line, isControl) {
		return false
	}
	return slices.ContainsFunc(head[:min(len(head), 512)], isControl)
}

// readsAsUTF16 only chooses between two refusals: it never picks an encoding.
func readsAsUTF16(head []byte, order binary.ByteOrder) bool {
	units := make([]uint16, len(head)/2)
	for i := range units {
		units[i] = order.Uint16(head[2*i:])
	}
	text := utf16.Decode(units)
	ascii := 0
	for i, r := range text {
		// The last character may have been cut in two.
		if r < ' ' && isControl(byte(r)) || r == utf8.RuneError && i < len(text)-1 {
			return false
		}
		if r < utf8.RuneSelf {
			ascii++
		}
	}
	// Text with one stray NUL also reads as UTF-16, but with hardly any ASCII in it.
	return ascii >= 2 && ascii > len(text)/20
}

var (
	declaration = regexp.MustCompile(`(?i)^<(!doctype\s|\?xml\s|html(\s|>([^,;|\t]|$)))`)
	openingTag  = regexp.MustCompile(`^<[A-Za-z!][^<>]*>`)
	// tagAsName finds the header <DATE>,<TIME>.
	tagAsName  = regexp.MustCompile(`> *[,;|\t]`)
	closingTag = regexp.MustCompile(`</[A-Za-z]|/>|-->`)
)

// spreadsheetTexts are the formats of text that spreadsheet programs open, and that exports often name .xls.
var spreadsheetTexts = []struct {
	start *regexp.Regexp
	what  string
}{
	{regexp.MustCompile(`(?s)^<.*<(\w+:)?Workbook\s[^>]*office:spreadsheet`),
		"an Excel 2003 XML spreadsheet (SpreadsheetML)"},
	{regexp.MustCompile(`(?s)^<\?xml.*<office:document\s`), "a flat OpenDocument file (.fods)"},
	{regexp.MustCompile(`(?is)^MIME-Version:.*multipart/related`), "a web archive (MHTML)"},
	{regexp.MustCompile(`^ID;P.*\s+(P;[PEF]|F;[A-Z]+\d|B;[XY]\d|C;[XY]\d)`), "a SYLK spreadsheet (.slk)"},
	{regexp.MustCompile(`^TABLE\s+0,1\s+"`), "a DIF spreadsheet (.dif)"},
}

// markup recognises HTML, XML and the like by their first text. The extension is the one in the file's name.
func markup(start []byte, extension string) *kind {
	for _, text := range spreadsheetTexts {
		if text.start.Match(start) {
			return &kind{text.what, saveAsWorkbook}
		}
	}
	if !declaration.Match(start) &&
		(!openingTag.Match(start) || tagAsName.Match(firstLine(start)) || !closingTag.Match(start)) {
		return nil
	}
	lower := string(bytes.ToLower(start))
	hasTable := strings.Contains(lower, "<table") && strings.Contains(lower, "<tr") ||
		strings.Contains(lower, "office:excel")
	switch {
	case hasTable && extension == ".xls":
		return &kind{"an HTML table under the name of an .xls workbook", saveAsWorkbook}
	case hasTable || strings.Contains(lower, "<html") || strings.HasPrefix(http.DetectContentType(start), "text/html"):
		return &kind{"an HTML page",
			"download the file again if this is an error or sign-in page; if it holds a table, " + saveAsWorkbook}
	}
	return &kind{"an XML document", "download the file again if this is an error page; otherwise " + exportAsTable}
}

package input

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"lading/internal/reading"
)

const parquetFile = "PAR1\x15\x04\x15\x00\x03\x00\x00\x00PAR1"

const bareSheet = "\x09\x08\x08\x00\x00\x00\x10\x00\x00\x00\x00\x00"

var (
	workbook         = zipped("[Content_Types].xml", "", "_rels/.rels", "", "xl/workbook.xml", "")
	openDocumentFile = zipped("mimetype", "application/vnd.oasis.opendocument.spreadsheet", "content.xml", "")
)

func TestFormat(t *testing.T) {
	type options = reading.Options
	for _, c := range []struct {
		name, data string
		options    options
		want       string
	}{
		{name: "STOCK.XLS", data: "a\tb\n1\t2\n", want: reading.CSV},
		{name: "a.parquet", data: "PAR1,b\n1,PAR1", want: reading.CSV},
		{name: "a", data: "BMI,age\n", want: reading.CSV},
		{name: "a", data: "ID3,ID4\n", want: reading.CSV},
		{name: "a", data: "ORCID,name\n", want: reading.CSV},
		{name: "a", data: "PARENT,child\n1,2\x003\n", want: reading.CSV},
		{name: "a", data: "BMI,age\n1,2\x023\n", want: reading.CSV},
		{name: "a", data: "<5,5-10\n1,2\n", want: reading.CSV},
		{name: "a", data: "<a>,<b>\n1,<i>2</i>\n", want: reading.CSV},
		{name: "a", data: "<html>,<b>\n1,2\n", want: reading.CSV},
		{name: "a", data: "<DATE>\n2024\n", want: reading.CSV},
		{name: "a", data: "[Store Key],[Store Name]\n", want: reading.CSV},
		{name: "a", data: "[Men's],[Time: s]\n", want: reading.CSV},
		{name: "a", data: "[2023],[2024]\n", want: reading.CSV},
		{name: "a", data: "[2023]\t[2024]\n", want: reading.CSV},
		{name: "a", data: "{id},name\n", want: reading.CSV},
		{name: "a", data: "a\x01b\n1\x012\n3\x014\n5\x016\n", want: reading.CSV},
		{name: "a", data: "a,b\n1,x" + strings.Repeat("\x00", 100) + "\n", want: reading.CSV},
		{name: "a", data: strings.Repeat("1\x022\n", 9), options: options{Delimiter: "\x02"}, want: reading.CSV},
		{name: "a", data: encode(utf16LE, "\ufeffимя,город\n"), want: reading.CSV},
		{name: "a", data: `{"a":1}`, options: options{Format: "CSV"}, want: reading.CSV},
		{name: "a", data: "<html></html>", options: options{Format: "csv"}, want: reading.CSV},
		{name: "a.csv", data: "\ufeff \n[{\"a\":1}]", want: reading.JSON},
		{name: "a", data: strings.Repeat(" \n", 9000) + "{}", want: reading.JSON},
		{name: "a", data: "[]", want: reading.JSON},
		{name: "a", data: "[1, 2]\n[3]\n", want: reading.JSON},
		{name: "a", data: "[1,{\"a\":[2]}]", want: reading.JSON},
		{name: "a", data: "{'a': 1}\n", want: reading.JSON},
		{name: "a", data: "{a: 1}\n", want: reading.JSON},
		{name: "a", data: encode(utf16BE, "\ufeff\n{\"a\":1}"), want: reading.JSON},
		{name: "a", data: encode(utf16BE, "{\"a\":1}"), options: options{Encoding: utf16BE}, want: reading.JSON},
		{name: "a.JSON", data: "oops", want: reading.JSON},
		{name: "a.NDJSON.gz", data: gzipped("{}\n"), want: reading.JSONLines},
		{name: "a.zip", data: zipped("d/", "", "d/a.jsonl", "{}", "__MACOSX/d/a", "", `d\.DS_Store`, ""), want: reading.JSONLines},
		{name: "a.zst", data: "\x50\x2a\x4d\x18\x01\x00\x00\x00x" + zstded("{}"), want: reading.JSON},
		{name: "a.csv", data: workbook, want: reading.Excel},
		{name: "a.xls", data: workbook, options: options{Format: "xls"}, want: reading.Excel},
		{name: "a.gz", data: gzipped(workbook), want: reading.Excel},
		{name: "a.zip", data: zipped("a.ods", openDocumentFile), want: reading.ODS},
		{name: "a", data: openDocumentFile, options: options{Format: "xlsx"}, want: reading.ODS},
		{name: "a.zst", data: zstded(bareSheet), want: reading.XLS},
		{name: "a.xls", data: "ID;Price\nB;X\n", want: reading.CSV},
		{name: "a.xls", data: encode(utf16LE, "\ufeff\ta\tb\n"), want: reading.CSV},
		{name: "a.csv", data: parquetFile, want: reading.Parquet},
	} {
		got, err := open(t, c.name, c.data, Config{}).Format(t.Context(), c.options)
		if got != c.want || err != nil {
			t.Errorf("%s %.40q: got %q, %v; want %s", c.name, c.data, got, err, c.want)
		}
	}
}

func TestFormatRefuses(t *testing.T) {
	var pngFile, jpegFile, tarFile bytes.Buffer
	picture := image.NewGray(image.Rect(0, 0, 8, 8))
	check(t, png.Encode(&pngFile, picture))
	check(t, jpeg.Encode(&jpegFile, picture, nil))
	check(t, tar.NewWriter(&tarFile).WriteHeader(&tar.Header{Name: "a.csv"}))
	noise := make([]byte, 3000)
	must(rand.NewChaCha8([32]byte{}).Read(noise))

	const unsupported = "unsupported_format"
	for _, c := range []struct{ data, format, code, word string }{
		{"", "", "empty_file", "empty"},
		{"", "parquet", "empty_file", "empty"},
		{"\ufeff", "csv", "empty_file", "empty"},
		{"\xff\xfe \x00", "", "empty_file", "empty"},
		{strings.Repeat(" \r\n\t", 5000), "", "empty_file", "empty"},
		{gzipped(""), "", "empty_file", "empty"},
		{zipped(), "", "empty_file", "empty"},
		{"a,b", "yaml", "invalid_option", "--format"},
		{"%PDF-1.7\n", "", unsupported, "PDF"},
		{pngFile.String(), "", unsupported, "image (PNG)"},
		{jpegFile.String(), "", unsupported, "image (JPEG)"},
		{"BM\x46\x00\x00\x00\x00\x00\x00\x00\x36\x00", "", unsupported, "image (BMP)"},
		{"\n<!DOCTYPE html>\n<title>404</title>", "", unsupported, "HTML"},
		{"<html>\n<body>caf\xe9\x81", "", unsupported, "HTML"},
		{"<h1>Sorry, not found</h1>", "", unsupported, "HTML"},
		{encode(utf16LE, "\ufeff<table><tr><td>1</td></tr></table>"), "", unsupported, "HTML"},
		{"<?xml version=\"1.0\"?><a/>", "", unsupported, "XML"},
		{"<Error><Code>AccessDenied</Code></Error>", "", unsupported, "XML"},
		{"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\x00", "", "damaged_file", ".xls"},
		{"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\x00", "xlsx", "damaged_file", "encrypted"},
		{zipped("mimetype", "application/vnd.oasis.opendocument.text", "content.xml", ""), "", unsupported, ".odt"},
		{zipped("mimetype", "", "encrypted-package", ""), "", unsupported, "encrypted workbook"},
		{openDocumentFile, "csv", unsupported, "(.ods), not csv"},
		{bareSheet, "parquet", unsupported, "(.xls), not parquet"},
		{"a\tb\n1\t2\n", "xlsx", "damaged_file", "not a workbook: it reads as csv"},
		{gzipped("a,b"), "xlsx", unsupported, "not a workbook"},
		{"%PDF-1.7\n", "xlsx", unsupported, "PDF"},
		{"<html><table><tr><td>1", "xls", "damaged_file", "HTML"},
		{`<?xml version="1.0"?><ss:Workbook xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet">`, "",
			unsupported, "2003"},
		{`<?xml version="1.0"?> <office:document xmlns:office="">`, "", unsupported, ".fods"},
		{"MIME-Version: 1.0\r\nContent-Type: multipart/related; boundary=a\r\n", "", unsupported, "MHTML"},
		{"ID;PWXL;N;E\r\nP;PGeneral\r\n", "", unsupported, "SYLK"},
		{"TABLE\r\n0,1\r\n\"EXCEL\"\r\n", "", unsupported, "DIF"},
		{zipped("word/document.xml", ""), "", unsupported, ".docx"},
		{zipped("xl/workbook.bin", ""), "", unsupported, ".xlsb"},
		{zipped("Index/Document.iwa", ""), "", unsupported, ".numbers"},
		{zipped("a.csv", "1", "b.csv", "2"), "", unsupported, `"a.csv", "b.csv"`},
		{zippedRaw(zip.FileHeader{Name: "a.csv", Flags: 1}), "", unsupported, "encrypted"},
		{zippedRaw(zip.FileHeader{Name: "a.csv", Method: 9}), "", unsupported, "method 9"},
		{workbook, "csv", unsupported, "Excel workbook"},
		{workbook[:len(workbook)-30], "", "damaged_file", "cut off"},
		{gzipped(zipped("a.csv", "1")), "", unsupported, "zip file inside a gzip"},
		{gzipped(zipped("a.xlsx", workbook)), "", unsupported, "zip file inside a gzip"},
		{strings.TrimSuffix(gzipped(bareSheet+string(noise)+strings.Repeat("x", 9000)), "\x00"), "", "damaged_file",
			"gzip"},
		{zipped("a.parquet", parquetFile), "", unsupported, "Parquet file inside a zip"},
		{gzipped(parquetFile), "parquet", unsupported, "gzip"},
		{parquetFile[:10], "", "damaged_file", "Parquet"},
		{"SQLite format 3\x00", "", unsupported, "SQLite"},
		{gzipped(tarFile.String()), "", unsupported, "tar archive"},
		{"BZh91AY&SY\xf2\x8a\x90", "", unsupported, "bzip2"},
		{"\xfd7zXZ\x00", "", unsupported, "xz"},
		{"7z\xbc\xaf\x27\x1c", "", unsupported, "7z"},
		{"Rar!\x1a\x07\x01\x00", "", unsupported, "RAR"},
		{"Obj\x01\x04\x14avro.codec\x08null", "", unsupported, "Avro"},
		{"ORC\x11\x00\x00\x0a\x06", "", unsupported, "ORC"},
		{"ARROW1\x00\x00", "", unsupported, "Arrow"},
		{"version https://git-lfs.github.com/spec/v1\n", "", unsupported, "git lfs pull"},
		{"\xff\xfe\x00\x00a\x00\x00\x00", "", unsupported, "UTF-32"},
		{string(noise), "", unsupported, "binary data"},
		{encode(utf16LE, "a,b\n1,2\n"), "", "undecodable", "--encoding utf-16le"},
		{encode(utf16BE, "a,b\n1,2\n"), "csv", "undecodable", "--encoding utf-16be"},
		{encode(utf16LE, "город\nМосква\n"), "", "undecodable", "--encoding utf-16le"},
	} {
		t.Run(c.word, func(t *testing.T) {
			_, err := open(t, "download.csv", c.data, Config{}).Format(t.Context(), reading.Options{Format: c.format})
			wantError(t, err, c.code, c.word)
		})
	}
}

func TestWebPageNamedAsAWorkbook(t *testing.T) {
	t.Parallel()
	_, err := open(t, "Statement.XLS", "<table><tr><td>1</td></tr>", Config{}).Format(t.Context(), reading.Options{})
	wantError(t, err, "unsupported_format", "HTML table under the name of an .xls")
}

func TestStem(t *testing.T) {
	for name, want := range map[string]string{
		"in/sales.csv.gz": "sales", "Archive.ZIP": "Archive", "sales.2024.csv": "sales.2024",
		"part-0.snappy.parquet": "part-0", "sales": "sales", ".csv": ".csv",
	} {
		if got := (&File{Name: name}).Stem(); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestACompressedWorkbookIsUnpackedOnce(t *testing.T) {
	t.Parallel()
	workbook, spools := zipped("[Content_Types].xml", "", "xl/workbook.xml", ""), t.TempDir()
	f := open(t, "a.xlsx.gz", gzipped(workbook), Config{TempDir: spools})
	must(f.Format(t.Context(), reading.Options{}))
	check(t, os.Remove(spools)) // so that nothing more can be unpacked
	must(f.Format(t.Context(), reading.Options{}))
	w := must(f.Workbook(t.Context()))
	if got := string(must(io.ReadAll(w))); got != workbook {
		t.Errorf("the workbook is %q", got)
	}
	check(t, w.Close())
}

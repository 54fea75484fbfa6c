package input

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/setting"
)

// headSize is how much of a file's start decides its format.
const headSize = 4 << 10

// Format names the reader for the file, as one of the formats of package
// reading. The content decides, helped by the name, unless o.Format does; but
// any format of workbook stands for all, since their content leaves no doubt.
// JSONLines comes only from o.Format or the name; any other JSON is JSON.
// A file that is empty, or that no reader takes, is an error that says what it is.
func (f *File) Format(ctx context.Context, o reading.Options) (string, error) {
	asked := strings.ToLower(o.Format)
	if asked != "" && !slices.Contains(reading.Formats, asked) {
		return "", report.Invalid.Errorf("invalid_option",
			"%s %s is not a format", setting.Format, report.Quote(o.Format)).
			Try("use one of %s", strings.Join(reading.Formats, ", "))
	}
	workbook, err := f.formatOfWorkbook(ctx)
	if err != nil {
		return "", err
	}
	if workbook != "" {
		if asked != "" && !reading.IsWorkbook(asked) {
			return "", report.Data.Errorf("unsupported_format", "the file is %s, not %s", workbooks[workbook], asked).
				Try("leave out %s", setting.Format)
		}
		return workbook, nil
	}
	if !reading.IsWorkbook(asked) {
		return f.plainFormat(ctx, asked, o)
	}
	return "", f.notAWorkbook(ctx, o)
}

// notAWorkbook says what a file is instead. It counts as a damaged workbook unless its first bytes name another format.
func (f *File) notAWorkbook(ctx context.Context, o reading.Options) error {
	c, err := f.content(ctx, false)
	if err != nil {
		return err
	}
	head := c.peek(headSize)
	isUnknown := c.container == "" && len(head) > 0 && recognise(head) == nil
	c.release()
	found, err := f.plainFormat(ctx, "", o)
	if err == nil {
		err = report.Data.Errorf("unsupported_format", "the file is not a workbook: it reads as %s", found).
			Try("leave out %s", setting.Format)
	}
	refusal := report.From(err)
	if isUnknown && refusal.Class == report.Data {
		refusal.Code = "damaged_file"
	}
	return refusal
}

var workbooks = map[string]string{
	reading.Excel: "an Excel workbook (.xlsx)",
	reading.XLS:   "an Excel workbook (.xls)",
	reading.ODS:   "an OpenDocument workbook (.ods)",
}

// plainFormat is Format for a file that is no workbook.
func (f *File) plainFormat(ctx context.Context, asked string, o reading.Options) (string, error) {
	c, err := f.content(ctx, false)
	if err != nil {
		return "", err
	}
	defer c.release()
	head := c.peek(headSize)
	if c.err != nil && !errors.Is(c.err, io.EOF) {
		return "", c.err
	}

	switch {
	case len(head) == 0:
		return "", empty("the file is empty")
	case asked == reading.Parquet && c.container != "":
		return "", report.Data.Errorf("unsupported_format",
			"%s does not read %s files", setting.Format.Is(asked), c.container).
			Try("leave out %s, or %s", setting.Format, unpackFirst)
	case asked == reading.Parquet:
		if kind := recognise(head); kind != nil {
			return "", kind.refusal("")
		}
		return asked, nil
	case asked == "" && c.container == "" && f.isParquet(head):
		return reading.Parquet, nil
	case asked == "":
		if err := refuseBinary(head, c.container, o); err != nil {
			return "", err
		}
	}

	// A zip's entry has a name of its own; the name inside a gzip is often stale.
	extension := formatExtension(f.Name, c.storedName)
	if c.container == inZip {
		extension = formatExtension(c.storedName, f.Name)
	}
	text, err := newText(c, o.Encoding)
	if err != nil {
		return "", err
	}
	start, err := textStart(text)
	if asked == "" {
		// A web page is refused as one even if its bytes do not decode.
		if kind := markup(start, extension); kind != nil {
			return "", kind.refusal(c.container)
		}
	}
	switch {
	case err != nil:
		return "", err
	case len(start) == 0:
		return "", empty("the file is empty but for white space or a byte order mark")
	case asked != "":
		return asked, nil
	}

	switch {
	case extension == ".jsonl" || extension == ".ndjson":
		return reading.JSONLines, nil
	case extension == ".json" || startsLikeJSON(start):
		return reading.JSON, nil
	}
	return reading.CSV, nil
}

func empty(problem string) error {
	return report.Data.Errorf("empty_file", "%s", problem).Try(checkExport)
}

// isParquet asks for both of Parquet's marks, and a footer that fits between them.
func (f *File) isParquet(head []byte) bool {
	var tail [8]byte
	if !hasPrefix(head, "PAR1") || !startsBinary(head) {
		return false
	}
	if _, err := f.file.ReadAt(tail[:], f.Size-8); err != nil {
		return false
	}
	return string(tail[4:]) == "PAR1" && int64(binary.LittleEndian.Uint32(tail[:])) <= f.Size-12
}

// textStart returns the first headSize bytes that follow any white space.
func textStart(text io.Reader) ([]byte, error) {
	r := bufio.NewReaderSize(text, headSize)
	for {
		start, err := r.Peek(headSize)
		rest := bytes.TrimLeftFunc(start, unicode.IsSpace)
		if errors.Is(err, io.EOF) {
			return rest, nil
		}
		if err != nil || len(rest) == len(start) {
			return rest, err
		}
		_, _ = r.Discard(len(start) - len(rest))
	}
}

// A column's name in brackets or braces: [Store Key], {id}, {{name}}. Quotes,
// nesting and a colon between braces all speak for JSON, even broken JSON.
var (
	bracketedName = regexp.MustCompile(`^\[ *[^\s\[\]{}"'][^\r\n\[\]{}"]*\]`)
	bracedName    = regexp.MustCompile(`^\{+ *[^\s{}"':][^\r\n{}":]*\}`)
)

func startsLikeJSON(start []byte) bool {
	switch start[0] {
	case '{':
		return !bracedName.Match(start)
	case '[':
		name := bracketedName.Find(start)
		if name == nil {
			return true
		}
		// [2023] is an array, unless its line goes on as a header would.
		rest := bytes.TrimLeft(bytes.TrimSpace(firstLine(start))[len(name):], " ")
		return json.Valid(name) && (len(rest) == 0 || rest[0] == '[' || rest[0] == '{')
	}
	return false
}

func firstLine(text []byte) []byte {
	// IndexAny is many times slower, and minified JSON is all one line.
	text, _, _ = bytes.Cut(text, []byte("\n"))
	text, _, _ = bytes.Cut(text, []byte("\r"))
	return text
}

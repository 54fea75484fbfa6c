package json

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/setting"
	"lading/internal/source"
)

// fault is what stopped a scan, at an index of the scanner's text.
type fault struct {
	at   int
	kind faultKind
	// key is the path of a value that is too long, where known.
	key string
}

type faultKind uint8

const (
	wantValue faultKind = iota
	wantName
	wantColon
	wantObjectSeparator
	wantArraySeparator
	wantQuote
	wantEscape
	wantHex
	wantDigit
	wantNoZero
	wantLiteral
	wantLineEnd
	wantFileEnd

	tooDeep
	tooLong
	tooWide
	rowTooLong
)

var wanted = [...]string{
	wantValue:           "expected a value",
	wantName:            "expected a key in double quotes",
	wantColon:           "expected a colon after the key",
	wantObjectSeparator: "expected a comma or }",
	wantArraySeparator:  "expected a comma or ]",
	wantQuote:           "a string is not closed, or holds a raw line break, tab or other control character",
	wantEscape:          `a backslash starts no known escape (write \\ for a backslash itself)`,
	wantHex:             `\u needs four hexadecimal digits`,
	wantDigit:           "expected a digit",
	wantNoZero:          "a number starts with a zero (put it in quotes)",
	wantLiteral:         "expected a value, and text needs double quotes",
	wantLineEnd:         "more text follows the record",
	wantFileEnd:         "more text follows the document",
}

func wantSeparator(closer byte) faultKind {
	if closer == '}' {
		return wantObjectSeparator
	}
	return wantArraySeparator
}

func (k faultKind) isLimit() bool { return k >= tooDeep }

// failure is a fault that ends a pass. Users see it through explain.
type failure struct {
	fault
	// offset places the fault in the whole text, and line is where its record starts.
	offset, line int64
}

func (f *failure) Error() string { return fmt.Sprintf("json: fault %d at byte %d", f.kind, f.offset) }

// explain turns a failure into an error for the user, and returns any other error as it is.
func (r *reader) explain(ctx context.Context, err error) error {
	var f *failure
	if !errors.As(err, &f) {
		return err
	}
	if f.kind.isLimit() {
		return f.refusal(r.file.Limits).At("", f.line)
	}
	at, err := r.locate(ctx, f.offset)
	if err != nil {
		return err
	}
	problem, remedy := describe(f.kind, "file", at.column, at.before, at.after)
	if r.file.Excludes {
		problem = fmt.Sprintf("invalid JSON at column %d: %s", at.column, wanted[f.kind])
	}
	return report.Data.Errorf("invalid_json", "%s", problem).At("", at.line).Try("%s", remedy)
}

func (f *failure) refusal(limits reading.Limits) *report.Error {
	const code = "limit_exceeded"
	switch f.kind {
	case tooDeep:
		return report.Data.Errorf(code, "the JSON is nested deeper than the limit of %d levels", limits.Depth).
			Try("raise %s", setting.MaxDepth)
	case rowTooLong:
		return source.RowTooLong(limits)
	case tooWide:
		return report.Data.Errorf(code, "the records have more keys than the limit of %d columns", limits.Columns).
			Try("keep objects whole with %s, select the records with %s, or raise %s",
				setting.NoFlatten.On(), setting.RecordPath, setting.MaxColumns)
	}
	what := "a value"
	if f.key != "" {
		what = "the value of " + f.key
	}
	return report.Data.Errorf(code, "%s is longer than the limit of %s", what, report.Size(limits.FieldBytes)).
		Try("raise %s or, if it holds the records, select them with %s", setting.MaxFieldBytes, setting.RecordPath)
}

// place is a position in the text, with what is around it. Columns count characters from 1.
type place struct {
	line, column  int64
	before, after []byte
}

// contextBytes is how much text on either side of a fault is searched for its cause.
const contextBytes = 256

// locate reads the text again up to offset, which spares every sound file the
// counting of columns. The end of the text is placed after its last token.
func (r *reader) locate(ctx context.Context, offset int64) (place, error) {
	text, err := r.file.Text(ctx, r.file.Options.Encoding)
	if err != nil {
		return place{}, err
	}
	defer text.Close()
	w, at := newWindow(text, r.file, 64<<10), place{column: 1}
	advance := func(to int) {
		passed := w.text[w.pos:to]
		if i := max(bytes.LastIndexByte(passed, '\n'), bytes.LastIndexByte(passed, '\r')); i >= 0 {
			at.column, passed = 1, passed[i+1:]
		}
		for _, c := range passed {
			if utf8.RuneStart(c) {
				at.column++
			}
		}
		w.pos = to
	}
	for w.base+int64(w.end) < offset+contextBytes && err == nil {
		advance(max(w.pos, w.end-2*contextBytes))
		err = w.more()
	}
	i := int(offset - w.base)
	if i > w.end {
		return place{}, errors.Join(r.file.Unchanged(), err)
	}
	at.before, at.after = w.text[max(w.pos, i-contextBytes):i], w.text[i:min(w.end, i+contextBytes)]
	if len(at.after) == 0 {
		trimmed := bytes.TrimRight(at.before, " \t\r\n")
		at.before, i = trimmed, i-(len(at.before)-len(trimmed))
	}
	advance(i)
	at.line = w.line()
	return at, nil
}

// causes are the usual ways in which text is nearly JSON. Each pattern is tried on the text around a fault, with a NUL at the fault.
var causes = []struct {
	pattern       *regexp.Regexp
	cause, remedy string
}{
	{regexp.MustCompile("\x00```"), "a Markdown fence is not JSON", "remove the lines that start with ```"},
	{regexp.MustCompile(`\x00(//|/\*|#)`), "JSON has no comments", "remove the comment"},
	{regexp.MustCompile(`,\s*\x00[\]}]`), "a trailing comma comes before the closing bracket", "remove the comma"},
	{regexp.MustCompile(`\x00['‘’“”]`), "JSON takes only straight double quotes", `put keys and strings in "`},
	{regexp.MustCompile(`\x00(True|False)\b|N\x00one\b`), "True, False and None are Python's words", "write the file with json.dump, or use true, false and null"},
}

// describe says what is wrong between before and after, in a "file" or a "line".
func describe(kind faultKind, unit string, column int64, before, after []byte) (problem string, remedy report.Text) {
	before, after = before[max(0, len(before)-contextBytes):], after[:min(len(after), contextBytes)]
	if len(after) == 0 {
		return fmt.Sprintf("the %s ends in the middle of the JSON, at column %d, after %s", unit, column, excerpt(before, nil)),
			report.Textf("check that the %s is whole, and export it again if it was cut off", unit)
	}
	cause, remedy := wanted[kind], report.Textf("mend the JSON there")
	switch atTop := kind == wantValue || kind == wantLineEnd; {
	case atTop && after[0] == ',' && bytes.HasSuffix(bytes.TrimSpace(before), []byte("}")):
		cause = "a comma follows a record that is in no array"
		remedy = report.Textf("put [ and ] around the records, or remove the commas between them")
	case kind == wantFileEnd && (after[0] == '[' || after[0] == '{'):
		remedy = report.Textf("read every document in the file by giving %s: '$' for arrays, or the path to the records",
			setting.RecordPath)
	case kind != wantQuote && kind != wantEscape && kind != wantHex:
		around := string(before) + "\x00" + string(after)
		for _, c := range causes {
			if c.pattern.MatchString(around) {
				cause, remedy = c.cause, report.Textf("%s", c.remedy)
				break
			}
		}
	}
	return fmt.Sprintf("invalid JSON at column %d, near %s: %s", column, excerpt(before, after), cause), remedy
}

// excerpt shows the text on both sides of a fault, with each run of white space as one space.
func excerpt(before, after []byte) string {
	squeeze := func(text []byte) []rune {
		return []rune(whiteSpace.ReplaceAllString(strings.ToValidUTF8(string(text), ""), " "))
	}
	head, tail := squeeze(before), squeeze(after)
	text := strings.TrimSpace(string(head[max(0, len(head)-24):]) + string(tail[:min(len(tail), 16)]))
	// JSON is full of quotes, which would each get a backslash.
	if !strings.ContainsFunc(text, func(r rune) bool { return r == '`' || !unicode.IsPrint(r) }) {
		return "`" + text + "`"
	}
	return report.Quote(text)
}

var whiteSpace = regexp.MustCompile(`\s+`)

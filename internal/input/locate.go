package input

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"lading/internal/report"
	"lading/internal/setting"
)

var errNUL = errors.New("NUL in the first line")

func nulError() *report.Error {
	return report.Data.Errorf("undecodable", "the text holds NUL bytes, as UTF-16 without a byte order mark does").
		Try("give the file's encoding, such as %s or %s, or save it as UTF-8",
			setting.Encoding.To("utf-16le"), setting.Encoding.To("utf-16be"))
}

// explain words and places an error that was met at t.offset.
func (t *Text) explain(err error) error {
	bad, isBad := errors.AsType[badBytes](err)
	if t.locating || !isBad && !errors.Is(err, errNUL) {
		return err
	}
	at, err := t.locate(t.offset)
	if err != nil {
		return err
	}
	if !isBad {
		return nulError().At("", at.line)
	}
	subject, verb := "the byte", "is"
	if len(bad) > 1 {
		subject, verb = "the bytes", "are"
	}
	where := "at the start of the line"
	if at.before != "" {
		where = "after " + report.Quote(at.before)
	}
	return report.Data.Errorf("undecodable", "%s % #x %s %s not valid %s", subject, []byte(bad), where, verb, t.Encoding()).
		At("", at.line).
		Try("give the file's real encoding with %s (such as utf-8, windows-1252 or shift_jis), "+
			"or mend the line if the file mixes encodings or is cut off", setting.Encoding)
}

// warnOfGuess notes that the encoding is a last resort, showing the word at offset.
func (t *Text) warnOfGuess(offset int64) error {
	at, err := t.locate(offset)
	if err != nil {
		return err
	}
	inWord := func(r rune) bool { return r >= utf8.RuneSelf || unicode.IsLetter(r) || unicode.IsDigit(r) }
	word := strings.TrimPrefix(at.before, strings.TrimRightFunc(at.before, inWord)) +
		strings.TrimSuffix(at.after, strings.TrimLeftFunc(at.after, inWord))
	t.notes = append(t.notes, report.Warnf("encoding_guessed",
		"The file is not UTF-8, so it was read as %s, which gives %s on line %d. "+
			"If that looks wrong, give the real encoding with %s",
		t.encoding, report.Quote(word), at.line, setting.Encoding).At("", at.line))
	return nil
}

// place is a position in the text: its physical line, and a little of that line on either side.
type place struct {
	line          int64
	before, after string
}

// locate reads the file again up to an offset in its text, which spares every
// pass that has nothing to report from counting lines.
func (t *Text) locate(offset int64) (place, error) {
	const shown = 40
	c, err := t.content.pass.file.content(t.content.pass.ctx, false)
	if err != nil {
		return place{}, err
	}
	defer c.release()
	again, err := newText(c, t.Encoding())
	if err != nil {
		return place{}, err
	}
	again.locating, again.pastFirstLine = true, true

	line := int64(1)
	var tail []byte
	buffer := make([]byte, min(step, offset))
	for offset > 0 {
		n, err := again.Read(buffer[:min(step, offset)])
		if _, isBad := errors.AsType[badBytes](err); isBad || errors.Is(err, io.EOF) {
			return place{}, changed()
		}
		if err != nil {
			return place{}, err
		}
		text := buffer[:n]
		line += int64(bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n")))
		if text[0] == '\n' && bytes.HasSuffix(tail, []byte("\r")) {
			line--
		}
		tail = append(tail, text[max(0, n-shown):]...)
		tail = tail[max(0, len(tail)-shown):]
		offset -= int64(n)
	}
	// An error here only means that there is nothing to show.
	after := make([]byte, shown)
	n, _ := again.Read(after)
	return place{
		line:   line,
		before: strings.ToValidUTF8(string(tail[bytes.LastIndexAny(tail, "\r\n")+1:]), ""),
		after:  strings.ToValidUTF8(string(firstLine(after[:n])), ""),
	}, nil
}

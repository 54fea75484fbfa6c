package xlsx

import (
	"bytes"
	"context"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"lading/internal/source/excel/book"
	"lading/internal/source/excel/zipxml"
)

// sharedStrings is the table that text cells point into. It is read only as
// far as they need, so that a preview of a big workbook is quick.
type sharedStrings struct {
	*book.Strings
	// part is nil once it has been read to its end.
	part    *zipxml.Part
	doc     *zipxml.Document
	scratch []byte
}

// readPast reads until the string with this index is held, or the table ends.
func (s *sharedStrings) readPast(ctx context.Context, index int64) (err error) {
	if s.part == nil || index < s.Len() {
		return nil
	}
	if s.doc == nil {
		if s.doc, err = s.part.Open(ctx); err != nil {
			return err
		}
	}
	s.doc.Resume(ctx)
	for s.Len() <= index && s.doc.Err() == nil {
		if !s.doc.Child(1) {
			if s.doc.Finish() == nil {
				s.part = nil
			}
			break
		}
		if !s.doc.Is("si") {
			continue
		}
		s.scratch = appendRichText(s.scratch[:0], s.doc)
		if s.doc.Err() == nil {
			s.doc.Fail(s.Add(s.scratch))
		}
	}
	return s.doc.Err()
}

func (s *sharedStrings) close() error {
	if s.doc != nil {
		s.doc.Close()
	}
	return s.Close()
}

// appendRichText appends the string just entered: its text and its runs, without the phonetic ones.
func appendRichText(dst []byte, d *zipxml.Document) []byte {
	start := len(dst)
	appendPiece := func() {
		if from := len(dst); d.Is("t") {
			dst = d.AppendText(dst)
			dst = dst[:from+len(unescape(dst[from:]))]
			d.CheckLength(len(dst) - start)
		}
	}
	for whole := d.Depth(); d.Child(whole); {
		if !d.Is("r") {
			appendPiece()
			continue
		}
		for run := d.Depth(); d.Child(run); {
			appendPiece()
		}
	}
	return dst
}

const escapeBytes = len("_x000D_")

// unescape undoes, in place, the _x000D_ spelling of what XML cannot hold. Half a surrogate pair stays as it is spelled.
func unescape(text []byte) []byte {
	first := bytes.Index(text, []byte("_x"))
	if first < 0 {
		return text
	}
	out, rest := text[:first], text[first:]
	for len(rest) > 0 {
		r, ok := escapeAt(rest)
		size := escapeBytes
		if ok && utf16.IsSurrogate(r) {
			low, _ := escapeAt(rest[escapeBytes:])
			r, size = utf16.DecodeRune(r, low), 2*escapeBytes
			ok = r != utf8.RuneError
		}
		if ok {
			out, rest = utf8.AppendRune(out, r), rest[size:]
		} else {
			out, rest = append(out, rest[0]), rest[1:]
		}
	}
	return out
}

func escapeAt(text []byte) (rune, bool) {
	if len(text) < escapeBytes || text[0] != '_' || text[1] != 'x' || text[6] != '_' {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(unit), err == nil
}

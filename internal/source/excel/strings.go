package excel

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"lading/internal/report"
)

// spoolBytes is how much of the shared strings, and of their index, stays in memory.
const spoolBytes = 32 << 20

// sharedStrings is the table that text cells point into. It is read only as
// far as they need, so that a preview of a big workbook is quick.
type sharedStrings struct {
	book *workbook
	// part is nil once it has been read to its end.
	part *zip.File
	doc  *document
	// places has the offset in texts and the length of each string, as two 64-bit numbers.
	texts, places spool
	count         int64
	scratch       []byte
}

const placeBytes = 16

func newSharedStrings(w *workbook, part *zip.File) *sharedStrings {
	empty := spool{dir: w.file.TempDir, limit: spoolBytes}
	return &sharedStrings{book: w, part: part, texts: empty, places: empty}
}

// appendString appends the string with this index, and reports whether there is one.
func (s *sharedStrings) appendString(ctx context.Context, dst []byte, index int64) ([]byte, bool, error) {
	if err := s.readPast(ctx, index); err != nil || index < 0 || index >= s.count {
		return dst, false, err
	}
	place, err := s.places.appendRecord(s.scratch[:0], index*placeBytes, placeBytes)
	if s.scratch = place; err != nil {
		return dst, false, err
	}
	dst, err = s.texts.appendRecord(dst, int64(binary.LittleEndian.Uint64(place)), int(binary.LittleEndian.Uint64(place[8:])))
	return dst, true, err
}

// readPast reads until the string with this index is held, or the table ends.
func (s *sharedStrings) readPast(ctx context.Context, index int64) (err error) {
	if s.part == nil || index < s.count {
		return nil
	}
	if s.doc == nil {
		if s.doc, err = s.book.openDocument(ctx, s.part); err != nil {
			return err
		}
	}
	for s.doc.meter.ctx = ctx; s.count <= index; {
		if !s.doc.child(1) {
			if err := s.doc.finish(); err != nil {
				return err
			}
			s.part = nil
			break
		}
		if s.doc.is("si") {
			s.scratch = appendRichText(s.scratch[:0], s.doc)
			s.add(s.scratch)
		}
		if s.doc.err != nil {
			break
		}
	}
	return s.doc.err
}

func (s *sharedStrings) add(text []byte) {
	if s.doc.err != nil {
		return
	}
	var place [placeBytes]byte
	binary.LittleEndian.PutUint64(place[:], uint64(s.texts.size()))
	binary.LittleEndian.PutUint64(place[8:], uint64(len(text)))
	if err := errors.Join(s.texts.add(text), s.places.add(place[:])); err != nil {
		s.doc.fail(err)
		return
	}
	s.count++
}

func (s *sharedStrings) close() error {
	if s.doc != nil {
		s.doc.close()
	}
	return errors.Join(s.texts.close(), s.places.close())
}

// spool holds records end to end: the latest in memory, and the rest in a file that has no name.
type spool struct {
	dir     string
	limit   int
	file    *os.File
	written int64
	latest  []byte
}

func (s *spool) size() int64 { return s.written + int64(len(s.latest)) }

func (s *spool) add(record []byte) (err error) {
	if s.latest = append(s.latest, record...); len(s.latest) < s.limit {
		return nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, "lading-strings-"); err != nil {
			return spoolFailed(err)
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return spoolFailed(err)
		}
	}
	if _, err := s.file.Write(s.latest); err != nil {
		return spoolFailed(err)
	}
	s.written, s.latest = s.size(), s.latest[:0]
	return nil
}

func (s *spool) appendRecord(dst []byte, offset int64, length int) ([]byte, error) {
	if offset >= s.written {
		return append(dst, s.latest[offset-s.written:][:length]...), nil
	}
	dst = slices.Grow(dst, length)[:len(dst)+length]
	if _, err := s.file.ReadAt(dst[len(dst)-length:], offset); err != nil {
		return dst, spoolFailed(err)
	}
	return dst, nil
}

func (s *spool) close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}

func spoolFailed(err error) error {
	return report.Internal.Errorf("spool_failed", "cannot keep the workbook's text in a temporary file: %w", err).Try("check that the disk has room")
}

// appendRichText appends the string just entered: its text and its runs, without the phonetic ones.
func appendRichText(dst []byte, d *document) []byte {
	start := len(dst)
	appendPiece := func() {
		if from := len(dst); d.is("t") {
			dst = d.appendText(dst)
			dst = dst[:from+len(unescape(dst[from:]))]
			d.checkLength(len(dst) - start)
		}
	}
	for whole := d.depth(); d.child(whole); {
		if !d.is("r") {
			appendPiece()
			continue
		}
		for run := d.depth(); d.child(run); {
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

package xls

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"
)

var codePages = map[int]encoding.Encoding{
	437: charmap.CodePage437, 850: charmap.CodePage850, 852: charmap.CodePage852, 855: charmap.CodePage855,
	858: charmap.CodePage858, 860: charmap.CodePage860, 862: charmap.CodePage862, 863: charmap.CodePage863,
	865: charmap.CodePage865, 866: charmap.CodePage866, 874: charmap.Windows874,
	932: japanese.ShiftJIS, 936: simplifiedchinese.GBK, 949: korean.EUCKR, 950: traditionalchinese.Big5,
	1250: charmap.Windows1250, 1251: charmap.Windows1251, 1252: charmap.Windows1252, 1253: charmap.Windows1253,
	1254: charmap.Windows1254, 1255: charmap.Windows1255, 1256: charmap.Windows1256, 1257: charmap.Windows1257,
	1258: charmap.Windows1258, 10000: charmap.Macintosh, 10007: charmap.MacintoshCyrillic,
	32768: charmap.Macintosh, 32769: charmap.Windows1252, 65001: unicode.UTF8,
}

// texts reads strings as UTF-8. What it returns stays valid until the next call.
type texts struct {
	// unicode is set from BIFF8 on. Before that, strings are bytes in the encoding, which is nil if none is known.
	unicode  bool
	encoding encoding.Encoding

	text  []byte
	units []uint16
}

// read returns the string whose length was just read, and whether its encoding is in doubt.
func (t *texts) read(r *records, length int) (text []byte, doubtful bool) {
	if t.unicode {
		return t.readUnicode(r, length), false
	}
	for t.text = t.text[:0]; len(t.text) < length && r.err == nil; {
		t.text = append(t.text, r.piece(int64(length-len(t.text)))...)
	}
	switch {
	case !slices.ContainsFunc(t.text, func(b byte) bool { return b >= utf8.RuneSelf }):
		return t.text, false
	case t.encoding != nil:
		return decode(t.encoding, t.text)
	case utf8.Valid(t.text):
		return t.text, false
	}
	text, _ = decode(charmap.Windows1252, t.text)
	return text, true
}

func decode(e encoding.Encoding, stored []byte) (text []byte, doubtful bool) {
	text, err := e.NewDecoder().Bytes(stored)
	return text, err != nil || bytes.ContainsRune(text, utf8.RuneError)
}

// readUnicode reads a string whose characters take one byte or two, which each CONTINUE record states anew.
func (t *texts) readUnicode(r *records, length int) []byte {
	const wide, phonetic, rich = 0x01, 0x04, 0x08
	if length == 0 && !r.more() {
		return nil
	}
	flags, trailing := r.uint8(), int64(0)
	if flags&rich != 0 {
		trailing += 4 * int64(r.uint16())
	}
	if flags&phonetic != 0 {
		trailing += int64(r.uint32())
	}
	for t.units = t.units[:0]; len(t.units) < length && r.err == nil; {
		switch {
		case len(r.data) == 0:
			flags = r.uint8()
		case flags&wide != 0:
			t.units = append(t.units, binary.LittleEndian.Uint16(r.field(2)))
		default:
			for _, b := range r.piece(int64(length - len(t.units))) {
				t.units = append(t.units, uint16(b))
			}
		}
	}
	r.skip(trailing)
	t.text = t.text[:0]
	for _, letter := range utf16.Decode(t.units) {
		t.text = utf8.AppendRune(t.text, letter)
	}
	return t.text
}

package json

import (
	"bytes"
	"errors"
	"io"

	"lading/internal/source"
)

var byteOrderMark = []byte("\uFEFF")

// window reads JSON from a stream, holding only the part at hand. Slices that
// it returns are valid until it next reads. Faults come as a *failure.
type window struct {
	// The scanner's text is the buffer, where the padding follows end.
	scanner
	pos, end int
	// base is the offset of the buffer in the whole text.
	base int64

	source io.Reader
	file   source.File
	// rowBytes is the limit on a record, and width the parser's.
	rowBytes, width int
	// err is why the source has no more.
	err error

	// lines has counted the buffer up to counted.
	lines   lineCounter
	counted int
	// lf and cr cache where the next of each is, or end. They are stale when before pos.
	lf, cr int
}

func newWindow(text io.Reader, f source.File, size int) *window {
	buffer := scanner{text: make([]byte, size+padding), maxDepth: f.Limits.Depth}
	return &window{scanner: buffer, source: text, file: f, rowBytes: f.Limits.Row()}
}

// lineCounter counts LF, CRLF and CR in text that comes in pieces.
type lineCounter struct {
	ends    int64
	afterCR bool
}

func (c *lineCounter) add(text []byte) {
	if len(text) == 0 {
		return
	}
	c.ends += int64(bytes.Count(text, []byte("\n")))
	if c.afterCR && text[0] == '\n' {
		c.ends--
	}
	if crs := bytes.Count(text, []byte("\r")); crs > 0 {
		c.ends += int64(crs - bytes.Count(text, []byte("\r\n")))
	}
	c.afterCR = text[len(text)-1] == '\r'
}

func (w *window) offset() int64 { return w.base + int64(w.pos) }

// line returns the number of the line at pos.
func (w *window) line() int64 {
	w.lines.add(w.text[w.counted:w.pos])
	w.counted = w.pos
	return w.lines.ends + 1
}

// more drops the text before pos, and reads on. The buffer grows when half of
// it is in use, so scanning afresh after each call takes linear time in all.
// It returns io.EOF at the end of the text.
func (w *window) more() error {
	if w.err != nil {
		return w.err
	}
	w.line()
	kept, size := w.text[w.pos:w.end], len(w.text)-padding
	if room := w.room(len(kept)); 2*len(kept) > size && room > size {
		size = room
		w.text = make([]byte, size+padding)
	}
	w.base += int64(w.pos)
	w.pos, w.end, w.counted, w.lf, w.cr = 0, copy(w.text, kept), 0, -1, -1
	var n int
	n, w.err = w.source.Read(w.text[w.end:size])
	w.end += n
	copy(w.text[w.end:], pad[:])
	if n > 0 {
		return nil
	}
	return w.err
}

// room returns the buffer's size for so many bytes of one value or record, which is enough to see it pass its limit.
func (w *window) room(held int) int {
	most := max(w.rowBytes, w.file.Limits.FieldBytes) + windowBytes
	if held >= most {
		return 2 * held
	}
	return source.Room(held, most)
}

// failure places the scanner's fault.
func (w *window) failure() error {
	return &failure{fault: w.fault, offset: w.base + int64(w.fault.at), line: w.line()}
}

// refuse returns a failure at pos.
func (w *window) refuse(kind faultKind) error {
	w.fail(w.pos, kind)
	return w.failure()
}

// peek passes white space and returns the next byte, which is 0 at the end of the text.
func (w *window) peek() (byte, error) {
	for {
		if w.pos = w.space(w.pos); w.pos < w.end {
			return w.text[w.pos], nil
		}
		if err := w.more(); err != nil {
			return 0, unlessEOF(err)
		}
	}
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// nextDocument goes to the next top-level value, and reports whether there is
// one. Files that were joined may each have brought a byte order mark.
func (w *window) nextDocument() (bool, error) {
	for {
		c, err := w.peek()
		for c == byteOrderMark[0] && w.end-w.pos < len(byteOrderMark) && err == nil {
			err = w.more()
		}
		if err != nil || !bytes.HasPrefix(w.text[w.pos:w.end], byteOrderMark) {
			return w.pos < w.end, err
		}
		w.pos += len(byteOrderMark)
	}
}

// wholeValue returns the checked text of the value at pos, and does not pass it.
func (w *window) wholeValue(depth int) ([]byte, error) {
	for {
		next := w.value(w.pos, depth)
		switch {
		case next >= 0 && (next < w.end || errors.Is(w.err, io.EOF)):
			return w.text[w.pos:next], nil
		case next < 0 && (w.fault.at < w.end || errors.Is(w.err, io.EOF)):
			return nil, w.failure()
		case w.end-w.pos > max(w.file.Limits.FieldBytes, len(w.text)/2):
			return nil, w.refuse(tooLong)
		}
		if err := unlessEOF(w.more()); err != nil {
			return nil, err
		}
	}
}

// wholeRecord is like wholeValue, but leaves checking to the parser. Only a
// record that outgrows the buffer is checked here, so that a lost brace or a
// field past the limit cannot draw the rest of the file into memory.
func (w *window) wholeRecord(depth int) ([]byte, error) {
	for {
		n := recordEnd(w.text[w.pos:], w.end-w.pos)
		switch {
		case n > w.rowBytes || n < 0 && w.end-w.pos > w.rowBytes:
			return nil, w.refuseRow(depth, false)
		case n >= 0:
			return w.text[w.pos : w.pos+n], nil
		}
		if atEnd := errors.Is(w.err, io.EOF); atEnd || w.end-w.pos > len(w.text)/2 {
			if cutShort := w.probe(depth, w.end); atEnd || !cutShort {
				return nil, w.failure()
			}
		}
		if err := unlessEOF(w.more()); err != nil {
			return nil, err
		}
	}
}

// refuseRow returns the failure of a record or a line that is past the limit on rows. A
// fault within the limit comes first, unless it would only have made a line a bad row.
func (w *window) refuseRow(depth int, isLine bool) error {
	if w.probe(depth, w.pos+w.rowBytes) || isLine && !w.fault.kind.isLimit() {
		return w.refuse(rowTooLong)
	}
	return w.failure()
}

// probe parses the record at pos as far as end, and reports whether it is sound and unfinished there. It sets fault.
func (w *window) probe(depth, end int) bool {
	p, kept := newParser(w.file, w.width), w.text[end]
	p.text, w.text[end] = w.text, 0
	if next := p.record(p.space(w.pos), depth, 0); next >= 0 {
		p.fail(p.space(next), wantLineEnd)
	}
	w.fault, w.text[end] = p.fault, kept
	return p.fault.at == end && !p.fault.kind.isLimit()
}

// wholeLine returns the line at pos without its end, and does not pass it. It
// asks goOn before reading more of a line that is longer than a field or a row may be.
// After the last line it returns io.EOF.
func (w *window) wholeLine(goOn func() error) ([]byte, error) {
	for {
		if w.lf <= w.pos {
			w.lf = w.find('\n')
		}
		if w.cr <= w.pos {
			w.cr = w.find('\r')
		}
		// A CR at the buffer's end may be half of a CRLF.
		if end := min(w.lf, w.cr); end < w.end-1 || w.pos < w.end && (errors.Is(w.err, io.EOF) || w.err != nil && end < w.end) {
			return w.text[w.pos:end], nil
		} else if end == w.end && end-w.pos > max(min(w.file.Limits.FieldBytes, w.rowBytes), len(w.text)/2) {
			if err := goOn(); err != nil {
				return nil, err
			}
		}
		if err := w.more(); err != nil && (w.pos == w.end || unlessEOF(err) != nil && min(w.find('\n'), w.find('\r')) == w.end) {
			return nil, err
		}
	}
}

func (w *window) find(c byte) int {
	if i := bytes.IndexByte(w.text[w.pos:w.end], c); i >= 0 {
		return w.pos + i
	}
	return w.end
}

// passLine moves past a line that wholeLine returned, and its end.
func (w *window) passLine(line []byte) {
	w.line()
	if w.pos += len(line); w.text[w.pos] == '\r' && w.text[w.pos+1] == '\n' {
		w.pos++
	}
	w.pos = min(w.pos+1, w.end)
	w.counted, w.lines = w.pos, lineCounter{ends: w.lines.ends + 1}
}

// each passes the array or object at pos, which lies inside depth others. It
// calls visit with pos at each element, or at each member's value, for visit to pass.
func (w *window) each(depth int, visit func(name string) error) error {
	if depth >= w.maxDepth {
		return w.refuse(tooDeep)
	}
	closer := w.text[w.pos] + ('}' - '{')
	w.pos++
	for first := true; ; first = false {
		c, err := w.peek()
		switch {
		case err != nil:
			return err
		case c == closer:
			w.pos++
			return nil
		case first:
		case c != ',':
			return w.refuse(wantSeparator(closer))
		default:
			w.pos++
			_, err = w.peek()
		}
		var name string
		if err == nil && closer == '}' {
			name, err = w.passName()
		}
		if err == nil {
			err = visit(name)
		}
		if err != nil {
			return err
		}
	}
}

func (w *window) passName() (string, error) {
	if w.text[w.pos] != '"' {
		return "", w.refuse(wantName)
	}
	text, err := w.wholeValue(0)
	if err != nil {
		return "", err
	}
	name := string(appendUnescaped(nil, text[1:len(text)-1]))
	w.pos += len(text)
	if c, err := w.peek(); err != nil {
		return "", err
	} else if c != ':' {
		return "", w.refuse(wantColon)
	}
	w.pos++
	_, err = w.peek()
	return name, err
}

// skip checks and passes the value at pos, which may be far larger than the buffer.
func (w *window) skip(depth int) error {
	if c := w.text[w.pos]; c != '{' && c != '[' {
		text, err := w.wholeValue(depth)
		w.pos += len(text)
		return err
	}
	if next := w.value(w.pos, depth); next >= 0 {
		w.pos = next
		return nil
	}
	return w.each(depth, func(string) error { return w.skip(depth + 1) })
}

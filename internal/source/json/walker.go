package json

import (
	"bytes"

	"lading/internal/report"
)

// walker finds the records of one pass, and adds them to the feed.
type walker struct {
	*window
	feed  recordSink
	notes []report.Note
}

// recordSink takes what a walker finds.
type recordSink interface {
	// add takes a record, whose text is valid only during the call.
	add(text []byte, s span) error
	// skip counts something that is not data.
	skip()
}

// visitor is a recordSink that counts nothing.
type visitor func(text []byte, s span) error

func (v visitor) add(text []byte, s span) error { return v(text, s) }
func (visitor) skip()                           {}

func (w *walker) walk(s shape, p *path) error {
	switch {
	case p != nil:
		return w.search(p, s.form == lineForm)
	case s.form == lineForm:
		return w.eachLine(w.vetLongLine, w.addLine)
	case s.form == arrayForm:
		return w.loneDocument(func() error { return w.addElements(0) })
	case s.form == wrapperForm:
		return w.unwrap(s.outline, s.list)
	}
	return w.eachDocument(func() error { return w.addRecord(0) })
}

// eachDocument calls pass at each top-level value.
func (w *walker) eachDocument(pass func() error) error {
	for {
		if more, err := w.nextDocument(); !more || err != nil {
			return err
		}
		if err := pass(); err != nil {
			return err
		}
	}
}

func (w *walker) loneDocument(pass func() error) error {
	passed := false
	return w.eachDocument(func() error {
		if passed {
			return w.refuse(wantFileEnd)
		}
		passed = true
		return pass()
	})
}

// eachLine calls pass at each line that is not blank, and counts the others.
func (w *walker) eachLine(goOn func() error, pass func(line []byte) error) error {
	for {
		line, err := w.wholeLine(goOn)
		if err != nil {
			return unlessEOF(err)
		}
		if bytes.HasPrefix(line, byteOrderMark) {
			w.pos, line = w.pos+len(byteOrderMark), line[len(byteOrderMark):]
		}
		if len(line) == 0 || line[0] != '{' && len(bytes.TrimSpace(line)) == 0 {
			w.feed.skip()
			w.passLine(line)
		} else if err := pass(line); err != nil {
			return err
		}
	}
}

// vetLongLine refuses a line that is past the limit on rows, or past that
// on fields unless it is a record of smaller ones.
func (w *walker) vetLongLine() error {
	if w.end-w.pos > w.rowBytes {
		return w.refuseRow(0, true)
	}
	switch {
	case w.probe(0, w.end):
		return nil
	case w.fault.kind.isLimit():
		return w.failure()
	}
	return w.refuse(tooLong)
}

func (w *walker) addLine(line []byte) error {
	if len(line) > w.rowBytes {
		return w.refuseRow(0, true)
	}
	s := span{offset: w.offset(), line: w.line(), kind: wholeLine}
	w.passLine(line)
	return w.feed.add(line, s)
}

// addRecord adds the value at pos, which lies inside depth arrays and objects.
func (w *walker) addRecord(depth int) (err error) {
	var text []byte
	if c := w.text[w.pos]; c == '{' || c == '[' && w.width > 0 {
		text, err = w.wholeRecord(depth)
	} else {
		text, err = w.wholeValue(depth)
	}
	if err != nil {
		return err
	}
	s := span{offset: w.offset(), line: w.line(), depth: int32(depth)}
	w.pos += len(text)
	return w.feed.add(text, s)
}

func (w *walker) addElements(depth int) error {
	return w.each(depth, func(string) error { return w.addRecord(depth + 1) })
}

// unwrap reads a lone object through the list in which its first outline ended.
// It is outlined afresh on the way, since what follows may be as likely a list.
func (w *walker) unwrap(first *outline, list *spot) error {
	whole := &outline{window: w.window, taken: first.root.count, take: func() error { return w.addElements(1) }}
	err := w.loneDocument(whole.trace)
	if err != nil {
		w.notes = append(w.notes, unwrapped(list, first.root))
		return err
	}
	tops := filter(whole.lists, (*spot).isTop)
	if rivals := filter(tops, func(s *spot) bool { return s == tops[0] || !s.describing }); len(rivals) > 1 {
		return whole.ambiguity(rivals)
	}
	w.notes = append(w.notes, whole.notes(tops[0])...)
	return nil
}

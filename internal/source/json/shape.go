package json

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"lading/internal/reading"
	"lading/internal/report"
)

// form is the way in which a file holds its records.
type form uint8

const (
	// streamForm is top-level values one after another, laid out in any way.
	streamForm form = iota
	lineForm
	arrayForm
	// nestedForm is one document, with the records in a list inside it.
	nestedForm
	// wrapperForm is a nestedForm whose outline ended in that list, which is a large member of the root.
	wrapperForm
)

type shape struct {
	form form
	// ofObjects is set where the records are already known to be objects.
	ofObjects bool
	// list holds the records, in nestedForm and wrapperForm.
	list *spot
	// repeats says that the user's path may select several lists.
	repeats bool
	notes   []report.Note
	// outline is set for wrapperForm.
	outline *outline
}

// sampleBytes is how much of a file's start decides whether it is JSON Lines.
const sampleBytes = 1 << 20

func (r *reader) detect(ctx context.Context) (shape, error) {
	text, err := r.file.Text(ctx, r.file.Options.Encoding)
	if err != nil {
		return shape{}, err
	}
	defer text.Close()
	w := newWindow(text, r.file, int(min(max(3*r.file.Size, 4<<10), sampleBytes)))
	if _, err := w.nextDocument(); err != nil {
		return shape{}, err
	}
	// Any error comes again to whoever reads that far.
	for w.end-w.pos < sampleBytes/2 && w.more() == nil {
	}
	s, namedLines := sampleOf(w), r.file.Options.Format == reading.JSONLines
	found := shape{form: streamForm, ofObjects: s.first == '{' && r.path == nil}
	switch {
	case s.isLines(namedLines) || namedLines && s.isRow:
		found.form = lineForm
	case s.first == '[' && r.path == nil:
		return inspectArray(w), nil
	case s.first == '[':
		found.form = arrayForm
	case s.first == '{' && s.values == 1 && !namedLines && r.path == nil:
		return inspectObject(w)
	}
	return found, nil
}

// sample is what a file's start shows, when read as a stream of values and when read as lines.
type sample struct {
	// values counts the top-level values that start before any fault.
	values int
	// broken is set by any fault, and cutOff by that of a sound first value that the file's end cuts short.
	broken, cutOff bool
	// spread is set if a valid value has a line end in it, and crowded if the first line has two values.
	spread, crowded bool
	// isRow is set if the whole file is one line that holds an array, and that starts with a scalar.
	isRow bool

	// first is the first byte. The rest is set only for a broken sample.
	first         byte
	firstLine     []byte
	firstIsObject bool
	// lines counts those that are not blank, and objects those that are one valid object.
	lines, objects int
}

func sampleOf(w *window) (s sample) {
	atEnd := errors.Is(w.err, io.EOF)
	s.first = w.text[w.pos]
	for i := w.pos; i < w.end; {
		s.values++
		next := w.value(i, 0)
		if next < 0 {
			s.broken, s.cutOff = w.fault.at < w.end || atEnd, w.fault.at == w.end && s.values == 1
			s.spread = s.spread || !s.broken && s.values == 1 && hasLineEnd(w.text[i:w.end])
			break
		}
		s.spread = s.spread || hasLineEnd(w.text[i:next])
		i = w.space(next)
		s.crowded = s.crowded || s.values == 1 && (w.text[i] == '{' || w.text[i] == '[') && !hasLineEnd(w.text[next:i])
	}
	if !s.broken {
		isOneLine := s.values == 1 && !s.spread && atEnd
		s.isRow = isOneLine && s.first == '[' && !strings.ContainsRune("{[]n", rune(w.text[w.space(w.pos+1)]))
		return s
	}
	text := w.text[w.pos:w.end]
	if !atEnd {
		text = text[:bytes.LastIndexAny(text, "\r\n")+1]
	}
	checker := scanner{maxDepth: w.maxDepth}
	for line := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, byteOrderMark)); len(line) == 0 {
			continue
		}
		if s.lines++; s.lines == 1 {
			s.firstLine = line
		}
		if line[0] == '{' && checker.isOneValue(line) {
			s.objects++
			s.firstIsObject = s.firstIsObject || s.lines == 1
		}
	}
	return s
}

func hasLineEnd(text []byte) bool {
	return bytes.IndexByte(text, '\n') >= 0 || bytes.IndexByte(text, '\r') >= 0
}

// isOneValue copies line into the scanner, and checks it.
func (s *scanner) isOneValue(line []byte) bool {
	s.text = append(append(s.text[:0], line...), pad[:]...)
	next := s.value(s.space(0), 0)
	return next >= 0 && s.space(next) == len(line)
}

// isLines decides for JSON Lines, where a fault costs one row and not the
// file. So a broken document must not pass: parts of it would be taken for rows.
func (s sample) isLines(named bool) bool {
	if !s.broken {
		return !s.spread && !s.crowded && (s.values > 1 || named && s.first != '[')
	}
	opener := bytes.Join(bytes.Fields(s.firstLine[:min(len(s.firstLine), 64)]), nil)
	switch {
	case !named && (s.cutOff || s.values == 1 && (string(opener) == "[" || bytes.HasPrefix(opener, []byte("[{")))):
		return false
	case s.objects > 0 && 2*s.objects >= s.lines:
		return true
	case s.spread || string(opener) == "{" || string(opener) == "[":
		return false
	}
	return named || s.firstIsObject
}

// inspectArray looks into an array's first two elements, in case it has no more and is an envelope.
func inspectArray(w *window) shape {
	o := &outline{window: w}
	if err := o.trace(); err != nil && !errors.Is(err, errStopped) {
		return shape{form: arrayForm} // the pass meets it in its turn
	}
	if more, _ := w.nextDocument(); more && o.root.count <= 2 {
		return shape{form: arrayForm}
	}
	s, _ := o.shape(arrayForm) // only an object can be ambiguous
	return s
}

// inspectObject looks through the object that starts a file, for its records and for what follows.
func inspectObject(w *window) (shape, error) {
	o, firstLine := &outline{window: w}, w.line()
	if err := o.trace(); errors.Is(err, errStopped) {
		o.window = nil
		return shape{form: wrapperForm, ofObjects: true, list: o.lists[len(o.lists)-1], outline: o}, nil
	} else if err != nil {
		return shape{}, err
	}
	lastLine := w.line()
	switch more, err := w.nextDocument(); {
	case err != nil:
		return shape{}, err
	case more && lastLine == firstLine && w.line() > lastLine:
		return shape{form: lineForm, ofObjects: true}, nil
	case more:
		return shape{form: streamForm, ofObjects: true}, nil
	}
	return o.shape(streamForm)
}

// shape returns the outlined document's, which has the given form if its records are at the top.
func (o *outline) shape(atTop form) (shape, error) {
	chosen, err := o.choose()
	if err != nil {
		return shape{}, err
	}
	ofObjects := !chosen.isArray || chosen.objects > 0 && chosen.arrays == 0
	s := shape{form: atTop, ofObjects: ofObjects, notes: o.notes(chosen)}
	if chosen != o.root {
		s.form, s.list = nestedForm, chosen
	}
	return s, nil
}

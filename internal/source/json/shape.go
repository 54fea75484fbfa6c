package json

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/shell"
)

// form is the way in which a file holds its records.
type form uint8

const (
	// streamForm is top-level values one after another, laid out in any way.
	streamForm form = iota
	// loneForm is a stream of one object.
	loneForm
	lineForm
	arrayForm
	// wrapperForm is one object with one array of objects among its members.
	wrapperForm
)

type shape struct {
	form form
	// outline is set for wrapperForm.
	outline outline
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
	switch {
	case s.isLines(namedLines):
		return shape{form: lineForm}, nil
	case s.first == '[':
		return shape{form: arrayForm}, nil
	case s.first != '{' || s.values > 1 || namedLines || r.path != nil:
		return shape{form: streamForm}, nil
	}
	return inspectObject(w)
}

// sample is what a file's start shows, when read as a stream of values and when read as lines.
type sample struct {
	// values counts the top-level values that start before any fault.
	values int
	// broken is set by any fault, and cutOff by that of a sound first value that the file's end cuts short.
	broken, cutOff bool
	// spread is set if a valid value has a line end in it, and crowded if the first line has two values.
	spread, crowded bool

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

// inspectObject looks through the object that starts a file, for an array of
// records and for what follows. It stops in an array that is too large to be a
// field, since the object can then be read only as a wrapper.
func inspectObject(w *window) (shape, error) {
	var o outline
	firstLine := w.line()
	err := w.each(0, func(name string) error {
		start := w.offset()
		return o.add(w, name, func() bool { return o.arrays.count == 0 && w.offset()-start > int64(w.file.Limits.FieldBytes) })
	})
	if errors.Is(err, errStopped) {
		return shape{wrapperForm, o}, nil
	} else if err != nil {
		return shape{}, err
	}
	lastLine := w.line()
	switch more, err := w.nextDocument(); {
	case err != nil:
		return shape{}, err
	case more && lastLine == firstLine && w.line() > lastLine:
		return shape{form: lineForm}, nil
	case more:
		return shape{form: streamForm}, nil
	case o.arrays.count == 0:
		return shape{form: loneForm}, nil
	}
	return shape{wrapperForm, o}, o.ambiguity()
}

// outline sorts the members of a top-level object into arrays that hold an object, and others.
type outline struct {
	arrays, others nameList
	// place counts the members before the first of arrays.
	place int
}

// add passes a member's value. In an array of objects it returns errStopped once enough, unless nil, says so.
func (o *outline) add(w *window, name string, enough func() bool) (err error) {
	hasObject := false
	if w.text[w.pos] != '[' {
		err = w.skip(1)
	} else {
		err = w.each(1, func(string) error {
			if hasObject = hasObject || w.text[w.pos] == '{'; hasObject && enough != nil && enough() {
				return errStopped
			}
			return w.skip(2)
		})
	}
	if !hasObject {
		o.others.add(name)
		return err
	}
	if o.arrays.add(name); o.arrays.count == 1 {
		o.place = o.others.count
	}
	return err
}

func (o *outline) ambiguity() error {
	if o.arrays.count < 2 {
		return nil
	}
	return report.Data.Errorf("ambiguous_records", "the file is one object with %d arrays of objects: %s", o.arrays.count, o.arrays.String()).
		Try("choose one with --record-path, as in --record-path %s, or read the object as one row with --record-path '$'",
			shell.Word(memberPath("$", o.arrays.names[0])))
}

// nameList counts members' names, and keeps as many as a message can show.
type nameList struct {
	names []string
	count int
}

func (l *nameList) add(name string) {
	if l.count++; l.count <= 30 {
		l.names = append(l.names, name)
	}
}

func (l *nameList) String() string {
	shown := make([]string, len(l.names))
	for i, name := range l.names {
		shown[i] = report.Quote(name)
	}
	if rest := l.count - len(shown); rest > 0 {
		shown = append(shown, "and "+report.Count(rest, "other"))
	}
	return strings.Join(shown, ", ")
}

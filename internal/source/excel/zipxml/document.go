package zipxml

import (
	"bufio"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/net/html/charset"

	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/source/excel/book"
)

const (
	bufferBytes = 64 << 10
	// mostDepth is far more nesting than any part of a workbook has.
	mostDepth = 256
)

// Document walks the elements of XML. It goes by local names, so that any
// prefix and any of a format's namespaces will do. The first error sticks: the
// walk ends, and Err returns it.
type Document struct {
	part *Part
	// body is nil where the text is not the document's to close.
	body    io.Closer
	decoder *xml.Decoder
	meter   *meter
	// element is the one that was last entered, and open holds those not yet closed.
	element xml.StartElement
	open    []xml.Name
	err     error
}

// meter refuses a token that is far past the limit on a field, before the decoder has gathered it all.
type meter struct {
	ctx     context.Context
	r       io.Reader
	limits  reading.Limits
	pending int
}

func (m *meter) Read(p []byte) (int, error) {
	if err := context.Cause(m.ctx); err != nil {
		return 0, err
	}
	if (m.pending-1<<20)/2 > m.limits.FieldBytes {
		return 0, book.FieldTooLong(m.limits)
	}
	n, err := m.r.Read(p)
	m.pending += n
	return n, err
}

// newDocument returns a document whose root element has been entered.
func newDocument(ctx context.Context, part *Part, text io.Reader) (*Document, error) {
	d := &Document{part: part, meter: &meter{ctx: ctx, r: text, limits: part.archive.limits}}
	d.decoder = xml.NewDecoder(bufio.NewReaderSize(d.meter, bufferBytes))
	d.decoder.CharsetReader = func(label string, r io.Reader) (io.Reader, error) {
		if strings.EqualFold(label, "utf-16") {
			return r, nil // its byte order mark has settled that
		}
		return charset.NewReaderLabel(label, r)
	}
	if !d.Child(0) {
		d.Fail(io.ErrUnexpectedEOF)
		return nil, d.err
	}
	return d, nil
}

// Close releases the part.
func (d *Document) Close() {
	if d.body != nil {
		_ = d.body.Close() // it was only read
	}
}

// Resume makes the walk go on under another context.
func (d *Document) Resume(ctx context.Context) { d.meter.ctx = ctx }

// Offset counts the bytes read so far.
func (d *Document) Offset() int64 { return d.decoder.InputOffset() }

// Err returns the first error.
func (d *Document) Err() error { return d.err }

// Fail ends the walk with an error, unless that is nil or there was one before.
func (d *Document) Fail(err error) {
	if d.err == nil {
		d.err = d.part.explain(d.meter.ctx, err)
	}
}

// step reads a token, and returns it if it is text. It reports false at the part's end or an error.
// Raw tokens spare the decoder resolving namespaces, and leave the nesting to be checked here.
func (d *Document) step() (text []byte, ok bool) {
	if d.err != nil {
		return nil, false
	}
	token, err := d.decoder.RawToken()
	d.meter.pending = 0
	switch t := token.(type) {
	case xml.StartElement:
		d.element, d.open = t, append(d.open, t.Name)
		if len(d.open) > mostDepth {
			d.Fail(errors.New("its elements are nested too deeply"))
		}
	case xml.EndElement:
		if n := len(d.open); n > 0 && d.open[n-1] == t.Name {
			d.open = d.open[:n-1]
		} else {
			d.Fail(fmt.Errorf("unexpected end of element %s", report.Quote(t.Name.Local)))
		}
	case xml.CharData:
		text = t
	}
	if errors.Is(err, io.EOF) && len(d.open) > 0 {
		d.Fail(io.ErrUnexpectedEOF)
	} else if err != nil && !errors.Is(err, io.EOF) {
		d.Fail(err)
	}
	return text, err == nil && d.err == nil
}

// Depth identifies the element just entered, for Child.
func (d *Document) Depth() int { return len(d.open) }

// Child enters the next child of the open element at this depth, passing over
// what is left of the last one. It reports false once that element has ended.
func (d *Document) Child(parent int) bool {
	for len(d.open) >= parent {
		before := len(d.open)
		if _, ok := d.step(); !ok {
			return false
		}
		if before == parent && len(d.open) > parent {
			return true
		}
	}
	return false
}

// Name returns that of the element just entered.
func (d *Document) Name() string { return d.element.Name.Local }

// Is reports whether the element just entered has this name.
func (d *Document) Is(name string) bool { return d.element.Name.Local == name }

// Attributes returns those of the element just entered.
func (d *Document) Attributes() []xml.Attr { return d.element.Attr }

// Attribute returns the value of one of them, or nothing.
func (d *Document) Attribute(name string) string { return attribute(d.element.Attr, name) }

func attribute(attributes []xml.Attr, name string) string {
	for _, a := range attributes {
		if a.Name.Local == name && a.Name.Space != "xmlns" {
			return a.Value
		}
	}
	return ""
}

// Content returns the next text in the open element at this depth, or else enters its next child.
// It passes over what is left of the last one, and reports false once the element has ended.
func (d *Document) Content(parent int) (text []byte, entered, ok bool) {
	for len(d.open) >= parent {
		before := len(d.open)
		if text, ok = d.step(); !ok {
			break
		}
		if before == parent && (len(text) > 0 || len(d.open) > parent) {
			return text, len(d.open) > parent, true
		}
	}
	return nil, false, false
}

// AppendText appends the text of the element just entered, and leaves the element.
func (d *Document) AppendText(dst []byte) []byte {
	for depth, from := len(d.open), len(dst); len(d.open) >= depth; {
		text, ok := d.step()
		dst = append(dst, text...)
		if !ok {
			break
		}
		d.CheckLength(len(dst) - from)
	}
	return dst
}

// CheckLength fails the document, and reports false, if a text of n bytes is past the limit on a field.
func (d *Document) CheckLength(n int) bool {
	if n > d.meter.limits.FieldBytes {
		d.Fail(book.FieldTooLong(d.meter.limits))
	}
	return d.err == nil
}

// Finish reads to the end of the part, which is where its checksum is verified.
func (d *Document) Finish() error {
	for ok := true; ok; {
		_, ok = d.step()
	}
	return d.err
}

package excel

import (
	"archive/zip"
	"bufio"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"lading/internal/input"
	"lading/internal/reading"
	"lading/internal/report"
)

const (
	bufferBytes = 64 << 10
	// mostDepth is far more nesting than any part of a workbook has.
	mostDepth = 256
)

// document walks the elements of one XML part. It goes by local names, so that
// any prefix and either of the format's namespaces will do. The first error
// sticks: the walk ends, and err holds it.
type document struct {
	name    string
	body    io.Closer
	decoder *xml.Decoder
	meter   *meter
	// element is the one that child last entered, and open holds those not yet closed.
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
		return 0, fieldTooLong(m.limits)
	}
	n, err := m.r.Read(p)
	m.pending += n
	return n, err
}

func fieldTooLong(limits reading.Limits) *report.Error {
	return report.Data.Errorf("limit_exceeded", "a cell is longer than the limit of %d bytes", limits.FieldBytes).
		Try("raise the limit with --max-field-bytes")
}

func damaged(format string, args ...any) *report.Error {
	return report.Data.Errorf("damaged_file", "the workbook is damaged or cut off: "+format, args...).
		Try("fetch the file again, or open it in Excel and save a new copy")
}

// openDocument returns a document whose root element has been entered.
func (w *workbook) openDocument(ctx context.Context, part *zip.File) (*document, error) {
	body, err := part.Open()
	if err != nil {
		return nil, damaged("%s: %w", report.Quote(part.Name), err)
	}
	guarded := input.ExpansionGuard(body, int64(min(part.CompressedSize64, uint64(w.file.Size))), w.file.Limits)
	d := &document{name: part.Name, body: body}
	d.meter = &meter{ctx: ctx, r: transform.NewReader(guarded, unicode.BOMOverride(transform.Nop)), limits: w.file.Limits}
	d.decoder = xml.NewDecoder(bufio.NewReaderSize(d.meter, bufferBytes))
	d.decoder.CharsetReader = func(label string, r io.Reader) (io.Reader, error) {
		if strings.EqualFold(label, "utf-16") {
			return r, nil // its byte order mark has settled that
		}
		return charset.NewReaderLabel(label, r)
	}
	if !d.child(0) {
		d.fail(io.ErrUnexpectedEOF)
		d.close()
		return nil, d.err
	}
	return d, nil
}

// walk calls visit for each child of a part's root, and checks the part to its end.
func (w *workbook) walk(ctx context.Context, part *zip.File, visit func(d *document)) error {
	d, err := w.openDocument(ctx, part)
	if err != nil {
		return err
	}
	defer d.close()
	for d.child(1) {
		visit(d)
	}
	return d.finish()
}

func (d *document) close() { _ = d.body.Close() }

// fail keeps the first error, and calls damage whatever has no explanation yet.
func (d *document) fail(err error) {
	var explained *report.Error
	switch {
	case d.err != nil:
	case errors.As(err, &explained) || d.meter.ctx.Err() != nil:
		d.err = err
	default:
		d.err = damaged("%s: %w", report.Quote(d.name), err)
	}
}

// step reads a token, and returns it if it is text. It reports false at the part's end or an error.
// Raw tokens spare the decoder resolving namespaces, and leave the nesting to be checked here.
func (d *document) step() (text []byte, ok bool) {
	if d.err != nil {
		return nil, false
	}
	token, err := d.decoder.RawToken()
	d.meter.pending = 0
	switch t := token.(type) {
	case xml.StartElement:
		if d.element, d.open = t, append(d.open, t.Name); len(d.open) > mostDepth {
			d.fail(errors.New("its elements are nested too deeply"))
		}
	case xml.EndElement:
		if n := len(d.open); n > 0 && d.open[n-1] == t.Name {
			d.open = d.open[:n-1]
		} else {
			d.fail(fmt.Errorf("unexpected end of element %s", report.Quote(t.Name.Local)))
		}
	case xml.CharData:
		text = t
	}
	if errors.Is(err, io.EOF) && len(d.open) > 0 {
		d.fail(io.ErrUnexpectedEOF)
	} else if err != nil && !errors.Is(err, io.EOF) {
		d.fail(err)
	}
	return text, err == nil && d.err == nil
}

// depth identifies the element just entered, for child.
func (d *document) depth() int { return len(d.open) }

// child enters the next child of the open element at this depth, passing over
// what is left of the last one. It reports false once that element has ended.
func (d *document) child(parent int) bool {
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

func (d *document) is(name string) bool { return d.element.Name.Local == name }

func (d *document) attribute(name string) string {
	for _, a := range d.element.Attr {
		if a.Name.Local == name && a.Name.Space != "xmlns" {
			return a.Value
		}
	}
	return ""
}

// appendText appends the text of the element just entered, and leaves the element.
func (d *document) appendText(dst []byte) []byte {
	for depth, from := len(d.open), len(dst); len(d.open) >= depth; {
		text, ok := d.step()
		if dst = append(dst, text...); !ok {
			break
		}
		d.checkLength(len(dst) - from)
	}
	return dst
}

func (d *document) checkLength(n int) {
	if n > d.meter.limits.FieldBytes {
		d.fail(fieldTooLong(d.meter.limits))
	}
}

// finish reads to the end of the part, which is where its checksum is verified.
func (d *document) finish() error {
	for ok := true; ok; {
		_, ok = d.step()
	}
	return d.err
}

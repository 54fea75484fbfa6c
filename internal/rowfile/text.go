package rowfile

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"lading/internal/render"
	"lading/internal/schema"
)

// textWriter writes whole lines at a time.
type textWriter struct {
	out     io.Writer
	columns schema.Schema
	spell   func([]byte, schema.Schema, arrow.RecordBatch) []byte
	// header is nil once it is written.
	header []byte
}

func newCSV(_ context.Context, w io.Writer, columns schema.Schema) Writer {
	return &textWriter{w, columns, render.AppendCSV, render.AppendCSVHeader(nil, columns)}
}

func newJSONLines(_ context.Context, w io.Writer, columns schema.Schema) Writer {
	return &textWriter{w, columns, render.AppendJSONLines, nil}
}

func (t *textWriter) NewLane() Lane { return &textLane{file: t} }

func (t *textWriter) Finish() error { return t.writeHeader() }

func (t *textWriter) writeHeader() (err error) {
	if t.header != nil {
		_, err = t.out.Write(t.header)
		t.header = nil
	}
	return err
}

type textLane struct {
	file *textWriter
	text []byte
}

func (l *textLane) Prepare(rows arrow.RecordBatch) error {
	l.text = l.file.spell(l.text[:0], l.file.columns, rows)
	return nil
}

func (l *textLane) Deliver() error {
	if err := l.file.writeHeader(); err != nil {
		return err
	}
	_, err := l.file.out.Write(l.text)
	return err
}

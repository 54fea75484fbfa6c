// Package download streams rows as a file for someone to open, in bounded memory.
package download

import (
	"context"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"lading/internal/part"
	"lading/internal/render"
	"lading/internal/schema"
)

// Rows yields batches, each of which is valid until the next.
type Rows = iter.Seq2[arrow.RecordBatch, error]

// Neutral puts an apostrophe before text that a spreadsheet would take for a formula.
func Neutral(text string) string {
	if start := strings.TrimLeft(text, " "); start != "" && strings.ContainsAny(start[:1], "=+-@\t\r\n") {
		return "'" + text
	}
	return text
}

// CSV writes a header and the rows. Unless verbatim, all text is made Neutral.
func CSV(w io.Writer, columns schema.Schema, rows Rows, verbatim bool) error {
	header := slices.Clone(columns)
	for i := range header {
		if !verbatim {
			header[i].Name = Neutral(header[i].Name)
		}
	}
	text := render.AppendCSVHeader(nil, header)
	if _, err := w.Write(text); err != nil {
		return err
	}
	for batch, err := range rows {
		if err != nil {
			return err
		}
		if !verbatim {
			batch = neutralBatch(columns, batch)
		}
		text = render.AppendCSV(text[:0], columns, batch)
		if _, err := w.Write(text); err != nil {
			return err
		}
	}
	return nil
}

func neutralBatch(columns schema.Schema, batch arrow.RecordBatch) arrow.RecordBatch {
	arrays := slices.Clone(batch.Columns())
	for i, column := range columns {
		if column.Type.Kind != schema.String {
			continue
		}
		texts, safe := arrays[i].(*array.String), array.NewStringBuilder(memory.DefaultAllocator)
		for row := range texts.Len() {
			if texts.IsNull(row) {
				safe.AppendNull()
			} else {
				safe.Append(Neutral(texts.Value(row)))
			}
		}
		arrays[i] = safe.NewArray()
	}
	return array.NewRecordBatch(batch.Schema(), arrays, batch.NumRows())
}

// oneFile is a part.Store whose only file is the writer.
type oneFile struct{ io.Writer }

func (f oneFile) Create(context.Context, string) (io.WriteCloser, string, error) { return f, "", nil }
func (oneFile) Close() error                                                     { return nil }

// Parquet writes the rows as one file.
func Parquet(ctx context.Context, w io.Writer, columns schema.Schema, rows Rows) error {
	const exactlyOne = -1
	writer, encoder := part.NewWriter(ctx, oneFile{w}, columns, exactlyOne), part.NewEncoder(columns)
	defer writer.Abort()
	for batch, err := range regroup(columns, rows) {
		if err != nil {
			return err
		}
		group, err := encoder.Encode(batch)
		if err != nil {
			return err
		}
		if err := writer.Write(group); err != nil {
			return err
		}
	}
	_, err := writer.Finish()
	return err
}

// regroup joins an engine's small batches into ones worth a row group.
// It copies each, since it may be valid only until the next.
func regroup(columns schema.Schema, rows Rows) Rows {
	const groupBytes = 8 << 20
	return func(yield func(arrow.RecordBatch, error) bool) {
		var held []arrow.RecordBatch
		var size uint64
		for batch, err := range rows {
			if err == nil {
				batch, err = concatenate(columns, batch)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, values := range batch.Columns() {
				size += values.Data().SizeInBytes()
			}
			if held = append(held, batch); size >= groupBytes {
				if !yield(concatenate(columns, held...)) {
					return
				}
				held, size = nil, 0
			}
		}
		if len(held) > 0 {
			yield(concatenate(columns, held...))
		}
	}
}

func concatenate(columns schema.Schema, pieces ...arrow.RecordBatch) (_ arrow.RecordBatch, err error) {
	arrays := make([]arrow.Array, len(columns))
	for i := range arrays {
		values := make([]arrow.Array, len(pieces))
		for n, piece := range pieces {
			values[n] = piece.Column(i)
		}
		if arrays[i], err = array.Concatenate(values, memory.DefaultAllocator); err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(pieces[0].Schema(), arrays, int64(arrays[0].Len())), nil
}

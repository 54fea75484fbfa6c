// Package rowfile writes typed rows as one file for someone else to open, in
// bounded memory. A conversion, a query's result and a download all use it.
package rowfile

import (
	"context"
	"io"
	"iter"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/schema"
)

// Format is a kind of file, named as its extension is.
type Format string

// The formats.
const (
	CSV       Format = reading.CSV
	JSONLines Format = reading.JSONLines
	Parquet   Format = reading.Parquet
	Workbook  Format = reading.Excel
)

var formats = map[Format]struct {
	mediaType string
	start     func(context.Context, io.Writer, schema.Schema) Writer
}{
	CSV:       {"text/csv; charset=utf-8", newCSV},
	JSONLines: {"application/jsonl", newJSONLines},
	Parquet:   {"application/vnd.apache.parquet", newParquet},
	Workbook:  {"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", newWorkbook},
}

// FormatOf returns the format that a path's extension names.
func FormatOf(path string) (Format, error) {
	if strings.Contains(path, "://") { // which is not shown, since it may hold a password
		return "", report.Usage.Errorf("invalid_option", "the output must be a local file, not a URL")
	}
	format := Format(strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")))
	if _, known := formats[format]; !known {
		return "", report.Usage.Errorf("invalid_option", "%s must end in .parquet, .csv, .jsonl or .xlsx",
			report.Quote(path))
	}
	return format, nil
}

// MediaType is the format's name in a Content-Type header.
func (f Format) MediaType() string { return formats[f].mediaType }

// CheckSize refuses a table that the format cannot hold. A Writer finds the same, but only when it gets that far.
func (f Format) CheckSize(rows int64, columns int) error {
	if f == Workbook {
		return checkSheet(rows, columns)
	}
	return nil
}

// Writer writes one file. It writes nothing before the first rows or Finish, and one
// that is given up holds nothing but memory. After an error the file is of no use.
type Writer interface {
	// NewLane may be called from any goroutine.
	NewLane() Lane
	// Finish ends the file. It does not close what it was written to.
	Finish() error
}

// Lane is one worker's way into a Writer.
type Lane interface {
	// Prepare does the work that needs no order, beside other lanes. The rows must stay valid until Deliver.
	Prepare(rows arrow.RecordBatch) error
	// Deliver writes the prepared rows. Lanes deliver one at a time.
	Deliver() error
}

// NewWriter starts a file.
func (f Format) NewWriter(ctx context.Context, w io.Writer, columns schema.Schema) (Writer, error) {
	if err := f.CheckSize(0, len(columns)); err != nil {
		return nil, err
	}
	return formats[f].start(ctx, w, columns), nil
}

// Rows yields batches, each of which is valid until the next.
type Rows = iter.Seq2[arrow.RecordBatch, error]

// Write writes a whole file, and returns how many rows it has.
func (f Format) Write(ctx context.Context, w io.Writer, columns schema.Schema, rows Rows) (count int64, _ error) {
	writer, err := f.NewWriter(ctx, w, columns)
	if err != nil {
		return 0, err
	}
	if f == Parquet {
		rows = regroup(columns, rows)
	}
	lane := writer.NewLane()
	for batch, err := range rows {
		if err != nil {
			return 0, err
		}
		if err := lane.Prepare(batch); err != nil {
			return 0, err
		}
		if err := lane.Deliver(); err != nil {
			return 0, err
		}
		count += batch.NumRows()
	}
	return count, writer.Finish()
}

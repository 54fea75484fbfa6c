// Package load is the one road that every load takes, whoever asks for it:
// source, plan, parts, verify, publish, receipt.
package load

import (
	"cmp"
	"context"
	"runtime"
	"strings"

	"lading/internal/input"
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/source"
	"lading/internal/source/delimited"
	"lading/internal/source/excel"
	"lading/internal/source/json"
	"lading/internal/source/parquet"
	"lading/internal/target"
)

// Loader runs loads. It keeps no state, so any number may run at once.
type Loader struct {
	// Target is not needed to convert, or to preview without a table.
	Target target.Target
	// Limits is reading.DefaultLimits where it is zero.
	Limits  reading.Limits
	TempDir string
	// Workers and ChunkBytes have defaults. They change speed and memory, never the result.
	Workers, ChunkBytes int
}

// Request is one file to load.
type Request struct {
	// File stays the caller's to close.
	File    *input.File
	Options reading.Options

	Table schema.TableName
	// Mode is target.Append where it is empty.
	Mode target.Mode
	Key  []string
	// Evolve accepts columns that differ from the table's, Force loads bytes that
	// it already holds, and Strict fails on any warning.
	Evolve, Force, Strict bool
	// ID makes a repeat of the request find its own commit. Empty means a fresh one.
	ID    string
	Actor string
}

// readers has a way to open each format.
var readers = map[string]func(context.Context, source.File) (source.Source, error){
	reading.CSV:       delimited.Open,
	reading.JSON:      json.Open,
	reading.JSONLines: json.Open,
	reading.Excel:     excel.Open,
	reading.Parquet:   parquet.Open,
}

func (l *Loader) sourceFile(file *input.File, o reading.Options) source.File {
	return source.File{File: file, Options: o, Limits: cmp.Or(l.Limits, reading.DefaultLimits()), TempDir: l.TempDir}
}

func (l *Loader) workers() int {
	// One more than the cores keeps them busy while a worker waits its turn.
	// Past the cap, reading and hashing are the limit and more only take memory.
	const most = 12
	return cmp.Or(l.Workers, min(runtime.GOMAXPROCS(0)+1, most))
}

// chunkBytes makes row groups of some tens of thousands of rows.
func (l *Loader) chunkBytes() int { return cmp.Or(l.ChunkBytes, 4<<20) }

// Sheets lists a workbook's visible sheets that have data.
func (l *Loader) Sheets(ctx context.Context, file *input.File) ([]string, error) {
	format, err := file.Format(ctx, reading.Options{})
	if err != nil {
		return nil, err
	}
	if format != reading.Excel {
		return nil, report.Data.Errorf("not_a_workbook", "the file is %s, which has no sheets", format).Try("leave out --all-sheets")
	}
	return excel.Sheets(ctx, l.sourceFile(file, reading.Options{}))
}

// Existing describes a table that must be there.
func Existing(ctx context.Context, t target.Target, name schema.TableName) (*target.Table, error) {
	table, err := t.Describe(ctx, name)
	if err != nil || table.Exists() {
		return table, err
	}
	names, err := t.Tables(ctx)
	if err != nil {
		return nil, err
	}
	missing := report.Missing.Errorf("no_such_table", "there is no table %s", name)
	if len(names) == 0 {
		return nil, missing.Try("load one with: lading import FILE")
	}
	const most = 20
	var shown []string
	for _, other := range names[:min(len(names), most)] {
		shown = append(shown, other.String())
	}
	if len(names) > most {
		shown = append(shown, "…")
	}
	return nil, missing.Try("use one of: %s", strings.Join(shown, ", "))
}

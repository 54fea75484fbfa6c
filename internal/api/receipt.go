package api

import (
	"lading/internal/load"
	"lading/internal/plan"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target"
)

// Options is reading.Options in camelCase. The two convert, so the compiler keeps them in step.
type Options struct {
	Format   string `json:"format,omitempty"`
	Encoding string `json:"encoding,omitempty"`

	Delimiter string `json:"delimiter,omitempty"`
	Quote     string `json:"quote,omitempty"`
	Escape    string `json:"escape,omitempty"`
	NoTrim    bool   `json:"noTrim,omitempty"`

	SkipRows    *int `json:"skipRows,omitempty"`
	HeaderRow   *int `json:"headerRow,omitempty"`
	HeaderLines int  `json:"headerLines,omitempty"`
	SkipFooter  int  `json:"skipFooter,omitempty"`
	KeepTotals  bool `json:"keepTotals,omitempty"`

	RecordPath string `json:"recordPath,omitempty"`
	NoFlatten  bool   `json:"noFlatten,omitempty"`
	Sheet      string `json:"sheet,omitempty"`

	KeepNames bool              `json:"keepNames,omitempty"`
	Rename    map[string]string `json:"rename,omitempty"`
	Exclude   []string          `json:"exclude,omitempty"`
	Types     map[string]string `json:"types,omitempty"`

	AllText          bool     `json:"allText,omitempty"`
	Nulls            []string `json:"nulls,omitempty"`
	Decimals         string   `json:"decimals,omitempty"`
	DecimalSeparator string   `json:"decimalSeparator,omitempty"`
	DateOrder        string   `json:"dateOrder,omitempty"`
	DateFormat       string   `json:"dateFormat,omitempty"`
	Timezone         string   `json:"timezone,omitempty"`
	CutNanoseconds   bool     `json:"cutNanoseconds,omitempty"`

	OnError string `json:"onError,omitempty"`
}

// Column is a column of a table or a result.
type Column struct {
	Name       string `json:"name"`
	SourceName string `json:"sourceName"`
	Type       string `json:"type"`
}

func columnOf(f schema.Field) Column { return Column{f.Name, f.SourceName, f.Type.String()} }

// LoadedColumn is a column of a receipt.
type LoadedColumn struct {
	Column
	Nulls int64 `json:"nulls"`
}

// Step is a target.Step.
type Step struct {
	Name       string `json:"step" enum:"explode,select"`
	RowsBefore int64  `json:"rowsBefore" doc:"The records that were exploded, or the good rows that the query was given."`
	RowsAfter  int64  `json:"rowsAfter" doc:"The rows that the step made, good and bad."`
}

func stepOf(s target.Step) Step { return Step(s) }

// Receipt is a load.Receipt that did not fail.
type Receipt struct {
	Status  load.Status    `json:"status" enum:"loaded,skipped"`
	Table   string         `json:"table"`
	LoadID  string         `json:"loadId"`
	Mode    string         `json:"mode"`
	File    string         `json:"file"`
	Bytes   int64          `json:"bytes"`
	SHA256  string         `json:"sha256"`
	Format  string         `json:"format"`
	Options Options        `json:"options"`
	Columns []LoadedColumn `json:"columns"`

	RowsRead     int64  `json:"rowsRead"`
	RowsLoaded   int64  `json:"rowsLoaded"`
	RowsRejected int64  `json:"rowsRejected"`
	RowsSkipped  int64  `json:"rowsSkipped"`
	RowsReplaced int64  `json:"rowsReplaced"`
	TableRows    *int64 `json:"tableRows,omitempty"`
	Reshaped     []Step `json:"reshaped,omitempty"`

	Notes       []report.Note     `json:"notes"`
	Differences []plan.Difference `json:"differences"`
	Rejects     []report.Reject   `json:"rejects"`
}

func receiptOf(r *load.Receipt, v report.Voice) *Receipt {
	return &Receipt{
		Status: r.Status, Table: r.Table, LoadID: r.LoadID, Mode: r.Mode, File: r.File, Bytes: r.Bytes, SHA256: r.SHA256,
		Format: r.Format, Options: Options(r.Options),
		Columns:  each(r.Columns, func(c load.Column) LoadedColumn { return LoadedColumn{columnOf(c.Field), c.Nulls} }),
		RowsRead: r.RowsRead, RowsLoaded: r.RowsLoaded, RowsRejected: r.RowsRejected, RowsSkipped: r.RowsSkipped,
		RowsReplaced: r.RowsReplaced, TableRows: r.TableRows, Reshaped: each(r.Reshaped, stepOf),
		Notes: list(report.NotesIn(r.Notes, v)), Differences: list(r.Differences), Rejects: list(r.Rejects),
	}
}

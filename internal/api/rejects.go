package api

import (
	"context"
	"encoding/csv"
	"io"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/rowfile"
	"lading/internal/tables"
	"lading/internal/target"
)

// Rejected is a row that a load set aside.
type Rejected struct {
	LoadID string `json:"loadId"`
	File   string `json:"file"`
	report.Reject
}

// RejectList is a page of rejected rows, oldest first.
type RejectList struct {
	Rejects   []Rejected `json:"rejects"`
	Truncated bool       `json:"truncated"`
}

// RejectsOf is part of the input of the routes on rejected rows.
type RejectsOf struct {
	Named
	Load string `query:"load" doc:"Only the rows of this load."`
}

func (r *tableRoutes) rejects(ctx context.Context, in RejectsOf) (*target.Table, tables.RejectedRows, error) {
	table, err := r.existing(ctx, in.Named)
	if err != nil {
		return nil, nil, err
	}
	rows, err := r.tables.Rejects(ctx, table, in.Load)
	return table, rows, err
}

type rejectsInput struct {
	RejectsOf
	Limit  int `query:"limit" default:"100" minimum:"1" maximum:"10000"`
	Offset int `query:"offset" minimum:"0"`
}

func (r *tableRoutes) listRejects(ctx context.Context, in *rejectsInput) (*reply[RejectList], error) {
	_, rows, err := r.rejects(ctx, in.RejectsOf)
	if err != nil {
		return nil, err
	}
	page, size := RejectList{Rejects: []Rejected{}}, 0
	for row, err := range rows {
		if err != nil {
			return nil, err
		}
		if in.Offset--; in.Offset >= 0 {
			continue
		}
		if page.Truncated = len(page.Rejects) == in.Limit || size > replyBytes; page.Truncated {
			break
		}
		page.Rejects, size = append(page.Rejects, Rejected{row.LoadID, row.File, row.Reject}), size+len(row.Raw)
	}
	return ok(page)
}

type rejectsDownloadInput struct {
	RejectsOf
	Format string `query:"format" default:"csv" enum:"csv,raw" doc:"csv lists each row with its reason. raw gives the rows as read, to mend and import."`
}

func (r *tableRoutes) downloadRejects(ctx context.Context, in *rejectsDownloadInput) (*huma.StreamResponse, error) {
	table, rows, err := r.rejects(ctx, in.RejectsOf)
	if err != nil {
		return nil, err
	}
	name := table.Name.Name + "_rejects"
	if in.Format == reading.CSV {
		return send(ctx, name+".csv", rowfile.CSV.MediaType(), func(w io.Writer) error { return writeReasons(w, rows) }), nil
	}
	header, _, err := tables.SharedLayout(rows)
	if err != nil {
		return nil, err
	}
	// Not .csv, so that a spreadsheet does not open it and run what it holds.
	return send(ctx, name+".txt", "text/plain; charset=utf-8",
		func(w io.Writer) error { return tables.WriteRaw(w, header, rows) }), nil
}

func writeReasons(w io.Writer, rows tables.RejectedRows) error {
	out := csv.NewWriter(w)
	err := out.Write([]string{"file", "line", "column", "reason", "raw"})
	for row, failure := range rows {
		if failure != nil {
			return failure
		}
		fields := []string{row.File, strconv.FormatInt(row.Line, 10), row.Column, row.Reason, row.Raw}
		if err = out.Write(each(fields, rowfile.Neutral)); err != nil {
			break
		}
	}
	if out.Flush(); err != nil {
		return err
	}
	return out.Error()
}

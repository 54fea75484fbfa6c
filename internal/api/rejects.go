package api

import (
	"context"
	"encoding/csv"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"lading/internal/reading"
	"lading/internal/report"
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

func (s *Server) rejects(ctx context.Context, in RejectsOf) (*target.Table, iter.Seq2[tables.Rejected, error], error) {
	if _, hasFiles := s.Loader.Target.(target.Files); !hasFiles {
		return nil, nil, s.unsupported("read rejected rows")
	}
	table, err := s.table(ctx, in.Named)
	if err != nil {
		return nil, nil, err
	}
	rows, err := s.tables().Rejects(ctx, table, in.Load)
	return table, rows, err
}

type rejectsInput struct {
	RejectsOf
	Limit  int `query:"limit" default:"100" minimum:"1" maximum:"10000"`
	Offset int `query:"offset" minimum:"0"`
}

func (s *Server) listRejects(ctx context.Context, in *rejectsInput) (*reply[RejectList], error) {
	_, rows, err := s.rejects(ctx, in.RejectsOf)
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

func (s *Server) downloadRejects(ctx context.Context, in *rejectsDownloadInput) (*huma.StreamResponse, error) {
	table, rows, err := s.rejects(ctx, in.RejectsOf)
	if err != nil {
		return nil, err
	}
	name := table.Name.Name + "_rejects"
	if in.Format == reading.CSV {
		return s.send(ctx, name+".csv", csvType, func(w io.Writer) error { return writeReasons(w, rows) }), nil
	}
	first, err := sharedLayout(rows)
	if err != nil {
		return nil, err
	}
	// Not .csv, so that a spreadsheet does not open it and run what it holds.
	return s.send(ctx, name+".txt", "text/plain; charset=utf-8", func(w io.Writer) error { return writeRaw(w, first.Header, rows) }), nil
}

func writeReasons(w io.Writer, rows iter.Seq2[tables.Rejected, error]) error {
	out := csv.NewWriter(w)
	err := out.Write([]string{"file", "line", "column", "reason", "raw"})
	for row, failure := range rows {
		if failure != nil {
			return failure
		}
		if err = out.Write(each([]string{row.File, strconv.FormatInt(row.Line, 10), row.Column, row.Reason, row.Raw}, neutral)); err != nil {
			break
		}
	}
	if out.Flush(); err != nil {
		return err
	}
	return out.Error()
}

// sharedLayout returns the first row, having checked that the rest can stand under its header.
func sharedLayout(rows iter.Seq2[tables.Rejected, error]) (first tables.Rejected, _ error) {
	for row, err := range rows {
		switch {
		case err != nil:
			return first, err
		case first.LoadID == "":
			first = row
		case row.Header != first.Header || row.Format != first.Format:
			return first, report.Conflict.Errorf("mixed_rejects", "the rejects of %s and %s have different headers, so they cannot share a file",
				report.Quote(first.File), report.Quote(row.File)).Try("download one load at a time, with load=%s or load=%s", first.LoadID, row.LoadID)
		}
	}
	return first, nil
}

func writeRaw(w io.Writer, header string, rows iter.Seq2[tables.Rejected, error]) error {
	if header != "" {
		if _, err := io.WriteString(w, strings.TrimRight(header, "\r\n")+"\n"); err != nil {
			return err
		}
	}
	for row, err := range rows {
		if err == nil {
			_, err = io.WriteString(w, row.Raw+"\n")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

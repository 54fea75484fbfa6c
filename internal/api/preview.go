package api

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"strings"

	"lading/internal/input"
	"lading/internal/load"
	"lading/internal/plan"
	"lading/internal/profile"
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/spec"
	"lading/internal/state"
)

const (
	// sampleBytes is how much of a large file a preview reads.
	sampleBytes  = 16 << 20
	sampleValues = 5
	rawLines     = 30
	rawLineBytes = 2000
)

// Preview is what an import would do under a file's settings.
type Preview struct {
	Columns            []PreviewColumn   `json:"columns"`
	PreviewRows        []json.RawMessage `json:"previewRows" doc:"One object a row."`
	TotalRows          int64             `json:"totalRows"`
	TotalRowsEstimated bool              `json:"totalRowsEstimated" doc:"Only the file's start was read. The import still types from every row."`
	ProfiledRows       int64             `json:"profiledRows" doc:"The rows that nulls and profiles count."`
	RowsRejected       int64             `json:"rowsRejected"`
	RowsSkipped        int64             `json:"rowsSkipped"`
	Format             string            `json:"format"`
	Options            Options           `json:"options"`
	Notes              []report.Note     `json:"notes"`
	Rejects            []report.Reject   `json:"rejects"`
	Differences        []plan.Difference `json:"differences"`
	Table              string            `json:"table"`
	TableExists        bool              `json:"tableExists"`
	SuggestedTableName string            `json:"suggestedTableName"`
	RawLines           []string          `json:"rawLines"`
	Sheets             []string          `json:"sheets"`
	Error              *Problem          `json:"error,omitempty" doc:"Why the import would fail."`
}

// PreviewColumn is a column with a summary of its values.
type PreviewColumn struct {
	LoadedColumn
	Nullable     bool              `json:"nullable" doc:"Some value is null."`
	SampleValues []json.RawMessage `json:"sampleValues"`
	Profile      Profile           `json:"profile"`
}

// Profile is a profile.Column.
type Profile struct {
	Min         json.RawMessage `json:"min"`
	Max         json.RawMessage `json:"max"`
	Common      []profile.Count `json:"common"`
	CommonExact bool            `json:"commonExact"`
	Distinct    *int            `json:"distinct,omitempty"`
	Histogram   []profile.Bin   `json:"histogram,omitempty"`
}

type previewInput struct {
	ID   string `path:"id"`
	Rows int    `query:"rows" default:"20" minimum:"0" maximum:"1000"`
	Text bool   `query:"text" doc:"Spell every value but null as a string."`
}

func (s *Server) preview(ctx context.Context, in *previewInput) (*reply[Preview], error) {
	u, err := s.wholeUpload(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	settings, err := decode[Settings](u.Settings)
	if err != nil {
		return nil, err
	}
	d, err := s.destinationOf(ctx, u, settings)
	if err != nil {
		return nil, err
	}
	release, err := s.turns.take(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	file, err := s.open(ctx, u, nil)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	request := settings.request(d.table.Name, file)
	if d.refusal != nil {
		request.Load = spec.Load{Options: request.Options, Strict: request.Strict}
	}
	seen, failure := s.Loader.Preview(ctx, request, in.Rows, s.previewBudget(u))
	p := previewOf(seen, in.Text)
	p.Table, p.TableExists = d.table.Name.String(), d.table.Exists()
	switch cmp.Or(seen.Format, u.Format) {
	case reading.Excel, reading.XLS, reading.ODS:
		sheets, _ := s.Loader.Sheets(ctx, file) // the preview has failed for the same reason
		p.Sheets = list(sheets)
	case reading.CSV, reading.JSON, reading.JSONLines:
		p.RawLines = firstLines(ctx, file, cmp.Or(seen.Options.Encoding, settings.Options.Encoding))
	}
	if failure != nil && len(seen.Profile) == 0 {
		problem := s.explain(failure)
		problem.RawLines, problem.Sheets = p.RawLines, p.Sheets
		return nil, problem
	}
	if failure = cmp.Or(d.refusal, failure); failure != nil {
		p.Error = s.explain(failure)
		p.Error.Differences = seen.Differences
	}
	taken, err := s.tableNames(ctx)
	p.SuggestedTableName = taken.suggest(u, settings)
	return &reply[Preview]{p}, err
}

// previewBudget is how many bytes a preview may read, or 0 for all.
func (s *Server) previewBudget(u *state.Upload) int64 {
	switch {
	case u.Size > s.ExactPreviewBytes:
		return min(sampleBytes, s.ExactPreviewBytes)
	case reading.IsWorkbook(u.Format) || u.Format == reading.Parquet:
		return 0
	}
	return s.ExactPreviewBytes + 1 // which only text that expands, as from gzip, can reach
}

func previewOf(seen *load.Preview, asText bool) Preview {
	p := Preview{
		PreviewRows: []json.RawMessage{}, RawLines: []string{}, Sheets: []string{},
		TotalRows: seen.RowsRead, TotalRowsEstimated: seen.Estimated, ProfiledRows: seen.Profiled, RowsRejected: seen.RowsRejected, RowsSkipped: seen.RowsSkipped,
		Format: seen.Format, Options: Options(seen.Options), Notes: list(seen.Notes), Rejects: list(seen.Rejects), Differences: list(seen.Differences),
		Columns: make([]PreviewColumn, len(seen.Profile)),
	}
	for i, c := range seen.Profile {
		p.Columns[i] = PreviewColumn{
			LoadedColumn{columnOf(seen.Columns[i].Field), c.Nulls}, c.Nulls > 0, []json.RawMessage{},
			profileOf(c, asText),
		}
	}
	for _, batch := range seen.Sample {
		for row := range int(batch.NumRows()) {
			members := make([][]byte, len(p.Columns))
			for i, values := range batch.Columns() {
				column, value := &p.Columns[i], appendValue(nil, seen.Columns[i].Type, values, row, asText)
				members[i] = append([]byte(mustJSON(column.Name)+":"), value...)
				if values.IsValid(row) && len(column.SampleValues) < sampleValues {
					column.SampleValues = append(column.SampleValues, value)
				}
			}
			p.PreviewRows = append(p.PreviewRows, []byte("{"+string(bytes.Join(members, []byte(",")))+"}"))
		}
	}
	return p
}

func profileOf(c profile.Column, asText bool) Profile {
	spell := func(value json.RawMessage) json.RawMessage {
		if asText && value[0] != '"' && string(value) != "null" {
			return []byte(mustJSON(string(value)))
		}
		return value
	}
	return Profile{
		Min: spell(c.Min), Max: spell(c.Max), CommonExact: c.CommonExact, Distinct: c.Distinct,
		Common:    each(c.Common, func(n profile.Count) profile.Count { return profile.Count{Value: spell(n.Value), Count: n.Count} }),
		Histogram: each(c.Histogram, func(b profile.Bin) profile.Bin { return profile.Bin{From: spell(b.From), Count: b.Count} }),
	}
}

// firstLines returns as many physical lines as can be read, each cut short if it is long.
func firstLines(ctx context.Context, file *input.File, encoding string) []string {
	lines := []string{}
	text, err := file.Text(ctx, encoding)
	if err != nil {
		return lines
	}
	defer text.Close()
	const mostBytes = 1 << 20
	start, _ := io.ReadAll(io.LimitReader(text, mostBytes)) // what precedes a fault is still worth showing
	scanner := bufio.NewScanner(strings.NewReader(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(start))))
	scanner.Buffer(nil, mostBytes+1)
	for len(lines) < rawLines && scanner.Scan() {
		line := scanner.Text()
		if len(line) > rawLineBytes {
			line = strings.ToValidUTF8(line[:rawLineBytes], "") + "…"
		}
		lines = append(lines, line)
	}
	return lines
}

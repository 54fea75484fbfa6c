package load

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"lading/internal/infer"
	"lading/internal/plan"
	"lading/internal/reading"
	"lading/internal/schema"
	"lading/internal/source"
	"lading/internal/source/typed"
)

// resultSource is a query's result, under the layout of what it was made from.
type resultSource struct {
	rows   *typed.Table
	layout source.Layout
}

func (s resultSource) Read(ctx context.Context, pass *source.Pass) (source.Layout, error) {
	found, err := s.rows.Read(ctx, pass)
	layout := s.layout
	layout.Survey, layout.Notes = found.Survey, slices.Concat(layout.Notes, found.Notes)
	return layout, err
}

// takeResult makes the job one that reads a query's result. The names of the known columns are not tidied.
func (j *job) takeResult(rows *typed.Table, from source.Layout, known schema.Schema) (err error) {
	rows.Columns = nameResult(rows.Columns, slices.Concat(j.ask.Stored, known), j.ask.Options.KeepNames)
	j.source, j.sample, j.layout, j.ask.Result = resultSource{rows, from}, rows.Survey(), from, true
	j.ask.Origin = cmp.Or(j.ask.Origin, &plan.Origin{File: ResultFormat, LoadedAt: time.Now()})
	j.ask.Rules, err = infer.NewRules(reading.Options{})
	return err
}

// rowsFrom is a message's noun for where the rows that load come from.
func (j *job) rowsFrom() string {
	if j.ask.Result {
		return "query's result"
	}
	return "file"
}

// nameResult tidies names such as sum(amount), as headers are. One that SQL takes without quotes keeps its underscores.
func nameResult(columns, known schema.Schema, keepNames bool) schema.Schema {
	spellings := make(map[string]string, len(known))
	for _, column := range slices.Backward(known) {
		spellings[strings.ToLower(column.Name)] = column.Name
	}
	needsQuotes := func(r rune) bool { return r != '_' && schema.Tidy(string(r)) == "" }
	names := columns.Names()
	for i, name := range names {
		switch lower := strings.ToLower(name); {
		case spellings[lower] != "":
			names[i] = spellings[lower]
		case keepNames:
		case strings.ContainsFunc(name, needsQuotes):
			names[i] = schema.Tidy(name)
		default:
			names[i] = lower
		}
	}
	columns = slices.Clone(columns)
	for i, name := range schema.Unique(names) {
		columns[i].Name = name
	}
	return columns
}

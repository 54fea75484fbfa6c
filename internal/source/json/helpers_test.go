package json

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"lading/internal/infer"
	"lading/internal/input"
	"lading/internal/plan"
	"lading/internal/reading"
	"lading/internal/render"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/source"
)

// setup is how a test reads a file. The zero value has the usual sizes.
type setup struct {
	options                          reading.Options
	limits                           reading.Limits
	workers, chunkBytes, windowBytes int
	explode                          []string
}

// result is a table as text. A row has "name=value" for each value that is not null.
type result struct {
	columns string
	rows    []string
	lines   []int64
	rejects []report.Reject
	counts  source.Counts
	layout  source.Layout
	schema  schema.Schema
	batches int
}

func (r *result) NewLane() source.Lane { return &lane{result: r} }

func (r *result) Reject(bad report.Reject) error {
	r.rejects = append(r.rejects, bad)
	return nil
}

type lane struct {
	result *result
	rows   []string
}

func (l *lane) Prepare(batch arrow.RecordBatch) error {
	l.rows = l.rows[:0]
	for row := range int(batch.NumRows()) {
		var values []string
		for i, f := range l.result.schema {
			if column := batch.Column(i); !column.IsNull(row) {
				values = append(values, f.Name+"="+string(render.AppendText(nil, f.Type, column, row)))
			}
		}
		l.rows = append(l.rows, strings.Join(values, " "))
	}
	return nil
}

func (l *lane) Deliver(base int64, lines []int64) error {
	l.result.batches++
	l.result.rows = append(l.result.rows, l.rows...)
	for _, line := range lines {
		l.result.lines = append(l.result.lines, base+line)
	}
	return nil
}

func fileOf(t testing.TB, text string) *input.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "records")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	f, err := input.Open(path, input.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func (s setup) open(t testing.TB, f *input.File) (source.Source, error) {
	s.options.Format = cmp.Or(s.options.Format, reading.JSON)
	file := source.File{File: f, Options: s.options, Limits: s.limits, Explode: s.explode}
	return open(t.Context(), file, cmp.Or(s.windowBytes, windowBytes))
}

func (s setup) pass(t testing.TB) *source.Pass {
	rules, err := infer.NewRules(s.options)
	if err != nil {
		t.Fatal(err)
	}
	return &source.Pass{Rules: rules, Workers: cmp.Or(s.workers, 2), ChunkBytes: cmp.Or(s.chunkBytes, 1<<20)}
}

// planFor makes a plan from a pass that only gathers evidence.
func (s setup) planFor(t testing.TB, src source.Source, budget int64) (*plan.Plan, error) {
	pass := s.pass(t)
	pass.Budget = budget
	layout, err := src.Read(t.Context(), pass)
	if err != nil {
		return nil, err
	}
	survey := pass.Survey(layout)
	survey.MoreFields = true // so that no columns is no error
	return plan.Make(survey, plan.Request{Options: s.options, Rules: pass.Rules})
}

func (s setup) read(t testing.TB, f *input.File) (*result, error) {
	t.Helper()
	src, err := s.open(t, f)
	if err != nil {
		return nil, err
	}
	pass := s.pass(t)
	if pass.Plan, err = s.planFor(t, src, 0); err != nil {
		return nil, err
	}
	r := &result{schema: pass.Plan.Schema()}
	pass.Final, pass.Sink = true, r
	if r.layout, err = src.Read(t.Context(), pass); err != nil {
		return nil, err
	}
	r.counts = pass.Counts()
	if c := r.counts; c.Read != c.Loaded+c.Rejected || c.Loaded != int64(len(r.rows)) || c.Rejected != int64(len(r.rejects)) {
		t.Fatalf("counts %+v for %d rows and %d rejects", c, len(r.rows), len(r.rejects))
	}
	var columns []string
	for _, f := range r.schema {
		columns = append(columns, fmt.Sprintf("%s:%s", f.Name, f.Type))
	}
	r.columns = strings.Join(columns, " ")
	return r, nil
}

// transcript spells all that a reading gave, a line for each thing.
func transcript(r *result, err error) string {
	if err != nil {
		return fmt.Sprintf("error %s %v", report.From(err).Code, err)
	}
	out := []string{strings.TrimSpace(r.layout.Options.Format + " " + r.layout.Options.RecordPath), r.columns}
	for i, row := range r.rows {
		out = append(out, strings.TrimSpace(fmt.Sprintf("%d: %s", r.lines[i], row)))
	}
	for _, bad := range r.rejects {
		out = append(out, fmt.Sprintf("bad %d: %s", bad.Line, bad.Raw), "  "+bad.Reason)
	}
	if r.counts.Skipped > 0 {
		out = append(out, fmt.Sprint("skipped ", r.counts.Skipped))
	}
	for _, n := range r.layout.Notes {
		out = append(out, fmt.Sprintf("%s %s: %s", n.Level, n.Code, n.Message))
	}
	return strings.Join(out, "\n")
}

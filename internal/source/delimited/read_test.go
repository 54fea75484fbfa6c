package delimited

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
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

// transcript is a sink that writes down everything that it is given.
type transcript struct {
	columns       schema.Schema
	rows, rejects strings.Builder
}

type transcriptLane struct {
	*transcript
	batch arrow.RecordBatch
}

func (s *transcript) NewLane() source.Lane { return &transcriptLane{transcript: s} }

func (s *transcript) Reject(r report.Reject) error {
	fmt.Fprintf(&s.rejects, "reject %d %q %s\n", r.Line, r.Raw, r.Reason)
	return nil
}

func (l *transcriptLane) Prepare(rows arrow.RecordBatch) error {
	l.batch = rows
	return nil
}

func (l *transcriptLane) Deliver(base int64, lines []int64) error {
	for i, row := range slices.Collect(bytes.Lines(render.AppendJSONLines(nil, l.columns, l.batch))) {
		fmt.Fprintf(&l.rows, "%d %s", base+lines[i], row)
	}
	return nil
}

type settings struct {
	workers, chunkBytes int
	carefulOnly         bool
}

// transcribe reads text twice, for the evidence and then for the rows, and returns all that came out.
func transcribe(t testing.TB, text []byte, o reading.Options, limits reading.Limits, how settings) string {
	t.Helper()
	ctx := context.Background()
	file, err := input.Spool(ctx, "t.csv", bytes.NewReader(text), input.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	rules, err := infer.NewRules(o)
	if err != nil {
		t.Fatal(err)
	}
	s := &Source{file: source.File{File: file, Options: o, Limits: limits}, carefulOnly: how.carefulOnly}
	first := &source.Pass{Rules: rules, Workers: how.workers, ChunkBytes: how.chunkBytes}
	layout, err := s.Read(ctx, first)
	var p *plan.Plan
	if err == nil {
		p, err = plan.Make(first.Survey(layout), plan.Request{Options: o, Rules: rules})
	}
	if err != nil {
		if code := report.From(err).Code; code == "failed" {
			t.Fatalf("%q: %v", text, err)
		}
		return "error: " + err.Error()
	}
	sink := &transcript{columns: p.Schema()}
	second := &source.Pass{Rules: rules, Plan: p, Final: true, Sink: sink, Workers: how.workers, ChunkBytes: how.chunkBytes}
	if layout, err = s.Read(ctx, second); err != nil {
		t.Fatalf("%q: second pass: %v", text, err)
	}
	counts := second.Counts()
	if counts.Read != counts.Loaded+counts.Rejected {
		t.Fatalf("%q: counts %+v", text, counts)
	}
	return fmt.Sprintf("%v\n%s%s%+v\n%v\n%v", p.Schema(), &sink.rows, &sink.rejects, counts, layout.Notes, p.Notes)
}

// checkAgreement holds the careful path, on the whole text at once, as the standard for any way of reading it.
func checkAgreement(t testing.TB, text []byte, o reading.Options, limits reading.Limits, how settings) {
	t.Helper()
	want := transcribe(t, text, o, limits, settings{1, 1 << 20, true})
	if got := transcribe(t, text, o, limits, how); got != want {
		t.Fatalf("%q with %+v and %+v:\n%s\nwant:\n%s", text, o, how, got, want)
	}
}

var optionSets = []reading.Options{
	{},
	{Delimiter: ","},
	{Delimiter: ",", Escape: `\`},
	{Delimiter: ",", Escape: reading.None},
	{Delimiter: ",", Quote: reading.None, NoTrim: true},
	{Delimiter: ",", Quote: "'", AllText: true},
	{Delimiter: ",", SkipFooter: 2},
	{Delimiter: ",", Types: map[string]string{"a": "integer"}},
	{Delimiter: " "},
	{Delimiter: "\t"},
	{Delimiter: reading.None},
	{Delimiter: ",,"},
}

func TestAnyChunkingAndEitherPathReadMessAlike(t *testing.T) {
	t.Parallel()
	pieces := []string{
		",", ",", ",", ",", "\n", "\n", "\r\n", "\r", `"`, `""`, `","`, `"x"`, "'", " ", "\t", `\`, `\"`, `\N`, "a", "1", "2", "2.5", "é", "\u00A0",
		"=", `="07"`, `="a,b"`, `"=""07"""`, `=""`, `"x" y`,
		"1,2,3\n", "4,x,6\n", "7,\"y\nz\",8\n", "a,b,c\n", "Total,3,\n", ",,\n", "\n\n", strings.Repeat("w", 70),
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1500 {
		text := []byte([]string{"a,b,c\n1,2,3\n", "a\n", "a,b\r\n", ""}[random.IntN(4)])
		for range random.IntN(60) {
			text = append(text, pieces[random.IntN(len(pieces))]...)
		}
		limits := reading.DefaultLimits()
		if random.IntN(8) == 0 {
			limits.FieldBytes = 75
		}
		if random.IntN(8) == 0 {
			limits.RowBytes = 90
		}
		how := settings{workers: 1 + random.IntN(4), chunkBytes: 1 << random.IntN(9)}
		checkAgreement(t, text, optionSets[random.IntN(len(optionSets))], limits, how)
	}
}

func FuzzRead(f *testing.F) {
	for i, seed := range []string{
		"a,b\n1,\"x\"\"\ny\"\r\n2,6\" pipe\n", "Title\n\na;b\n1,5;2\nTotal;2\n", "sep=|\n'a'|'b'\n'it''s'|2\n", "x y\n1 2\n", "a,b\n1,\"open\n2,3\n",
	} {
		f.Add([]byte(seed), uint8(i), uint8(3*i))
	}
	f.Fuzz(func(t *testing.T, text []byte, options, chunkBytes uint8) {
		o := optionSets[0] // detection gets half the runs
		if options%2 == 1 {
			o = optionSets[int(options/2)%len(optionSets)]
		}
		checkAgreement(t, text, o, reading.DefaultLimits(), settings{workers: 2, chunkBytes: int(chunkBytes) + 1})
	})
}

func TestRowsMuchWiderThanTheirTextFillSeveralBatches(t *testing.T) {
	t.Parallel()
	const columns, rows = 5000, 1500
	names := make([]string, columns)
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	ctx := context.Background()
	file, err := input.Spool(ctx, "t.csv", strings.NewReader(strings.Join(names, ",")+strings.Repeat("\n7,8", rows)), input.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	rules, _ := infer.NewRules(reading.Options{})
	pass := &source.Pass{Rules: rules, Workers: 2, ChunkBytes: 1 << 20}
	s, _ := Open(ctx, source.File{File: file, Limits: reading.DefaultLimits()})
	if _, err := s.Read(ctx, pass); err != nil || pass.Counts().Read != rows {
		t.Fatalf("read %d rows of %d: %v", pass.Counts().Read, rows, err)
	}
}

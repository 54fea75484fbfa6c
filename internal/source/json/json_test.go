package json

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/source"
	"lading/internal/testenv"
)

func TestBudgetEndsAPassEarly(t *testing.T) {
	records := slices.Repeat([]string{`{"a":1}`}, 1000)
	records[999] = `{"late":2}`
	for _, c := range containers {
		text, _ := c.write(records, "\n")
		s := setup{options: reading.Options{RecordPath: c.path}}
		src, err := s.open(t, fileOf(t, text))
		if err != nil {
			t.Fatal(err)
		}
		var rows []int64
		for _, s.chunkBytes = range []int{1, 100, 1 << 20} {
			pass := s.pass(t)
			pass.Budget = 1500
			layout, err := src.Read(t.Context(), pass)
			read := pass.Counts().Read
			if share := float64(read) / 1000; err != nil || !layout.MoreFields || len(layout.Fields) != 1 || layout.Share < share-0.01 || layout.Share > share+0.01 {
				t.Fatalf("%s: %d rows, %+v, %v", c.name, read, layout, err)
			}
			rows = append(rows, read)
		}
		if len(slices.Compact(rows)) != 1 {
			t.Errorf("%s: the rows read depend on the chunk size: %v", c.name, rows)
		}
		pass := s.pass(t)
		pass.Budget = int64(len(text))
		if layout, err := src.Read(t.Context(), pass); err != nil || layout.MoreFields || layout.Share != 0 || len(layout.Fields) != 2 {
			t.Errorf("%s: with enough budget: %+v, %v", c.name, layout, err)
		}
	}
}

// Lines and members that outrun the sample must not change what a file is taken for.
func TestShapeBeyondTheSample(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	long := strings.Repeat(`{"a":1},`, sampleBytes/4) + `{"a":1}`
	const rows = sampleBytes/4 + 1
	for _, c := range []struct {
		name, text, format string
		read, rejected     int64
	}{
		{"long lines", `{"x":[` + long + "]}\n{\n" + `{"x":[]}`, reading.JSONLines, 3, 1},
		{"long objects", `{"x":[` + long + "\n]}\n{\n" + `"x":[]}`, reading.JSON, 2, 0},
		{"array after a long member", `{"meta":{"x":[` + long + `]},"rows":[{"a":1}]}`, reading.JSON, 1, 0},
		{"long array", `{"rows":[` + long + `],"n":1}`, reading.JSON, rows, 0},
		{"long array further down", `{"result":{"rows":[` + long + `]},"count":1}`, reading.JSON, rows, 0},
		{"names after long rows",
			`{"data":[` + strings.NewReplacer(`{"a":`, "[", "}", "]").Replace(long) + `],"columns":["a"]}`,
			reading.JSON, rows, 0},
		{"long run of objects", strings.ReplaceAll(long, ",", "") + "\n", reading.JSON, rows, 0},
	} {
		r, err := setup{}.read(t, fileOf(t, c.text))
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		if r.layout.Options.Format != c.format || r.counts.Read != c.read || r.counts.Rejected != c.rejected {
			t.Errorf("%s: %s, %+v", c.name, r.layout.Options.Format, r.counts)
		}
	}
}

func TestFaultFarIntoALine(t *testing.T) {
	_, err := setup{}.read(t, fileOf(t, "\r\n["+strings.Repeat(`{"é":1},`, 100_000)+`{"é":x}]`))
	if e := report.From(err); e.Code != "invalid_json" || e.Line != 2 || !strings.Contains(e.Problem, "column 800007,") {
		t.Error(err)
	}
}

func TestSparseRecordsFillSeveralBatches(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	var text strings.Builder
	var want []string
	for i := range 5000 {
		fmt.Fprintf(&text, "{\"k%d\":%d}\n", i%2000, i)
		want = append(want, fmt.Sprintf("k%d=%d", i%2000, i))
	}
	r, err := setup{}.read(t, fileOf(t, text.String()))
	if err != nil || !slices.Equal(r.rows, want) {
		t.Fatal("the rows differ", err)
	}
	if r.batches < 3 {
		t.Errorf("ten million cells came in %d batches", r.batches)
	}
}

func TestValueThatDoesNotFitKeepsItsRecord(t *testing.T) {
	s := setup{options: reading.Options{Types: map[string]string{"a": "integer"}}}
	r, err := s.read(t, fileOf(t, "[{\"a\": 1},\n {\n  \"a\": \"x y\",\n  \"b\": NaN\n }]"))
	if err != nil || len(r.rejects) != 1 || r.rejects[0].Line != 2 || r.rejects[0].Raw != `{"a":"x y","b":NaN}` {
		t.Error(transcript(r, err))
	}
}

// endless repeats its text for ever, and fails the test if too much is taken.
type endless struct {
	t     *testing.T
	text  string
	taken int
}

func (e *endless) Read(p []byte) (int, error) {
	if e.taken > 1<<20 {
		e.t.Fatal("the walker reads on")
	}
	for i := range p {
		p[i] = e.text[(e.taken+i)%len(e.text)]
	}
	e.taken += len(p)
	return len(p), nil
}

func TestRunawayRecordsAreRefusedEarly(t *testing.T) {
	for _, c := range []struct {
		form        form
		start, more string
		want        faultKind
	}{
		{arrayForm, `[{"a":"`, "x", tooLong},
		{arrayForm, `[{"`, "x", tooLong},
		{arrayForm, `[{"a":[`, "1,", tooLong},
		{arrayForm, `[[`, "1,", tooLong},
		{arrayForm, `[{"a":1,`, `{"a":1},`, wantName},
		{arrayForm, `[`, `{"a":`, tooDeep},
		{streamForm, `{`, `"a":1,`, tooWide},
		{lineForm, `{"a":"`, "x", tooLong},
		{lineForm, `oops`, "x", tooLong},
		{arrayForm, `[{`, `"a":"` + strings.Repeat("x", 5000) + `",`, rowTooLong},
		{lineForm, `{`, `"a":"` + strings.Repeat("x", 5000) + `",`, rowTooLong},
	} {
		f := source.File{Limits: reading.Limits{FieldBytes: 10_000, RowBytes: 50_000, Columns: 100, Depth: 100}}
		text := io.MultiReader(strings.NewReader(c.start), &endless{t: t, text: c.more})
		w := &walker{window: newWindow(text, f, 4096)}
		if err, ok := errors.AsType[*failure](w.walk(shape{form: c.form}, nil)); !ok || err.kind != c.want {
			t.Errorf("%s%s…: got %v, want fault %d", c.start, c.more, err, c.want)
		}
	}
}

package source

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"lading/internal/cell"
	"lading/internal/infer"
	"lading/internal/plan"
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/schema"
)

// journal is a Sink of one lane that writes down what it is given.
type journal struct {
	prepared      arrow.RecordBatch
	rows, rejects []string
}

func (j *journal) NewLane() Lane { return j }

func (j *journal) Prepare(rows arrow.RecordBatch) error {
	j.prepared = rows
	return nil
}

func (j *journal) Deliver(base int64, lines []int64) error {
	for row, line := range lines {
		text := fmt.Sprint(base+line, ":")
		for _, column := range j.prepared.Columns() {
			text += " " + column.ValueStr(row)
		}
		j.rows = append(j.rows, text)
	}
	return nil
}

func (j *journal) Reject(r report.Reject) error {
	j.rejects = append(j.rejects, fmt.Sprintf("%d: %s in %s", r.Line, r.Raw, r.Column))
	return nil
}

var twoColumns = Layout{Survey: plan.Survey{Fields: []plan.Field{{Key: "0", Header: "a"}, {Key: "1", Header: "b"}, {Key: "2", Optional: true}}}}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// read puts lines such as "1,x" through a pass, and returns the plan that follows. "!" is a row that cannot be split.
func read(t *testing.T, pass *Pass, r plan.Request, batchRows int, lines ...string) *plan.Plan {
	t.Helper()
	var err error
	r.Rules, err = infer.NewRules(r.Options)
	must(t, err)
	pass.Rules = r.Rules
	batch, base := pass.NewBatch(), int64(1)
	for chunk := range slices.Chunk(lines, batchRows) {
		batch.Reset()
		var added []string
		for i, line := range chunk {
			if line == "!" {
				batch.Reject(report.Reject{Line: int64(i), Raw: line})
				continue
			}
			batch.AddRows([]int64{int64(i)})
			added = append(added, line)
			for key, text := range strings.Split(line, ",") {
				batch.Field(fmt.Sprint(key)).Append([]cell.Cell{cell.OfText([]byte(text))})
			}
		}
		must(t, batch.Prepare(func(row int) string { return added[row] }))
		must(t, batch.Deliver(base))
		base += int64(len(chunk))
	}
	p, err := plan.Make(pass.Survey(twoColumns), r)
	must(t, err)
	return p
}

func TestBadRowsLeaveTheOthersInPlace(t *testing.T) {
	r := plan.Request{Options: reading.Options{Types: map[string]string{"a": "integer", "b": "boolean"}}}
	lines := []string{"x,yes", "1,no", "!", "2", "2.5,maybe", "3,maybe", ",yes", "!", "y,no"}
	for batchRows := 1; batchRows <= len(lines); batchRows++ {
		var sink journal
		pass := &Pass{Plan: read(t, &Pass{}, r, batchRows, lines...), Final: true, Sink: &sink}
		read(t, pass, r, batchRows, lines...)
		got := []any{sink.rows, sink.rejects, pass.Counts()}
		want := []any{
			[]string{"2: 1 false", "4: 2 (null)", "7: (null) true"},
			[]string{"1: x,yes in a", "3: ! in ", "5: 2.5,maybe in a", "6: 3,maybe in b", "8: ! in ", "9: y,no in a"},
			Counts{Read: 9, Loaded: 3, Rejected: 6, Nulls: []int64{1, 1}},
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("in batches of %d:\n got %v\nwant %v", batchRows, got, want)
		}
	}
}

func TestLateRowOverturnsAGuess(t *testing.T) {
	stored := schema.Schema{{Name: "a", Type: schema.Of(schema.Integer)}, {Name: "b"}}
	for name, c := range map[string]struct {
		request    plan.Request
		late       string
		overturned bool
		rejects    int
	}{
		"a fraction":                     {plan.Request{}, "2.5,x", true, 0},
		"a word":                         {plan.Request{}, "x,x", true, 0},
		"a value in an unnamed column":   {plan.Request{}, "2,x,x", true, 0},
		"a value in an excluded column":  {plan.Request{Options: reading.Options{Exclude: []string{"column_3"}}}, "2,x,x", false, 0},
		"a word under a stored type":     {plan.Request{Stored: stored}, "x,x", false, 1},
		"a word where that may evolve":   {plan.Request{Stored: stored, Evolve: true}, "x,x", true, 0},
		"a fraction under a stored type": {plan.Request{Stored: stored}, "2.5,x", true, 0},
	} {
		t.Run(name, func(t *testing.T) {
			var sink journal
			guess := read(t, &Pass{}, c.request, 1, "5,x")
			pass := &Pass{Plan: guess, Sink: &sink}
			final := read(t, pass, c.request, 1, "5,x", c.late, "6,x")
			if pass.Overturned() != c.overturned || final.Confirms(guess) == c.overturned || len(sink.rejects) != c.rejects || c.overturned && len(sink.rows) != 1 {
				t.Errorf("overturned is %t, with rows %q and rejects %q", pass.Overturned(), sink.rows, sink.rejects)
			}
		})
	}
}

func TestDeclaredArraysAreKeptOrReadAsText(t *testing.T) {
	values, _, err := array.FromJSON(memory.DefaultAllocator, arrow.BinaryTypes.String, strings.NewReader(`["007", null, "?", ""]`))
	must(t, err)
	for want, options := range map[string]reading.Options{
		"1: 007|2: (null)|3: ?|4: ":      {},
		"1: 007|2: (null)|3: (null)|4: ": {Nulls: []string{"?"}},
		"1: 7|2: (null)|4: (null)":       {Types: map[string]string{"a": "integer"}},
	} {
		rules, err := infer.NewRules(options)
		must(t, err)
		text := schema.Of(schema.String)
		field := plan.Field{Key: "0", Header: "a", Declared: &text, Evidence: &infer.Evidence{}}
		p, err := plan.Make(plan.Survey{Fields: []plan.Field{field}}, plan.Request{Options: options, Rules: rules})
		must(t, err)
		var sink journal
		batch := (&Pass{Rules: rules, Plan: p, Final: true, Sink: &sink}).NewBatch()
		batch.AddRows([]int64{1, 2, 3, 4})
		batch.Field("0").SetArray(text, values)
		must(t, batch.Prepare(values.ValueStr))
		must(t, batch.Deliver(0))
		if got := strings.Join(sink.rows, "|"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

package source

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"lading/internal/plan"
)

// A batch fills the plan's Given columns itself, so they are there for every format. A column of lines
// needs the base, which is sure only in Deliver. Waiting for it would have the lanes prepare
// one at a time, so the batch goes by a guess, and prepares its rows again where that was wrong.

// WantsLines reports whether the rows' lines are loaded, so that a source should call Batch.Expect.
func (p *Pass) WantsLines() bool {
	return p.Plan != nil && slices.ContainsFunc(p.Plan.Columns, isLines)
}

func isLines(c plan.Column) bool { return c.Given != nil && c.Given.Value == nil }

// Expect guesses the base that Deliver will be given for the rows that are prepared next. It is 0 at first.
func (b *Batch) Expect(lineBase int64) { b.expected = lineBase }

// given is the memory of a Given column, which lasts from batch to batch.
type given struct {
	// repeated has the column's one value at least as often as any batch has had rows.
	repeated arrow.Array
	lines    []int64
}

// givenArray returns a Given column's values for the batch's rows.
func (f *Field) givenArray() arrow.Array {
	b, g := f.batch, &f.given
	rows := len(b.lines)
	if isLines(*f.planned) {
		g.lines, b.guessed = append(g.lines[:0], b.lines...), b.expected
		shift(g.lines, b.guessed)
		buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(g.lines))}
		return array.NewInt64Data(array.NewData(arrow.PrimitiveTypes.Int64, rows, buffers, nil, 0, 0))
	}
	if g.repeated == nil {
		g.repeated = f.planned.Given.Value
	}
	for g.repeated.Len() < rows {
		const mostCopies = 64
		copies := slices.Repeat([]arrow.Array{g.repeated}, min(rows/g.repeated.Len()+1, mostCopies))
		g.repeated, _ = array.Concatenate(copies, memory.DefaultAllocator) // of one type, and bounded by Full
	}
	return array.NewSlice(g.repeated, 0, int64(rows))
}

func shift(lines []int64, by int64) {
	for i := range lines {
		lines[i] += by
	}
}

// givenCells is how many more cells a row's Given texts count as, since each row has a copy.
func givenCells(p *plan.Plan) (cells int) {
	const cellBytes = 16
	for _, c := range p.Columns {
		if c.Given == nil {
			continue
		}
		if text, ok := c.Given.Value.(*array.String); ok {
			cells += len(text.ValueBytes()) / cellBytes
		}
	}
	return cells
}

// correctLines prepares the rows again if they have a column of lines that rests on a wrong guess.
func (b *Batch) correctLines(lineBase int64) error {
	if lineBase == b.guessed || !b.pass.WantsLines() {
		return nil
	}
	columns := b.rows.Columns()
	shift(columns[slices.IndexFunc(b.pass.Plan.Columns, isLines)].(*array.Int64).Int64Values(), lineBase-b.guessed)
	if b.checks != nil {
		b.checks.Prepare(columns)
	}
	return b.assemble(columns)
}

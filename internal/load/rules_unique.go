package load

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"lading/internal/part"
	"lading/internal/plan"
	"lading/internal/rules"
	"lading/internal/schema"
	"lading/internal/target"
)

// uniqueIn names the columns whose values must not repeat.
func uniqueIn(p *plan.Plan) (names []string) {
	for _, column := range p.Columns {
		if column.Rules.Unique {
			names = append(names, column.Name)
		}
	}
	return names
}

// withoutRepeats returns a pass's outcome if no value repeats that must not. Otherwise
// it discards that, and reads the file once more, now knowing which rows to reject.
func withoutRepeats[O output](ctx context.Context, j *job, done *outcome[O], open func(*plan.Plan) (O, error),
) (*outcome[O], error) {
	found, err := j.checker.FindRepeats(ctx, j.storedRows(ctx))
	if !found && err == nil {
		return done, nil
	}
	if done.output.discard(); err != nil {
		return nil, err
	}
	if done, err = readAgain(ctx, j, done.plan, open); err != nil {
		return nil, err
	}
	if err := j.checker.Finish(); err != nil {
		done.output.discard()
		return nil, err
	}
	return done, nil
}

// storedRows returns the rows that the load leaves in its table, and those that a merge may replace.
func (j *job) storedRows(ctx context.Context) rules.Stored {
	if j.table == nil || j.Mode == target.Replace || j.Mode == target.Create {
		return rules.Stored{}
	}
	scan := func(columns schema.Schema) iter.Seq2[arrow.RecordBatch, error] {
		return func(yield func(arrow.RecordBatch, error) bool) {
			// An import skips bytes that the table holds, so its preview must not take them for repeats.
			held, err := j.findHeld(ctx)
			if err != nil {
				yield(nil, err)
			}
			if err != nil || held != nil {
				return
			}
			stored := target.Pick(j.table.Columns, columns.Names())
			for i, column := range columns {
				if j.table.Demands.On(column).Takes { // as a bare decimal does, which has no digits to be read in
					stored[i].Type = column.Type
				}
			}
			widen := part.Widen(stored, columns)
			for batch, err := range j.staying(ctx, stored) {
				if err == nil {
					batch, err = widen(batch)
				}
				if !yield(batch, err) || err != nil {
					return
				}
			}
		}
	}
	return rules.Stored{Columns: j.table.Columns, Scan: scan, AllOrNone: !j.quarantines()}
}

// staying yields some columns of the stored rows, but for those that a replace-file takes out.
func (j *job) staying(ctx context.Context, columns schema.Schema) iter.Seq2[arrow.RecordBatch, error] {
	if j.leaving.Rows == 0 {
		return j.scanColumns(ctx, j.table, columns)
	}
	read, leaves := columns, inSpans(j.leaving.Spans)
	if j.leaving.Spans == nil {
		for _, column := range target.Pick(j.table.Columns, []string{"_file", "_sheet"}) {
			if column.Type.Kind == schema.String && read.Index(column.Name) < 0 {
				read = append(slices.Clip(read), column)
			}
		}
		leaves = fromLoads(j.leaving.loads, read.Index("_file"), read.Index("_sheet"))
	}
	return func(yield func(arrow.RecordBatch, error) bool) {
		for batch, err := range j.scanColumns(ctx, j.table, read) {
			if err != nil {
				yield(nil, err)
				return
			}
			wanted := array.NewRecordBatch(columns.Arrow(), batch.Columns()[:len(columns)], batch.NumRows())
			from := int64(0)
			for row := range batch.NumRows() + 1 {
				if row < batch.NumRows() && !leaves(batch, int(row)) {
					continue
				}
				if row > from && !yield(wanted.NewSlice(from, row), nil) {
					return
				}
				from = row + 1
			}
		}
	}
}

// rowTest is asked once of each stored row, in order.
type rowTest func(batch arrow.RecordBatch, row int) bool

func inSpans(spans []target.Span) rowTest {
	position := int64(-1)
	return func(arrow.RecordBatch, int) bool {
		for position++; len(spans) > 0 && spans[0].End() <= position; {
			spans = spans[1:]
		}
		return len(spans) > 0 && spans[0].From <= position
	}
}

// fromLoads knows rows as a target without their order does: by the columns at these places. There may be no sheet.
func fromLoads(loads []target.Entry, file, sheet int) rowTest {
	return func(batch arrow.RecordBatch, row int) bool {
		has := func(column int, text string) bool {
			values := batch.Column(column).(*array.String)
			return values.IsNull(row) && text == "" || values.IsValid(row) && values.Value(row) == text
		}
		return slices.ContainsFunc(loads, func(e target.Entry) bool {
			return e.RowsLoaded > 0 && has(file, e.File) && (sheet < 0 || has(sheet, e.Sheet))
		})
	}
}

package load

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"lading/internal/part"
	"lading/internal/plan"
	"lading/internal/report"
	"lading/internal/rules"
	"lading/internal/schema"
	"lading/internal/setting"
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
			scanner := target.OptionalOf(j.Target).Scanner
			if scanner == nil {
				yield(nil, cannotScan(j.table))
				return
			}
			narrow := *j.table
			narrow.Columns = target.Pick(j.table.Columns, columns.Names())
			widen := part.Widen(narrow.Columns, columns)
			for batch, err := range scanner.Scan(ctx, &narrow) {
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

func cannotScan(table *target.Table) error {
	return report.Unsupported.Errorf("unsupported",
		"this target cannot read table %s back, so its rows cannot be held to rules", table.Name).
		Try("take the rule out of the recipe, or use %s", setting.Mode.Is(target.Replace))
}

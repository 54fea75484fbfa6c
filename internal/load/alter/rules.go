package alter

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"lading/internal/recipe"
	"lading/internal/rules"
	"lading/internal/schema"
)

// checkRules holds the columns that an alter rewrites to their rules, which 01 and 1 keep as text and break as numbers.
func (a *altering) checkRules(ctx context.Context, tempDir string) error {
	var rewritten []int
	if a.retyping != nil {
		rewritten = slices.Clone(a.retyping.positions)
	}
	for _, j := range a.edit.joins {
		rewritten = append(rewritten, j.into)
	}
	atRisk, said := recipe.Recipe{Options: a.memory.Options}, a.memory.Recipe.Columns
	names := said.Index()
	for _, i := range rewritten {
		if name, stays := a.edit.NameOf(a.columns[i].Name); stays && names.Find(name) >= 0 {
			atRisk.Columns = append(atRisk.Columns, said[names.Find(name)])
		}
	}
	outcome := rules.Stored{Columns: a.edit.Apply(a.columns)}
	outcome.Scan = func(wanted schema.Schema) iter.Seq2[arrow.RecordBatch, error] { return a.scanOutcome(ctx, wanted) }
	return outcome.Check(ctx, atRisk, tempDir, "once converted, the rows of table "+a.table.Name.String())
}

// scanOutcome yields some of the table's columns as the alter would leave them.
func (a *altering) scanOutcome(ctx context.Context, wanted schema.Schema) iter.Seq2[arrow.RecordBatch, error] {
	var positions []int
	for i, column := range a.columns {
		if name, stays := a.edit.NameOf(column.Name); stays && wanted.Index(name) >= 0 {
			positions = append(positions, i)
		}
	}
	return func(yield func(arrow.RecordBatch, error) bool) {
		a.rewind()
		for batch, err := range a.can.Alterer.Scan(ctx, a.table) {
			if err == nil {
				batch, err = a.rewrite(batch)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if batch.NumRows() == 0 {
				continue
			}
			arrays := make([]arrow.Array, len(positions))
			for i, position := range positions {
				arrays[i] = batch.Column(position)
			}
			if !yield(array.NewRecordBatch(wanted.Arrow(), arrays, batch.NumRows()), nil) {
				return
			}
		}
	}
}

package load

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"lading/internal/recipe"
	"lading/internal/report"
	"lading/internal/rules"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/target"
)

// CheckStored refuses a recipe whose rules do not suit the table's columns, or that its rows break.
// The scanner may be nil.
func CheckStored(ctx context.Context, scanner target.Scanner, table *target.Table, r recipe.Recipe, tempDir string,
) error {
	scan := func(columns schema.Schema) iter.Seq2[arrow.RecordBatch, error] {
		return scanColumns(ctx, scanner, table, columns)
	}
	stored := rules.Stored{Columns: slices.Clone(table.Columns), Scan: scan}
	for i, column := range stored.Columns {
		if column.Type.Equal(schema.Of(schema.Decimal)) { // it has no digits of its own, and a value past these is an error
			stored.Columns[i].Type = schema.DecimalOf(schema.MaxPrecision, schema.ShortPrecision)
		}
	}
	return stored.Check(ctx, r, tempDir, "the rows of table "+table.Name.String())
}

// scanColumns yields some of a table's columns. The scanner may be nil.
func scanColumns(ctx context.Context, scanner target.Scanner, table *target.Table, columns schema.Schema,
) iter.Seq2[arrow.RecordBatch, error] {
	if scanner == nil {
		return func(yield func(arrow.RecordBatch, error) bool) {
			yield(nil, report.Unsupported.Errorf("unsupported",
				"this target cannot read table %s back, so its rows cannot be held to rules", table.Name).
				Try("take the rule out of the recipe, or use %s", setting.Mode.Is(target.Replace)))
		}
	}
	narrow := *table
	narrow.Columns = columns
	return scanner.Scan(ctx, &narrow)
}

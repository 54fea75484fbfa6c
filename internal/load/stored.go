package load

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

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
	return audit(ctx, stored, r, tempDir, "the rows of table "+table.Name.String())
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

// audit refuses stored rows that break a recipe's rules. The subject names them.
func audit(ctx context.Context, stored rules.Stored, r recipe.Recipe, tempDir, subject string) error {
	set, columns, err := storedRules(stored.Columns, r)
	if err != nil || len(columns) == 0 {
		return err
	}
	findings, err := rules.Audit(ctx, columns, set, stored.Scan(columns), tempDir)
	if err != nil || len(findings) == 0 {
		return err
	}
	var list strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&list, "\n  %s of column %s, in %s", f.Rule, f.Column, report.Count(f.Breaks, "row"))
		for _, example := range f.Examples {
			list.WriteString("\n    " + example)
		}
	}
	return report.Conflict.Errorf("rules_broken", "%s break these rules:%s", subject, &list).
		Try("change the rules, or first mend the rows with a merge or a replace")
}

// storedRules returns a recipe's rules for stored columns, and the columns that have any.
func storedRules(stored schema.Schema, r recipe.Recipe) (set rules.Set, columns schema.Schema, _ error) {
	named := r.Columns.Index()
	for _, field := range stored {
		i := named.Find(field.Name)
		if i < 0 || r.Columns[i].Exclude || !r.Columns[i].Any() {
			continue
		}
		checks, err := rules.Compile(field, r.Columns[i].Rules, r.Options.Timezone)
		if err != nil {
			return set, nil, report.Invalid.Errorf("unsuited_rule", "the recipe's %w", err).At(field.Name, 0).
				Try("change the rule, or the column's type")
		}
		set.Checks, columns = append(set.Checks, checks...), append(columns, field)
		if r.Columns[i].Unique {
			set.Unique = append(set.Unique, field.Name)
		}
	}
	return set, columns, nil
}

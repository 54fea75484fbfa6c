package load

import (
	"slices"

	"lading/internal/plan"
	"lading/internal/recipe"
	"lading/internal/report"
	"lading/internal/setting"
	"lading/internal/spec"
	"lading/internal/target"
)

// keepTraceable has a replace-file fill the column by which its target will find the rows again.
// It adds that column to a new table only: the columns of any other are for its user to choose.
func keepTraceable(r *plan.Request, asked spec.Load, table *target.Table) {
	const column = "_" + recipe.SourceFile
	needed := asked.Mode == target.ReplaceFile && table.TracedByColumn
	hasPlace := !table.Exists() || table.Columns.Index(column) >= 0
	if !needed || !hasPlace || slices.Contains(r.Recipe.SourceColumns, recipe.SourceFile) {
		return
	}
	r.Recipe.SourceColumns = slices.Concat([]string{recipe.SourceFile}, r.Recipe.SourceColumns)
	r.Notes = append(r.Notes, report.Infof("file_column_added", "Column %s says which file each row came from, "+
		"since that is how %s finds a file's rows in a SQL table.", column, setting.Mode.Is(target.ReplaceFile)).
		At(column, 0))
}

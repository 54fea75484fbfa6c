package remote

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/target"
)

// keepingNulls is the remedy for what a dense column cannot hold.
const keepingNulls = "set `lists: json` under load in the config file, and load into a new table"

// remarks says what the warehouse did not keep of the parts' values, and will not of a new column's, once they are published.
func (l *load) remarks() (notes []report.Note) {
	for i, column := range l.columns {
		switch form, nulls := l.form(column), l.nullLists[column.Name]; {
		case nulls > 0:
			notes = append(notes, report.Warnf("null_list", "Column %s has %s, stored as empty since an %s cannot be null. To keep the difference, %s.",
				column.Name, report.Count(nulls, "null list"), form.SQL, keepingNulls).At(column.Name, 0))
		case !form.Dense && form.Loss != "" && i >= len(l.base.columns):
			notes = append(notes, report.Infof("type_loss", "Column %s becomes %s: %s.", column.Name, form.SQL, form.Loss).At(column.Name, 0))
		}
	}
	return notes
}

// countElements counts those of the dense columns for the gate, and refuses one that is null.
func (l *load) countElements(ctx context.Context, paths []string) error {
	dense := slices.DeleteFunc(slices.Clone(l.columns), func(column schema.Field) bool { return !l.form(column).Dense })
	if l.elements, l.nullLists = map[string]int64{}, map[string]int64{}; len(dense) == 0 {
		return nil
	}
	read := dense
	if l.change.Captured {
		read = slices.Concat(dense, target.Pick(l.columns, []string{target.OpColumn, target.UnchangedColumn}))
	}
	var before int64
	for batch, err := range readParts(ctx, paths, read) {
		if err != nil {
			return err
		}
		for i, column := range dense {
			count, row := measure(batch.Column(i).(*array.List))
			if l.elements[column.Name] += count; row >= 0 {
				return report.Data.Errorf("null_element", "the list in row %d of the load has a null element, which an %s cannot hold",
					before+int64(row)+1, l.form(column).SQL).At(column.Name, 0).Try(keepingNulls)
			}
			l.nullLists[column.Name] += countNulls(batch.Column(i), column.Name, batch.Columns()[len(dense):])
			if l.change.Strict && l.nullLists[column.Name] > 0 {
				return report.Data.Errorf("null_list", "%s refuses a null list, which an %s would store as empty",
					setting.Strict, l.form(column).SQL).
					At(column.Name, 0).Try(keepingNulls)
			}
		}
		before += batch.NumRows()
	}
	return nil
}

// countNulls counts a column's nulls. Given a log's operations and marks, it leaves out the rows that have no value for it.
func countNulls(values arrow.Array, column string, log []arrow.Array) (nulls int64) {
	if len(log) < 2 || values.NullN() == 0 {
		return int64(values.NullN())
	}
	ops, marks, mark := log[0].(*array.String), log[1].(*array.String), target.Mark(column)
	for row := range values.Len() {
		if op := ops.Value(row); values.IsNull(row) && op != target.OpDelete && op != target.OpTruncate && !strings.Contains(marks.Value(row), mark) {
			nulls++
		}
	}
	return nulls
}

// measure counts the elements of lists, up to the first row that has a null one. That is -1 where none has.
func measure(lists *array.List) (count int64, nullRow int) {
	elements := lists.ListValues()
	for row := range lists.Len() {
		if lists.IsNull(row) {
			continue
		}
		start, end := lists.ValueOffsets(row)
		for i := start; i < end; i++ {
			if elements.IsNull(int(i)) {
				return count, row
			}
		}
		count += end - start
	}
	return count, -1
}

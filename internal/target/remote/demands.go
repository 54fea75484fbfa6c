package remote

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"lading/internal/demand"
	"lading/internal/report"
	"lading/internal/schema"
)

// demandsOf returns what a version's table asks of a load, or nil where the warehouse does not say.
func (w *Warehouse) demandsOf(v *version) demand.Of {
	checks := v.table.Checks
	if checks == nil {
		return nil
	}
	stored := map[string]Column{}
	for _, column := range v.table.Columns {
		stored[strings.ToLower(column.Name)] = column
	}
	return func(column schema.Field) (asked demand.Column, err error) {
		old, has := stored[strings.ToLower(column.Name)]
		if !has {
			_, err := w.dialect.Form(column)
			return demand.Column{Checks: checks(column.Type)}, err
		}
		asked = old.Demands(column.Type)
		asked.Fixed = asked.Fixed || slices.Contains(v.theirs, old.Name)
		if !asked.Fixed && !w.form(column).Stored.Equal(old.Type) { // the load gives it another type
			asked.Checks = checks(column.Type)
		}
		asked.Takes = asked.Takes && asked.Fixed
		return asked, nil
	}
}

// holds reports whether a version's stored column takes a load's without a change.
func (w *Warehouse) holds(v *version, stored, column schema.Field) bool {
	return w.keeps(stored, column) || stored.Name == column.Name && v.demands.On(column).Takes
}

// vetter returns what refuses a batch of these columns, which follows so
// many rows, unless it meets the table's demands or has been found to.
func (l *load) vetter(columns schema.Schema) func(batch arrow.RecordBatch, before int64) error {
	checks := make([]demand.Check, len(columns))
	for i, column := range columns {
		if !l.change.Vetted && !slices.Contains(l.change.Absent, column.Name) {
			checks[i] = l.base.demands.On(column).Check()
		}
	}
	return func(batch arrow.RecordBatch, before int64) (refusal error) {
		for i, column := range columns {
			refuse := func(row int, reason string) {
				if refusal == nil {
					refusal = report.Data.Errorf("bad_row", "in row %d of the load, %s", before+int64(row)+1, reason).
						At(column.Name, 0).Try("mend the value in its source, or give the column a type that holds it")
				}
			}
			if checks[i] != nil {
				checks[i](batch.Column(i), refuse)
			}
		}
		return refusal
	}
}

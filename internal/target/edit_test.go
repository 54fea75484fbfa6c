package target

import (
	"slices"
	"strings"
	"testing"

	"lading/internal/schema"
)

func TestStepsNeverTakeANameThatIsInUse(t *testing.T) {
	t.Parallel()
	for _, rename := range []map[string]string{
		{"a": "x"}, {"a": "A"}, {"a": "b", "b": "a"}, {"a": "b", "b": "c", "c": "x"}, {"a": "B", "b": "c", "c": "a"},
	} {
		edit, columns := ColumnEdit{Rename: rename}, schema.Schema{{Name: "a"}, {Name: "b"}, {Name: "c"}}
		want := edit.Apply(columns).Names()
		for _, step := range edit.Steps() {
			if columns.Index(step.To) >= 0 {
				t.Errorf("%v: %v, with the columns %s", rename, step, strings.Join(columns.Names(), ", "))
			}
			columns[columns.Index(step.From)].Name = step.To
		}
		if !slices.Equal(columns.Names(), want) {
			t.Errorf("%v gives %v, want %v", rename, columns.Names(), want)
		}
	}
}

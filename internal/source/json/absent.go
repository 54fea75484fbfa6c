package json

import (
	"strings"

	"lading/internal/plan"
	"lading/internal/report"
	"lading/internal/setting"
	"lading/internal/source"
)

// absentArray is an array to explode that no record has, as when a writer leaves out empty ones.
type absentArray struct {
	// typed is its path, and column the name that its key would flatten to.
	typed, column string
	// unreached says that no record has anything that could hold it.
	unreached bool
}

// absent follows a path that starts at the record, at from or at the document's top. It returns the last key on it.
func (f *keyFinder) absent(from *key, names []string) (*key, *absentArray) {
	if n := len(f.above); n < len(names) && tidyPath(names[:n]) == tidyPath(f.above) {
		names = names[n:]
	}
	last, column := from, tidyPath(names)
	if from.parent != nil && !strings.HasPrefix(column, from.tidy+"_") {
		column = from.tidy + "_" + column
	}
	for _, k := range f.keys {
		if last.holds(k) && (k.isObject || !k.isScalar) && strings.HasPrefix(column, k.tidy+"_") {
			last = k
		}
	}
	if last.parent == nil {
		column = tidyPath(names[:1])
	}
	return last, &absentArray{column: column, unreached: !last.isObject}
}

// describe makes it count as empty in every record, and says so, since it may only have another name. It takes nil.
func (a *absentArray) describe(layout *source.Layout) {
	if a == nil || a.unreached {
		return
	}
	layout.Fields = append(layout.Fields,
		plan.Field{Key: "$." + a.column, Header: a.column, Optional: true, Hollow: true})
	layout.Notes = append(layout.Notes, report.Warnf("absent_array", "No record has %s, so its columns are null. "+
		"If the array now has another name, give that in %s", report.Quote(a.typed), setting.Explode))
}

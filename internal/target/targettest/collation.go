package targettest

import (
	"testing"

	"lading/internal/target"
)

// WantKeysToKeepCase checks a merge and a change log's view on tables whose
// key, id, has a collation that ignores case. ignoreCase gives a table's id that collation.
func WantKeysToKeepCase(t *testing.T, tb Table, ignoreCase func(table string)) {
	columns := Columns("id string", "name string")
	merge := func(rows ...Row) target.Entry {
		change := target.Change{Mode: target.Merge, Key: []string{"id"}, Columns: columns}
		return Must(tb.Load(t.Context(), Input{Change: change, Rows: rows}))
	}
	upper, lower, mixed := Row{"id": "ABC", "name": "1"}, Row{"id": "abc", "name": "2"}, Row{"id": "Abc", "name": "3"}
	merge(upper)
	ignoreCase(tb.Name.Name)
	if entry := merge(lower, mixed); entry.RowsReplaced != 0 {
		t.Errorf("keys in another case replaced %d rows", entry.RowsReplaced)
	}
	tb.Want(t, []Row{upper, lower, mixed})

	tb.Name.Name += "_live"
	log := NewLog(tb, columns)
	log.Play(t, "snapshot id=ABC name=1", "id=ABC name=1")
	ignoreCase(target.LogName(tb.Name).Name)
	log.Play(t, "insert id=abc name=2", "id=ABC name=1; id=abc name=2")
}

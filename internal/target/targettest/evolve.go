package targettest

import (
	"fmt"
	"strings"
	"testing"

	"lading/internal/target"
)

func testAddColumn(t *testing.T, tb Table) {
	old, recent := Numbered(1, 2, "a"), []Row{{"id": "2", "extra": "2024-01-31"}}
	Must(tb.Load(t.Context(), Loading(target.Append, old)))
	wider := Columns("id integer", "name string", "extra date")
	if entry := Must(tb.Load(t.Context(), Input{Change: target.Change{Columns: wider}, Rows: recent})); !entry.Columns.Equal(wider) {
		t.Errorf("the entry's columns are %v", entry.Columns)
	}
	tb.Want(t, old, recent)

	// One commit may widen a key, add a column and merge.
	merge := Loading(target.Merge, []Row{{"id": "2", "more": "true"}, {"id": "x"}})
	merge.Columns = Columns("id string", "name string", "extra timestamp", "more boolean")
	if entry := Must(tb.Load(t.Context(), merge)); entry.RowsReplaced != 2 {
		t.Errorf("the merge replaced %d rows", entry.RowsReplaced)
	}
	tb.Want(t, old[:1], merge.Rows)
}

func testWiden(t *testing.T, tb Table) {
	const refused = ""
	for i, c := range []struct{ from, value, to, want string }{
		{"boolean", "true", "integer", "1"},
		{"boolean", "false", "float", "0"},
		{"boolean", "true", "decimal(18,2)", "1.00"},
		{"boolean", "true", "decimal(2,2)", refused},
		{"integer", "-9999999999999999", "decimal(18,2)", "-9999999999999999.00"},
		{"integer", "10000000000000000", "decimal(18,2)", refused},
		{"integer", "-9223372036854775808", "decimal(38,19)", "-9223372036854775808.0000000000000000000"},
		{"integer", "9223372036854775807", "decimal(38,20)", refused},
		{"integer", "1200", "float", "1200"},
		{"integer", "9007199254740993", "float", refused},
		{"decimal(18,2)", "-1.50", "decimal(38,2)", "-1.50"},
		{"decimal(18,2)", "-1.50", "decimal(18,4)", "-1.5000"},
		{"decimal(18,2)", "100000000000000.00", "decimal(18,4)", refused},
		{"decimal(38,2)", "10000000000000000.00", "decimal(18,2)", refused},
		{"decimal(18,2)", "0.10", "float", "0.1"},
		{"decimal(18,2)", "100.00", "float", "100"},
		{"decimal(18,2)", "1234567890123456.78", "float", refused},
		{"date", "1969-12-31", "timestamp", "1969-12-31T00:00:00"},
		{"decimal(18,2)", "1.50", "string", "1.50"},
		{"timestamptz", "2024-01-31T13:45:00Z", "string", "2024-01-31T13:45:00Z"},
		{"json", `{"a": 1}`, "string", `{"a": 1}`},
		{"list<integer>", "[1,null]", "string", "[1,null]"},
	} {
		t.Run(fmt.Sprintf("%s %s to %s", c.from, c.value, c.to), func(t *testing.T) {
			tb := tb.named(fmt.Sprint("t", i))
			old := []Row{{"id": "1", "v": c.value}, {"id": "2"}}
			after := Row{"id": "2"}
			if tb.Dense && strings.HasPrefix(c.from, "list") {
				old[0]["v"], c.want, after["v"] = "[1,2]", "[1,2]", "[]"
			}
			Must(tb.Load(t.Context(), Input{Change: target.Change{Columns: Columns("v "+c.from, "id integer")}, Rows: old}))
			wider, recent := Columns("v "+c.to, "id integer"), []Row{{"id": "3"}}
			_, err := tb.Load(t.Context(), Input{Change: target.Change{Columns: wider}, Rows: recent})
			if c.want == refused {
				WantCode(t, err, "lossy_widening")
				tb.Want(t, old)
				return
			}
			if got := tb.Describe(t).Columns; err != nil || !got.Equal(wider) {
				t.Fatalf("the columns are %v, after %v", got, err)
			}
			if tb.SQL && !tb.Verbatim && c.from == "json" {
				c.want = strings.ReplaceAll(c.want, " ", "")
			}
			tb.Want(t, []Row{{"id": "1", "v": c.want}, after}, recent)
		})
	}
}

package sandbox

import (
	"strings"
	"testing"

	"lading/internal/render"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/source/typed"
	"lading/internal/testenv"
)

func TestALoadsQueryRunsInAChildWithItsCaps(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	f := newFixture(t)
	box := New(Config{TempDir: t.TempDir(), MemoryBytes: 256 << 20})
	file := typed.Relation{Parts: []string{f.part}, Untyped: []string{"empty"}, Columns: schema.Schema{
		{ID: 1, Name: "n", Type: schema.Of(schema.Integer)}, {ID: 3, Name: "empty"},
	}}
	run := func(sql string) (out []byte, notes []report.Note, err error) {
		err = box.Select(t.Context(), sql, file, func(rows typed.Stream) error {
			for batch, err := range rows.Batches {
				if err != nil {
					return err
				}
				out, notes = render.AppendJSONLines(out, rows.Columns, batch), rows.Notes
			}
			return nil
		})
		return out, notes, err
	}
	out, notes, err := run("SELECT to_days(max(n + coalesce(empty, 1))::INT) AS span FROM file")
	if err != nil || strings.TrimSpace(string(out)) != `{"span":"5 days"}` || len(notes) != 1 {
		t.Errorf("%s, %v, %v", out, notes, err)
	}
	for sql, code := range map[string]string{
		"SELECT region FROM file":                         typed.Unsuited,
		"FROM read_csv('" + f.dir + "/other.csv')":        "not_allowed",
		"SELECT list(range) FROM file, range(1000000000)": "out_of_memory",
	} {
		if _, _, err := run(sql); !report.HasCode(err, code) {
			t.Errorf("%s: %v, want %s", sql, err, code)
		}
	}
}

package publish

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"lading/internal/plan"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target"
)

func TestRetryStartsOverOnlyAfterALostRace(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		broken := errors.New("broken")
		attempts := func(ctx context.Context, stale int, last error) (made int, err error) {
			err = Retry(ctx, schema.TableName{Name: "t"}, func() error {
				if made++; made <= stale {
					return fmt.Errorf("publish: %w", target.ErrStale)
				}
				return last
			})
			return made, err
		}
		if made, err := attempts(t.Context(), mostAttempts-1, nil); made != mostAttempts || err != nil {
			t.Errorf("%d attempts gave %v", made, err)
		}
		if made, err := attempts(t.Context(), 2, broken); made != 3 || !errors.Is(err, broken) {
			t.Errorf("%d attempts gave %v", made, err)
		}
		made, err := attempts(t.Context(), 100, nil)
		if made != mostAttempts || !report.HasCode(err, "conflict") || report.From(err).Class != report.Passing {
			t.Errorf("%d attempts gave %v", made, err)
		}
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		if made, err := attempts(ended, 100, nil); made != 1 || !errors.Is(err, context.Canceled) {
			t.Errorf("%d attempts gave %v", made, err)
		}
	})
}

func columnsOf(t *testing.T, text string) (columns schema.Schema) {
	for column := range strings.FieldsSeq(text) {
		name, spelled, _ := strings.Cut(column, ":")
		typ, err := schema.ParseType(spelled)
		if err != nil {
			t.Fatal(err)
		}
		columns = append(columns, schema.Field{Name: name, Type: typ})
	}
	return columns
}

func TestEvolution(t *testing.T) {
	t.Parallel()
	const table = "a:integer b:date c:decimal(9,2)"
	for _, c := range []struct {
		offered, after string
		least          Evolution
	}{
		{"c:decimal(9,2) B:date a:integer", table, Fixed},
		{"d:string " + table, table + " d:string", Growing},
		{"A:float b:timestamp c:decimal(12,4)", "a:float b:timestamp c:decimal(12,4)", Growing},
		{"a:string b:date c:decimal(9,2)", "a:string b:date c:decimal(9,2)", Evolving},
		{"a:integer b:date", table, Evolving},
	} {
		stored, offered := columnsOf(t, table), columnsOf(t, c.offered)
		differences := plan.Compare(stored, offered)
		for _, e := range []Evolution{Fixed, Growing, Evolving} {
			if refused := e.Refused(differences); (len(refused) > 0) != (e < c.least) {
				t.Errorf("%s: evolution %d refuses %v", c.offered, e, refused)
			}
		}
		if after := Columns(stored, offered, differences); !after.Equal(columnsOf(t, c.after)) {
			t.Errorf("%s: the table becomes %v", c.offered, after)
		}
	}
	narrower := plan.Compare(columnsOf(t, table), columnsOf(t, "a:integer b:date c:decimal(9,1)"))
	const want = "\n  c is decimal(9,2) in the table but decimal(9,1) in the source"
	if list := List(Growing.Refused(narrower), "source"); list != want {
		t.Errorf("the list is %q", list)
	}
}

package targettest

import (
	"context"
	"errors"
	"testing"

	"lading/internal/target"
)

// RunRememberer tests a target.Rememberer.
func RunRememberer(t *testing.T, open func(t *testing.T) Table) {
	runEach(t, open, []test{{"Remember", testRemember}, {"RecipeOvertakesLoad", testRecipeOvertakesLoad}})
}

// Remember gives the table, as it is now, another memory.
func (tb Table) Remember(ctx context.Context, id, memory string) (target.Entry, error) {
	base, err := tb.Target.Describe(ctx, tb.Name)
	if err != nil {
		return target.Entry{}, err
	}
	return target.OptionalOf(tb.Target).Rememberer.Remember(ctx, base, target.Entry{ID: id, Memory: []byte(memory)})
}

const strictRecipe = `{"recipe":{"columns":[{"name":"id","unique":true}]}}`

func testRemember(t *testing.T, tb Table) {
	ctx, rememberer, rows := t.Context(), needs[target.Rememberer](t, tb), Numbered(1, 3, "a")
	Must(tb.Load(ctx, Loading(target.Append, rows)))
	before := tb.Describe(t)
	entry := Must(tb.Remember(ctx, "recipe", strictRecipe))
	after, history := tb.Describe(t), tb.History(t)
	if string(after.Memory) != strictRecipe || after.Version == before.Version || !after.Columns.Equal(before.Columns) {
		t.Errorf("the table was %+v, and is %+v", before, after)
	}
	if len(history) != 2 || history[1].Operation != target.OperationRecipe || entry.TableRows != 3 {
		t.Errorf("the entry is %+v, in the history %+v", entry, history)
	}
	tb.Want(t, rows)

	_, err := rememberer.Remember(ctx, after, target.Entry{ID: "unseen", Seen: before.Version, Memory: []byte("{}")})
	WantCode(t, err, "table_changed")
	Must(tb.Load(ctx, Loading(target.Append, Numbered(4, 4, "a"))))
	_, err = rememberer.Remember(ctx, after, target.Entry{ID: "late", Memory: []byte("{}")})
	if !errors.Is(err, target.ErrStale) {
		t.Errorf("a recipe that has not met the latest rows gave %v", err)
	}
}

func testRecipeOvertakesLoad(t *testing.T, tb Table) {
	ctx, rows := t.Context(), Numbered(1, 3, "a")
	needs[target.Rememberer](t, tb)
	Must(tb.Load(ctx, Loading(target.Append, rows)))
	slow := Must(tb.Stage(ctx, Loading(target.Append, Numbered(3, 4, "b"))))
	Must(tb.Remember(ctx, "recipe", strictRecipe))
	if _, err := slow.Publish(ctx); !errors.Is(err, target.ErrStale) {
		t.Errorf("a load that began under another recipe gave %v", err)
	}
	tb.Want(t, rows)
}

package target

import (
	"context"
	"encoding/json"
	"reflect"
)

// OperationRecipe is that of an entry which changes only what the table remembers.
const OperationRecipe = "recipe"

// Rememberer is a target that can change what a table remembers without a load.
type Rememberer interface {
	// Remember commits the entry, whose Memory becomes the table's, and changes no row and no column.
	// The table gets another Version. If it has changed since base was described, the error is ErrStale.
	Remember(ctx context.Context, base *Table, entry Entry) (Entry, error)
}

// RecipeOvertaken reports whether the table's recipe has changed since a load began, to another than the
// load's own. Such a load is stale: its rows have not met the new rules, and its memory would undo them.
func RecipeOvertaken(began, latest, own json.RawMessage) bool {
	chosen := func(memory json.RawMessage) (c struct{ Options, Recipe map[string]any }) {
		_ = json.Unmarshal(memory, &c) // a memory of another shape has no recipe
		if len(c.Options) == 0 {
			c.Options = nil
		}
		return c
	}
	now := chosen(latest)
	return !reflect.DeepEqual(now, chosen(began)) && !reflect.DeepEqual(now, chosen(own))
}

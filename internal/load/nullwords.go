package load

import (
	"context"
	"slices"

	"lading/internal/plan"
	"lading/internal/setting"
	"lading/internal/target"
)

// confineNullWords mends a memory that names no dialect. Such a one holds, for the whole
// table, also the null words that were given to alter; the ledger tells which those are.
func (l *Loader) confineNullWords(ctx context.Context, table *target.Table, memory *plan.Memory) error {
	if memory.Dialect != "" || len(memory.Options.Nulls) == 0 {
		return nil
	}
	history, err := l.Target.History(ctx, table)
	if err != nil {
		return err
	}
	for _, word := range slices.Clone(memory.Options.Nulls) {
		entries := slices.DeleteFunc(slices.Clone(history), func(e target.Entry) bool {
			return !slices.Contains(e.Options.Nulls, word)
		})
		if len(entries) == 0 || entries[0].Operation != target.OperationAlter {
			continue // a load gave it first, and so for every column
		}
		var columns []string
		for _, e := range entries {
			columns = append(columns, alteredColumns(table, e)...)
		}
		memory.ConfineNull(word, columns)
	}
	return nil
}

func alteredColumns(table *target.Table, e target.Entry) (names []string) {
	for spelling := range e.Options.Types {
		i, err := plan.FindColumn(table.Columns, setting.Type, spelling)
		if err == nil && e.Operation == target.OperationAlter {
			names = append(names, table.Columns[i].Name)
		}
	}
	return names
}

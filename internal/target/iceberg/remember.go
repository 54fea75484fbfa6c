package iceberg

import (
	"context"

	"lading/internal/target"
)

var _ target.Rememberer = (*Warehouse)(nil)

// Remember implements target.Rememberer.
func (w *Warehouse) Remember(ctx context.Context, base *target.Table, entry target.Entry) (target.Entry, error) {
	v, err := versionOf(base)
	if err != nil {
		return target.Entry{}, err
	}
	if !v.exists() {
		return target.Entry{}, noSuchTable(v.name)
	}
	if err := base.CheckUncaptured(); err != nil {
		return target.Entry{}, err
	}
	k, err := w.startWork(v)
	if err != nil {
		return target.Entry{}, err
	}
	defer k.end()
	entry.Operation = target.OperationRecipe
	return k.commit(ctx, v, entry, func(latest *version) (*proposal, error) {
		if latest.label() != v.label() {
			return nil, target.ErrStale
		}
		columns, err := latest.columns()
		return &proposal{entry: entry, columns: columns, appends: true}, err
	})
}

package load

import (
	"context"

	"lading/internal/load/alter"
	"lading/internal/target"
)

// Alter is alter.Run, with a receipt unless it fails. The caller fills in
// the entry's ID, Actor and Seen, and starts over after target.ErrStale.
func (l *Loader) Alter(ctx context.Context, table *target.Table, asked alter.Request, entry target.Entry,
) (*Receipt, error) {
	memory, err := l.Memory(ctx, table)
	if err != nil {
		return nil, err
	}
	done, err := alter.Run(ctx, l.Target, table, memory, asked, entry, l.TempDir)
	if err != nil {
		return nil, err
	}
	r := newReceipt("")
	r.LoadID, r.TableRows, r.Notes = done.Entry.ID, &done.Entry.TableRows, append(r.Notes, done.Notes...)
	r.RowsRead, r.RowsLoaded = done.Entry.RowsRead, done.Entry.RowsLoaded
	for i, field := range done.Columns {
		r.Columns = append(r.Columns, Column{Field: field, Nulls: done.Nulls[i]})
	}
	return r, nil
}

package watch

import (
	"context"

	"lading/internal/load"
)

// feedFiles yields the files of the latest listing, for a load whose options name a column that its own file lacks.
func (w *Watcher) feedFiles(yield func(load.FeedFile) bool) {
	for _, d := range w.drops {
		open := func(ctx context.Context) (r load.Request, done func(), err error) {
			r.Load = w.config.Load
			if r.Table, err = w.tableOf(d); err == nil {
				r.File, err = w.open(ctx, d)
			}
			return r, func() { _ = r.File.Close() }, err // it was only read
		}
		if !yield(load.FeedFile{ID: d.Key + "\x00" + w.records[d.Key].Stamp, Open: open}) {
			return
		}
	}
}

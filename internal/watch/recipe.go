package watch

import (
	"context"
	"os"
	"reflect"
	"time"

	"lading/internal/spec"
)

// followRecipe takes up an edit of the recipe file, as a restart would. No file may load
// while the edit is unsettled: a recipe that is half written would take the other half back.
func (w *Watcher) followRecipe(ctx context.Context) (settled bool, _ error) {
	old := w.config.Load.Document
	if old == nil || !old.Alone {
		return true, nil
	}
	info, missing := os.Stat(old.File)
	if missing == nil && !info.Mode().IsRegular() { // a pipe, which has been read
		return true, nil
	}
	edited, err := spec.OpenRecipe(old.File)
	if err == nil && reflect.DeepEqual(edited, old) {
		return true, nil
	}
	if info, missing = os.Stat(old.File); missing == nil && time.Since(info.ModTime()).Abs() < w.config.Settle {
		return false, nil
	} else if err != nil {
		return false, err
	}
	config := w.config
	config.Load.Document = edited
	if err := config.check(); err != nil {
		return false, err
	}
	next, err := openStore(ctx, config, w.folder())
	if err != nil {
		return false, err
	}
	_ = w.store.bucket.Close() // a folder, to which every write was synced
	records := next.read(ctx)
	clear(w.ledgers)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.config.Load.Document, w.store, w.records = edited, next, records
	return true, nil
}

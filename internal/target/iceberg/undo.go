package iceberg

import (
	"context"
	"time"

	ice "github.com/apache/iceberg-go"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/target"
)

// Undo implements target.Keeper. It commits a new snapshot with the old files,
// so the table's history stays one line. RowsLoaded and RowsReplaced stay zero.
func (w *Warehouse) Undo(ctx context.Context, name schema.TableName, entry target.Entry) (target.Entry, error) {
	base, err := w.existing(ctx, w.stored(ctx, name))
	if err != nil {
		return target.Entry{}, err
	}
	// The source has been told that the table holds its changes, and cannot send them again.
	if err := (&target.Table{Name: name, Memory: base.ledger.last().Memory}).CheckUncaptured(); err != nil {
		return target.Entry{}, err
	}
	k, err := w.startWork(base)
	if err != nil {
		return target.Entry{}, err
	}
	defer k.end()
	return k.commit(ctx, base, entry.ID, func(latest *version) (*proposal, error) {
		change, err := latest.undoable()
		if err != nil {
			return nil, err
		}
		earlier, err := latest.ledger.standing(change.Number)
		if err != nil {
			return nil, err
		}
		p := &proposal{entry: entry, undoes: change}
		p.entry.Operation, p.entry.Undoes, p.entry.Memory = target.OperationUndo, change.ID, nil
		if earlier != nil {
			p.entry.Memory, p.since = earlier.Memory, earlier.Since
		}
		schemaID := change.Before.SchemaID
		if change.Number == 0 && change.Before.Manifests == "" { // the emptied table keeps its first columns
			schemaID = change.After.SchemaID
		}
		if p.columns, err = latest.columnsOf(schemaID); err != nil {
			return nil, err
		}
		p.files, err = latest.restore(ctx, change.Before)
		return p, err
	})
}

// undoable returns the last change that is not yet undone, if it can be.
func (v *version) undoable() (*record, error) {
	if !v.exists() {
		return nil, noSuchTable(v.name)
	}
	change, err := v.ledger.standing(v.ledger.last().Number + 1)
	remedy := report.Textf("load the rows that you want with %s", setting.Mode.Is(target.Replace))
	switch {
	case err != nil:
		return nil, err
	case change == nil:
		return nil, report.Conflict.Errorf("nothing_to_undo", "table %s has no change left to undo", v.name).
			Try("remove the table with %s", report.Run("drop", v.name.String()))
	case v.changedElsewhere():
		return nil, report.Conflict.Errorf("undo_unavailable", "another program has changed table %s since Lading last did", v.name).Try("%s", remedy)
	case change.Number < v.ledger.head.Floor:
		return nil, report.Conflict.Errorf("undo_unavailable", "the %s of %s cannot be undone: gc has expired the version before it, "+
			"or another program has changed table %s since", change.Operation, change.Time.Format(time.RFC3339), v.name).Try("%s", remedy)
	}
	return change, nil
}

// restore returns the files of an earlier state, to be committed on this version.
func (v *version) restore(ctx context.Context, earlier state) ([]dataFile, error) {
	current, err := v.dataFiles()
	if err != nil {
		return nil, err
	}
	entries := make(map[string]ice.ManifestEntry, len(current))
	for _, file := range current {
		entries[file.FilePath()] = file.entry
	}
	files, err := v.dataFilesAt(earlier)
	if err != nil {
		return nil, err
	}
	for i, file := range files {
		if files[i].entry = entries[file.FilePath()]; files[i].entry == nil {
			if err := v.store.checkFooter(ctx, file); err != nil {
				return nil, v.store.damaged(file.FilePath(), err)
			}
		}
	}
	return files, nil
}

package iceberg

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"lading/internal/schema"
	"lading/internal/target"
)

// Scan implements target.Alterer.
func (w *Warehouse) Scan(ctx context.Context, table *target.Table) iter.Seq2[arrow.RecordBatch, error] {
	if table.Log != nil {
		return w.scanView(ctx, table)
	}
	return func(yield func(arrow.RecordBatch, error) bool) {
		var files []dataFile
		v, err := versionOf(table)
		if err == nil {
			files, err = v.dataFiles()
		}
		if err != nil {
			yield(nil, err)
			return
		}
		for _, file := range files {
			for batch, err := range w.store.scan(ctx, file, table.Columns) {
				if !yield(batch, err) || err != nil {
					return
				}
			}
		}
	}
}

// Alter implements target.Alterer. An entry with no Memory leaves the table's as it is.
func (w *Warehouse) Alter(ctx context.Context, base *target.Table, columns schema.Schema,
	convert func(arrow.RecordBatch) (arrow.RecordBatch, error), entry target.Entry,
) (target.Entry, error) {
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
	before, err := v.columns()
	if err != nil {
		return target.Entry{}, err
	}
	if !slices.Equal(before.Names(), columns.Names()) {
		return target.Entry{}, errors.New("alter changes types, and cannot add, drop, rename or move a column")
	}
	k, err := w.startWork(v)
	if err != nil {
		return target.Entry{}, err
	}
	defer k.end()

	if entry.Operation = target.OperationAlter; len(entry.Memory) == 0 {
		entry.Memory = v.ledger.last().Memory
	}
	// The rows pass through convert once, and later attempts repeat the outcome.
	var failure error
	rewritten := false
	p := &proposal{entry: entry, columns: assignIDs(before, columns, v.metadata.LastColumnID())}
	return k.commit(ctx, v, entry, func(latest *version) (*proposal, error) {
		// Only a commit that changes neither rows nor schema, such as Collect's, may come between.
		if latest.metadata.TableUUID() != v.metadata.TableUUID() || latest.state() != v.state() ||
			latest.metadata.LastColumnID() != v.metadata.LastColumnID() {
			return nil, target.ErrStale
		}
		if !rewritten {
			rewritten = true
			p.files, failure = k.rewriteAll(ctx, latest, before, p.columns, convert)
		}
		return p, failure
	})
}

func (k *work) rewriteAll(ctx context.Context, base *version, from, to schema.Schema, convert converter) ([]dataFile, error) {
	old, err := base.dataFiles()
	if err != nil {
		return nil, err
	}
	files, err := k.newRewriter(base, to).rewrite(ctx, old, from, convert)
	if err != nil {
		return nil, err
	}
	return files, checkCount(files, countRows(old))
}

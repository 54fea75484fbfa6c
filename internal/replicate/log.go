package replicate

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/google/uuid"

	"lading/internal/report"
	"lading/internal/source/database"
	"lading/internal/target"
)

// checkCaptured refuses a target in which the log or its current state cannot be kept.
func (x *Exporter) checkCaptured(ctx context.Context, warehouse target.Target, log *target.Table) error {
	const remedy = "give the export another name, or drop that table first"
	if log.Exists() && !log.IsLog() {
		return report.Conflict.Errorf("table_exists", "table %s is there already, and is not a change log", log.Name).Try(remedy)
	}
	materializer := target.OptionalOf(warehouse).Materializer
	if materializer == nil && x.Materialize {
		return report.Unsupported.Errorf("not_supported", "materialize is for Iceberg tables only").Try("remove it: any reader of this warehouse can use the view")
	} else if materializer == nil || x.Materialize {
		return nil
	}
	current, err := materializer.Outline(ctx, x.Table)
	if err == nil && current.Exists() && current.Log == nil {
		err = report.Conflict.Errorf("table_exists", "%s is a table, so it cannot be the view of %s", x.Table, log.Name).Try("set materialize: true, " + remedy)
	}
	return err
}

// checkLog refuses a source whose rows a log could not take.
func checkLog(log *target.Table, source *database.Description) ([]report.Note, error) {
	for _, own := range target.LogColumns(nil) {
		if source.Index(own.Name) >= 0 {
			return nil, report.Data.Errorf("repeated_column", "the source has a column %s, and a change log needs that name for its own", own.Name).
				Try("rename the column, or use mode: incremental")
		}
	}
	_, notes, err := evolveLog(log, target.LogColumns(source.Schema()))
	return notes, err
}

// checkMaterialized refuses a source whose rows the materialized table, if there is one, could not take.
func (x *Exporter) checkMaterialized(ctx context.Context, warehouse target.Target, source *database.Description) error {
	if !x.Materialize {
		return nil
	}
	current, err := target.OptionalOf(warehouse).Materializer.Outline(ctx, x.Table)
	if err != nil || current.Log != nil {
		return err
	}
	return target.CheckMaterialized(current, source.Schema())
}

// prepareLog returns what a log must remember with a run's rows, and readies its view for them.
func (l *loader) prepareLog(ctx context.Context, m *manifest) (memory, error) {
	run, before := m.Run, *cmp.Or(l.table.Capture(), &target.Capture{})
	next := target.Capture{
		Key: m.Key, Columns: target.SourceColumns(m.Columns).Names(), Cut: max(before.Cut, m.Changes.Cut), Last: run.Last,
		Carried: slices.Compact(slices.Sorted(slices.Values(slices.Concat(before.Carried, m.Changes.Carried)))),
		Moved:   before.Moved || m.Changes.Moved, Materialized: l.Materialize,
	}
	if run.Last < l.held.Last { // all its rows are repeats
		run.To, run.Last = l.held.To, l.held.Last
		return memory{Run: &run, Capture: &before}, nil
	}
	var err error
	if l.table.Exists() && (len(next.Carried) > len(before.Carried) || next.Moved != before.Moved) {
		before.Carried, before.Moved = next.Carried, next.Moved
		err = l.showView(ctx, before)
	}
	return memory{Run: &run, Capture: &next}, err
}

// showState brings the view or table of the current rows up to the log. It is
// done by every load, since the last may have been stopped just before it.
func (l *loader) showState(ctx context.Context) error {
	if !l.table.IsLog() {
		return nil
	}
	if !l.Materialize {
		return l.showView(ctx, *l.table.Capture())
	}
	for {
		err := target.OptionalOf(l.warehouse).Materializer.Materialize(ctx, l.table, l.newEntry())
		if !errors.Is(err, target.ErrStale) {
			return err
		}
	}
}

func (l *loader) showView(ctx context.Context, capture target.Capture) error {
	shape := capture
	shape.Cut, shape.Last = "", ""
	capturer := target.OptionalOf(l.warehouse).Capturer
	if capturer == nil || reflect.DeepEqual(l.shown, &shape) {
		return nil
	}
	err := capturer.ShowState(ctx, l.table, capture)
	if err == nil {
		l.shown = &shape
	}
	return err
}

func (x *Exporter) newEntry() target.Entry { return target.Entry{ID: uuid.NewString(), Actor: x.Actor} }

package replicate

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/google/uuid"

	"lading/internal/part"
	"lading/internal/report"
	"lading/internal/target"
)

// publish takes a run through the gate and into the version of the table that
// was last described. If that is no longer the latest, the error is target.ErrStale.
func (l *loader) publish(ctx context.Context, m *manifest) error {
	if !m.continues(l.held) {
		return l.gap(l.table.Name, m.Run, l.held)
	}
	change, notes, err := l.changeFor(m)
	if err != nil {
		return err
	}
	remembered := memory{Run: &m.Run}
	if m.Changes != nil {
		if remembered, err = l.prepareLog(ctx, m); err != nil {
			return err
		}
	}
	load, err := l.tables.Target().Begin(ctx, l.table, change)
	if err != nil {
		return err
	}
	defer func() { _ = load.Close() }() // what it cannot remove is an orphan, which gc collects
	h := &handover{Exporter: l.Exporter, manifest: m, load: load}
	var parts part.Manifest
	if m.Rows > 0 && (m.Changes != nil && m.Changes.First <= l.held.Last || len(change.Columns) > len(m.Columns)) {
		parts, err = h.after(ctx, l.held.Last)
	} else {
		parts, err = h.all(ctx)
	}
	if err != nil {
		return err
	}
	// The entry has an ID of its own, so that a run can be loaded again after an undo.
	entry := target.Entry{
		ID: uuid.NewString(), Actor: l.Actor, Run: remembered.Run, RowsRead: m.Source.Rows - h.repeats, RowsLoaded: m.Rows - h.repeats, RowsSkipped: h.repeats,
		Source: target.Source{File: l.manifestLocation(m.Run.ID), Format: m.Source.Type, Bytes: m.bytes(), SHA256: m.Checksum},
	}
	if entry.Memory, err = json.Marshal(remembered); err != nil {
		return err
	}
	var fault *target.KeyError
	entry, err = load.Publish(ctx, parts, entry)
	switch {
	case errors.As(err, &fault):
		return l.badKey(m, fault)
	case report.HasCode(err, "lossy_widening"):
		lossy := report.From(err)
		return l.drift(l.table, report.Textf(" %s", lossy.ProblemText())).At(lossy.Column, 0)
	case err != nil:
		return err
	}
	l.receipt.note(append(notes, entry.Notes...)...)
	return l.account(ctx, m, entry)
}

// changeFor returns what a run does to the table, if it may.
func (l *loader) changeFor(m *manifest) (change target.Change, notes []report.Note, err error) {
	change = target.Change{Mode: m.Mode.landing(), Key: m.Key}
	if m.Changes != nil {
		// Positions tell a log's repeats, so the ledger need not be searched for the same bytes.
		change.Key, change.Captured, change.Force = nil, true, true
		change.Columns, notes, err = l.evolveLog(l.table, m.Columns)
		return change, notes, err
	}
	if change.Mode == target.Replace && m.Rows == 0 && l.table.Rows > 0 && !l.AllowEmpty {
		return change, nil, wouldEmpty(l.table)
	}
	change.Columns, notes, err = l.evolveMerged(l.table, m.Columns, m.Key)
	for _, column := range change.Columns {
		if m.Columns.Index(column.Name) < 0 {
			change.Absent = append(change.Absent, column.Name)
		}
	}
	if m.Run.After != "" {
		notes = append(notes, l.unread(notes)...)
	}
	return change, notes, err
}

// account enters a published run in the receipt, and moves on to the version that it made.
func (l *loader) account(ctx context.Context, m *manifest, entry target.Entry) error {
	r := l.receipt
	if !m.idle() {
		r.add(Loaded, m, entry.File)
		r.Runs = append(r.Runs, m.Run.ID)
	}
	landed := entry.TableRows - max(l.table.Rows-entry.RowsReplaced, 0)
	if entry.Operation == string(target.Replace) { // whatever others have written meanwhile is gone
		landed = entry.TableRows
	}
	r.TargetRows, r.RowsReplaced, r.Repeats = r.TargetRows+landed, r.RowsReplaced+entry.RowsReplaced, r.Repeats+entry.RowsSkipped
	if due := m.Rows - entry.RowsSkipped; landed != due {
		return report.Damage.Errorf(codeCounts, "run %s has %s, but table %s says that it took %d", m.Run.ID, report.Count(due, "row"), l.table.Name, landed).
			Try("see whether another program writes to the table, and %s", l.restart())
	}
	return l.refresh(context.WithoutCancel(ctx))
}

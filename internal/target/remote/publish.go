package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"lading/internal/part"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/target"
)

// Publish implements target.Load.
func (l *load) Publish(ctx context.Context, manifest part.Manifest, entry target.Entry) (done target.Entry, err error) {
	if entry.ID == "" {
		return done, errors.New("a ledger entry needs an id")
	}
	entry.Operation, entry.Key, entry.Undoes = string(l.change.Mode), nil, ""
	if l.change.Mode == target.Merge {
		entry.Key = l.key.Names()
	}
	p := &publication{load: l, entry: entry, manifest: manifest, rows: manifest.Rows()}
	if l.stream != nil {
		done, err = p.publishStream(ctx)
	} else {
		err = l.inSession(ctx, func(s Session) (err error) {
			if p.session = s; p.locks() {
				done, err = p.publishLocked(ctx)
			} else {
				done, err = p.publishOptimistically(ctx)
			}
			return err
		})
	}
	switch {
	case err != nil && p.unsure:
		done, err = l.settle(context.WithoutCancel(ctx), l.name, entry.ID, err)
	case err == nil && l.config.DryRun != nil:
		err = l.endDryRun(ctx, entry)
	}
	if err != nil {
		return target.Entry{}, err
	}
	done.Notes = append(done.Notes, slices.Concat(l.remarks(), l.noteUntraceable())...)
	return done, nil
}

// endDryRun prints the view that would follow a load into a log.
func (l *load) endDryRun(ctx context.Context, entry target.Entry) error {
	if log := (&target.Table{Name: l.name, Columns: l.columns, Memory: entry.Memory}); log.IsLog() {
		if err := l.ShowState(ctx, log, *log.Capture()); err != nil {
			return err
		}
	}
	return report.Data.Errorf(target.DryRun, "nothing was loaded, since this was a dry run")
}

// publication is the way of a load's rows into the target.
type publication struct {
	*load
	session  Session
	entry    target.Entry
	manifest part.Manifest
	// rows counts those of the load. Where they have landed, landing is their relation.
	rows    int64
	landing string
	// shipment is set once the parts are packed.
	shipment *Shipment
	// taken has the loads that a replace-file takes out of the version last admitted.
	taken []target.Entry
	// unsure is set once a commit may have landed unconfirmed.
	unsure bool
}

// locks reports whether the session is a Transactional.
func (p *publication) locks() bool {
	_, ok := p.session.(Transactional)
	return ok
}

// land puts the parts in a temporary table, and checks its rows and keys as a version would store them.
func (p *publication) land(ctx context.Context, v *version) (err error) {
	if p.locks() {
		p.landing, err = p.landByCopy(ctx, v)
	} else {
		p.landing, err = p.ship(ctx)
	}
	if err == nil {
		err = p.gate(ctx, p.session, p.incoming(&version{}), p.manifest)
	}
	if err != nil || p.change.Mode != target.Merge {
		return err
	}
	return p.checkKeys(ctx, p.session, p.incoming(v))
}

// incoming is the relation of the landed rows, in the types that a version stores them in.
func (p *publication) incoming(v *version) string {
	stored := p.storedAs(v, p.columns)
	converted := p.list(p.columns, ", ", func(name string, column schema.Field) string {
		value := p.dialect.Convert(name, column.Type)
		if cast := stored[p.columns.Index(column.Name)].Cast; cast != "" {
			value = fmt.Sprintf("CAST(%s AS %s)", value, cast)
		}
		return value + " AS " + name
	})
	return fmt.Sprintf("(SELECT %s FROM %s) AS %s", converted, p.landing, incomingAlias)
}

// storedAs returns what is known of each column where a version already has it in that type.
func (w *Warehouse) storedAs(v *version, columns schema.Schema) []Column {
	byName := map[string]Column{}
	for _, column := range v.table.Columns {
		byName[w.dialect.Identifier(column.Name)] = column
	}
	found := plain(columns)
	for i, column := range columns {
		if stored, has := byName[w.dialect.Identifier(column.Name)]; has && w.holds(v, stored.Field, column) {
			found[i], found[i].Field = stored, column
		}
	}
	return found
}

// admit decides whether the load still applies to a version. If it has landed before, it returns that entry.
func (p *publication) admit(ctx context.Context, v *version) (done *target.Entry, err error) {
	if done, err := p.findEntry(ctx, p.session, v, p.entry.ID); done != nil || err != nil {
		return done, err
	}
	// The load's own DDL changes the label too, so the columns are left to the end of this function.
	if err := target.CheckSeen(p.name, p.base.label(), p.entry.Seen); err != nil {
		return nil, err
	}
	if p.entry.Seen != "" && (v.head.Loaded != p.base.head.Loaded || v.countedRows() != p.base.countedRows()) {
		return nil, target.Changed(p.name, "changed")
	}
	if p.change.Mode == target.Create && v.columns != nil {
		return nil, target.TableExists(p.name)
	}
	if err := p.refuseHeld(ctx, v); err != nil {
		return nil, err
	}
	if (p.entry.Run != nil || p.change.Checked) && v.head.Loaded != p.base.head.Loaded {
		return nil, target.ErrStale
	}
	if target.RecipeOvertaken(p.base.head.Memory, v.head.Memory, p.entry.Memory) {
		return nil, target.ErrStale
	}
	// The load's own DDL leaves a column's old type showing where the new one is stored alike.
	changed := v.head.Intent != nil && v.head.Intent.Columns.Equal(p.columns) && p.hasShape(v, p.columns)
	if v.columns.Equal(p.base.columns) || v.columns.Equal(p.columns) || changed {
		return nil, nil
	}
	return nil, target.ErrStale
}

// refuseHeld fails with a *target.HeldError where the load would add bytes that the table holds.
func (p *publication) refuseHeld(ctx context.Context, v *version) error {
	if err := p.findTaken(ctx, v); err != nil || !p.change.SkipsHeld(p.taken) {
		return err
	}
	held, err := p.search(ctx, p.session, v, v.holding(p.entry.Bytes))
	for _, entry := range held {
		if entry.Same(p.entry.Source) {
			return &target.HeldError{Entry: entry}
		}
	}
	return err
}

// conclude completes the entry of a load that takes so many rows out of a version, and returns its record.
func (p *publication) conclude(v *version, replaced int64) record {
	entry, r := p.entry, v.next()
	entry.Time, entry.RowsReplaced, entry.Columns = p.config.Now().UTC(), replaced, nil
	entry.TableRows = max(v.rows-replaced, 0) + p.rows
	if p.change.Mode == target.Replace {
		entry.TableRows, r.Since = p.rows, r.Number
	} else if v.estimated {
		entry.Notes = append(entry.Notes, report.Infof("rows_estimated", "The rows of table %s were not counted, since "+
			"it is large or this role does not see them all. Its size is the database's estimate.", p.name))
	}
	if !v.head.Columns.Equal(p.columns) {
		entry.Columns = p.columns
	}
	return r.with(&entry, p.columns)
}

// committed notes the outcome of the commit that publishes the load.
func (p *publication) committed(err error) {
	if p.unsure = p.unsure || errors.Is(err, ErrUnsure); p.unsure || err == nil && p.config.DryRun == nil {
		p.keepRejects()
	}
}

// settle looks, in a new session, for the entry of a commit whose outcome is unknown.
func (w *Warehouse) settle(ctx context.Context, name schema.TableName, id string, failure error) (target.Entry, error) {
	var done *target.Entry
	// A lock waits for the commit to end either way. The first failure is the one to report.
	_ = w.changing(ctx, name, func(s Session) error {
		v, err := w.look(ctx, s, name)
		if err == nil {
			done, err = w.findEntry(ctx, s, v, id)
		}
		return err
	})
	if done != nil {
		return *done, nil
	}
	return target.Entry{}, report.Internal.Errorf("commit_failed",
		"the change to %s was not confirmed, and was not found in its history: %s",
		name, report.From(failure).ProblemText()).
		Try("try again%s; it loads nothing twice", report.Asidef(" without %s", setting.Force))
}

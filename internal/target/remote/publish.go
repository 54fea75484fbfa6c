package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"lading/internal/backoff"
	"lading/internal/part"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/target"
)

// mostAttempts bounds how often a load gives way to others.
const mostAttempts = 200

// Publish implements target.Load.
func (l *load) Publish(ctx context.Context, manifest part.Manifest, entry target.Entry) (done target.Entry, err error) {
	if entry.ID == "" {
		return done, errors.New("a ledger entry needs an id")
	}
	entry.Operation, entry.Key, entry.Undoes = string(l.change.Mode), nil, ""
	if l.change.Mode == target.Merge {
		entry.Key = l.key.Names()
	}
	shipment, err := l.pack(ctx, manifest)
	if err != nil {
		return done, err
	}
	p := &publication{load: l, entry: entry, rows: manifest.Rows()}
	err = l.inSession(ctx, func(s Session) error {
		p.session, shipment.ID = s, rand.Text()
		if err := p.land(ctx, shipment, manifest); err != nil {
			return err
		}
		done, err = p.publish(ctx)
		return err
	})
	switch {
	case err != nil && p.unsure:
		done, err = p.settle(context.WithoutCancel(ctx), err)
	case err == nil && l.config.DryRun != nil:
		err = l.endDryRun(ctx, entry)
	}
	if err != nil {
		return target.Entry{}, err
	}
	done.Notes = append(done.Notes, l.remarks(manifest)...)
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

// publication is a load's way from its landing table into the target.
type publication struct {
	*load
	session Session
	entry   target.Entry
	// incoming is the relation of the landed rows in their final types, of which there are so many.
	incoming string
	rows     int64
	// unsure is set once a commit may have landed unconfirmed.
	unsure bool
}

func (p *publication) land(ctx context.Context, shipment Shipment, manifest part.Manifest) error {
	landing, err := p.session.Land(ctx, shipment)
	if err != nil {
		return err
	}
	converted := p.list(p.columns, ", ", func(name string, column schema.Field) string {
		return p.dialect.Convert(name, column.Type) + " AS " + name
	})
	p.incoming = fmt.Sprintf("(SELECT %s FROM %s) AS %s", converted, landing, incomingAlias)
	if err := p.gate(ctx, p.session, p.incoming, manifest); err != nil || p.change.Mode != target.Merge {
		return err
	}
	return p.checkKeys(ctx, p.session, p.incoming, manifest)
}

func (p *publication) publish(ctx context.Context) (target.Entry, error) {
	pauses := backoff.Pauses{First: 10 * time.Millisecond, Longest: 2500 * time.Millisecond, Random: true}
	for attempt := range mostAttempts {
		done, err := p.attempt(ctx)
		if !errors.Is(err, ErrConflict) {
			return done, err
		}
		if err := pauses.Wait(ctx, attempt); err != nil {
			return target.Entry{}, err
		}
	}
	return target.Entry{}, report.Passing.Errorf("conflict", "other loads came before this one %d times", mostAttempts).
		Try("try again when table %s is less busy", p.name)
}

// attempt publishes against the table as it is now, first making or changing it if need be.
func (p *publication) attempt(ctx context.Context) (target.Entry, error) {
	for reshaped := false; ; reshaped = true {
		v, err := p.lookPastRewrite(ctx)
		if err != nil {
			return target.Entry{}, err
		}
		if done, err := p.search(ctx, p.session, v, "load_id = "+p.dialect.Literal(p.entry.ID)); err != nil {
			return target.Entry{}, err
		} else if len(done) > 0 {
			return done[0], nil
		}
		if err := p.admit(ctx, v); err != nil {
			return target.Entry{}, err
		}
		if !v.hasLedger {
			if err := p.makeLedger(ctx, p.session, p.name); err != nil {
				return target.Entry{}, err
			}
		}
		if p.hasShape(v, p.columns) {
			return p.write(ctx, v)
		}
		if reshaped {
			return target.Entry{}, ErrConflict
		}
		if err := p.reviewEarly(ctx, v); err != nil {
			return target.Entry{}, err
		}
		if err := p.reshape(ctx, v); err != nil {
			return target.Entry{}, err
		}
		if p.config.DryRun != nil {
			v.head = v.next().forgotten()
			return p.write(ctx, v)
		}
	}
}

// admit decides whether the load still applies to a version.
func (p *publication) admit(ctx context.Context, v *version) error {
	// The load's own DDL changes the label too, so the columns are left to the end of this function.
	if err := target.CheckSeen(p.name, p.base.label(), p.entry.Seen); err != nil {
		return err
	} else if p.entry.Seen != "" && (v.head.Loaded != p.base.head.Loaded || v.rows != p.base.rows) {
		return target.Changed(p.name, "changed")
	}
	if p.change.Mode == target.Create && v.columns != nil {
		return target.TableExists(p.name)
	}
	if p.change.Mode == target.Append && !p.change.Force {
		held, err := p.search(ctx, p.session, v, v.holding(p.entry.Bytes))
		if err != nil {
			return err
		}
		for _, entry := range held {
			if entry.Same(p.entry.Source) {
				return &target.HeldError{Entry: entry}
			}
		}
	}
	if p.entry.Run != nil && v.head.Loaded != p.base.head.Loaded {
		return target.ErrStale
	}
	// The load's own DDL leaves a column's old type showing where the new one is stored alike.
	changed := v.head.Intent != nil && v.head.Intent.Columns.Equal(p.columns) && p.hasShape(v, p.columns)
	if v.columns.Equal(p.base.columns) || v.columns.Equal(p.columns) || changed {
		return nil
	}
	return target.ErrStale
}

// replaced is the FROM and WHERE clauses that find the stored rows which a merge takes out.
func (p *publication) replaced() string {
	sameKey := p.list(p.key, " AND ", func(name string, column schema.Field) string {
		return p.keyOf(incomingAlias+"."+name, column) + " = " + p.keyOf(storedAlias+"."+name, column)
	})
	return fmt.Sprintf("FROM %s WHERE EXISTS (SELECT 1 FROM %s WHERE %s)", p.from(p.name), p.incoming, sameKey)
}

// reviewEarly refuses a strict merge before its DDL, which would stay, where the stored key can be compared already.
func (p *publication) reviewEarly(ctx context.Context, v *version) error {
	if !p.change.Strict || p.key == nil || !target.Pick(v.columns, p.key.Names()).Equal(p.key) {
		return nil
	}
	_, shared, err := p.countByKey(ctx, p.session, p.replaced(), p.key)
	if err == nil {
		_, err = p.change.Review(shared)
	}
	return err
}

// write runs the one transaction that readers see.
func (p *publication) write(ctx context.Context, v *version) (entry target.Entry, err error) {
	entry, r, table := p.entry, v.next(), p.table(p.name)
	var statements []string
	switch entry.RowsReplaced = 0; p.change.Mode {
	case target.Replace:
		entry.RowsReplaced, r.Since = v.rows, r.Number
		statements = append(statements, "DELETE FROM "+table+" WHERE TRUE")
	case target.Merge:
		replaced := p.replaced()
		var shared target.Shared
		if entry.RowsReplaced, shared, err = p.countByKey(ctx, p.session, replaced, p.key); err != nil {
			return target.Entry{}, err
		}
		if entry.Notes, err = p.change.Review(shared); err != nil {
			return target.Entry{}, err
		}
		statements = append(statements, "DELETE "+replaced)
	}
	names := p.list(p.columns, ", ", func(name string, _ schema.Field) string { return name })
	statements = append(statements, fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM %s", table, names, p.incoming))

	entry.Time, entry.TableRows, entry.Columns = p.config.Now().UTC(), v.rows-entry.RowsReplaced+p.rows, nil
	if !v.head.Columns.Equal(p.columns) {
		entry.Columns = p.columns
	}
	r.Entry, r.Columns, r.Rows, r.Memory, entry.Memory = &entry, p.columns, entry.TableRows, entry.Memory, nil
	r.Loaded = r.Number
	err = p.commit(ctx, p.session, p.name, r, statements...)
	if p.unsure = p.unsure || errors.Is(err, ErrUnsure); p.unsure || err == nil && p.config.DryRun == nil {
		p.keepRejects()
	}
	return entry, err
}

// settle looks, in a new session, for the entry of a commit whose outcome is unknown.
func (p *publication) settle(ctx context.Context, failure error) (target.Entry, error) {
	var done []target.Entry
	_ = p.inSession(ctx, func(s Session) error { // the first failure is the one to report
		v, err := p.look(ctx, s, p.name)
		if err == nil {
			done, err = p.search(ctx, s, v, "load_id = "+p.dialect.Literal(p.entry.ID))
		}
		return err
	})
	if len(done) > 0 {
		return done[0], nil
	}
	return target.Entry{}, report.Internal.Errorf("commit_failed", "the load into %s was not confirmed, and was not found in its history: %s",
		p.name, report.From(failure).ProblemText()).
		Try("try again%s; it loads nothing twice", report.Asidef(" without %s", setting.Force))
}

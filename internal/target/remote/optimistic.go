package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"lading/internal/backoff"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target"
)

// mostAttempts bounds how often a change gives way to others.
const mostAttempts = 200

// ship has the warehouse land the parts.
func (p *publication) ship(ctx context.Context) (landing string, err error) {
	if p.shipment == nil {
		shipment, err := p.pack(ctx, p.manifest)
		if err != nil {
			return "", err
		}
		p.shipment = &shipment
	}
	p.shipment.ID = rand.Text()
	return p.session.(Optimistic).Land(ctx, *p.shipment)
}

func (p *publication) publishOptimistically(ctx context.Context) (done target.Entry, err error) {
	if err := p.land(ctx, p.base); err != nil {
		return done, err
	}
	err = givingWay(ctx, p.name, func() (err error) {
		done, err = p.attempt(ctx)
		return err
	})
	return done, err
}

// givingWay makes attempts until one ends in anything but ErrConflict.
func givingWay(ctx context.Context, name schema.TableName, attempt func() error) error {
	pauses := backoff.Pauses{First: 10 * time.Millisecond, Longest: 2500 * time.Millisecond, Random: true}
	for try := range mostAttempts {
		if err := attempt(); !errors.Is(err, ErrConflict) {
			return err
		}
		if err := pauses.Wait(ctx, try); err != nil {
			return err
		}
	}
	return report.Passing.Errorf("conflict", "other loads came before this one %d times", mostAttempts).
		Try("try again when table %s is less busy", name)
}

// attempt publishes against the table as it is now, first making or changing it if need be.
func (p *publication) attempt(ctx context.Context) (target.Entry, error) {
	for reshaped := false; ; reshaped = true {
		v, err := p.lookPastRewrite(ctx, p.session, p.name)
		if err != nil {
			return target.Entry{}, err
		}
		if done, err := p.admit(ctx, v); err != nil {
			return target.Entry{}, err
		} else if done != nil {
			return *done, nil
		}
		if err := p.makeLedger(ctx, p.session, v); err != nil {
			return target.Entry{}, err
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

// reviewEarly refuses a load before its DDL, which would stay: a replace-file whose
// rows cannot be found, or a strict merge where the stored key can be compared already.
func (p *publication) reviewEarly(ctx context.Context, v *version) error {
	if _, _, err := p.trace(ctx, p.session, v, p.taken); err != nil {
		return err
	}
	if !p.change.Strict || p.key == nil || !target.Pick(v.columns, p.key.Names()).Equal(p.key) {
		return nil
	}
	_, shared, err := p.countByKey(ctx, p.session, p.replaced(v), p.key)
	if err == nil {
		_, err = p.change.Review(shared)
	}
	return err
}

// write runs the one transaction that readers see.
func (p *publication) write(ctx context.Context, v *version) (target.Entry, error) {
	moves, replaced, err := p.moves(ctx, v)
	if err != nil {
		return target.Entry{}, err
	}
	statements := make([]string, len(moves))
	for i, m := range moves {
		statements[i] = m.statement
	}
	r := p.conclude(v, replaced)
	err = p.commit(ctx, p.session, v, r, statements...)
	p.committed(err)
	return *r.Entry, err
}

// makeLedger makes a missing ledger and its lock in one statement, and its namespace if that turns out to be missing.
func (w *Warehouse) makeLedger(ctx context.Context, s Session, v *version) error {
	if v.ledger.Columns != nil {
		return nil
	}
	words, number := w.ledgerTypes()
	create := fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s AS SELECT CAST('' AS %s) AS table_name, "+
		"CAST(0 AS %s) AS seq, CAST(NULL AS %[2]s) AS load_id, CAST(NULL AS %[3]s) AS source_bytes, "+
		"CAST(NULL AS %[2]s) AS details", v.ledger.Relation, words.Cast, number.Cast)
	_, err := s.Query(ctx, create)
	if err == nil || v.name.Namespace == schema.DefaultNamespace {
		return err
	}
	if _, refusal := s.Query(ctx, w.makeNamespace(v)); refusal != nil {
		return errors.Join(refusal, err)
	}
	_, err = s.Query(ctx, create)
	return err
}

// commit runs statements and appends a record, provided that the one before it is still the last.
func (w *Warehouse) commit(ctx context.Context, s Session, v *version, r record, statements ...string) error {
	insert, err := w.insertRecord(v, r)
	if err != nil {
		return err
	}
	return s.(Optimistic).Transact(ctx, Transaction{
		Lock:       fmt.Sprintf("UPDATE %s SET seq = seq + 1 WHERE table_name = ''", v.ledger.Relation),
		Guard:      fmt.Sprintf("SELECT COUNT(*) %s AND seq >= %d", v.records(), r.Number),
		Statements: append(statements, insert),
	})
}

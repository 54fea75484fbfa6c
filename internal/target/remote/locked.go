package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"lading/internal/schema"
	"lading/internal/target"
)

// changing does work that may write, and is safe to repeat.
// In a Transactional session it is one transaction, with the name locked.
func (w *Warehouse) changing(ctx context.Context, name schema.TableName, work func(Session) error) error {
	return w.inSession(ctx, func(s Session) error {
		database, locks := s.(Transactional)
		if !locks {
			return work(s)
		}
		if err := database.Lock(ctx, name); err != nil {
			return err
		}
		if err := work(s); err != nil {
			return err
		}
		return database.Commit(ctx)
	})
}

func (p *publication) database() Transactional { return p.session.(Transactional) }

// lock returns the table, which no other load can change from now on.
func (p *publication) lock(ctx context.Context) (*version, error) {
	if err := p.database().Lock(ctx, p.name); err != nil {
		return nil, err
	}
	if p.entry.Seen != "" {
		return p.look(ctx, p.session, p.name)
	}
	return p.lookSince(ctx, p.session, p.base)
}

// publishLocked publishes parts.
func (p *publication) publishLocked(ctx context.Context) (target.Entry, error) {
	v, err := p.lock(ctx)
	if err != nil {
		return target.Entry{}, err
	}
	if done, err := p.admit(ctx, v); err != nil {
		return target.Entry{}, err
	} else if done != nil {
		return *done, nil
	}
	bring := p.bringLanded
	if p.isDirect(v) {
		bring = p.bringParts
	}
	replaced, err := bring(ctx, v)
	if err != nil {
		return target.Entry{}, err
	}
	return p.seal(ctx, v, replaced)
}

// isDirect reports whether the rows can be copied straight into a version's table.
func (l *load) isDirect(v *version) bool {
	return l.change.Mode != target.Merge &&
		!slices.ContainsFunc(l.storedAs(v, l.given()), func(column Column) bool { return column.Indirect })
}

// bringParts copies the parts into the table, and returns how many stored rows made way.
func (p *publication) bringParts(ctx context.Context, v *version) (replaced int64, err error) {
	rows, replaced, err := p.startCopy(ctx, v)
	if err != nil {
		return 0, err
	}
	return replaced, p.copyFromParts(ctx, rows, p.given())
}

// startCopy readies the table for the load's rows, and returns how many stored ones made way.
func (p *publication) startCopy(ctx context.Context, v *version) (_ Copy, replaced int64, err error) {
	if err := p.alter(ctx, v); err != nil {
		return nil, 0, err
	}
	moves, _, err := p.removal(ctx, v)
	if err == nil {
		replaced, _, err = p.run(ctx, moves)
	}
	if err != nil {
		return nil, 0, err
	}
	rows, err := p.database().Copy(ctx, v.table.Relation, p.storedAs(v, p.given()))
	return rows, replaced, err
}

// bringLanded takes the parts through a landing table, and returns how many stored rows made way.
func (p *publication) bringLanded(ctx context.Context, v *version) (replaced int64, err error) {
	if err := p.land(ctx, v); err != nil {
		return 0, err
	}
	if err := p.alter(ctx, v); err != nil {
		return 0, err
	}
	moves, _, err := p.moves(ctx, v)
	if err != nil {
		return 0, err
	}
	replaced, taken, err := p.run(ctx, moves)
	if err != nil {
		return 0, err
	}
	return replaced, p.checkTaken(taken)
}

// landByCopy puts the parts in a landing table.
func (p *publication) landByCopy(ctx context.Context, v *version) (landing string, err error) {
	var definitions []string
	for _, column := range p.storedAs(v, p.columns) {
		definitions = append(definitions, p.dialect.Identifier(column.Name)+" "+cmp.Or(column.Landed, p.form(column.Field).SQL))
	}
	landing, err = p.database().Landing(ctx, "lading_landing_"+rand.Text(), strings.Join(definitions, ", "))
	if err != nil {
		return "", err
	}
	rows, err := p.database().Copy(ctx, landing, plain(p.columns))
	if err != nil {
		return "", err
	}
	return landing, p.copyFromParts(ctx, rows, p.columns)
}

// copyFromParts gives a copy these columns of the parts, and ends it.
func (p *publication) copyFromParts(ctx context.Context, rows Copy, columns schema.Schema) error {
	feed := func() error {
		shipment, _, err := p.sort(p.manifest)
		if err != nil {
			return err
		}
		lane, vet, before := rows.NewLane(), p.vetter(columns), int64(0)
		for batch, err := range readParts(ctx, shipment.Files, columns) {
			if err == nil {
				err = vet(batch, before)
			}
			if err == nil {
				before += batch.NumRows()
				err = lane.Prepare(batch)
			}
			if err == nil {
				err = lane.Deliver(0, nil)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	if err := feed(); err != nil {
		rows.Abort()
		return err
	}
	return p.finishCopy(rows)
}

func (p *publication) finishCopy(rows Copy) error {
	taken, err := rows.Finish()
	if err != nil {
		return err
	}
	return p.checkTaken(taken)
}

// run makes moves, and returns the database's counts of the rows that went out and came in.
func (p *publication) run(ctx context.Context, moves []move) (out, in int64, err error) {
	for _, m := range moves {
		rows, err := p.exec(ctx, m)
		if err != nil {
			return 0, 0, err
		}
		if m.out {
			out += rows
		}
		if m.in {
			in += rows
		}
	}
	return out, in, nil
}

func (p *publication) exec(ctx context.Context, m move) (rows int64, err error) {
	if remover, ok := p.session.(Remover); ok && m.out && !m.in {
		return remover.Remove(ctx, p.name, m.statement)
	}
	return p.database().Exec(ctx, m.statement)
}

// alter gives the table the load's columns and keeps every stored value. The version's table follows.
func (p *publication) alter(ctx context.Context, v *version) (err error) {
	if p.hasShape(v, p.columns) {
		return nil
	}
	if v.stored == nil {
		err = p.makeTable(ctx, v)
	} else {
		err = p.alterColumns(ctx, v)
	}
	if err == nil {
		v.table, err = p.database().Inspect(ctx, p.name)
	}
	return err
}

func (p *publication) makeTable(ctx context.Context, v *version) error {
	var statements []string
	if v.table.NoNamespace {
		// The ledger's name stands for its namespace, which the first loads of other tables would make too.
		if err := p.database().Lock(ctx, ledgerOf(p.name)); err != nil {
			return err
		}
		statements = append(statements, p.makeNamespace(v))
	}
	create := fmt.Sprintf("CREATE TABLE %s (%s)", v.table.Relation, p.list(p.columns, ", ", p.define))
	return execAll(ctx, p.database(), append(statements, create))
}

func (p *publication) alterColumns(ctx context.Context, v *version) error {
	var retyping, adding []string
	for i, column := range p.columns {
		name, alter := p.dialect.Identifier(column.Name), "ALTER TABLE "+v.table.Relation
		switch {
		case i >= len(v.stored):
			adding = append(adding, alter+" ADD COLUMN "+p.define(name, column))
		case !p.holds(v, v.stored[i], column):
			value, err := p.widen(ctx, v, v.columns[i], column.Type)
			if err != nil {
				return err
			}
			form := p.form(column)
			retyping = append(retyping,
				fmt.Sprintf("%s ALTER COLUMN %s TYPE %s USING CAST(%s AS %s)", alter, name, form.SQL, value, form.Cast))
		}
	}
	statements := slices.Concat(retyping, adding)
	log := &target.Table{Name: p.name, Columns: p.columns, Memory: p.entry.Memory}
	if retyping == nil || !log.IsLog() {
		return execAll(ctx, p.database(), statements)
	}
	return p.showState(ctx, p.session, log, *log.Capture(), statements)
}

func execAll(ctx context.Context, database Transactional, statements []string) error {
	for _, statement := range statements {
		if _, err := database.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// seal appends the load's entry to the ledger, and commits.
func (p *publication) seal(ctx context.Context, v *version, replaced int64) (target.Entry, error) {
	r := p.conclude(v, replaced)
	if adviser, ok := p.session.(Adviser); ok {
		notes, err := adviser.Advise(ctx, v.table.Relation, p.given())
		if err != nil {
			return target.Entry{}, err
		}
		r.Entry.Notes = append(r.Entry.Notes, notes...)
	}
	if err := p.record(ctx, p.database(), v, r); err != nil {
		return target.Entry{}, err
	}
	if err := ctx.Err(); err != nil {
		return target.Entry{}, err
	}
	err := p.database().Commit(ctx)
	p.committed(err)
	return *r.Entry, err
}

// record appends to the ledger, which it makes if need be. That comes last in
// a transaction, since the first loads of other tables wait for it.
func (w *Warehouse) record(ctx context.Context, database Transactional, v *version, r record) error {
	insert, err := w.insertRecord(v, r)
	if err != nil {
		return err
	}
	var statements []string
	if v.ledger.Columns == nil {
		if err := database.Lock(ctx, ledgerOf(v.name)); err != nil {
			return err
		}
		words, number := w.ledgerTypes()
		statements = append(statements, fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (table_name %s, seq %s, "+
			"load_id %[2]s, source_bytes %[3]s, details %[2]s, PRIMARY KEY (table_name, seq))",
			v.ledger.Relation, words.SQL, number.SQL))
	}
	return execAll(ctx, database, append(statements, insert))
}

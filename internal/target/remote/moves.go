package remote

import (
	"context"
	"fmt"
	"slices"

	"lading/internal/schema"
	"lading/internal/target"
)

// move is a statement that takes stored rows out, brings landed rows in, or both.
type move struct {
	statement string
	out, in   bool
}

// given returns the columns that the load has values for.
func (l *load) given() schema.Schema {
	return slices.DeleteFunc(slices.Clone(l.columns), func(column schema.Field) bool {
		return slices.Contains(l.change.Absent, column.Name)
	})
}

// sameKey is the condition that a landed row and a stored one have one key.
func (p *publication) sameKey() string {
	return p.list(p.key, " AND ", func(name string, column schema.Field) string {
		return p.keyOf(incomingAlias+"."+name, column) + " = " + p.keyOf(storedAlias+"."+name, column)
	})
}

// replaced is the FROM and WHERE clauses that find the stored rows which a merge takes out.
func (p *publication) replaced(v *version) string {
	return fmt.Sprintf("FROM %s WHERE EXISTS (SELECT 1 FROM %s WHERE %s)", v.from(), p.incoming(v), p.sameKey())
}

// removal returns what takes out the stored rows that the load replaces, and how many the version has.
func (p *publication) removal(ctx context.Context, v *version) (moves []move, rows int64, err error) {
	if p.change.Mode == target.Replace {
		return []move{{statement: "DELETE FROM " + v.table.Relation + " WHERE TRUE", out: true}}, v.rows, nil
	}
	return p.takeOut(ctx, v)
}

// moves returns what brings the landed rows into a version, and how many of its rows they take out.
// It gives the entry the notes on that.
func (p *publication) moves(ctx context.Context, v *version) (moves []move, replaced int64, err error) {
	if len(p.given()) == 0 { // a source without columns has no rows either
		return p.removal(ctx, v)
	}
	insert := move{in: true, statement: fmt.Sprintf("INSERT INTO %s (%s) %sSELECT %[2]s FROM %[4]s",
		v.table.Relation, p.names(p.given()), v.table.Inserting, p.incoming(v))}
	if p.change.Mode != target.Merge {
		moves, replaced, err = p.removal(ctx, v)
		return append(moves, insert), replaced, err
	}
	replaced, shared, err := p.countByKey(ctx, p.session, p.replaced(v), p.key)
	if err == nil {
		p.entry.Notes, err = p.change.Review(shared)
	}
	if v.table.InPlace || len(p.given()) < len(p.columns) {
		return p.mergeInPlace(v, insert, shared), replaced, err
	}
	return []move{{statement: "DELETE " + p.replaced(v), out: true}, insert}, replaced, err
}

// mergeInPlace updates the stored rows, which so keep their other columns and whatever refers to them.
// Those that share a key cannot all become the one new row, and are deleted.
func (p *publication) mergeInPlace(v *version, insert move, shared target.Shared) (moves []move) {
	if shared.Keys > 0 {
		moves = append(moves, move{out: true, statement: fmt.Sprintf(
			"DELETE %s AND (%s) IN (SELECT %[2]s FROM %s GROUP BY %[2]s HAVING COUNT(*) > 1)",
			p.replaced(v), p.storedKey(p.key), v.from())})
	}
	isKey := func(column schema.Field) bool { return p.key.Index(column.Name) >= 0 }
	changed := slices.DeleteFunc(slices.Clone(p.given()), isKey)
	if len(changed) == 0 { // the statement still counts the rows that match
		changed = p.key[:1]
	}
	assignments := p.list(changed, ", ", func(name string, _ schema.Field) string {
		return name + " = " + incomingAlias + "." + name
	})
	update := move{out: true, in: true, statement: fmt.Sprintf("UPDATE %s SET %s FROM %s WHERE %s",
		v.from(), assignments, p.incoming(v), p.sameKey())}
	insert.statement += fmt.Sprintf(" WHERE NOT EXISTS (SELECT 1 FROM %s WHERE %s)", v.from(), p.sameKey())
	return append(moves, update, insert)
}

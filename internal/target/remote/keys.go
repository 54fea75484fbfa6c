package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"lading/internal/part"
	"lading/internal/schema"
	"lading/internal/target"
)

// keyOf returns a key column in a form that the warehouse can compare.
func (w *Warehouse) keyOf(value string, column schema.Field) string {
	return w.dialect.Key(value, column.Type)
}

// storedKey lists the columns of a stored row's key, in that form.
func (w *Warehouse) storedKey(key schema.Schema) string {
	return w.list(key, ", ", func(name string, column schema.Field) string {
		return w.keyOf(storedAlias+"."+name, column)
	})
}

// SharedKeys implements target.Target.
func (w *Warehouse) SharedKeys(ctx context.Context, table *target.Table, key schema.Schema,
) (shared target.Shared, err error) {
	whole := w.list(key, " AND ", func(name string, _ schema.Field) string { return name + " IS NOT NULL" })
	err = w.inSession(ctx, func(s Session) (err error) {
		_, shared, err = w.countByKey(ctx, s, "FROM "+w.from(table)+" WHERE "+whole, key)
		return err
	})
	return shared, err
}

// Match implements target.Target. The keys land in a table that does not last, as a load's rows do.
func (w *Warehouse) Match(ctx context.Context, table *target.Table, keys part.Manifest,
) (rows int64, shared target.Shared, err error) {
	if len(keys.Parts) == 0 {
		return 0, shared, nil
	}
	change := target.Change{Mode: target.Merge, Key: keys.Schema.Names(), Columns: keys.Schema}
	v, err := versionOf(table)
	if err != nil {
		return 0, shared, err
	}
	l, err := w.begin(table.Name, &version{}, change)
	if err != nil {
		return 0, shared, err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	if keys, err = l.copyParts(ctx, keys); err != nil {
		return 0, shared, err
	}
	p := &publication{load: l, manifest: keys, rows: keys.Rows()}
	err = w.inSession(ctx, func(s Session) (err error) {
		p.session = s
		if err := p.land(ctx, v); err != nil {
			return err
		}
		if len(target.Pick(table.Columns, change.Key)) == len(change.Key) { // a new column matches nothing
			rows, shared, err = w.countByKey(ctx, s, p.replaced(v), l.key)
		}
		return err
	})
	return rows, shared, err
}

// copyParts makes local parts the load's own.
func (l *load) copyParts(ctx context.Context, manifest part.Manifest) (part.Manifest, error) {
	manifest.Parts = slices.Clone(manifest.Parts)
	for i, p := range manifest.Parts {
		from, err := os.Open(p.Location)
		if err != nil {
			return manifest, err
		}
		to, location, err := l.parts.Create(ctx, partSuffix)
		if err == nil {
			_, err = io.Copy(to, from)
			err = errors.Join(err, to.Close())
		}
		if err := errors.Join(err, from.Close()); err != nil {
			return manifest, err
		}
		manifest.Parts[i].Location = location
	}
	return manifest, nil
}

// countByKey counts the stored rows that a FROM clause gives, and those of them that share a key. A dry run has none.
func (w *Warehouse) countByKey(ctx context.Context, s Session, from string, key schema.Schema,
) (rows int64, shared target.Shared, err error) {
	row, err := w.oneRow(ctx, s, fmt.Sprintf("SELECT COUNT(*), COUNT(CASE WHEN LADING_ROWS > 1 THEN 1 END), "+
		"COALESCE(SUM(LADING_ROWS), 0) FROM (SELECT COUNT(*) AS LADING_ROWS %s GROUP BY %s) AS LADING_KEYS", from,
		w.storedKey(key)), 3)
	if row == nil {
		return 0, shared, err
	}
	var keys int64
	_, err = fmt.Sscan(text(row[0])+" "+text(row[1])+" "+text(row[2]), &keys, &shared.Keys, &rows)
	shared.Rows = rows - (keys - shared.Keys)
	return rows, shared, err
}

// checkKeys fails unless a merge's incoming keys are whole and distinct.
func (l *load) checkKeys(ctx context.Context, s Session, incoming string) (err error) {
	fault := &target.KeyError{Null: true}
	isNull := l.list(l.key, " OR ", func(name string, _ schema.Field) string { return name + " IS NULL" })
	if fault.Count, err = l.count(ctx, s, fmt.Sprintf("SELECT COUNT(*) FROM %s WHERE %s", incoming, isNull)); err == nil && fault.Count == 0 {
		fault.Null = false
		fault.Count, err = l.count(ctx, s, fmt.Sprintf("SELECT COUNT(*) FROM (SELECT 1 AS LADING_ONE FROM %s GROUP BY %s HAVING COUNT(*) > 1) AS repeats",
			incoming, l.list(l.key, ", ", l.keyOf)))
	}
	if err != nil || fault.Count == 0 {
		return err
	}
	return fault
}

package remote

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"lading/internal/part"
	"lading/internal/render"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target"
)

const (
	// shownOffenders is the most rows that a KeyError lists.
	shownOffenders = 5
	// keysAtOnce bounds the memory of the search for a repeated key.
	keysAtOnce = 1 << 21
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
	p := &publication{load: l, manifest: keys}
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
func (l *load) checkKeys(ctx context.Context, s Session, incoming string, manifest part.Manifest) (err error) {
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
	if fault.Rows, err = l.offenders(ctx, manifest, fault.Null); err != nil {
		return err
	}
	if len(fault.Rows) > 0 {
		return fault
	}
	key := strings.Join(l.key.Names(), ", ")
	if fault.Null {
		return report.Data.Errorf("null_key", "the key (%s) is null in %s", key, report.Count(fault.Count, "row")).Try("fill in the key, or choose other columns for it")
	}
	return report.Data.Errorf("repeated_key", "the key (%s) has %s in more than one row", key, report.Count(fault.Count, "value")).
		Try("keep one row for each key, or add columns to the key")
}

// keyDigest stands for a row's key. It is zero where a part of the key is null.
type keyDigest [16]byte

// offenders finds the first rows with a null key, or with the first key that
// repeats. The warehouse keeps no order, so they are looked for in local parts.
func (l *load) offenders(ctx context.Context, manifest part.Manifest, null bool) (rows []int64, err error) {
	paths := locations(manifest)
	for _, path := range paths {
		if !l.parts.has(path) {
			return nil, nil
		}
	}
	var wanted keyDigest
	passes, earliest := uint32(manifest.Rows()/keysAtOnce+1), manifest.Rows()
	for pass := uint32(0); !null && pass < passes && err == nil; pass++ {
		firstRows := map[keyDigest]int64{}
		err = l.eachKey(ctx, paths, func(row int64, key keyDigest) {
			if binary.BigEndian.Uint32(key[:])%passes != pass {
				return
			}
			if first, seen := firstRows[key]; !seen {
				firstRows[key] = row
			} else if first < earliest {
				earliest, wanted = first, key
			}
		})
	}
	if err != nil {
		return nil, err
	}
	err = l.eachKey(ctx, paths, func(row int64, key keyDigest) {
		if key == wanted && len(rows) < shownOffenders {
			rows = append(rows, row)
		}
	})
	return rows, err
}

func (l *load) eachKey(ctx context.Context, paths []string, visit func(row int64, key keyDigest)) error {
	var position int64
	var spelled []byte
	for batch, err := range readParts(ctx, paths, l.key) {
		if err != nil {
			return err
		}
		for row := range int(batch.NumRows()) {
			whole := true
			spelled = spelled[:0]
			for i, column := range l.key {
				whole = whole && batch.Column(i).IsValid(row)
				spelled = render.AppendText(spelled, column.Type, batch.Column(i), row)
				spelled = binary.BigEndian.AppendUint32(spelled, uint32(len(spelled)))
			}
			var key keyDigest
			if sum := sha256.Sum256(spelled); whole {
				key = keyDigest(sum[:])
			}
			visit(position, key)
			position++
		}
	}
	return nil
}

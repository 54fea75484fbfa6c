package iceberg

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"lading/internal/duck"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target"
)

// shownOffenders is the most rows that a KeyError lists.
const shownOffenders = 5

// spillPrefix and a lease's id name a merge's folder in Config.Temp, which warehouses may share.
func (w *Warehouse) spillPrefix() string {
	return "merge-" + digest([]byte(w.store.location("")))[:8] + "-"
}

// matcher finds the stored rows that have a merge's keys. The work is DuckDB's,
// which spills to disk; no result that grows with the table comes back whole.
type matcher struct {
	warehouse *Warehouse
	db        *sql.DB
	spill     string
	// key has the key's field ids under names that cannot clash with DuckDB's virtual columns.
	key schema.Schema
	// keys lists those names, and incoming is the relation of the load's rows.
	keys, incoming string
	// release gives up the local copies of the load's parts.
	release context.CancelFunc
}

// newMatcher fails with a *target.KeyError unless the incoming keys are whole and distinct.
func (k *work) newMatcher(ctx context.Context, key schema.Schema, incoming []dataFile) (m *matcher, err error) {
	m = &matcher{warehouse: k.Warehouse, spill: filepath.Join(k.config.Temp, k.spillPrefix()+k.id)}
	for i, column := range key {
		if column.Name = fmt.Sprintf("key_%d", i); column.Type.Kind == schema.JSON {
			column.Type = schema.Of(schema.String)
		}
		m.key = append(m.key, column)
	}
	m.keys = strings.Join(m.key.Names(), ", ")
	if err := os.MkdirAll(m.spill, 0o700); err != nil {
		return nil, writeError(err)
	}
	ctx, m.release = context.WithCancel(ctx)
	if m.incoming, err = m.relation(ctx, incoming); err == nil {
		m.db, err = duck.Open(ctx, duck.Config{MemoryLimit: k.config.MergeMemory, TempDir: m.spill})
	}
	if err == nil {
		err = m.checkKeys(ctx, incoming)
	}
	if err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

func (m *matcher) close() {
	if m.db != nil {
		_ = m.db.Close()
	}
	m.release()
	_ = os.RemoveAll(m.spill) // Collect removes what is left
}

// relation has the keys of files, with each row's file (its index) and place in that file.
// It can be read until ctx ends.
func (m *matcher) relation(ctx context.Context, files []dataFile) (string, error) {
	paths, err := m.warehouse.store.local(ctx, files)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("(SELECT %s, file_index::BIGINT AS file, file_row_number AS place FROM %s)", m.keys, duck.ReadParts(paths, m.key)), nil
}

func (m *matcher) checkKeys(ctx context.Context, incoming []dataFile) error {
	starts := make([]int64, len(incoming))
	for i := 1; i < len(incoming); i++ {
		starts[i] = starts[i-1] + incoming[i-1].Count()
	}
	failure := &target.KeyError{Null: true}
	offenders := m.incoming + " WHERE " + strings.Join(m.key.Names(), " IS NULL OR ") + " IS NULL"
	count := func(n, _ int64) { failure.Count = n }
	if err := m.pairs(ctx, "SELECT count(*), 0 FROM "+offenders, count); err != nil {
		return err
	}
	if failure.Count == 0 {
		repeated := fmt.Sprintf("(SELECT %s FROM %s GROUP BY ALL HAVING count(*) > 1)", m.keys, m.incoming)
		if err := m.pairs(ctx, "SELECT count(*), 0 FROM "+repeated, count); err != nil || failure.Count == 0 {
			return err
		}
		earliest := fmt.Sprintf("(SELECT %s FROM %s SEMI JOIN %s USING (%[1]s) ORDER BY file, place LIMIT 1)", m.keys, m.incoming, repeated)
		failure.Null, offenders = false, fmt.Sprintf("%s SEMI JOIN %s USING (%s)", m.incoming, earliest, m.keys)
	}
	err := m.pairs(ctx, fmt.Sprintf("SELECT file, place FROM %s ORDER BY ALL LIMIT %d", offenders, shownOffenders),
		func(file, place int64) { failure.Rows = append(failure.Rows, starts[file]+place) })
	if err != nil {
		return err
	}
	return failure
}

// match returns how many rows of each file have an incoming key, and keeps their places for rowsOf.
func (m *matcher) match(ctx context.Context, files []dataFile) ([]int64, error) {
	counts := make([]int64, len(files))
	ctx, release := context.WithCancel(ctx)
	defer release()
	stored, err := m.relation(ctx, files)
	if err != nil {
		return nil, err
	}
	if _, err := m.db.ExecContext(ctx, fmt.Sprintf("CREATE OR REPLACE TABLE matches AS SELECT file, place FROM %s SEMI JOIN %s USING (%s)",
		stored, m.incoming, m.keys)); err != nil {
		for _, file := range files {
			if err := m.warehouse.store.checkFooter(ctx, file); err != nil {
				return nil, m.warehouse.store.damaged(file.FilePath(), err)
			}
		}
		return nil, matchFailed(ctx, err)
	}
	return counts, m.pairs(ctx, "SELECT file, count(*) FROM matches GROUP BY file", func(file, n int64) { counts[file] = n })
}

// rowsOf returns a bitmap of the matched rows in one file of the last match.
func (m *matcher) rowsOf(ctx context.Context, file int, rows int64) ([]byte, error) {
	// Each result has a bounded number of rows, however many the file has.
	const window = 1 << 22
	matched := make([]byte, bitutil.BytesForBits(rows))
	for start := int64(0); start < rows; start += window {
		err := m.pairs(ctx, fmt.Sprintf(
			"SELECT place >> 3, bit_or(1 << (place & 7)) FROM matches WHERE file = %d AND place >= %d AND place < %d GROUP BY 1",
			file, start, min(start+window, rows)), func(at, bits int64) { matched[at] = byte(bits) })
		if err != nil {
			return nil, err
		}
	}
	return matched, nil
}

// pairs runs a query whose rows are two integers.
func (m *matcher) pairs(ctx context.Context, query string, each func(a, b int64)) error {
	rows, err := m.db.QueryContext(ctx, query)
	if err != nil {
		return matchFailed(ctx, err)
	}
	for err == nil && rows.Next() {
		var a, b int64
		if err = rows.Scan(&a, &b); err == nil {
			each(a, b)
		}
	}
	if err = errors.Join(err, rows.Err(), rows.Close()); err != nil {
		return matchFailed(ctx, err)
	}
	return nil
}

func matchFailed(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return report.Internal.Errorf("merge_failed", "cannot match the merge's keys: %w", err).
		Try("check that the home folder's disk has room for the keys, and run the command again")
}

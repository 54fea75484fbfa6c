package remote

import (
	"context"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/target"
)

// The source columns by which a load's rows are known, since SQL gives rows no place.
const fileColumn, sheetColumn = "_file", "_sheet"

// namesakesAtOnce is how many records one query of Namesakes asks for.
const namesakesAtOnce = 64

var _ target.Tracer = (*Warehouse)(nil)

// Namesakes implements target.Tracer. No session is open while it yields.
func (w *Warehouse) Namesakes(ctx context.Context, table *target.Table, name string) iter.Seq2[target.Entry, error] {
	v, err := versionOf(table)
	if err != nil {
		return func(yield func(target.Entry, error) bool) { yield(target.Entry{}, err) }
	}
	return w.namesakes(v, name, func(clauses string) (page []record, err error) {
		err = w.inSession(ctx, func(s Session) (err error) {
			page, err = w.records(ctx, s, v, clauses)
			return err
		})
		return page, err
	})
}

// namesakes asks only for the records whose text has the name's last part.
func (w *Warehouse) namesakes(v *version, name string, fetch func(clauses string) ([]record, error),
) iter.Seq2[target.Entry, error] {
	return func(yield func(target.Entry, error) bool) {
		for last := v.head.Loaded; last >= max(v.head.Since, 1); {
			page, err := fetch(fmt.Sprintf("AND seq BETWEEN %d AND %d AND source_bytes IS NOT NULL%s "+
				"ORDER BY seq DESC LIMIT %d", v.head.Since, last, w.mentioning(v, path.Base(name)), namesakesAtOnce))
			if err != nil {
				yield(target.Entry{}, err)
				return
			}
			for _, r := range page {
				if last = r.Number - 1; r.Entry.Named(name) && !yield(*r.Entry, nil) {
					return
				}
			}
			if len(page) < namesakesAtOnce {
				return
			}
		}
	}
}

// mentioning is a condition, to follow another, that every record with the text meets.
func (w *Warehouse) mentioning(v *version, text string) string {
	if quoted, err := jsontext.AppendQuote(nil, text); err != nil || string(quoted) != `"`+text+`"` ||
		strings.ContainsAny(text, "\u2028\u2029") || v.ledger.Narrow && inASCII(text) != text {
		return "" // a record has it with escapes
	}
	return fmt.Sprintf(" AND REPLACE(details, %s, '') <> details", w.dialect.Literal(text))
}

// Trace implements target.Tracer.
func (w *Warehouse) Trace(ctx context.Context, table *target.Table, loads []target.Entry,
) (traced target.Traced, err error) {
	v, err := versionOf(table)
	if err != nil {
		return traced, err
	}
	err = w.inSession(ctx, func(s Session) (err error) {
		_, traced.Rows, err = w.trace(ctx, s, v, loads)
		return err
	})
	return traced, err
}

// trace returns the FROM and WHERE clauses that find the loads' rows, or "" where they gave none, and counts the rows.
// It refuses unless each file has as many rows under its name as it gave.
func (w *Warehouse) trace(ctx context.Context, s Session, v *version, loads []target.Entry,
) (from string, rows int64, err error) {
	var conditions []string
	gave, first := map[string]int64{}, map[string]target.Entry{}
	for _, load := range loads {
		if load.RowsLoaded == 0 {
			continue
		}
		if !hasText(v.columns, fileColumn) {
			return "", 0, report.Conflict.Errorf("rows_unknown", "table %s holds the %s, and has no column %s "+
				"by which to find those rows", v.name, load.Title(), fileColumn).
				Try("correct them by key with %s, or load every file again with %s, the first with %s",
					setting.Mode.Is(target.Merge), setting.SourceColumns.Is("file"), setting.Mode.Is(target.Replace))
		}
		condition := w.fromFile(v, load)
		if gave[condition] == 0 {
			conditions, first[condition] = append(conditions, condition), load
		}
		gave[condition] += load.RowsLoaded
	}
	for _, condition := range conditions {
		has, err := w.count(ctx, s, "SELECT COUNT(*) FROM "+v.from()+" WHERE "+condition)
		if err != nil {
			return "", 0, err
		}
		if has != gave[condition] {
			why := fmt.Sprintf("it gave %s, and column %s has its name in %d",
				report.Count(gave[condition], "row"), fileColumn, has)
			return "", 0, target.Untraced(v.name, first[condition], why)
		}
		rows += has
	}
	if conditions == nil {
		return "", 0, nil
	}
	return "FROM " + v.from() + " WHERE " + strings.Join(conditions, " OR "), rows, nil
}

func hasText(columns schema.Schema, name string) bool {
	i := columns.Index(name)
	return i >= 0 && columns[i].Type.Kind == schema.String
}

// fromFile is the condition that a stored row names a load's file, and its sheet if the table has sheets.
func (w *Warehouse) fromFile(v *version, load target.Entry) string {
	is := func(name, text string) string {
		column := v.columns[v.columns.Index(name)]
		value := storedAlias + "." + w.dialect.Identifier(column.Name)
		if text == "" {
			return value + " IS NULL"
		}
		return w.keyOf(value, column) + " = " + w.dialect.Literal(text)
	}
	if hasText(v.columns, sheetColumn) {
		return is(fileColumn, load.File) + " AND " + is(sheetColumn, load.Sheet)
	}
	return is(fileColumn, load.File)
}

// findTaken notes the loads that a replace-file takes out of a version. The error may be a *target.HeldError.
func (p *publication) findTaken(ctx context.Context, v *version) (err error) {
	p.taken, err = p.change.Taken(p.namesakes(v, p.entry.BaseName(), func(clauses string) ([]record, error) {
		return p.records(ctx, p.session, v, clauses)
	}))
	p.entry.TakesOut = target.IDs(p.taken)
	return err
}

// takeOut returns what removes the rows of the taken loads, and has the ledger hold those loads no longer.
func (p *publication) takeOut(ctx context.Context, v *version) (moves []move, rows int64, err error) {
	from, rows, err := p.trace(ctx, p.session, v, p.taken)
	if err != nil || len(p.taken) == 0 {
		return nil, 0, err
	}
	if from != "" {
		moves = append(moves, move{statement: "DELETE " + from, out: true})
	}
	ids := slices.Clone(p.entry.TakesOut)
	for i, id := range ids {
		ids[i] = p.dialect.Literal(id)
	}
	release := fmt.Sprintf("UPDATE %s SET source_bytes = NULL WHERE table_name = %s AND load_id IN (%s)",
		v.ledger.Relation, v.filed, strings.Join(ids, ", "))
	return append(moves, move{statement: release}), rows, nil
}

// noteUntraceable warns of a replace-file whose rows no later one will find.
func (l *load) noteUntraceable() []report.Note {
	if l.change.Mode != target.ReplaceFile || hasText(l.columns, fileColumn) {
		return nil
	}
	return []report.Note{report.Warnf("untraceable", "Table %s has no column %s, so a correction of this file cannot "+
		"replace its rows. For the files to come, %s, and keep the column in any %s.",
		l.name, fileColumn, setting.SourceColumns.Pass("file"), setting.Select)}
}

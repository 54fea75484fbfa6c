package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"lading/internal/backoff"
	"lading/internal/report"
	"lading/internal/schema"
)

const (
	// rewriteLimit is how long a rewrite may run. Other writers stay out for
	// clockSlack longer, and each waits for rewritePatience before it gives up.
	rewriteLimit    = time.Hour
	clockSlack      = 10 * time.Minute
	rewritePatience = 2 * time.Minute
)

// lookPastRewrite returns the table once nobody is rewriting it.
func (w *Warehouse) lookPastRewrite(ctx context.Context, s Session, name schema.TableName) (*version, error) {
	pauses := backoff.Pauses{First: 50 * time.Millisecond, Longest: 5 * time.Second}
	for start, try := w.config.Now(), 0; ; try++ {
		v, err := w.look(ctx, s, name)
		if err != nil {
			return nil, err
		}
		rewrite, now := v.head.Intent, w.config.Now()
		if rewrite == nil || !now.Before(rewrite.Until) || w.hasShape(v, rewrite.Columns) {
			return v, nil
		}
		if now.Sub(start) > rewritePatience {
			return nil, report.Passing.Errorf("table_busy",
				"another load is changing the columns of %s, and may take until %s",
				name, rewrite.Until.Format(time.RFC3339)).
				Try("try again later; if that load and its statement have ended, first run: DELETE %s AND seq = %d",
					v.records(), v.head.Number)
		}
		if err := pauses.Wait(ctx, try); err != nil {
			return nil, err
		}
	}
}

// reshape gives the table the load's columns, and keeps every stored value.
func (p *publication) reshape(ctx context.Context, v *version) error {
	table, announcement := v.table.Relation, v.next()
	announcement.Intent = &intent{Columns: p.columns}
	var statements []string
	switch kept := len(v.stored); {
	case v.stored == nil:
		statements = []string{fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s)", table, p.list(p.columns, ", ", p.define))}
	case kept < len(p.columns) && p.hasShape(v, p.columns[:kept]):
		for _, column := range p.columns[kept:] {
			statements = append(statements, fmt.Sprintf("ALTER TABLE %s ADD COLUMN IF NOT EXISTS %s", table, p.define(p.dialect.Identifier(column.Name), column)))
		}
	default:
		return p.rewrite(ctx, v)
	}
	err := p.commit(ctx, p.session, v, announcement)
	for _, statement := range statements {
		if err == nil {
			_, err = p.session.Query(ctx, statement)
		}
	}
	return err
}

// rewrite replaces the table with a copy in wider types. One that a failed first load left has no columns to keep.
func (p *publication) rewrite(ctx context.Context, v *version) (err error) {
	selected := make([]string, len(p.columns))
	for i, column := range p.columns {
		value := "NULL"
		if i < len(v.columns) {
			if value, err = p.widen(ctx, v, v.columns[i], column.Type); err != nil {
				return err
			}
		}
		selected[i] = fmt.Sprintf("CAST(%s AS %s) AS %s", value, p.form(column).Cast, p.dialect.Identifier(column.Name))
	}
	query := fmt.Sprintf("SELECT %s FROM %s", strings.Join(selected, ", "), v.from())
	return p.exclusively(ctx, p.session, v, p.columns, func(ctx context.Context) error {
		copied := Replacement{Name: p.name, Columns: p.list(p.columns, ", ", p.define), Query: query}
		if err := p.session.Replace(ctx, copied); err != nil {
			return err
		}
		return p.confirmShape(ctx)
	})
}

// exclusively gives a table these columns, by work that would lose or misplace rows written beside it.
func (w *Warehouse) exclusively(ctx context.Context, s Session, v *version, columns schema.Schema,
	work func(context.Context) error,
) error {
	announcement := v.next()
	announcement.Intent = &intent{Columns: columns, Until: w.config.Now().Add(rewriteLimit + clockSlack).UTC()}
	if err := w.commit(ctx, s, v, announcement); err != nil {
		return err
	}
	// To stop now would leave others waiting for a statement that may or may not be running.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rewriteLimit)
	defer cancel()
	err := work(ctx)
	if err != nil && !errors.Is(err, ErrUnsure) {
		announcement.Number, announcement.Intent.Until = announcement.Number+1, time.Time{}
		_ = w.inSession(ctx, func(s Session) error { return w.commit(ctx, s, v, announcement) }) // or else it lapses
	}
	return err
}

// confirmShape stops a load that would otherwise rewrite the table for ever.
func (p *publication) confirmShape(ctx context.Context) error {
	stored, err := p.session.(Optimistic).Columns(ctx, p.name)
	if err != nil || slices.EqualFunc(stored[:min(len(stored), len(p.columns))], p.columns, p.keeps) {
		return err
	}
	return report.Setup.Errorf("table_unsupported", "table %s does not have the column types that were asked for", p.name).
		Try("try again%s", report.Asidef(", and if it fails in the same way run %s", report.Run("check", "--live")))
}

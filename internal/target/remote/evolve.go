package remote

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"lading/internal/backoff"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
)

const (
	// rewriteLimit is how long a rewrite may run. Other writers stay out for
	// clockSlack longer, and each waits for rewritePatience before it gives up.
	rewriteLimit    = time.Hour
	clockSlack      = 10 * time.Minute
	rewritePatience = 2 * time.Minute
	// floatDigits is the most digits with which every decimal survives as a float.
	floatDigits = 15
)

// hasShape reports whether the warehouse's table is the one that would be made for the columns.
func (w *Warehouse) hasShape(v *version, columns schema.Schema) bool {
	return slices.EqualFunc(v.stored, columns, w.keeps)
}

func (w *Warehouse) define(name string, column schema.Field) string {
	return name + " " + w.form(column).SQL
}

// lookPastRewrite returns the table once nobody is rewriting it.
func (p *publication) lookPastRewrite(ctx context.Context) (*version, error) {
	pauses := backoff.Pauses{First: 50 * time.Millisecond, Longest: 5 * time.Second}
	for start, try := p.config.Now(), 0; ; try++ {
		v, err := p.look(ctx, p.session, p.name)
		if err != nil {
			return nil, err
		}
		rewrite, now := v.head.Intent, p.config.Now()
		if rewrite == nil || !now.Before(rewrite.Until) || p.hasShape(v, rewrite.Columns) {
			return v, nil
		}
		if now.Sub(start) > rewritePatience {
			return nil, report.Passing.Errorf("table_busy", "another load is changing the column types of %s, and may take until %s", p.name, rewrite.Until.Format(time.RFC3339)).
				Try("try again later; if that load and its statement have ended, first run: DELETE %s AND seq = %d", p.recordsOf(p.name), v.head.Number)
		}
		if err := pauses.Wait(ctx, try); err != nil {
			return nil, err
		}
	}
}

// reshape gives the table the load's columns, and keeps every stored value.
func (p *publication) reshape(ctx context.Context, v *version) error {
	table, announcement := p.table(p.name), v.next()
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
		return p.rewrite(ctx, v, announcement)
	}
	err := p.commit(ctx, p.session, p.name, announcement)
	for _, statement := range statements {
		if err == nil {
			_, err = p.session.Query(ctx, statement)
		}
	}
	return err
}

// rewrite replaces the table with a copy in wider types. One that a failed first load left has no columns to keep.
func (p *publication) rewrite(ctx context.Context, v *version, announcement record) (err error) {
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
	announcement.Intent.Until = p.config.Now().Add(rewriteLimit + clockSlack).UTC()
	if err := p.commit(ctx, p.session, p.name, announcement); err != nil {
		return err
	}
	// To stop now would leave others waiting for a statement that may or may not be running.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rewriteLimit)
	defer cancel()
	query := fmt.Sprintf("SELECT %s FROM %s", strings.Join(selected, ", "), p.from(p.name))
	err = p.session.Replace(ctx, Replacement{Name: p.name, Columns: p.list(p.columns, ", ", p.define), Query: query})
	if err == nil {
		err = p.confirmShape(ctx)
	}
	if err != nil && !errors.Is(err, ErrUnsure) {
		announcement.Number, announcement.Intent.Until = announcement.Number+1, time.Time{}
		_ = p.inSession(ctx, func(s Session) error { return p.commit(ctx, s, p.name, announcement) }) // or else it lapses
	}
	return err
}

// confirmShape stops a load that would otherwise rewrite the table for ever.
func (p *publication) confirmShape(ctx context.Context) error {
	stored, err := p.session.Columns(ctx, p.name)
	if err != nil || slices.EqualFunc(stored[:min(len(stored), len(p.columns))], p.columns, p.keeps) {
		return err
	}
	return report.Setup.Errorf("table_unsupported", "table %s does not have the column types that were asked for", p.name).
		Try("try again%s", report.Asidef(", and if it fails in the same way run %s", report.Run("check", "--live")))
}

// widen returns a stored column ready to be cast to a wider type, unless that might change a value.
func (p *publication) widen(ctx context.Context, v *version, from schema.Field, to schema.Type) (string, error) {
	value := p.dialect.Identifier(from.Name)
	switch {
	case from.Type.Equal(to) || to.Kind == schema.Timestamp:
		return value, nil
	case v.rows == 0:
		return "NULL", nil
	case to.Kind == schema.String:
		if spelled := p.dialect.Spell(value, from.Type); spelled != "" {
			return spelled, nil
		}
		return "", report.Data.Errorf("lossy_widening", "this warehouse cannot turn stored %s values into text unchanged", from.Type).
			At(from.Name, 0).Try("load into a new table with %s", setting.Type.Is(setting.For(from.Name, "string")))
	}
	measured := from.Type
	if from.Type.Kind == schema.Boolean {
		value, measured = fmt.Sprintf("CASE WHEN %s THEN 1 WHEN NOT %[1]s THEN 0 END", value), schema.Of(schema.Integer)
	}
	extremes, err := p.oneRow(ctx, p.session, fmt.Sprintf("SELECT %s FROM %s", p.extremes(value, measured), p.from(p.name)), 2)
	for _, extreme := range extremes {
		if extreme != nil && !fits(parseNumber(measured, *extreme), measured, to) {
			return "", report.Data.Errorf("lossy_widening", "the stored %s value %s may not be kept unchanged as %s", from.Type, report.Quote(*extreme), to).
				At(from.Name, 0).Try("load with %s, which keeps every value", setting.Type.To(setting.For(from.Name, "string")))
		}
	}
	return value, err
}

// fits reports whether a type keeps every value of another that is no further from zero than this one.
func fits(extreme *number, from, to schema.Type) bool {
	limit := powerOfTen(to.WholeDigits())
	if to.Kind == schema.Float {
		if limit = powerOfTen(floatDigits - from.Scale); from.Scale == 0 {
			limit = big.NewRat(1<<53+1, 1)
		}
	}
	return extreme != nil && new(big.Rat).Abs(extreme.exact).Cmp(limit) < 0
}

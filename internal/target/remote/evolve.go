package remote

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
)

// floatDigits is the most digits with which every decimal survives as a float.
const floatDigits = 15

// hasShape reports whether the warehouse's table is the one that would be made for the columns.
func (w *Warehouse) hasShape(v *version, columns schema.Schema) bool {
	return slices.EqualFunc(v.stored, columns, func(stored, column schema.Field) bool {
		return w.holds(v, stored, column)
	})
}

func (w *Warehouse) define(name string, column schema.Field) string {
	return name + " " + w.form(column).SQL
}

func (w *Warehouse) makeNamespace(v *version) string {
	return "CREATE SCHEMA IF NOT EXISTS " + w.dialect.Namespace(v.name.Namespace)
}

// widen returns a stored column ready to be cast to a wider type, unless that might change a value.
func (p *publication) widen(ctx context.Context, v *version, from schema.Field, to schema.Type) (string, error) {
	value := p.dialect.Identifier(from.Name)
	switch {
	case from.Type.Equal(to) || to.Kind == schema.Timestamp:
		return value, nil
	case v.rows == 0 && !v.transactional:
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
	extremes, err := p.oneRow(ctx, p.session, fmt.Sprintf("SELECT %s FROM %s", p.extremes(value, measured), v.from()), 2)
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

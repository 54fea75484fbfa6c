package remote

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"lading/internal/part"
	"lading/internal/report"
	"lading/internal/schema"
)

// bounded reports whether the gate compares a type's least and greatest value.
func bounded(t schema.Type) bool {
	return t.Kind.Numeric() || t.Kind == schema.Date || t.Kind == schema.Time || t.Kind == schema.Timestamp || t.Kind == schema.TimestampTZ
}

// gate compares the rows that would be published with the manifest.
func (l *load) gate(ctx context.Context, s Session, incoming string, manifest part.Manifest) error {
	for first := 0; first < len(l.columns); first += gatedAtOnce {
		if err := l.gateFrom(ctx, s, incoming, manifest, first); err != nil {
			return err
		}
	}
	return nil
}

// gatedAtOnce is how many columns one query measures. PostgreSQL's gives at most 1,664 values.
const gatedAtOnce = 500

func (l *load) gateFrom(ctx context.Context, s Session, incoming string, manifest part.Manifest, first int) error {
	columns, values := l.columns[first:min(first+gatedAtOnce, len(l.columns))], 1
	measures := l.list(columns, ", ", func(name string, column schema.Field) string {
		if values++; l.form(column).Dense {
			return "COALESCE(SUM(ARRAY_LENGTH(" + name + ")), 0)"
		} else if !bounded(column.Type) {
			return "COUNT(" + name + ")"
		}
		values += 2
		return "COUNT(" + name + "), " + l.extremes(name, column.Type)
	})
	row, err := l.oneRow(ctx, s, fmt.Sprintf("SELECT COUNT(*), %s FROM %s", measures, incoming), values)
	if row == nil {
		return err
	}
	next := func() (value string) {
		value, row = text(row[0]), row[1:]
		return value
	}
	rows := manifest.Rows()
	if got := next(); got != fmt.Sprint(rows) {
		return l.mismatch("", "the warehouse took %s rows where the parts hold %d", got, rows)
	}
	for i, column := range columns {
		if l.form(column).Dense {
			if got := next(); got != fmt.Sprint(l.elements[column.Name]) {
				return l.mismatch(column.Name, "the warehouse's lists have %s elements where the parts hold %d", got, l.elements[column.Name])
			}
			continue
		}
		want := summarise(manifest, first+i)
		if got := next(); got != fmt.Sprint(rows-want.nulls) {
			return l.mismatch(column.Name, "the warehouse has %s values other than null where the parts hold %d", got, rows-want.nulls)
		}
		if !bounded(column.Type) {
			continue
		}
		for end, word := range []string{"least", "greatest"} {
			got, bound := next(), want.bounds[end]
			if number := parseNumber(column.Type, got); bound != nil && (number == nil || number.cmp(bound) != 0) {
				return l.mismatch(column.Name, "the %s value is %s in the warehouse and %s in the parts",
					word, spell(column.Type, got), spell(column.Type, bound.text(column.Type)))
			}
		}
	}
	return nil
}

// checkTaken is the gate for rows that pass no landing table, and for those that leave one.
func (p *publication) checkTaken(taken int64) error {
	if taken == p.rows || p.config.DryRun != nil {
		return nil
	}
	return report.Remote.Errorf("landing_mismatch", "the database took %s of %d, so table %s was left as it was",
		report.Count(taken, "row"), p.rows, p.name).
		Try("see whether a trigger or a policy on the table leaves rows out; " +
			"if another program added one of a merge's keys meanwhile, run it again")
}

func (l *load) extremes(column string, t schema.Type) string {
	return l.dialect.Export("MIN("+column+")", t) + ", " + l.dialect.Export("MAX("+column+")", t)
}

func (l *load) mismatch(column, format string, args ...any) error {
	return report.Remote.Errorf("landing_mismatch", "%s, so table %s was left as it was", fmt.Sprintf(format, args...), l.name).At(column, 0).
		Try("load a column whose type this warehouse changes as string%s",
			report.Asidef("; %s shows which types those are", report.Run("check", "--live")))
}

// summary is one column of all the parts. A bound is nil where it cannot be compared.
type summary struct {
	nulls  int64
	bounds [2]*number
}

func summarise(manifest part.Manifest, column int) (s summary) {
	t := manifest.Schema
	known := true
	for _, p := range manifest.Parts {
		stats := p.Columns[column]
		if s.nulls += stats.Nulls; stats.Nulls == p.Rows || !bounded(t[column].Type) {
			continue
		}
		// Warehouses disagree on where NaN sorts.
		if stats.NaNs > 0 || stats.Lower == nil || stats.Upper == nil {
			known = false
			continue
		}
		if low := decodeBound(t[column].Type, stats.Lower); s.bounds[0] == nil || low.cmp(s.bounds[0]) < 0 {
			s.bounds[0] = low
		}
		if high := decodeBound(t[column].Type, stats.Upper); s.bounds[1] == nil || high.cmp(s.bounds[1]) > 0 {
			s.bounds[1] = high
		}
	}
	if !known {
		s.bounds = [2]*number{}
	}
	return s
}

// number is an exact value or, where that is nil, a float.
type number struct {
	exact *big.Rat
	float float64
}

func (n *number) cmp(other *number) int {
	switch {
	case n.exact != nil:
		return n.exact.Cmp(other.exact)
	case n.float == other.float:
		return 0
	case n.float < other.float:
		return -1
	}
	return 1
}

// text is the number as Dialect.Export would give it.
func (n *number) text(t schema.Type) string {
	if n.exact == nil {
		return strconv.FormatFloat(n.float, 'g', -1, 64)
	}
	return n.exact.FloatString(t.Scale)
}

// parseNumber reads an exported value, and returns nil unless it is a number.
func parseNumber(t schema.Type, exported string) *number {
	if t.Kind == schema.Float {
		if f, err := strconv.ParseFloat(exported, 64); err == nil {
			return &number{float: f}
		}
	} else if exact, ok := new(big.Rat).SetString(exported); ok {
		return &number{exact: exact}
	}
	return nil
}

// decodeBound reads Iceberg's single-value serialisation.
func decodeBound(t schema.Type, bound []byte) *number {
	switch t.Kind {
	case schema.Float:
		return &number{float: math.Float64frombits(binary.LittleEndian.Uint64(bound))}
	case schema.Date:
		return &number{exact: big.NewRat(int64(int32(binary.LittleEndian.Uint32(bound))), 1)}
	case schema.Decimal:
		exact := new(big.Rat).SetInt(part.DecimalBound(bound))
		return &number{exact: exact.Mul(exact, powerOfTen(-t.Scale))}
	}
	return &number{exact: big.NewRat(int64(binary.LittleEndian.Uint64(bound)), 1)}
}

func powerOfTen(exponent int) *big.Rat {
	power, _ := new(big.Rat).SetString(fmt.Sprint("1e", exponent))
	return power
}

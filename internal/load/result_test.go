package load

import (
	"strings"
	"testing"

	"lading/internal/reading"
	"lading/internal/recipe"
	"lading/internal/report"
	"lading/internal/spec"
)

func (w warehouse) tryResult(sql string, r spec.Load) (*Receipt, error) {
	w.Helper()
	r.Table = tableName
	return w.ImportQuery(w.Context(), Request{Load: r}, w.query(sql, func() {}))
}

func TestAResultKeepsItsValues(t *testing.T) {
	w := newWarehouse(t)
	r, err := w.tryResult(`SELECT sum(9223372036854775807), 18446744073709551615::UBIGINT AS u,
		'b'::ENUM('a', 'b') AS e, INTERVAL 14 MONTH AS i,
		TIMESTAMP_NS '2024-01-02 03:04:05.123456789' AS ns, NULL::DATE AS d, '007' AS "Zip Code",
		1.50 AS _a, 2 AS _A, 'NULL' AS word, [{'x': 1.5}] AS l, MAP {'k': true} AS m FROM range(2)`, spec.Load{})
	if err != nil {
		t.Fatal(err)
	}
	const types = "sum_9223372036854775807 decimal(38,0), u decimal(38,0), e string, i string, ns string, d date, " +
		"zip_code string, _a decimal(3,2), _a_2 integer, word string, " +
		"l list<struct<x: decimal(2,1)>>, m map<string, boolean>"
	if typesOf(r) != types {
		t.Errorf("types: %s", typesOf(r))
	}
	const row = `18446744073709551614,18446744073709551615,b,1 year 2 months,2024-01-02 03:04:05.123456789,,007,1.50,2,`
	if got := w.contents(); !strings.Contains(got, row) {
		t.Errorf("rows: %s", got)
	}
	if len(r.Notes) != 2 || r.Notes[0].Column != "i" || r.Notes[1].Column != "ns" {
		t.Errorf("notes: %v", r.Notes)
	}
}

func TestAResultIsRefusedByColumn(t *testing.T) {
	w := newWarehouse(t)
	for _, value := range []string{
		"'infinity'::DATE", "['-infinity'::TIMESTAMP]", "{'at': 'infinity'::TIMESTAMPTZ}", "TIME '24:00:00'",
		"170141183460469231731687303715884105727", "MAP {1: -100000000000000000000000000000000000000}", "'[NaN]'::JSON",
	} {
		_, err := w.tryResult("SELECT 1 AS fine, "+value+" AS odd", spec.Load{})
		if !report.HasCode(err, "unstorable_value") || report.From(err).Column != "odd" {
			t.Errorf("%s: %v", value, err)
		}
	}
}

func TestAResultIsNotRoundedIntoATable(t *testing.T) {
	w := newWarehouse(t)
	zeroIsNull := spec.Load{Recipe: recipe.Recipe{Options: reading.Options{Nulls: []string{"0"}}}}
	w.load("n,amount,day\n1,1.25,2024-01-02\n", zeroIsNull)
	for _, values := range []string{
		"1.5, 1.25, DATE '2024-01-02'", "1, 1.255, DATE '2024-01-02'", "1, 1 / 3, DATE '2024-01-02'",
		"1, 1.25, TIMESTAMP '2024-01-02 03:00:00'", "9223372036854775808, 1.25, DATE '2024-01-02'",
	} {
		_, err := w.tryResult("FROM (VALUES ("+values+")) v(n, amount, day)", spec.Load{})
		if !report.HasCode(err, "schema_difference") {
			t.Errorf("%s: %v", values, err)
		}
	}
	if _, err := w.tryResult("SELECT sum(0) AS n, 5 / 2 AS amount, NULL AS day", spec.Load{}); err != nil {
		t.Fatal(err)
	}
	w.load("n,amount,day\n0,3,2024-01-03\n", spec.Load{})
	// The null word is for files, before the result and after it.
	w.holds("n integer, amount decimal(18,2), day date|1,1.25,2024-01-02|0,2.50,|,3.00,2024-01-03")
}

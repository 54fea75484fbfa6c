package infer

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"lading/internal/cell"
	"lading/internal/reading"
)

// BenchmarkAppend reports the cost of a cell, from its text to Arrow's layout, evidence included, in the fastest batch.
func BenchmarkAppend(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 1))
	moment := func(layout string) func() string {
		zone := time.FixedZone("", 3600)
		return func() string { return time.Unix(1.5e9+r.Int64N(3e8), 0).In(zone).Format(layout) }
	}
	pick := func(words ...string) func() string {
		return func() string { return words[r.IntN(len(words))] }
	}
	numbers := func(format string, limits ...int) func() string {
		return func() string {
			args := make([]any, len(limits))
			for i, limit := range limits {
				args[i] = 1 + r.IntN(limit)
			}
			return fmt.Sprintf(format, args...)
		}
	}
	float := func() string { return strconv.FormatFloat(r.Float64()*100, 'f', -1, 64) }
	for _, c := range []struct {
		name, want string
		next       func() string
		kind       cell.Kind
		options    reading.Options
	}{
		{name: "integer", want: "integer", next: numbers("%d", 5_000_000)},
		{name: "decimal", want: "decimal(18,2)", next: numbers("%d.%02d", 5000, 99)},
		{name: "float", want: "float", next: float},
		{name: "date", want: "date", next: moment(time.DateOnly)},
		{name: "timestamp", want: "timestamp", next: moment(time.DateTime)},
		{name: "boolean", want: "boolean", next: pick("true", "false")},
		{name: "text", want: "string", next: pick("North", "South", "East", "West", "Central region")},
		{name: "json_float", want: "float", next: float, kind: cell.JSONNumber},
		{name: "exponent", want: "float", next: numbers("%d.%05de-%02d", 9, 99999, 12)},
		{name: "dotted_date", want: "date", next: moment("02.01.2006")},
		{name: "us_date", want: "date", next: moment("1/2/2006")},
		{name: "named_month", want: "date", next: moment("Jan 2, 2006")},
		{name: "date_format", want: "date", next: moment("02/01/06"), options: reading.Options{DateFormat: "%d/%m/%y"}},
		{name: "time", want: "time", next: moment(time.TimeOnly)},
		{name: "us_timestamp", want: "timestamp", next: moment("1/2/2006 3:04 PM")},
		{name: "offset", want: "timestamptz", next: moment(time.RFC3339)},
		{name: "timezone", want: "timestamptz", next: moment(time.DateTime), options: reading.Options{Timezone: "Europe/Vienna"}},
		{name: "decimal_comma", want: "decimal(18,2)", next: numbers("%d.%03d,%02d", 99, 999, 99)},
		{name: "dollars", want: "decimal(18,2)", next: numbers("$%d,%03d.%02d", 99, 999, 99)},
		{name: "uuid", want: "uuid", next: numbers("%08x-%04x-%04x-%04x-%012x", 1<<32-1, 1<<16-1, 1<<16-1, 1<<16-1, 1<<48-1)},
		{name: "padded_code", want: "string", next: numbers("%06d", 200_000)},
		{name: "long_id", want: "integer", next: numbers("1%018d", 1e18-1)},
		{name: "small_decimal", want: "decimal(18,1)", next: numbers("%d.%d", 5, 9)},
		{name: "compact_date", want: "integer", next: moment("20060102")},
		{name: "sku", want: "string", next: numbers("SKU-%d", 99999)},
		{name: "unit", want: "string", next: numbers("%d kg", 999)},
		{name: "yes_no", want: "boolean", next: pick("Yes", "No")},
		{name: "street", want: "string", next: numbers("%d Harbour Road", 999)},
		{name: "month_like_text", want: "string", next: pick("Mary", "Mark", "Jane", "Julia", "Sunil")},
	} {
		b.Run(c.name, func(b *testing.B) {
			const rows, blockRows = 16384, 256
			text, cells, lines := make([]byte, 0, 40*rows), make([]cell.Cell, rows), make([]int64, rows)
			for i := range cells {
				from := len(text)
				text = append(text, c.next()...)
				cells[i], lines[i] = cell.Cell{Text: text[from:], Kind: max(c.kind, cell.Text)}, int64(i+1)
			}
			rules, err := NewRules(c.options)
			if err != nil {
				b.Fatal(err)
			}
			survey := NewColumn(rules, nil)
			survey.Append(0, cells, lines)
			decision := rules.Decide([]Subject{{Evidence: &survey.Evidence}}, Setting{})[0]
			column := NewColumn(rules, &decision.Reading)
			fastest := time.Hour
			for b.Loop() {
				start := time.Now()
				column.Reset()
				for i := 0; i < rows; i += blockRows {
					column.Append(i, cells[i:i+blockRows], lines[i:])
				}
				fastest = min(fastest, time.Since(start))
			}
			if decision.Type.String() != c.want || len(column.Misfits) > 0 {
				b.Fatalf("read as %s with %d misfits, want %s", decision.Type, len(column.Misfits), c.want)
			}
			b.ReportMetric(float64(fastest.Nanoseconds())/rows, "ns/cell")
		})
	}
}

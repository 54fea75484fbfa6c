package json

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"lading/internal/reading"
	"lading/internal/report"
)

// orders returns records with arrays two deep, and the rows that they make.
func orders(r *rand.Rand, count int) (records, rows []string) {
	for id := range count {
		var items []string
		parent := fmt.Sprintf("id=%d note=é%d", id, id)
		for item := range r.IntN(4) * r.IntN(40) {
			var parts []string
			for range r.IntN(3) {
				n := r.IntN(100)
				parts = append(parts, fmt.Sprintf(`{"n": %d}`, n))
				rows = append(rows, fmt.Sprintf("%s items_sku=ü%d items_parts_n=%d", parent, item, n))
			}
			if len(parts) == 0 {
				rows = append(rows, fmt.Sprintf("%s items_sku=ü%d", parent, item))
			}
			items = append(items, fmt.Sprintf(`{"parts": [%s], "sku": "\u00fc%d"}`, strings.Join(parts, ", "), item))
		}
		if len(items) == 0 {
			rows = append(rows, parent)
		}
		records = append(records,
			fmt.Sprintf(`{"id": %d, "items": [%s], "note": "\u00e9%d"}`, id, strings.Join(items, ","), id))
	}
	return records, rows
}

func TestExplodedRowsDoNotDependOnChunks(t *testing.T) {
	t.Parallel()
	records, want := orders(rand.New(rand.NewPCG(3, 4)), 200)
	f := fileOf(t, strings.Join(records, "\n"))
	for _, chunkBytes := range []int{1, 5000, 1 << 20} {
		r, err := setup{explode: []string{"items", "parts"}, workers: 3, chunkBytes: chunkBytes}.read(t, f)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(r.rows, want) || r.layout.Records != int64(len(records)) {
			t.Errorf("chunks of %d bytes: %d rows from %d records, want %d",
				chunkBytes, len(r.rows), r.layout.Records, len(want))
		}
	}
}

func TestABigParentIsRepeatedABatchAtATime(t *testing.T) {
	t.Parallel()
	const long, elements = 1 << 20, 40
	text := fmt.Sprintf(`[{"v": [%s0], "text": %q}]`, strings.Repeat("0,", elements-1), strings.Repeat("x", long))
	f := fileOf(t, text)
	s := setup{explode: []string{"v"}}
	r, err := s.read(t, f)
	if err != nil || len(r.rows) != elements || r.batches != 1+long*elements/mostRepeated {
		t.Fatalf("%d rows in %d batches: %v", len(r.rows), r.batches, err)
	}
	s.limits = reading.Limits{Expansion: 10, ExpansionAllowance: 1}
	if _, err := s.read(t, f); !report.HasCode(err, "limit_exceeded") {
		t.Errorf("past the limit: %v", err)
	}
}

// BenchmarkExplode is BenchmarkRead for records that make rows two arrays deep.
func BenchmarkExplode(b *testing.B) {
	records, rows := orders(rand.New(rand.NewPCG(1, 2)), 20_000)
	benchmarkPass(b, setup{explode: []string{"items.parts"}}, strings.Join(records, "\n"), len(rows))
}

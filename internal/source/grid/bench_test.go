package grid

import (
	"strings"
	"testing"

	"lading/internal/cell"
	"lading/internal/infer"
	"lading/internal/reading"
	"lading/internal/source"
)

// BenchmarkWatch times the search for subtotals, which every row goes through. "Summer" gets past the first sieve.
func BenchmarkWatch(b *testing.B) {
	words := strings.Fields("north river Oslo Lima amber Ana Bo widget closed open Summer Rental " +
		"Quay Moor Bay Hill Field Bridge Mill Lane Park Wood Green Station Hospital Tomas")
	rowOf := func(texts ...string) (row Row) {
		for _, text := range texts {
			row.Cells = append(row.Cells, cell.OfText([]byte(text)))
		}
		return row
	}
	rows := []Row{rowOf("name", "city", "n")}
	for i := range 200 {
		name, city := words[i%len(words)], words[i*5%len(words)]
		rows = append(rows, rowOf(name, city, "7"))
	}
	rules, _ := infer.NewRules(reading.Options{})
	h, err := FindHeader(rows, reading.Options{}, rules, reading.DefaultLimits())
	if err != nil {
		b.Fatal(err)
	}
	block := NewTable(h, reading.Options{}, &source.Pass{Rules: rules}).NewBlock()
	for _, row := range rows[1:] {
		block.Add(row, false, nil)
	}
	for b.Loop() {
		block.labelled(block.waiting)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*block.waiting), "ns/row")
}

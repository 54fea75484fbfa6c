package delimited

import (
	"fmt"

	"lading/internal/report"
	"lading/internal/source"
	"lading/internal/source/grid"
)

// concealer finds a row's excluded cells by their places, which holds only for a row of the table's width.
func (h *head) concealer(table *grid.Table) source.Concealer {
	p := h.parser()
	return func(raw string) (concealed, fault string) {
		data := []byte(raw)
		r, err := p.parse(data, true)
		switch fields := len(r.cells); {
		case raw == "": // the null of a table of one column
			return "", ""
		case err != nil || r.unclosed > 0 || r.end < len(data) || r.lines > 1 && p.swallowsRows(data):
			return "", "the row has a quote that is not closed"
		case fields < p.width || !(grid.Row{Cells: r.cells[p.width:]}).Blank():
			return "", fmt.Sprintf("the row has %s where the table has %d", report.Count(fields, "field"), p.width)
		}
		var kept []byte
		at := 0
		for column := range p.width {
			_, end, _ := p.field(data, at, true, &row{}) // as above
			if !table.Excludes(column) {
				kept = append(kept, data[at:end]...)
			}
			at = min(end+len(p.delimiter), len(data))
			kept = append(kept, data[end:at]...)
		}
		return string(append(kept, data[at:]...)), ""
	}
}

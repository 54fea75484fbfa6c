package cli

import (
	"slices"
	"strconv"

	"lading/internal/render"
	"lading/internal/rules"
)

// showRules says how many rows break each rule. A merge's key is left out while it is sound.
func (a *app) showRules(tallies []rules.Tally) {
	tallies = slices.DeleteFunc(slices.Clone(tallies), func(t rules.Tally) bool {
		return t.Breaks == 0 && (t.Rule == rules.NullKey || t.Rule == rules.RepeatedKey)
	})
	if len(tallies) == 0 {
		return
	}
	table := render.NewTable("column", "rule", "breaks", "first on line").AlignRight(2, 3)
	table.Indent = indent
	for _, t := range tallies {
		first := ""
		if t.Breaks > 0 {
			first = strconv.FormatInt(t.FirstLine, 10)
		}
		table.Add(t.Column, t.Rule, number(t.Breaks), first)
	}
	a.out.printf("\n")
	a.out.table(table)
}

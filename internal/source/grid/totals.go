package grid

import (
	"slices"

	"lading/internal/infer"
)

// sums has a sum for some of a table's columns.
type sums map[int]infer.Sum

func sumsOf(r sampled, classifier *infer.Classifier) sums {
	found := sums{}
	for column, k := range r.kinds {
		if k != numbers {
			continue
		}
		if seen := classifier.Observe(r.Cells[column]); seen.Numeric() {
			found[column] = seen.Sum()
		}
	}
	return found
}

func (s sums) add(other sums) {
	for column, sum := range other {
		s[column] = s[column].Plus(sum)
	}
}

// agreeing counts the numbers that stand in a relation to their columns' sums, and those of them that are not zero.
func (s sums) agreeing(relation func(number, sum infer.Sum) bool, columns sums) (all, telling int) {
	for column, number := range s {
		if !relation(number, columns[column]) {
			continue
		}
		if all++; !number.Zero() {
			telling++
		}
	}
	return all, telling
}

// plainlyTotal reports whether a row's label and shape make it a total, whatever its numbers are.
func (j judged) plainlyTotal() bool {
	return j.total == sureLabel || j.misplaced || j.total > noLabel && (j.misfits > 0 || j.missing > 1) ||
		j.total == bareLabel && j.missing > 0
}

// findFirstTotal returns the line of a totals row above the first record, or 0. It has to be known before any row is
// loaded, so where the sample is not the whole table, a number need only be as large as the sum of the sample's.
func (h *Header) findFirstTotal(s sample, whole bool, classifier *infer.Classifier) int64 {
	if len(s) < 3 || s[0].total == noLabel {
		return 0
	}
	first := h.judge(s[0].Row, classifier)
	below, relation := sums{}, infer.Sum.Equals
	for _, r := range s[1:] {
		if r.total >= bareLabel && !whole {
			return 0 // it is one of many
		}
		if r.total < bareLabel {
			below.add(sumsOf(r, classifier))
		}
	}
	if !whole && (first.total >= bareLabel || first.plainlyTotal()) {
		relation = infer.Sum.Covers
	}
	numbers := sumsOf(first.sampled, classifier)
	all, telling := numbers.agreeing(relation, below)
	if telling > 1 || telling > 0 && (all == len(numbers) || first.total >= bareLabel) {
		return first.Line
	}
	return 0
}

// mostSuspects bounds the rows that are tried as subtotals by their numbers, so that a column
// full of such values as "Total Energies" costs nothing.
const mostSuspects = 32

// suspect is a loaded row whose label may be a subtotal's.
type suspect struct {
	line  int64
	plain bool
	// numbers are its own, and above the sums of all rows before it.
	numbers, above sums
}

// watch looks for subtotals among so many waiting rows, and appends those to the batch.
func (b *Block) watch(rows int) {
	from := 0
	for _, slot := range b.labelled(rows) {
		j, f := b.table.header.judge(b.rowAt(slot), b.classifier), &b.found
		if j.total == sureLabel {
			f.sure.add(1, j.Line)
			break
		}
		if j.total > noLabel && len(f.suspects) < mostSuspects {
			b.append(from, slot)
			from = slot
			above := b.table.sumsBy(func(column int) infer.Sum { return b.fields[column].Sum() })
			f.suspects = append(f.suspects, suspect{j.Line, j.plainlyTotal(), sumsOf(j.sampled, b.classifier), above})
		}
	}
	b.append(from, rows)
}

// labelled returns the slots, in order, that have a total's label.
func (b *Block) labelled(rows int) (slots []int) {
	least := looseLabel
	if len(b.found.suspects) == mostSuspects {
		least = sureLabel
	}
	if b.found.sure.count > 0 || b.table.keepTotals || len(b.table.header.amounts) == 0 {
		return nil
	}
	for _, column := range b.table.header.labels {
		cells := b.Cells[column*b.Stride:][:rows]
		for slot := sift(cells, least); slot < rows; slot += 1 + sift(cells[slot+1:], least) {
			if labelOf(cells[slot].Text, least) > noLabel {
				slots = append(slots, slot)
			}
		}
	}
	slices.Sort(slots)
	return slices.Compact(slots)
}

// firstSubtotal returns the line of the first loaded row that is plainly a total, or sums the group above or below it.
func (t *Table) firstSubtotal() int64 {
	const fewestLines = 3 // from one total to the next
	f := &t.found
	suspects := append([]suspect{{}}, f.suspects...)
	suspects = append(suspects, suspect{line: f.lastLine + 1, above: t.sumsBy(t.loaded)})
	// summed reports whether a row's numbers are the sums of the rows between two suspects.
	summed := func(numbers sums, from, to suspect) bool {
		return to.line-from.line >= fewestLines && slices.ContainsFunc(t.header.amounts, func(c int) bool {
			return !numbers[c].Zero() && from.above[c].Plus(from.numbers[c]).Plus(numbers[c]).Equals(to.above[c])
		})
	}
	for i := 1; i < len(suspects)-1; i++ {
		s := suspects[i]
		if s.plain || summed(s.numbers, suspects[i-1], s) || summed(s.numbers, s, suspects[i+1]) {
			return s.line
		}
	}
	return f.sure.firstLine
}

func (t *Table) sumsBy(sum func(column int) infer.Sum) sums {
	found := sums{}
	for _, column := range t.header.amounts {
		found[column] = sum(column)
	}
	return found
}

// loaded returns the sum of a column's delivered rows.
func (t *Table) loaded(column int) infer.Sum { return t.pass.Evidence(fieldKey(column)).Sum() }

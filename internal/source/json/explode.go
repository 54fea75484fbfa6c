package json

import (
	"lading/internal/cell"
	"lading/internal/source"
)

// An exploded record is parsed in steps. The parser first takes its members as usual, but only checks
// the array and notes where it is. Those cells are set aside, and each element is then parsed as if it were
// the value of the array's key, and given a copy of them. So a record's members may follow its array, and an
// object or a scalar in the array's place needs no code: it is one element. An element may have an array in its turn.

// extent places some of a chunk's text.
type extent struct{ start, end int }

// piece is a record, or an element in the array of an outer piece.
type piece struct {
	extent
	outer *burst
}

// burst is a piece whose array is being made into rows.
type burst struct {
	piece
	array nestedArray
	// cells are the piece's own.
	cells []keptCell
	// weight is the bytes that each row repeats, those of outer pieces included.
	weight int
	// next is where the next element starts, on that line.
	next int
	line int64
}

// nestedArray is an array to explode, which the parser has checked. It has an element.
type nestedArray struct {
	extent
	node *node
	// depth counts the arrays and objects around its elements.
	depth int
}

type keptCell struct {
	node *node
	cell cell.Cell
}

// passArray checks the array at i, and keeps it for later unless it is empty.
func (p *parser) passArray(n *node, i, depth int) int {
	halfPair := p.halfPair // one in an element makes that element alone a bad row
	next := p.value(i, depth)
	p.halfPair = halfPair
	if next >= 0 && p.text[p.space(i+1)] != ']' {
		p.nested = nestedArray{extent{i, next}, n, depth + 1}
	}
	return next
}

// item parses the element at i into a row of the block, as record does a record.
func (p *parser) item(of nestedArray, i, row int) int {
	p.begin(row)
	if p.text[i] == '{' {
		return p.object(of.node, i, of.depth+1)
	}
	p.escaped, p.spaced, p.nonFinite = false, false, false
	next := p.value(i, of.depth)
	value, shown := cell.Cell{Text: p.text[i:next], Kind: cell.JSONNumber}, hasValue
	switch p.text[i] {
	case 'n':
		return next
	case 't', 'f':
		value.Kind = cell.JSONBoolean
	case '"':
		value = cell.Cell{Text: p.text[i+1 : next-1], Kind: cell.JSONString}
		if p.escaped {
			value.Text = p.unescape(value.Text)
		}
	case '[':
		value = cell.Cell{Text: p.compact(i, next), Kind: cell.JSONNested}
		if p.nonFinite {
			shown |= hasQuotedNumber
		}
	}
	if shown&^of.node.seen != 0 {
		p.sight(of.node, shown)
	}
	p.put(keptCell{of.node, value})
	return next
}

// put sets a cell of the row at hand.
func (p *parser) put(c keptCell) {
	if !c.node.filled {
		p.fill(c.node)
	}
	c.node.cells[p.row] = c.cell
}

// open takes the row at hand out of the block, to make a row of each element of its array.
func (w *worker) open(at piece, line int64) {
	p := w.parser
	b := &burst{piece: at, array: p.nested, cells: make([]keptCell, 0, min(p.leaves, len(p.filled)))}
	if at.outer != nil {
		b.weight = at.outer.weight
	}
	for _, n := range p.filled {
		if c := &n.cells[p.row]; c.Kind != cell.Null {
			if n.fieldOf(w.batch).Wanted() {
				b.cells, b.weight = append(b.cells, keptCell{n, *c}), b.weight+len(c.Text)
			}
			*c = cell.Cell{}
		}
	}
	b.next = p.space(b.array.start + 1)
	b.line = line + lineEnds(p.text[at.start:b.next])
	w.burst = b
}

// explodeNext makes a row, a reject or an inner burst of the next element.
func (w *worker) explodeNext() {
	p, b := w.parser, w.burst
	at, line, sightings := piece{extent{start: b.next}, b}, b.line, len(p.sightings)
	if at.end = p.item(b.array, at.start, len(w.lines)); at.end < 0 {
		p.undo(sightings)
		w.failure = &failure{fault: p.fault, line: line} // the array was checked, so this is a limit
		return
	}
	if b.next = p.space(at.end); p.text[b.next] == ',' {
		b.next = p.space(b.next + 1)
		b.line += lineEnds(p.text[at.start:b.next])
	}
	for w.burst != nil && w.burst.next == w.burst.array.end-1 {
		w.burst = w.burst.outer
	}
	if p.repeated != nil || p.halfPair != 0 {
		p.undo(sightings)
		bad := p.flaw()
		bad.Line, bad.Raw = line, at.alone(p.text)
		w.reject(bad)
		w.made.repeated += int64(len(bad.Raw))
		return
	}
	p.date(sightings, line)
	if p.nested.node != nil {
		w.open(at, line)
		return
	}
	for outer := b; outer != nil; outer = outer.outer {
		for _, c := range outer.cells {
			p.put(c)
		}
	}
	w.rows, w.lines = append(w.rows, at), append(w.lines, line)
	w.made.repeated += int64(b.weight)
}

func lineEnds(text []byte) int64 {
	var counter lineCounter
	counter.add(text)
	return counter.ends
}

// alone returns the piece's record as a line of JSON Lines, with no element but the piece and those around it.
// Loaded again, it gives that one row.
func (at piece) alone(text []byte) string {
	line := appendOneLine(nil, text, at.start, at.end)
	for b := at.outer; b != nil; b = b.outer {
		before := appendOneLine(nil, text, b.start, b.array.start+1)
		line = appendOneLine(append(before, line...), text, b.array.end-1, b.end)
	}
	return string(line)
}

// appendOneLine appends checked text from one token to another, and compacts it if it has a line end.
func appendOneLine(out, text []byte, start, end int) []byte {
	if hasLineEnd(text[start:end]) {
		return appendCompact(out, text, start, end, "")
	}
	return append(out, text[start:end]...)
}

// yield measures what some records made.
type yield struct {
	records, rows int64
	// repeated counts the bytes that rows have from the pieces around them.
	repeated int64
}

// mostRepeated ends a batch, whose rows may be far larger than their text.
const mostRepeated = source.OutsizedBytes

func (y *yield) add(more yield) {
	y.records, y.rows, y.repeated = y.records+more.records, y.rows+more.rows, y.repeated+more.repeated
}

// recordsFor returns how many records like these make one batch of at most so many rows.
func (y yield) recordsFor(rows int64) int64 {
	return max(1, min(rows*y.records/max(y.rows, 1), mostRepeated*3/4*y.records/max(y.repeated, 1)))
}

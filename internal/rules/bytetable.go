package rules

import "unicode/utf8"

// byteTable is an automaton spelled out for the bytes of UTF-8, so that a step is one load and no branch.
// It has a row for each state, and more for the places inside a character. Characters that it has no
// room for lead to unsure, as do bytes that are not UTF-8.
type byteTable struct {
	*automaton
	// cells has 256 for each row. They hold the offsets of rows.
	cells []uint32
	// inner finds a row inside a character by its cells for the bytes that continue one.
	inner map[[64]uint32]uint32
	steps int
}

// Two bytes that UTF-8 never has let a table take many texts in one run, which
// ends in the initial state only if all of them match.
const (
	endOfText = 0xFF
	filler    = 0xFE
)

const (
	rowBits  = 8
	mostRows = 2 * mostStates
)

func newByteTable(a *automaton) *byteTable {
	t := &byteTable{automaton: a, inner: map[[64]uint32]uint32{}}
	for state := range int32(len(a.accepts)) {
		row := t.addRow()
		for b := range rune(utf8.RuneSelf) {
			if state != unsure {
				row[b] = uint32(a.step(state, b)) << rowBits
			}
		}
		if row[endOfText] = dead; a.accepts[state] {
			row[endOfText] = initial << rowBits
		}
	}
	t.cells[initial<<rowBits+filler] = initial << rowBits
	clear(t.cells[:1<<rowBits]) // nothing leads out of dead
	// The shorter characters come first, since more texts have them.
	for size, lead := 2, 0xC0; size <= utf8.UTFMax; size, lead = size+1, lead>>1|0x80 {
		for state := int32(initial); int(state) < len(a.accepts); state++ {
			for high := range 1 << (7 - size) {
				next := t.after(state, rune(high)<<(6*(size-1)), size, size-1)
				t.cells[int(state)<<rowBits+lead+high] = next
			}
		}
	}
	return t
}

func (t *byteTable) addRow() []uint32 {
	for range 1 << rowBits {
		t.cells = append(t.cells, unsure<<rowBits)
	}
	return t.cells[len(t.cells)-1<<rowBits:]
}

// after returns the row for being in a state, with so many bytes left of a character of this size.
// first is the lowest character that the bytes so far allow.
func (t *byteTable) after(state int32, first rune, size, left int) uint32 {
	last := first + 1<<(6*left) - 1
	valid := utf8.RuneLen(first) == size && utf8.RuneLen(last) == size
	switch t.steps++; {
	case left == 0 && valid:
		return uint32(t.step(state, first)) << rowBits
	case t.steps > mostSteps/16 || utf8.RuneLen(first) != size && utf8.RuneLen(last) != size:
		return unsure << rowBits
	}
	var next [64]uint32
	alike := valid && t.runOf(first) == t.runOf(last)
	for i := range next {
		if next[i] = next[0]; i == 0 || !alike {
			next[i] = t.after(state, first+rune(i)<<(6*(left-1)), size, left-1)
		}
	}
	if _, known := t.inner[next]; !known {
		if len(t.cells) == mostRows<<rowBits {
			return unsure << rowBits
		}
		t.inner[next] = uint32(len(t.cells))
		copy(t.addRow()[0x80:], next[:])
	}
	return t.inner[next]
}

// run returns the number of the row in which a text ends.
func (t *byteTable) run(text []byte) int {
	at, cells := uint32(initial<<rowBits), t.cells
	for _, b := range text {
		at = cells[at+uint32(b)]
	}
	return int(at >> rowBits)
}

// matches leaves the last word on a text that does not plainly match to the automaton.
func (t *byteTable) matches(text []byte) bool {
	state := t.run(text)
	return state < len(t.accepts) && t.accepts[state] || state != dead && t.automaton.matches(text)
}

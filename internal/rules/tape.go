package rules

import (
	"bytes"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// tape has texts one after another on several tracks. Each step of a byteTable must wait for the one
// before, so running the tracks side by side is several times as quick as running one text at a time.
type tape [tracks][trackBytes + block]byte

const (
	tracks     = 8
	trackBytes = 1 << 11
	// block is what is copied of a short text, since that is quicker than copying its own length.
	block = 64
)

var tapes = sync.Pool{New: func() any { return new(tape) }}

// findUnmatched looks at single texts only where a track has one that does not match.
func (t *byteTable) findUnmatched(values arrow.Array, found func(int)) {
	data, offsets := textsOf(values)
	if bytes.IndexByte(data, endOfText) >= 0 || bytes.IndexByte(data, filler) >= 0 {
		findAmong(values, 0, values.Len(), t.automaton.matches, found)
		return
	}
	tape := tapes.Get().(*tape)
	defer tapes.Put(tape)
	for row := 0; row < values.Len(); {
		starts := [tracks + 1]int{row}
		for i := range tape {
			starts[i+1] = fillTrack(&tape[i], values, data, offsets, starts[i])
		}
		for i, state := range t.runTape(tape) {
			if state != initial<<rowBits {
				findAmong(values, starts[i], starts[i+1], t.matches, found)
			}
		}
		for row = starts[tracks]; row < values.Len() && offsets[row+1]-offsets[row] >= trackBytes; row++ {
			findAmong(values, row, row+1, t.matches, found)
		}
	}
}

// fillTrack fills a track with the texts from a row on, and returns the first row that it has no room for.
func fillTrack(track *[trackBytes + block]byte, values arrow.Array, data []byte, offsets []int32, row int) int {
	at := 0
	for ; row < len(offsets)-1; row++ {
		from, size := int(offsets[row]), int(offsets[row+1]-offsets[row])
		switch {
		case size == 0 && values.IsNull(row):
			continue
		case at+size >= trackBytes:
			memory.Set(track[at:trackBytes], filler)
			return row
		case size <= block && from+block <= len(data):
			whole := [block]byte(data[from:])
			*(*[block]byte)(track[at:]) = whole
		default:
			copy(track[at:], data[from:from+size])
		}
		track[at+size], at = endOfText, at+size+1
	}
	memory.Set(track[at:trackBytes], filler)
	return row
}

func (t *byteTable) runTape(tape *tape) [tracks]uint32 {
	const start = uint32(initial << rowBits)
	a, b, c, d, e, f, g, h, cells := start, start, start, start, start, start, start, start, t.cells
	for i := range trackBytes {
		a = cells[a+uint32(tape[0][i])]
		b = cells[b+uint32(tape[1][i])]
		c = cells[c+uint32(tape[2][i])]
		d = cells[d+uint32(tape[3][i])]
		e = cells[e+uint32(tape[4][i])]
		f = cells[f+uint32(tape[5][i])]
		g = cells[g+uint32(tape[6][i])]
		h = cells[h+uint32(tape[7][i])]
	}
	return [...]uint32{a, b, c, d, e, f, g, h}
}

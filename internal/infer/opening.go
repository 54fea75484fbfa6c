package infer

import (
	"bytes"
	"encoding/binary"

	"lading/internal/cell"
)

// openingValues bounds an opening, and with it the cost of keeping one for each batch.
const openingValues = 256

// opening is a column's first values as written, up to the first of over eight
// bytes. It answers what no tag can: how values stand to each other.
type opening struct {
	packed []uint64
	ended  bool
}

func (o *opening) add(cells []cell.Cell) {
	packed := o.packed
	for i := 0; i < len(cells) && !o.ended; i++ {
		text := cells[i].Text
		switch {
		case len(text) == 0:
		case len(text) > 8 || len(packed) == openingValues:
			o.ended = true
		case cap(text) >= 8:
			packed = append(packed, binary.LittleEndian.Uint64(text[:8])&(1<<(8*len(text))-1))
		default:
			var word [8]byte
			copy(word[:], text)
			packed = append(packed, binary.LittleEndian.Uint64(word[:]))
		}
	}
	o.packed = packed
}

func (o *opening) join(later opening) {
	if !o.ended {
		room := openingValues - len(o.packed)
		o.packed = append(o.packed, later.packed[:min(room, len(later.packed))]...)
		o.ended = later.ended || len(later.packed) > room
	}
}

// all returns the values that are not null words, or nil unless every one passes the test.
func (o *opening) all(test func(text string) bool) (values []string) {
	for _, word := range o.packed {
		text := cell.Trim(bytes.TrimRight(binary.LittleEndian.AppendUint64(nil, word), "\x00"))
		if len(text) == 0 || cell.IsNullWord(text) {
			continue
		}
		if !test(string(text)) {
			return nil
		}
		values = append(values, string(text))
	}
	return values
}

package part

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"sort"
)

// lengthBytes is the size of the length before a BYTE_ARRAY value or a page's levels.
const lengthBytes = 4

// texts is a run of byte strings that lie in data in ascending order.
type texts struct {
	data         []byte
	starts, ends []int32
	// prefix is lengthBytes, or 0 for values of a fixed length.
	prefix int
}

func (t texts) at(i int) []byte { return t.data[t.starts[i]:t.ends[i]] }

// span is at least the PLAIN size of the values from..to; it counts the gaps between them.
func (t texts) span(from, to int) int {
	return int(t.ends[to-1]-t.starts[from]) + (to-from)*t.prefix
}

// allEqual reports whether the values lie end to end, and are one value. It finds out at once where they are not.
func (t texts) allEqual() bool {
	length, all := t.ends[0]-t.starts[0], t.data[t.starts[0]:t.ends[len(t.starts)-1]]
	if len(all) != int(length)*len(t.starts) || !bytes.Equal(all[length:], all[:len(all)-int(length)]) {
		return false
	}
	for i, start := range t.starts {
		if t.ends[i]-start != length {
			return false
		}
	}
	return true
}

func (t texts) fit(from int) int {
	return from + max(1, sort.Search(len(t.starts)-from, func(i int) bool { return t.span(from, from+i+1) > pageBytes }))
}

func (t texts) plain(from, to int, scratch *[]byte) []byte {
	// Copying a whole block is quicker than a call that branches on the length.
	const block = 48
	size := (to - from) * t.prefix
	starts, ends := t.starts[from:to], t.ends[from:to]
	for i, start := range starts {
		size += int(ends[i] - start)
	}
	out, data, at := resize(*scratch, size+lengthBytes+block), t.data, 0
	for i, start := range starts {
		length := int(ends[i] - start)
		binary.LittleEndian.PutUint32(out[at:], uint32(length))
		at += t.prefix
		if rest := data[start:]; length <= block && len(rest) >= block {
			whole := [block]byte(rest)
			*(*[block]byte)(out[at:]) = whole
		} else {
			copy(out[at:], rest[:length])
		}
		at += length
	}
	*scratch = out
	return out[:size]
}

// headMasks[n] keeps the first n bytes of two little-endian words.
var headMasks = func() (masks [headBytes + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

const headBytes = 16

// head returns the first bytes of rest[:length] as little-endian words, padded with zeros.
// rest must have headBytes; see padded.
func head(rest []byte, length int) (uint64, uint64) {
	mask := &headMasks[min(length, headBytes)]
	return binary.LittleEndian.Uint64(rest) & mask[0], binary.LittleEndian.Uint64(rest[8:]) & mask[1]
}

// padded returns rest, or a copy in room where it is shorter than that.
func padded(rest []byte, room *[headBytes]byte) []byte {
	if len(rest) >= headBytes {
		return rest
	}
	copy(room[:], rest)
	return room[:]
}

// extremes returns the least and greatest value. Most values are ruled out by their first eight bytes.
func (t texts) extremes() (low, high []byte) {
	var room [headBytes]byte
	low, high = t.at(0), t.at(0)
	lowKey, highKey := ^uint64(0), uint64(0)
	for i, start := range t.starts {
		rest, length := t.data[start:], int(t.ends[i]-start)
		word, _ := head(padded(rest, &room), length)
		key := bits.ReverseBytes64(word)
		if key <= lowKey && bytes.Compare(rest[:length], low) <= 0 {
			low, lowKey = rest[:length], key
		}
		if key >= highKey && bytes.Compare(rest[:length], high) >= 0 {
			high, highKey = rest[:length], key
		}
	}
	return low, high
}

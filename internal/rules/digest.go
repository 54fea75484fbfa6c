package rules

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"lading/internal/render"
	"lading/internal/schema"
)

// digest stands for a value among others of its type. It is the value itself where that fits,
// as numbers, times, UUIDs and short texts do, and otherwise 128 bits of its SHA-256.
type digest [2]uint64

// A salt is mixed into all the digests that are compared with each other. It keeps them apart from
// those of another key and from the zero digest, which stands for null, and no file can foresee their hashes.
func newSalt() digest { return digest{rand.Uint64(), rand.Uint64()} }

func (d digest) salted(salt digest) digest { return digest{d[0] ^ salt[0], d[1] ^ salt[1]} }

// spread is 2⁶⁴ over the golden ratio, by which multiplying spreads near numbers far apart.
const spread = 0x9E3779B97F4A7C15

// hash places a salted digest. Nothing is taken for equal because of it.
func (d digest) hash() uint64 {
	high, low := bits.Mul64(d[0], d[1])
	high, low = bits.Mul64(high^low, spread)
	return high ^ low
}

// appendDigests adds those of some rows. A null's means nothing.
func appendDigests(digests []digest, t schema.Type, values arrow.Array, from, to int) []digest {
	digests = slices.Grow(digests, to-from)
	switch t.Kind {
	case schema.Integer, schema.Time, schema.Timestamp, schema.TimestampTZ:
		for _, n := range arrow.GetValues[int64](values.Data(), 1)[from:to] {
			digests = append(digests, digest{uint64(n)})
		}
	case schema.Date:
		for _, n := range values.(*array.Date32).Date32Values()[from:to] {
			digests = append(digests, digest{uint64(n)})
		}
	case schema.Decimal:
		for _, n := range values.(*array.Decimal128).Values()[from:to] {
			digests = append(digests, decimalDigest(n))
		}
	case schema.Float:
		for _, n := range values.(*array.Float64).Float64Values()[from:to] {
			digests = append(digests, floatDigest(n))
		}
	case schema.UUID:
		for row := from; row < to; row++ {
			digests = append(digests, digestOf(values.(*array.FixedSizeBinary).Value(row)))
		}
	case schema.String, schema.JSON, schema.Binary:
		data, offsets := textsOf(values)
		for row := from; row < to; row++ {
			digests = append(digests, textDigest(data[offsets[row]:offsets[row+1]]))
		}
	default:
		var text []byte
		for row := from; row < to; row++ {
			text = render.AppendText(text[:0], t, values, row)
			digests = append(digests, textDigest(text))
		}
	}
	return digests
}

func digestOf(sixteen []byte) digest {
	return digest{binary.LittleEndian.Uint64(sixteen), binary.LittleEndian.Uint64(sixteen[8:])}
}

func decimalDigest(n decimal128.Num) digest { return digest{n.LowBits(), uint64(n.HighBits())} }

// floatDigest is the same for 0 and -0, and for every NaN, as SQL's keys are.
func floatDigest(n float64) digest {
	switch {
	case n == 0:
		return digest{}
	case math.IsNaN(n):
		n = math.NaN()
	}
	return digest{math.Float64bits(n)}
}

func textDigest(text []byte) digest {
	var short [16]byte
	if len(text) < len(short) {
		short[15] = byte(copy(short[:], text))
		return digestOf(short[:])
	}
	sum := sha256.Sum256(text)
	return digestOf(sum[:])
}

// joined is the digest of a pair.
func joined(a, b digest) digest {
	var pair [32]byte
	for i, word := range [...]uint64{a[0], a[1], b[0], b[1]} {
		binary.LittleEndian.PutUint64(pair[8*i:], word)
	}
	return textDigest(pair[:])
}

// index maps salted digests to numbers. Unlike a map it finds and replaces in one step,
// and at half the cost, which is most of what a unique column costs.
type index struct {
	entries []indexEntry
	count   int
}

type indexEntry struct {
	key   digest
	value int64
}

func (x *index) reset() {
	if x.count > 0 {
		clear(x.entries)
		x.count = 0
	}
}

// find returns the key's entry, or the empty one where it would go.
func (x *index) find(key digest) *indexEntry {
	last := uint64(len(x.entries) - 1)
	for at := key.hash() & last; ; at = (at + 1) & last {
		if e := &x.entries[at]; e.key == key || e.key == (digest{}) {
			return e
		}
	}
}

func (x *index) has(key digest) bool { return x.count > 0 && x.find(key).key == key }

// swap gives the key a value, and returns the one that it had.
func (x *index) swap(key digest, value int64) (old int64, had bool) {
	if 4*x.count >= len(x.entries) {
		x.grow()
	}
	e := x.find(key)
	old, had = e.value, e.key == key
	if *e = (indexEntry{key, value}); !had {
		x.count++
	}
	return old, had
}

func (x *index) grow() {
	old := x.entries
	x.entries = make([]indexEntry, max(2*len(old), 16))
	for _, e := range old {
		if e.key != (digest{}) {
			*x.find(e.key) = e
		}
	}
}

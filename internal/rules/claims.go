package rules

import (
	"cmp"
	"context"
	"math/bits"

	"lading/internal/report"
)

// claims finds the repeats among more values than fit in memory.
//
// Each row claims its value of each key. Claims are numbered row by row, and shelved by their digest's
// hash, so that equal ones share a shelf and a shelf's distinct values fit in memory. Going through a
// shelf links each claim to the next that is equal. That does not yet say which rows are bad, since
// a row that repeats one key's value lets go of its others; a chain works that out, in the rows' order.
type claims struct {
	space
	keys int
	rows int64
	// made has the load's claims, as a digest and a number.
	made shelves
	// storedValues and storedKeys have a digest and a stored row's number: its values
	// that must not repeat, and its merge key. They have only those that the load may have too.
	storedValues, storedKeys shelves
	storedRows               int64
	// sieve has a bit for each hash in made.
	sieve bitset
	seen  index
}

const (
	shelfBits  = 9
	shelfCount = 1 << shelfBits
)

func newClaims(keys int, s space) *claims {
	c := &claims{space: s, keys: keys}
	c.made.space, c.storedValues.space, c.storedKeys.space = s, s, s
	return c
}

func (c *claims) close() {
	c.made.clear()
	c.storedValues.clear()
	c.storedKeys.clear()
	c.sieve, c.seen = nil, index{}
}

func shelve(on *shelves, d digest, number int64) {
	on.add(int(d.hash()>>(64-shelfBits)), record{d[0], d[1], uint64(number)})
}

// add takes the next rows, as their salted digests for each key.
func (c *claims) add(digests [][]digest) error {
	for key, column := range digests {
		number := c.rows*int64(c.keys) + int64(key)
		for _, d := range column {
			if d != (digest{}) {
				shelve(&c.made, d, number)
			}
			number += int64(c.keys)
		}
	}
	c.rows += int64(len(digests[0]))
	return c.made.failure()
}

// makeSieve comes after the last add, and lets a small load pass over nearly all of a large table.
func (c *claims) makeSieve() error {
	const bitsForEach, mostWords = 16, 1 << 22
	c.sieve = make(bitset, min(1<<bits.Len64(uint64(c.made.count*bitsForEach/64)), mostWords))
	for shelf := range shelfCount {
		if err := c.made.each(shelf, func(r record) { c.sieve.add(c.sift(digest(r[:2]))) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *claims) sift(d digest) uint64 { return d.hash() & uint64(64*len(c.sieve)-1) }

// addStored takes one key's digests in the stored rows from storedRows on.
func (c *claims) addStored(on *shelves, digests []digest) {
	for row, d := range digests {
		if d != (digest{}) && c.sieve.has(c.sift(d)) {
			shelve(on, d, c.storedRows+int64(row))
		}
	}
}

// eachRepeat visits the claims whose value came before, with the number of the last claim
// that had it, or theTable. The stored rows that are replaced have no values.
func (c *claims) eachRepeat(ctx context.Context, replaced bitset, visit func(d digest, number, before int64)) error {
	for shelf := range shelfCount {
		c.seen.reset()
		err := cmp.Or(context.Cause(ctx), c.storedValues.each(shelf, func(r record) {
			if !replaced.has(r[2]) {
				c.seen.swap(digest(r[:2]), theTable)
			}
		}), c.made.each(shelf, func(r record) {
			if before, had := c.seen.swap(digest(r[:2]), int64(r[2])); had {
				visit(digest(r[:2]), int64(r[2]), before)
			}
		}))
		if err != nil {
			return err
		}
	}
	return nil
}

// link returns nil where no value repeats.
func (c *claims) link(ctx context.Context, replaced bitset) (*chain, error) {
	links := newChain(c.keys, c.rows, c.space)
	err := c.eachRepeat(ctx, replaced, func(_ digest, number, before int64) { links.join(before, number) })
	if err != nil || links.notes.count == 0 {
		links.close()
		return nil, err
	}
	return links, nil
}

// replacedBy returns the stored rows whose merge key is that of a row which is not rejected.
func (c *claims) replacedBy(ctx context.Context, rejected bitset) (replaced bitset, err error) {
	for shelf := 0; shelf < shelfCount && err == nil && c.storedKeys.count > 0; shelf++ {
		c.seen.reset()
		err = cmp.Or(context.Cause(ctx), c.made.each(shelf, func(r record) {
			if rejected == nil || !rejected.has(r[2]/uint64(c.keys)) {
				c.seen.swap(digest(r[:2]), 0)
			}
		}), c.storedKeys.each(shelf, func(r record) {
			if c.seen.has(digest(r[:2])) {
				replaced.add(r[2])
			}
		}))
	}
	return replaced, err
}

// settle returns the chain that tells the bad rows, or nil where there are none.
//
// A merge frees the values of the stored rows that it replaces. But a row that is rejected replaces nothing,
// so its stored row keeps its values, and that may reject further rows. Unless the first bad row fails
// the load anyway, this goes round until no more stored rows turn out to stay.
func (c *claims) settle(ctx context.Context, allOrNone bool) (*chain, error) {
	replaced, err := c.replacedBy(ctx, nil)
	if err != nil {
		return nil, err
	}
	const leastRounds, mostWork = 8, 1 << 24
	for range max(leastRounds, mostWork/(c.made.count+c.storedValues.count+shelfCount)) {
		links, err := c.link(ctx, replaced)
		if links == nil || allOrNone || replaced == nil {
			return links, err
		}
		rejected, err := links.rejected()
		if links.close(); err != nil {
			return nil, err
		}
		still, err := c.replacedBy(ctx, rejected)
		if err != nil {
			return nil, err
		}
		if !replaced.keep(still) {
			return c.link(ctx, replaced)
		}
	}
	return nil, errEntangled()
}

func errEntangled() error {
	return report.Data.Errorf("bad_row", "each row that is set aside leaves a stored row in place, "+
		"whose unique value makes a bad row of the next, in a chain too long to follow").
		Try("load the file without quarantine, and mend the row that the error names")
}

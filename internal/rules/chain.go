package rules

// theTable stands for the line, or the number, of a claim that a stored row has made.
const theTable = -1

// chain takes a load's rows in order, and says which of them repeat a value of a row that was kept.
//
// Each claim knows the next that has its value, and tells it who holds the value: the claim's own row if that
// is kept, and otherwise whoever held it before. Only a window of claims is in memory. What is
// told to one beyond it waits on the shelf of that claim's window.
type chain struct {
	keys int
	rows int64
	// notes has a claim's number, and either its link's next or its holder.
	notes shelves
	// span counts the claims of a window, which starts at start. The next row's first claim is at.
	span, start, at int64
	window          []link
}

type link struct {
	// next is the number of the next claim to the same value, or 0.
	next int64
	// holder is the line of the row that holds the value, theTable, or 0.
	holder int64
}

func newChain(keys int, rows int64, s space) *chain {
	return &chain{keys: keys, rows: rows, notes: shelves{space: s}, span: int64(max(s.window/keys, 1) * keys)}
}

func (c *chain) close() { c.notes.clear() }

// join links a claim to the one before it that has its value.
func (c *chain) join(before, number int64) {
	if before == theTable {
		c.note(number, link{holder: theTable})
	} else {
		c.note(before, link{next: number})
	}
}

func (c *chain) note(number int64, l link) {
	c.notes.add(int(number/c.span), record{uint64(number), uint64(l.next), uint64(l.holder)})
}

// left counts the rows that are yet to be taken.
func (c *chain) left() int64 { return c.rows - c.at/int64(c.keys) }

// take returns the next row's link for each key if it is a bad one, and otherwise nil.
func (c *chain) take(line int64) ([]link, error) {
	if c.at == c.start+int64(len(c.window)) {
		if err := c.advance(); err != nil {
			return nil, err
		}
	}
	links, bad := c.window[c.at-c.start:][:c.keys], false
	c.at += int64(c.keys)
	for _, l := range links {
		bad = bad || l.holder != 0
	}
	for _, l := range links {
		if !bad {
			l.holder = max(line, 1)
		}
		switch {
		case l.next == 0 || l.holder == 0:
		case l.next < c.start+c.span:
			c.window[l.next-c.start].holder = l.holder
		default:
			c.note(l.next, link{holder: l.holder})
		}
	}
	if !bad {
		return nil, nil
	}
	return links, nil
}

func (c *chain) advance() error {
	if c.start = c.at; c.window == nil {
		c.window = make([]link, min(c.span, c.rows*int64(c.keys)))
	}
	clear(c.window)
	return c.notes.each(int(c.start/c.span), func(r record) {
		l := &c.window[int64(r[0])-c.start]
		l.next, l.holder = l.next|int64(r[1]), l.holder|int64(r[2])
	})
}

// rejected takes every row, and returns the positions of the bad ones.
func (c *chain) rejected() (rows bitset, err error) {
	for row := int64(0); row < c.rows && err == nil; row++ {
		var links []link
		if links, err = c.take(1); links != nil {
			rows.add(uint64(row))
		}
	}
	return rows, err
}

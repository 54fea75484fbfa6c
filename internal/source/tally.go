package source

// Tally counts rows or values of one kind, and knows the line of the first.
type Tally struct{ Count, FirstLine int64 }

// Add counts some more, which start on a line that is after all those counted.
func (t *Tally) Add(count, line int64) {
	if t.Count == 0 && count > 0 {
		t.FirstLine = line
	}
	t.Count += count
}

// Follow takes in the tally of a later chunk, whose lines count from base.
func (t *Tally) Follow(later Tally, base int64) { t.Add(later.Count, base+later.FirstLine) }

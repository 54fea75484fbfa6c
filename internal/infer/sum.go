package infer

import "math"

// Sum is the sum of some numbers by either decimal mark, near enough to compare a totals row with.
type Sum struct {
	byMark [2]float64
	// magnitude is the sum of their sizes, which bounds the error of adding floats.
	magnitude [2]float64
}

// Sum adds up the column's numbers.
func (e *Evidence) Sum() (s Sum) {
	for i, mark := range []byte{'.', ','} {
		x := e.extent(mark)
		s.byMark[i], s.magnitude[i] = x.sum, x.magnitude
	}
	return s
}

// Plus returns the sum of both.
func (s Sum) Plus(other Sum) Sum {
	for i := range s.byMark {
		s.byMark[i] += other.byMark[i]
		s.magnitude[i] += other.magnitude[i]
	}
	return s
}

// Minus returns the sum without some of its numbers.
func (s Sum) Minus(part Sum) Sum {
	for i := range s.byMark {
		s.byMark[i] -= part.byMark[i]
	}
	return s
}

// Zero reports whether the sum is 0.
func (s Sum) Zero() bool { return s.byMark[0] == 0 }

// Equals reports whether the sums are the same by one of the marks.
func (s Sum) Equals(other Sum) bool {
	equal := func(i int) bool { return math.Abs(s.byMark[i]-other.byMark[i]) <= 1e-12*other.magnitude[i] }
	return equal(0) || equal(1)
}

// Covers reports whether s could be the sum of other's numbers, which are positive, and of more like them.
func (s Sum) Covers(other Sum) bool {
	covers := func(i int) bool { return other.byMark[i] > 0 && s.byMark[i] >= other.magnitude[i]*(1-1e-12) }
	return covers(0) || covers(1)
}

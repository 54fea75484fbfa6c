package infer

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"

	"lading/internal/cell"
)

// examplesKept is how many of a class's first values are kept for messages. A trait keeps one.
const examplesKept = 3

// exampleBytes bounds the text of an example.
const exampleBytes = 120

// longestWord bounds the text that a remedy offers as a word for --null.
const longestWord = 24

// Evidence is what a column's values have shown. The zero value has seen none.
type Evidence struct {
	seen tags
	// count is exact for countedTags. For the rest, only whether it is 0 means anything.
	count    [tagCount]int64
	extents  [numberClasses]extent
	currency cell.Currency
	// inUnits is the magnitude of the numbers that have a currency or a percent sign.
	inUnits   float64
	examples  []example
	spellings spellings
	// glimpse is the first number of a column that gives no other evidence.
	glimpse example
}

// extent covers the numbers of one class, read with a decimal mark where they could be.
type extent struct {
	whole, scale, neededScale int
	sum, magnitude            float64
	// widest and finest are the first values with the most digits before the mark, and needed after it.
	widest, finest example
}

type example struct {
	tag  tag
	line int64
	text string
}

func (x *extent) join(other extent, lineBase int64) {
	if other.whole > x.whole {
		x.widest = other.widest.from(lineBase)
	}
	if other.neededScale > x.neededScale {
		x.finest = other.finest.from(lineBase)
	}
	x.whole, x.scale = max(x.whole, other.whole), max(x.scale, other.scale)
	x.neededScale = max(x.neededScale, other.neededScale)
	x.sum += other.sum
	x.magnitude += other.magnitude
}

func (v *value) example(t tag, line int64) example {
	return example{t, line, strings.ToValidUTF8(string(v.Text[:min(len(v.Text), exampleBytes)]), "")}
}

// from returns the example with its line counted from base.
func (x example) from(base int64) example {
	if x.line += base; base == otherFile {
		x.line = 0
	}
	return x
}

// otherFile is the line base of evidence whose lines would mislead.
const otherFile = math.MinInt64

func kept(t tag) int64 {
	if t < classCount {
		return examplesKept
	}
	return 1
}

func (e *Evidence) add(v *value, line int64) {
	shown := v.traits | 1<<(v.class&63)
	if v.class < numberClasses {
		e.addNumber(v, line)
		shown |= when(v.number.Currency != 0 && v.number.Currency != e.currency, mixedCurrency)
	} else if v.class == otherText && !e.seen.has(variedText) {
		e.seen |= when(len(v.Text) > longestWord || e.seen.has(otherText) && e.first(1<<otherText).text != string(v.Text), variedText)
	}
	for rest := shown & (countedTags | ^e.seen); rest != 0; rest &= rest - 1 {
		t := tag(bits.TrailingZeros64(uint64(rest)))
		if e.count[t]++; e.count[t] <= examplesKept && e.count[t] <= kept(t) {
			e.examples = append(e.examples, v.example(t, line))
		}
	}
	e.seen |= shown
}

func (e *Evidence) addNumber(v *value, line int64) {
	n, x := &v.number, &e.extents[v.class]
	if whole := n.Whole(); whole > x.whole {
		x.whole, x.widest = whole, v.example(v.class, line)
	}
	if n.Scale() > x.neededScale {
		if x.scale = max(x.scale, n.Scale()); n.NeededScale() > x.neededScale {
			x.neededScale, x.finest = n.NeededScale(), v.example(v.class, line)
		}
	}
	amount := n.Float()
	x.sum += amount
	x.magnitude += math.Abs(amount)
	if n.Currency != 0 || n.Percent {
		e.inUnits += math.Abs(amount)
	}
	if e.currency == 0 {
		e.currency = n.Currency
	}
}

// Merge adds the evidence of later rows, whose lines count from lineBase.
func (e *Evidence) Merge(later *Evidence, lineBase int64) {
	if e.seen.has(otherText) && later.seen.has(otherText) {
		e.seen |= when(e.first(1<<otherText).text != later.first(1<<otherText).text, variedText)
	}
	if e.currency != 0 && later.currency != 0 && e.currency != later.currency && !e.seen.has(mixedCurrency) {
		x := later.first(1 << withCurrency).from(lineBase)
		x.tag = mixedCurrency
		e.seen, e.examples, e.count[mixedCurrency] = e.seen|1<<mixedCurrency, append(e.examples, x), 1
	}
	e.seen, e.currency = e.seen|later.seen, cmp.Or(e.currency, later.currency)
	e.inUnits += later.inUnits
	if e.glimpse.text == "" && later.glimpse.text != "" {
		e.glimpse = later.glimpse.from(lineBase)
	}
	e.spellings.join(&later.spellings)
	room := e.count
	for _, x := range later.examples {
		if room[x.tag]++; room[x.tag] <= kept(x.tag) {
			e.examples = append(e.examples, x.from(lineBase))
		}
	}
	for t, n := range later.count {
		e.count[t] += n
	}
	for class := range e.extents {
		e.extents[class].join(later.extents[class], lineBase)
	}
}

// Empty reports whether the column held nothing but nulls.
func (e *Evidence) Empty() bool { return e.seen == 0 && e.glimpse.text == "" }

// Numeric reports whether the column has values and all are numbers that a total could add up.
func (e *Evidence) Numeric() bool { return e.only(numberTags) && !e.seen.has(percent) }

// lacksUnits reports whether a number other than zero has neither a currency nor a percent sign.
func (e *Evidence) lacksUnits() bool {
	var all float64
	for _, x := range e.extents {
		all += x.magnitude
	}
	return !(all-e.inUnits <= 1e-12*all) // so that NaN lacks one
}

// only reports whether there are values, and all are of the given classes.
func (e *Evidence) only(classes tags) bool {
	return e.seen&classes != 0 && e.seen&valueTags&^classes == 0
}

func (e *Evidence) total(set tags) (n int64) {
	for t := range tagCount {
		if set.has(t) {
			n += e.count[t]
		}
	}
	return n
}

// extent covers all the column's numbers, read by the given decimal mark.
func (e *Evidence) extent(mark byte) (all extent) {
	for class, x := range e.extents {
		grouped := tag(class) == pointOrGroups && mark == ',' || tag(class) == commaOrGroups && mark != ','
		if grouped && e.seen.has(tag(class)) {
			x = extent{whole: x.whole + 3, sum: x.sum * 1000, magnitude: x.magnitude * 1000, widest: x.widest}
		}
		all.join(x, 0)
	}
	return all
}

// firsts returns the earliest examples of the given tags, in the order of their lines.
func (e *Evidence) firsts(set tags) []example {
	var found []example
	for _, x := range e.examples {
		if set.has(x.tag) {
			found = append(found, x)
		}
	}
	slices.SortStableFunc(found, func(a, b example) int { return cmp.Compare(uint64(a.line-1), uint64(b.line-1)) })
	return found[:min(len(found), examplesKept)]
}

// first returns the earliest example of any of the tags, or the zero example.
func (e *Evidence) first(set tags) (found example) {
	for _, x := range e.examples {
		if set.has(x.tag) && (found == example{} || x.line > 0 && x.line < found.line) {
			found = x
		}
	}
	return found
}

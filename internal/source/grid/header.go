package grid

import (
	"cmp"
	"slices"
	"strconv"
)

// firstRow is a table's first row, beside the rows below it.
type firstRow struct {
	row sampled
	// rows starts with row. If that is a header it has so many lines, and body is what follows them and any underline.
	rows, body sample
	lines      int
	underlined bool
	columns    shape
	match
	// Of the cells that fit their columns, values are those that are hardly ever names, years are those over
	// other numbers, and wholes are the other whole numbers.
	values, years, wholes int
	// header is the verdict of headerRules.
	header bool
}

// headerRules say whether a table's first row is its header. It is, unless the evidence is against it.
var headerRules = []rule[*firstRow]{
	{"it has a word over a typed column", 2, func(c *firstRow) bool { return c.misfits > 0 }},
	{"it has words over most typed columns", 4, func(c *firstRow) bool { return c.misfits > 1 && c.misfits >= c.fits }},
	{"it has a usual name", 1, func(c *firstRow) bool { return c.row.wholeNames() > 0 }},
	{"it has several usual names", 2, func(c *firstRow) bool { return c.row.wholeNames() > 1 }},
	{"it has a run of years", 5, (*firstRow).namesYears},
	{"it is underlined, or has more lines", 9, func(c *firstRow) bool { return c.underlined || c.lines > 1 }},

	{"it has a value like those below", -3, func(c *firstRow) bool { return c.values > 0 }},
	{"it has several such values", -3, func(c *firstRow) bool { return c.values > 1 }},
	{"it has a year over numbers", -1, func(c *firstRow) bool { return c.years > 0 && c.wholes == 0 }},
	{"it has a whole number over numbers", -2, func(c *firstRow) bool { return c.wholes > 0 }},
	{"it has several in no order", -1, func(c *firstRow) bool { return c.wholes > 1 && !c.ascends() }},
	{"it fits, and nothing else shows", -1, func(c *firstRow) bool {
		return c.fits > c.years+c.wholes && c.misfits == 0
	}},
	{"its words recur below", -1, func(c *firstRow) bool { return c.recurring(2) }},
}

func newFirstRow(s sample) firstRow {
	c := firstRow{row: s[0], rows: s, lines: s.headerLines()}
	c.body = s[c.lines:]
	if len(c.body) > 0 && !c.body[0].afterBlank && c.body[0].isRule() {
		c.body, c.underlined = c.body[1:], true
	}
	if c.columns = c.body.shape(); len(c.body) == 0 && c.row.hasValues() {
		c.columns = s.shape() // a row by itself is like itself
	}
	c.match = c.columns.compare(c.row)
	for i, column := range c.columns {
		text := c.row.text(i)
		switch {
		case column.kind <= booleans || c.row.kind(i) != column.kind:
		case yearIn(text) > 0 && (!column.years || i > 0):
			c.years++
		case column.kind == numbers && digitsIn(text) == len(text) && i > 0:
			c.wholes++
		default:
			c.values++
		}
	}
	c.header = weigh(headerRules, &c) >= 0
	return c
}

// proved reports whether the row is a header by the types below it, and not just by custom.
func (c *firstRow) proved() bool {
	return c.header && (c.misfits > 0 && c.values+c.wholes == 0 || c.namesYears())
}

// recurring reports whether a word of the row, or a code like it, is so many times in its column, as no name would be.
func (c *firstRow) recurring(times int) bool {
	return c.misfits == 0 && c.row.cellsWhere(func(column int, text []byte) bool {
		mask := maskOf(text)
		same := func(r sampled) bool { return maskOf(r.text(column)) == mask && !r.sameText(c.row.Row) }
		return c.row.kinds[column] == words && c.body.top().count(same) >= times
	}) > 0
}

// wholeNumbers returns the row's numbers, or nil if it has any other value.
func (r sampled) wholeNumbers() (found []int) {
	for column, k := range r.kinds {
		if k <= figures {
			continue
		}
		n, err := strconv.Atoi(string(r.text(column)))
		if err != nil {
			return nil
		}
		found = append(found, n)
	}
	return found
}

// ascends reports whether the row's numbers rise from left to right, as a matrix's names do, and the next row's do not.
func (c *firstRow) ascends() bool {
	rises := func(r sampled) bool { return len(r.wholeNumbers()) > 1 && slices.IsSorted(r.wholeNumbers()) }
	return len(c.body) > 0 && rises(c.row) && !rises(c.body[0])
}

// namesYears reports whether the row's numbers are a run of years, where those below are no years.
func (c *firstRow) namesYears() bool {
	years := c.row.wholeNumbers()
	if len(years) < 2 || slices.ContainsFunc(years, func(y int) bool { return yearIn([]byte(strconv.Itoa(y))) == 0 }) {
		return false
	}
	overYears := c.row.cellsWhere(func(i int, text []byte) bool {
		return yearIn(text) > 0 && i < len(c.columns) && c.columns[i].years
	})
	for i := 1; i < len(years) && overYears < len(years); i++ {
		const longestStep = 10
		if i > 1 && years[i] == years[0] { // the run starts again under another group's name
			return slices.Equal(years[i:], years[:len(years)-i])
		}
		step := (years[i] - years[i-1]) * cmp.Compare(years[1], years[0])
		if step < 1 || step > longestStep {
			return false
		}
	}
	return overYears < len(years)
}

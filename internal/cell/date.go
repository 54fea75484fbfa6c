package cell

import "bytes"

var (
	months = namesOf("january", "february", "march", "april", "may", "june", "july",
		"august", "september", "october", "november", "december")
	// weekdays starts with the day of 1 January 1970.
	weekdays = namesOf("thursday", "friday", "saturday", "sunday", "monday", "tuesday", "wednesday")
)

// Order says which of a date's first two numbers is the day.
type Order uint8

// A date that fits both orders, as different days, is EitherOrder. One whose
// spelling leaves no question is NoOrder.
const (
	NoOrder Order = iota
	DayFirst
	MonthFirst
	EitherOrder
)

// Moment is a date, with or without a time.
type Moment struct {
	// Days counts from 1970. For EitherOrder it is the day-first reading, and Swapped the other.
	Days, Swapped int32
	Order         Order
	Clock
	Zone
	HasClock, Zoned bool
	// ISO marks the spelling of ISO 8601, and Dotted that of 31.01.2024.
	ISO, Dotted bool
	// ShortYear marks a year of two digits, whose century Days only guesses.
	ShortYear bool
	// Pattern holds strptime's letters for the date's three parts and the separators between.
	Pattern [5]byte
}

// Parse reads a date in any spelling that needs no format, and any time and zone after it.
func (m *Moment) Parse(text []byte) bool {
	*m = Moment{}
	c := cursor{text: text}
	if m.parseNumbers(&c) {
		return m.parseRest(&c)
	}
	weekday, _ := c.name(weekdays)
	if weekday >= 0 {
		c.take(',')
		c.spaces()
	}
	if start := c.at; !m.parseDate(&c) || weekday >= 0 && c.peek() == ':' {
		c.at = start
		return weekday >= 0 && m.parseYearLast(&c) && m.fallsOn(weekday)
	}
	if weekday >= 0 {
		if m.ISO = false; m.Order != NoOrder || !m.fallsOn(weekday) {
			return false
		}
	}
	return m.parseRest(&c)
}

func (m *Moment) fallsOn(weekday int) bool { return int(m.Days%7+7)%7 == weekday }

// parseYearLast reads what follows the weekday in Tue Jan 2 13:45:10 PST 2024, as Unix and Java print it.
func (m *Moment) parseYearLast(c *cursor) (ok bool) {
	*m = Moment{HasClock: true}
	month, _ := c.name(months)
	c.spaces()
	day, _ := c.number(2)
	if month < 0 || !c.spaces() {
		return false
	}
	if m.Clock, _, ok = c.clock(); !ok || !c.spaces() {
		return false
	}
	if !isDigit(c.peek()) {
		if m.Zoned = c.zone(&m.Zone); !m.Zoned || !c.spaces() {
			return false
		}
	}
	year, digits := c.number(4)
	return digits == 4 && c.done() && m.setDate(datePart{year, digits}, month+1, day)
}

// ParseCompact reads 20240131, which is a date only where a type says so.
func (m *Moment) ParseCompact(text []byte) (ok bool) {
	*m = Moment{}
	value, length := digitRun(0, text)
	if length != 8 || len(text) != 8 || !likelyYear(int(value/1e4)) {
		return false
	}
	m.Days, ok = civilDays(int(value/1e4), int(value/100%100), int(value%100))
	return ok
}

// parseNumbers is a short cut through parseDate for 31.01.2024, 1/31/2024 and
// their like. Where it reports false it has taken and set nothing that matters.
func (m *Moment) parseNumbers(c *cursor) bool {
	text := c.text
	if len(text) < len("1/2/2006") {
		return false
	}
	// One digit or two is a coin toss in real dates, so it is settled without a branch.
	number := func(at int) (value, end int) {
		tens, ones := int(text[at]-'0'), int(text[at+1]-'0')
		two := (ones - 10) >> 8 // all ones, or zero
		return tens + (9*tens+ones)&two + (9-tens)>>8&100, at + 1 - two
	}
	first, at := number(0)
	separator := text[at]
	second, at := number(at + 1)
	if separator-'-' > '/'-'-' || len(text) < at+5 || text[at] != separator {
		return false
	}
	century, rest := twoDigits(text[at+1], text[at+2]), twoDigits(text[at+3], text[at+4])
	year := century*100 + rest
	if max(first, second) > 31 || min(first, second) < 1 || century < 10 || century >= 30 || rest > 99 {
		return false
	}
	// The lesser number is a month in any reading; where the other is one too, the day is first.
	day, month, order := max(first, second), min(first, second), NoOrder
	switch {
	case separator == '.':
		day, month = first, second
	case first == second:
	case day <= 12:
		day, month, order = first, second, EitherOrder
		m.Swapped, _ = civilDays(year, first, second)
	case first > second:
		order = DayFirst
	default:
		order = MonthFirst
	}
	days, ok := civilDays(year, month, day)
	if ok {
		m.Days, m.Order, m.Dotted, m.Pattern = days, order, separator == '.', [5]byte{'d', separator, 'm', separator, 'Y'}
		c.at = at + 5
	}
	return ok
}

// datePart is a number, or a month's name where it has no digits.
type datePart struct{ value, digits int }

func (m *Moment) parseDate(c *cursor) (ok bool) {
	var parts [3]datePart
	for i := range parts {
		if i == 1 && parts[0].digits == 4 && c.peek() >= 0x80 {
			return m.parseEastAsian(c, parts[0])
		}
		if i > 0 {
			m.Pattern[2*i-1] = c.dateSeparator(parts[i-1])
		}
		if parts[i], m.Pattern[2*i] = c.datePart(); m.Pattern[2*i] == 0 {
			return false
		}
	}
	first, second, last := parts[0], parts[1], parts[2]
	separator := m.Pattern[1]
	switch {
	case first.digits == 0 && second.digits > 0 && second.digits <= 2:
		return m.setDate(last, first.value, second.value)
	case first.digits > 0 && first.digits <= 2 && second.digits == 0:
		return m.setDate(last, second.value, first.value)
	case separator != m.Pattern[3] || separator == 0 || separator == ' ' || separator == ',' || second.digits > 2 || last.digits == 0:
		return false
	case first.digits == 4 && last.digits <= 2:
		m.ISO = separator == '-' && second.digits == 2 && last.digits == 2
		m.Days, ok = civilDays(first.value, second.value, last.value)
		return ok && (m.ISO || likelyYear(first.value))
	case first.digits == 0 || first.digits > 2:
		return false
	case separator == '.' || separator == dotAndSpace:
		m.Dotted, m.Pattern[2] = true, 'm'
		versionLike := last.digits == 2 && first.digits+second.digits < 4
		return !versionLike && m.setDate(last, second.value, first.value)
	}
	return m.setOrdered(first.value, second.value, last)
}

// parseEastAsian reads what follows the year in 2024年1月31日 and 2024년 1월 31일.
func (m *Moment) parseEastAsian(c *cursor, year datePart) bool {
	if !c.word("年") && !c.word("년") {
		return false
	}
	c.spaces()
	month, _ := c.number(2)
	if !c.word("月") && !c.word("월") {
		return false
	}
	c.spaces()
	day, _ := c.number(2)
	return (c.word("日") || c.word("일")) && m.setDate(year, month, day)
}

func (m *Moment) setOrdered(first, second int, year datePart) bool {
	m.Pattern[2] = 'm'
	monthFirst := m.setDate(year, first, second)
	m.Swapped = m.Days
	switch dayFirst := m.setDate(year, second, first); {
	case dayFirst && first == second:
	case dayFirst && monthFirst:
		m.Order = EitherOrder
	case dayFirst:
		m.Order = DayFirst
	case monthFirst:
		m.Order, m.Days = MonthFirst, m.Swapped
	default:
		return false
	}
	return true
}

func (m *Moment) setDate(year datePart, month, day int) (ok bool) {
	m.Pattern[4] = 'Y'
	if year.digits == 2 {
		m.ShortYear, m.Pattern[4], year.value = true, 'y', fullYear(year.value)
	}
	m.Days, ok = civilDays(year.value, month, day)
	return ok && likelyYear(year.value)
}

// datePart also returns strptime's letter for a name, 'd' for a number, or 0 for neither.
func (c *cursor) datePart() (datePart, byte) {
	if value, digits := c.number(4); digits > 0 {
		if digits <= 2 && isLetter(c.peek()) {
			_ = c.word("st") || c.word("nd") || c.word("rd") || c.word("th")
		}
		return datePart{value, digits}, 'd'
	}
	switch month, whole := c.name(months); {
	case month < 0:
		return datePart{}, 0
	case whole:
		return datePart{value: month + 1}, 'B'
	default:
		return datePart{value: month + 1}, 'b'
	}
}

// dotAndSpace stands in a Pattern for the separator of 31. 1. 2024.
const dotAndSpace = 1

// dateSeparator takes one mark and any spaces. It returns a comma, or else dotAndSpace
// after a number, or else a space where there were spaces, or else the mark or 0.
func (c *cursor) dateSeparator(after datePart) byte {
	mark := c.peek()
	if mark == '-' || mark == '/' || mark == '.' || mark == ',' {
		c.at++
	} else {
		mark = 0
	}
	switch {
	case !c.spaces() || mark == ',':
		return mark
	case mark == '.' && after.digits > 0:
		return dotAndSpace
	}
	return ' '
}

// parseRest reads what follows the date: nothing, or a time and perhaps a zone.
func (m *Moment) parseRest(c *cursor) bool {
	if c.done() {
		return true
	}
	if c.peek() == '.' && bytes.IndexByte(c.text[:c.at], '.') >= 0 { // the closing dot of 2024.01.31. and 31.01.2024.
		c.at++
		if c.done() {
			return true
		}
	}
	if !c.take('T') && !c.take('t') {
		c.take(',')
		if !c.spaces() {
			return false
		}
		if c.peek() == 'a' && c.word("at ") {
			m.ISO = false
		}
	}
	clock, iso, ok := c.clock()
	m.Clock, m.HasClock, m.ISO = clock, true, m.ISO && iso
	if ok && !c.done() {
		c.spaces()
		m.Zoned = c.zone(&m.Zone)
		ok, m.ISO = m.Zoned, m.ISO && m.Abbreviation[0] == 0 && c.text[c.at-1] != ')'
	}
	return ok && c.done()
}

// likelyYear keeps codes such as 4711/3/2 from being read as dates.
func likelyYear(year int) bool { return year >= 1000 && year < 3000 || year == 9999 }

// fullYear follows strptime: 69 to 99 are in the 1900s.
func fullYear(short int) int {
	if short >= 69 {
		return 1900 + short
	}
	return 2000 + short
}

var monthLengths = [16]uint8{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// daysSinceMarch counts from the March before, so that a leap day comes last.
var daysSinceMarch = [16]uint16{0, 306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275}

// civilDays returns the days since 1970, or false where there is no such date.
func civilDays(year, month, day int) (int32, bool) {
	if year < 1 || uint(month) > 12 {
		return 0, false
	}
	if uint(day-1) >= uint(monthLengths[month]) {
		leap := year%4 == 0 && (year%100 != 0 || year%400 == 0)
		if month != 2 || day != 29 || !leap {
			return 0, false
		}
	}
	years := uint32(year) - uint32(month-3)>>31 // January and February count to the year before
	const epoch = 719469
	return int32(years*365+years/4-years/100+years/400) + int32(daysSinceMarch[month]) + int32(day) - epoch, true
}

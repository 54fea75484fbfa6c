package cell

import (
	"fmt"
	"strings"
)

// DateFormat is a pattern in strptime's notation. One that has no time reads
// any time and zone after the date all the same.
type DateFormat struct {
	pattern string
	// packed has, for each directive, whether no separator ends its number, so that it needs all its digits.
	packed  []bool
	numeric bool
}

// ParseDateFormat checks that the pattern is known and names a whole date.
func ParseDateFormat(text string) (*DateFormat, error) {
	pattern := strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%D", "%m/%d/%y", "%T", "%H:%M:%S", "%R", "%H:%M",
		"%e", "%d", "%-", "%", "%B", "%b", "%A", "%a", "%Z", "%z").Replace(text)
	var letters string
	for i := 0; i < len(pattern); i++ {
		if pattern[i] == '%' {
			if i++; i == len(pattern) || !strings.Contains("dmbyYaHIMSfpz%", pattern[i:i+1]) {
				return nil, fmt.Errorf("%q has an unknown directive: use %%d %%m %%b %%B %%y %%Y %%a %%H %%I %%M %%S %%f %%p %%z", text)
			}
			letters += pattern[i : i+1]
		}
	}
	has := func(some string) bool { return strings.ContainsAny(letters, some) }
	if !has("d") || !has("mb") || !has("yY") {
		return nil, fmt.Errorf("%q must name a day, a month and a year, as %%d/%%m/%%y does", text)
	}
	if has("I") != has("p") {
		return nil, fmt.Errorf("%q must have both %%I and %%p, or neither", text)
	}
	f := &DateFormat{pattern: pattern, packed: make([]bool, len(pattern))}
	for i := 1; i < len(pattern) && !has("b"); i++ {
		f.packed[i] = i+1 < len(pattern) && pattern[i+1] == '%' || i >= 3 && pattern[i-3] == '%'
	}
	separators := len(pattern) - 2*len(letters)
	f.numeric = strings.Trim(pattern, "%dmyYHMSf.,-") == "" && (separators < 2 || has("f"))
	return f, nil
}

// Order returns the order of day and month that the format implies for other dates in numbers.
func (f *DateFormat) Order() Order {
	day, month := strings.Index(f.pattern, "%d"), strings.Index(f.pattern, "%m")
	switch year := strings.Index(strings.ToLower(f.pattern), "%y"); {
	case month < 0 || year < day || strings.Contains(f.pattern, "%d.%m"):
		return NoOrder
	case day < month:
		return DayFirst
	}
	return MonthFirst
}

// Numeric reports whether a date in this format may also be a plain number.
func (f *DateFormat) Numeric() bool { return f.numeric }

// StartsWithDigit reports whether every date in this format does, so that SurelyText holds for it too.
func (f *DateFormat) StartsWithDigit() bool {
	return f.pattern[0] == '%' && strings.Contains("dmyYHIMS", f.pattern[1:2])
}

// formatFields collects what a format's directives read.
type formatFields struct {
	year, month, day, hour, minute, second int
	twelveHours, afternoon                 bool
}

// Parse reads text into m.
func (f *DateFormat) Parse(text []byte, m *Moment) (ok bool) {
	*m = Moment{}
	c := cursor{text: text}
	var fields formatFields
	for i := 0; i < len(f.pattern); i++ {
		switch b := f.pattern[i]; b {
		case '%':
			i++
			ok = fields.read(&c, f.pattern[i], f.packed[i], m)
		case ' ':
			if i >= 2 && f.pattern[i-2:i] == "%b" {
				c.take('.') // as in Jan. 31
			}
			ok = c.spaces() || i > 0 && f.pattern[i-1] == ','
		default:
			ok = c.take(b)
		}
		if !ok {
			return false
		}
	}
	if m.Days, ok = civilDays(fields.year, fields.month, fields.day); !ok || !m.HasClock {
		return ok && m.parseRest(&c)
	}
	if fields.twelveHours {
		fields.hour, ok = onFullClock(fields.hour, fields.afternoon)
	}
	return ok && m.add(fields.hour, fields.minute, fields.second) && c.done()
}

func (f *formatFields) read(c *cursor, directive byte, packed bool, m *Moment) (ok bool) {
	number := func(into *int, most int, exact bool) bool {
		var length int
		*into, length = c.number(most)
		return length == most || length > 0 && !exact
	}
	switch directive {
	case 'd':
		return number(&f.day, 2, packed)
	case 'm':
		return number(&f.month, 2, packed)
	case 'Y':
		return number(&f.year, 4, true)
	case 'y':
		ok = number(&f.year, 2, true)
		f.year = fullYear(f.year)
	case 'b':
		month, _ := c.name(months)
		f.month, ok = month+1, month >= 0
	case 'a':
		weekday, _ := c.name(weekdays)
		return weekday >= 0
	case 'H', 'I':
		m.HasClock, f.twelveHours = true, directive == 'I'
		return number(&f.hour, 2, packed)
	case 'M':
		m.HasClock = true
		return number(&f.minute, 2, true)
	case 'S':
		m.HasClock = true
		return number(&f.second, 2, true)
	case 'f':
		m.HasClock = true
		return c.fraction(&m.Clock)
	case 'p':
		f.afternoon, ok = c.meridiem()
	case 'z':
		m.Zoned = c.zone(&m.Zone)
		return m.Zoned
	default:
		return c.take('%')
	}
	return ok
}

// Format spells the strptime pattern that reads the date, in the given order
// where its spelling leaves that open.
func (m *Moment) Format(order Order) string {
	pattern := m.Pattern
	if order == MonthFirst && pattern[2] == 'm' && !m.Dotted {
		pattern[0], pattern[2] = 'm', 'd'
	}
	var format []byte
	for i, b := range pattern {
		if i%2 == 0 {
			format = append(format, '%')
		}
		switch b {
		case 0:
		case ',':
			format = append(format, ", "...)
		case dotAndSpace:
			format = append(format, ". "...)
		default:
			format = append(format, b)
		}
	}
	return string(format)
}

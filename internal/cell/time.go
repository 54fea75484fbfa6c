package cell

// MicrosPerDay is the length of a day.
const MicrosPerDay = 86400 * 1_000_000

// Clock is a time of day.
type Clock struct {
	Micros int64
	// Nanos says that digits beyond microseconds were not all zero. Micros leaves them out.
	Nanos bool
}

// ParseTime reads 13:45, 13:45:10.123456 or 1:45 PM.
func ParseTime(text []byte) (Clock, bool) {
	c := cursor{text: text}
	clock, _, ok := c.clock()
	return clock, ok && c.done()
}

// clock also reports whether the time was spelled as ISO 8601 does.
func (c *cursor) clock() (clock Clock, iso, ok bool) {
	hour, hourDigits := c.number(2)
	if hourDigits == 0 || !c.take(':') {
		return clock, false, false
	}
	minute, length := c.number(2)
	second := 0
	if length == 2 && c.take(':') {
		second, length = c.number(2)
		if (c.take('.') || c.take(',')) && !c.fraction(&clock) {
			return clock, false, false
		}
	}
	end := c.at
	c.spaces()
	afternoon, twelveHours := c.meridiem()
	if !twelveHours {
		c.at = end
	} else if hour, ok = onFullClock(hour, afternoon); !ok {
		return clock, false, false
	}
	return clock, hourDigits == 2 && !twelveHours, length == 2 && clock.add(hour, minute, second)
}

func (clock *Clock) add(hour, minute, second int) bool {
	clock.Micros += int64(hour*3600+minute*60+second) * 1e6
	return hour < 24 && minute < 60 && second < 60
}

func onFullClock(hour int, afternoon bool) (int, bool) {
	if afternoon {
		return hour%12 + 12, hour >= 1 && hour <= 12
	}
	return hour % 12, hour >= 1 && hour <= 12
}

func (c *cursor) meridiem() (afternoon, ok bool) {
	if !isLetter(c.peek()) {
		return false, false
	}
	afternoon = c.word("pm") || c.word("p.m.")
	return afternoon, afternoon || c.word("am") || c.word("a.m.")
}

func (c *cursor) fraction(clock *Clock) bool {
	micros, length := c.number(6)
	clock.Micros += int64(micros) * PowersOfTen[6-length]
	for ; isDigit(c.peek()); c.at++ {
		clock.Nanos = clock.Nanos || c.peek() != '0'
	}
	return length > 0
}

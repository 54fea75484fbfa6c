package cell

import "bytes"

// zoneMinutes has the offset, east of UTC, of each abbreviation that has one common meaning.
var zoneMinutes = map[string]int64{
	"HST": -10 * 60, "AKST": -9 * 60, "AKDT": -8 * 60, "PST": -8 * 60, "PDT": -7 * 60, "MST": -7 * 60, "MDT": -6 * 60,
	"CDT": -5 * 60, "EST": -5 * 60, "EDT": -4 * 60, "ADT": -3 * 60, "NST": -3*60 - 30, "NDT": -2*60 - 30,
	"BRT": -3 * 60, "ART": -3 * 60,
	"WET": 0, "WEST": 60, "BST": 60, "CET": 60, "CEST": 2 * 60, "MEZ": 60, "MESZ": 2 * 60, "EET": 2 * 60,
	"EEST": 3 * 60, "MSK": 3 * 60, "IDT": 3 * 60, "WAT": 60, "CAT": 2 * 60, "SAST": 2 * 60, "EAT": 3 * 60,
	"PKT": 5 * 60, "ICT": 7 * 60, "WIB": 7 * 60, "HKT": 8 * 60, "SGT": 8 * 60, "MYT": 8 * 60, "PHT": 8 * 60,
	"JST": 9 * 60, "KST": 9 * 60, "AWST": 8 * 60, "ACST": 9*60 + 30, "ACDT": 10*60 + 30, "AEST": 10 * 60,
	"AEDT": 11 * 60, "NZST": 12 * 60, "NZDT": 13 * 60,
}

// UnclearZones has, for each abbreviation with several common meanings, the zones that use it.
var UnclearZones = map[string][]string{
	"CST": {"America/Chicago", "Asia/Shanghai"},
	"IST": {"Asia/Kolkata", "Europe/Dublin", "Asia/Jerusalem"},
	"AST": {"America/Halifax"}, // Arabia's is AST too, though the zone database has no name for it
}

// regions has the zone of each abbreviation that stands for winter and summer time alike.
var regions = map[string]string{
	"ET": "America/New_York", "CT": "America/Chicago", "MT": "America/Denver", "PT": "America/Los_Angeles",
}

// Zone is what follows a time of day.
type Zone struct {
	// East is the offset in microseconds.
	East int64
	// Abbreviation is set where that alone gives the offset. Unused bytes are 0.
	Abbreviation [4]byte
	// Unclear marks one of UnclearZones, and Regional one whose offset depends on the date. Neither has East set.
	Unclear, Regional bool
}

// Region returns the zone database's name for a Regional abbreviation.
func (z *Zone) Region() string { return regions[string(z.Name())] }

// Name returns the abbreviation, or nothing.
func (z *Zone) Name() []byte { return bytes.TrimRight(z.Abbreviation[:], "\x00") }

// zone reads Z, UTC, GMT, an offset or an abbreviation.
func (c *cursor) zone(z *Zone) bool {
	if c.word("z") {
		return true
	}
	named := c.word("utc") || c.word("gmt")
	west := c.take('-')
	if !west && !c.take('+') {
		return named || c.abbreviation(z)
	}
	hours, length := c.number(2)
	colon := c.take(':')
	minutes, minuteDigits := c.number(2)
	if z.East = int64(hours*60+minutes) * 60e6; west {
		z.East = -z.East
	}
	if !c.done() {
		c.zoneRemark(z.East)
	}
	return (length == 2 || length == 1 && named) && (minuteDigits == 2 || minuteDigits == 0 && !colon) &&
		hours < 24 && minutes < 60
}

// abbreviation takes one that is in capitals, and perhaps in brackets.
func (c *cursor) abbreviation(z *Zone) bool {
	name := c.text[c.at:]
	if end := bytes.IndexByte(name, ' '); end >= 0 {
		name = name[:end]
	}
	length := len(name)
	if length > 2 && name[0] == '(' && name[length-1] == ')' {
		name = name[1 : length-1]
	}
	minutes, fixed := zoneMinutes[string(name)]
	if !fixed {
		z.Unclear, z.Regional = UnclearZones[string(name)] != nil, regions[string(name)] != ""
	}
	if !fixed && !z.Unclear && !z.Regional {
		return false
	}
	c.at, z.East = c.at+length, minutes*60e6
	copy(z.Abbreviation[:], name)
	return true
}

// zoneRemark takes a name that only repeats the offset before it: -0800 PST, or GMT-0800 (Pacific Standard Time).
func (c *cursor) zoneRemark(east int64) {
	start := c.at
	var z Zone
	switch rest := c.text[c.at:]; {
	case bytes.HasPrefix(rest, []byte(" (")) && bytes.IndexByte(rest, ')') == len(rest)-1:
		c.at = len(c.text)
	case east == 0 && c.word(" utc"):
	case !c.take(' ') || !c.abbreviation(&z) || !z.Unclear && !z.Regional && z.East != east:
		c.at = start
	}
}

package cell

import "math"

// This file reads numbers that count time. Each method sets a Moment, or reports that there is no such time.

// The first and the last day of the years 1 to 9999, counted from 1970.
const firstDay, lastDay = -719162, 2932896

// SetEpoch reads a count since the start of 1970 in UTC, in units of 10^places microseconds.
func (m *Moment) SetEpoch(n Number, places int) bool {
	n.scale -= places
	if !n.Finite() || n.Whole() > 18 {
		return false
	}
	finer := n.NeededScale() > 0
	micros, exact := n.Integer()
	if !exact {
		_, whole := n.leadingDigits(n.Whole())
		micros = int64(whole)
		if n.Negative {
			micros = -micros - 1 // what is cut are the time's last digits, which count forward
		}
	}
	days, clock := micros/MicrosPerDay, micros%MicrosPerDay
	if clock < 0 {
		days, clock = days-1, clock+MicrosPerDay
	}
	*m = Moment{Days: int32(days), Clock: Clock{clock, finer}, HasClock: true, Zoned: true}
	return days >= firstDay && days <= lastDay
}

// LeapSerial is the 29 February 1900 that only Excel's calendar has.
const LeapSerial = 60

// serialOf1970 turns the serials after LeapSerial into Days.
const serialOf1970 = 25569

// SerialPlaces is the most decimal places with which every serial is a whole number of milliseconds.
const SerialPlaces = 5

// SetSerial reads a count of days in Excel's 1900 system, or in that whose day 0 is the first of
// 1904. Its fraction is a time of day to the nearest millisecond, which is all that Excel keeps.
func (m *Moment) SetSerial(n Number, from1904 bool) bool {
	const millisPerDay, serialOf1904 = MicrosPerDay / 1000, 1462
	serial := n.Float()
	if from1904 && serial >= 0 {
		serial += serialOf1904
	}
	if !(serial >= 1 && serial < lastDay+serialOf1970+1) {
		return false
	}
	millis := int64(math.Round(serial * millisPerDay))
	day, clock := millis/millisPerDay, millis%millisPerDay*1000
	*m = Moment{Days: int32(day - serialOf1970), Clock: Clock{Micros: clock}, HasClock: clock != 0}
	if day < LeapSerial {
		m.Days++
	}
	return day != LeapSerial && m.Days <= lastDay
}

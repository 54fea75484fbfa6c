package infer

import (
	"math"
	"time"

	"lading/internal/cell"
)

// localClock turns wall-clock times into instants. Asking a zone is slow, so it keeps the answers.
type localClock struct {
	zone  *time.Location
	spans [256]span
}

// span is a run of wall-clock times, in microseconds, that are all well away from a change of offset.
type span struct{ from, to, offset int64 }

// toUTC returns the instant of a wall-clock time. Where the clocks changed, so
// that the time came twice or never, it is unclear, and read by the offset
// from before the change.
func (c *localClock) toUTC(wall int64) (instant int64, unclear bool) {
	const aboutHundredDays = 43
	pair := c.spans[wall>>aboutHundredDays&127*2:][:2] // one for each side of a change
	for _, s := range pair {
		if s.from <= wall && wall < s.to {
			return wall - s.offset, false
		}
	}
	if s := c.spanAt(wall); s.from <= wall && wall < s.to {
		pair[1], pair[0] = pair[0], s
		return wall - s.offset, false
	}
	before, after := c.offsetAt(wall-cell.MicrosPerDay), c.offsetAt(wall+cell.MicrosPerDay)
	fitsBefore, fitsAfter := c.offsetAt(wall-before) == before, c.offsetAt(wall-after) == after
	if fitsAfter && !fitsBefore {
		return wall - after, false
	}
	return wall - before, before != after && fitsBefore == fitsAfter
}

func (c *localClock) spanAt(micros int64) span {
	s := span{from: math.MinInt64, to: math.MaxInt64, offset: c.offsetAt(micros)}
	start, end := time.UnixMicro(micros).In(c.zone).ZoneBounds()
	if !start.IsZero() {
		s.from = start.UnixMicro() + cell.MicrosPerDay
	}
	if !end.IsZero() {
		s.to = end.UnixMicro() - cell.MicrosPerDay
	}
	return s
}

func (c *localClock) offsetAt(micros int64) int64 {
	_, seconds := time.UnixMicro(micros).In(c.zone).Zone()
	return int64(seconds) * 1e6
}

// abbreviationsOf returns what the zone calls its winter and its summer time, as of a fixed year.
func abbreviationsOf(zone *time.Location) map[string]int64 {
	names := map[string]int64{}
	for _, month := range []time.Month{time.January, time.July} {
		name, seconds := time.Date(2024, month, 1, 0, 0, 0, 0, zone).Zone()
		names[name] = int64(seconds) * 1e6
	}
	return names
}

package cell

import (
	"encoding/hex"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

var momentSeeds = []string{
	"2024-01-31", "2024-02-29", "2023-02-29", "1900-02-29", "0001-01-01", "0000-01-01", "9999-12-31", "2024-13-01", "2024/01/31",
	"31/01/2024", "1/31/2024", "1/2/2024", "5/5/2024", "31/04/2024", "13/13/2024", "0/1/2024", "31.01.2024", "1.13.2024", "31-01-2024",
	"31/01/24", "1.2.24", "31 Jan 2024", "31-Jan-24", "Jan 31, 2024", "Jan 31 24", "Sept. 3, 24", "January 1st, 2024", "Wed, 31 Jan 2024 13:45:10 GMT",
	"2024-01-31T13:45:10", "2024-01-31 13:45:10.123456Z", "2024-01-31T13:45:10.1234567", "2024-01-31T24:00:00", "2024-01-31T13:45:60",
	"2024-01-31T13:45:10+01:00", "2024-01-31 13:45:10-08", "2024-01-31T13:45:10+24:00", "2024-01-31T13:45:10.5+0530", "1/31/2024 1:45 PM",
	"13:45", "13:45:10", "13:45:10.5", "1:45 PM", "12:00 am", "25:00", "6ba7b810-9dad-11d1-80b4-00c04fd430c8", "ABCDEF01-9DAD-11D1-80B4-00C04FD430C8",
	"true", "N", "no ", "NULL", "n/a", "Mary", "Zürich", "é", "t\u00A0", "y\t",
}

func (m *Moment) instant(order Order) time.Time {
	days := m.Days
	if m.Order == EitherOrder && order == MonthFirst {
		days = m.Swapped
	}
	return time.UnixMicro(int64(days)*MicrosPerDay + m.Micros - m.East).UTC()
}

// FuzzSpelledMoments spells a time with the standard library and reads it back.
func FuzzSpelledMoments(f *testing.F) {
	dates := []struct {
		layout string
		order  Order
	}{
		{"2006-01-02", NoOrder}, {"2006/1/2", NoOrder}, {"02/01/2006", DayFirst}, {"2-1-2006", DayFirst}, {"1/2/2006", MonthFirst},
		{"01-02-2006", MonthFirst}, {"2.1.2006", NoOrder}, {"02.01.2006", NoOrder}, {"2 Jan 2006", NoOrder}, {"02-Jan-2006", NoOrder},
		{"Jan 2, 2006", NoOrder}, {"January 2, 2006", NoOrder}, {"Mon, 02 Jan 2006", NoOrder}, {"Monday, January 2, 2006", NoOrder},
	}
	clocks := []string{"", " 15:04", "T15:04:05", " 3:04:05 PM", ", 3:04pm", " 15:04:05.999999", "T15:04:05.000Z07:00", " 15:04:05 -0700"}
	for i := range int64(400) {
		f.Add(i*33*MicrosPerDay+i*i*7777777, int16(i*15))
	}
	f.Fuzz(func(t *testing.T, micros int64, minutes int16) {
		at := time.UnixMicro(micros % (900 * 365 * MicrosPerDay)).In(time.FixedZone("", int(minutes)%(24*60)*60))
		for _, date := range dates {
			for _, clock := range clocks {
				text := at.Format(date.layout + clock)
				want, err := time.Parse(date.layout+clock, text)
				var m Moment
				if err != nil || !m.Parse([]byte(text)) || !m.instant(date.order).Equal(want) {
					t.Fatalf("%q is %v, want %v (%v)", text, m.instant(date.order), want, err)
				}
				order := date.order
				if at.Day() == int(at.Month()) {
					order = NoOrder
				} else if order != NoOrder && at.Day() <= 12 {
					order = EitherOrder
				}
				if m.Order != order || m.HasClock != (clock != "") || m.Zoned != strings.Contains(clock, "07") {
					t.Fatalf("%q is read as %+v", text, m)
				}
			}
		}
	})
}

// FuzzMoment holds any text against the standard library, in the layouts that both read.
func FuzzMoment(f *testing.F) {
	for _, seed := range momentSeeds {
		f.Add(seed)
	}
	layouts := map[string]*regexp.Regexp{
		time.DateOnly: regexp.MustCompile(`^[12]\d{3}-\d\d-\d\d$`),
		"2.1.2006":    regexp.MustCompile(`^\d\d?\.\d\d?\.[12]\d{3}$`),
		"2 Jan 2006":  regexp.MustCompile(`^\d\d? [A-Za-z]{3} [12]\d{3}$`),
		time.RFC3339:  regexp.MustCompile(`^[12]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,6})?(Z|[-+][01]\d:[0-5]\d)$`),
	}
	f.Fuzz(func(t *testing.T, text string) {
		var m, long Moment
		ok := m.Parse([]byte(text))
		for layout, shape := range layouts {
			if want, err := time.Parse(layout, text); shape.MatchString(text) && (ok != (err == nil) || ok && !m.instant(DayFirst).Equal(want)) {
				t.Fatalf("%q is %v (%t), want %v (%v)", text, m.instant(DayFirst), ok, want, err)
			}
		}
		if text != "" && isDigit(text[0]) {
			c := cursor{text: []byte(text)}
			longOK := long.parseDate(&c) && long.parseRest(&c)
			if m.Order != EitherOrder {
				long.Swapped = m.Swapped
			}
			if longOK != ok || ok && long != m {
				t.Fatalf("%q is %+v (%t) by the short cut, and %+v (%t) without", text, m, ok, long, longOK)
			}
		}
		if ok && !m.ShortYear && m.ISO && !regexp.MustCompile(`^\d{4}`).MatchString(text) {
			t.Fatalf("%q is not ISO 8601", text)
		}
		clock, isTime := ParseTime([]byte(text))
		want, err := time.Parse(time.TimeOnly, text)
		micros := want.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)).Microseconds()
		if regexp.MustCompile(`^\d\d:\d\d:\d\d(\.\d+)?$`).MatchString(text) && (isTime != (err == nil) || isTime && clock.Micros != micros) {
			t.Fatalf("%q is %v (%t), want %d (%v)", text, clock, isTime, micros, err)
		}
	})
}

func FuzzPlainMoments(f *testing.F) {
	for _, seed := range momentSeeds {
		f.Add(seed, []byte(""))
		f.Add(seed, []byte("12345678Z"))
	}
	f.Fuzz(func(t *testing.T, text string, spare []byte) {
		var m Moment
		iso, plain := m.Parse([]byte(text)) && m.ISO && !m.Nanos, followedBy(text, spare)
		if days, ok := PlainDate(plain); ok && (!iso || m.HasClock || days != m.Days) {
			t.Fatalf("%q is day %d, but %+v", text, days, m)
		}
		if micros, zoned, ok := PlainTimestamp(plain); ok && (!iso || !m.HasClock || zoned != m.Zoned || micros != m.instant(NoOrder).UnixMicro()) {
			t.Fatalf("%q is %d (zoned: %t), but %+v", text, micros, zoned, m)
		}
		clock, isTime := ParseTime([]byte(text))
		if micros, ok := PlainTime(plain); ok && (!isTime || clock != Clock{Micros: micros}) {
			t.Fatalf("%q is %d, but %+v", text, micros, clock)
		}
	})
}

// FuzzOneReader checks what typing relies on when it skips or reorders parsers.
func FuzzOneReader(f *testing.F) {
	for _, seed := range append(momentSeeds, numberSeeds...) {
		f.Add(seed)
	}
	for _, seed := range []string{
		"12 Harbour Road", "12 March 2024", "3 Sept 2024", "1 000 000", "5 EUR", "1 of May 2024", "9 Mon",
		"5 kg", "5 kr", "kr 5", "US $5", "Tue Apr 9 06:45:00 PDT 2019", "2019. 4. 9.",
	} {
		f.Add(seed)
	}
	uuidShape := regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
	f.Fuzz(func(t *testing.T, padded string) {
		if !utf8.ValidString(padded) {
			t.Skip()
		}
		text := Trim([]byte(padded))
		if string(text) != strings.TrimSpace(padded) {
			t.Fatalf("%q is trimmed to %q", padded, text)
		}
		var n Number
		var m Moment
		_, isTime := ParseTime(text)
		_, _, isBoolean := ParseBoolean(text)
		id, isUUID := ParseUUID(text)
		if isUUID != uuidShape.Match(text) || isUUID && !strings.EqualFold(hex.EncodeToString(id[:]), strings.ReplaceAll(string(text), "-", "")) {
			t.Fatalf("%q is the UUID %x (%t)", text, id, isUUID)
		}
		claims := 0
		for _, claim := range []bool{
			n.Parse(text, '.') || n.Parse(text, ','), m.Parse(text), isTime, isBoolean, isUUID, IsNullWord(text), len(text) == 0,
			SurelyText(text) || SurelyText([]byte(padded)),
		} {
			if claim {
				claims++
			}
		}
		if claims > 1 {
			t.Fatalf("%q is of %d sorts", padded, claims)
		}
	})
}

func TestEveryDayMatchesTheCalendar(t *testing.T) {
	for year := 1; year <= 9999; year += 1 + year/2500*6 {
		for i := range 14 * 33 {
			month, day := i/33, i%33
			want := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
			days, ok := civilDays(year, month, day)
			if ok != (want.Day() == day && int(want.Month()) == month) || ok && int64(days)*86400 != want.Unix() {
				t.Fatalf("%d-%d-%d is day %d (%t)", year, month, day, days, ok)
			}
		}
	}
}

func TestDateFormat(t *testing.T) {
	for _, c := range []struct{ format, text, want string }{
		{"%d/%m/%y", "31/01/24", "2024-01-31T00:00:00Z"},
		{"%d/%m/%y", "1/2/69", "1969-02-01T00:00:00Z"},
		{"%d/%m/%y", "1/2/68 13:45+01:00", "2068-02-01T12:45:00Z"},
		{"%d/%m/%y", "31/01/2024", ""},
		{"%d/%m/%y", "30/02/24", ""},
		{"%Y%m%d", "20240131", "2024-01-31T00:00:00Z"},
		{"%Y%m%d", "2024131", ""},
		{"%d%b%Y", "1JAN2024", "2024-01-01T00:00:00Z"},
		{"%A %-d %B %Y", "Monday 1 April 2024", "2024-04-01T00:00:00Z"},
		{"%D %I:%M %p", "01/31/24 12:05 AM", "2024-01-31T00:05:00Z"},
		{"%D %I:%M %p", "01/31/24 13:05 PM", ""},
		{"%F %T.%f%z", "2024-01-31 13:45:10.25-0130", "2024-01-31T15:15:10.25Z"},
		{"%Y年%m月%d日", "2024年1月31日", "2024-01-31T00:00:00Z"},
	} {
		format, err := ParseDateFormat(c.format)
		if err != nil {
			t.Fatal(err)
		}
		var m Moment
		got := ""
		if format.Parse([]byte(c.text), &m) {
			got = m.instant(NoOrder).Format(time.RFC3339Nano)
		}
		if got != c.want {
			t.Errorf("%q by %s is %q, want %q", c.text, c.format, got, c.want)
		}
	}
	for _, bad := range []string{"", "dd/mm/yyyy", "%d/%m", "%d/%m/%Q", "%d/%m/%y%", "%F %I:%M"} {
		if _, err := ParseDateFormat(bad); err == nil {
			t.Errorf("%q is accepted as a format", bad)
		}
	}
}

func TestSuggestedFormatReadsTheDate(t *testing.T) {
	for _, text := range []string{
		"31/01/24", "1/31/24", "1-2-24 13:45", "31.01.24", "31-Jan-24", "31 January 24", "31JAN24", "Jan 31, 24", "Jan 31,24", "Jan 31 24", "Sept. 3, 24",
	} {
		var m, again Moment
		if !m.Parse([]byte(text)) || !m.ShortYear {
			t.Fatalf("%q is no date with a short year", text)
		}
		order := DayFirst
		if m.Order == MonthFirst {
			order = MonthFirst
		}
		format, err := ParseDateFormat(m.Format(order))
		if err != nil || !format.Parse([]byte(text), &again) || !again.instant(order).Equal(m.instant(order)) {
			t.Errorf("%s does not read %q (%v)", m.Format(order), text, err)
		}
	}
}

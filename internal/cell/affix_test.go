package cell

import (
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestAmounts(t *testing.T) {
	t.Parallel()
	for want, spellings := range map[string]string{
		"-22.5 $": "- $22.50|-$22.50|$-22.50|$ -22.50|$ - 22.50|($22.50)|$(22.50)|$22.50-|$22.50 -|− $22.50|" +
			"–$22.50|-22,50 $",
		"1040 $": "+ $1,040.00|$ 1,040.00|+$1040",
		"-22.5":  "- 22.50|22.50 -|–22.50|-\u00A022,50",
		"50 SEK": "50.00 SEK|50,00 SEK|50SEK|SEK 50|SEK\u00A050.00|50\u00A0SEK|50,- SEK|+ 50 SEK",
		"-50 SEK": "-50.00 SEK|SEK -50.00|-SEK 50.00|- 50 SEK|(50.00) SEK|(SEK 50.00)|SEK (50.00)|50.00- SEK|" +
			"50.00 SEK-",
		"1234 CHF":      "CHF 1'234.-|CHF 1’234.–|1234.-- CHF|CHF 1'234.00",
		"1234 €":        "1.234,- €|EUR 1.234,00|1 234 EUR|€1234 EUR|1234 Euro",
		"12":            "12,-|12.-|12,00+|12.00 +",
		"10 USD":        "$10.00 USD|USD $10|USD$10|US$10|US $10.00|10 US$|10 usd",
		"9.9 BRL":       "R$ 9,90|R$9,90|9,90 R$",
		"5 kr":          "5 kr|5 kr.|kr 5|kr. 5,00|Kr.5",
		"5 PLN":         "5 zł|5,00zł|zł 5",
		"500 JPY":       "500円|¥500 JPY|JP¥500",
		"5 руб":         "5 руб.|5 руб",
		"10 TOP wordy":  "TOP 10|10 TOP",
		"100 USD wordy": "USD100",
		"12.5 percent":  "12.5%|12,5 %|%12,5|+12.5%|12.5\u202F%",
		"-3 percent":    "-3%|(3%)|(3)%|- 3 %|3%-|-%3",
		"no number": "5 kg|5 ABC|5 sek|SEK|SEK 5 SEK|USD 5 EUR|€5 USD|$5 EUR|$5$|5%%|$5%|5% USD|1990 -|1990–|- - 5|" +
			"5e3%|5e3 USD|" +
			"NaN%|USD NaN|EURO2024x|12 CR|5 SEKS|%|-|$ -|1,2,-|18+|4.5+",
	} {
		for text := range strings.SplitSeq(spellings, "|") {
			var n Number
			got := "no number"
			if n.Parse([]byte(text), '.') || n.Parse([]byte(text), ',') {
				got = strings.TrimSpace(fmt.Sprint(n.Float(), " ", n.Currency))
				got += map[bool]string{true: " wordy"}[n.Wordy] + map[bool]string{true: " percent"}[n.Percent]
				if SurelyText([]byte(text)) || !n.Styled {
					t.Errorf("%q is taken for text, or for a plain number", text)
				}
			}
			if got != want {
				t.Errorf("%q is %s, want %s", text, got, want)
			}
		}
	}
}

func TestEveryCurrencyNameIsRead(t *testing.T) {
	t.Parallel()
	for spelling, name := range currencyNames {
		forms := []string{"5 %s", "5%s", "5.25 %s", "%s 5", "%s5", "%s -5.25"}
		if !isLetter(byte(spelling)) {
			forms = forms[:3]
		} else if strings.Contains(spelling.String(), " ") {
			forms = forms[3:]
		}
		for _, form := range forms {
			var n Number
			if text := fmt.Appendf(nil, form, spelling); !n.Parse(text, '.') || n.Currency != name.Currency ||
				SurelyText(text) {
				t.Errorf("%q is read as %+v", text, n)
			}
		}
	}
}

func TestDashes(t *testing.T) {
	t.Parallel()
	for want, spellings := range map[bool]string{
		true:  "-|--|---|–|—|−|－|- -|--:--|--/--/----|-.--|$ -|$-|- €",
		false: "+|+/-|-5|-a|a-|.|$|:-|->|" + strings.Repeat("-", 40),
	} {
		for text := range strings.SplitSeq(spellings, "|") {
			if IsNullWord([]byte(text)) != want {
				t.Errorf("%q stands for no value: %t", text, !want)
			}
		}
	}
}

func TestLocalDatesAndZones(t *testing.T) {
	t.Parallel()
	for want, spellings := range map[string]string{
		"2019-04-09T00:00:00Z": "2019.04.09.|2019. 04. 09.|2019. 4. 9.|2019. 4. 9|09.04.2019.|9. 4. 2019|9. 4. 2019.|" +
			"9. Apr 2019|" +
			"2019年4月9日|2019年04月09日|2019년 4월 9일",
		"2019-04-09T13:45:00Z": "2019.04.09. 13:45|2019. 04. 09. 13:45:00|9.4.2019. 13:45|2019年4月9日 13:45|Apr 9, " +
			"2019 at 1:45 PM|" +
			"Apr 9, 2019 6:45:00 AM PDT|2019-04-09 15:45 CEST|2019-04-09T22:45:00JST|2019-04-09 06:45:00 -0700 PDT|" +
			"2019-04-09 21:45:00 +0800 CST|Tue Apr 09 2019 06:45:00 GMT-0700 (Pacific Daylight Time)|2019-04-09 " +
			"14:45 BST|" +
			"Tue Apr  9 06:45:00 PDT 2019|Tue Apr 09 13:45:00 +0000 2019|Tue Apr 9 13:45:00 2019|Apr 9 2019 9:45 AM " +
			"(EDT)",
		"unclear": "2019-04-09 13:45 CST|Apr 9, 2019 1:45 PM IST",
		"no date": "2019-04-09.|2019.04.09..|2019.04. 09|1. 2. 3.|2019年4月|2019年13月1日|2019-04-09 13:45 XYZ|2019-04-09 " +
			"13:45 eat|" +
			"2019-04-09 13:45 PSTX|2019-04-09 PST|2019-04-09 13:45 +0100 PST|2019-04-09 at|Mon Apr 9 13:45:00 2019|" +
			"Tue Apr 9 13:45:00",
	} {
		for text := range strings.SplitSeq(spellings, "|") {
			var m Moment
			got := "no date"
			if ok := m.Parse([]byte(text)); ok && m.Unclear {
				got = "unclear"
			} else if ok {
				got = m.instant(DayFirst).UTC().Format(time.RFC3339)
			}
			if got != want {
				t.Errorf("%q is %s, want %s", text, got, want)
			}
		}
	}
}

// The zone database is the independent source for the abbreviations that it has.
func TestAbbreviationsMatchTheZoneDatabase(t *testing.T) {
	t.Parallel()
	for place := range strings.FieldsSeq(`
		Pacific/Honolulu America/Anchorage America/Los_Angeles America/Denver America/Chicago America/New_York
		America/Halifax America/St_Johns Europe/Lisbon Europe/London Europe/Vienna Europe/Athens Europe/Moscow
		Asia/Jerusalem Africa/Lagos Africa/Maputo Africa/Johannesburg Africa/Nairobi Asia/Karachi Asia/Jakarta
		Asia/Hong_Kong Asia/Tokyo Asia/Seoul Australia/Perth Australia/Adelaide Australia/Sydney Pacific/Auckland`) {
		zone, err := time.LoadLocation(place)
		if err != nil {
			t.Fatal(err)
		}
		for _, month := range []time.Month{time.January, time.July} {
			want := time.Date(2024, month, 15, 12, 0, 0, 0, zone)
			text := want.Format("2006-01-02 15:04 MST")
			var m Moment
			if !m.Parse([]byte(text)) || !m.Unclear && !m.instant(NoOrder).Equal(want) {
				t.Errorf("%q is read as %+v", text, m)
			}
		}
	}
}

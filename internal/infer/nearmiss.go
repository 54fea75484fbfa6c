package infer

import (
	"slices"
	"strings"

	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
)

// noteNearMiss warns where most values fit one type and the rest keep the column as text.
func (d *decider) noteNearMiss() {
	e := d.e
	rarerMark := numberComma
	if e.count[numberComma] > e.count[numberPoint] {
		rarerMark = numberPoint
	}
	type family struct {
		name    string
		kind    schema.Kind
		classes tags
		aside   int64
	}
	families := []family{
		{"numbers", d.numberKind(), numberTags &^ (1 << rarerMark), e.count[zeroPadded] + e.count[percent]},
		{"dates", d.dateKind(), dateTags | 1<<dateShortYear, 0},
		{"times", schema.Time, 1 << timeOfDay, 0},
		{"UUIDs", schema.UUID, 1 << uuidForm, 0},
		{"booleans", schema.Boolean, 1 << wordTrueFalse, 0},
	}
	if !e.seen.has(notAddress) {
		families[0].classes = 0
	}
	if e.markConflict() {
		families[0].name = "numbers with a decimal " + markNames[soleOf[byte](rarerMark == numberComma, '.', rarerMark == numberPoint, ',')]
	}
	if d.doubtsCurrency() {
		families[0].aside += e.count[wordyCurrency]
	}
	if !e.seen.has(negative) && e.extent('.').scale == 0 {
		families[0].aside += e.count[plusSign]
	}
	for class := wordYesNo; class <= wordTF && e.seen&bothTruths == bothTruths; class++ {
		families = append(families, family{"booleans", schema.Boolean, 1 << class, 0})
	}
	for _, f := range families {
		if d.noteMisfits(f.name, f.kind, f.classes, e.seen&valueTags&^f.classes, f.aside) {
			return
		}
	}
}

// dateKind returns the kind to suggest for a column that is nearly one of dates.
func (d *decider) dateKind() schema.Kind {
	switch {
	case d.e.seen.has(zoned):
		return schema.TimestampTZ
	case d.e.seen.has(withClock):
		return schema.Timestamp
	}
	return schema.Date
}

// looksMistyped tells a slip such as 2023-02-29 from a word for no value, such as 0000-00-00.
func looksMistyped(text string) bool { return strings.ContainsAny(text, "123456789") }

// noteMisfits warns, and reports true, if at least half the values are of the
// fitting classes, not counting those set aside.
func (d *decider) noteMisfits(name string, kind schema.Kind, fitting, misfitting tags, aside int64) bool {
	e := d.e
	fit, all := e.total(fitting)-aside, e.total(valueTags|misfitting&(1<<nullWord))
	if misfitting == 0 || fit <= 0 || 2*fit < all {
		return false
	}
	examples := slices.CompactFunc(e.firsts(misfitting), func(a, b example) bool { return a.line == b.line && a.text == b.text })
	shown := make([]string, len(examples))
	for i, x := range examples {
		shown[i] = x.String()
	}
	first := examples[0]
	d.nearKind = kind
	remedy := report.Textf("To type it anyway, %s, with %s to set aside any rows that do not fit.",
		d.asType(kind).Pass(), setting.OnError.To(reading.Quarantine))
	if misfitting == 1<<otherText && !e.seen.has(variedText) || misfitting == 1<<nullWord {
		asNull := report.Textf("If that means no value, %s", setting.Null.Pass(first.text))
		if remedy = report.Textf("%s %s", remedy, asNull); !looksMistyped(first.text) {
			remedy = asNull
		}
	}
	d.staysText("near_miss", first, "it holds %s (%d of %d values), but also %s. %s", name, fit, all, strings.Join(shown, ", "), remedy)
	return true
}

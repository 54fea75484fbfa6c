package infer

import (
	"math/bits"

	"lading/internal/cell"
	"lading/internal/schema"
)

// longestFraction is the most decimal places that make a decimal rather than a float.
const longestFraction = 9

// naturalType returns the first type that fits every value, and notes why a column stays text.
func (d *decider) naturalType() schema.Type {
	e := d.e
	kind := schema.String
	switch {
	case d.allText || e.seen&valueTags == 0:
	case e.seen&textKinds == 0:
		return d.jsonType()
	case e.seen.has(fromJSONString) && e.only(numberTags): // the source calls some of these text
	case d.isBoolean():
		kind = schema.Boolean
	case e.only(dateTags):
		kind = d.momentKind()
	case e.only(numberTags) && e.seen.has(percent):
		d.notePercentages()
	case e.only(numberTags) && !e.markConflict():
		return d.numberType()
	case e.only(1 << timeOfDay):
		if !d.looksLikeDurations() && d.keepsMicros() {
			kind = schema.Time
		}
	case e.only(1 << uuidForm):
		kind = schema.UUID
	case e.only(dateTags | 1<<dateShortYear):
		d.noteShortYears()
	default:
		d.noteNearMiss()
	}
	return schema.Of(kind)
}

// suitRules changes a detected type that the column's rules cannot judge, where they leave no doubt of the
// one that was meant: digits with a pattern are text, and a word among amounts with a minimum is a bad row.
func (d *decider) suitRules() {
	found := d.out.Type
	if d.Needs == nil || d.out.verbatim || found.Kind == schema.JSON {
		return
	}
	kind, near := d.Needs(found), d.askedType(schema.Of(d.nearKind))
	switch {
	case kind == found.Kind:
		return
	case kind == schema.String || d.e.seen&valueTags == 0:
		d.out.Type = d.askedType(schema.Of(kind))
	case found.Kind == schema.String && d.Needs(near) == near.Kind:
		d.out.Type = near
	default:
		return
	}
	d.out.Fixed, d.out.Notes = true, nil
}

func (d *decider) isBoolean() bool {
	e := d.e
	if e.only(1 << wordTrueFalse) {
		return true
	}
	if e.seen&bothTruths != bothTruths {
		return false
	}
	onePair := e.only(wordTags) && bits.OnesCount64(uint64(e.seen&wordTags)) == 1
	return onePair || e.only(1<<numberBare) && !e.seen.has(notBit) && !d.says(namesAmount)
}

// jsonType types a column by the kinds that JSON gave its values.
func (d *decider) jsonType() schema.Type {
	e := d.e
	kind := schema.String
	switch kinds := e.seen & jsonKinds; kinds {
	case 1 << fromJSONNumber:
		if e.only(numberTags) {
			return d.numberType()
		}
		d.staysText("number_out_of_range", e.first(valueTags&^numberTags), "no number type can hold %s.", e.first(valueTags&^numberTags))
	case 1 << fromJSONBoolean:
		kind = schema.Boolean
	case 1 << fromJSONNested:
		kind = schema.JSON
	case 1 << fromJSONString:
		if !e.seen.has(notISO) {
			kind = d.momentKind()
		} else {
			others := e.seen & (1<<classCount - 1) &^ (1 << dateAnyOrder)
			otherSpellings := e.count[notISO] - e.total(others)
			d.noteMisfits("ISO 8601 dates", d.dateKind(), 1<<dateAnyOrder,
				others|when(otherSpellings > 0, notISO), otherSpellings)
		}
	default:
		if kinds.has(fromJSONNested) {
			kind = schema.JSON
		} else if 2*e.total(numberTags) >= e.total(valueTags) {
			d.nearKind = d.numberKind()
		}
		d.noteMixedKinds(kind)
	}
	return schema.Of(kind)
}

func (d *decider) momentKind() schema.Kind {
	e := d.e
	switch {
	case e.orderConflict() && d.order == cell.NoOrder:
		d.noteOrderConflict()
	case e.seen.has(dateEitherOrder) && d.out.order == cell.NoOrder:
		d.noteAmbiguousOrder()
	case e.seen.has(unclearZone):
		d.noteUnclearZone()
	case !d.keepsMicros():
	case !e.seen.has(withClock):
		return schema.Date
	case d.zone != nil || !e.seen.has(unzoned):
		return schema.TimestampTZ
	case !e.seen.has(zoned):
		return schema.Timestamp
	default:
		d.noteMixedZones()
	}
	return schema.String
}

func (d *decider) keepsMicros() bool {
	if d.e.seen.has(nanoseconds) && !d.cutNanos {
		d.noteNanoseconds()
		return false
	}
	return true
}

func (d *decider) numberType() schema.Type {
	e, text := d.e, schema.Of(schema.String)
	x := e.extent(d.out.mark)
	if d.looksLikeCodes(x) {
		return text
	}
	if e.seen&eitherMark != 0 && d.out.mark == 0 {
		d.noteAmbiguousMark()
		return text
	}
	if e.seen.has(mixedCurrency) {
		d.noteMixedCurrency()
		return text
	}
	if e.seen.has(namedCurrency) && e.lacksUnits() {
		x := e.first(1 << namedCurrency)
		d.staysText("mixed_currencies", x, "%s names its currency, but other amounts have none, "+
			"and may be in another. If all are in one, %s", x, d.asType(d.numberKind()).Pass())
		return text
	}
	decimal, fits := schema.DecimalFor(x.whole, x.scale)
	fits = fits && !e.seen.has(notFinite)
	float := d.wantsFloat(x)
	switch {
	case !float && x.scale == 0 && !e.seen.has(past64Bits):
		d.noteCompactDates()
		return schema.Of(schema.Integer)
	case !float && fits:
		return decimal
	case e.seen&(1<<tooLongForFloat|1<<changedByFloat) != 0 && fits:
		return schema.DecimalOf(schema.MaxPrecision, x.scale)
	case float && !e.seen.has(tooLongForFloat):
		return schema.Of(schema.Float)
	}
	d.noteTooManyDigits(x)
	return text
}

// numberKind returns the kind to suggest for a column that is nearly one of numbers.
func (d *decider) numberKind() schema.Kind {
	switch x := d.e.extent(d.out.mark); {
	case d.wantsFloat(x):
		return schema.Float
	case x.scale > 0 || d.e.seen.has(past64Bits):
		return schema.Decimal
	}
	return schema.Integer
}

func (d *decider) wantsFloat(x extent) bool {
	seen := d.e.seen
	return seen&(1<<exponent|1<<codelikeExponent|1<<notFinite) != 0 || x.scale > longestFraction ||
		x.scale > 0 && (d.floats || seen.has(fromJSONNumber))
}

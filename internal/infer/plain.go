package infer

import (
	"lading/internal/cell"
	"lading/internal/schema"
)

// The loops here are the fast path. Each takes cells for as long as they are
// null, or plainly spelled and add nothing to the evidence but their count, and
// returns how many it took. So the evidence is the same as by the careful path.

// plainPath returns the loop for a reading, or nil where the rules give plain spellings another meaning.
func plainPath(rules *Rules, r *Reading) func(*Column, []cell.Cell) int {
	switch kind, format := r.Type.Kind, rules.format; {
	case r.verbatim:
		return (*Column).verbatimText
	case kind == schema.String && format == nil:
		return (*Column).plainCodesOrText
	case kind == schema.String && !rules.formatTakesWords:
		return (*Column).plainText
	case kind == schema.JSON:
		return (*Column).plainJSON
	case kind == schema.Boolean:
		return (*Column).plainBooleans
	case kind == schema.UUID:
		return (*Column).plainUUIDs
	case kind.Numeric() && (format == nil || !format.Numeric()):
		return (*Column).plainNumbers
	case format != nil:
	case kind == schema.Date:
		return (*Column).plainDates
	case kind == schema.Time:
		return (*Column).plainTimes
	case kind == schema.Timestamp && rules.zone == nil || kind == schema.TimestampTZ:
		return (*Column).plainTimestamps
	}
	return nil
}

// known reports whether the evidence has all the traits, and enough examples of the class.
func (e *Evidence) known(class tag, traits tags) bool {
	return traits&^e.seen == 0 && e.count[class] >= examplesKept
}

// plainKind returns the kind of the first cell that is not null, and whether
// it is Text or one of the given kinds, and already in the evidence.
func (e *Evidence) plainKind(cells []cell.Cell, kinds tags) (cell.Kind, bool) {
	for i := range cells {
		if kind := cells[i].Kind; kind != cell.Null {
			return kind, kindTag(kind)&e.seen&(kinds|1<<fromText) != 0
		}
	}
	return cell.Text, true
}

// verbatimText takes every cell. Nothing is asked of its evidence but whether it is empty.
func (c *Column) verbatimText(cells []cell.Cell) int {
	for i := range cells {
		if one := &cells[i]; one.Kind == cell.Null {
			c.values.null()
		} else {
			c.Evidence.seen |= 1 << otherText
			c.values.bytes(one.Text)
		}
	}
	return len(cells)
}

func (c *Column) plainCodesOrText(cells []cell.Cell) int {
	codes := c.plainCodes(cells)
	return codes + c.plainText(cells[codes:])
}

func (c *Column) plainText(cells []cell.Cell) int {
	e, out := &c.Evidence, &c.values
	kind, ok := e.plainKind(cells, when(e.seen.has(notISO), fromJSONString))
	if !ok || e.count[otherText] < examplesKept {
		return 0
	}
	var sole string
	varied := e.seen.has(variedText)
	if !varied {
		sole = e.first(1 << otherText).text
	}
	i, nulls := 0, len(out.nulls)
	for ; i < len(cells); i++ {
		if one := &cells[i]; one.Kind == kind && cell.SurelyText(one.Text) && (varied || sole == string(one.Text)) {
			if !out.short(one.Text) {
				out.bytes(one.Text)
			}
		} else if one.Kind == cell.Null {
			out.null()
		} else {
			break
		}
	}
	taken := int64(i - (len(out.nulls) - nulls))
	if e.count[otherText] += taken; kind == cell.JSONString {
		e.count[notISO] += taken
	}
	return i
}

func (c *Column) plainDates(cells []cell.Cell) int {
	e, out := &c.Evidence, &c.values
	kind, ok := e.plainKind(cells, 1<<fromJSONString)
	if !ok || !e.known(dateAnyOrder, 1<<unzoned) {
		return 0
	}
	for i := range cells {
		one := &cells[i]
		switch days, ok := cell.PlainDate(one.Text); {
		case ok && one.Kind == kind:
			e.count[dateAnyOrder]++
			out.word(uint64(days))
		case one.Kind == cell.Null:
			out.null()
		default:
			return i
		}
	}
	return len(cells)
}

func (c *Column) plainTimestamps(cells []cell.Cell) int {
	e, out := &c.Evidence, &c.values
	wantZone, anyTime := c.reading.Type.Kind == schema.TimestampTZ, e.seen.has(notMidnight)
	kind, ok := e.plainKind(cells, 1<<fromJSONString)
	local := c.rules.zone != nil && e.seen.has(unzoned)
	if !ok || !e.known(dateAnyOrder, 1<<withClock|when(wantZone && !local, zoned)|when(!wantZone, unzoned)) {
		return 0
	}
	for i := range cells {
		one := &cells[i]
		micros, hasZone, ok := cell.PlainTimestamp(one.Text)
		if ok && local && !hasZone {
			var unclear bool
			micros, unclear = c.value.clockOfRules(c.rules).toUTC(micros)
			ok = !unclear
		}
		switch {
		case ok && hasZone == (wantZone && !local) && one.Kind == kind && (anyTime || string(one.Text[11:19]) == "00:00:00" && micros%1e6 == 0):
			e.count[dateAnyOrder]++
			out.word(uint64(micros))
		case one.Kind == cell.Null:
			out.null()
		default:
			return i
		}
	}
	return len(cells)
}

func (c *Column) plainTimes(cells []cell.Cell) int {
	e, out := &c.Evidence, &c.values
	if !e.known(timeOfDay, 1<<fromText) {
		return 0
	}
	for i := range cells {
		one := &cells[i]
		switch micros, ok := cell.PlainTime(one.Text); {
		case ok && one.Kind == cell.Text:
			e.count[timeOfDay]++
			out.word(uint64(micros))
		case one.Kind == cell.Null:
			out.null()
		default:
			return i
		}
	}
	return len(cells)
}

func (c *Column) plainUUIDs(cells []cell.Cell) int {
	e, out := &c.Evidence, &c.values
	if !e.known(uuidForm, 1<<fromText) {
		return 0
	}
	for i := range cells {
		one := &cells[i]
		switch id, ok := cell.ParseUUID(one.Text); {
		case ok && one.Kind == cell.Text:
			e.count[uuidForm]++
			out.uuid(&id)
		case one.Kind == cell.Null:
			out.null()
		default:
			return i
		}
	}
	return len(cells)
}

func (c *Column) plainBooleans(cells []cell.Cell) int {
	e, out := &c.Evidence, &c.values
	for i := range cells {
		one := &cells[i]
		if one.Kind == cell.Null {
			out.null()
			continue
		}
		class, traits := wordTrueFalse, kindTag(one.Kind)
		var truth uint64
		switch text := one.Text; {
		case one.Kind == cell.JSONString || one.Kind == cell.JSONNested:
			return i
		case string(text) == "false":
		case string(text) == "true":
			truth = 1
		case len(text) == 1 && text[0]|1 == '1':
			class, traits, truth = numberBare, traits|1<<notAddress, uint64(text[0]&1)
		default:
			yes, pair, ok := cell.ParseBoolean(text)
			if class += tag(pair); !ok {
				return i
			} else if yes {
				truth = 1
			}
		}
		if !e.known(class, traits|bitTraits[truth]) || class == numberBare && e.extents[class].whole < int(truth) {
			return i
		}
		if e.count[class]++; class == numberBare {
			e.extents[class].sum += float64(truth)
			e.extents[class].magnitude += float64(truth)
		}
		out.word(truth)
	}
	return len(cells)
}

func (c *Column) plainJSON(cells []cell.Cell) int {
	e, out := &c.Evidence, &c.values
	for i := range cells {
		switch one := &cells[i]; {
		case one.Kind == cell.JSONNested && e.count[nestedJSON] >= examplesKept:
			e.count[nestedJSON]++
			out.bytes(one.Text)
		case one.Kind == cell.Null:
			out.null()
		default:
			return i
		}
	}
	return len(cells)
}

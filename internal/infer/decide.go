package infer

import (
	"cmp"

	"lading/internal/cell"
	"lading/internal/report"
	"lading/internal/schema"
)

// Subject is a column whose reading is to be decided.
type Subject struct {
	// Header is the name as typed, or empty.
	Name, Header string
	Evidence     *Evidence
	// Pool has the column in all the files of one command, this one included, or is nil.
	Pool *Pool
	// Asked is the type that the user gave, and Stored that of the table's column. Either may be nil.
	Asked, Stored *schema.Type
	// Rigid says that Stored stays whatever the values need. Those that it does not hold are bad rows.
	Rigid bool
	// Notation is the one that Asked was given as, if any.
	Notation schema.Notation
	// Declared says that Asked is the source's own type, and not the user's choice.
	Declared bool
	// Needs, unless nil, returns the kind that the column's rules call for, which is the type's own if it suits them.
	Needs  func(schema.Type) schema.Kind
	Memory Memory
	// OwnRules, unless nil, stand in for the file's, since the column has options of its own.
	OwnRules *Rules
	// FormatFor and ZoneFor are the dialects that a remembered date format and time zone were given for.
	FormatFor, ZoneFor Dialect
}

// Setting is what a decision takes from outside the columns.
type Setting struct {
	// Table names the table for remedies, if there is one.
	Table   string
	Dialect Dialect
	// PointInDoubt marks a file, such as one with semicolons, where 1.234 may well be over a thousand.
	PointInDoubt bool
	// From1904 marks a workbook that counts its days from that year.
	From1904 bool
	// Evolve lets a stored column become text.
	Evolve bool
	// Memory has the habits of all the table's columns, and Given those that the user gave for earlier files.
	Memory, Given Conventions
}

// Decision is how to read a column, and what to tell the user about it.
type Decision struct {
	Reading
	Notes  []report.Note
	Memory Memory
	// Cause is the first value that needs a stored column to be wider, and Line its line.
	Cause string
	Line  int64
}

// Decide settles the columns of one file together, since one may prove another's date order or decimal mark.
func (r *Rules) Decide(subjects []Subject, file Setting) []Decision {
	var inFile, inCommand proofs
	pooled := make([]*Evidence, len(subjects))
	for i, s := range subjects {
		if pooled[i] = s.Evidence; s.Pool != nil {
			pooled[i] = s.Pool.around(s.Evidence, file.Dialect)
		}
		if !r.isVerbatim(s) {
			inFile.add(s, s.Evidence, file)
			inCommand.add(s, pooled[i], file)
		}
	}
	decisions := make([]Decision, len(subjects))
	for i, s := range subjects {
		d := decider{
			Rules: cmp.Or(s.OwnRules, r), Subject: s, file: file,
			inFile: inFile, inCommand: inCommand, pooled: pooled[i], e: s.Evidence,
		}
		if s.Stored == nil {
			d.e = d.pooled
		}
		d.out.Memory, d.out.verbatim, d.out.rules, d.out.name = s.Memory, r.isVerbatim(s), s.OwnRules, s.Name
		if !d.out.verbatim {
			d.settleMark()
			d.settleOrder()
		}
		d.decide()
		decisions[i] = d.out
	}
	return decisions
}

// isVerbatim reports whether --all-text makes the column text whatever it holds.
func (r *Rules) isVerbatim(s Subject) bool {
	t := cmp.Or(s.Asked, s.Stored)
	return r.allText && (t == nil || t.Kind == schema.String)
}

// decider decides one column.
type decider struct {
	*Rules
	Subject
	file Setting
	// inFile is what the file's columns prove, and inCommand what they prove with the command's like files.
	inFile, inCommand proofs
	// pooled is the column's evidence in all the files of the command.
	pooled *Evidence
	// e is the evidence that settles the type: the pooled one for a new column, and otherwise the file's own.
	e   *Evidence
	out Decision
	// markProved says that the mark is the user's, or follows from values rather than from a default.
	markProved bool
	// markBorrowed and orderBorrowed mark the habit of another dialect, which does not become one of this.
	markBorrowed, orderBorrowed bool
	// markNotes and orderNotes are told only if the column turns out to hold numbers, or dates.
	markNotes, orderNotes []report.Note
	// nearKind is the kind of most values, where the others keep the column as text.
	nearKind schema.Kind
}

func (d *decider) decide() {
	out := &d.out
	out.Asked, out.Fixed = d.Asked != nil || d.Memory.Asked, d.Asked != nil || d.Stored != nil
	out.firm = d.Asked != nil || d.Stored != nil && !d.file.Evolve || d.Rigid
	out.exact = d.Rigid && d.Asked == nil
	out.labelled = d.says(namesLabel)
	out.notation, out.from1904 = d.Notation, d.file.From1904
	if d.Asked == nil {
		out.notation = d.Memory.Notation
	}
	switch {
	case d.Rigid:
		out.Type = d.askedType(*d.Stored)
	case d.Stored != nil && (d.Asked == nil || !schema.Widens(*d.Stored, *d.Asked) || isBareDecimal(*d.Asked)):
		out.Type = d.storedType(*d.Stored)
	case d.Asked != nil:
		out.Type = d.askedType(*d.Asked)
	default:
		out.Type = d.naturalType()
		d.suitRules()
	}
	out.notation = out.notation.For(out.Type.Kind)
	d.e = d.Evidence // what was done to values, and what is remembered, is about this file alone
	if out.Type.Kind.Numeric() && d.e.seen.has(mixedCurrency) {
		out.currency = d.e.currency
	}
	d.noteType()
	d.remember()
}

func (d *decider) remember() {
	out, kind := &d.out, d.out.Type.Kind
	marked := d.e.provedMark() != 0 || d.e.seen&eitherMark != 0
	if out.takesNumbers() && marked && out.mark != 0 && !d.markBorrowed {
		out.Memory.Marks = out.Memory.Marks.With(Habit{d.file.Dialect, string(out.mark)})
	}
	if isMoment(kind) && !d.orderBorrowed {
		out.Memory.Orders = out.Memory.Orders.With(d.ordersRead()...)
	}
	if kind.Numeric() && d.e.currency != 0 {
		out.Memory.Currency = d.e.currency.String()
	}
	out.Memory.Bits = kind == schema.Boolean && !out.Asked && d.e.seen&wordTags == 0 &&
		(d.Stored == nil && d.e.seen.has(numberBare) || d.Memory.Bits)
	out.Memory.Asked, out.Memory.Notation = out.Asked, out.notation
	out.Memory.Unsettled = out.Memory.Unsettled && kind == schema.String
}

// ordersRead returns the orders in which the file's dates were read.
func (d *decider) ordersRead() (orders Habits) {
	habit := func(order cell.Order) Habit { return Habit{d.file.Dialect, orderName(order)} }
	switch {
	case d.e.seen&orderedDates == 0:
		return nil
	case d.out.order == cell.NoOrder && d.e.orderConflict():
		return Habits{habit(cell.DayFirst), habit(cell.MonthFirst)}
	}
	return Habits{habit(d.out.order)}
}

// digits is the extent of the numbers as they will be stored.
func (d *decider) digits(e *Evidence, mark byte) extent {
	x := e.extent(mark)
	if d.out.percent() && e.seen.has(percent) {
		x.scale, x.neededScale = x.scale+2, x.neededScale+2
	}
	return x
}

func isBareDecimal(t schema.Type) bool { return t.Kind == schema.Decimal && t.Precision == 0 }

// askedType finds the digits of a bare DECIMAL, and whether Excel's days have times.
func (d *decider) askedType(asked schema.Type) schema.Type {
	if d.Notation == schema.ExcelDate {
		return d.serialType()
	}
	if !isBareDecimal(asked) {
		return asked
	}
	x := d.digits(d.e, d.out.mark)
	whole := min(x.whole, schema.MaxPrecision)
	t, _ := schema.DecimalFor(whole, min(x.scale, schema.MaxPrecision-whole))
	return t
}

// storedType returns the table's type if it holds the values, or else the
// wider one that they need. Values of another family altogether are left to
// be bad rows, unless the column may become text.
func (d *decider) storedType(stored schema.Type) schema.Type {
	e, text := d.e, schema.Of(schema.String)
	needed, foreign := stored, e.seen&valueTags
	switch kind := stored.Kind; {
	case kind == schema.String:
		d.noteSettled()
		return stored
	case kind == schema.JSON || kind == schema.Binary:
		return stored
	case kind == schema.Boolean:
		foreign &^= wordTags | when(!e.seen.has(notBit), numberBare)
		if d.Memory.Bits && e.seen.has(notBit) && e.seen&wordTags == 0 {
			needed, foreign = d.widerNumber(schema.Of(schema.Integer)), d.foreignToNumbers()
			d.blame(1 << notBit)
		}
	case kind.Numeric():
		needed, foreign = d.widerNumber(stored), d.foreignToNumbers()
	case isMoment(kind):
		foreign = foreign&^(dateTags|when(d.out.Asked, numberBare)) | d.foreignToMoments(kind)
		if d.out.notation.CountsTime() {
			foreign &^= numberTags
		}
		if x, timed := d.serialFraction(); kind == schema.Date && timed {
			needed, d.out.Cause, d.out.Line = schema.Of(schema.Timestamp), x.text, x.line
		}
		if kind == schema.Date && e.seen.has(notMidnight) && !e.seen.has(zoned) {
			needed = schema.Of(schema.Timestamp)
			d.blame(1 << notMidnight)
		}
	case kind == schema.Time:
		foreign = foreign&^(1<<timeOfDay) | e.seen&when(!d.cutNanos, nanoseconds)
	case kind == schema.UUID:
		foreign &^= 1 << uuidForm
	}
	if foreign != 0 && (d.file.Evolve && d.Asked == nil || stored.Kind.Nested()) {
		d.blame(foreign)
		return text
	}
	if needed.Kind == schema.String && d.Asked != nil {
		return stored // numbers too long for any type are bad rows where the user asks for numbers
	}
	return needed
}

func (d *decider) foreignToNumbers() tags {
	return d.e.seen & (valueTags&^numberTags | when(!d.out.Asked, zeroPadded) | when(!d.out.percent(), percent) |
		1<<mixedCurrency)
}

func (d *decider) foreignToMoments(kind schema.Kind) tags {
	return d.e.seen & (when(!d.cutNanos, nanoseconds) | when(kind != schema.TimestampTZ, zoned) |
		when(kind == schema.TimestampTZ && d.zone == nil, unzoned) | 1<<unclearZone)
}

func (d *decider) widerNumber(stored schema.Type) schema.Type {
	e, x := d.e, d.digits(d.e, d.out.mark)
	if e.seen.has(percent) && !d.out.percent() && !e.lacksUnits() {
		return stored // they are all bad rows, whatever their digits
	}
	if d.out.mark == 0 { // values that need a mark are bad rows, whatever their digits
		settled := *e
		settled.extents[pointOrGroups], settled.extents[commaOrGroups] = extent{}, extent{}
		settled.seen &^= eitherMark
		x = d.digits(&settled, 0)
	}
	d.out.Cause, d.out.Line = x.widest.text, x.widest.line
	if x.neededScale > stored.Scale {
		finest := cmp.Or(x.finest, e.first(1<<percent))
		d.out.Cause, d.out.Line = finest.text, finest.line
	}
	if stored.Kind == schema.Float {
		if e.seen.has(tooLongForFloat) && !d.out.Asked {
			d.blame(1 << tooLongForFloat)
			return schema.Of(schema.String)
		}
		return stored
	}
	fits := x.neededScale <= stored.Scale && x.whole <= stored.WholeDigits() &&
		(stored.Kind == schema.Decimal || !e.seen.has(past64Bits))
	scale := stored.Scale
	if x.neededScale > scale {
		scale = x.scale
	}
	wider, exact := schema.DecimalFor(max(x.whole, stored.WholeDigits()), scale)
	if stored.Precision == schema.MaxPrecision && x.whole+scale <= schema.MaxPrecision {
		exact = true // the places come out of the whole digits, and the target checks each stored value
	}
	switch {
	case e.seen.has(notFinite):
		d.blame(1 << notFinite)
	case fits:
		return stored
	case exact && (stored.Kind == schema.Decimal || !d.wantsFloat(x) || e.seen&(1<<tooLongForFloat|1<<changedByFloat) != 0):
		return wider
	}
	if e.seen.has(tooLongForFloat) {
		return schema.Of(schema.String)
	}
	return schema.Of(schema.Float)
}

func (d *decider) blame(set tags) {
	x := d.e.first(set)
	d.out.Cause, d.out.Line = x.text, x.line
}

package infer

import (
	"cmp"
	"slices"

	"lading/internal/cell"
)

// Pool is the evidence of one column in all the files of a command. Every file
// has its say in the type, but proves a mark or an order only for its own dialect.
type Pool struct{ shares []*share }

// share is what the files of one dialect showed, and how they were read, each by itself.
type share struct {
	dialect  Dialect
	evidence Evidence
	mark     byte
	order    cell.Order
}

// Add takes a file's evidence, and the reading that followed from that file alone.
func (p *Pool) Add(dialect Dialect, e *Evidence, alone Reading) {
	i := slices.IndexFunc(p.shares, func(s *share) bool { return s.dialect == dialect })
	if i < 0 {
		i, p.shares = len(p.shares), append(p.shares, &share{dialect: dialect})
	}
	s := p.shares[i]
	s.evidence.Merge(e, 0)
	s.mark, s.order = cmp.Or(s.mark, alone.mark), cmp.Or(s.order, alone.order)
}

// HasValues reports whether any file showed a value. The pool may be nil.
func (p *Pool) HasValues() bool {
	return p != nil && slices.ContainsFunc(p.shares, func(s *share) bool { return !s.evidence.Empty() })
}

// around returns the evidence of all the files, which includes own, as a file of
// the dialect sees it: own's examples come first, and the others have no line.
func (p *Pool) around(own *Evidence, dialect Dialect) *Evidence {
	var all, pooled Evidence
	for _, s := range p.shares {
		if s.dialect == dialect {
			all.Merge(&s.evidence, 0)
		} else {
			all.Merge(s.settled(), 0)
		}
	}
	all.examples = slices.DeleteFunc(all.examples, func(x example) bool {
		return slices.ContainsFunc(own.examples, func(y example) bool { return y.tag == x.tag && y.text == x.text })
	})
	pooled.Merge(own, 0)
	pooled.Merge(&all, otherFile)
	for t := range pooled.count {
		pooled.count[t] = max(own.count[t], all.count[t])
	}
	return &pooled
}

// settled returns the evidence as if the values had been spelled so as to raise no question of mark or order.
func (s *share) settled() *Evidence {
	e := s.evidence
	e.examples = slices.Clone(e.examples)
	if mark := cmp.Or(e.provedMark(), s.mark); mark != 0 && !e.markConflict() {
		x := e.extent(mark)
		if !e.lacksUnits() {
			e.inUnits = x.magnitude
		}
		e.extents = [numberClasses]extent{numberBare: x}
		e.reclassify(1<<numberPoint|1<<numberComma|eitherMark, numberBare)
	}
	if cmp.Or(e.provedOrder(), s.order) != cell.NoOrder && !e.orderConflict() {
		e.reclassify(orderedDates, dateAnyOrder)
	}
	return &e
}

func (e *Evidence) reclassify(from tags, to tag) {
	for t := range classCount {
		if (from & e.seen).has(t) {
			e.seen, e.count[to], e.count[t] = e.seen&^(1<<t)|1<<to, e.count[to]+e.count[t], 0
		}
	}
	for i, x := range e.examples {
		if from.has(x.tag) {
			e.examples[i].tag = to
		}
	}
}

// conventions returns what the files prove in this column. The pool may be nil.
func (p *Pool) conventions() (c Conventions) {
	if p == nil {
		return c
	}
	for _, s := range p.shares {
		habit := func(proof tag, choice string) Habit {
			if !s.evidence.seen.has(proof) || !s.evidence.only(numberTags) && !s.evidence.only(dateTags) {
				return Habit{}
			}
			return Habit{s.dialect, choice}
		}
		c.Marks = c.Marks.With(habit(numberPoint, "."), habit(numberComma, ","))
		c.Orders = c.Orders.With(
			habit(dateDayFirst, orderName(cell.DayFirst)), habit(dateMonthFirst, orderName(cell.MonthFirst)))
	}
	return c
}

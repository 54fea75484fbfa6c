package json

import (
	"cmp"
	"fmt"
	"unicode/utf8"

	"lading/internal/report"
	"lading/internal/setting"
	"lading/internal/source"
)

// worker parses chunks into batches. It implements source.Worker.
type worker struct {
	pass   *source.Pass
	feed   *feed
	fields *catalog
	batch  *source.Batch
	parser *parser

	chunk chunk
	// pending has the chunk's spans that are in no batch yet.
	pending []span
	// rows places the text of the batch's rows, and lines has the lines of the block's.
	rows  []piece
	lines []int64
	// burst is the innermost array that has elements left, or nil.
	burst *burst
	// made measures the batch.
	made yield
	// failure ends the pass once the rows before it are delivered.
	failure error
	// firstBad is the first record of this worker's that gave no row.
	firstBad *report.Reject
	// short counts the batch's arrays that end before the table does.
	short source.Tally
}

func (w *worker) Take() (bool, error) { return w.feed.take(&w.chunk) }

// Outsized implements source.Outsizer.
func (w *worker) Outsized() bool { return w.pass.Outsized(len(w.chunk.text), w.pass.ChunkBytes) }

func (w *worker) Work() error {
	w.pending, w.parser.text = w.chunk.spans, w.chunk.text
	return w.fillBatch(w.chunk.skipped)
}

func (w *worker) Deliver() error {
	for {
		if err := w.fields.add(w.parser.sightings); err != nil {
			return err
		}
		if err := w.fields.measure(w.made); err != nil {
			return err
		}
		w.fields.firstBad = cmp.Or(w.fields.firstBad, w.firstBad)
		w.fields.short.Follow(w.short, 0)
		if err := w.batch.Deliver(0); err != nil {
			return err
		}
		if w.failure != nil || w.done() {
			return w.failure
		}
		if err := w.fillBatch(0); err != nil {
			return err
		}
	}
}

func (w *worker) done() bool { return len(w.pending) == 0 && w.burst == nil }

func (w *worker) fillBatch(skipped int64) error {
	p := w.parser
	w.batch.Reset()
	w.batch.Skip(skipped)
	w.rows, p.sightings, w.short = w.rows[:0], p.sightings[:0], source.Tally{}
	w.made = yield{}
	// Many new keys end a batch too, so that the limit on columns is checked before they cost much.
	open := func() bool {
		return !w.done() && w.failure == nil && len(p.sightings) <= p.limits.Columns && w.made.repeated < mostRepeated
	}
	for open() && !w.batch.Full() {
		w.lines = w.lines[:0]
		for n := 0; n < blockRows && open() && !p.cluttered(); n++ {
			if w.burst != nil {
				w.explodeNext()
			} else {
				w.parseNext()
			}
		}
		p.flush(w.batch, w.lines, w.burst == nil)
	}
	w.made.rows = int64(len(w.rows))
	return w.batch.Prepare(func(row int) string { return w.rows[row].alone(w.chunk.text) })
}

// parseNext makes a row, a reject or a failure of the first pending record.
func (w *worker) parseNext() {
	p, s := w.parser, &w.pending[0]
	start, sightings := p.space(s.start), len(p.sightings)
	end := p.record(start, int(s.depth), len(w.lines))
	rest := s.end
	w.made.records++
	if end >= 0 && end < s.end {
		if rest = p.space(end); rest < s.end && s.kind == wholeLine && !onlyObjects(p.text, start, s.end, p.maxDepth) {
			end = p.fail(rest, wantLineEnd)
		}
	}
	switch {
	case end < 0 || p.text[start] != p.opener() || p.repeated != nil || p.halfPair != 0 || p.leftOver != 0:
		p.undo(sightings)
		w.refuse(s, start, end)
	case p.leaves == 0 && p.width > 0: // a blank row
		w.batch.Skip(1)
	case p.nested.node != nil:
		p.date(sightings, s.line)
		w.open(piece{extent: extent{start, end}}, s.line)
	default:
		w.rows, w.lines = append(w.rows, piece{extent: extent{start, end}}), append(w.lines, s.line)
		p.date(sightings, s.line)
		if p.leaves < p.width {
			w.short.Add(1, s.line)
		}
	}
	if end >= 0 && rest < s.end {
		s.start, s.kind = rest, lineRest
	} else {
		w.pending = w.pending[1:]
	}
}

// onlyObjects reports whether a line is a run of objects, as where files without a last line end were joined.
func onlyObjects(text []byte, i, end, maxDepth int) bool {
	s := scanner{text: text, maxDepth: maxDepth}
	for i = s.space(i); s.text[i] == '{'; {
		if i = s.value(i, 0); i < 0 {
			return false
		}
		i = s.space(i)
	}
	return i == end
}

// refuse deals with a record that gave no row. Its end is -1 if the parser found a fault.
func (w *worker) refuse(s *span, start, end int) {
	p := w.parser
	if end < 0 && (s.kind == documentPart || p.fault.kind.isLimit()) {
		w.failure = &failure{fault: p.fault, offset: s.offset + int64(p.fault.at-s.start), line: s.line}
		return
	}
	var bad report.Reject
	switch {
	case end < 0:
		before, after := p.text[s.start:p.fault.at], p.text[p.fault.at:s.end]
		bad.Reason, bad.Remedy = describe(p.fault.kind, "line", int64(utf8.RuneCount(before))+1, before, after)
		bad.Raw = string(p.text[s.start:s.end])
	case p.text[start] != p.opener():
		bad.Reason = fmt.Sprintf("the record is %s, not %s", kindOf(p.text[start]), kindOf(p.opener()))
		bad.Remedy = report.Textf("make each record %s, or select the records with %s",
			kindOf(p.opener()), setting.RecordPath)
		if p.text[start] == '[' && p.text[p.space(start+1)] == '{' {
			inside := "$[*][*]"
			if s.kind == wholeLine {
				inside = "$"
			}
			bad.Remedy = report.Textf("to read the objects inside each array, %s", setting.RecordPath.Pass(inside))
		}
	case p.leftOver != 0:
		value := p.text[p.leftOver:min(p.value(p.leftOver, 0), p.leftOver+contextBytes)]
		bad.Reason = fmt.Sprintf("the row has %d values where the table has %s, and %s is left over",
			p.width+p.surplus, report.Count(p.width, "column"), excerpt(nil, value))
		bad.Remedy = report.Textf("name each of the row's values in the header, or take out those that do not belong")
	default:
		bad = p.flaw()
	}
	if bad.Line = s.line; end >= 0 {
		bad.Raw = piece{extent: extent{start, end}}.alone(p.text)
	}
	w.reject(bad)
}

func (w *worker) reject(bad report.Reject) {
	w.firstBad = cmp.Or(w.firstBad, &bad)
	w.batch.Reject(bad)
}

// flaw says why the record at hand, which has a repeated key or half a pair, gives no row.
func (p *parser) flaw() report.Reject {
	if p.repeated != nil {
		return report.Reject{
			Reason: fmt.Sprintf("the record has the key %s twice", p.repeated.path()),
			Remedy: report.Textf("remove or rename one of the two"),
		}
	}
	escape := p.text[p.halfPair : p.halfPair+6]
	return report.Reject{
		Reason: fmt.Sprintf("the escape %s is half of a surrogate pair, and so no character", escape),
		Remedy: report.Textf("remove the escape, or restore the half that was cut off"),
	}
}

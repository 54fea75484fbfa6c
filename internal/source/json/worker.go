package json

import (
	"bytes"
	"cmp"
	"fmt"
	"unicode/utf8"

	"lading/internal/report"
	"lading/internal/source"
)

// worker parses chunks into batches. It implements source.Worker.
type worker struct {
	feed   *feed
	fields *catalog
	batch  *source.Batch
	parser *parser

	chunk chunk
	// pending has the chunk's spans that are in no batch yet.
	pending []span
	// rows places the text of the batch's rows, and lines has the lines of the block's.
	rows  [][2]int
	lines []int64
	// failure ends the pass once the rows before it are delivered.
	failure error
	// firstBad is the first record of this worker's that gave no row.
	firstBad *report.Reject
}

func (w *worker) Take() (bool, error) { return w.feed.take(&w.chunk) }

func (w *worker) Work() error {
	w.pending, w.parser.text = w.chunk.spans, w.chunk.text
	return w.fillBatch(w.chunk.blankLines)
}

func (w *worker) Deliver() error {
	for {
		if err := w.fields.add(w.parser.sightings); err != nil {
			return err
		}
		w.fields.firstBad = cmp.Or(w.fields.firstBad, w.firstBad)
		if err := w.batch.Deliver(0); err != nil {
			return err
		}
		if w.failure != nil || len(w.pending) == 0 {
			return w.failure
		}
		if err := w.fillBatch(0); err != nil {
			return err
		}
	}
}

func (w *worker) fillBatch(blankLines int64) error {
	p := w.parser
	w.batch.Reset()
	w.batch.Skip(blankLines)
	w.rows, p.sightings = w.rows[:0], p.sightings[:0]
	// Many new keys end a batch too, so that the limit on columns is checked before they cost much.
	open := func() bool { return len(w.pending) > 0 && w.failure == nil && len(p.sightings) <= p.limits.Columns }
	for open() && !w.batch.Full() {
		w.lines = w.lines[:0]
		for n := 0; n < blockRows && open() && !p.cluttered(); n++ {
			w.parseNext()
		}
		p.flush(w.batch, w.lines)
	}
	return w.batch.Prepare(func(row int) string { return w.oneLine(w.rows[row][0], w.rows[row][1]) })
}

// parseNext makes a row, a reject or a failure of the first pending record.
func (w *worker) parseNext() {
	p, s := w.parser, &w.pending[0]
	start, sightings := p.space(s.start), len(p.sightings)
	end := p.record(start, int(s.depth), len(w.lines))
	rest := s.end
	if end >= 0 && end < s.end {
		if rest = p.space(end); rest < s.end && s.kind == wholeLine && !onlyObjects(p.text, start, s.end, p.maxDepth) {
			end = p.fail(rest, wantLineEnd)
		}
	}
	if end >= 0 && p.text[start] == '{' && p.repeated == nil && p.halfPair == 0 {
		w.rows, w.lines = append(w.rows, [2]int{start, end}), append(w.lines, s.line)
		for i := sightings; i < len(p.sightings); i++ {
			p.sightings[i].line = s.line
		}
	} else {
		p.undo(sightings)
		w.refuse(s, start, end)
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
	bad, remedy := report.Reject{Line: s.line}, ""
	switch {
	case end < 0:
		before, after := p.text[s.start:p.fault.at], p.text[p.fault.at:s.end]
		bad.Reason, remedy = describe(p.fault.kind, "line", int64(utf8.RuneCount(before))+1, before, after)
		bad.Raw = string(p.text[s.start:s.end])
	case p.text[start] != '{':
		bad.Reason, remedy = fmt.Sprintf("the record is %s, not an object", kindOf(p.text[start])), "make each record an object, or select the records with --record-path"
		if p.text[start] == '[' && p.text[p.space(start+1)] == '{' {
			remedy = "to read the objects inside each array, pass --record-path '$[*][*]', or --record-path '$' if each line is an array"
		}
	case p.repeated != nil:
		bad.Reason, remedy = fmt.Sprintf("the record has the key %s twice", p.repeated.path()), "remove or rename one of the two"
	default:
		bad.Reason = fmt.Sprintf("the escape %s is half of a surrogate pair, and so no character", p.text[p.halfPair:p.halfPair+6])
		remedy = "remove the escape, or restore the half that was cut off"
	}
	bad.Remedy = report.Textf("%s", remedy)
	if end >= 0 {
		bad.Raw = w.oneLine(start, end)
	}
	w.firstBad = cmp.Or(w.firstBad, &bad)
	w.batch.Reject(bad)
}

// oneLine returns a valid record's text as a line of JSON Lines.
func (w *worker) oneLine(start, end int) string {
	if text := w.chunk.text[start:end]; !bytes.ContainsAny(text, "\r\n") {
		return string(text)
	}
	return string(appendCompact(nil, w.chunk.text, start, end, ""))
}

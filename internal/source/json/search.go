package json

import (
	"errors"
	"fmt"

	"lading/internal/report"
	"lading/internal/setting"
)

// search follows a record path through each top-level value.
type search struct {
	*walker
	path    *path
	matched bool

	// misses counts the places where the path led nowhere. The first of those
	// that got furthest is described, with its line and the steps it took.
	misses    int64
	miss      string
	missLine  int64
	missSteps int
}

// errLongLine says that a line is to be streamed rather than held.
var errLongLine = errors.New("json: long line")

func (w *walker) search(p *path, byLine bool) error {
	s := &search{walker: w, path: p, missSteps: -1}
	var err error
	if byLine {
		err = s.followLines()
	} else {
		err = w.eachDocument(func() error { return s.follow(0) })
	}
	if err == nil && !s.matched {
		return report.Data.Errorf("no_records", "%s %s matches nothing: %s", setting.RecordPath, p.text, s.miss).
			At("", s.missLine).Try("give the path to an array of records, in single quotes; names are case-sensitive")
	}
	if s.misses > 0 {
		w.notes = append(w.notes, report.Warnf("path_missing",
			"The record path %s finds nothing in %s; on line %d, %s. Check %s",
			p.text, report.Count(s.misses, "place"), s.missLine, s.miss, setting.RecordPath).At("", s.missLine))
	}
	return err
}

// followLines checks each line before following the path in it, so that a broken one is a bad row as a whole.
func (s *search) followLines() error {
	checker := scanner{maxDepth: s.maxDepth}
	for {
		err := s.eachLine(func() error { return errLongLine }, func(line []byte) error {
			if !checker.isOneValue(line) && !onlyObjects(checker.text, 0, len(line), s.maxDepth) {
				return s.addLine(line)
			}
			return s.followLine()
		})
		if !errors.Is(err, errLongLine) {
			return err
		}
		if err := s.followLine(); err != nil {
			return err
		}
	}
}

// followLine follows the path through the values of the line at pos, and passes its end.
func (s *search) followLine() error {
	for {
		if more, err := s.nextDocument(); !more || err != nil {
			return err
		}
		if err := s.follow(0); err != nil {
			return err
		}
		rest, err := s.wholeLine(func() error { return errLongLine })
		if err == nil && s.space(s.pos) >= s.pos+len(rest) {
			s.passLine(rest)
			return nil
		}
		if err != nil && !errors.Is(err, errLongLine) {
			return unlessEOF(err)
		}
	}
}

// follow passes the value at pos, which the first so many steps have led to.
func (s *search) follow(taken int) error {
	c, line := s.text[s.pos], s.line()
	if taken == len(s.path.steps) {
		switch c {
		case 'n':
			s.missed(taken, line, func() string { return s.path.text + " is null" })
			return s.skip(taken)
		case '[':
			s.matched = true
			return s.addElements(taken)
		}
		s.matched = true
		return s.addRecord(taken)
	}

	step := s.path.steps[taken]
	if c != '{' && c != '[' {
		s.missed(taken, line, func() string { return step.from + " is " + kindOf(c) })
		return s.skip(taken)
	}
	if step.kind == every && c == '[' && taken == len(s.path.steps)-1 {
		s.matched = true
		return s.addElements(taken)
	}
	var passed nameList
	found := false
	err := s.each(taken, func(name string) error {
		wanted := step.kind == every || step.kind == byName && c == '{' && name == step.name ||
			step.kind == byIndex && c == '[' && passed.count == step.index
		if passed.add(name); !wanted {
			return s.skip(taken + 1)
		}
		found = true
		return s.follow(taken + 1)
	})
	switch {
	case found || err != nil:
	case step.kind == every:
		s.matched = true // an empty list of pages is no fault of the path's
	case c == '[':
		s.missed(taken, line, func() string {
			return fmt.Sprintf("%s is an array of %s, which %[1]s[*] selects", step.from, report.Count(passed.count, "element"))
		})
	case passed.count == 0:
		s.missed(taken, line, func() string { return step.from + " is an empty object" })
	default:
		s.missed(taken, line, func() string { return step.from + " has the members " + passed.String() })
	}
	return err
}

func (s *search) missed(steps int, line int64, describe func() string) {
	if s.misses++; steps > s.missSteps {
		s.miss, s.missLine, s.missSteps = describe(), line, steps
	}
}

package json

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"lading/internal/report"
	"lading/internal/setting"
)

// path is the part of JSONPath that can be followed in one reading.
type path struct {
	text  string
	steps []step
}

// step selects a member by name, an element by index, or every one of either.
type step struct {
	kind  stepKind
	name  string
	index int
	// from spells the steps before this one.
	from string
}

type stepKind uint8

const (
	byName stepKind = iota
	byIndex
	every
)

var (
	stepPattern = regexp.MustCompile(`^(?:\.?\[\s*(\*?|\d+|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")\s*\]|\.([^.\[\]]+))`)
	plainName   = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
	nameEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	nameEscape  = regexp.MustCompile(`(?s)\\(.)`)
)

// memberPath extends a path by a name. Different names give different paths.
func memberPath(parent, name string) string {
	if plainName.MatchString(name) {
		return parent + "." + name
	}
	return parent + "['" + nameEscaper.Replace(name) + "']"
}

// with returns the path with one more step.
func (p *path) with(s step) *path {
	text := p.text + ".*"
	switch s.from = p.text; s.kind {
	case byName:
		text = memberPath(p.text, s.name)
	case byIndex:
		text = p.text + "[" + strconv.Itoa(s.index) + "]"
	}
	return &path{text: text, steps: append(slices.Clip(p.steps), s)}
}

// names returns those of the steps that have one.
func (p *path) names() (names []string) {
	for _, s := range p.steps {
		if s.kind == byName {
			names = append(names, s.name)
		}
	}
	return names
}

// hasIndex reports whether a step names this index. The path may be nil.
func (p *path) hasIndex(index int) bool {
	return p != nil && slices.ContainsFunc(p.steps, func(s step) bool { return s.kind == byIndex && s.index == index })
}

// branchesAbove reports whether one of the first so many steps selects every member or element.
func (p *path) branchesAbove(depth int) bool {
	return slices.ContainsFunc(p.steps[:depth], func(s step) bool { return s.kind == every })
}

// selects reports whether the path makes records of a list's elements.
func (p *path) selects(list *spot) bool {
	if extra := len(p.steps) - list.depth; extra != 0 && (extra != 1 || p.steps[list.depth].kind != every) {
		return false
	}
	return !list.lineage(func(at *spot) bool {
		if at.depth == 0 {
			return false
		}
		s := p.steps[at.depth-1]
		return s.kind == byName && (at.index >= 0 || at.name != s.name) || s.kind == byIndex && at.index != s.index
	})
}

// parsePath also takes a path without its $, and jq's [] for [*].
func parsePath(option setting.Name, text string) (*path, error) {
	whole := strings.TrimSpace(text)
	switch {
	case whole == "." || whole == "$.":
		whole = "$"
	case strings.HasPrefix(whole, ".") || strings.HasPrefix(whole, "["):
		whole = "$" + whole
	case whole != "$" && !strings.HasPrefix(whole, "$.") && !strings.HasPrefix(whole, "$["):
		whole = "$." + whole
	}
	p := &path{text: whole}
	for at := 1; at < len(whole); {
		match := stepPattern.FindStringSubmatch(whole[at:])
		if match == nil {
			return nil, report.Invalid.Errorf("invalid_option", "%s %s cannot be read from %s on",
				option, report.Quote(text), report.Quote(whole[at:])).
				Try("use names, quoted names, indexes and [*], as in $.pages[*]['line items']; filters, slices and .. are not supported")
		}
		s := step{from: whole[:at]}
		switch inner, dotted := match[1], match[2]; {
		case dotted != "" && dotted != "*":
			s.name = dotted
		case inner == "" || inner == "*":
			s.kind = every
		case isDigit(inner[0]):
			s.kind = byIndex
			s.index, _ = strconv.Atoi(inner) // too large an index becomes the largest, and matches nothing
		default:
			s.name = nameEscape.ReplaceAllString(inner[1:len(inner)-1], "$1")
		}
		p.steps, at = append(p.steps, s), at+len(match[0])
	}
	return p, nil
}

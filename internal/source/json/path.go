package json

import (
	"regexp"
	"strconv"
	"strings"

	"lading/internal/report"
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

// parsePath also takes a path without its $, and jq's [] for [*].
func parsePath(text string) (*path, error) {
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
			return nil, report.Invalid.Errorf("invalid_option", "--record-path %s cannot be read from %s on", report.Quote(text), report.Quote(whole[at:])).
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

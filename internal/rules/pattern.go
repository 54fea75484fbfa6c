package rules

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"lading/internal/report"
	"lading/internal/schema"
)

// pattern compiles a Pattern.
func (s subject) pattern(pattern string) (Test, error) {
	if s.Kind != schema.String {
		return nil, s.unsuited(Pattern, schema.String, "text")
	}
	whole, err := parsePattern(pattern)
	if err != nil {
		return nil, &Unsuited{Pattern, err.Error(), schema.String}
	}
	find, err := unmatched(whole)
	if err != nil {
		return nil, &Unsuited{Pattern, err.Error(), schema.String}
	}
	return func(values arrow.Array, refuse func(int, string)) {
		find(values, func(row int) {
			if values.IsValid(row) {
				refuse(row, quote(s.Type, values, row)+" does not match the pattern "+pattern)
			}
		})
	}, nil
}

// unmatched finds the texts that an expression does not match, by an automaton where one can be had.
func unmatched(whole *syntax.Regexp) (finder, error) {
	a := newAutomaton(whole)
	if a == nil {
		general, err := regexp.Compile(whole.String())
		return func(values arrow.Array, found func(int)) {
			findAmong(values, 0, values.Len(), general.Match, found)
		}, err
	}
	const worthATable = 64 << 10 // bytes, below which the table would take longer to make than it saves
	table := sync.OnceValue(func() *byteTable { return newByteTable(a) })
	return func(values arrow.Array, found func(int)) {
		if data, _ := textsOf(values); len(data) < worthATable {
			findAmong(values, 0, values.Len(), a.matches, found)
		} else {
			table().findUnmatched(values, found)
		}
	}, nil
}

// findAmong tries some rows' texts one at a time.
func findAmong(values arrow.Array, from, to int, matches func([]byte) bool, found func(int)) {
	data, offsets := textsOf(values)
	for row := from; row < to; row++ {
		if !matches(data[offsets[row]:offsets[row+1]]) {
			found(row)
		}
	}
}

// parsePattern returns the expression that matches a text only if the pattern matches all of it.
func parsePattern(pattern string) (*syntax.Regexp, error) {
	parsed, err := syntax.Parse(pattern, syntax.Perl) // as typed, so that an error shows the user's text
	if err == nil {
		var widened string
		if widened, err = inAnyScript(pattern); err == nil {
			parsed, err = syntax.Parse(widened, syntax.Perl)
		}
	}
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		err = fmt.Errorf("%s in %s", fault.Code, report.Quote(fault.Expr))
	}
	if err != nil {
		return nil, fmt.Errorf("pattern is not a regular expression that can be used: %w", err)
	}
	anchored := []*syntax.Regexp{{Op: syntax.OpBeginText}, parsed, {Op: syntax.OpEndText}}
	return &syntax.Regexp{Op: syntax.OpConcat, Sub: anchored}, nil
}

// anyScript has the classes that are ASCII in Go's syntax, as Table Schema means them.
var anyScript = map[string]string{`\d`: `\p{Nd}`, `\D`: `\P{Nd}`, `\w`: `[\pL\pM\pN_]`, `\W`: `[^\pL\pM\pN_]`}

// inAnyScript spells out \d and \w in a valid pattern.
func inAnyScript(pattern string) (string, error) {
	var out strings.Builder
	inClass := false
	for rest := pattern; rest != ""; {
		token := nextToken(rest, inClass)
		rest = rest[len(token):]
		switch class := anyScript[token]; {
		case class != "" && inClass:
			token = rangesOf(class)
		case class != "":
			token = class
		case inClass && token == "-" && strings.HasPrefix(rest, "[") && nextToken(rest, true) == "[":
			return "", errors.New("one class cannot be subtracted from another; list what is left")
		case inClass:
			inClass = token != "]"
		default:
			inClass = token[0] == '['
		}
		out.WriteString(token)
	}
	return out.String(), nil
}

// nextToken returns the start of a valid pattern's rest: an escape, quoted text, a named class,
// the opening of a class with any ] that is its first member, or else one byte.
func nextToken(rest string, inClass bool) string {
	through := func(end string) string {
		if i := strings.Index(rest[2:], end); i >= 0 {
			return rest[:2+i+len(end)]
		}
		return rest
	}
	switch {
	case strings.HasPrefix(rest, `\Q`):
		return through(`\E`)
	case rest[0] == '\\':
		return rest[:2]
	case inClass && strings.HasPrefix(rest, "[:") && strings.Contains(rest[2:], ":]"):
		return through(":]")
	case !inClass && strings.HasPrefix(rest, "[]"):
		return "[]"
	case !inClass && strings.HasPrefix(rest, "[^]"):
		return "[^]"
	}
	return rest[:1]
}

// rangesOf spells a class's members as they stand inside another.
func rangesOf(class string) string {
	parsed, _ := syntax.Parse(class, syntax.Perl) // one of anyScript's
	var out strings.Builder
	for i := 0; i < len(parsed.Rune); i += 2 {
		fmt.Fprintf(&out, `\x{%x}-\x{%x}`, parsed.Rune[i], parsed.Rune[i+1])
	}
	return out.String()
}

package mysql

import (
	"slices"
	"strings"

	"lading/internal/sqltext"
)

// token is a word, a quoted name or string without its quotes, or one mark.
type token struct {
	text  string
	quote byte
}

type tokens []token

// tokenize leaves out comments, but not those that the server runs.
func tokenize(text string, escapes bool) (all tokens) {
	dialect := sqltext.MySQL
	if !escapes {
		dialect = sqltext.MySQLNoEscapes
	}
	for _, raw := range dialect.Tokens(text) {
		inner, quote := sqltext.Unquote(raw)
		all = append(all, token{inner, quote})
	}
	return all
}

func (t tokens) first() string {
	if len(t) == 0 {
		return ""
	}
	return t[0].text
}

// starts reports whether the first tokens are these keywords or marks.
func (t tokens) starts(words ...string) bool {
	return len(t) >= len(words) && slices.EqualFunc(t[:len(words)], words, func(t token, word string) bool {
		return t.quote == 0 && strings.EqualFold(t.text, word)
	})
}

func (t tokens) startsAny(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return t.starts(word) })
}

func (t *tokens) take(words ...string) bool {
	found := t.starts(words...)
	if found {
		*t = (*t)[len(words):]
	}
	return found
}

// next takes one token, if there is one.
func (t *tokens) next() string {
	text := t.first()
	*t = (*t)[min(1, len(*t)):]
	return text
}

// after returns what follows the first run of these words.
func (t tokens) after(words ...string) (rest tokens, found bool) {
	for ; len(t) > 0; t = t[1:] {
		if t.take(words...) {
			return t, true
		}
	}
	return nil, false
}

func (t tokens) has(words ...string) bool {
	_, found := t.after(words...)
	return found
}

// split parts the tokens at the commas outside brackets, up to a closing bracket that was not opened.
func (t tokens) split() (parts []tokens) {
	depth, start := 0, 0
	for i := range t {
		switch rest := t[i:]; {
		case rest.starts("("):
			depth++
		case rest.starts(")") && depth == 0:
			return append(parts, t[start:i])
		case rest.starts(")"):
			depth--
		case rest.starts(",") && depth == 0:
			parts, start = append(parts, t[start:i]), i+1
		}
	}
	return append(parts, t[start:])
}

// cascades reports whether a definition has a foreign key that changes the table's own rows.
func (t tokens) cascades() bool {
	return t.has("ON", "DELETE", "CASCADE") || t.has("ON", "UPDATE", "CASCADE") || t.has("ON", "DELETE", "SET") || t.has("ON", "UPDATE", "SET")
}

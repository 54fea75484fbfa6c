// Package sqltext cuts SQL into tokens where an engine's own lexer would, so
// that nothing in a string or a comment is taken for a keyword. It does not parse.
package sqltext

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Dialect is how an engine departs from standard SQL, which is the zero value.
type Dialect struct {
	// postgres has nested comments, $tag$strings$tag$, and E'strings' in which a backslash escapes.
	postgres bool
	// mysql has `names`, # comments, and /*! comments */ that the server runs.
	mysql bool
	// backslashes escape in every string.
	backslashes bool
}

// The dialects. MySQL's is also MariaDB's.
var (
	DuckDB = Dialect{postgres: true}
	Trino  = Dialect{}
	MySQL  = Dialect{mysql: true, backslashes: true}
	// MySQLNoEscapes is MySQL under the SQL mode NO_BACKSLASH_ESCAPES.
	MySQLNoEscapes = Dialect{mysql: true}
)

// Tokens yields each word, quoted text and mark with its offset, and leaves out spaces
// and comments. A quote or comment that never closes is one last token, for the engine to refuse.
func (d Dialect) Tokens(sql string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		running := false // inside a comment that the server runs
		for rest := sql; rest != ""; {
			size := d.gap(rest)
			switch {
			case d.mysql && (strings.HasPrefix(rest, "/*!") || strings.HasPrefix(rest, "/*M!")):
				_, version, _ := strings.Cut(rest, "!")
				size, running = len(rest)-len(strings.TrimLeft(version, "0123456789")), true
			case running && strings.HasPrefix(rest, "*/"):
				size, running = 2, false
			case size == 0:
				size = d.token(rest)
				if !yield(len(sql)-len(rest), rest[:size]) {
					return
				}
			}
			rest = rest[size:]
		}
	}
}

// gap measures the space or whole comment that sql starts with, if any.
func (d Dialect) gap(sql string) int {
	first, size := utf8.DecodeRuneInString(sql)
	dashes := strings.HasPrefix(sql, "--")
	switch {
	case d.isSpace(first):
		return size
	case strings.HasPrefix(sql, "/*"):
		return d.comment(sql)
	case d.mysql && (first == '#' || dashes && (len(sql) == 2 || sql[2] <= ' ')):
		return upTo(sql, "\n")
	case !d.mysql && dashes:
		return upTo(sql, "\r\n")
	}
	return 0
}

func upTo(sql, ends string) int {
	if at := strings.IndexAny(sql, ends); at >= 0 {
		return at
	}
	return len(sql)
}

// comment measures the /* comment */ that sql starts with. It is 0 for one that never closes.
func (d Dialect) comment(sql string) int {
	for at, depth := 2, 1; at+1 < len(sql); at++ {
		switch pair := sql[at : at+2]; {
		case pair == "/*" && d.postgres:
			at, depth = at+1, depth+1
		case pair == "*/" && depth == 1:
			return at + 2
		case pair == "*/":
			at, depth = at+1, depth-1
		}
	}
	return 0
}

// token measures the token that sql starts with.
func (d Dialect) token(sql string) int {
	switch first := sql[0]; {
	case strings.HasPrefix(sql, "/*"):
		return len(sql)
	case first == '\'', first == '"':
		return quoted(sql, d.backslashes)
	case first == '`' && d.mysql:
		return quoted(sql, false)
	case d.postgres && (strings.HasPrefix(sql, "e'") || strings.HasPrefix(sql, "E'")):
		return 1 + quoted(sql[1:], true)
	case d.postgres && first == '$':
		return d.dollars(sql)
	}
	return max(1, span(sql, d.inWord))
}

// quoted measures the text that sql's first byte opens. In it, that mark is doubled.
func quoted(sql string, backslashes bool) int {
	for at, mark := 1, sql[0]; at < len(sql); at++ {
		switch {
		case backslashes && sql[at] == '\\', sql[at] == mark && at+1 < len(sql) && sql[at+1] == mark:
			at++
		case sql[at] == mark:
			return at + 1
		}
	}
	return len(sql)
}

// dollars measures the $tag$string$tag$ that sql starts with, or else its lone $.
func (d Dialect) dollars(sql string) int {
	end := 1 + span(sql[1:], func(r rune) bool { return r != '$' && d.inWord(r) })
	if !strings.HasPrefix(sql[end:], "$") || '0' <= sql[1] && sql[1] <= '9' {
		return 1
	}
	_, after, _ := strings.Cut(sql[end+1:], sql[:end+1])
	return len(sql) - len(after)
}

func span(sql string, in func(rune) bool) int { return len(sql) - len(strings.TrimLeftFunc(sql, in)) }

func (d Dialect) isSpace(r rune) bool { return r <= ' ' || !d.mysql && unicode.IsSpace(r) }

// inWord takes whatever lies past ASCII for a letter, as the engines do.
func (d Dialect) inWord(r rune) bool {
	if r >= utf8.RuneSelf {
		return !d.isSpace(r)
	}
	return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r)
}

// Unquote returns a token without its quotes, and which mark they were. Any other
// token is returned as it is, with the mark 0. Backslashes stay.
func Unquote(token string) (text string, mark byte) {
	if token == "" || !strings.Contains("'\"`", token[:1]) {
		return token, 0
	}
	quote := token[:1]
	return strings.ReplaceAll(strings.TrimSuffix(token[1:], quote), quote+quote, quote), token[0]
}

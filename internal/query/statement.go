package query

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"lading/internal/duck"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/sqltext"
)

// statement is as much as must be known of SQL before DuckDB parses it.
type statement struct {
	// text has no semicolon at its end, and keeps its lines' numbers.
	text string
	// verb is the keyword that says what the statement does, in lower case.
	verb string
	// object is the table that a write names, or a blank for one.
	object string
	// words holds, in lower case, every word that could name a table. Strings
	// count too, because functions such as query_table take names in them.
	words map[string]bool
}

var (
	writingVerbs = []string{"insert", "update", "delete", "merge", "truncate", "create", "alter", "drop", "comment", "copy"}
	readingVerbs = []string{"select", "from", "values", "table", "pivot", "unpivot", "describe", "summarize", "show"}
)

// parseStatement refuses what is plainly not one statement that reads.
func parseStatement(sql string) (*statement, error) {
	if strings.Contains(sql, "\x00") {
		return nil, report.Invalid.Errorf("bad_sql", "the statement has a NUL byte").Try("write it as chr(0)")
	}
	if !utf8.ValidString(sql) {
		return nil, report.Invalid.Errorf("bad_sql", "the statement is not UTF-8 text").Try("save it as UTF-8")
	}
	s := &statement{words: map[string]bool{}}
	var outer []string // the tokens outside parentheses
	start, end, depth, ended := -1, 0, 0, false
	for at, token := range sqltext.DuckDB.Tokens(sql) {
		switch {
		case token == ";":
			ended = start >= 0
			continue
		case ended:
			s.verb, s.object = findVerb(outer), findObject(outer)
			if s.writes() {
				return nil, s.refuseWrite()
			}
			return nil, report.Invalid.Errorf("several_statements", "there is more than one statement").
				Try("send one at a time; WITH name AS (...) names a step of a query")
		case token == "(":
			depth++
		case token == ")":
			depth--
		case depth == 0:
			outer = append(outer, strings.ToLower(token))
		}
		if end = at + len(token); start < 0 {
			start = at
		}
	}
	if start < 0 {
		return nil, report.Invalid.Errorf("bad_sql", "the statement is empty").Try("start with SHOW TABLES")
	}
	s.text, s.verb = strings.Repeat("\n", strings.Count(sql[:start], "\n"))+sql[start:end], findVerb(outer)
	s.object = findObject(outer)
	// After WITH, the verb found may be the name of a step. DuckDB decides those.
	if s.writes() && outer[0] != "with" {
		return nil, s.refuseWrite()
	}
	for word := range wordsOf(s.text) {
		s.words[word] = true
	}
	return s, nil
}

func wordsOf(sql string) iter.Seq[string] {
	return strings.FieldsFuncSeq(strings.ToLower(sql), endsWord)
}

// MayRead reports whether SQL, in any engine's dialect, has a table's name in it.
func MayRead(sql string, table schema.TableName) bool {
	return slices.Contains(slices.Collect(wordsOf(sql)), table.Name)
}

// findVerb looks past EXPLAIN and WITH.
func findVerb(tokens []string) string {
	for i, token := range tokens {
		known := slices.Contains(writingVerbs, token) || slices.Contains(readingVerbs, token)
		if known || i == 0 && token != "with" && token != "explain" {
			return token
		}
	}
	return ""
}

// objectPattern matches the tokens of a write, with a space after each, as far as its table's name.
var objectPattern = regexp.MustCompile(`^(?:insert into|merge into|delete from|update|truncate(?: table)?|` +
	`(?:create|alter|drop) table(?: if(?: not)? exists)?) (?:` + CatalogName + ` \. )?(\S+(?: \. \S+)?) `)

func findObject(tokens []string) string {
	const longestStart = 12
	start := strings.Join(tokens[:min(len(tokens), longestStart)], " ") + " "
	if match := objectPattern.FindStringSubmatch(start); match != nil {
		typed := strings.NewReplacer(" ", "", `"`, "").Replace(match[1])
		if _, err := schema.ParseTableName(typed); err == nil && strings.Count(match[1], `"`)%2 == 0 {
			return typed
		}
	}
	return "TABLE"
}

func (s *statement) writes() bool { return slices.Contains(writingVerbs, s.verb) }

// endsWord is true of what a table's name cannot hold.
func endsWord(r rune) bool { return r != '_' && !unicode.In(r, unicode.L, unicode.M, unicode.Nd) }

// quoteNameAt mends a syntax error at the bare name of a table or namespace
// that SQL takes only in quotes, as in FROM 2024_sales. It reports whether it did.
func (s *statement) quoteNameAt(offset int, tables []schema.TableName) bool {
	if offset < 0 {
		return false
	}
	rest := strings.TrimPrefix(s.text[offset:], ".") // DuckDB reads main.2024 as a name and a number
	word := rest[:strings.IndexFunc(rest+" ", endsWord)]
	name := strings.ToLower(word)
	named := func(table schema.TableName) bool { return table.Name == name || table.Namespace == name }
	if !slices.ContainsFunc(tables, named) || !needsQuotes(name) {
		return false
	}
	s.text = s.text[:len(s.text)-len(rest)] + duck.Ident(name) + rest[len(word):]
	return true
}

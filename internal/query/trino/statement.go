package trino

import (
	"slices"
	"strings"

	"lading/internal/report"
	"lading/internal/sqltext"
)

// statement is one that reads, as far as its words show. Trino's parser is not
// to be had here, so the read-only transaction is what makes sure.
type statement struct {
	// text has no semicolon at its end.
	text string
	// tokens are in lower case, without spaces and comments.
	tokens []string
}

func tokenize(text string) (tokens []string, ends []int) {
	for at, token := range sqltext.Trino.Tokens(text) {
		tokens, ends = append(tokens, strings.ToLower(token)), append(ends, at+len(token))
	}
	return tokens, ends
}

func parseStatement(text string) (*statement, error) {
	tokens, ends := tokenize(text)
	for len(tokens) > 0 && tokens[len(tokens)-1] == ";" {
		tokens = tokens[:len(tokens)-1]
	}
	switch {
	case len(tokens) == 0:
		return nil, report.Invalid.Errorf("bad_sql", "the statement is empty").Try("start with SHOW TABLES")
	case slices.Contains(tokens, ";"):
		return nil, report.Invalid.Errorf("several_statements", "there is more than one statement").
			Try("send one at a time; WITH name AS (...) names a step of a query")
	}
	s := &statement{text[:ends[len(tokens)-1]], tokens}
	verb := s.at(0)
	if verb == "explain" && s.at(1) != "(" { // options in brackets hide the statement that follows
		verb = s.at(1)
	}
	if !slices.Contains([]string{"select", "with", "values", "table", "(", "show", "describe", "desc"}, verb) {
		return nil, report.Invalid.Errorf("read_only", "%s is not available, because SQL here only reads", report.Quote(strings.ToUpper(verb))).
			Try("use SELECT, SHOW, DESCRIBE or EXPLAIN with no options; load rows with %s",
				report.Run("import", "FILE"))
	}
	return s, nil
}

func (s *statement) at(i int) string {
	if i < len(s.tokens) {
		return s.tokens[i]
	}
	return ""
}

// confine refuses a statement that may reach past one catalog. A table function
// may even write, since it can pass SQL on to another database.
func (s *statement) confine(catalog string, allCatalogs func() ([]string, error)) error {
	show := slices.Index(s.tokens[:min(2, len(s.tokens))], "show")
	shows := show == 0 || show == 1 && s.at(0) == "explain"
	if shows && !slices.Contains([]string{"tables", "schemas", "columns", "stats", "functions"}, s.at(show+1)) {
		return notAllowed("SHOW " + strings.ToUpper(s.at(show+1)))
	}
	var suspects []string
	for i, token := range s.tokens {
		switch {
		case token == "table" && s.at(i+1) == "(" && (s.at(i+2) != "sequence" || s.at(i+3) != "("):
			return notAllowed("a table function other than sequence")
		case token == "with" && (s.at(i+1) == "function" || s.at(i+1) == "session") && s.at(i+2) != "as" && s.at(i+2) != "(":
			return notAllowed("WITH " + strings.ToUpper(s.at(i+1)))
		}
		// a.b.c may be a catalog's table, or a member of a column.
		named := s.at(i+1) == "." && s.at(i+3) == "." || shows && i > show+1
		if name, mark := sqltext.Unquote(token); named && mark != '\'' && name != catalog {
			suspects = append(suspects, name)
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	catalogs, err := allCatalogs()
	for _, name := range append(catalogs, "system") {
		if slices.Contains(suspects, name) {
			return notAllowed("the catalog " + name)
		}
	}
	return err
}

func notAllowed(what string) *report.Error {
	return report.Invalid.Errorf("not_allowed", "%s is not available: SQL here reads tables and nothing else", what).Try("start with SHOW TABLES")
}

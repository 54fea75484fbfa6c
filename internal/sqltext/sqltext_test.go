package sqltext

import (
	"strings"
	"testing"
)

var cases = []struct {
	dialect   Dialect
	sql, want string
}{
	{Trino, `SELECT a.b,'it''s;' "x""y"--z` + "\r;", `SELECT|a|.|b|,|'it''s;'|"x""y"|;`},
	{Trino, `a /* /* */ b */`, `a|b|*|/`},
	{Trino, `e'\' ; '`, `e|'\'|;|'`},
	{Trino, "a /*/ b", "a|/*/ b"},
	{Trino, "`a` #b", "`|a|`|#|b"},
	{DuckDB, `a /* /* */ b */ c`, `a|c`},
	{DuckDB, `a /* /* */ b`, `a|/* /* */ b`},
	{DuckDB, `e'\' ; ''' '\' ;`, `e'\' ; '''|'\'|;`},
	{DuckDB, `€e'\';`, `€e|'\'|;`},
	{DuckDB, `$$;$$ $é$ $$; $é$; $1$2 a$$b $`, `$$;$$|$é$ $$; $é$|;|$|1$2|a$$b|$`},
	{DuckDB, `$a$ ;`, `$a$ ;`},
	{DuckDB, "größe\u00a02024_x", "größe|2024_x"},
	{MySQL, "a--b\n-- c\r d\n# e\nf --", "a|-|-|b|f"},
	{MySQL, "DROP /*!40005 TEMPORARY */ /*M! x*/ /* y */ t */", "DROP|TEMPORARY|x|t|*|/"},
	{MySQL, "`a\\` `b``c` 'd\\'e' \"f\\\"\"", "`a\\`|`b``c`|'d\\'e'|\"f\\\"\""},
	{MySQLNoEscapes, `'d\' e`, `'d\'|e`},
	{MySQL, "$a\u00a0b\xe9 c", "$a\u00a0b\xe9|c"},
}

func TestTokens(t *testing.T) {
	t.Parallel()
	for _, c := range cases {
		var tokens []string
		for _, token := range c.dialect.Tokens(c.sql) {
			tokens = append(tokens, token)
		}
		if got := strings.Join(tokens, "|"); got != c.want {
			t.Errorf("%q in %+v: got %q, want %q", c.sql, c.dialect, got, c.want)
		}
	}
}

func TestUnquote(t *testing.T) {
	t.Parallel()
	for token, want := range map[string]string{`"a""b"`: `"a"b`, "`a``'`": "`a`'", `''`: `'`, `'open`: `'open`, `a`: "\x00a"} {
		if text, mark := Unquote(token); string(rune(mark))+text != want {
			t.Errorf("%s: got %q in %q", token, text, mark)
		}
	}
}

func FuzzTokensLieInOrderInTheText(f *testing.F) {
	for _, c := range cases {
		f.Add(c.sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		for _, dialect := range []Dialect{DuckDB, Trino, MySQL, MySQLNoEscapes} {
			end := 0
			for at, token := range dialect.Tokens(sql) {
				if token == "" || at < end || !strings.HasPrefix(sql[at:], token) {
					t.Fatalf("%+v gave %q at %d, after %d", dialect, token, at, end)
				}
				end = at + len(token)
			}
		}
	})
}

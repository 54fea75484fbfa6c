package sandbox

import (
	"slices"
	"strings"

	"lading/internal/sqltext"
)

// The places in a PIVOT statement.
const (
	outsidePivot = iota
	inSource
	inOpenColumn   // one after ON, with no IN so far
	inListedColumn // one that has its IN
)

var pivotClauses = []string{"using", "group", "order", "limit", "offset", "union", "except", "intersect"}

// withPivotValues adds a list of values to each column of a PIVOT that has
// none. DuckDB parses such a PIVOT into several statements, of which it gives
// no tree; with the lists it is one, which has all the same parts.
//
// The result is for checking only. A list goes only where it can split no
// token, so a wrong guess leaves a statement that is refused.
func withPivotValues(sql string) string {
	const values = " IN (0) "
	var out strings.Builder
	copied, places := 0, []int{outsidePivot} // one for each open bracket
	for at, token := range sqltext.DuckDB.Tokens(sql) {
		token = strings.ToLower(token)
		place := &places[len(places)-1]
		endsColumns := slices.Contains(pivotClauses, token) && at > 0 && strings.ContainsRune(" \t\r\n)", rune(sql[at-1]))
		if *place == inOpenColumn && (endsColumns || token == "," || token == ")") {
			out.WriteString(sql[copied:at] + values)
			copied = at
		}
		switch {
		case token == "(" || token == "[" || token == "{":
			places = append(places, outsidePivot)
		case (token == ")" || token == "]" || token == "}") && len(places) > 1:
			places = places[:len(places)-1]
		case token == "pivot" || token == "pivot_wider":
			*place = inSource
		case token == "for" && len(places) > 1 && places[len(places)-2] == inSource:
			places[len(places)-2] = outsidePivot // t PIVOT (... FOR c IN ...) always has its list
		case token == "on" && *place != outsidePivot, token == "," && *place == inListedColumn:
			*place = inOpenColumn
		case token == "in" && *place == inOpenColumn:
			*place = inListedColumn
		case endsColumns && *place != inSource:
			*place = outsidePivot
		}
	}
	if out.WriteString(sql[copied:]); places[0] == inOpenColumn {
		out.WriteString(values)
	}
	return out.String()
}

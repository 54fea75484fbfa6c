package spec

import (
	"slices"
	"strings"

	"lading/internal/recipe"
	"lading/internal/report"
	"lading/internal/setting"
	"lading/internal/source/json"
	"lading/internal/sqltext"
)

// maxSelectBytes is the limit that a server has on any SQL.
const maxSelectBytes = 256 << 10

// queryWords are those of which every query has one.
var queryWords = strings.Fields("select from values table pivot pivot_wider unpivot pivot_longer describe summarize")

// checkReshaping refuses paths and a query that could suit no file. The rest takes the file's columns, and an engine.
func checkReshaping(r *recipe.Recipe) error {
	for _, path := range r.Explode {
		if err := json.CheckArrayPath(path); err != nil {
			return err
		}
	}
	if len(r.Select) > maxSelectBytes {
		return invalid("%s has %d bytes, and the limit is %d", setting.Select, len(r.Select), maxSelectBytes)
	}
	isQuery := r.Select == ""
	for _, token := range sqltext.DuckDB.Tokens(r.Select) {
		isQuery = isQuery || slices.Contains(queryWords, strings.ToLower(token))
	}
	if !isQuery {
		return invalid("%s is %s, and must be a whole query", setting.Select, report.Quote(r.Select)).
			Try("write one that reads file, as in: SELECT id, amount FROM file WHERE amount > 0")
	}
	return nil
}

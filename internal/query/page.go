package query

import (
	"fmt"
	"strconv"
	"strings"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target"
)

// Page is a run of a table's rows.
type Page struct {
	// OrderBy names a column. Without one, a table's rows come as stored, and a view's in the order of its key.
	OrderBy       string
	Descending    bool
	Offset, Limit int64
}

// Of returns the request for this page of a table, which any Engine takes.
func (p Page) Of(table *target.Table) (Request, error) {
	var terms []string
	switch first := table.Columns.Index(p.OrderBy); {
	case p.OrderBy != "" && first < 0:
		return Request{}, report.Invalid.Errorf("invalid_request", "table %s has no column %s",
			table.Name, report.Quote(p.OrderBy))
	case p.OrderBy != "":
		terms = ordering(table.Columns, first, p.Descending)
	case table.Log != nil: // without an order, a view's pages could overlap
		for _, name := range table.Log.Capture().Key {
			terms = append(terms, strconv.Itoa(table.Columns.Index(name)+1))
		}
	}
	sql := "SELECT * FROM " + quotedRef(table.Name)
	if terms != nil {
		sql += " ORDER BY " + strings.Join(terms, ", ")
	}
	// Trino takes OFFSET only before LIMIT. The row past the limit tells whether there are more.
	return Request{SQL: fmt.Sprintf("%s OFFSET %d LIMIT %d", sql, p.Offset, p.Limit+1), Limit: p.Limit}, nil
}

// quotedRef names a table for either engine: Trino reserves other words than DuckDB, and takes only ASCII bare.
func quotedRef(name schema.TableName) string {
	ref := `"` + name.Namespace + `"."` + name.Name + `"` // neither can hold a quote
	if strings.Count(TableRef(name), ".") == 2 {          // a catalog has the namespace's name
		return CatalogName + "." + ref
	}
	return ref
}

// ordering breaks ties by the other columns, so that no row is on two pages or on none.
func ordering(columns schema.Schema, first int, descending bool) []string {
	terms := []string{strconv.Itoa(first + 1)}
	if descending {
		terms[0] += " DESC"
	}
	for i, column := range columns {
		if i != first && !column.Type.Kind.Nested() {
			terms = append(terms, strconv.Itoa(i+1))
		}
	}
	return terms
}

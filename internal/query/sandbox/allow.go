package sandbox

import (
	"errors"
	"slices"
	"strings"

	"lading/internal/duck"
	"lading/internal/query"
	"lading/internal/report"
	"lading/internal/schema"
)

var (
	// tableFunctions make rows from their arguments alone.
	tableFunctions = []string{
		"range", "generate_series", "unnest", "repeat", "repeat_row", "json_each", "json_tree", "pg_timezone_names",
	}
	// refusedFunctions are the scalar ones that change or show the engine's
	// state, or take SQL as text. A test holds the list to DuckDB's catalog.
	refusedFunctions = []string{
		"current_setting", "getvariable", "write_log", "nextval", "currval", "sleep_ms", "pg_sleep", "stats",
		"json_serialize_plan", "json_serialize_sql", "json_deserialize_sql",
		"pg_get_viewdef", "pg_get_constraintdef", "get_block_size", "format_type",
	}
	informationSchema = []string{"schemata", "tables", "columns"}
	listings          = []string{`"tables"`, `"schemas"`, `"databases"`, "__show_tables_expanded"}
	queryNodes        = []string{"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE"}
	// plainRelations read nothing but the relations inside them.
	plainRelations = []string{"EMPTY", "JOIN", "SUBQUERY", "EXPRESSION_LIST", "PIVOT"}
)

// allowList admits a SELECT that reads only a plan's tables.
type allowList struct {
	plan *query.Plan
	// rowsOnly refuses EXPLAIN and the listings of tables too.
	rowsOnly bool
}

func (a allowList) check(session *duck.Session, sql string) error {
	if !a.rowsOnly {
		sql = withoutExplain(sql)
	}
	tree, err := session.Parse(sql)
	if errors.Is(err, duck.ErrNotQuery) {
		if tree, err = session.Parse(withPivotValues(sql)); err != nil {
			err = notAllowed("the statement is not one SELECT").
				Try("use SELECT, DESCRIBE, SUMMARIZE, SHOW TABLES or EXPLAIN; give PIVOT's IN a list of values, not a query")
		}
	}
	if err != nil {
		return err
	}
	return a.walk(tree, nil)
}

// withoutExplain blanks a leading EXPLAIN, so that offsets stay as they were.
func withoutExplain(sql string) string {
	const explain = "explain"
	if rest := strings.TrimLeft(sql, "\n"); len(rest) > len(explain) &&
		strings.EqualFold(rest[:len(explain)], explain) && strings.ContainsRune(" \t\r\n", rune(rest[len(explain)])) {
		return strings.Repeat(" ", len(sql)-len(rest)+len(explain)) + rest[len(explain):]
	}
	return sql
}

// node is an object in DuckDB's syntax tree.
type node map[string]any

func (n node) text(key string) string {
	text, _ := n[key].(string)
	return strings.ToLower(text)
}

func (n node) child(key string) node {
	child, _ := n[key].(map[string]any)
	return child
}

// walk checks all of a tree. Steps are the names that WITH has put in scope.
func (a allowList) walk(tree any, steps []string) error {
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			if err := a.walk(item, steps); err != nil {
				return err
			}
		}
	case map[string]any:
		return a.walkNode(tree, steps)
	}
	return nil
}

func (a allowList) walkNode(n node, steps []string) error {
	// A step sees those before it.
	definitions, _ := n.child("cte_map")["map"].([]any)
	for _, definition := range definitions {
		if err := a.walk(definition, steps); err != nil {
			return err
		}
		entry, _ := definition.(map[string]any)
		steps = append(slices.Clip(steps), node(entry).text("key"))
	}
	if err := a.checkNode(n, steps); err != nil {
		return err
	}
	for key, value := range n {
		scope := steps
		if key == "right" && n["type"] == "RECURSIVE_CTE_NODE" {
			scope = append(slices.Clip(steps), n.text("cte_name"))
		}
		if key != "cte_map" {
			if err := a.walk(value, scope); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a allowList) checkNode(n node, steps []string) error {
	kind, _ := n["type"].(string)
	_, isExpression := n["class"]
	switch name := n.text("function_name"); {
	case slices.Contains(refusedFunctions, name):
		return notAllowed("the function %s is not available", name).Try("use functions that work on values alone")
	case isExpression:
	case strings.HasSuffix(kind, "_NODE") && !slices.Contains(queryNodes, kind):
		return notAllowed("the statement has a part that is not a SELECT").Try("use only SELECT inside WITH")
	}
	var relations []string
	switch kind {
	case "SELECT_NODE":
		relations = []string{"from_table"}
	case "JOIN":
		relations = []string{"left", "right"}
	case "PIVOT":
		relations = []string{"source"}
	}
	for _, key := range relations {
		if err := a.checkRelation(n.child(key), steps); err != nil {
			return err
		}
	}
	return nil
}

func (a allowList) checkRelation(n node, steps []string) error {
	switch kind, _ := n["type"].(string); {
	case slices.Contains(plainRelations, kind):
		return nil
	case kind == "BASE_TABLE":
		return a.checkTable(n, steps)
	case kind == "SHOW_REF" && slices.Contains(listings, n.text("table_name")) && !a.rowsOnly,
		kind == "SHOW_REF" && n.text("table_name") == "":
		return nil
	case kind == "TABLE_FUNCTION":
		if name := n.child("function").text("function_name"); !slices.Contains(tableFunctions, name) {
			return notAllowed("the table function %s is not available", report.Quote(name)).
				Try("read a table, or one of %s", strings.Join(tableFunctions, ", "))
		}
		return nil
	}
	return notAllowed("the statement reads something that is not a table").Try("start with SHOW ALL TABLES")
}

// checkTable matters because DuckDB takes an unknown name for a file's, and has views of its own.
func (a allowList) checkTable(n node, steps []string) error {
	catalog, namespace, name := n.text("catalog_name"), n.text("schema_name"), n.text("table_name")
	table := schema.TableName{Namespace: namespace, Name: name}
	if namespace == "" || namespace == query.CatalogName && catalog == "" {
		table.Namespace = schema.DefaultNamespace
	}
	readable := func(view query.View) bool {
		return view.Fault == nil && (view.Name == table || view.Name == schema.TableName{Namespace: namespace, Name: name})
	}
	switch {
	case catalog != "" && catalog != query.CatalogName:
	case slices.ContainsFunc(a.plan.Views, readable),
		namespace == "information_schema" && slices.Contains(informationSchema, name) && !a.rowsOnly,
		catalog == "" && (namespace == "" || namespace == "recurring") && slices.Contains(steps, name):
		return nil
	case strings.ContainsAny(name, `./\`):
		return notAllowed("%s is not a table", report.Quote(name)).Try("load the file as a table first")
	}
	return a.plan.Missing(strings.TrimLeft(catalog+"."+namespace+"."+name, "."))
}

func notAllowed(format string, args ...any) *report.Error {
	return report.Invalid.Errorf("not_allowed", format+": SQL here reads tables and nothing else", args...)
}

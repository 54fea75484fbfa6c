package postgres

import (
	"context"
	"slices"
	"strings"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/target/remote"
)

// mostNameBytes is where the server would cut a name.
const mostNameBytes = 63

// place is where a table's name leads. Its names are the catalog's, or those that would be made.
type place struct {
	schema, table    string
	hasSchema, taken bool
}

func (p place) relation() string { return quote(p.schema) + "." + quote(p.table) }

// plainName returns what Lading calls a schema or a table, whose own name may need quotes.
func plainName(name string) string {
	if parsed, err := schema.ParseTableName(name); err == nil && !strings.Contains(name, ".") {
		return parsed.Name
	}
	return schema.Tidy(name)
}

// lookUp returns the catalog's name for a wanted one: the very same, or else the only one that has it as
// its plainName. The query gives the names that may be meant, and takes the wanted one as its first parameter.
func (s *session) lookUp(ctx context.Context, query, wanted string, args ...string) (_ string, found bool, _ error) {
	if len(wanted) > mostNameBytes {
		return "", false, report.Invalid.Errorf("name_too_long", "PostgreSQL takes names of up to %d bytes, and %s has %d",
			mostNameBytes, wanted, len(wanted)).Try("choose a shorter one%s", report.Asidef(" with %s", setting.Table))
	}
	var names []string
	// The other names are not read unless they are needed, since there may be very many.
	err := s.decode(ctx, &names, "WITH known AS NOT MATERIALIZED ("+query+") SELECT COALESCE("+
		"(SELECT json_agg(name) FROM known WHERE name = $1), "+
		"(SELECT json_agg(name) FROM known WHERE name !~ '^[a-z0-9_]+$' OR $1 !~ '^[a-z0-9_]+$'))",
		append([]string{wanted}, args...)...)
	names = slices.DeleteFunc(names, func(name string) bool { return plainName(name) != plainName(wanted) })
	switch {
	case err != nil || len(names) == 0:
		return wanted, false, err
	case len(names) > 1:
		return "", false, report.Setup.Errorf("table_unsupported", "the name %s could mean any of %s", wanted,
			strings.Join(names, ", ")).Try("rename all but one with the database's own SQL")
	}
	return names[0], true, nil
}

func (s *session) findSchema(ctx context.Context, namespace string) (name string, found bool, err error) {
	wanted := s.schemaFor(namespace)
	if wanted == "" {
		return "", false, report.Setup.Errorf("no_schema", "the role's search path has no schema that it may use").
			Try("name the table as SCHEMA.TABLE, or have USAGE on a schema granted")
	}
	if name, found, err = s.lookUp(ctx, "SELECT nspname AS name FROM pg_namespace", wanted); found {
		s.schemas.Store(namespace, name)
	}
	return name, found, err
}

func (s *session) find(ctx context.Context, name schema.TableName) (p place, err error) {
	if p.schema, p.hasSchema, err = s.findSchema(ctx, name.Namespace); err != nil {
		return p, err
	}
	p.table, p.taken, err = s.lookUp(ctx, `SELECT relname AS name FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
		AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $2)`, name.Name, p.schema)
	return p, err
}

const tablesQuery = `SELECT json_agg(json_build_object('Schema', nspname, 'Name', relname, 'View', relkind = 'v'))
	FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
	WHERE relkind IN ('r', 'p', 'v') AND NOT relispartition AND has_schema_privilege(n.oid, 'USAGE')
		AND has_table_privilege(c.oid, 'SELECT, INSERT') AND (nspname = $1 OR n.oid IN
			(SELECT relnamespace FROM pg_class l WHERE relname = $2 AND has_table_privilege(l.oid, 'SELECT')))`

// Tables implements remote.Session. A partitioned table is listed without its partitions.
func (s *session) Tables(ctx context.Context) (tables, views []schema.TableName, err error) {
	var home string
	if s.schemaFor(schema.DefaultNamespace) != "" {
		if home, _, err = s.findSchema(ctx, schema.DefaultNamespace); err != nil {
			return nil, nil, err
		}
	}
	var found []struct {
		Schema, Name string
		View         bool
	}
	err = s.decode(ctx, &found, tablesQuery, home, remote.Ledger)
	for _, f := range found {
		name := schema.TableName{Namespace: plainName(f.Schema), Name: plainName(f.Name)}
		if f.Schema == home {
			name.Namespace = schema.DefaultNamespace
		}
		switch {
		case name.Name == "" || name.Namespace == "":
		case f.View:
			views = append(views, name)
		default:
			tables = append(tables, name)
		}
	}
	return tables, views, err
}

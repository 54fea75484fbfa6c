package duckdb

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"lading/internal/demand"
	"lading/internal/duck"
	"lading/internal/schema"
	"lading/internal/target/remote"
)

// relations lists the file's tables and views, with the statements that would make them.
const relations = "(SELECT schema_name, table_name AS name, false AS is_view, sql FROM duckdb_tables() " +
	"WHERE database_name = '" + catalog + "' UNION ALL SELECT schema_name, view_name, true, sql FROM duckdb_views() " +
	"WHERE database_name = '" + catalog + "' AND NOT internal)"

// entry is a table or a view. Its sql is empty where there is none.
type entry struct {
	relation, sql string
	isView        bool
}

// named is the condition that a column has a name in any letter case.
func named(column, name string) string {
	return "lower(" + column + ") = lower(" + duck.Literal(name) + ")"
}

func (s *session) find(ctx context.Context, name schema.TableName) (entry, error) {
	rows, err := s.Query(ctx, fmt.Sprintf("SELECT schema_name, name, is_view, sql FROM %s WHERE %s AND %s "+
		"ORDER BY name <> %s", relations, named("schema_name", s.storedSchema(name.Namespace)),
		named("name", name.Name), duck.Literal(name.Name)))
	if len(rows) == 0 {
		return entry{relation: s.relation(name)}, err
	}
	row := rows[0]
	return entry{qualified(*row[0]) + "." + duck.Ident(*row[1]), *row[3], *row[2] == "true"}, nil
}

// Definition implements remote.Session.
func (s *session) Definition(ctx context.Context, name schema.TableName) (taken bool, view *string, err error) {
	found, err := s.find(ctx, name)
	if found.isView {
		return true, &found.sql, err
	}
	return found.sql != "", nil, err
}

// Tables implements remote.Session, for every schema. Names that Lading cannot spell are left out.
func (s *session) Tables(ctx context.Context) (tables, views []schema.TableName, err error) {
	rows, err := s.Query(ctx, "SELECT schema_name, name, is_view FROM "+relations)
	for _, row := range rows {
		namespace := *row[0]
		if strings.EqualFold(namespace, s.schema) {
			namespace = schema.DefaultNamespace
		}
		switch name, err := schema.ParseTableName(namespace + "." + *row[1]); {
		case err != nil || !strings.EqualFold(s.storedSchema(name.Namespace), *row[0]):
		case *row[2] == "true":
			views = append(views, name)
		default:
			tables = append(tables, name)
		}
	}
	return tables, views, err
}

// Inspect implements remote.Transactional.
func (s *session) Inspect(ctx context.Context, name schema.TableName) (stored remote.Stored, err error) {
	found, err := s.find(ctx, name)
	stored.Relation, stored.Checks = found.relation, func(schema.Type) []demand.Check { return nil }
	inSchema := "database_name = '" + catalog + "' AND " + named("schema_name", s.storedSchema(name.Namespace))
	switch {
	case err != nil:
		return stored, err
	case found.sql == "":
		schemas, err := s.Query(ctx, "SELECT 1 FROM duckdb_schemas() WHERE "+inSchema)
		stored.NoNamespace = len(schemas) == 0
		return stored, err
	}
	if stored.Columns, err = s.columns(ctx, found); err != nil {
		return stored, err
	}
	// Deleting and inserting is much the quicker, but DuckDB deletes no row that another refers to.
	if strings.Contains(found.sql, "PRIMARY KEY") || strings.Contains(found.sql, "UNIQUE") {
		referring, err := s.Query(ctx, "SELECT 1 FROM duckdb_constraints() WHERE "+inSchema+" AND "+
			named("referenced_table", name.Name))
		stored.InPlace = len(referring) > 0
		return stored, err
	}
	return stored, nil
}

func (s *session) columns(ctx context.Context, table entry) ([]remote.Column, error) {
	described, err := s.Query(ctx, `SELECT column_type, "null" = 'NO', "default" FROM (DESCRIBE `+table.relation+")")
	if err != nil {
		return nil, err
	}
	members, err := s.conn.Describe("SELECT * FROM " + table.relation)
	if err != nil {
		return nil, s.failure(ctx, err)
	}
	columns := make([]remote.Column, len(members))
	for i, member := range members {
		sqlType, notNull, hasDefault := *described[i][0], *described[i][1] == "true", described[i][2] != nil
		t, own := typeOf(member.Type)
		computed := strings.Contains(table.sql, "GENERATED ALWAYS") && s.computes(table, member.Name)
		asked := demand.Column{Required: notNull, Defaulted: hasDefault || computed, Computed: computed, Fixed: !own}
		columns[i] = remote.Column{
			Field: schema.Field{Name: member.Name, Type: t}, Demands: demandsOf(member.Type, sqlType, asked),
		}
		if !own {
			columns[i].Cast = sqlType
		}
	}
	return columns, nil
}

// computes reports whether a column is generated. The catalog has no field
// for that, but a statement that fills it does not bind. One that binds is not run, as it is no query.
func (s *session) computes(table entry, column string) bool {
	_, err := s.conn.Describe(fmt.Sprintf("INSERT INTO %s (%s) VALUES (NULL)", table.relation, duck.Ident(column)))
	return !errors.Is(err, duck.ErrNotQuery)
}

package postgres

import (
	"context"
	"slices"
	"strings"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target/remote"
)

// table is what the catalog says of a relation.
type table struct {
	Name, Role, Kind string
	Readable         bool
	// Filtered says that row security applies to the role, and Triggered that a trigger may change new rows.
	Filtered, Triggered bool
	Columns             []column
}

// column is a stored column. Its scalar is its type, or that of its elements, with any domains seen through.
type column struct {
	Name string
	// Declared is its type as written. Base is the same without a domain or a size, to which a cast cuts nothing.
	Declared, Base                string
	Required, Defaulted, Computed bool
	// Domain says that one stands in the way to the scalar, and Checked that it has constraints.
	Domain, Checked bool
	// Element is the type of an array's elements, or 0.
	Element uint32
	scalar
}

// tableQuery follows each column's type through domains and one array, to its end.
const tableQuery = `WITH RECURSIVE rel AS (
		SELECT * FROM pg_class WHERE relname = $2 AND relnamespace = (SELECT oid FROM pg_namespace
			WHERE nspname = $1 OR $1 = 'pg_temp' AND oid = pg_my_temp_schema())
	), chain(number, type, modifier, whole, element, required, defaulted, domain, checked, depth) AS (
		SELECT attnum, atttypid, atttypmod, 0::oid, 0::oid, attnotnull, atthasdef OR attidentity <> '', false, false, 0
		FROM pg_attribute WHERE attrelid = (SELECT oid FROM rel) AND attnum > 0 AND NOT attisdropped
	UNION ALL
		SELECT number, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, GREATEST(typtypmod, modifier),
			CASE typtype WHEN 'd' THEN whole ELSE type END, CASE typtype WHEN 'd' THEN element ELSE typelem END,
			required OR typnotnull AND element = 0, defaulted OR typdefaultbin IS NOT NULL AND element = 0,
			domain OR typtype = 'd', checked OR EXISTS (SELECT FROM pg_constraint WHERE contypid = t.oid)
				OR typnotnull AND element <> 0, depth + 1
		FROM chain JOIN pg_type t ON t.oid = type
		WHERE typtype = 'd' OR element = 0 AND typoutput = 'pg_catalog.array_out'::regproc
	)
	SELECT json_build_object(
		'Name', format('%s.%I', relnamespace::regnamespace, relname), 'Role', quote_ident(current_user), 'Kind', relkind,
		'Readable', has_table_privilege(rel.oid, 'SELECT'), 'Filtered', row_security_active(rel.oid),
		'Triggered', EXISTS (SELECT FROM pg_trigger WHERE tgrelid = rel.oid AND tgtype & 7 = 7 AND tgenabled <> 'D'),
		'Columns', (SELECT json_agg(json_build_object(
				'Name', attname, 'Declared', format_type(atttypid, atttypmod),
				'Base', format_type(COALESCE(NULLIF(whole, 0), type), -1),
				'Required', required, 'Defaulted', defaulted, 'Computed', attgenerated <> '',
				'Domain', domain, 'Checked', checked, 'Element', element::int8,
				'OID', type::int8, 'Modifier', modifier, 'TypeName', typname, 'Enum', typtype = 'e',
				'Labels', (SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = type)
			) ORDER BY number)
			FROM (SELECT DISTINCT ON (number) * FROM chain ORDER BY number, depth DESC) AS ends
			JOIN pg_type t ON t.oid = type JOIN pg_attribute ON attrelid = rel.oid AND attnum = number))
	FROM rel`

func (s *session) describe(ctx context.Context, p place) (t table, err error) {
	err = s.decode(ctx, &t, tableQuery, p.schema, p.table)
	for i := range t.Columns {
		t.Columns[i].server = s.server.Load()
	}
	return t, err
}

// Inspect implements remote.Transactional.
func (s *session) Inspect(ctx context.Context, name schema.TableName) (remote.Stored, error) {
	p, err := s.find(ctx, name)
	if err != nil {
		return remote.Stored{}, err
	}
	s.places[p.relation()] = p
	stored := remote.Stored{
		Relation: p.relation(), NoNamespace: !p.hasSchema, InPlace: true, Checks: s.checksOfNew,
		Inserting: "OVERRIDING SYSTEM VALUE ", // as COPY does
		Narrow:    s.server.Load().Encoding != "UTF8",
	}
	if !p.taken {
		return stored, nil
	}
	t, err := s.describe(ctx, p)
	switch {
	case err != nil:
		return stored, err
	case name.Name == remote.Ledger && t.Kind != "" && !t.Readable:
		return stored, ledgerDenied(t.Role, t.Name)
	}
	for _, c := range t.Columns {
		// A trigger may fill what a load lacks. If it does not, the server refuses the row.
		c.Defaulted = c.Defaulted || c.Required && t.Triggered
		stored.Columns = append(stored.Columns, s.stored(c, t.Filtered))
	}
	return stored, t.check()
}

// stored returns a column as package remote knows it. COPY is not allowed under row security.
func (db *database) stored(c column, filtered bool) remote.Column {
	stored := remote.Column{
		Field: schema.Field{Name: c.Name, Type: c.ladingType()}, Indirect: filtered, Demands: db.demandsOf(c),
	}
	if stored.Type.Kind == schema.Float { // the gate needs the values in all their bits
		stored.Cast = c.Base
	} else {
		stored.Landed = c.Base
	}
	return stored
}

func (t table) check() error {
	names := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		names[i] = c.Name
	}
	switch {
	case t.Kind == "f":
		return report.Setup.Errorf("table_unsupported", "%s is a foreign table, whose rows would not be committed "+
			"together with the record of their load", t.Name).Try("load into the table that it stands for")
	case !slices.Equal(schema.Unique(names), names):
		return report.Setup.Errorf("table_unsupported", "table %s has columns whose names differ only in letter case: %s",
			t.Name, strings.Join(names, ", ")).Try("rename one with the database's own SQL")
	}
	return nil
}

// size is what can be told of a table and its partitions without reading them.
type size struct {
	Bytes, Rows int64
	// Visible says that the role can see every row.
	Visible bool
}

// sizeQuery estimates as the planner does, by the rows that a page had when they were last counted.
const sizeQuery = `WITH RECURSIVE family(oid) AS (
		SELECT $1::regclass::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid)
	SELECT json_build_object('Bytes', sum(bytes),
		'Rows', sum(CASE WHEN relpages > 0 AND reltuples > 0
			THEN reltuples::float8 / relpages * bytes / current_setting('block_size')::int
			ELSE pg_stat_get_live_tuples(oid) END)::int8,
		'Visible', has_table_privilege($1::regclass, 'SELECT') AND NOT row_security_active($1::regclass))
	FROM family JOIN pg_class USING (oid), pg_relation_size(oid) AS bytes`

// Count implements remote.Counter.
func (s *session) Count(ctx context.Context, _ schema.TableName, relation string) (rows int64, exact bool, err error) {
	var found size
	switch err = s.decode(ctx, &found, sizeQuery, relation); {
	case err != nil || !found.Visible && found.Bytes == 0:
		return 0, true, err
	case !found.Visible:
		return max(found.Rows, 1), false, nil
	case found.Bytes <= s.countedBytes:
		err = s.decode(ctx, &rows, "SELECT COUNT(*) FROM "+relation)
		return rows, true, err
	}
	var hasRows bool
	if err = s.decode(ctx, &hasRows, "SELECT to_json(EXISTS (SELECT FROM "+relation+"))"); !hasRows {
		return 0, true, err
	}
	return max(found.Rows, 1), false, err
}

package postgres

import (
	"context"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target/remote"
)

// rights is what the role may do in a schema. Its names are quoted.
type rights struct {
	// name is the schema's, without quotes.
	name           string
	Role, Database string
	// Schema is empty where there is no such schema.
	Schema            string
	Temporary, Create bool
	// HasLedger says that the schema has one, and Records that the role may add to it.
	HasLedger, Records bool
}

const rightsQuery = `SELECT json_build_object(
		'Role', quote_ident(current_user), 'Database', quote_ident(current_database()), 'Schema', quote_ident(nspname),
		'Temporary', has_database_privilege(current_database(), 'TEMPORARY'),
		'Create', has_schema_privilege(n.oid, 'CREATE'),
		'HasLedger', c.oid IS NOT NULL, 'Records', has_table_privilege(c.oid, 'INSERT'))
	FROM (SELECT) AS one LEFT JOIN pg_namespace n ON nspname = $1
	LEFT JOIN pg_class c ON relnamespace = n.oid AND relname = $2`

func (s *session) rightsIn(ctx context.Context, namespace string) (r rights, err error) {
	r.name, _, err = s.findSchema(ctx, namespace)
	if err == nil {
		err = s.decode(ctx, &r, rightsQuery, r.name, remote.Ledger)
	}
	return r, err
}

// checkRights refuses at its start a change that could not be recorded at its end.
func (s *session) checkRights(ctx context.Context, table schema.TableName) error {
	r, err := s.rightsIn(ctx, table.Namespace)
	switch ledger := r.Schema + "." + remote.Ledger; {
	case err != nil || r.Schema == "":
		return err
	case r.HasLedger && !r.Records:
		return ledgerDenied(r.Role, ledger)
	case !r.HasLedger && !r.Create:
		return report.Denied.Errorf(codeDenied, "loads are recorded in the table %s, which role %s may not make",
			ledger, r.Role).Try("have the schema's owner run: GRANT CREATE ON SCHEMA %s TO %s; "+
			"or, to load only into tables that are there: CREATE TABLE %s (table_name text, seq bigint, load_id text, "+
			"source_bytes bigint, details text, PRIMARY KEY (table_name, seq)); "+
			"GRANT SELECT, INSERT, UPDATE ON %[3]s TO %[2]s",
			r.Schema, r.Role, ledger)
	}
	return nil
}

func ledgerDenied(role, ledger string) error {
	return report.Denied.Errorf(codeDenied, "loads are recorded in the table %s, which role %s may not use", ledger, role).
		Try("have its owner run: GRANT SELECT, INSERT, UPDATE ON %s TO %s", ledger, role)
}

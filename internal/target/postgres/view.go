package postgres

import (
	"context"
	"slices"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target/remote"
)

// Definition implements remote.Session.
func (s *session) Definition(ctx context.Context, name schema.TableName) (taken bool, view *string, err error) {
	p, err := s.find(ctx, name)
	if err == nil && p.taken {
		err = s.decode(ctx, &view, "SELECT to_json(pg_get_viewdef($1::regclass))", p.relation())
	}
	return p.taken, view, err
}

// grantsQuery gives the statements that would grant again what others may do with a relation.
const grantsQuery = `SELECT json_agg(format('GRANT %s ON %s TO %s%s', privilege_type, $1::text,
		CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
		CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END))
	FROM pg_class, aclexplode(relacl) WHERE oid = $1::text::regclass`

// Replace implements remote.Session. A view that only gains columns stays, and so do those that rest on it.
func (s *session) Replace(ctx context.Context, view remote.Replacement) error {
	p, err := s.find(ctx, view.Name)
	if err != nil {
		return err
	}
	create := "CREATE OR REPLACE VIEW " + p.relation() + " AS " + view.Query
	if !p.taken {
		return s.execAll(ctx, append(slices.Clone(view.Meanwhile), create)...)
	}
	if view.Meanwhile == nil {
		if err := s.execAll(ctx, "SAVEPOINT lading", create); !report.HasCode(err, codeRefused) {
			return err
		}
		if err := s.execAll(ctx, "ROLLBACK TO lading"); err != nil {
			return err
		}
	}
	var grants []string
	if err := s.decode(ctx, &grants, grantsQuery, p.relation()); err != nil {
		return err
	}
	drop := "DROP VIEW " + p.relation()
	return s.execAll(ctx, slices.Concat([]string{drop}, view.Meanwhile, []string{create}, grants)...)
}

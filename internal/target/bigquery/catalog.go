package bigquery

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	bq "cloud.google.com/go/bigquery"
	"cloud.google.com/go/iam"
	"google.golang.org/api/iterator"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target/remote"
)

func (s *session) handle(name schema.TableName) *bq.Table {
	return s.client.Dataset(s.datasetOf(name.Namespace)).Table(name.Name)
}

// metadata is nil where nothing has the name.
func (s *session) metadata(ctx context.Context, name schema.TableName) (*bq.TableMetadata, error) {
	if s.dryRun != nil {
		return nil, ctx.Err()
	}
	found, err := call(ctx, s.project, s.patience, func(ctx context.Context) (*bq.TableMetadata, error) { return s.handle(name).Metadata(ctx) })
	if err != nil && statusOf(err) != http.StatusNotFound {
		return nil, failure(ctx, "describe the table "+name.String(), err)
	}
	return found, nil
}

// Columns implements remote.Session.
func (s *session) Columns(ctx context.Context, table schema.TableName) (columns schema.Schema, err error) {
	found, err := s.metadata(ctx, table)
	if found == nil {
		return nil, err
	}
	unsupported := func(format string, args ...any) *report.Error {
		return report.Setup.Errorf("table_unsupported", "table %s %s", table, fmt.Sprintf(format, args...))
	}
	if len(found.Schema) == 0 {
		return nil, unsupported("has no columns").Try("drop it, or load into a new table")
	}
	for _, field := range found.Schema {
		t, known := parseType(field)
		switch {
		case !known:
			return nil, unsupported("has the column %s %s, which Lading cannot fill unchanged", field.Name, field.Type).
				Try("load into a new table, or give this one the types that Lading makes")
		case field.Repeated && s.jsonLists:
			return nil, unsupported("keeps the column %s as an ARRAY, and the config asks for JSON", field.Name).
				Try("remove `lists: json` from the config file, or load into a new table")
		}
		columns = append(columns, schema.Field{Name: field.Name, Type: t})
	}
	return columns, nil
}

// Definition implements remote.Session.
func (s *session) Definition(ctx context.Context, name schema.TableName) (taken bool, view *string, err error) {
	found, err := s.metadata(ctx, name)
	if found == nil || found.Type != bq.ViewTable {
		return found != nil, nil, err
	}
	return true, &found.ViewQuery, nil
}

// Tables implements remote.Session.
func (s *session) Tables(ctx context.Context) (tables, views []schema.TableName, err error) {
	namespaces, err := s.namespaces(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, namespace := range namespaces {
		rows, err := s.Query(ctx, "SELECT table_name, table_type FROM "+s.Namespace(namespace)+".INFORMATION_SCHEMA.TABLES")
		if err != nil {
			return nil, nil, err
		}
		for _, row := range rows {
			// Those under names that Lading cannot spell are left out, and so landing tables are.
			switch name, err := schema.ParseTableName(namespace + "." + *row[0]); {
			case err != nil || name.Name != *row[0]:
			case *row[1] == "BASE TABLE":
				tables = append(tables, name)
			case *row[1] == "VIEW":
				views = append(views, name)
			}
		}
	}
	return tables, views, nil
}

// namespaces returns the default one, and the datasets in its location that have a ledger which the account may see.
func (s *session) namespaces(ctx context.Context) ([]string, error) {
	if s.dryRun != nil {
		return []string{schema.DefaultNamespace}, nil
	}
	namespaces, err := call(ctx, s.project, s.patience, func(ctx context.Context) ([]string, error) {
		found := []string{schema.DefaultNamespace}
		for datasets := s.client.Datasets(ctx); ; {
			dataset, err := datasets.Next()
			if errors.Is(err, iterator.Done) {
				return found, nil
			} else if err != nil {
				return nil, err
			}
			id := dataset.DatasetID
			if id == s.dataset || id == schema.DefaultNamespace || id != strings.ToLower(id) {
				continue
			}
			ledger, err := dataset.Table(remote.Ledger).Metadata(ctx)
			if err == nil && ledger.Location == s.location {
				found = append(found, id)
			} else if err != nil && statusOf(err) != http.StatusNotFound && statusOf(err) != http.StatusForbidden {
				return nil, err
			}
		}
	})
	if err != nil {
		return nil, failure(ctx, "list the datasets", err)
	}
	return namespaces, nil
}

// Replace implements remote.Session. BigQuery does not say that CREATE OR REPLACE keeps a
// table's own grants, so any that it drops are put back.
func (s *session) Replace(ctx context.Context, r remote.Replacement) error {
	statement := fmt.Sprintf("CREATE OR REPLACE TABLE %s (%s) AS %s", s.table(r.Name), r.Columns, r.Query)
	if r.Columns == "" {
		statement = fmt.Sprintf("CREATE OR REPLACE VIEW %s AS %s", s.table(r.Name), r.Query)
	}
	if s.dryRun != nil {
		_, err := s.Query(ctx, statement)
		return err
	}
	grants := s.handle(r.Name).IAM()
	before, err := call(ctx, s.project, s.patience, grants.Policy)
	if err != nil && statusOf(err) != http.StatusNotFound {
		return failure(ctx, "show the grants of "+r.Name.String(), err)
	}
	// The statement may have taken effect even if it gives an error.
	_, replaced := s.Query(ctx, statement)
	if before == nil || len(before.Roles()) == 0 {
		return replaced
	}
	if _, err := call(context.WithoutCancel(ctx), s.project, s.patience, func(ctx context.Context) (any, error) { return nil, regrant(ctx, grants, before) }); err != nil {
		return errors.Join(report.Setup.Errorf("grants_lost", "%s may have lost its grants when it was replaced: %s", s.table(r.Name), describe(err)).
			Try("check that it grants %s", spellGrants(before)), replaced)
	}
	return replaced
}

func regrant(ctx context.Context, grants *iam.Handle, before *iam.Policy) error {
	now, err := grants.Policy(ctx)
	if err != nil {
		return err
	}
	whole := true
	for _, role := range before.Roles() {
		for _, member := range before.Members(role) {
			if !now.HasRole(member, role) {
				now.Add(member, role)
				whole = false
			}
		}
	}
	if whole {
		return nil
	}
	return grants.SetPolicy(ctx, now)
}

func spellGrants(policy *iam.Policy) string {
	var grants []string
	for _, role := range slices.Sorted(slices.Values(policy.Roles())) {
		grants = append(grants, fmt.Sprintf("%s to %s", role, strings.Join(policy.Members(role), ", ")))
	}
	return strings.Join(grants, "; ")
}

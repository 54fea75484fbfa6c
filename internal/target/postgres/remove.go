package postgres

import (
	"context"
	"strings"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
)

// reach is what a DELETE from a table may do besides deleting the rows that it names.
type reach struct {
	// Filtered says that row security hides rows from it, and Guarded that a trigger or a rule may keep some.
	Filtered, Guarded bool
	// Followers are the foreign keys that delete or change the rows which refer to deleted ones.
	Followers []struct {
		Constraint, Table string
		// Own says that the rows are the same table's. Changed counts those that the session has changed so far.
		Own     bool
		Changed int64
	}
}

const reachQuery = `SELECT json_build_object('Filtered', row_security_active($1::regclass),
	'Guarded', EXISTS (SELECT FROM pg_rewrite WHERE ev_class = $1::regclass AND ev_type = '4')
		OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = $1::regclass AND tgtype & 11 = 11),
	'Followers', (SELECT json_agg(json_build_object('Constraint', conname, 'Table', conrelid::regclass,
			'Own', COALESCE(pg_partition_root(conrelid)::oid, conrelid) = confrelid,
			'Changed', pg_stat_get_xact_tuples_deleted(conrelid) + pg_stat_get_xact_tuples_updated(conrelid)) ORDER BY oid)
		FROM pg_constraint WHERE contype = 'f' AND confrelid = $1::regclass AND confdeltype IN ('c', 'n', 'd')))`

// Remove implements remote.Remover.
func (s *session) Remove(ctx context.Context, name schema.TableName, statement string) (rows int64, err error) {
	var before, after reach
	var due int64
	p, err := s.find(ctx, name)
	if err == nil {
		err = s.decode(ctx, &before, reachQuery, p.relation())
	}
	if err == nil && before.Filtered {
		return 0, report.Denied.Errorf(codeDenied, "row security may hide rows of table %s from this role, "+
			"so they cannot be replaced", name).Try("load as a role that sees them all, or use %s", setting.Mode.Is("merge"))
	}
	if err == nil && before.Guarded {
		err = s.decode(ctx, &due, "SELECT COUNT(*) "+strings.TrimPrefix(statement, "DELETE "))
	}
	if err == nil {
		rows, err = s.Exec(ctx, statement)
	}
	if err == nil && before.Followers != nil {
		err = s.decode(ctx, &after, reachQuery, p.relation())
	}
	if err != nil {
		return 0, err
	}
	if rows < due {
		return 0, report.Conflict.Errorf("rows_kept", "a trigger or a rule kept %s of table %s that the load replaces, "+
			"so nothing was loaded", report.Count(due-rows, "row"), name).Try("use %s", setting.Mode.Is("merge"))
	}
	for i, f := range after.Followers[:min(len(after.Followers), len(before.Followers))] {
		changed := f.Changed - before.Followers[i].Changed
		if f.Own {
			changed -= rows
		}
		if changed > 0 {
			return 0, report.Conflict.Errorf("rows_referred_to", "deleting the rows of table %s would delete or change %s "+
				"of %s, by its foreign key %s, so nothing was loaded", name, report.Count(changed, "row"), f.Table, f.Constraint).
				Try("use %s with %s, which updates rows in place, or delete those rows first",
					setting.Mode.Is("merge"), setting.Key)
		}
	}
	return rows, nil
}

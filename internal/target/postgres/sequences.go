package postgres

import (
	"context"
	"fmt"

	"lading/internal/report"
	"lading/internal/schema"
)

// sequencesQuery finds the rising sequences of a table's serial and identity columns that the role may read.
const sequencesQuery = `SELECT json_agg(json_build_object('Column', attname, 'Name', seqrelid::regclass,
		'Last', COALESCE(pg_sequence_last_value(seqrelid), seqstart - 1)) ORDER BY attnum)
	FROM pg_depend JOIN pg_sequence ON seqrelid = objid JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
	WHERE classid = 'pg_class'::regclass AND refclassid = classid AND refobjid = $1::regclass AND seqincrement > 0
		AND has_sequence_privilege(seqrelid, 'SELECT, USAGE') AND has_table_privilege(refobjid, 'SELECT')`

// Advise implements remote.Adviser. A sequence is not moved, since no rollback would move it back.
func (s *session) Advise(ctx context.Context, relation string, given schema.Schema) (notes []report.Note, err error) {
	var sequences []struct {
		Column, Name string
		Last         int64
	}
	if err := s.decode(ctx, &sequences, sequencesQuery, relation); err != nil {
		return nil, err
	}
	for _, sequence := range sequences {
		var greatest *int64
		if i := given.Index(sequence.Column); i >= 0 && given[i].Type.Kind == schema.Integer {
			err = s.decode(ctx, &greatest, fmt.Sprintf("SELECT MAX(%s) FROM %s", quote(sequence.Column), relation))
		}
		if err != nil {
			return nil, err
		}
		if greatest != nil && *greatest > sequence.Last {
			notes = append(notes, report.Infof("sequence_behind", "Column %s has values up to %d, and its sequence is at %d, "+
				"so rows that are numbered later may clash with them. To move it on, run: SELECT setval(%s, %[2]d)",
				sequence.Column, *greatest, sequence.Last, s.Literal(sequence.Name)).At(sequence.Column, 0))
		}
	}
	return notes, nil
}

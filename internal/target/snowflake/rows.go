package snowflake

import (
	"context"
	"iter"
)

// Rows implements remote.Session.
func (s *session) Rows(ctx context.Context, query string) iter.Seq2[[]*string, error] {
	return func(yield func([]*string, error) bool) {
		if s.conn == nil {
			return
		}
		if err := s.fetch(ctx, query, func(row []*string) bool { return yield(row, nil) }); err != nil {
			yield(nil, s.failure(ctx, query, err))
		}
	}
}

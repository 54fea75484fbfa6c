package tables

import (
	"context"

	"github.com/google/uuid"

	"lading/internal/publish"
	"lading/internal/schema"
	"lading/internal/target"
)

// ShowState makes the view of a log's current rows, where the target stores one. Others work it out as they read.
func (s *Service) ShowState(ctx context.Context, log *target.Table, capture target.Capture) error {
	if s.can.Capturer == nil {
		return nil
	}
	return s.can.Capturer.ShowState(ctx, log, capture)
}

// Materialize brings the table of a log's current rows up to the log.
func (s *Service) Materialize(ctx context.Context, log *target.Table, actor string) error {
	if s.can.Materializer == nil {
		return s.Unsupported("materializing")
	}
	name, _ := target.StateName(log.Name)
	return publish.Retry(ctx, name, func() error {
		return s.can.Materializer.Materialize(ctx, log, target.Entry{ID: uuid.NewString(), Actor: actor})
	})
}

// Tidy joins a table's small files, and collects its old versions unless the policy is nil.
// It does nothing where the target looks after its tables itself.
func (s *Service) Tidy(ctx context.Context, name schema.TableName, actor string, policy *target.Retention) error {
	if s.can.Tidier == nil {
		return nil
	}
	err := s.can.Tidier.Compact(ctx, name, target.Entry{ID: uuid.NewString(), Actor: actor})
	if err != nil || policy == nil {
		return err
	}
	return s.can.Tidier.CollectTable(ctx, name, *policy)
}

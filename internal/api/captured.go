package api

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/tables"
	"lading/internal/target"
)

// A captured table may be a view, whose rows take a query over its whole log
// to work out. So the routes count them only where the count is asked for,
// and bound how many such queries run in the server's own process.

func (s *Server) tables() *tables.Service { return tables.New(s.Loader.Target, s.Target) }

// outline describes a table, with 0 for the Rows of a view.
func (s *Server) outline(ctx context.Context, name schema.TableName) (*target.Table, error) {
	if m, hasViews := s.Loader.Target.(target.Materializer); hasViews {
		return m.Outline(ctx, name)
	}
	return s.Loader.Target.Describe(ctx, name)
}

// table outlines a table that must exist.
func (s *Server) table(ctx context.Context, in Named) (*target.Table, error) {
	name, err := parseTable(in.Name)
	if err != nil {
		return nil, err
	}
	if table, err := s.outline(ctx, name); err != nil || table.Exists() {
		return table, err
	}
	return s.tables().Existing(ctx, name)
}

// counted completes an outline. The target remembers a view's count, so those who wait here mostly find it done.
func (s *Server) counted(ctx context.Context, table *target.Table) (*target.Table, error) {
	if table.Log == nil {
		return table, nil
	}
	release, err := s.viewCounts.take(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	return s.Loader.Target.Describe(ctx, table.Name)
}

// scan yields a table's rows, and a view's once it has a turn.
func (s *Server) scan(ctx context.Context, scanner target.Alterer, table *target.Table) batches {
	if table.Log == nil {
		return scanner.Scan(ctx, table)
	}
	return func(yield func(arrow.RecordBatch, error) bool) {
		release, err := s.viewScans.take(ctx)
		if err != nil {
			yield(nil, err)
			return
		}
		defer release()
		scanner.Scan(ctx, table)(yield)
	}
}

// changeLogOf names the log that a captured table follows from, or is. It is empty for any other table.
func changeLogOf(table *target.Table) string {
	switch {
	case table.CheckUncaptured() == nil:
		return ""
	case table.IsLog():
		return table.Name.String()
	}
	return target.LogName(table.Name).String()
}

// keyOrdering gives a view's rows an order, without which its pages could overlap.
func keyOrdering(view *target.Table) string {
	return strings.Join(each(view.Log.Capture().Key, func(name string) string { return fmt.Sprint(view.Columns.Index(name) + 1) }), ", ")
}

func unseenView(view *target.Table) error {
	return report.Unsupported.Errorf("unsupported", "%s is a view of its change log, which the server's query engine cannot see", view.Name).
		Try("download it, or give its export materialize: true")
}

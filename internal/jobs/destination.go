package jobs

import (
	"context"
	"errors"
	"fmt"

	"lading/internal/connections"
	"lading/internal/load"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/spec"
	"lading/internal/state"
	"lading/internal/target"
)

// destination is where an Import sends an upload.
type destination struct {
	table *target.Table
	// connectionID is empty where the table has no connection.
	connectionID string
	// refusal, unless nil, is why the upload may not go there.
	refusal error
}

func (s *Service) destinationOf(ctx context.Context, u *state.Upload, i Import) (d destination, err error) {
	if i.ConnectionID != "" {
		c, err := s.Connections.Get(ctx, i.ConnectionID)
		if err != nil {
			return d, err
		}
		d.connectionID, d.refusal = c.ID, connections.CheckActive(c)
		if d.refusal == nil && i.Mode == target.Replace {
			d.refusal = connections.CheckFormat(c, u)
		}
		if i.Table != (schema.TableName{}) && i.Table.String() != c.Table {
			return d, report.Invalid.Errorf("invalid_request", "the connection's table is %s, not %s", c.Table, i.Table).
				Try("leave out either %s or the connection", setting.Table)
		}
		if i.Table, err = schema.ParseTableName(c.Table); err != nil {
			return d, err
		}
	}
	if d.table, err = s.Tables.Outline(ctx, i.Table); err != nil {
		return d, err
	}
	if d.refusal == nil {
		d.refusal = s.refusal(ctx, d.table, i)
	}
	if d.connectionID == "" && d.table.Exists() {
		c, err := s.State.ConnectionOf(ctx, i.Table.String())
		if c == nil {
			return d, err
		}
		d.connectionID = c.ID
	}
	return d, nil
}

// refusal says why a table takes no such load, whatever the file holds.
func (s *Service) refusal(ctx context.Context, table *target.Table, i Import) error {
	if refusal := load.CheckTable(i.Mode, table); report.HasCode(refusal, "table_exists") {
		taken, err := s.TakenNames(ctx)
		if err != nil {
			return err
		}
		exists := report.From(refusal)
		exists.Cause = &state.NameTakenError{Suggestion: taken.Free(table.Name)}
		return exists
	} else if refusal != nil {
		return refusal
	}
	err := i.Check()
	if errors.Is(err, spec.ErrKey) {
		return report.From(err).Try("give both, or neither")
	}
	return err
}

// TakenNames is the set of the tables' names.
type TakenNames map[schema.TableName]bool

// TakenNames lists the tables.
func (s *Service) TakenNames(ctx context.Context) (TakenNames, error) {
	names, err := s.Tables.Names(ctx)
	taken := TakenNames{}
	for _, name := range names {
		taken[name] = true
	}
	return taken, err
}

// Free returns the wanted name without its namespace, numbered if a table there has it.
func (taken TakenNames) Free(wanted schema.TableName) string {
	name := wanted
	for n := 2; taken[name]; n++ {
		name.Name = fmt.Sprintf("%s_%d", wanted.Name, n)
	}
	return name.Name
}

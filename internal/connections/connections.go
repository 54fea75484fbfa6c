// Package connections keeps each table's tie to the file that made it, or last
// replaced it. The command line may undo or drop without the server's knowing,
// so a connection is brought into line with its table's history when it is read.
package connections

import (
	"cmp"
	"context"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/state"
	"lading/internal/tables"
)

// Service works on the connections of one warehouse. It is safe for concurrent use.
type Service struct {
	State  *state.DB
	Tables *tables.Service
}

// Get returns a connection as its table now has it.
func (s *Service) Get(ctx context.Context, id string) (*state.Connection, error) {
	c, err := s.State.Connection(ctx, id)
	if err != nil || c.Status != state.Active {
		return c, err
	}
	history, err := s.history(ctx, c)
	if err != nil {
		return nil, err
	}
	switch held := history.Held(); {
	case len(history) == 0 || history[0].ID != c.FirstLoad:
		err = s.State.Archive(ctx, c, "")
	case len(held) > 0:
		err = s.restOn(ctx, c, held[0])
	}
	if err != nil {
		return nil, err
	}
	return s.State.Connection(ctx, id)
}

func (s *Service) history(ctx context.Context, c *state.Connection) (tables.History, error) {
	name, err := schema.ParseTableName(c.Table)
	if err != nil {
		return nil, err
	}
	table, err := s.Tables.Outline(ctx, name)
	if err != nil {
		return nil, err
	}
	return s.Tables.History(ctx, table)
}

// restOn makes the file of a load the connection's original, if the server has that file.
func (s *Service) restOn(ctx context.Context, c *state.Connection, base tables.Change) error {
	job, err := s.State.Job(ctx, base.ID)
	var u *state.Upload
	if err == nil {
		u, err = s.State.Upload(ctx, job.UploadID)
	}
	switch {
	case report.HasCode(err, "no_such_job") || report.HasCode(err, "no_such_file"):
		return nil
	case err != nil || u.ID == c.UploadID:
		return err
	case base.ID == c.FirstLoad:
		return s.State.SetOriginal(ctx, c.ID, u, time.Time{})
	}
	return s.State.SetOriginal(ctx, c.ID, u, base.Time)
}

// Of returns a table's active connection, or nil.
func (s *Service) Of(ctx context.Context, table schema.TableName) (*state.Connection, error) {
	c, err := s.State.ConnectionOf(ctx, table.String())
	if c == nil {
		return nil, err
	}
	if c, err = s.Get(ctx, c.ID); err != nil || c.Status != state.Active {
		return nil, err
	}
	return c, nil
}

// List returns them all, oldest first, having archived those whose tables are gone.
func (s *Service) List(ctx context.Context) ([]state.Connection, error) {
	connections, err := s.State.Connections(ctx) // first, since a table is made before its connection
	if err != nil {
		return nil, err
	}
	names, err := s.Tables.Names(ctx)
	if err != nil {
		return nil, err
	}
	exists := map[string]bool{}
	for _, name := range names {
		exists[name.String()] = true
	}
	for i, c := range connections {
		if c.Status == state.Active && !exists[c.Table] {
			current, err := s.Get(ctx, c.ID)
			if err != nil {
				return nil, err
			}
			connections[i] = *current
		}
	}
	return connections, nil
}

// Edit changes the name unless that is empty, and the description unless that is nil.
func (s *Service) Edit(ctx context.Context, id, name string, description *string) (*state.Connection, error) {
	c, err := s.State.Connection(ctx, id)
	if err != nil {
		return nil, err
	}
	description = cmp.Or(description, &c.Description)
	if err := cmp.Or(CheckActive(c), CheckLabels(name, *description)); err != nil {
		return nil, err
	}
	if err := s.State.Describe(ctx, c.ID, cmp.Or(name, c.Name), *description); err != nil {
		return nil, err
	}
	return s.Get(ctx, id)
}

// Archive stops a connection from taking files, and frees its name. Its table stays.
func (s *Service) Archive(ctx context.Context, id, actor string) (*state.Connection, error) {
	c, err := s.State.Connection(ctx, id)
	if err != nil {
		return nil, err
	}
	if err := s.State.Archive(ctx, c, actor); err != nil {
		return nil, err
	}
	return s.Get(ctx, id)
}

// DropTable drops a table, archives its connection, and discards the files that were loaded into it.
func (s *Service) DropTable(ctx context.Context, r tables.Request) error {
	if err := s.Tables.Drop(ctx, r); err != nil {
		return err
	}
	return s.State.TableDropped(context.WithoutCancel(ctx), r.Table.String(), r.Actor)
}

// CheckActive refuses a connection that takes no more files.
func CheckActive(c *state.Connection) error {
	if c.Status == state.Active {
		return nil
	}
	return report.Conflict.Errorf("connection_not_active", "the connection %s is %s", report.Quote(c.Name), c.Status).
		Try("import the file as a new table")
}

// CheckFormat refuses a file of another type than the one that it would replace.
func CheckFormat(c *state.Connection, u *state.Upload) error {
	// Only a file's name tells JSON Lines from other JSON.
	family := map[string]string{reading.JSONLines: reading.JSON}
	if cmp.Or(family[u.Format], u.Format) == cmp.Or(family[c.FileFormat], c.FileFormat) {
		return nil
	}
	return report.Conflict.Errorf("file_type_mismatch", "the file is %s, and the connection %s takes %s",
		u.Format, report.Quote(c.Name), c.FileFormat).Try("send a %s file, or import this one as a new table", c.FileFormat)
}

// CheckLabels checks a connection's name and description. Either may be empty.
func CheckLabels(name, description string) error {
	const longestName, longestDescription = 200, 4000
	oneLine := name == strings.TrimSpace(name) && !strings.ContainsFunc(name, unicode.IsControl)
	switch {
	case utf8.RuneCountInString(name) > longestName || !oneLine:
		return report.Usage.Errorf("invalid_request",
			"the name must be one line of at most %d characters, with no space at either end", longestName)
	case utf8.RuneCountInString(description) > longestDescription:
		return report.Usage.Errorf("invalid_request", "the description must have at most %d characters", longestDescription)
	}
	return nil
}

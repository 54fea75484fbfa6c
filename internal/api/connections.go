package api

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/state"
	"lading/internal/tables"
	"lading/internal/target"
)

// Connection ties a table to the file that made it, or last replaced it.
type Connection struct {
	ID               string                 `json:"id"`
	Type             string                 `json:"type" enum:"file"`
	Name             string                 `json:"name"`
	Description      string                 `json:"description"`
	Status           state.ConnectionStatus `json:"status" enum:"active,archived"`
	Table            string                 `json:"table"`
	DataSetID        string                 `json:"dataSetId" doc:"The table."`
	FileID           string                 `json:"fileId"`
	OriginalFilename string                 `json:"originalFilename"`
	FileFormat       string                 `json:"fileFormat"`
	ByteSize         int64                  `json:"byteSize"`
	ChecksumSHA256   string                 `json:"checksumSha256"`
	StorageLocation  string                 `json:"storageLocation"`
	UploadedAt       time.Time              `json:"uploadedAt"`
	ReplacedAt       *time.Time             `json:"replacedAt"`
}

// ConnectionList is every connection, oldest first.
type ConnectionList struct {
	Connections []Connection `json:"connections"`
}

// Labels are the parts of a connection that can be edited.
type Labels struct {
	Name        string  `json:"name,omitempty"`
	Description *string `json:"description,omitempty"`
}

// EventList is a page of events, newest first.
type EventList struct {
	Events []state.Event `json:"events"`
}

func (s *Server) connectionOf(c state.Connection) Connection {
	wire := Connection{
		ID: c.ID, Type: "file", Name: c.Name, Description: c.Description, Status: c.Status, Table: c.Table, DataSetID: c.Table,
		FileID: c.UploadID, OriginalFilename: c.FileName, FileFormat: c.FileFormat, ByteSize: c.Bytes, ChecksumSHA256: c.SHA256,
		StorageLocation: s.Uploads.Location(c.UploadID), UploadedAt: c.UploadedAt,
	}
	if !c.ReplacedAt.IsZero() {
		wire.ReplacedAt = &c.ReplacedAt
	}
	return wire
}

// connection returns a connection after bringing it into line with its table,
// which the command line or an undo may have changed.
func (s *Server) connection(ctx context.Context, id string) (*state.Connection, error) {
	c, err := s.State.Connection(ctx, id)
	if err != nil || c.Status != state.Active {
		return c, err
	}
	name, err := parseTable(c.Table)
	if err != nil {
		return nil, err
	}
	table, err := s.Loader.Target.Describe(ctx, name)
	var history []target.Entry
	if err == nil && table.Exists() {
		history, err = s.Loader.Target.History(ctx, table)
	}
	if err != nil {
		return nil, err
	}
	if len(history) == 0 || history[0].ID != c.FirstLoad {
		err = s.State.Archive(ctx, c, "")
	} else if standing := tables.HistoryOf(history).Held(); len(standing) > 0 {
		err = s.restOn(ctx, c, standing[0].Entry)
	}
	if err != nil {
		return nil, err
	}
	return s.State.Connection(ctx, id)
}

// restOn makes the file of a load the connection's original, if the server has that file.
func (s *Server) restOn(ctx context.Context, c *state.Connection, base target.Entry) error {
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

func checkActive(c *state.Connection) error {
	if c.Status == state.Active {
		return nil
	}
	return report.Conflict.Errorf("connection_not_active", "the connection %s is %s", report.Quote(c.Name), c.Status).Try("import the file as a new table")
}

func checkFormat(c *state.Connection, u *state.Upload) error {
	// Only a file's name tells JSON Lines from other JSON.
	family := map[string]string{reading.JSONLines: reading.JSON}
	if cmp.Or(family[u.Format], u.Format) == cmp.Or(family[c.FileFormat], c.FileFormat) {
		return nil
	}
	return report.Conflict.Errorf("file_type_mismatch", "the file is %s, and the connection %s takes %s", u.Format, report.Quote(c.Name), c.FileFormat).
		Try("send a %s file, or import this one as a new table", c.FileFormat)
}

// connections lists them all, having archived those whose tables were dropped on the command line.
func (s *Server) connections(ctx context.Context) ([]state.Connection, error) {
	connections, err := s.State.Connections(ctx) // first, since a table is made before its connection
	if err != nil {
		return nil, err
	}
	tables, err := s.tableNames(ctx)
	if err != nil {
		return nil, err
	}
	for i, c := range connections {
		if c.Status == state.Active && !tables[c.Table] {
			current, err := s.connection(ctx, c.ID)
			if err != nil {
				return nil, err
			}
			connections[i] = *current
		}
	}
	return connections, nil
}

type connectionsInput struct {
	Status state.ConnectionStatus `query:"status" enum:"active,archived"`
}

func (s *Server) listConnections(ctx context.Context, in *connectionsInput) (*reply[ConnectionList], error) {
	connections, err := s.connections(ctx)
	connections = slices.DeleteFunc(connections, func(c state.Connection) bool { return in.Status != "" && c.Status != in.Status })
	return &reply[ConnectionList]{ConnectionList{each(connections, s.connectionOf)}}, err
}

func (s *Server) getConnection(ctx context.Context, in *byID) (*reply[Connection], error) {
	c, err := s.connection(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	return ok(s.connectionOf(*c))
}

type labelsInput struct {
	ID   string `path:"id"`
	Body Labels
}

func (s *Server) editConnection(ctx context.Context, in *labelsInput) (*reply[Connection], error) {
	c, err := s.State.Connection(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	name, description := cmp.Or(in.Body.Name, c.Name), *cmp.Or(in.Body.Description, &c.Description)
	if err := cmp.Or(checkActive(c), checkLabels(in.Body.Name, description)); err != nil {
		return nil, err
	}
	if err := s.State.Describe(ctx, c.ID, name, description); err != nil {
		return nil, err
	}
	return s.getConnection(ctx, &byID{c.ID})
}

func (s *Server) archiveConnection(ctx context.Context, in *byID) (*reply[Connection], error) {
	c, err := s.State.Connection(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	if err := s.State.Archive(ctx, c, actorOf(ctx)); err != nil {
		return nil, err
	}
	return s.getConnection(ctx, in)
}

func (s *Server) downloadOriginal(ctx context.Context, in *byID) (*huma.StreamResponse, error) {
	c, err := s.connection(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	return s.downloadFile(ctx, &byID{c.UploadID})
}

type replaceInput struct {
	ID string `path:"id"`
	Repeatable
	Waiting
}

func (s *Server) replaceFile(ctx context.Context, in *replaceInput) (*located[Job], error) {
	c, err := s.State.Connection(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	if err := checkActive(c); err != nil { // before the body is read
		return nil, s.turnAway(ctx, nil, c.ID, err)
	}
	got, err := s.receive(ctx, in.Repeatable, c.ID)
	if err != nil {
		return nil, err
	}
	return s.start(ctx, got, in.Waiting)
}

func (s *Server) listEvents(ctx context.Context, in *Page) (*reply[EventList], error) {
	events, err := s.State.Events(ctx, "", in.Before, in.Limit)
	return &reply[EventList]{EventList{events}}, err
}

type eventsInput struct {
	ID string `path:"id"`
	Page
}

func (s *Server) connectionEvents(ctx context.Context, in *eventsInput) (*reply[EventList], error) {
	c, err := s.State.Connection(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	events, err := s.State.Events(ctx, c.ID, in.Before, in.Limit)
	return &reply[EventList]{EventList{events}}, err
}

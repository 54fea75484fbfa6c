package api

import (
	"context"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"lading/internal/connections"
	"lading/internal/state"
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

// connectionRoutes serves the connections and the events.
type connectionRoutes struct {
	*connections.Service
	files *fileRoutes
}

func (r *connectionRoutes) connectionOf(c state.Connection) Connection {
	wire := Connection{
		ID: c.ID, Type: "file", Name: c.Name, Description: c.Description, Status: c.Status, Table: c.Table, DataSetID: c.Table,
		FileID: c.UploadID, OriginalFilename: c.FileName, FileFormat: c.FileFormat, ByteSize: c.Bytes, ChecksumSHA256: c.SHA256,
		StorageLocation: r.files.uploads.Location(c.UploadID), UploadedAt: c.UploadedAt,
	}
	if !c.ReplacedAt.IsZero() {
		wire.ReplacedAt = &c.ReplacedAt
	}
	return wire
}

// answer takes what the service returns.
func (r *connectionRoutes) answer(c *state.Connection, err error) (*reply[Connection], error) {
	if err != nil {
		return nil, err
	}
	return ok(r.connectionOf(*c))
}

type connectionsInput struct {
	Status state.ConnectionStatus `query:"status" enum:"active,archived"`
}

func (r *connectionRoutes) list(ctx context.Context, in *connectionsInput) (*reply[ConnectionList], error) {
	all, err := r.List(ctx)
	all = slices.DeleteFunc(all, func(c state.Connection) bool { return in.Status != "" && c.Status != in.Status })
	return &reply[ConnectionList]{ConnectionList{each(all, r.connectionOf)}}, err
}

func (r *connectionRoutes) get(ctx context.Context, in *byID) (*reply[Connection], error) {
	return r.answer(r.Get(ctx, in.ID))
}

type labelsInput struct {
	ID   string `path:"id"`
	Body Labels
}

func (r *connectionRoutes) edit(ctx context.Context, in *labelsInput) (*reply[Connection], error) {
	return r.answer(r.Edit(ctx, in.ID, in.Body.Name, in.Body.Description))
}

func (r *connectionRoutes) archive(ctx context.Context, in *byID) (*reply[Connection], error) {
	return r.answer(r.Archive(ctx, in.ID, actorOf(ctx)))
}

func (r *connectionRoutes) download(ctx context.Context, in *byID) (*huma.StreamResponse, error) {
	c, err := r.Get(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	return r.files.download(ctx, &byID{c.UploadID})
}

type replaceInput struct {
	ID string `path:"id"`
	Importing
}

func (r *connectionRoutes) replace(ctx context.Context, in *replaceInput) (*located[Job], error) {
	c, err := r.State.Connection(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	if err := connections.CheckActive(c); err != nil { // before the body is read
		return nil, r.files.turnAway(ctx, nil, c.ID, err)
	}
	got, err := r.files.receive(ctx, in.Importing, c.ID)
	if err != nil {
		return nil, err
	}
	return r.files.jobs.start(ctx, *got.order, in.Waiting)
}

func (r *connectionRoutes) allEvents(ctx context.Context, in *Page) (*reply[EventList], error) {
	events, err := r.State.Events(ctx, "", in.Before, in.Limit)
	return &reply[EventList]{EventList{events}}, err
}

type eventsInput struct {
	ID string `path:"id"`
	Page
}

func (r *connectionRoutes) events(ctx context.Context, in *eventsInput) (*reply[EventList], error) {
	c, err := r.State.Connection(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	events, err := r.State.Events(ctx, c.ID, in.Before, in.Limit)
	return &reply[EventList]{EventList{events}}, err
}

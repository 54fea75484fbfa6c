package jobs

import (
	"cmp"
	"context"
	"encoding/json"

	"lading/internal/report"
	"lading/internal/state"
	"lading/internal/target"
)

// Order asks for an upload to be imported.
type Order struct {
	Import
	Upload *state.Upload
	// ID is for the job. An order that repeats one gets that job.
	ID    string
	Actor string
	// Settings is the Import in its sender's words. It is saved on the upload, and tells a repeat from another order.
	Settings string
}

// Submit queues a job for the order, unless it has one already. A refusal is recorded as an event.
func (s *Service) Submit(ctx context.Context, o Order) (*state.Job, error) {
	j, err := s.State.Job(ctx, o.ID)
	if !report.HasCode(err, "no_such_job") {
		return j, err
	}
	if o.Upload.Status != state.Uploaded {
		return s.earlierJob(ctx, o)
	}
	event := o.Upload.Event(state.FileUploadRefused, o.Actor)
	d, err := s.destinationOf(ctx, o.Upload, o.Import)
	event.ConnectionID = d.connectionID
	if err == nil {
		event.Table, event.Mode = d.table.Name.String(), string(o.Mode)
		j, err = s.enqueue(ctx, o, d)
	}
	if err != nil {
		s.Refused(ctx, event, err)
	}
	return j, err
}

func (s *Service) enqueue(ctx context.Context, o Order, d destination) (*state.Job, error) {
	o.Table = d.table.Name
	// The version is checked again as the load commits.
	if err := cmp.Or(d.refusal, target.CheckSeen(o.Table, d.table.Version, o.Seen)); err != nil {
		return nil, err
	}
	newName := ""
	if o.Name != "" && (!d.table.Exists() || o.ConnectionID != "") {
		newName = o.Name
		if _, err := s.Connections.List(ctx); err != nil { // which frees the names of tables that have been dropped
			return nil, err
		}
	}
	stored, err := json.Marshal(o.Import)
	if err != nil {
		return nil, err
	}
	j, err := s.queue.Submit(ctx, state.Job{
		ID: o.ID, UploadID: o.Upload.ID, Table: o.Table.String(), Spec: string(stored), Settings: o.Settings,
		Actor: o.Actor, ConnectionID: d.connectionID, Appends: o.Mode == target.Append,
	}, newName)
	if err != nil || j.ID == o.ID {
		return j, err
	}
	return s.ifSame(j, o) // another order for the file came just before this one
}

// earlierJob answers a repeated import. A replace that has itself been replaced
// or undone is refused, since its receipt would pass for the table's present state.
func (s *Service) earlierJob(ctx context.Context, o Order) (*state.Job, error) {
	j, err := s.State.Job(ctx, o.Upload.JobID)
	if report.HasCode(err, "no_such_job") {
		return nil, inUse("has been sent to another warehouse")
	} else if err != nil {
		return nil, err
	}
	if j, err = s.ifSame(j, o); err != nil {
		return nil, err
	}
	if o.Upload.Status == state.Imported && o.ConnectionID != "" && o.Mode == target.Replace {
		c, err := s.Connections.Get(ctx, o.ConnectionID)
		if err != nil {
			return nil, err
		}
		if c.UploadID != o.Upload.ID {
			return nil, inUse("has been imported, and the table has changed since")
		}
	}
	return j, nil
}

// ifSame returns the upload's job only where it does what the order asks.
func (s *Service) ifSame(j *state.Job, o Order) (*state.Job, error) {
	earlier, err := s.importOf(j)
	switch {
	case err != nil:
		return nil, err
	case j.Settings != o.Settings:
		return nil, inUse("has been sent to table " + j.Table + " already, with other settings")
	case o.Seen != "" && o.Seen != earlier.Seen:
		return nil, inUse("has been sent to table " + j.Table + " already")
	}
	return j, nil
}

func inUse(how string) error {
	return report.Conflict.Errorf("file_in_use", "the file %s", how).Try("upload it again")
}

// Refused records the event of a file that was turned away, even once ctx has ended.
func (s *Service) Refused(ctx context.Context, event state.Event, reason error) {
	event.Type = state.FileUploadRefused
	event.Code, event.Message = s.Explain(reason)
	if err := s.State.Record(context.WithoutCancel(ctx), event); err != nil {
		s.Log.Error("cannot record a refusal", "code", event.Code, "error", err)
	}
}

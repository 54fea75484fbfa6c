package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"lading/internal/report"
	"lading/internal/state"
	"lading/internal/target"
)

// Job is an import.
type Job struct {
	ID           string          `json:"id"`
	Status       state.JobStatus `json:"status" enum:"QUEUED,RUNNING,COMPLETED,FAILED,CANCELLED"`
	FileID       string          `json:"fileId"`
	Table        string          `json:"table"`
	Progress     Progress        `json:"progress"`
	Attempts     int             `json:"attempts"`
	CreatedAt    time.Time       `json:"createdAt"`
	FinishedAt   time.Time       `json:"finishedAt,omitzero"`
	ConnectionID string          `json:"connectionId,omitempty"`
	Result
}

// Progress is that of the current pass over the file. Parquet and Excel files show none until they are done.
type Progress struct {
	BytesDone  int64 `json:"bytesDone"`
	BytesTotal int64 `json:"bytesTotal"`
}

// Result is how a job ended.
type Result struct {
	Receipt *Receipt `json:"receipt,omitempty"`
	Error   *Problem `json:"error,omitempty"`
}

func jobOf(j *state.Job) (Job, error) {
	result, err := decode[Result](j.Result)
	if j.Status == state.Completed {
		j.BytesDone = j.BytesTotal
	}
	return Job{j.ID, j.Status, j.UploadID, j.Table, Progress{j.BytesDone, j.BytesTotal}, j.Attempts, j.CreatedAt, j.FinishedAt, j.ConnectionID, result}, err
}

// Waiting is part of the input of each route that starts or cancels a job.
type Waiting struct {
	Seconds int `query:"wait" minimum:"0" maximum:"3600" doc:"How many seconds to wait for the job to end. The default is 5."`
}

// Resolve gives the default. A tag would not do: where a request has a body, huma also puts it in place of a 0.
func (w *Waiting) Resolve(ctx huma.Context) []error {
	if ctx.Query("wait") == "" {
		w.Seconds = 5
	}
	return nil
}

// located is a reply whose status varies.
type located[T any] struct {
	Status   int
	Location string `header:"Location"`
	Body     T
}

type importInput struct {
	ID string `path:"id"`
	Repeatable
	Waiting
	Body *changes
}

func (s *Server) importFile(ctx context.Context, in *importInput) (*located[Job], error) {
	o, err := s.orderStored(ctx, in.ID, *cmp.Or(in.Body, &changes{}), in.Repeatable)
	if err != nil {
		return nil, err
	}
	return s.start(ctx, o, in.Waiting)
}

// order is an upload to import, with the id for its job.
type order struct {
	upload   *state.Upload
	settings Settings
	jobID    string
}

// orderStored makes an order of an earlier upload, with last changes to its settings.
func (s *Server) orderStored(ctx context.Context, fileID string, c changes, key Repeatable) (o order, err error) {
	if o.upload, err = s.wholeUpload(ctx, fileID); err != nil {
		return o, err
	}
	if o.settings, err = s.revise(o.upload.Settings, c); err != nil {
		return o, err
	}
	claim, err := s.claim(ctx, key, fileID+mustJSON(c), state.NewID())
	if err == nil && mustJSON(o.settings) != o.upload.Settings {
		// This fails if the file is on its way to somewhere else.
		err = s.State.SaveSettings(ctx, o.upload.ID, mustJSON(o.settings))
	}
	o.jobID = claim.Resource
	return o, err
}

// start submits an order and waits a while for its job.
func (s *Server) start(ctx context.Context, o order, wait Waiting) (*located[Job], error) {
	j, err := s.submit(ctx, o)
	if err != nil {
		return nil, err
	}
	switch job, err := s.await(ctx, j, wait); {
	case err != nil:
		return nil, err
	case job.Error != nil:
		return nil, job.Error
	case job.Status == state.Completed:
		return &located[Job]{Status: http.StatusOK, Body: job}, nil
	default:
		return &located[Job]{http.StatusAccepted, prefix + "/jobs/" + job.ID, job}, nil
	}
}

// await returns the job once it has ended, or as it is when the wait or the server does.
func (s *Server) await(ctx context.Context, j *state.Job, wait Waiting) (_ Job, err error) {
	deadline := time.Now().Add(time.Duration(wait.Seconds) * time.Second)
	for pause := 10 * time.Millisecond; !j.Ended() && time.Now().Before(deadline) && !s.closing.Load(); pause = min(pause*5/4, 250*time.Millisecond) {
		time.Sleep(pause)
		if j, err = s.State.Job(ctx, j.ID); err != nil {
			return Job{}, err
		}
	}
	return jobOf(j)
}

// submit returns the job that the order has already, or else queues one.
func (s *Server) submit(ctx context.Context, o order) (*state.Job, error) {
	if j, err := s.State.Job(ctx, o.jobID); !report.HasCode(err, "no_such_job") {
		return j, err
	}
	u := o.upload
	if u.Status != state.Uploaded {
		return s.earlierJob(ctx, o)
	}
	event := u.Event(state.FileUploadRefused, actorOf(ctx))
	d, err := s.destinationOf(ctx, u, o.settings)
	if d.connection != nil {
		event.ConnectionID = d.connection.ID
	}
	if err == nil {
		event.Table, event.Mode, err = d.table.Name.String(), string(o.settings.mode()), d.refusal
	}
	newName := ""
	if err == nil && o.settings.Name != "" && (!d.table.Exists() || o.settings.ConnectionID != "") {
		newName = o.settings.Name
		_, err = s.connections(ctx) // which frees the names of tables that have been dropped
	}
	if err == nil {
		var j *state.Job
		wanted := state.Job{
			ID: o.jobID, UploadID: u.ID, Table: event.Table, Settings: mustJSON(o.settings), Actor: event.Actor,
			ConnectionID: event.ConnectionID, Appends: o.settings.mode() == target.Append,
		}
		if j, err = s.queue.Submit(ctx, wanted, newName); err == nil {
			return j, nil
		}
	}
	p := s.recordRefusal(ctx, event, err)
	p.FileID = u.ID
	return nil, p
}

// earlierJob answers a repeated import. A replace that has itself been replaced
// or undone is refused, since its receipt would pass for the table's present state.
func (s *Server) earlierJob(ctx context.Context, o order) (*state.Job, error) {
	if o.upload.Status == state.Imported && o.settings.ConnectionID != "" && o.settings.mode() == target.Replace {
		c, err := s.connection(ctx, o.settings.ConnectionID)
		if err != nil {
			return nil, err
		}
		if c.UploadID != o.upload.ID {
			return nil, report.Conflict.Errorf("file_in_use", "the file has been imported, and the table has changed since").Try("upload it again")
		}
	}
	j, err := s.State.Job(ctx, o.upload.JobID)
	if report.HasCode(err, "no_such_job") {
		err = report.Conflict.Errorf("file_in_use", "the file has been sent to another warehouse").Try("upload it again")
	}
	return j, err
}

// JobList is a page of jobs, newest first.
type JobList struct {
	Jobs []Job `json:"jobs" doc:"Without their receipts."`
}

type jobsInput struct {
	Status state.JobStatus `query:"status" enum:"QUEUED,RUNNING,COMPLETED,FAILED,CANCELLED"`
	Page
}

func (s *Server) listJobs(ctx context.Context, in *jobsInput) (*reply[JobList], error) {
	found, err := s.State.Jobs(ctx, in.Status, in.Before, in.Limit)
	jobs := make([]Job, len(found))
	for i := 0; i < len(found) && err == nil; i++ {
		jobs[i], err = jobOf(&found[i])
		jobs[i].Receipt = nil
	}
	return &reply[JobList]{JobList{jobs}}, err
}

type jobInput struct {
	ID      string `path:"id"`
	Seconds int    `query:"wait" minimum:"0" maximum:"3600" doc:"How many seconds to wait for the job to end."`
}

func (s *Server) getJob(ctx context.Context, in *jobInput) (*reply[Job], error) {
	j, err := s.State.Job(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	job, err := s.await(ctx, j, Waiting{in.Seconds})
	return &reply[Job]{job}, err
}

type cancelInput struct {
	ID string `path:"id"`
	Waiting
}

func (s *Server) cancelJob(ctx context.Context, in *cancelInput) (*reply[Job], error) {
	j, err := s.State.Job(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	if !j.Ended() {
		run, err := s.newRun(ctx, j)
		if err != nil {
			return nil, err
		}
		if err := s.State.Cancel(ctx, j.ID, run.cancelled()); err != nil {
			return nil, err
		}
	}
	return s.getJob(ctx, &jobInput{in.ID, in.Seconds})
}

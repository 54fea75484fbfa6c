package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"lading/internal/jobs"
	"lading/internal/report"
	"lading/internal/state"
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

// jobRoutes serves the jobs, and starts them for the routes that import.
type jobRoutes struct{ *jobs.Service }

func jobOf(j *state.Job, v report.Voice) (Job, error) {
	if j.Status == state.Completed {
		j.BytesDone = j.BytesTotal
	}
	result, err := resultOf(j, v)
	return Job{
		ID: j.ID, Status: j.Status, FileID: j.UploadID, Table: j.Table, Progress: Progress{j.BytesDone, j.BytesTotal},
		Attempts: j.Attempts, CreatedAt: j.CreatedAt, FinishedAt: j.FinishedAt, ConnectionID: j.ConnectionID, Result: result,
	}, err
}

func resultOf(j *state.Job, v report.Voice) (Result, error) {
	switch ending, err := jobs.EndingOf(j); {
	case err != nil:
		return Result{}, err
	case ending.Receipt != nil:
		return Result{Receipt: receiptOf(ending.Receipt, v)}, nil
	case ending.Error != nil:
		p := problemOf(ending.Error, v)
		p.FileID, p.JobID, p.Differences, p.Suggestion = j.UploadID, j.ID, ending.Differences, ending.Suggestion
		return Result{Error: p}, nil
	}
	return decode[Result](j.Result) // empty, unless the job ended before jobs kept an Ending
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

// start submits an order and waits a while for its job.
func (r *jobRoutes) start(ctx context.Context, o jobs.Order, wait Waiting) (*located[Job], error) {
	j, err := r.Submit(ctx, o)
	if err != nil {
		p := explain(ctx, err)
		p.FileID = o.Upload.ID
		return nil, p
	}
	switch job, err := r.await(ctx, j.ID, wait.Seconds); {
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

func (r *jobRoutes) await(ctx context.Context, id string, seconds int) (Job, error) {
	j, err := r.Await(ctx, id, time.Duration(seconds)*time.Second)
	if err != nil {
		return Job{}, err
	}
	return jobOf(j, voiceOf(ctx))
}

// JobList is a page of jobs, newest first.
type JobList struct {
	Jobs []Job `json:"jobs" doc:"Without their receipts."`
}

type jobsInput struct {
	Status state.JobStatus `query:"status" enum:"QUEUED,RUNNING,COMPLETED,FAILED,CANCELLED"`
	Page
}

func (r *jobRoutes) list(ctx context.Context, in *jobsInput) (*reply[JobList], error) {
	found, err := r.State.Jobs(ctx, in.Status, in.Before, in.Limit)
	page := make([]Job, len(found))
	for i := 0; i < len(found) && err == nil; i++ {
		page[i], err = jobOf(&found[i], voiceOf(ctx))
		page[i].Receipt = nil
	}
	return &reply[JobList]{JobList{page}}, err
}

type jobInput struct {
	ID      string `path:"id"`
	Seconds int    `query:"wait" minimum:"0" maximum:"3600" doc:"How many seconds to wait for the job to end."`
}

func (r *jobRoutes) get(ctx context.Context, in *jobInput) (*reply[Job], error) {
	job, err := r.await(ctx, in.ID, in.Seconds)
	return &reply[Job]{job}, err
}

type cancelInput struct {
	ID string `path:"id"`
	Waiting
}

func (r *jobRoutes) cancel(ctx context.Context, in *cancelInput) (*reply[Job], error) {
	if err := r.Cancel(ctx, in.ID); err != nil {
		return nil, err
	}
	return r.get(ctx, &jobInput{in.ID, in.Seconds})
}

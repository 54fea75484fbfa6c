package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"lading/internal/load"
	"lading/internal/report"
	"lading/internal/state"
	"lading/internal/tables"
	"lading/internal/target"
)

const (
	// mostCrashes keeps a file that brings servers down from doing so for ever.
	// The first may be another job's doing; the second happened with this one alone.
	mostCrashes = 2
	// mostAttempts bounds the tries at a job whose table cannot say whether it landed.
	mostAttempts = 5
	// ledgerPatience bounds a look at the ledger, which no cancelling stops.
	ledgerPatience = time.Minute
)

// attempt is one try at a job.
//
// The table's ledger, not the state database, says whether the job's load has
// landed. So each attempt after the first, and each that ends in an error,
// looks there for the job's id before it concludes anything.
type attempt struct {
	*Service
	job    *state.Job
	upload *state.Upload
	asked  Import
}

func (s *Service) newAttempt(ctx context.Context, job *state.Job) (a *attempt, err error) {
	a = &attempt{Service: s, job: job}
	if a.upload, err = s.State.Upload(ctx, job.UploadID); err != nil {
		return nil, err
	}
	a.asked, err = s.importOf(job)
	return a, err
}

func (s *Service) work(ctx context.Context, job *state.Job, bytesDone *atomic.Int64) (state.Outcome, error) {
	a, err := s.newAttempt(context.WithoutCancel(ctx), job)
	if err != nil {
		return state.Outcome{}, err
	}
	outcome, err := a.run(ctx, bytesDone)
	if err != nil && ctx.Err() == nil && job.Attempts > mostAttempts {
		outcome, err = a.failed(report.Internal.Errorf("job_abandoned", "whether the import landed cannot be told: %w", err).
			Try("look for the load %s in the table's history before you import the file again", job.ID), nil)
	}
	if err == nil {
		s.Ended(outcome.Status, outcome.Event.RowsLoaded)
		s.Log.Info("import", "job", job.ID, "status", outcome.Status, "table", job.Table, "file", a.upload.Name,
			"rows", outcome.Event.RowsLoaded, "code", outcome.Event.Code)
	}
	return outcome, err
}

// run returns an error only where the job should be tried again.
func (a *attempt) run(ctx context.Context, bytesDone *atomic.Int64) (state.Outcome, error) {
	if a.job.Attempts > 1 {
		outcome, found, err := a.recall(ctx)
		if found || err != nil {
			return outcome, err
		}
	}
	if a.job.Crashes >= mostCrashes {
		return a.failed(report.Internal.Errorf("job_abandoned",
			"the server died %d times while it imported this file, so nothing was loaded", a.job.Crashes).
			Try("find out why it died, which may be a lack of memory; then import the file again, or split it"), nil)
	}
	d, err := a.destinationOf(ctx, a.upload, a.asked)
	if err == nil {
		err = d.refusal
	}
	if err != nil {
		return a.stopped(ctx, err, nil)
	}
	receipt, failure := a.load(ctx, bytesDone)
	switch {
	case failure == nil && receipt.LoadID != a.job.ID:
		return a.outcome(state.Completed, state.FileUploadSkipped, Ending{Receipt: receipt})
	case failure == nil && receipt.Status == load.Loaded:
		if d.table.Exists() && a.job.Attempts == 1 { // which spares an append the whole ledger
			return a.landed(receipt, false)
		}
		_, made, err := a.findChange(ctx)
		if err != nil {
			return state.Outcome{}, err
		}
		return a.landed(receipt, made)
	}
	outcome, found, err := a.recall(ctx)
	if found || err != nil {
		return outcome, err
	}
	return a.stopped(ctx, failure, receipt)
}

func (a *attempt) load(ctx context.Context, bytesDone *atomic.Int64) (*load.Receipt, error) {
	file, err := a.Uploads.Open(ctx, a.upload, func(done, _ int64) { bytesDone.Store(done) })
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return a.Loader.Import(ctx, load.Request{Load: a.asked.Load, File: file, ID: a.job.ID, Actor: a.job.Actor})
}

// findChange looks for the job in the ledger, even once ctx has ended. made says that it is the table's first load.
func (a *attempt) findChange(ctx context.Context) (change *tables.Change, made bool, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), ledgerPatience)
	defer cancel()
	table, err := a.Tables.Outline(ctx, a.asked.Table)
	if err != nil {
		return nil, false, err
	}
	history, err := a.Tables.History(ctx, table)
	return history.Find(a.job.ID), len(history) > 0 && history[0].ID == a.job.ID, err
}

// recall gives the outcome of a load that landed without anyone seeing its receipt. The counts are the ledger's.
func (a *attempt) recall(ctx context.Context) (outcome state.Outcome, found bool, err error) {
	c, made, err := a.findChange(ctx)
	if c == nil {
		return outcome, false, err
	}
	r := a.reread(ctx)
	if r == nil {
		r = &load.Receipt{Options: c.Options}
	}
	r.Status, r.Table, r.LoadID, r.Mode = load.Loaded, a.job.Table, c.ID, c.Operation
	r.File, r.Bytes, r.SHA256, r.Format = c.File, c.Bytes, c.SHA256, c.Format
	r.RowsRead, r.RowsLoaded, r.RowsRejected, r.RowsSkipped = c.RowsRead, c.RowsLoaded, c.RowsRejected, c.RowsSkipped
	r.Reshaped, r.RowsReplaced, r.TableRows = c.Reshaped, c.RowsReplaced, &c.TableRows
	r.Notes = append(r.Notes, report.Infof("receipt_recovered",
		"The job was interrupted after its rows had landed. These counts are from the table's history."))
	outcome, err = a.landed(r, made)
	return outcome, true, err
}

// reread finds a lost receipt's columns and notes in the file. It returns nil where that fails, or might crash.
func (a *attempt) reread(ctx context.Context) *load.Receipt {
	if a.job.Crashes >= mostCrashes {
		return nil
	}
	file, err := a.Uploads.Open(ctx, a.upload, nil)
	if err != nil {
		return nil
	}
	defer file.Close()
	// The table would now refuse or skip the file, which is no news.
	preview, _ := a.Loader.Preview(ctx, load.Request{Load: a.asked.Load, File: file}, 0, 0)
	if len(preview.Profile) == 0 {
		return nil
	}
	return &load.Receipt{
		Options: preview.Options, Columns: preview.Columns, Rejects: preview.Rejects,
		Notes: slices.DeleteFunc(preview.Notes, func(n report.Note) bool {
			return n.Code == "already_loaded" || n.Code == "key_takes_several"
		}),
	}
}

func (a *attempt) outcome(status state.JobStatus, event string, ending Ending) (state.Outcome, error) {
	stored, err := json.Marshal(ending)
	o := state.Outcome{Status: status, Ending: string(stored), Event: a.upload.Event(event, a.job.Actor)}
	o.Event.Mode = string(a.asked.Mode)
	if ending.Error != nil {
		o.Event.Code, o.Event.Message = a.Explain(ending.Error)
	}
	return o, err
}

// landed gives the labels only to the connection that they were meant for: the one named, or a new table's.
func (a *attempt) landed(receipt *load.Receipt, made bool) (state.Outcome, error) {
	labels := made || a.asked.ConnectionID != ""
	if !labels && a.asked.Name+a.asked.Description != "" {
		receipt.Notes = append(receipt.Notes, report.Infof("labels_not_used",
			"Table %s was there already, so the name and description were not applied.", a.asked.Table))
	}
	o, err := a.outcome(state.Completed, state.FileUploadRecorded, Ending{Receipt: receipt})
	o.Event.RowsLoaded, o.Replaced, o.Made = receipt.RowsLoaded, a.asked.Mode == target.Replace, made
	if labels {
		o.Name, o.Description = a.asked.Name, a.asked.Description
	}
	return o, err
}

// stopped is the outcome of an attempt that loaded nothing. The receipt may be nil.
func (a *attempt) stopped(ctx context.Context, failure error, receipt *load.Receipt) (state.Outcome, error) {
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, state.ErrCancelled):
		return a.cancelled()
	case cause != nil:
		return state.Outcome{}, cause
	case failure == nil: // the rows were seen in the table, which has since been dropped
		failure = report.Passing.Errorf("conflict", "table %s was dropped during the import", a.asked.Table).
			Try("import the file again")
	}
	return a.failed(failure, receipt)
}

func (a *attempt) failed(err error, receipt *load.Receipt) (state.Outcome, error) {
	ending := Ending{Error: report.From(err)}
	if receipt != nil {
		ending.Differences = receipt.Differences
	}
	if taken, ok := errors.AsType[*state.NameTakenError](err); ok {
		ending.Suggestion = taken.Suggestion
	}
	if !ending.Error.Class.Lasting() { // so it may be the operator's to mend
		a.Log.Error("a job failed", "job", a.job.ID, "error", err.Error())
	}
	return a.outcome(state.Failed, state.FileUploadRefused, ending)
}

func (a *attempt) cancelled() (state.Outcome, error) {
	return a.outcome(state.Cancelled, state.FileUploadCancelled, Ending{Error: report.From(context.Canceled)})
}

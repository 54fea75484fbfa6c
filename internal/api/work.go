package api

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"lading/internal/load"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/state"
	"lading/internal/target"
)

// mostAttempts keeps a file that brings servers down from doing so for ever.
const mostAttempts = 5

// run is one attempt at a job.
//
// The table's ledger, not the state database, says whether the job's load has
// landed. So each attempt after the first, and each that ends in an error,
// looks there for the job's id before it concludes anything.
type run struct {
	*Server
	job      *state.Job
	upload   *state.Upload
	settings Settings
	table    schema.TableName
}

func (s *Server) newRun(ctx context.Context, job *state.Job) (r *run, err error) {
	r = &run{Server: s, job: job}
	if r.upload, err = s.State.Upload(ctx, job.UploadID); err != nil {
		return nil, err
	}
	if r.settings, err = decode[Settings](job.Settings); err != nil {
		return nil, err
	}
	r.table, err = parseTable(job.Table)
	return r, err
}

func (s *Server) work(ctx context.Context, job *state.Job, bytesDone *atomic.Int64) (state.Outcome, error) {
	r, err := s.newRun(context.WithoutCancel(ctx), job)
	if err != nil {
		return state.Outcome{}, err
	}
	outcome, err := r.attempt(ctx, bytesDone)
	if err != nil && ctx.Err() == nil && job.Attempts > mostAttempts {
		outcome, err = r.failed(report.Internal.Errorf("job_abandoned", "whether the import landed cannot be told: %w", err).
			Try("look for the load %s in the table's history before you import the file again", job.ID), nil), nil
	}
	if err == nil {
		s.metrics.imports.WithLabelValues(string(outcome.Status)).Inc()
		s.metrics.rows.Add(float64(outcome.Event.RowsLoaded))
		s.Log.Info("import", "job", job.ID, "status", outcome.Status, "table", job.Table, "file", r.upload.Name, "rows", outcome.Event.RowsLoaded, "code", outcome.Event.Code)
	}
	return outcome, err
}

// attempt returns an error only where the job should be tried again.
func (r *run) attempt(ctx context.Context, bytesDone *atomic.Int64) (state.Outcome, error) {
	if r.job.Attempts > 1 {
		if outcome, found, err := r.recall(ctx); found || err != nil {
			return outcome, err
		}
	}
	if r.job.Attempts > mostAttempts {
		return r.failed(report.Internal.Errorf("job_abandoned", "the server stopped %d times while importing the file", mostAttempts).
			Try("see in its log why, and import the file again"), nil), nil
	}
	d, err := r.destinationOf(ctx, r.upload, r.settings)
	if err == nil {
		err = d.refusal
	}
	if err != nil {
		return r.stopped(ctx, err, nil)
	}
	receipt, failure := r.load(ctx, bytesDone)
	switch {
	case failure == nil && receipt.LoadID != r.job.ID:
		return r.outcome(state.Completed, state.FileUploadSkipped, Result{Receipt: receiptOf(receipt)}), nil
	case failure == nil && receipt.Status == load.Loaded:
		if d.table.Exists() && r.job.Attempts == 1 { // which spares an append the whole ledger
			return r.landed(receipt, false), nil
		}
		_, made, err := r.findEntry(ctx)
		return r.landed(receipt, made), err
	}
	if outcome, found, err := r.recall(ctx); found || err != nil {
		return outcome, err
	}
	return r.stopped(ctx, failure, receipt)
}

func (r *run) load(ctx context.Context, bytesDone *atomic.Int64) (*load.Receipt, error) {
	file, err := r.open(ctx, r.upload, func(done, _ int64) { bytesDone.Store(done) })
	if err != nil {
		return nil, err
	}
	defer file.Close()
	request := r.settings.request(r.table, file)
	request.ID, request.Actor = r.job.ID, r.job.Actor
	return r.Loader.Import(ctx, request)
}

// findEntry looks for the job in the ledger, even once ctx has ended. made says that it is the table's first load.
func (r *run) findEntry(ctx context.Context) (entry *target.Entry, made bool, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stall)
	defer cancel()
	table, err := r.Loader.Target.Describe(ctx, r.table)
	if err != nil || !table.Exists() {
		return nil, false, err
	}
	history, err := r.Loader.Target.History(ctx, table)
	i := slices.IndexFunc(history, func(e target.Entry) bool { return e.ID == r.job.ID })
	if i < 0 {
		return nil, false, err
	}
	return &history[i], i == 0, nil
}

// recall gives the outcome of a load that landed without anyone seeing its
// receipt. The counts are the ledger's, and the columns and notes come from reading the file again.
func (r *run) recall(ctx context.Context) (outcome state.Outcome, found bool, err error) {
	entry, made, err := r.findEntry(ctx)
	if entry == nil {
		return outcome, false, err
	}
	receipt := &load.Receipt{Options: entry.Options}
	if file, err := r.open(ctx, r.upload, nil); err == nil {
		defer file.Close()
		if preview, err := r.Loader.Preview(ctx, r.settings.request(r.table, file), 0, 0); err == nil {
			receipt = preview.Receipt
		}
	}
	receipt.Status, receipt.Table, receipt.LoadID, receipt.Mode = load.Loaded, r.job.Table, entry.ID, entry.Operation
	receipt.File, receipt.Bytes, receipt.SHA256, receipt.Format = entry.File, entry.Bytes, entry.SHA256, entry.Format
	receipt.RowsRead, receipt.RowsLoaded, receipt.RowsRejected, receipt.RowsSkipped = entry.RowsRead, entry.RowsLoaded, entry.RowsRejected, entry.RowsSkipped
	receipt.RowsReplaced, receipt.TableRows = entry.RowsReplaced, &entry.TableRows
	receipt.Notes = append(receipt.Notes, report.Infof("receipt_recovered", "The job was interrupted after its rows had landed. These counts are from the table's history."))
	return r.landed(receipt, made), true, nil
}

func (r *run) outcome(status state.JobStatus, event string, result Result) state.Outcome {
	o := state.Outcome{Status: status, Event: r.upload.Event(event, r.job.Actor)}
	o.Event.Mode = string(r.settings.mode())
	if p := result.Error; p != nil {
		p.FileID, p.JobID = r.upload.ID, r.job.ID
		o.Event.Code, o.Event.Message = p.Code, p.Detail
	}
	o.Result = mustJSON(result)
	return o
}

func (r *run) landed(receipt *load.Receipt, made bool) state.Outcome {
	labels := made || r.settings.ConnectionID != ""
	if !labels && r.settings.Name+r.settings.Description != "" {
		receipt.Notes = append(receipt.Notes, report.Infof("labels_not_used", "Table %s was there already, so the name and description were not applied.", r.table))
	}
	o := r.outcome(state.Completed, state.FileUploadRecorded, Result{Receipt: receiptOf(receipt)})
	o.Event.RowsLoaded, o.Replaced, o.Made = receipt.RowsLoaded, r.settings.mode() == target.Replace, made
	if labels {
		o.Name, o.Description = r.settings.Name, r.settings.Description
	}
	return o
}

// stopped is the outcome of an attempt that loaded nothing. The receipt may be nil.
func (r *run) stopped(ctx context.Context, failure error, receipt *load.Receipt) (state.Outcome, error) {
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, state.ErrCancelled):
		return r.cancelled(), nil
	case cause != nil:
		return state.Outcome{}, cause
	case failure == nil: // the rows were seen in the table, which has since been dropped
		failure = report.Passing.Errorf("conflict", "table %s was dropped during the import", r.table).Try("import the file again")
	}
	return r.failed(failure, receipt), nil
}

func (r *run) failed(err error, receipt *load.Receipt) state.Outcome {
	p := r.explain(err)
	if receipt != nil {
		p.Differences = receipt.Differences
	}
	return r.outcome(state.Failed, state.FileUploadRefused, Result{Error: p})
}

func (r *run) cancelled() state.Outcome {
	return r.outcome(state.Cancelled, state.FileUploadCancelled, Result{Error: r.explain(context.Canceled)})
}

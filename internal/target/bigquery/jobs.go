package bigquery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	bq "cloud.google.com/go/bigquery"
	"google.golang.org/api/googleapi"

	"lading/internal/backoff"
	"lading/internal/report"
	"lading/internal/setting"
	"lading/internal/target/remote"
)

const (
	// mostSends bounds the requests that start one job, and mostJobs the jobs that try one piece of work.
	mostSends = 3
	mostJobs  = 8
	// tidyLimit bounds work that only tidies up.
	tidyLimit = 30 * time.Second
)

// call makes a request that is safe to repeat, and signs in again if it must. The client
// itself repeats a request for as long as BigQuery is unavailable, hence the limit.
func call[T any](ctx context.Context, p *project, limit time.Duration, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	answer, err := request(ctx)
	if statusOf(err) == http.StatusUnauthorized {
		p.signIn.forget()
		return request(ctx)
	}
	return answer, err
}

// work is what a job does.
type work struct {
	// id starts the ids of its jobs, and is never used for other work.
	id string
	// limit bounds the request that starts a job.
	limit time.Duration
	// once marks work that would do harm if it were done twice.
	once  bool
	start func(context.Context, bq.JobIDConfig) (*bq.Job, error)
}

// retry runs jobs until one ends other than by a passing failure.
func (p *project) retry(ctx context.Context, w work) (job *bq.Job, err error) {
	pauses := backoff.Pauses{First: p.patience / 120, Longest: p.patience / 4, Random: true}
	for attempt := 1; ; attempt++ {
		job, err = p.run(ctx, w, attempt)
		// Two CREATE TABLE IF NOT EXISTS at once can end with a duplicate.
		passing := rationed(err) || faulted(err) || failedFor(err, "duplicate")
		if attempt == mostJobs || !passing || errors.Is(err, remote.ErrUnsure) {
			return job, err
		}
		if err := pauses.Wait(ctx, attempt-1); err != nil {
			return nil, err
		}
	}
}

// run runs one job to its end. The error is a *bq.Error if the job itself failed.
func (p *project) run(ctx context.Context, w work, attempt int) (*bq.Job, error) {
	job, err := p.submit(ctx, w, bq.JobIDConfig{JobID: fmt.Sprintf("lading_%s_%d", w.id, attempt), Location: p.location})
	if err != nil {
		return nil, err
	}
	status, pauses := job.LastStatus(), backoff.Pauses{First: 20 * time.Millisecond, Longest: 2 * time.Second}
	for try := 0; err == nil && (status == nil || !status.Done()); try++ {
		if status, err = call(ctx, p, p.patience, job.Status); err == nil && !status.Done() {
			err = pauses.Wait(ctx, try)
		}
	}
	if err == nil {
		if err = status.Err(); w.once && (faulted(err) || failedFor(err, "stopped", "timeout")) {
			err = errors.Join(err, remote.ErrUnsure) // it may have taken effect first
		}
		return job, err
	}
	if ctx.Err() != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyLimit)
		defer cancel()
		_ = job.Cancel(ctx) // it only saves the cost of the rest
	}
	return nil, errors.Join(err, remote.ErrUnsure)
}

// submit starts a job, once: BigQuery refuses an id that it has seen. Whatever a request's
// failure, an earlier copy of it may have arrived, so the job is looked for.
func (p *project) submit(ctx context.Context, w work, id bq.JobIDConfig) (job *bq.Job, err error) {
	for range mostSends {
		if job, err = call(ctx, p, w.limit, func(ctx context.Context) (*bq.Job, error) { return w.start(ctx, id) }); err == nil {
			return job, nil
		}
		job, missing := call(ctx, p, p.patience, func(ctx context.Context) (*bq.Job, error) {
			return p.client.JobFromIDLocation(ctx, id.JobID, id.Location)
		})
		switch {
		case missing == nil:
			return job, nil
		case statusOf(missing) != http.StatusNotFound:
			return nil, errors.Join(err, remote.ErrUnsure)
		case refused(err):
			return nil, err
		}
	}
	return nil, errors.Join(err, remote.ErrUnsure)
}

// statusOf returns the HTTP status of an error that BigQuery itself gave, and not some proxy, or else 0.
func statusOf(err error) int {
	if answer, ok := errors.AsType[*googleapi.Error](err); ok && answer.Message != "" {
		return answer.Code
	}
	return 0
}

func refused(err error) bool {
	return statusOf(err)/100 == 4 && statusOf(err) != http.StatusConflict
}

// failedFor reports whether a job or a request failed for one of these reasons.
func failedFor(err error, reasons ...string) bool {
	if failed, ok := errors.AsType[*bq.Error](err); ok {
		return slices.Contains(reasons, failed.Reason)
	}
	answer, ok := errors.AsType[*googleapi.Error](err)
	return ok && len(answer.Errors) > 0 && slices.Contains(reasons, answer.Errors[0].Reason)
}

// rationed reports whether a job was turned away for now, and faulted whether BigQuery broke down while running it.
func rationed(err error) bool { return failedFor(err, "rateLimitExceeded", "jobRateLimitExceeded") }

func faulted(err error) bool {
	return failedFor(err, "backendError", "internalError", "jobBackendError", "jobInternalError")
}

// failure makes an error ready for the user. What failed is a clause that starts with a verb.
func failure(ctx context.Context, what string, err error) error {
	problem := report.Remote.Errorf("warehouse_failed", "BigQuery did not %s: %s", what, describe(err))
	switch problem.Cause = err; {
	case ctx.Err() != nil:
		return errors.Join(ctx.Err(), remote.ErrUnsure)
	case errors.As(err, new(signInError)) || statusOf(err) == http.StatusUnauthorized:
		problem.Code = "sign_in_failed"
		return problem.Say(report.Textf("cannot sign in to BigQuery: %s", describe(err))).
			Try("set credentials_file or GOOGLE_APPLICATION_CREDENTIALS to a service account's key, " +
				"or run `gcloud auth application-default login`")
	case failedFor(err, "accessDenied"):
		return problem.Try("give the account BigQuery Job User on the project and BigQuery Data Editor on the dataset")
	case (refused(err) || errors.As(err, new(*bq.Error))) && !rationed(err) && !faulted(err):
		return problem.Try("mend what BigQuery names%s", report.Asidef("; %s shows every statement", setting.DryRun))
	}
	return problem.Try("check the network and BigQuery's status, and try again")
}

// describe puts a client's error on one line, without the queries of URLs, which may grant access.
func describe(err error) string {
	message := strings.TrimSuffix(err.Error(), "\n"+remote.ErrUnsure.Error())
	if failed, ok := errors.AsType[*bq.Error](err); ok {
		message = failed.Message
	} else if answer, ok := errors.AsType[*googleapi.Error](err); ok {
		message = fmt.Sprintf("%s (HTTP %d)", cmp.Or(answer.Message, http.StatusText(answer.Code)), answer.Code)
	} else if unsigned, ok := errors.AsType[signInError](err); ok {
		message = unsigned.Error()
	}
	message = regexp.MustCompile(`(https?://[^\s"?]*)\?[^\s"]*`).ReplaceAllString(message, "$1")
	return strings.Join(strings.Fields(message), " ")
}

package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/dustin/go-humanize"

	"lading/internal/jobs"
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/setting"
	"lading/internal/spec"
	"lading/internal/state"
	"lading/internal/upload"
)

// unnamed stands for the name of a file that has none.
const unnamed = upload.Unnamed

// Uploaded is a new file, and its import if a table was named with it.
type Uploaded struct {
	File
	Job     *Job     `json:"job,omitempty"`
	Receipt *Receipt `json:"receipt,omitempty"`
}

func (f *fileRoutes) upload(ctx context.Context, in *Importing) (*located[Uploaded], error) {
	got, err := f.receive(ctx, *in, "")
	if err != nil {
		return nil, err
	}
	u := got.upload
	out := &located[Uploaded]{Status: http.StatusCreated, Location: prefix + "/files/" + u.ID}
	if got.order != nil {
		job, err := f.jobs.start(ctx, *got.order, in.Waiting)
		if err != nil {
			return nil, err
		}
		if job.Status == http.StatusAccepted {
			out.Status, out.Location = job.Status, job.Location
		}
		out.Body.Job, out.Body.Receipt = &job.Body, job.Body.Receipt
		if u, err = f.state.Upload(ctx, u.ID); err != nil {
			return nil, err
		}
	}
	out.Body.File, err = f.fileOf(ctx, u)
	return out, err
}

// received is a form's file, with an order if the form said where it goes.
type received struct {
	upload *state.Upload
	order  *jobs.Order
}

// receive takes a form with a file in it. For a connection, the form may name an earlier upload instead.
func (f *fileRoutes) receive(ctx context.Context, in Importing, connectionID string) (got received, err error) {
	sent := &form{changes: changes{}, options: changes{}}
	defer func() {
		if err != nil {
			err = f.turnAway(ctx, sent.upload, connectionID, err)
		}
	}()
	if err := sent.read(ctx, f.uploads, f.limit(ctx)); err != nil {
		return got, err
	}
	if connectionID != "" {
		if named := sent.changes["connectionId"]; named != nil && string(named) != mustJSON(connectionID) {
			return got, invalidRequest("the form and the path name different connections").Try("leave out connectionId")
		}
		sent.changes["connectionId"] = []byte(mustJSON(connectionID))
	}
	switch {
	case sent.upload != nil && sent.fileID == "":
		return f.receiveNew(ctx, sent, in)
	case sent.upload == nil && sent.fileID != "" && connectionID != "":
		o, err := f.orderStored(ctx, &importInput{ID: sent.fileID, Importing: in, Body: &sent.changes})
		return received{o.Upload, &o}, err
	}
	return got, invalidRequest("the form must have one file, in the field %s", fileField).
		Try("send it as curl does with -F file=@sales.csv")
}

func (f *fileRoutes) receiveNew(ctx context.Context, sent *form, in Importing) (got received, err error) {
	settings, err := f.revise("", sent.changes)
	if err != nil {
		return got, err
	}
	imports := settings.TargetTableName != "" || settings.ConnectionID != ""
	if !imports && in.Version != "" {
		return got, invalidRequest("tableVersion is given, but no table").Try("give %s too", setting.Table)
	}
	got.upload, err = f.keep(ctx, sent.upload, settings, in)
	if err != nil || !imports {
		return got, err
	}
	// A file's first job shares its id, so that one claim covers both.
	o, err := settings.order(ctx, got.upload, got.upload.ID, in.Seen)
	return received{got.upload, &o}, err
}

// keep accepts a new file. Where the request repeats one that brought the same, it returns that one's.
func (f *fileRoutes) keep(
	ctx context.Context, u *state.Upload, settings Settings, in Importing,
) (*state.Upload, error) {
	if err := f.examine(ctx, u, settings); err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx) // a key must not be left pointing at a file that was given up
	claim, err := in.claim(ctx, f.state, fmt.Sprintf("%q %s %s%s", u.Name, u.SHA256, u.Settings, in.Version), u.ID)
	if err != nil {
		return nil, err
	}
	if claim.Resource == u.ID {
		return u, f.finish(ctx, u)
	}
	earlier, err := f.state.Upload(ctx, claim.Resource) // which had every byte before it claimed the key
	if err != nil {
		return nil, err
	}
	if err := f.uploads.Discard(ctx, u.ID); err != nil || earlier.Status != state.Uploading {
		return earlier, err
	}
	if err := f.examine(ctx, earlier, settings); err != nil {
		return nil, err
	}
	return earlier, f.finish(ctx, earlier)
}

// examine fills in the hash, format and settings of an upload that has all its bytes.
func (f *fileRoutes) examine(ctx context.Context, u *state.Upload, settings Settings) error {
	document, err := settings.Recipe.read()
	if err != nil {
		return err
	}
	asked := spec.Load{Document: document}
	asked.Options = reading.Options(settings.Options)
	given := asked.Given().Options
	options := reading.Options{Format: given.Format, Encoding: given.Encoding}
	if err := spec.CheckOptions(&options); err != nil {
		return err
	}
	u.Settings = mustJSON(settings)
	return f.uploads.Examine(ctx, u, options)
}

func (f *fileRoutes) finish(ctx context.Context, u *state.Upload) error {
	if err := f.state.FinishUpload(ctx, u, u.Event(state.FileReceived, actorOf(ctx))); err != nil {
		return err
	}
	u.Status = state.Uploaded
	f.uploaded.Add(float64(u.Size))
	return nil
}

// accept finishes a resumable upload. It is kept through a fault of the server's, for the next request to finish.
func (f *fileRoutes) accept(ctx context.Context, u *state.Upload) error {
	err := f.examine(ctx, u, Settings{})
	switch {
	case err == nil:
		return f.finish(ctx, u)
	case !report.From(err).Class.Lasting() || ctx.Err() != nil:
		return err
	}
	return f.turnAway(ctx, u, "", err)
}

// turnAway records the refusal of an upload, which may be nil, and discards it. It returns the reason.
func (f *fileRoutes) turnAway(ctx context.Context, u *state.Upload, connectionID string, reason error) error {
	event := state.Event{Actor: actorOf(ctx)}
	if u != nil {
		event = u.Event(state.FileUploadRefused, event.Actor)
		err := f.uploads.Discard(context.WithoutCancel(ctx), u.ID)
		if err != nil && !report.HasCode(err, "no_such_file") {
			exchangeOf(ctx).log.Error("cannot discard a refused upload", "file", u.ID, "error", err)
		}
	}
	event.ConnectionID = connectionID
	f.jobs.Refused(ctx, event, reason)
	return reason
}

// limit is the most bytes that the caller may upload.
func (f *fileRoutes) limit(ctx context.Context) int64 {
	return cmp.Or(exchangeOf(ctx).caller.MaxUploadBytes, f.maxBytes)
}

func tooLarge(limit int64) error {
	refusal := report.Data.Errorf("file_too_large", "the file is larger than the limit of %s (%d bytes)",
		humanize.IBytes(uint64(limit)), limit).Try("compress or split it, or ask for a higher %s", setting.MaxUploadSize)
	p := problemOf(refusal, voice{})
	p.Limit = limit
	return p
}

// cappedFile passes on a form's file, and tells the client's faults from the store's.
type cappedFile struct {
	io.Reader
	left     int64
	tooLarge error
}

func (c *cappedFile) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if c.left -= int64(n); c.left < 0 {
		return 0, c.tooLarge
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = brokenForm(err)
	}
	return n, err
}

// baseName keeps what a user would call the file. It is only ever shown, and never part of a path.
func baseName(sent string) string {
	const longest = 255
	name := sent[strings.LastIndexAny(sent, `/\`)+1:]
	return cmp.Or(strings.ToValidUTF8(name[max(0, len(name)-longest):], ""), unnamed)
}

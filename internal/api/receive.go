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

	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/spec"
	"lading/internal/state"
)

// unnamed stands for the name of a file that has none.
const unnamed = "upload"

// Uploaded is a new file, and its import if a table was named with it.
type Uploaded struct {
	File
	Job     *Job     `json:"job,omitempty"`
	Receipt *Receipt `json:"receipt,omitempty"`
}

type uploadInput struct {
	Repeatable
	Waiting
}

func (s *Server) uploadFile(ctx context.Context, in *uploadInput) (*located[Uploaded], error) {
	got, err := s.receive(ctx, in.Repeatable, "")
	if err != nil {
		return nil, err
	}
	u := got.upload
	out := &located[Uploaded]{Status: http.StatusCreated, Location: prefix + "/files/" + u.ID}
	if got.settings.TargetTableName != "" || got.settings.ConnectionID != "" {
		job, err := s.start(ctx, got, in.Waiting)
		if err != nil {
			return nil, err
		}
		if job.Status == http.StatusAccepted {
			out.Status, out.Location = job.Status, job.Location
		}
		out.Body.Job, out.Body.Receipt = &job.Body, job.Body.Receipt
		if u, err = s.State.Upload(ctx, u.ID); err != nil {
			return nil, err
		}
	}
	out.Body.File, err = s.fileOf(ctx, u)
	return out, err
}

// receive takes a form with a file in it. For a connection, the form may name an earlier upload instead.
func (s *Server) receive(ctx context.Context, key Repeatable, connectionID string) (o order, err error) {
	f := &form{changes: changes{}, options: changes{}}
	if err := s.readForm(ctx, f); err != nil {
		return o, s.turnAway(ctx, f.upload, connectionID, err)
	}
	if named := f.changes["connectionId"]; connectionID != "" && named != nil && string(named) != mustJSON(connectionID) {
		return o, s.turnAway(ctx, f.upload, connectionID, invalidRequest("the form and the path name different connections").Try("leave out connectionId"))
	} else if connectionID != "" {
		f.changes["connectionId"] = []byte(mustJSON(connectionID))
	}
	switch {
	case f.upload != nil && f.fileID == "":
		o, err = s.keep(ctx, f, key)
	case f.upload == nil && f.fileID != "" && connectionID != "":
		o, err = s.orderStored(ctx, f.fileID, f.changes, key)
	default:
		err = invalidRequest("the form must have one file, in the field %s", fileField).Try("send it as curl does with -F file=@sales.csv")
	}
	if err != nil {
		return o, s.turnAway(ctx, f.upload, connectionID, err)
	}
	return o, nil
}

// keep accepts a form's file, unless the request repeats one that brought the same.
func (s *Server) keep(ctx context.Context, f *form, key Repeatable) (o order, err error) {
	if o.settings, err = s.revise("", f.changes); err != nil {
		return o, err
	}
	u := f.upload
	if err := s.examine(ctx, u, o.settings); err != nil {
		return o, err
	}
	ctx = context.WithoutCancel(ctx) // a key must not be left pointing at a file that was given up
	claim, err := s.claim(ctx, key, fmt.Sprintf("%q %s %s", u.Name, u.SHA256, u.Settings), u.ID)
	if err != nil {
		return o, err
	}
	o.upload, o.jobID = u, claim.Resource // a file's first job shares its id, so that one claim covers both
	if claim.Resource != u.ID {
		// The earlier request stored every byte before it claimed the key.
		if o.upload, err = s.State.Upload(ctx, claim.Resource); err != nil {
			return o, err
		}
		if err := s.Uploads.Discard(ctx, u.ID); err != nil || o.upload.Status != state.Uploading {
			return o, err
		}
		if err := s.examine(ctx, o.upload, o.settings); err != nil {
			return o, err
		}
	}
	return o, s.finish(ctx, o.upload)
}

// examine fills in the hash and format of an upload that has all its bytes.
func (s *Server) examine(ctx context.Context, u *state.Upload, settings Settings) error {
	if err := s.Uploads.Seal(ctx, u); err != nil {
		return err
	}
	file, err := s.open(ctx, u, nil)
	if err != nil {
		return err
	}
	defer file.Close()
	options := reading.Options{Format: settings.Options.Format, Encoding: settings.Options.Encoding}
	if err := spec.CheckOptions(&options); err != nil {
		return err
	}
	u.Settings = mustJSON(settings)
	u.Format, err = file.Format(ctx, options)
	return err
}

func (s *Server) finish(ctx context.Context, u *state.Upload) error {
	if err := s.State.FinishUpload(ctx, u, u.Event(state.FileReceived, actorOf(ctx))); err != nil {
		return err
	}
	u.Status = state.Uploaded
	s.metrics.bytes.Add(float64(u.Size))
	return nil
}

// accept finishes a resumable upload. It is kept through a fault of the server's, for the next request to finish.
func (s *Server) accept(ctx context.Context, u *state.Upload) error {
	err := s.examine(ctx, u, Settings{})
	if err == nil {
		return s.finish(ctx, u)
	}
	p := s.explain(err)
	if p.Status >= http.StatusInternalServerError || ctx.Err() != nil {
		return p
	}
	return s.turnAway(ctx, u, "", p)
}

// turnAway records the refusal of an upload, which may be nil, and discards it.
func (s *Server) turnAway(ctx context.Context, u *state.Upload, connectionID string, reason error) *Problem {
	ctx = context.WithoutCancel(ctx)
	event := state.Event{Type: state.FileUploadRefused, Actor: actorOf(ctx)}
	if u != nil {
		event = u.Event(event.Type, event.Actor)
		if err := s.Uploads.Discard(ctx, u.ID); err != nil && !report.HasCode(err, "no_such_file") {
			s.Log.Error("cannot discard a refused upload", "file", u.ID, "error", err)
		}
	}
	event.ConnectionID = connectionID
	return s.recordRefusal(ctx, event, reason)
}

func (s *Server) recordRefusal(ctx context.Context, event state.Event, reason error) *Problem {
	p := s.explain(reason)
	event.Code, event.Message = p.Code, p.Detail
	if err := s.State.Record(context.WithoutCancel(ctx), event); err != nil {
		s.Log.Error("cannot record a refusal", "code", p.Code, "error", err)
	}
	return p
}

func (s *Server) uploadLimit(ctx context.Context) int64 {
	return cmp.Or(exchangeOf(ctx).caller.MaxUploadBytes, s.MaxUploadBytes)
}

func (s *Server) tooLarge(limit int64) error {
	p := s.explain(report.Data.Errorf("file_too_large", "the file is larger than the limit of %s (%d bytes)", humanize.IBytes(uint64(limit)), limit).
		Try("compress or split it, or ask for a higher --max-upload-size"))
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

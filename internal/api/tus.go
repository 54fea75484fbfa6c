package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	tus "github.com/tus/tusd/v2/pkg/handler"
	"github.com/tus/tusd/v2/pkg/memorylocker"
	oldslog "golang.org/x/exp/slog"

	"lading/internal/state"
)

const tusPath = prefix + "/uploads/"

// tusHandler serves resumable uploads. tusd speaks the protocol, over our own store.
func (f *fileRoutes) tusHandler() (http.Handler, error) {
	composer := tus.NewStoreComposer()
	composer.UseCore(tusStore{f})
	composer.UseTerminater(tusStore{f})
	// The lock only makes a client's new connection end its old one. Correctness rests on state.AddPart.
	memorylocker.New().UseIn(composer)
	handler, err := tus.NewHandler(tus.Config{
		StoreComposer: composer, BasePath: tusPath, DisableDownload: true, NetworkTimeout: stall,
		// A part that was cut short is still stored after its client has gone.
		GracefulRequestCompletionTimeout: stall,
		Cors:                             &tus.CorsConfig{Disable: true},
		Logger:                           oldslog.New(oldslog.NewTextHandler(io.Discard, &oldslog.HandlerOptions{Level: oldslog.LevelError})),
	})
	if err != nil {
		return nil, err
	}
	routes := http.StripPrefix(strings.TrimSuffix(tusPath, "/"), handler)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		out := &tusReply{ResponseWriter: w}
		routes.ServeHTTP(out, r.WithContext(context.WithValue(r.Context(), tusReplyKey{}, out)))
		if out.status != 0 {
			refuse(w, r, out.problem())
		}
	}), nil
}

// tusReply holds back tusd's errors, to be sent as Problems.
type tusReply struct {
	http.ResponseWriter
	status int
	text   []byte
	// cause is the store's own error, where there was one.
	cause error
}

type tusReplyKey struct{}

func noted(ctx context.Context, err error) error {
	if err != nil {
		ctx.Value(tusReplyKey{}).(*tusReply).cause = err
	}
	return err
}

func (r *tusReply) WriteHeader(status int) {
	if status >= http.StatusBadRequest {
		r.status = status
		return
	}
	// tusd's absolute URL would be wrong behind a proxy.
	if _, id, found := strings.Cut(r.Header().Get("Location"), tusPath); found {
		r.Header().Set("Location", tusPath+id)
	}
	r.ResponseWriter.WriteHeader(status)
}

func (r *tusReply) Write(p []byte) (int, error) {
	if r.status == 0 {
		return r.ResponseWriter.Write(p)
	}
	r.text = append(r.text, p...)
	return len(p), nil
}

func (r *tusReply) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (r *tusReply) problem() error {
	if r.cause != nil {
		return r.cause
	}
	text := strings.TrimSpace(string(r.text))
	if code, message, found := strings.Cut(text, ": "); found && strings.HasPrefix(code, "ERR_") {
		return newProblem(r.status, pascalCase(strings.ToLower(strings.TrimPrefix(code, "ERR_"))), message)
	}
	return newProblem(r.status, "InvalidRequest", text)
}

type tusStore struct{ files *fileRoutes }

func (s tusStore) NewUpload(ctx context.Context, info tus.FileInfo) (tus.Upload, error) {
	name := baseName(info.MetaData["filename"])
	if limit := s.files.limit(ctx); info.Size > limit {
		refusal := tooLarge(limit)
		s.files.jobs.Refused(ctx, state.Event{Actor: actorOf(ctx), FileName: name, FileSize: info.Size}, refusal)
		return nil, noted(ctx, refusal)
	}
	request := exchangeOf(ctx).request
	key := Repeatable{request.Header.Get("Idempotency-Key")}
	claim, err := key.claim(ctx, s.files.state, fmt.Sprintf("%q %d", name, info.Size), state.NewID())
	if err != nil {
		return nil, noted(ctx, err)
	}
	u, err := s.files.uploads.Create(ctx, claim.Resource, name, info.Size)
	if err == nil && u.Received > 0 && request.ContentLength != 0 {
		err = invalidRequest("the upload %s has begun already", u.ID).Try("go on from its offset with PATCH")
	}
	return tusUpload{s.files, u}, noted(ctx, err)
}

func (s tusStore) GetUpload(ctx context.Context, id string) (tus.Upload, error) {
	u, err := s.files.find(ctx, id)
	return tusUpload{s.files, u}, noted(ctx, err)
}

func (tusStore) AsTerminatableUpload(u tus.Upload) tus.TerminatableUpload { return u.(tusUpload) }

type tusUpload struct {
	files *fileRoutes
	*state.Upload
}

func (u tusUpload) GetInfo(context.Context) (tus.FileInfo, error) {
	return tus.FileInfo{ID: u.ID, Size: u.Size, Offset: u.Received, MetaData: tus.MetaData{"filename": u.Name}}, nil
}

// WriteChunk keeps all that arrives, since tusd shows a broken connection as the body's end.
func (u tusUpload) WriteChunk(ctx context.Context, offset int64, body io.Reader) (int64, error) {
	err := u.files.uploads.Append(ctx, u.Upload, body)
	return u.Received - offset, noted(ctx, err)
}

func (u tusUpload) FinishUpload(ctx context.Context) error {
	return noted(ctx, u.files.accept(ctx, u.Upload))
}

func (u tusUpload) Terminate(ctx context.Context) error {
	return noted(ctx, u.files.uploads.Discard(ctx, u.ID))
}

// GetReader is never called, since downloads have a route of their own.
func (tusUpload) GetReader(context.Context) (io.ReadCloser, error) { return nil, errors.ErrUnsupported }

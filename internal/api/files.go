package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"lading/internal/input"
	"lading/internal/reading"
	"lading/internal/state"
)

// File is an upload.
type File struct {
	ID                 string             `json:"id"`
	FileName           string             `json:"fileName"`
	FileSize           int64              `json:"fileSize"`
	FileFormat         string             `json:"fileFormat"`
	ChecksumSHA256     string             `json:"checksumSha256"`
	Status             state.UploadStatus `json:"status" enum:"UPLOADING,UPLOADED,IMPORTING,IMPORTED"`
	ReceivedBytes      int64              `json:"receivedBytes"`
	UploadedAt         time.Time          `json:"uploadedAt"`
	ExpiresAt          time.Time          `json:"expiresAt,omitzero"`
	Settings           Settings           `json:"settings"`
	JobID              string             `json:"jobId,omitempty"`
	SuggestedTableName string             `json:"suggestedTableName,omitempty" doc:"The file's name, changed if need be so that no table has it."`
}

// FileList is the newest files that are not yet imported.
type FileList struct {
	Files []File `json:"files"`
}

// Formats says what may be uploaded.
type Formats struct {
	Formats      []Format `json:"formats"`
	Compressions []string `json:"compressions"`
	MaxFileSize  int64    `json:"maxFileSize"`
}

// Format is told from a file's content; the extensions are only the usual ones.
type Format struct {
	Name       string   `json:"name"`
	Extensions []string `json:"extensions"`
}

func (s *Server) getFormats(ctx context.Context, _ *nothing) (*reply[Formats], error) {
	return ok(Formats{
		Formats: []Format{
			{reading.CSV, []string{".csv", ".tsv", ".txt"}},
			{reading.JSON, []string{".json"}},
			{reading.JSONLines, []string{".jsonl", ".ndjson"}},
			{reading.Excel, []string{".xlsx", ".xlsm"}},
			{reading.XLS, []string{".xls"}},
			{reading.ODS, []string{".ods"}},
			{reading.Parquet, []string{".parquet"}},
		},
		Compressions: []string{".gz", ".zst", ".zip"},
		MaxFileSize:  s.uploadLimit(ctx),
	})
}

func (s *Server) fileOf(ctx context.Context, u *state.Upload) (_ File, err error) {
	var taken tableNames
	if u.Status == state.Uploaded {
		if taken, err = s.tableNames(ctx); err != nil {
			return File{}, err
		}
	}
	return describeFile(u, taken)
}

func describeFile(u *state.Upload, taken tableNames) (f File, err error) {
	f = File{
		ID: u.ID, FileName: u.Name, FileSize: u.Size, FileFormat: u.Format, ChecksumSHA256: u.SHA256,
		Status: u.Status, ReceivedBytes: u.Received, UploadedAt: u.CreatedAt, JobID: u.JobID,
	}
	if u.Status == state.Uploading || u.Status == state.Uploaded {
		f.ExpiresAt = u.ExpiresAt
	}
	if f.Settings, err = decode[Settings](u.Settings); err == nil && u.Status == state.Uploaded {
		f.SuggestedTableName = taken.suggest(u, f.Settings)
	}
	return f, err
}

// upload finds an upload, and finishes one whose server died just after storing its last byte.
func (s *Server) upload(ctx context.Context, id string) (*state.Upload, error) {
	u, err := s.State.Upload(ctx, id)
	if err == nil && u.Status == state.Uploading && u.Received == u.Size {
		err = s.accept(ctx, u)
	}
	return u, err
}

func (s *Server) wholeUpload(ctx context.Context, id string) (*state.Upload, error) {
	u, err := s.upload(ctx, id)
	if err == nil && u.Status == state.Uploading {
		err = u.NotReady()
	}
	return u, err
}

func (s *Server) open(ctx context.Context, u *state.Upload, progress func(done, total int64)) (*input.File, error) {
	return s.Uploads.Open(ctx, u, input.Config{Limits: s.Loader.Limits, TempDir: s.Loader.TempDir, Progress: progress})
}

func (s *Server) listFiles(ctx context.Context, _ *nothing) (*reply[FileList], error) {
	const most = 200
	uploads, err := s.State.WaitingUploads(ctx, most)
	if err != nil {
		return nil, err
	}
	taken, err := s.tableNames(ctx)
	if err != nil {
		return nil, err
	}
	files := make([]File, len(uploads))
	for i := range uploads {
		if files[i], err = describeFile(&uploads[i], taken); err != nil {
			return nil, err
		}
	}
	return ok(FileList{files})
}

func (s *Server) getFile(ctx context.Context, in *byID) (*reply[File], error) {
	u, err := s.upload(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	file, err := s.fileOf(ctx, u)
	return &reply[File]{file}, err
}

func (s *Server) discardFile(ctx context.Context, in *byID) (*nothing, error) {
	return nil, s.Uploads.Discard(ctx, in.ID)
}

func (s *Server) downloadFile(ctx context.Context, in *byID) (*huma.StreamResponse, error) {
	u, err := s.wholeUpload(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	file, err := s.open(ctx, u, nil)
	if err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(huma.Context) {
		defer file.Close()
		x := exchangeOf(ctx)
		attach(x.Header(), u.Name, "application/octet-stream")
		x.Header().Set("ETag", `"`+u.SHA256+`"`)
		http.ServeContent(x, x.request, "", u.CreatedAt, file.ReaderAt())
	}}, nil
}

type settingsInput struct {
	ID   string `path:"id"`
	Body changes
}

func (s *Server) putSettings(ctx context.Context, in *settingsInput) (*reply[File], error) {
	u, err := s.wholeUpload(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	settings, err := s.revise(u.Settings, in.Body)
	if err != nil {
		return nil, err
	}
	if err := s.State.SaveSettings(ctx, u.ID, mustJSON(settings)); err != nil {
		return nil, err
	}
	return s.getFile(ctx, &byID{u.ID})
}

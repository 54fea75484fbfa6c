package api

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"lading/internal/plan"
	"lading/internal/report"
	"lading/internal/state"
)

const problemType = "application/problem+json"

// Problem is an error as RFC 9457 has it.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   string `json:"code" doc:"Stable; programs match on it."`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`

	File   string `json:"file,omitempty"`
	Line   int64  `json:"line,omitempty"`
	Column string `json:"column,omitempty"`

	Suggestion  string            `json:"suggestion,omitempty" doc:"A name that is free."`
	Limit       int64             `json:"limit,omitempty" doc:"The most bytes that an upload may have."`
	Differences []plan.Difference `json:"differences,omitempty"`
	FileID      string            `json:"fileId,omitempty"`
	JobID       string            `json:"jobId,omitempty"`
	RawLines    []string          `json:"rawLines,omitempty"`
	Sheets      []string          `json:"sheets,omitempty"`
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus implements huma.StatusError.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType implements huma.ContentTypeFilter.
func (*Problem) ContentType(string) string { return problemType }

func newProblem(status int, code, detail string) *Problem {
	return &Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Code: code, Detail: detail}
}

func requestProblem(status int, message string, details ...error) huma.StatusError {
	for _, err := range details {
		// A detail's own text would echo the offending value, which may be a token.
		if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok {
			message += "; " + detail.Location + ": " + detail.Message
		}
	}
	return newProblem(status, "InvalidRequest", message)
}

func invalidRequest(format string, args ...any) *report.Error {
	return report.Invalid.Errorf("invalid_request", format, args...)
}

func (s *Server) unsupported(what string) error {
	return report.Unsupported.Errorf("unsupported", "this server loads into %s, where it cannot %s", s.Target, what).Try("use %s's own tools for that", s.Target)
}

// statusOf gives the status for a report.Error's code. Most are about a file's content.
func statusOf(code string) int {
	switch code {
	case "invalid_request", "invalid_option", "bad_table_name", "bad_sql", "unknown_table", "several_statements", "query_failed", "read_only", "not_allowed", "sql_too_long":
		return http.StatusBadRequest
	case "unauthenticated":
		return http.StatusUnauthorized
	case "forbidden", "forbidden_host", "forbidden_origin", "csrf_failed":
		return http.StatusForbidden
	case "not_found", "no_such_file", "no_such_job", "no_such_connection", "no_such_table", "no_such_load":
		return http.StatusNotFound
	case "table_exists", "schema_difference", "conflict", "cancelled", "nothing_to_undo", "undo_unavailable", "nothing_to_alter", "mixed_rejects",
		"captured_table", "connection_name_taken", "connection_not_active", "file_type_mismatch", "file_not_ready", "file_in_use", "upload_moved":
		return http.StatusConflict
	case "method_not_allowed":
		return http.StatusMethodNotAllowed
	case "file_too_large":
		return http.StatusRequestEntityTooLarge
	case "unsupported_format":
		return http.StatusUnsupportedMediaType
	case "failed", "internal", "engine_failed", "commit_failed", "catalog_failed", "table_damaged", "upload_damaged", "lease_lost", "job_abandoned",
		"cache_failed", "spool_failed", "unreadable_table", "ledger_unreadable":
		return http.StatusInternalServerError
	case "unsupported", "not_supported":
		return http.StatusNotImplemented
	case "sign_in_failed", "cannot_connect", "warehouse_failed", "landing_mismatch":
		return http.StatusBadGateway
	case "unavailable", "query_busy", "table_busy", "storage_failed", "storage_denied":
		return http.StatusServiceUnavailable
	case "disk_full":
		return http.StatusInsufficientStorage
	}
	return http.StatusUnprocessableEntity
}

// explain turns any error into a Problem. One that the caller cannot mend goes to the log instead of the reply.
func (s *Server) explain(err error) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	e := report.From(err)
	p := newProblem(statusOf(e.Code), pascalCase(e.Code), e.Problem)
	p.Remedy, p.File, p.Line, p.Column = e.Remedy, e.File, e.Line, e.Column
	if p.Status >= http.StatusInternalServerError && p.Status != http.StatusNotImplemented {
		s.Log.Error("a request or job failed", "error", err.Error())
	}
	switch e.Code {
	case "failed":
		p.Code, p.Detail, p.Remedy = "Internal", "the server failed; its log says why", "try again"
	case "unsupported_format":
		p.Code = "UnsupportedUploadedFileFormat"
	}
	if taken, ok := errors.AsType[*state.NameTakenError](err); ok {
		p.Suggestion = taken.Suggestion
	}
	return p
}

func pascalCase(snake string) string {
	var text strings.Builder
	for word := range strings.FieldsFuncSeq(snake, func(r rune) bool { return r == '_' }) {
		text.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return text.String()
}

// refuse answers with a Problem, outside huma.
func (s *Server) refuse(w http.ResponseWriter, err error) {
	p := s.explain(err)
	if p.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Del("Content-Length")
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // the client has gone
}

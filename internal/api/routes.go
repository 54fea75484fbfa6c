package api

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"lading/internal/report"
	"lading/internal/state"
)

const (
	apiPaths = "/api/"
	prefix   = apiPaths + "v1"
)

// anyone is the role of a route that needs no token.
const anyone state.Role = ""

// setUpHuma sets its globals: a malformed request is a Problem too, and no list is ever null.
var setUpHuma = sync.OnceFunc(func() { huma.NewError, huma.DefaultArrayNullable = requestProblem, false })

// addRoutes lists every route, with the role that it needs.
func (s *Server) addRoutes() error {
	setUpHuma()
	config := huma.DefaultConfig("Lading", s.Version)
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil // the docs page would load scripts from elsewhere
	config.RejectUnknownQueryParameters = true                            // or a replace would go ahead despite ?mode=append
	config.Formats = maps.Clone(config.Formats)
	config.Formats["application/x-www-form-urlencoded"] = huma.DefaultJSONFormat // which is what curl -d calls JSON
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	s.api = humago.New(s.mux, config)

	route(s, anyone, "GET /session", "Say who the caller is", s.getSession)
	route(s, anyone, "POST /session", "Sign in", s.signIn)
	route(s, anyone, "DELETE /session", "Sign out", s.signOut)

	route(s, state.Read, "GET /files/formats", "List the formats and the size limit", s.getFormats)
	route(s, state.Write, "POST /files/upload", "Upload a file", s.uploadFile, answers(http.StatusCreated))
	route(s, state.Read, "GET /files", "List the files that wait to be imported", s.listFiles)
	route(s, state.Read, "GET /files/{id}", "Describe a file", s.getFile)
	route(s, state.Write, "DELETE /files/{id}", "Discard a file", s.discardFile)
	route(s, state.Read, "GET /files/{id}/content", "Download a file", s.downloadFile, givesFile)
	route(s, state.Read, "GET /files/{id}/preview", "Preview a file", s.preview)
	route(s, state.Write, "PUT /files/{id}/schema", "Change how a file is imported", s.putSettings)
	route(s, state.Write, "POST /files/{id}/import", "Import a file", s.importFile)
	route(s, state.Read, "GET /jobs", "List the jobs", s.listJobs)
	route(s, state.Read, "GET /jobs/{id}", "Describe a job", s.getJob)
	route(s, state.Write, "DELETE /jobs/{id}", "Cancel a job", s.cancelJob)

	route(s, state.Read, "GET /connections", "List the connections", s.listConnections)
	route(s, state.Read, "GET /connections/{id}", "Describe a connection", s.getConnection)
	route(s, state.Write, "PATCH /connections/{id}", "Rename or describe a connection", s.editConnection)
	route(s, state.Admin, "DELETE /connections/{id}", "Archive a connection", s.archiveConnection)
	route(s, state.Read, "GET /connections/{id}/file", "Download the original file", s.downloadOriginal, givesFile)
	route(s, state.Write, "POST /connections/{id}/file", "Replace or append to a connection", s.replaceFile)
	route(s, state.Read, "GET /connections/{id}/events", "List the events of a connection", s.connectionEvents)
	route(s, state.Read, "GET /events", "List all events", s.listEvents)

	route(s, state.Read, "GET /tables", "List the tables", s.listTables)
	route(s, state.Read, "GET /tables/{name}", "Describe a table", s.getTable)
	route(s, state.Admin, "DELETE /tables/{name}", "Drop a table", s.dropTable)
	route(s, state.Read, "GET /tables/{name}/rows", "Read a page of rows", s.tableRows)
	route(s, state.Read, "GET /tables/{name}/download", "Download a table", s.downloadTable, givesFile)
	route(s, state.Read, "GET /tables/{name}/history", "List the changes to a table", s.tableHistory)
	route(s, state.Read, "GET /tables/{name}/rejects", "List the rejected rows", s.listRejects)
	route(s, state.Read, "GET /tables/{name}/rejects/download", "Download the rejected rows", s.downloadRejects, givesFile)
	route(s, state.Write, "POST /tables/{name}/undo", "Take back the last change", s.undo)
	route(s, state.Write, "POST /tables/{name}/alter", "Convert columns to other types", s.alter)

	route(s, state.Read, "POST /query", "Run SQL that reads", s.query)
	route(s, state.Read, "GET /query/download", "Download the result of SQL", s.downloadQuery, givesFile)
	route(s, state.Read, "GET /watches", "List the drop folders and their files", s.listWatches)

	s.documentForm("/files/upload")
	s.documentForm("/connections/{id}/file")
	for path, ended := range map[string]string{"/files/upload": "201", "/files/{id}/import": "200", "/connections/{id}/file": "200"} {
		responses := s.api.OpenAPI().Paths[prefix+path].Post.Responses
		responses["202"] = new(*responses[ended])
		responses["202"].Description = "The job has not ended yet. Poll its Location."
	}

	tus, err := s.tusHandler()
	if err != nil {
		return err
	}
	s.mux.Handle(tusPath, s.needs(state.Write, tus))
	s.mux.Handle(strings.TrimSuffix(tusPath, "/"), s.needs(state.Write, tus)) // not every client follows a redirect
	s.mux.Handle("GET /metrics", s.needs(state.Read, s.metrics.handler()))
	s.mux.HandleFunc("GET "+healthPath, s.health)
	s.mux.HandleFunc(apiPaths, s.noRoute)
	if s.Pages != nil {
		s.mux.Handle("/", s.Pages)
	}
	return nil
}

func (s *Server) noRoute(w http.ResponseWriter, r *http.Request) {
	methods := slices.DeleteFunc([]string{"GET", "POST", "PUT", "PATCH", "DELETE"}, func(method string) bool {
		_, pattern := s.mux.Handler(&http.Request{Method: method, URL: r.URL})
		return pattern == apiPaths
	})
	if len(methods) == 0 {
		s.refuse(w, report.Missing.Errorf("not_found", "there is no route %s", report.Quote(r.URL.Path)).Try("see the routes in /openapi.json"))
		return
	}
	w.Header().Set("Allow", strings.Join(methods, ", "))
	s.refuse(w, report.Unsupported.Errorf("method_not_allowed", "%s does not take %s", report.Quote(r.URL.Path), r.Method).Try("use %s", strings.Join(methods, " or ")))
}

// route registers a handler, whose errors become Problems. The role is checked before the body is read.
func route[I, O any](s *Server, role state.Role, pattern, summary string, handler func(context.Context, *I) (*O, error), options ...func(*huma.Operation)) {
	method, path, _ := strings.Cut(pattern, " ")
	op := huma.Operation{
		OperationID: strings.ReplaceAll(strings.ToLower(summary), " ", "-"), Method: method, Path: prefix + path,
		Summary: summary, Tags: []string{strings.Split(path, "/")[1]}, BodyReadTimeout: stall,
	}
	if role != anyone {
		op.Security = []map[string][]string{{"token": {string(role)}}}
		op.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
			r, w := humago.Unwrap(ctx)
			s.needs(role, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { next(ctx) })).ServeHTTP(w, r)
		}}
	}
	for _, option := range options {
		option(&op)
	}
	huma.Register(s.api, op, func(ctx context.Context, input *I) (*O, error) {
		output, err := handler(ctx, input)
		if err != nil {
			return nil, s.explain(cmp.Or(ctx.Err(), err)) // a client that left is no fault of the server's
		}
		return output, nil
	})
}

func answers(status int) func(*huma.Operation) {
	return func(op *huma.Operation) { op.DefaultStatus = status }
}

// documentForm describes a body that the handler streams itself. It changes a
// copy of the operation, since huma would read whole any body that it knew of.
func (s *Server) documentForm(path string) {
	item := s.api.OpenAPI().Paths[prefix+path]
	op := new(*item.Post)
	item.Post = op
	op.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{"multipart/form-data": {Schema: &huma.Schema{
		Type:                 huma.TypeObject,
		Description:          "The file, and any of Settings or Options as further fields. Lists and objects are given as JSON.",
		Properties:           map[string]*huma.Schema{fileField: {Type: huma.TypeString, Format: "binary"}},
		AdditionalProperties: &huma.Schema{Type: huma.TypeString},
	}}}}
}

func givesFile(op *huma.Operation) {
	op.Responses = map[string]*huma.Response{"200": {Description: "An attachment", Content: map[string]*huma.MediaType{"application/octet-stream": {}}}}
}

// The inputs and outputs that routes share.
type (
	nothing struct{}
	byID    struct {
		ID string `path:"id"`
	}
	reply[T any] struct{ Body T }
)

// Page is part of the input of the routes that list events and jobs.
type Page struct {
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
	Before string `query:"before" doc:"The id of the last item of the page before."`
}

func ok[T any](body T) (*reply[T], error) { return &reply[T]{body}, nil }

const healthPath = "/healthz"

func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	if err := s.State.Ping(r.Context()); err != nil {
		s.Log.Error("the state database does not answer", "error", err)
		s.refuse(w, report.Passing.Errorf("unavailable", "the state database does not answer"))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write([]byte(`{"status":"ok"}` + "\n"))
}

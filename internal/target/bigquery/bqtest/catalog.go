package bqtest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"lading/internal/duck"
)

// binding is a role on a table, and who has it.
type binding struct {
	Role    string   `json:"role"`
	Members []string `json:"members"`
}

const (
	viewer  = "roles/bigquery.dataViewer"
	analyst = "user:analyst@example.com"
)

// Grant lets an analyst read a table or view of the Dataset.
func (s *Server) Grant(table string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.grants[Dataset+"."+table] = []binding{{viewer, []string{analyst}}}
}

// Granted reports whether that grant still stands.
func (s *Server) Granted(table string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.grants[Dataset+"."+table], func(b binding) bool { return b.Role == viewer && slices.Contains(b.Members, analyst) })
}

// lookUp runs a query of the stand-in's own.
func (s *Server) lookUp(query string) (rows [][]*string, err error) {
	err = s.connect(func(c connection) error {
		found, err := c.duck(query)
		rows = found.rows
		return err
	})
	return rows, err
}

func (s *Server) datasets() (names []string, err error) {
	rows, err := s.lookUp("SELECT schema_name FROM duckdb_schemas() WHERE NOT internal AND database_name = '" + Project + "'")
	for _, row := range rows {
		names = append(names, *row[0])
	}
	return names, err
}

func datasetResource(name string) object {
	return object{"datasetReference": object{"projectId": Project, "datasetId": name}, "location": location}
}

func (s *Server) listDatasets(http.ResponseWriter, *http.Request) (object, error) {
	names, err := s.datasets()
	var listed []object
	for _, name := range names {
		listed = append(listed, datasetResource(name))
	}
	return object{"datasets": listed}, err
}

func (s *Server) getDataset(_ http.ResponseWriter, r *http.Request) (object, error) {
	names, err := s.datasets()
	if err == nil && !slices.Contains(names, r.PathValue("dataset")) {
		err = notFound("Dataset " + r.PathValue("dataset"))
	}
	return datasetResource(r.PathValue("dataset")), err
}

func tableName(dataset, table string) string {
	return duck.Ident(Project) + "." + duck.Ident(dataset) + "." + duck.Ident(table)
}

func (s *Server) getTable(_ http.ResponseWriter, r *http.Request) (object, error) {
	dataset, table := r.PathValue("dataset"), r.PathValue("table")
	columns, err := s.lookUp("DESCRIBE " + tableName(dataset, table))
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	query, isView := s.views[dataset+"."+table]
	s.mu.Unlock()
	var fields []object
	for _, column := range columns {
		kind, repeated := strings.CutSuffix(typeOf(*column[1]), "[]")
		field := object{"name": *column[0], "type": kind, "mode": "NULLABLE"}
		if repeated {
			field["mode"] = "REPEATED"
		}
		// A query's result has no parameters.
		if precision, scale, ok := digitsOf(*column[1]); ok && !isView {
			field["precision"], field["scale"] = fmt.Sprint(precision), fmt.Sprint(scale)
		}
		fields = append(fields, field)
	}
	answer := object{"type": "TABLE", "location": location, "schema": object{"fields": fields}}
	if isView {
		answer["type"], answer["view"] = "VIEW", object{"query": query}
		return answer, nil
	}
	count, err := s.lookUp("SELECT COUNT(*) FROM " + tableName(dataset, table))
	if err != nil {
		return nil, err
	}
	answer["numRows"] = *count[0][0]
	return answer, nil
}

func (s *Server) policy(_ http.ResponseWriter, r *http.Request) (object, error) {
	table, verb, _ := strings.Cut(r.PathValue("tableVerb"), ":")
	if _, err := s.lookUp("DESCRIBE " + tableName(r.PathValue("dataset"), table)); err != nil {
		return nil, err
	}
	var asked struct {
		Options struct{ RequestedPolicyVersion int }
		Policy  struct{ Bindings []binding }
	}
	if err := decode(r.Body, &asked); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	name := r.PathValue("dataset") + "." + table
	switch {
	case verb == "setIamPolicy" && s.Editor:
		return nil, errDenied
	case verb == "setIamPolicy":
		s.grants[name] = asked.Policy.Bindings
	case verb != "getIamPolicy":
		return nil, unknown(verb)
	}
	return object{"bindings": s.grants[name]}, nil
}

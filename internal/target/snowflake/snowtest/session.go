package snowtest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

type session struct {
	server *Server
	conn   *sql.Conn
	zone   string
	// localFormats are the types whose text the session reads in the account's own format, which is not ISO.
	localFormats []string

	mu sync.Mutex
	// stages has each stage's folder, and replies what each request was told, since a repeat does not run again.
	stages  map[string]string
	replies map[string]object
	// begun is set from BEGIN. DuckDB's own transaction, whose view is fixed, opens only once any lock is held.
	begun, open, locked bool
}

func (s *session) answer(request, statement string) object {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.replies[request] == nil {
		data, err := s.run(statement)
		if s.replies[request] = success(data); err != nil {
			s.replies[request] = failure(err)
		}
	}
	return s.replies[request]
}

func (s *session) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = s.finish("ROLLBACK"), s.conn.Close()
}

func match(pattern, statement string) []string {
	return regexp.MustCompile(`(?s)^` + pattern + `$`).FindStringSubmatch(statement)
}

func (s *session) run(statement string) (object, error) {
	switch verb, rest, _ := strings.Cut(statement, " "); verb {
	case "BEGIN":
		s.begun = true
		return result(nil), nil
	case "COMMIT", "ROLLBACK":
		return result(nil), s.finish(verb)
	case "CREATE", "ALTER", "DROP":
		if err := s.finish("COMMIT"); err != nil { // as any DDL does
			return nil, err
		}
		return result(nil), s.define(statement)
	case "DESCRIBE":
		return s.describe(strings.TrimPrefix(rest, "TABLE "))
	case "PUT":
		return s.put(statement)
	case "COPY":
		return result(nil), s.copy(statement)
	case "SELECT", "WITH", "INSERT", "UPDATE", "DELETE":
		if s.begun && verb == "UPDATE" && !s.locked {
			s.server.lock <- struct{}{}
			s.locked = true
		}
		if s.begun && !s.open {
			if _, err := s.duck("BEGIN"); err != nil {
				return nil, err
			}
			s.open = true
		}
		rows, err := s.translated(statement)
		return result(rows), err
	}
	return nil, unknown(statement)
}

func unknown(what string) error {
	return refusal{"001003", "SQL compilation error: the stand-in does not know " + what}
}

func (s *session) finish(verb string) (err error) {
	if s.open {
		_, err = s.duck(verb)
	}
	if s.locked {
		<-s.server.lock
	}
	s.begun, s.open, s.locked = false, false, false
	return err
}

func (s *session) define(statement string) error {
	if strings.HasPrefix(statement, "CREATE TEMPORARY STAGE ") {
		return s.createStage(statement)
	}
	if found := match(`(CREATE (?:OR REPLACE )?(?:TABLE|VIEW)|DROP TABLE|DROP VIEW|ALTER TABLE|CREATE SCHEMA) (?:IF NOT EXISTS |IF EXISTS )?((?:"[^"]*"\.?)+)(.*)`, statement); found != nil {
		s.server.lock <- struct{}{}
		defer func() { <-s.server.lock }()
		verb, table := found[1], found[2]
		rest, copies := strings.CutPrefix(found[3], " COPY GRANTS")
		statement = strings.TrimSuffix(statement, found[3]) + rest
		s.server.mu.Lock()
		if _, known := s.server.granted[table]; !known || strings.HasPrefix(verb, "DROP") || strings.HasPrefix(verb, "CREATE OR REPLACE") && !copies {
			s.server.granted[table] = !known
		}
		s.server.mu.Unlock()
	}
	_, err := s.translated(statement)
	return err
}

func (s *session) describe(table string) (object, error) {
	columns, err := s.translated("DESCRIBE " + table)
	if err != nil {
		return nil, err
	}
	for i, column := range columns {
		columns[i] = []*string{column[0], new(snowflakeType(*column[1]))}
	}
	return result(columns), nil
}

func (s *session) translated(statement string) ([][]*string, error) {
	for _, kind := range s.localFormats {
		if match(`.*CAST\('[^']*' AS `+kind+`[(_)].*`, statement) != nil {
			return nil, refusal{"100040", "The text of a " + kind + " is not recognized"}
		}
	}
	statement, err := translate(statement)
	if err != nil {
		return nil, err
	}
	return s.duck(statement)
}

func (s *session) duck(statement string) (all [][]*string, err error) {
	rows, err := s.conn.QueryContext(context.Background(), statement)
	if err != nil && strings.HasPrefix(err.Error(), "Catalog Error") {
		return nil, refusal{"002003", "SQL compilation error: does not exist or not authorized. " + err.Error()}
	} else if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	for err == nil && rows.Next() {
		values, places, row := make([]any, len(names)), make([]any, len(names)), make([]*string, len(names))
		for i := range values {
			places[i] = &values[i]
		}
		err = rows.Scan(places...)
		for i, value := range values {
			if value != nil {
				row[i] = new(fmt.Sprint(value))
			}
		}
		all = append(all, row)
	}
	return all, errors.Join(err, rows.Err())
}

// result gives every value as text.
func result(rows [][]*string) object {
	types := []object{{"name": "status", "type": "text"}}
	for len(rows) > 0 && len(types) < len(rows[0]) {
		types = append(types, object{"name": fmt.Sprint("column", len(types)), "type": "text"})
	}
	return object{"rowtype": types, "rowset": rows, "total": len(rows), "returned": len(rows), "queryResultFormat": "json"}
}

package duckdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"lading/internal/duck"
	"lading/internal/render"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target/remote"
)

var _ remote.Transactional = (*session)(nil)

// landings qualifies the names of landing tables.
const landings = "temp.main."

// session implements remote.Transactional. A lock is the right to write to the whole file.
type session struct {
	*driver
	// conn and leave are nil until the file is needed.
	conn  *duck.Session
	leave func()
	// writes is set once the session may write, and confined while its memory is limited.
	writes, confined bool
}

// connection opens the file for reading unless it is open, and has what runs next end with ctx.
func (s *session) connection(ctx context.Context) (*duck.Session, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if s.conn == nil {
		if err := s.begin(ctx); err != nil {
			return nil, err
		}
	}
	s.conn.Under(ctx)
	return s.conn, nil
}

// begin starts the session's one transaction, so that even a reader sees one state of the file.
func (s *session) begin(ctx context.Context) (err error) {
	if s.conn, s.leave, err = s.file.enter(ctx, s.writes); err != nil {
		return err
	}
	return s.failure(ctx, s.conn.Exec("BEGIN"))
}

// Lock implements remote.Transactional.
func (s *session) Lock(ctx context.Context, name schema.TableName) error {
	switch {
	case s.writes:
		return nil
	case s.conn != nil:
		return errors.New("a session that has read the file cannot go on to write to it")
	}
	s.writes = true
	return s.keepSequenceOrder(ctx, name)
}

// keepSequenceOrder has one thread fill a table that numbers its rows, so that the numbers follow the file.
func (s *session) keepSequenceOrder(ctx context.Context, name schema.TableName) error {
	found, err := s.find(ctx, name)
	if err == nil && strings.Contains(found.sql, "nextval(") {
		_, err = s.Exec(ctx, "SET threads = 1") // until the file is closed
	}
	return err
}

// Exec implements remote.Transactional.
func (s *session) Exec(ctx context.Context, statement string) (int64, error) {
	conn, err := s.connection(ctx)
	if err != nil {
		return 0, err
	}
	rows, err := conn.Change(statement)
	return rows, s.failure(ctx, err)
}

// Query implements remote.Session.
func (s *session) Query(ctx context.Context, statement string) (rows [][]*string, err error) {
	if !strings.HasPrefix(statement, "SELECT ") {
		_, err := s.Exec(ctx, statement)
		return nil, err
	}
	for row, err := range s.Rows(ctx, statement) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// Rows implements remote.Session.
func (s *session) Rows(ctx context.Context, query string) iter.Seq2[[]*string, error] {
	return func(yield func([]*string, error) bool) {
		conn, err := s.connection(ctx)
		if err == nil {
			err = s.failure(ctx, eachRow(conn, query, func(row []*string) bool { return yield(row, nil) }))
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// eachRow gives each row of a query to take, until that returns false.
func eachRow(conn *duck.Session, query string, take func([]*string) bool) error {
	result, err := conn.Query(query)
	if err != nil {
		return err
	}
	defer result.Close()
	for {
		batch, err := result.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for row := range int(batch.NumRows()) {
			if !take(spellRow(result.Columns, batch, row)) {
				return nil
			}
		}
	}
}

func spellRow(columns schema.Schema, batch arrow.RecordBatch, row int) []*string {
	spelled := make([]*string, len(columns))
	var space [64]byte
	for i, values := range batch.Columns() {
		if values.IsValid(row) {
			spelled[i] = new(string(render.AppendText(space[:0], columns[i].Type, values, row)))
		}
	}
	return spelled
}

// Replace implements remote.Session. Nothing in DuckDB depends on a view, and it has no grants.
func (s *session) Replace(ctx context.Context, view remote.Replacement) error {
	create := fmt.Sprintf("CREATE OR REPLACE VIEW %s AS %s", s.relation(view.Name), view.Query)
	for _, statement := range append(view.Meanwhile, create) {
		if _, err := s.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Landing implements remote.Transactional. The table goes with the connection.
func (s *session) Landing(ctx context.Context, name, columns string) (string, error) {
	_, err := s.Exec(ctx, "CREATE TEMPORARY TABLE "+name+" ("+columns+")")
	if err != nil {
		return "", err
	}
	return landings + name, s.failure(ctx, s.confine())
}

// Commit implements remote.Transactional.
func (s *session) Commit(ctx context.Context) error {
	if err := s.unconfine(); err != nil { // a commit that runs out of memory cannot be repeated
		return s.failure(ctx, err)
	}
	_, err := s.Exec(context.WithoutCancel(ctx), "COMMIT")
	if cause, ok := errors.AsType[*duck.Error](err); ok && cause.Kind == "TransactionContext" { // it was rolled back
		return err
	}
	s.file.keep()
	if err != nil {
		return errors.Join(err, remote.ErrUnsure)
	}
	return nil
}

// Close implements remote.Session. Ending a connection rolls its transaction back.
func (s *session) Close(context.Context) {
	if s.conn != nil {
		_ = s.unconfine() // or else the limit lasts until the file is closed
		s.leave()
		s.conn = nil
	}
}

// failure makes DuckDB's error, if there is one, ready to show.
func (s *session) failure(ctx context.Context, err error) error {
	cause, ok := errors.AsType[*duck.Error](err)
	switch {
	case !ok:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case cause.Kind == "Out of Memory" && s.confined:
		return s.starve(cause)
	case cause.Kind == "Constraint",
		cause.Kind == "TransactionContext" && strings.Contains(cause.Message, "constraint"):
		return report.Data.Errorf("constraint_violated", "the rows break a constraint of the table: %w", cause).
			Try("mend the rows, or to replace those whose key is stored already, merge")
	case cause.Kind == "Conversion", cause.Kind == "Invalid Input", cause.Kind == "Out of Range":
		return report.Data.Errorf("value_refused", "DuckDB refused a value: %w", cause).
			Try("mend the value, or load it into a column of another type")
	case cause.Kind == "IO", cause.Kind == "Out of Memory", cause.Kind == "FATAL", cause.Kind == "TransactionContext":
		return report.Passing.Errorf("database_failed", "DuckDB could not work on %s: %w", s.file.given, cause).
			Try("check the free space on its disk and the free memory, and try again")
	}
	return report.Setup.Errorf("database_failed", "DuckDB refused a statement on %s: %w", s.file.given, cause).
		Try("change the table with DuckDB's own SQL, or load into a new table")
}

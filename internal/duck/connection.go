package duck

import (
	"context"
	"errors"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// Connect returns another session on the same database, with transactions of its own. It must be closed first.
func (s *Session) Connect() (*Session, error) {
	other := &Session{}
	if capi.Connect(s.db, &other.conn) == capi.StateError {
		return nil, errors.New("cannot connect to DuckDB")
	}
	other.watch(context.Background())
	if err := other.Exec("SET errors_as_json = true"); err != nil {
		other.Close()
		return nil, err
	}
	return other, nil
}

// Under has the session's work interrupted once ctx ends, and not by any context before it.
func (s *Session) Under(ctx context.Context) {
	s.unwatch()
	s.watch(ctx)
}

// Change runs one statement, and returns how many rows it added, changed or removed.
func (s *Session) Change(statement string) (rows int64, err error) {
	var result capi.Result
	defer capi.DestroyResult(&result)
	if capi.Query(s.conn, statement, &result) == capi.StateError {
		return 0, parseError(capi.ResultError(&result), statement)
	}
	return int64(capi.RowsChanged(&result)), nil
}

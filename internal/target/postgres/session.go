package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"iter"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target/remote"
)

// rollbackPatience is how long a rollback may take before its connection is closed, which does the same.
const rollbackPatience = 5 * time.Second

// session is one transaction.
type session struct {
	*database
	conn *pgxpool.Conn
	pg   *pgconn.PgConn
	// places has where each relation is that the session has named.
	places map[string]place
	// locked is the first table that the session locked.
	locked schema.TableName
	// landing is the relation of the landing table, which is dropped before the commit.
	landing string
}

var _ interface {
	remote.Transactional
	remote.Counter
	remote.Remover
	remote.Adviser
} = (*session)(nil)

// rows runs one statement, unnamed, with parameters and results as text.
func (s *session) rows(ctx context.Context, statement string, args ...string) iter.Seq2[[]*string, error] {
	return func(yield func([]*string, error) bool) {
		parameters := make([][]byte, len(args))
		for i, arg := range args {
			parameters[i] = []byte(arg)
		}
		result, wanted := s.pg.ExecParams(ctx, statement, parameters, nil, nil, nil), true
		for wanted && result.NextRow() {
			row := make([]*string, len(result.Values()))
			for i, value := range result.Values() {
				if value != nil {
					row[i] = new(string(value))
				}
			}
			wanted = yield(row, nil)
		}
		if _, err := result.Close(); err != nil && wanted {
			yield(nil, failure(ctx, err))
		}
	}
}

// Rows implements remote.Session.
func (s *session) Rows(ctx context.Context, query string) iter.Seq2[[]*string, error] {
	return s.rows(ctx, query)
}

// Query implements remote.Session.
func (s *session) Query(ctx context.Context, statement string) (rows [][]*string, err error) {
	for row, err := range s.rows(ctx, statement) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// Exec implements remote.Transactional.
func (s *session) Exec(ctx context.Context, statement string) (int64, error) {
	tag, err := s.pg.ExecParams(ctx, statement, nil, nil, nil, nil).Close()
	return tag.RowsAffected(), failure(ctx, err)
}

func (s *session) execAll(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := s.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Lock implements remote.Transactional. The lock is an advisory one, which keeps out other loads and nobody else.
func (s *session) Lock(ctx context.Context, name schema.TableName) error {
	key := fnv.New64a()
	fmt.Fprint(key, "lading ", schema.Tidy(s.schemaFor(name.Namespace)), ".", name.Name)
	if _, err := s.Exec(ctx, fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)", key.Sum64()>>1)); err != nil {
		return err
	}
	if s.locked != (schema.TableName{}) {
		return nil
	}
	s.locked = name
	return s.checkRights(ctx, name)
}

// Landing implements remote.Transactional. A role that may not make temporary tables may still make an unlogged one.
func (s *session) Landing(ctx context.Context, name, columns string) (string, error) {
	r, err := s.rightsIn(ctx, cmp.Or(s.locked.Namespace, schema.DefaultNamespace))
	p, kind := place{schema: "pg_temp", table: name}, "TEMPORARY"
	switch {
	case err != nil:
		return "", err
	case r.Temporary:
	case r.Create:
		p.schema, kind = r.name, "UNLOGGED"
	default:
		return "", report.Denied.Errorf(codeDenied, "a merge, and a load under row security, need a temporary table, "+
			"which role %s may not make", r.Role).
			Try("have this run: GRANT TEMPORARY ON DATABASE %s TO %s", r.Database, r.Role)
	}
	s.landing, s.places[p.relation()] = p.relation(), p
	return s.landing, s.execAll(ctx, fmt.Sprintf("CREATE %s TABLE %s (%s)", kind, s.landing, columns))
}

// Commit implements remote.Transactional.
func (s *session) Commit(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	if s.landing != "" {
		if err := s.execAll(ctx, "DROP TABLE "+s.landing); err != nil {
			return err
		}
	}
	tag, err := s.pg.ExecParams(ctx, "COMMIT", nil, nil, nil, nil).Close()
	switch {
	case err != nil && answerOf(err) == nil:
		return errors.Join(failure(ctx, err), remote.ErrUnsure)
	case err == nil && tag.String() != "COMMIT":
		return errors.New("the transaction had failed, and was rolled back")
	}
	return failure(ctx, err)
}

// Close implements remote.Session. The pool closes a connection that is left in a transaction.
func (s *session) Close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, rollbackPatience)
	defer cancel()
	if !s.pg.IsClosed() && s.pg.TxStatus() != 'I' {
		_, _ = s.Exec(ctx, "ROLLBACK")
	}
	s.conn.Release()
}

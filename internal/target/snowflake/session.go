package snowflake

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/snowflakedb/gosnowflake/v2"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/target/remote"
)

// Snowflake's error numbers. Those from firstDriverCode up are not answers to a statement.
const (
	codeNoSuchObject = 2003
	firstDriverCode  = 250000
	codeSessionGone  = 390111
	codeTokenExpired = 390112
	codeLoginExpired = 390114
)

// tidyLimit bounds a statement that only tidies up.
const tidyLimit = 30 * time.Second

var _ remote.Optimistic = (*session)(nil)

// session implements remote.Optimistic.
type session struct {
	*account
	// conn is nil in a dry run.
	conn    *sql.Conn
	landing string
	// broken is set once the connection's state is unknown.
	broken bool
}

// Query implements remote.Session.
func (s *session) Query(ctx context.Context, statement string) ([][]*string, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if s.conn == nil {
		_, err := fmt.Fprintf(s.dryRun, "%s;\n", statement)
		return nil, err
	}
	var result [][]*string
	err := s.fetch(ctx, statement, func(row []*string) bool {
		result = append(result, row)
		return true
	})
	if err != nil {
		return nil, s.failure(ctx, statement, err)
	}
	return result, nil
}

// fetch gives each row of a statement's result to take, until that returns false.
func (s *session) fetch(ctx context.Context, statement string, take func([]*string) bool) error {
	rows, err := s.conn.QueryContext(ctx, statement)
	if err != nil {
		return err
	}
	defer rows.Close()
	names, err := rows.Columns()
	for err == nil && rows.Next() {
		row, places := make([]*string, len(names)), make([]any, len(names))
		for i := range row {
			places[i] = &row[i]
		}
		if err = rows.Scan(places...); err == nil && !take(row) {
			return nil
		}
	}
	return errors.Join(err, rows.Err())
}

func codeOf(err error) int {
	if answer, ok := errors.AsType[*gosnowflake.SnowflakeError](err); ok {
		return answer.Number
	}
	return 0
}

func (s *session) failure(ctx context.Context, statement string, err error) error {
	verb, _, _ := strings.Cut(statement, " ")
	failure := report.Remote.Errorf("warehouse_failed", "Snowflake did not carry out a %s statement: %s", verb, describe(err))
	switch code := codeOf(err); {
	case code > 0 && code < firstDriverCode:
		failure.Cause = err
		return failure.Try("check that the role has the warehouse and the privileges that it needs%s",
			report.Asidef("; %s shows every statement", setting.DryRun))
	case ctx.Err() != nil:
		s.broken = true
		return errors.Join(ctx.Err(), remote.ErrUnsure)
	case code == codeSessionGone || code == codeTokenExpired || code == codeLoginExpired:
		failure.Cause = errors.Join(err, remote.ErrRepeat)
	default:
		failure.Cause = errors.Join(err, remote.ErrUnsure)
	}
	s.broken = true
	return failure.Try("check the network and the account's status, and try again")
}

// describe puts a driver's error on one line, without the queries of URLs, which may be signed.
func describe(err error) string {
	message := regexp.MustCompile(`(https?://[^\s"?]*)\?[^\s"]*`).ReplaceAllString(err.Error(), "$1")
	return strings.Join(strings.Fields(message), " ")
}

// Columns implements remote.Session.
func (s *session) Columns(ctx context.Context, table schema.TableName) (columns schema.Schema, err error) {
	rows, err := s.Query(ctx, "DESCRIBE TABLE "+s.Namespace(table.Namespace)+"."+s.Identifier(table.Name))
	if codeOf(err) == codeNoSuchObject {
		return nil, nil
	}
	for _, row := range rows {
		if len(row) < 2 || row[0] == nil || row[1] == nil {
			return nil, fmt.Errorf("the description of table %s lacks names or types", table)
		}
		name, named := ownName(*row[0])
		t, typed := parseType(*row[1])
		if !named || !typed {
			return nil, report.Setup.Errorf("table_unsupported", "table %s has the column %s %s, which Lading cannot fill unchanged", table, quote(*row[0]), *row[1]).
				Try("load into a new table, or give this one upper-case names and the types that Lading makes")
		}
		columns = append(columns, schema.Field{Name: name, Type: t})
	}
	return columns, err
}

// Tables implements remote.Session.
func (s *session) Tables(ctx context.Context) (tables, views []schema.TableName, err error) {
	rows, err := s.Query(ctx, fmt.Sprintf("SELECT table_schema, table_name, table_type FROM %s WHERE table_type IN ('BASE TABLE', 'VIEW') AND "+
		"(table_schema = %s OR table_schema IN (SELECT table_schema FROM %[1]s WHERE table_name = %[3]s))",
		s.catalog("TABLES"), s.Literal(s.schema), s.Literal(storedName(remote.Ledger))))
	for _, row := range rows {
		namespace := *row[0]
		if namespace == s.schema {
			namespace = schema.DefaultNamespace
		}
		// Tables under names that Lading cannot spell are left out.
		name, err := schema.ParseTableName(namespace + "." + *row[1])
		switch {
		case err != nil || s.storedSchema(name.Namespace) != *row[0] || storedName(name.Name) != *row[1]:
		case *row[2] == "VIEW":
			views = append(views, name)
		default:
			tables = append(tables, name)
		}
	}
	return tables, views, err
}

func (s *session) catalog(view string) string {
	return quote(s.database) + ".INFORMATION_SCHEMA." + view
}

// Definition implements remote.Session. Snowflake shows a view's text only to its owner.
func (s *session) Definition(ctx context.Context, name schema.TableName) (taken bool, view *string, err error) {
	where := fmt.Sprintf(" WHERE table_schema = %s AND table_name = %s", s.Literal(s.storedSchema(name.Namespace)), s.Literal(storedName(name.Name)))
	kinds, err := s.Query(ctx, "SELECT table_type FROM "+s.catalog("TABLES")+where)
	if len(kinds) == 0 || *kinds[0][0] != "VIEW" {
		return len(kinds) > 0, nil, err
	}
	texts, err := s.Query(ctx, "SELECT view_definition FROM "+s.catalog("VIEWS")+where)
	if len(texts) == 0 || texts[0][0] == nil {
		return true, new(""), err
	}
	return true, texts[0][0], nil
}

// Replace implements remote.Session.
func (s *session) Replace(ctx context.Context, r remote.Replacement) error {
	kind := "TABLE"
	if r.Columns == "" {
		kind = "VIEW"
	}
	_, err := s.Query(ctx, fmt.Sprintf("CREATE OR REPLACE %s %s.%s COPY GRANTS AS %s", kind, s.Namespace(r.Name.Namespace), s.Identifier(r.Name.Name), r.Query))
	return err
}

// Transact implements remote.Session. The lock waits for other transactions,
// and the guard then sees what they committed.
func (s *session) Transact(ctx context.Context, t remote.Transaction) error {
	for i, statement := range slices.Concat([]string{"BEGIN", t.Lock, t.Guard}, t.Statements) {
		const guard = 2
		rows, err := s.Query(ctx, statement)
		if err == nil && i == guard && s.conn != nil && (len(rows) != 1 || rows[0][0] == nil || *rows[0][0] != "0") {
			err = remote.ErrConflict
		}
		if err != nil {
			s.tidy(ctx, "ROLLBACK")
			return uncommitted(ctx, err)
		}
	}
	_, err := s.Query(context.WithoutCancel(ctx), "COMMIT")
	if err != nil {
		s.broken = true
		return errors.Join(err, remote.ErrUnsure)
	}
	return nil
}

// uncommitted takes the doubt out of an error: no COMMIT was sent.
func uncommitted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if !errors.Is(err, remote.ErrUnsure) {
		return err
	}
	certain := report.From(err)
	certain.Cause = nil
	return certain
}

// tidy runs a statement whose work is also done by ending the session, and has the session ended if it fails.
func (s *session) tidy(ctx context.Context, statement string) {
	if s.broken {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyLimit)
	defer cancel()
	_, err := s.Query(ctx, statement)
	s.broken = err != nil
}

// Close implements remote.Session.
func (s *session) Close(ctx context.Context) {
	if s.landing != "" {
		s.tidy(ctx, "DROP TABLE IF EXISTS "+s.landing)
	}
	if s.conn == nil {
		return
	}
	if s.broken { // this closes the connection instead of returning it to the pool
		_ = s.conn.Raw(func(any) error { return driver.ErrBadConn })
	}
	_ = s.conn.Close()
}

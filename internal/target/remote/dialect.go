// Package remote is what SQL databases and warehouses share as targets. Each one's
// own package supplies a Dialect, which spells SQL, and a Driver, which runs it.
//
// Every load looks at the table, is admitted against what it saw, gives the table
// its columns, passes the gate, and then changes the rows and appends to the
// ledger, a table beside the target, in one transaction. What differs is how
// it keeps other loads out, and that follows from the kind of Session.
//
// A Transactional session locks the table's name, and does all of it in that
// transaction. Rows go straight into the table, even while their file is read.
// Only those that must be compared or cast first land in a temporary table.
//
// An Optimistic session has no DDL in transactions, and perhaps no locks that wait.
// Its parts always land in a temporary table. It reads the table's last ledger record
// first, then everything else that it decides by, and commits only if that record
// is still the last. DDL is announced by a record of its own beforehand.
package remote

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/arrow/array"

	"lading/internal/schema"
)

// Dialect spells the SQL in which warehouses differ. A value is an SQL
// expression, and every expression made from one is null where it is.
type Dialect interface {
	// Namespace returns the qualified and quoted name of a schema or dataset.
	// For schema.DefaultNamespace that is the configured one.
	Namespace(name string) string
	// Identifier quotes the name of a table or column.
	Identifier(name string) string
	// Literal quotes any text.
	Literal(text string) string
	// Form says how a column is kept, or why it cannot be.
	Form(column schema.Field) (Form, error)
	// Convert turns a landed value into exactly the column's SQL type.
	Convert(value string, t schema.Type) string
	// Export returns a stored value in a form whose text no setting affects: a
	// number with all its digits; true or false; a date in days and any time in
	// microseconds, from 1970 in UTC or from midnight; binary in hexadecimal; json
	// and nested values as render.AppendJSON would spell them; text and UUIDs as they are.
	Export(value string, t schema.Type) string
	// Spell returns a stored value as the text that render.AppendText gives it,
	// or "" where the warehouse cannot do so.
	Spell(value string, t schema.Type) string
	// Key returns a stored value in a form that =, GROUP BY and PARTITION BY all take, and agree on.
	Key(value string, t schema.Type) string
}

// Form is how a warehouse keeps a column.
type Form struct {
	// SQL is the column's type as CREATE TABLE takes it, and Cast as CAST does.
	SQL, Cast string
	// Stored is the type that Session.Columns reports for such a column.
	Stored schema.Type
	// Shipped is the column as the warehouse wants it in Parquet: under any name, and of its own type or
	// String for its spelling. Where it differs, local parts are rewritten, and parts in a bucket are not adopted.
	// A Transactional session takes Arrow batches, and has no use for Shipped and Vet.
	Shipped schema.Field
	// Loss, where set, is a lower-case clause on what the warehouse does not keep.
	Loss string
	// Vet, where set, is given the text of a column that is shipped as its spelling. It returns the first row
	// that the warehouse would change, and a noun phrase for what is in it, or else "". Such a row stops the load.
	Vet func(values *array.String) (row int, problem string)
	// Dense marks a list that is kept as an array without nulls. A null list
	// becomes an empty one, with a warning, and a null element stops the load.
	Dense bool
}

// Driver reaches a warehouse. It is safe for concurrent use.
type Driver interface {
	// Session starts a unit of work. In a dry run the session prints what it
	// would do, has no tables, and answers every query with no rows.
	Session(ctx context.Context) (Session, error)
	// Reaches reports whether the warehouse can read a bucket's object by itself.
	Reaches(location string) bool
	io.Closer
}

// Session is also an Optimistic or a Transactional. It is used by one goroutine at a time.
// Its errors are ready to show to the user, and wrap the errors below where they apply.
type Session interface {
	// Query runs a statement, and returns each value as text, or nil for null.
	Query(ctx context.Context, statement string) ([][]*string, error)
	// Rows is Query for a result too large to hold. An error is its last element.
	Rows(ctx context.Context, query string) iter.Seq2[[]*string, error]
	// Definition reports whether anything has a name and, if that is a view, returns text that holds its query.
	// The text is nil for anything else, and empty where the warehouse withholds it.
	Definition(ctx context.Context, name schema.TableName) (taken bool, view *string, err error)
	// Tables lists the tables and views of the default namespace and of any that has a Ledger.
	Tables(ctx context.Context) (tables, views []schema.TableName, err error)
	// Replace atomically makes or replaces a table or view, and keeps its grants.
	Replace(ctx context.Context, replacement Replacement) error
	// Close removes what was landed, as far as it can.
	Close(ctx context.Context)
}

// Optimistic is the Session of a warehouse that has no DDL in transactions.
type Optimistic interface {
	Session
	// Columns returns a table's columns, or nil where there is no such table.
	// Identifier must map each name back to its column. A column that would round
	// values of the type reported for it is an error.
	Columns(ctx context.Context, table schema.TableName) (schema.Schema, error)
	// Land copies parts into a new table that will not last, and returns what a FROM clause
	// reads it by. Its columns are named as Identifier spells the shipment's.
	Land(ctx context.Context, shipment Shipment) (relation string, err error)
	// Transact runs a transaction. Once it has begun to commit, it ignores cancellation.
	Transact(ctx context.Context, transaction Transaction) error
}

// Replacement is a view of a query or, where Columns is set, a table of its result.
// A Transactional session is asked only for views, and within a Lock.
type Replacement struct {
	Name schema.TableName
	// Columns are defined as CREATE TABLE takes them. The query may read the table that it replaces.
	Columns, Query string
	// Meanwhile, for a Transactional session, has statements to run while the old view is gone.
	Meanwhile []string
}

// Shipment is the parts of one load. There may be none.
type Shipment struct {
	// ID has only capital letters and digits, and is never used twice.
	ID string
	// Columns are the table's, not the shipped ones.
	Columns schema.Schema
	// Files are the paths of local parts. They are all that is in one folder, and end in .parquet.
	Files []string
	// Objects are the locations of adopted parts.
	Objects []string
}

// Transaction is statements that take effect together or not at all.
type Transaction struct {
	// Lock comes first. It updates one row, so that of two transactions one waits or fails.
	Lock string
	// Guard is a query for a count. Unless that is 0, the outcome is ErrConflict.
	Guard      string
	Statements []string
}

var (
	// ErrConflict means that a transaction gave way to another, and changed nothing.
	ErrConflict = errors.New("another load came first")
	// ErrUnsure means that no reply says whether a statement or a commit took effect.
	ErrUnsure = errors.New("the warehouse did not reply")
	// ErrRepeat means that the work may succeed if done again in a new session, as where a sign-in has expired.
	ErrRepeat = errors.New("the session cannot go on")
)

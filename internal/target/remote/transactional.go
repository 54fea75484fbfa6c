package remote

import (
	"context"

	"lading/internal/demand"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target"
)

// Transactional is the Session of a database that has DDL in transactions, and
// locks that wait. All of a load is one transaction, which Close rolls back
// unless it was committed. Nothing is kept on the connection outside it.
type Transactional interface {
	Session
	// Inspect describes a table, which need not exist. Lading's Ledger is inspected like any other.
	Inspect(ctx context.Context, table schema.TableName) (Stored, error)
	// Lock starts a transaction unless one is open, and waits until no other has locked the name.
	// Later calls see all that was committed before. A session that will write calls it first.
	Lock(ctx context.Context, name schema.TableName) error
	// Exec runs a statement in the transaction, and returns how many rows it added, changed or removed.
	Exec(ctx context.Context, statement string) (rows int64, err error)
	// Landing starts a transaction unless one is open, and makes an empty table that will not outlast it.
	// It needs no Lock. The name is plain, and the columns are defined as CREATE TABLE takes them.
	Landing(ctx context.Context, name, columns string) (relation string, err error)
	// Copy starts to add rows to these columns of a relation. The session takes no other call until it has ended.
	Copy(ctx context.Context, relation string, columns []Column) (Copy, error)
	// Commit ends the transaction, and ignores cancellation. Its error wraps ErrUnsure where it may have landed.
	Commit(ctx context.Context) error
}

// Stored is a table as a database has it.
type Stored struct {
	// Relation is the table's qualified and quoted name, or the one that it would be made under.
	Relation string
	// Columns is nil where there is no such table. A view has them too.
	Columns []Column
	// NoNamespace says that the table's namespace has yet to be made.
	NoNamespace bool
	// InPlace has a merge update the stored rows, where it would else delete them and insert others.
	InPlace bool
	// Narrow says that the database's encoding lacks some characters, so that a ledger's records are kept in ASCII.
	Narrow bool
	// Inserting, where set, is a clause that an INSERT needs between its columns and its query.
	Inserting string
	// Checks, where set, gives those for a column that Lading makes of a type. Each of the Columns then has Demands.
	Checks func(t schema.Type) []demand.Check
}

// Column is a stored column. One that Lading is making, or that a landing table has, has only its Field.
type Column struct {
	// Field has a name that Identifier maps back to the column, and the type that Form.Stored would have.
	schema.Field
	// Cast, where set, is the SQL type to which a landed value must be cast to be stored or compared.
	Cast string
	// Landed, where set, is the column's SQL type in a landing table, in the place of its Form's.
	Landed string
	// Demands says what the column, as it is stored, asks of values of a type. Fixed need be set only for
	// a type that no Form has, since the ledger knows which columns Lading made.
	Demands func(t schema.Type) demand.Column
	// Indirect marks a column that Copy cannot fill, so that its values go through a landing table.
	Indirect bool
	// Handle is the driver's own.
	Handle any
}

// Copy is rows on their way into a relation. Exactly one of Finish and Abort ends it.
type Copy interface {
	// NewLane may be called from any goroutine. Its batches have the copy's columns, and no others.
	NewLane() target.Lane
	// Finish returns the database's own count of the rows that it took.
	Finish() (rows int64, err error)
	Abort()
}

// Remover is a Transactional in which deleting rows may reach further than their table.
type Remover interface {
	// Remove is Exec for a DELETE from a table. It fails where that would change other rows, or leave some of these.
	Remove(ctx context.Context, table schema.TableName, statement string) (rows int64, err error)
}

// Adviser is a Transactional that may have something to say of a load.
type Adviser interface {
	// Advise is called once the rows are in the relation, with the columns that the load gave.
	Advise(ctx context.Context, relation string, given schema.Schema) ([]report.Note, error)
}

// Counter is a Session that has a cheaper way than COUNT(*) to tell the size of a table.
type Counter interface {
	// Count is 0 only for a table without rows. A count that is not exact is no part of the table's version.
	Count(ctx context.Context, table schema.TableName, relation string) (rows int64, exact bool, err error)
}

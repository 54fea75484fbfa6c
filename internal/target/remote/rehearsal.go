package remote

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"lading/internal/schema"
	"lading/internal/target"
)

// Rehearse returns the session of a dry run, which prints its statements and has no tables.
// A Copy is shown by a format that takes the relation and the list of its columns.
func Rehearse(dialect Dialect, out io.Writer, copying string) Transactional {
	return &rehearsal{dialect: dialect, out: out, copying: copying}
}

type rehearsal struct {
	dialect Dialect
	out     io.Writer
	copying string
	begun   bool
}

func (r *rehearsal) print(ctx context.Context, statement string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(r.out, "%s;\n", statement)
	return err
}

func (r *rehearsal) relation(name schema.TableName) string {
	return r.dialect.Namespace(name.Namespace) + "." + r.dialect.Identifier(name.Name)
}

func (r *rehearsal) Query(ctx context.Context, statement string) ([][]*string, error) {
	return nil, r.print(ctx, statement)
}

func (r *rehearsal) Exec(ctx context.Context, statement string) (int64, error) {
	return 0, r.print(ctx, statement)
}

func (*rehearsal) Rows(context.Context, string) iter.Seq2[[]*string, error] {
	return func(func([]*string, error) bool) {}
}

func (*rehearsal) Definition(context.Context, schema.TableName) (bool, *string, error) {
	return false, nil, nil
}

func (*rehearsal) Tables(context.Context) (tables, views []schema.TableName, _ error) {
	return nil, nil, nil
}

func (r *rehearsal) Inspect(ctx context.Context, name schema.TableName) (Stored, error) {
	return Stored{Relation: r.relation(name), NoNamespace: name.Namespace != schema.DefaultNamespace}, ctx.Err()
}

func (r *rehearsal) Replace(ctx context.Context, view Replacement) error {
	return r.print(ctx, "CREATE OR REPLACE VIEW "+r.relation(view.Name)+" AS "+view.Query)
}

func (r *rehearsal) Lock(ctx context.Context, _ schema.TableName) error {
	if r.begun {
		return nil
	}
	r.begun = true
	return r.print(ctx, "BEGIN")
}

func (r *rehearsal) Landing(ctx context.Context, name, columns string) (string, error) {
	return name, cmp.Or(r.Lock(ctx, schema.TableName{}), r.print(ctx, "CREATE TEMPORARY TABLE "+name+" ("+columns+")"))
}

func (r *rehearsal) Copy(ctx context.Context, relation string, columns []Column) (Copy, error) {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = r.dialect.Identifier(column.Name)
	}
	return noCopy{}, r.print(ctx, fmt.Sprintf(r.copying, relation, strings.Join(names, ", ")))
}

func (r *rehearsal) Commit(ctx context.Context) error { return r.print(ctx, "COMMIT") }

func (*rehearsal) Close(context.Context) {}

// noCopy is a Copy, and its own lane, that takes no rows.
type noCopy struct{}

func (noCopy) NewLane() target.Lane            { return noCopy{} }
func (noCopy) Prepare(arrow.RecordBatch) error { return nil }
func (noCopy) Deliver(int64, []int64) error    { return nil }
func (noCopy) Finish() (int64, error)          { return 0, nil }
func (noCopy) Abort()                          {}

package remote

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"lading/internal/demand"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target"
)

// version is a table as it was seen. The warehouse is the authority on its
// columns and rows; the ledger adds what SQL types do not say.
type version struct {
	name          schema.TableName
	table, ledger Stored
	// filed is the literal under which the ledger has the table's records.
	filed string
	// head is the last record. Where the ledger does not describe this table, only its numbers are set.
	head record
	// stored is what the warehouse reports, and columns what Describe does.
	stored, columns schema.Schema
	// theirs names the stored columns that no load made. demands is nil unless the warehouse has any.
	theirs  []string
	demands demand.Of
	rows    int64
	// estimated says that the rows were not counted exactly.
	estimated bool
	// transactional says which kind of session saw it.
	transactional bool
}

func versionOf(table *target.Table) (*version, error) {
	if v, ours := table.Handle.(*version); ours {
		return v, nil
	}
	return nil, fmt.Errorf("table %s was not described by this warehouse", table.Name)
}

// label is the version as target.Table gives it.
// It sees others' changes only where they alter the columns or the count of rows.
func (v *version) label() string {
	if v.columns == nil {
		return target.NoTable
	}
	columns := make([]string, len(v.columns))
	for i, column := range v.columns {
		columns[i] = column.Name + " " + column.Type.String()
	}
	return target.NewVersion(v.name, v.head.Loaded, v.countedRows(), columns)
}

func (v *version) countedRows() int64 {
	if v.estimated || v.theirs != nil { // other programs may write to it all day
		return -1
	}
	return v.rows
}

// from is the table as the FROM clause of a query over its columns names it.
func (v *version) from() string { return v.table.Relation + " AS " + storedAlias }

// inspect describes a table through either kind of session.
func (w *Warehouse) inspect(ctx context.Context, s Session, name schema.TableName) (Stored, error) {
	if database, ok := s.(Transactional); ok {
		return database.Inspect(ctx, name)
	}
	fields, err := s.(Optimistic).Columns(ctx, name)
	return Stored{Relation: w.table(name), Columns: plain(fields)}, err
}

// plain returns columns that are as Lading makes them.
func plain(fields schema.Schema) (columns []Column) {
	for _, field := range fields {
		columns = append(columns, Column{Field: field})
	}
	return columns
}

// fields undoes plain.
func fields(columns []Column) (fields schema.Schema) {
	for _, column := range columns {
		fields = append(fields, column.Field)
	}
	return fields
}

// look returns the table as it is now.
func (w *Warehouse) look(ctx context.Context, s Session, name schema.TableName) (*version, error) {
	return w.lookSince(ctx, s, &version{name: name})
}

// lookSince is look, but keeps an earlier version's count of rows unless a load has come between.
// It reads the ledger before the table, so that a guard on the record vouches for all of it.
func (w *Warehouse) lookSince(ctx context.Context, s Session, earlier *version) (*version, error) {
	v, err := w.lookAtLedger(ctx, s, earlier.name)
	if err != nil {
		return nil, err
	}
	v.table, err = w.inspect(ctx, s, v.name)
	if v.stored = fields(v.table.Columns); v.stored != nil || report.HasCode(err, "table_unsupported") {
		err = cmp.Or(w.refuseView(ctx, s, v), err)
	}
	switch {
	case err != nil || v.stored == nil:
	case earlier.stored != nil && earlier.head.Number == v.head.Number:
		v.rows, v.estimated = earlier.rows, earlier.estimated
	default:
		err = w.countRows(ctx, s, v)
	}
	if err != nil {
		return nil, err
	}
	known := v.head.Columns
	if v.head.Intent != nil {
		known = slices.Concat(known, v.head.Intent.Columns)
	}
	columns, unknown := w.refine(v.stored, known)
	if unknown != nil { // someone made such a column by hand, or a load has since the record was read
		if again, err := w.lookAtLedger(ctx, s, v.name); err != nil {
			return nil, err
		} else if again.head.Number != v.head.Number {
			return w.look(ctx, s, v.name)
		}
	}
	for _, column := range v.stored {
		if v.table.Checks != nil && (slices.Contains(unknown, column.Name) || slices.Contains(v.head.Theirs, column.Name)) {
			v.theirs = append(v.theirs, column.Name)
		}
	}
	v.demands = w.demandsOf(v)
	if unpublished := v.head.Intent != nil && v.head.Columns == nil && v.rows == 0; !unpublished {
		v.columns = columns
	}
	// A table that someone has dropped or emptied holds none of its loads.
	if v.head.Number == 0 || v.columns == nil || v.rows == 0 && v.head.Rows > 0 {
		last := v.head
		v.head = last.forgotten()
		// Emptying it does not take back its recipe. A database's run is remembered for its rows.
		if v.columns != nil && unknown == nil && last.Entry != nil && last.Entry.Run == nil {
			v.head.Memory = last.Memory
		}
	}
	return v, nil
}

func (w *Warehouse) countRows(ctx context.Context, s Session, v *version) (err error) {
	counter, ok := s.(Counter)
	if !ok {
		v.rows, err = w.count(ctx, s, "SELECT COUNT(*) FROM "+v.table.Relation)
		return err
	}
	rows, exact, err := counter.Count(ctx, v.name, v.table.Relation)
	v.rows, v.estimated = rows, !exact
	return err
}

// lookAtLedger returns a version with only its head.
func (w *Warehouse) lookAtLedger(ctx context.Context, s Session, name schema.TableName) (v *version, err error) {
	v = &version{name: name, filed: w.dialect.Literal(name.Name)}
	_, v.transactional = s.(Transactional)
	if v.ledger, err = w.inspect(ctx, s, ledgerOf(name)); err != nil || v.ledger.Columns == nil {
		return v, err
	}
	last, err := w.records(ctx, s, v, "ORDER BY seq DESC LIMIT 1")
	if len(last) > 0 {
		v.head = last[0]
	}
	return v, err
}

// refine replaces each stored column with the first known one that is stored that way, and names those without one.
func (w *Warehouse) refine(stored, known schema.Schema) (_ schema.Schema, unknown []string) {
	byName := map[string]schema.Schema{}
	for _, column := range known {
		name := w.dialect.Identifier(column.Name)
		byName[name] = append(byName[name], column)
	}
	columns := slices.Clone(stored)
	for i, column := range stored {
		candidates := byName[w.dialect.Identifier(column.Name)]
		if j := slices.IndexFunc(candidates, func(c schema.Field) bool { return w.keeps(column, c) }); j >= 0 {
			columns[i] = candidates[j]
		} else {
			unknown = append(unknown, column.Name)
		}
		columns[i].ID = i + 1
	}
	return columns, unknown
}

// keeps reports whether a stored column is the one that would be made for column.
func (w *Warehouse) keeps(stored, column schema.Field) bool {
	return w.dialect.Identifier(stored.Name) == w.dialect.Identifier(column.Name) && w.form(column).Stored.Equal(stored.Type)
}

package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target"
)

// Ledger names the table, one in each namespace, that records the loads of its
// tables. Besides their records it has one row with no table's name, the lock.
const Ledger = "_lading_loads"

const ledgerFormat = 1

// record is a row of the ledger, stored as this JSON. It has an Entry or an Intent.
type record struct {
	Format int `json:"format"`
	// Number counts the records under a table's name from 1.
	Number int64 `json:"number"`
	// Origin is the number from which the table has been this one, and Since that of its last replace.
	Origin int64 `json:"origin"`
	Since  int64 `json:"since"`
	// Loaded is the number of the last record with an entry.
	Loaded int64 `json:"loaded"`
	// Columns, Rows and Memory are the table's as of the record.
	Columns schema.Schema   `json:"columns,omitempty"`
	Rows    int64           `json:"rows"`
	Memory  json.RawMessage `json:"memory,omitempty"`

	Entry  *target.Entry `json:"entry,omitempty"`
	Intent *intent       `json:"intent,omitempty"`
}

// intent announces DDL.
type intent struct {
	Columns schema.Schema `json:"columns"`
	// Until is set for a rewrite, which would lose rows written beside it. Other
	// writers stay out until the table has the Columns, or this time has passed.
	Until time.Time `json:"until,omitzero"`
}

// version is a table as it was seen. The warehouse is the authority on its
// columns and rows; the ledger adds what SQL types do not say.
type version struct {
	name      schema.TableName
	hasLedger bool
	// head is the last record. Where the ledger does not describe this table, only its numbers are set.
	head record
	// stored is what the warehouse reports, and columns what Describe does.
	stored, columns schema.Schema
	rows            int64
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
	return target.NewVersion(v.name, v.head.Loaded, v.rows, columns)
}

func ledgerOf(table schema.TableName) schema.TableName {
	return schema.TableName{Namespace: table.Namespace, Name: Ledger}
}

// recordsOf is the FROM and WHERE clauses that find a table's records.
func (w *Warehouse) recordsOf(name schema.TableName) string {
	return fmt.Sprintf("FROM %s WHERE table_name = %s", w.table(ledgerOf(name)), w.dialect.Literal(name.Name))
}

// look reads the ledger before the table, so that a guard on the record vouches for all of it.
func (w *Warehouse) look(ctx context.Context, s Session, name schema.TableName) (*version, error) {
	v, err := w.lookAtLedger(ctx, s, name)
	if err != nil {
		return nil, err
	}
	v.stored, err = s.Columns(ctx, name)
	if v.stored != nil || report.HasCode(err, "table_unsupported") {
		err = cmp.Or(w.refuseView(ctx, s, v), err)
	}
	if err == nil && v.stored != nil {
		v.rows, err = w.count(ctx, s, "SELECT COUNT(*) FROM "+w.table(name))
	}
	if err != nil {
		return nil, err
	}
	known := v.head.Columns
	if v.head.Intent != nil {
		known = slices.Concat(known, v.head.Intent.Columns)
	}
	columns, allKnown := w.refine(v.stored, known)
	if !allKnown { // someone made such a column by hand, or a load has since the record was read
		if again, err := w.lookAtLedger(ctx, s, name); err != nil {
			return nil, err
		} else if again.head.Number != v.head.Number {
			return w.look(ctx, s, name)
		}
	}
	if unpublished := v.head.Intent != nil && v.head.Columns == nil && v.rows == 0; !unpublished {
		v.columns = columns
	}
	// A table that someone has dropped or emptied holds none of its loads.
	if v.head.Number == 0 || v.columns == nil || v.rows == 0 && v.head.Rows > 0 {
		v.head = v.head.forgotten()
	}
	return v, nil
}

// lookAtLedger returns a version with only its head.
func (w *Warehouse) lookAtLedger(ctx context.Context, s Session, name schema.TableName) (*version, error) {
	ledger, err := s.Columns(ctx, ledgerOf(name))
	v := &version{name: name, hasLedger: ledger != nil}
	if err != nil || !v.hasLedger {
		return v, err
	}
	last, err := w.records(ctx, s, name, "ORDER BY seq DESC LIMIT 1")
	if len(last) > 0 {
		v.head = last[0]
	}
	return v, err
}

// forgotten returns the record as one after which the table's history starts anew.
func (r record) forgotten() record {
	return record{Number: r.Number, Origin: r.Number + 1, Since: r.Number + 1, Intent: r.Intent}
}

// refine replaces each stored column with the first known one that is stored that way.
func (w *Warehouse) refine(stored, known schema.Schema) (_ schema.Schema, allKnown bool) {
	byName := map[string]schema.Schema{}
	for _, column := range known {
		name := w.dialect.Identifier(column.Name)
		byName[name] = append(byName[name], column)
	}
	columns, allKnown := slices.Clone(stored), true
	for i, column := range stored {
		candidates := byName[w.dialect.Identifier(column.Name)]
		if j := slices.IndexFunc(candidates, func(c schema.Field) bool { return w.keeps(column, c) }); j >= 0 {
			columns[i] = candidates[j]
		} else {
			allKnown = false
		}
		columns[i].ID = i + 1
	}
	return columns, allKnown
}

// keeps reports whether a stored column is the one that would be made for column.
func (w *Warehouse) keeps(stored, column schema.Field) bool {
	return w.dialect.Identifier(stored.Name) == w.dialect.Identifier(column.Name) && w.form(column).Stored.Equal(stored.Type)
}

// holding is the condition for loads of a source of this size whose rows still count.
func (v *version) holding(bytes int64) string {
	return fmt.Sprintf("seq >= %d AND source_bytes = %d", v.head.Since, bytes)
}

// search returns the version's entries that meet a condition, oldest first.
func (w *Warehouse) search(ctx context.Context, s Session, v *version, condition string) (entries []target.Entry, err error) {
	if v.head.Loaded == 0 {
		return nil, nil
	}
	records, err := w.records(ctx, s, v.name, fmt.Sprintf("AND seq BETWEEN %d AND %d AND %s ORDER BY seq", v.head.Origin, v.head.Number, condition))
	for _, r := range records {
		if r.Entry != nil {
			entries = append(entries, *r.Entry)
		}
	}
	return entries, err
}

func (w *Warehouse) records(ctx context.Context, s Session, name schema.TableName, clauses string) ([]record, error) {
	rows, err := s.Query(ctx, "SELECT details "+w.recordsOf(name)+" "+clauses)
	records := make([]record, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal([]byte(text(row[0])), &records[i]); err != nil || records[i].Format != ledgerFormat {
			return nil, report.Damage.Errorf("ledger_unreadable", "%s has a record of table %s that this Lading cannot read", w.table(ledgerOf(name)), name).
				Try("upgrade Lading, or undo any change made to that table by hand")
		}
	}
	return records, err
}

// makeLedger makes the ledger and its lock in one statement, and its namespace if that turns out to be missing.
func (w *Warehouse) makeLedger(ctx context.Context, s Session, name schema.TableName) error {
	words, number := w.form(schema.Field{Name: "words"}).Cast, w.form(schema.Field{Name: "number", Type: schema.Of(schema.Integer)}).Cast
	create := fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s AS SELECT CAST('' AS %s) AS table_name, CAST(0 AS %s) AS seq, "+
		"CAST(NULL AS %[2]s) AS load_id, CAST(NULL AS %[3]s) AS source_bytes, CAST(NULL AS %[2]s) AS details", w.table(ledgerOf(name)), words, number)
	_, err := s.Query(ctx, create)
	if err == nil || name.Namespace == schema.DefaultNamespace {
		return err
	}
	if _, refusal := s.Query(ctx, "CREATE SCHEMA IF NOT EXISTS "+w.dialect.Namespace(name.Namespace)); refusal != nil {
		return errors.Join(refusal, err)
	}
	_, err = s.Query(ctx, create)
	return err
}

// next returns the record that follows the version's, with no change to the table.
func (v *version) next() record {
	return record{
		Format: ledgerFormat, Number: v.head.Number + 1, Origin: v.head.Origin, Since: v.head.Since, Loaded: v.head.Loaded,
		Columns: v.columns, Rows: v.rows, Memory: v.head.Memory,
	}
}

// commit runs statements and appends a record, provided that the one before it is still the last.
func (w *Warehouse) commit(ctx context.Context, s Session, name schema.TableName, r record, statements ...string) error {
	var details strings.Builder
	encoder := json.NewEncoder(&details)
	encoder.SetEscapeHTML(false) // Memory comes back as it was given
	err := encoder.Encode(r)
	if err == nil { // a record that cannot be read back would lock everyone out of the table
		err = json.Unmarshal([]byte(details.String()), new(record))
	}
	if err != nil {
		return fmt.Errorf("the ledger cannot hold this entry: %w", err)
	}
	ledger, id, bytes := w.table(ledgerOf(name)), "NULL", "NULL"
	if r.Entry != nil {
		id, bytes = w.dialect.Literal(r.Entry.ID), fmt.Sprint(r.Entry.Bytes)
	}
	return s.Transact(ctx, Transaction{
		Lock:  fmt.Sprintf("UPDATE %s SET seq = seq + 1 WHERE table_name = ''", ledger),
		Guard: fmt.Sprintf("SELECT COUNT(*) %s AND seq >= %d", w.recordsOf(name), r.Number),
		Statements: append(statements, fmt.Sprintf("INSERT INTO %s (table_name, seq, load_id, source_bytes, details) VALUES (%s, %d, %s, %s, %s)",
			ledger, w.dialect.Literal(name.Name), r.Number, id, bytes, w.dialect.Literal(strings.TrimSpace(details.String())))),
	})
}

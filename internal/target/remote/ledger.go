package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target"
)

// Ledger names the table, one in each namespace, that records the loads of its
// tables. For Optimistic sessions it also has one row with no table's name, the lock.
// A record's source_bytes is null unless it has an entry, and once a replace-file has taken that load out.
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
	// Theirs names the Columns that no load made.
	Theirs []string `json:"theirs,omitempty"`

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

func ledgerOf(table schema.TableName) schema.TableName {
	return schema.TableName{Namespace: table.Namespace, Name: Ledger}
}

// records is the FROM and WHERE clauses that find the table's records.
func (v *version) records() string {
	return "FROM " + v.ledger.Relation + " WHERE table_name = " + v.filed
}

// forgotten returns the record as one after which the table's history starts anew.
func (r record) forgotten() record {
	return record{Number: r.Number, Origin: r.Number + 1, Since: r.Number + 1, Intent: r.Intent}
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
	records, err := w.records(ctx, s, v,
		fmt.Sprintf("AND seq BETWEEN %d AND %d AND %s ORDER BY seq", v.head.Origin, v.head.Number, condition))
	for _, r := range records {
		if r.Entry != nil {
			entries = append(entries, *r.Entry)
		}
	}
	return entries, err
}

func (w *Warehouse) records(ctx context.Context, s Session, v *version, clauses string) ([]record, error) {
	rows, err := s.Query(ctx, "SELECT details "+v.records()+" "+clauses)
	records := make([]record, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal([]byte(text(row[0])), &records[i]); err != nil || records[i].Format != ledgerFormat {
			return nil, report.Damage.Errorf("ledger_unreadable",
				"%s has a record of table %s that this Lading cannot read", v.ledger.Relation, v.name).
				Try("upgrade Lading, or undo any change made to that table by hand")
		}
	}
	return records, err
}

// next returns the record that follows the version's, with no change to the table.
func (v *version) next() record {
	return record{
		Format: ledgerFormat, Number: v.head.Number + 1, Origin: v.head.Origin, Since: v.head.Since, Loaded: v.head.Loaded,
		Columns: v.columns, Rows: v.rows, Memory: v.head.Memory, Theirs: v.theirs,
	}
}

// with returns the record as that of an entry, which leaves the table with these columns and so many rows.
func (r record) with(entry *target.Entry, columns schema.Schema) record {
	r.Entry, r.Columns, r.Rows, r.Loaded = entry, columns, entry.TableRows, r.Number
	r.Memory, entry.Memory = entry.Memory, nil
	return r
}

// findEntry returns the entry with an id, or nil.
func (w *Warehouse) findEntry(ctx context.Context, s Session, v *version, id string) (*target.Entry, error) {
	found, err := w.search(ctx, s, v, "load_id = "+w.dialect.Literal(id))
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// insertRecord returns the statement that appends a record to the ledger.
func (w *Warehouse) insertRecord(v *version, r record) (string, error) {
	var details strings.Builder
	encoder := json.NewEncoder(&details)
	encoder.SetEscapeHTML(false) // Memory comes back as it was given
	err := encoder.Encode(r)
	if err == nil { // a record that cannot be read back would lock everyone out of the table
		err = json.Unmarshal([]byte(details.String()), new(record))
	}
	if err != nil {
		return "", fmt.Errorf("the ledger cannot hold this entry: %w", err)
	}
	text, id, bytes := strings.TrimSpace(details.String()), "NULL", "NULL"
	if v.ledger.Narrow {
		text = inASCII(text)
	}
	if r.Entry != nil {
		id, bytes = w.dialect.Literal(r.Entry.ID), fmt.Sprint(r.Entry.Bytes)
	}
	return fmt.Sprintf("INSERT INTO %s (table_name, seq, load_id, source_bytes, details) VALUES (%s, %d, %s, %s, %s)",
		v.ledger.Relation, v.filed, r.Number, id, bytes, w.dialect.Literal(text)), nil
}

// inASCII spells JSON with an escape for each other character.
func inASCII(document string) string {
	var escaped []byte
	for _, unit := range utf16.Encode([]rune(document)) {
		if unit < utf8.RuneSelf {
			escaped = append(escaped, byte(unit))
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return string(escaped)
}

// ledgerTypes returns the SQL types of the ledger's text and of its numbers.
func (w *Warehouse) ledgerTypes() (words, number Form) {
	return w.form(schema.Field{Name: "words"}), w.form(schema.Field{Name: "number", Type: schema.Of(schema.Integer)})
}

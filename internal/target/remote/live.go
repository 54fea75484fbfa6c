package remote

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"

	"lading/internal/part"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target"
)

// Check loads built-in rows of every type into a scratch table, merges them in
// again, compares every value that comes back, and removes the table and its records.
func (w *Warehouse) Check(ctx context.Context) (checked target.Checked, err error) {
	set, err := newSample()
	if err != nil {
		return checked, err
	}
	name := schema.TableName{Namespace: schema.DefaultNamespace, Name: "lading_check_" + strings.ToLower(rand.Text())}
	table, err := w.Describe(ctx, name)
	if err != nil {
		return checked, err
	}
	defer func() { err = errors.Join(err, w.remove(context.WithoutCancel(ctx), name)) }()
	for _, mode := range []target.Mode{target.Create, target.Merge} {
		if err = w.loadSample(ctx, table, set, mode); err == nil {
			table, err = w.Describe(ctx, name)
		}
		if err != nil {
			return checked, err
		}
	}
	rows, err := w.Rows(ctx, table)
	if err != nil {
		return checked, err
	}
	if faults := w.compare(set, rows); len(faults) > 0 {
		return checked, report.Remote.Errorf("live_check_failed", "the warehouse did not give back what was loaded:\n  %s", strings.Join(faults, "\n  ")).
			Try("load columns of these types as string, and report this output to Lading's maintainers")
	}
	return target.Checked{Columns: len(set.columns), Values: len(set.columns) * len(rows)}, nil
}

func (w *Warehouse) loadSample(ctx context.Context, table *target.Table, set *sample, mode target.Mode) (err error) {
	l, err := w.Begin(ctx, table, target.Change{Mode: mode, Key: []string{sampleKey}, Columns: set.columns})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	group, err := part.NewEncoder(l.Columns()).Encode(set.batch)
	if err != nil {
		return err
	}
	writer := part.NewWriter(ctx, l, l.Columns(), 0)
	if err := writer.Write(group); err != nil {
		return err
	}
	manifest, err := writer.Finish()
	if err == nil {
		_, err = l.Publish(ctx, manifest, target.Entry{ID: rand.Text(), RowsRead: manifest.Rows(), RowsLoaded: manifest.Rows()})
	}
	return err
}

func (w *Warehouse) remove(ctx context.Context, name schema.TableName) error {
	return w.changing(ctx, name, func(s Session) error {
		if _, err := s.Query(ctx, "DROP TABLE IF EXISTS "+w.table(name)); err != nil {
			return err
		}
		v, err := w.lookAtLedger(ctx, s, name)
		if err == nil && v.ledger.Columns != nil {
			_, err = s.Query(ctx, "DELETE "+v.records())
		}
		return err
	})
}

// compare describes each way in which rows differ from the sample.
func (w *Warehouse) compare(s *sample, rows []map[string]string) (faults []string) {
	if want := int(s.batch.NumRows()); len(rows) != want {
		return []string{fmt.Sprintf("%d rows came back for %d", len(rows), want)}
	}
	shown := func(row map[string]string, column string) string {
		if value, set := row[column]; set {
			return fmt.Sprintf("%q", value)
		}
		return "null"
	}
	for _, want := range s.rows() {
		i := slices.IndexFunc(rows, func(row map[string]string) bool { return row[sampleKey] == want[sampleKey] })
		if i < 0 {
			faults = append(faults, fmt.Sprintf("row %s is missing", want[sampleKey]))
			continue
		}
		for _, column := range s.columns {
			if _, set := want[column.Name]; !set && w.form(column).Dense {
				want[column.Name] = "[]"
			}
			sent, got := shown(want, column.Name), shown(rows[i], column.Name)
			parsed := column.Type.Kind == schema.JSON || column.Type.Kind.Nested()
			if sent != got && (!parsed || !sameJSON(want[column.Name], rows[i][column.Name])) {
				faults = append(faults, fmt.Sprintf("%s (%s): %s came back as %s", column.Name, column.Type, sent, got))
			}
		}
	}
	return faults
}

// sameJSON ignores the order of members and the spelling of numbers, which warehouses do not keep.
func sameJSON(a, b string) bool {
	var values [2]any
	for i, document := range []string{a, b} {
		decoder := json.NewDecoder(strings.NewReader(document))
		if decoder.UseNumber(); decoder.Decode(&values[i]) != nil {
			return false
		}
	}
	return reflect.DeepEqual(withExactNumbers(values[0]), withExactNumbers(values[1]))
}

func withExactNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		if exact, ok := new(big.Rat).SetString(string(value)); ok {
			return json.Number(exact.String())
		}
	case []any:
		for i := range value {
			value[i] = withExactNumbers(value[i])
		}
	case map[string]any:
		for name := range value {
			value[name] = withExactNumbers(value[name])
		}
	}
	return value
}

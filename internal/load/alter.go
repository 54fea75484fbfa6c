package load

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"lading/internal/infer"
	"lading/internal/plan"
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/source"
	"lading/internal/spec"
	"lading/internal/target"
)

// alteration converts some of a table's columns.
type alteration struct {
	table *target.Table
	ask   plan.Request
	// survey lists the columns to convert, and positions says where in the table they are.
	survey    plan.Survey
	positions []int

	pass  *source.Pass
	batch *source.Batch
	lines []int64
	rows  arrow.RecordBatch
}

// Alter converts the stored columns that o.Types names, reading their values'
// text by the rules for a file. If any value does not fit, the table stays as
// it was. In notes and errors a line is a row of the table. The caller fills in
// the entry's ID, Actor and Seen, and starts over after target.ErrStale.
func Alter(ctx context.Context, alterer target.Alterer, table *target.Table, o reading.Options, entry target.Entry) (*Receipt, error) {
	receipt := newReceipt("")
	return receipt, alter(ctx, alterer, table, o, entry, receipt)
}

func alter(ctx context.Context, alterer target.Alterer, table *target.Table, o reading.Options, entry target.Entry, receipt *Receipt) error {
	memory, err := ReadMemory(table)
	if err != nil {
		return err
	}
	a, err := newAlteration(table, o, memory)
	if err != nil {
		return err
	}
	settled, err := a.settle(ctx, alterer)
	if err != nil {
		return err
	}
	columns := slices.Clone(table.Columns)
	readsAnew := len(o.Nulls) > 0
	for i, c := range settled.Columns {
		columns[a.positions[i]].Type = c.Type
		notation := settled.Memory.Columns[c.Name].Notation
		readsAnew = readsAnew || notation != "" && notation != memory.Columns[c.Name].Notation
	}
	if columns.Equal(table.Columns) && !readsAnew {
		return report.Conflict.Errorf("nothing_to_alter", "table %s has those types already", table.Name).
			Try("choose another type%s", report.Asidef("; %s shows those that it has", report.Run("schema", table.Name.String())))
	}
	entry.Options, entry.RowsRead, entry.RowsLoaded = o, table.Rows, table.Rows
	if entry.Memory, err = json.Marshal(memory.Altered(settled, o)); err != nil {
		return err
	}
	a.start(settled, true)
	nulls := make([]int64, len(columns))
	entry, err = alterer.Alter(ctx, table, columns, func(stored arrow.RecordBatch) (arrow.RecordBatch, error) {
		return a.convert(stored, columns, nulls)
	}, entry)
	if err != nil {
		return err
	}
	receipt.LoadID, receipt.TableRows, receipt.RowsRead, receipt.RowsLoaded = entry.ID, &entry.TableRows, table.Rows, table.Rows
	receipt.Notes = append(receipt.Notes, settled.Notes...)
	for i, field := range columns {
		receipt.Columns = append(receipt.Columns, Column{Field: field, Nulls: nulls[i]})
	}
	return nil
}

func newAlteration(table *target.Table, given reading.Options, memory plan.Memory) (*alteration, error) {
	if err := spec.CheckOptions(&given); err != nil {
		return nil, err
	}
	if len(given.Types) == 0 || len(given.Rename)+len(given.Exclude) > 0 || given.OnError == reading.Quarantine {
		return nil, report.Invalid.Errorf("invalid_option", "an alter needs %s, and takes no %s, %s or %s",
			setting.Type, setting.Rename, setting.Exclude, setting.OnError.Is(reading.Quarantine))
	}
	o := memory.Fill(given)
	o.OnError, o.KeepNames, o.AllText, o.Nulls, o.Types = "", true, false, given.Nulls, map[string]string{}
	a := &alteration{table: table}
	for _, spelling := range slices.Sorted(maps.Keys(given.Types)) {
		i, err := findColumn(table.Columns, setting.Type, spelling)
		if err != nil {
			return nil, err
		}
		field := &table.Columns[i]
		if _, twice := o.Types[field.Name]; twice {
			return nil, report.Invalid.Errorf("invalid_option", "%s names column %s twice", setting.Type, field.Name)
		}
		o.Types[field.Name], a.positions = given.Types[spelling], append(a.positions, i)
		a.survey.Fields = append(a.survey.Fields, plan.Field{Key: field.Name, Header: field.Name, Declared: &field.Type, Evidence: &infer.Evidence{}})
		a.survey.PointInDoubt = a.survey.PointInDoubt || memory.Columns[field.Name].Unsettled
	}
	rules, err := infer.NewRules(o)
	a.ask = plan.Request{
		Options: o, Rules: rules, Given: given, Dialect: memory.Dialect, Table: table.Name.String(), Memory: memory,
	}
	return a, err
}

// settle gathers the evidence of every stored row.
func (a *alteration) settle(ctx context.Context, alterer target.Alterer) (*plan.Plan, error) {
	guess, err := plan.Make(a.survey, a.ask)
	if err != nil {
		return nil, err
	}
	a.start(guess, false)
	for stored, err := range alterer.Scan(ctx, a.table) {
		if err == nil {
			err = a.read(stored)
		}
		if err != nil {
			return nil, err
		}
	}
	return plan.Make(a.pass.Survey(source.Layout{Survey: a.survey}), a.ask)
}

func (a *alteration) start(p *plan.Plan, final bool) {
	a.pass = &source.Pass{Rules: a.ask.Rules, Plan: p, Final: final, Sink: a}
	a.batch = a.pass.NewBatch()
}

func (a *alteration) read(stored arrow.RecordBatch) error {
	for int64(len(a.lines)) < stored.NumRows() {
		a.lines = append(a.lines, int64(len(a.lines)+1))
	}
	a.batch.Reset()
	a.batch.AddRows(a.lines[:stored.NumRows()])
	for i, field := range a.survey.Fields {
		a.batch.Field(field.Key).SetArray(*field.Declared, stored.Column(a.positions[i]))
	}
	if err := a.batch.Prepare(func(int) string { return "" }); err != nil {
		return err
	}
	return a.batch.Deliver(a.pass.Counts().Read)
}

func (a *alteration) convert(stored arrow.RecordBatch, columns schema.Schema, nulls []int64) (arrow.RecordBatch, error) {
	if stored.NumRows() == 0 {
		return array.NewRecordBatch(columns.Arrow(), nil, 0), nil
	}
	if err := a.read(stored); err != nil {
		return nil, err
	}
	arrays := slices.Clone(stored.Columns())
	for i, position := range a.positions {
		arrays[position] = a.rows.Column(i)
	}
	for i, values := range arrays {
		nulls[i] += int64(values.NullN())
	}
	return array.NewRecordBatch(columns.Arrow(), arrays, stored.NumRows()), nil
}

func (a *alteration) NewLane() source.Lane {
	return &inOrder{deliver: func(rows arrow.RecordBatch, _ int64, _ []int64) error {
		a.rows = rows
		return nil
	}}
}

func (a *alteration) Reject(r report.Reject) error {
	if r.Remedy == nil {
		r.Remedy = report.Textf("choose a type that holds every value")
	}
	return report.Data.Errorf("bad_row", "in row %d of table %s, %s", r.Line, a.table.Name, r.Reason).At(r.Column, 0).Try("%s", r.Remedy)
}

// confineNullWords mends a memory that names no dialect. Such a one holds, for the whole
// table, also the null words that were given to alter; the ledger tells which those are.
func (l *Loader) confineNullWords(ctx context.Context, table *target.Table, memory *plan.Memory) error {
	if memory.Dialect != "" || len(memory.Options.Nulls) == 0 {
		return nil
	}
	history, err := l.Target.History(ctx, table)
	if err != nil {
		return err
	}
	for _, word := range slices.Clone(memory.Options.Nulls) {
		entries := slices.DeleteFunc(slices.Clone(history), func(e target.Entry) bool {
			return !slices.Contains(e.Options.Nulls, word)
		})
		if len(entries) == 0 || entries[0].Operation != target.OperationAlter {
			continue // a load gave it first, and so for every column
		}
		var columns []string
		for _, e := range entries {
			columns = append(columns, alteredColumns(table, e)...)
		}
		memory.ConfineNull(word, columns)
	}
	return nil
}

func alteredColumns(table *target.Table, e target.Entry) (names []string) {
	for spelling := range e.Options.Types {
		i, err := findColumn(table.Columns, setting.Type, spelling)
		if err == nil && e.Operation == target.OperationAlter {
			names = append(names, table.Columns[i].Name)
		}
	}
	return names
}

package alter

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"lading/internal/infer"
	"lading/internal/plan"
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/source"
	"lading/internal/target"
)

// retyping converts some of a table's columns, reading their values' text by the rules for a file.
type retyping struct {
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

// newRetyping takes the types by their columns' positions.
func newRetyping(table *target.Table, types map[int]string, given reading.Options, memory plan.Memory,
) (*retyping, error) {
	o := memory.Fill(given)
	o.OnError, o.KeepNames, o.AllText = "", true, false
	o.Nulls, o.Rename, o.Types = given.Nulls, nil, map[string]string{}
	a := &retyping{table: table, positions: slices.Sorted(maps.Keys(types))}
	for _, i := range a.positions {
		field := &table.Columns[i]
		o.Types[field.Name] = types[i]
		a.survey.Fields = append(a.survey.Fields,
			plan.Field{Key: field.Name, Header: field.Name, Declared: &field.Type, Evidence: &infer.Evidence{}})
		a.survey.PointInDoubt = a.survey.PointInDoubt || memory.Columns[field.Name].Unsettled
	}
	rules, err := infer.NewRules(o)
	a.ask = plan.Request{
		Options: o, Rules: rules, Given: given, Dialect: memory.Dialect, Table: table.Name.String(), Memory: memory,
	}
	return a, err
}

// settle gathers the evidence of every stored row.
func (a *retyping) settle(ctx context.Context, alterer target.Alterer) (*plan.Plan, error) {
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

func (a *retyping) start(p *plan.Plan, final bool) {
	a.pass = &source.Pass{Rules: a.ask.Rules, Plan: p, Final: final, Sink: a}
	a.batch = a.pass.NewBatch()
}

func (a *retyping) read(stored arrow.RecordBatch) error {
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

// convert puts a stored batch's converted columns in their places among the arrays.
func (a *retyping) convert(stored arrow.RecordBatch, arrays []arrow.Array) error {
	if err := a.read(stored); err != nil {
		return err
	}
	for i, position := range a.positions {
		arrays[position] = a.rows.Column(i)
	}
	return nil
}

// NewLane returns the only lane, which keeps the converted rows for convert.
func (a *retyping) NewLane() source.Lane { return a }

func (a *retyping) Prepare(rows arrow.RecordBatch) error {
	a.rows = rows
	return nil
}

func (a *retyping) Deliver(int64, []int64) error { return nil }

func (a *retyping) Reject(r report.Reject) error {
	if r.Remedy == nil {
		r.Remedy = report.Textf("choose a type that holds every value")
	}
	return report.Data.Errorf("bad_row", "in row %d of table %s, %s", r.Line, a.table.Name, r.Reason).
		At(r.Column, 0).Try("%s", r.Remedy)
}

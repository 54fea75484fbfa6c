package load

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"lading/internal/plan"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/source"
	"lading/internal/target"
)

// Replacement says how many stored rows a load would take out.
type Replacement struct {
	Rows int64 `json:"rows"`
	// Exact is false where Rows is only the most that could go. A note then says why.
	Exact bool `json:"exact"`
}

// foreseeReplaced sets p.Replaces, and returns the error for a merge's key that is no columns of the file.
func (j *job) foreseeReplaced(ctx context.Context, done *outcome[*glimpse], p *Preview) error {
	keys := done.output.keys
	if j.Mode == target.Replace && j.table.Exists() {
		p.Replaces = &Replacement{Rows: j.table.Rows, Exact: !j.table.Estimated}
	}
	if keys == nil {
		return nil
	} else if keys.refusal != nil {
		return keys.refusal
	}
	if !j.table.Exists() {
		return nil
	}
	names := keys.columns.Names()
	found, shared, err := j.match(ctx, keys, p)
	verb := "would take"
	if err != nil {
		p.Notes = append(p.Notes, report.Infof("replaced_rows_uncounted",
			"The stored rows that would go were not counted: %s.", report.From(err).ProblemText()))
		found, shared = j.bound(ctx, names, p)
		verb = "could take"
	}
	if p.Replaces = &found; shared.Keys > 0 {
		p.Notes = append(p.Notes, shared.Note(names, verb))
	}
	return nil
}

// match counts exactly, or says why it cannot.
func (j *job) match(ctx context.Context, keys *gatheredKeys, p *Preview) (Replacement, target.Shared, error) {
	widens := slices.ContainsFunc(keys.columns, func(column schema.Field) bool {
		i := j.table.Columns.Index(column.Name)
		return i >= 0 && !j.table.Columns[i].Type.Equal(column.Type)
	})
	switch {
	case p.Estimated:
		return Replacement{}, target.Shared{}, errors.New("only the file's start was read")
	case widens:
		return Replacement{}, target.Shared{}, errors.New("a column of the key would change its type")
	}
	manifest, err := keys.writer.Finish()
	if err != nil {
		return Replacement{}, target.Shared{}, err
	}
	rows, shared, err := j.Target.Match(ctx, j.table, manifest)
	return Replacement{Rows: rows, Exact: true}, shared, err
}

// bound returns the most rows that a merge could take, whatever its keys' values, and those that share a key.
func (j *job) bound(ctx context.Context, names []string, p *Preview) (Replacement, target.Shared) {
	key := target.Pick(j.table.Columns, names)
	if len(key) < len(names) { // a new column is null in every stored row
		return Replacement{}, target.Shared{}
	}
	shared, err := j.Target.SharedKeys(ctx, j.table, key)
	if err != nil {
		p.Notes = append(p.Notes, report.Warnf("key_unchecked",
			"Whether several stored rows share a key is not known: %s.", report.From(err).ProblemText()))
	}
	if err != nil || p.Estimated {
		return Replacement{Rows: j.table.Rows}, shared
	}
	return Replacement{Rows: min(j.table.Rows, p.RowsLoaded+shared.Rows-shared.Keys)}, shared
}

// gatheredKeys keeps a merge's keys in temporary parts, since they may not fit in memory. Its methods take nil.
type gatheredKeys struct {
	// refusal says why the plan has no such key. Nothing else is set then.
	refusal error
	columns schema.Schema
	// positions says where the columns are in the plan.
	positions []int
	*tempParts
}

func (j *job) gatherKeys(ctx context.Context, p *plan.Plan) *gatheredKeys {
	names, err := j.keyColumns(p)
	if err != nil {
		return &gatheredKeys{refusal: err}
	}
	all, k := p.Schema(), &gatheredKeys{}
	k.columns, k.refusal = target.Change{Mode: target.Merge, Key: names}.KeyColumns(all)
	for i, column := range k.columns {
		k.columns[i].ID, k.positions = i+1, append(k.positions, all.Index(column.Name))
	}
	if k.refusal == nil {
		k.tempParts = newTempParts(ctx, j.TempDir, k.columns)
	}
	return k
}

// beside returns a lane that does another's work, and gathers the keys too.
func (k *gatheredKeys) beside(other source.Lane) source.Lane {
	if k == nil || k.tempParts == nil {
		return other
	}
	return &keyLane{k, k.NewLane(), other}
}

func (k *gatheredKeys) discard() {
	if k != nil && k.tempParts != nil {
		k.remove()
	}
}

type keyLane struct {
	gathered    *gatheredKeys
	keys, other source.Lane
}

func (l *keyLane) Prepare(rows arrow.RecordBatch) error {
	key := make([]arrow.Array, len(l.gathered.positions))
	for i, position := range l.gathered.positions {
		key[i] = rows.Column(position)
	}
	keys := array.NewRecordBatch(l.gathered.columns.Arrow(), key, rows.NumRows())
	return errors.Join(l.keys.Prepare(keys), l.other.Prepare(rows))
}

func (l *keyLane) Deliver(base int64, lines []int64) error {
	return errors.Join(l.keys.Deliver(base, lines), l.other.Deliver(base, lines))
}

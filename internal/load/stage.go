package load

import (
	"context"
	"errors"

	"lading/internal/plan"
	"lading/internal/target"
)

// staged is the output of an import: parts and rejects, written for a target but not yet published.
type staged struct {
	carrier
	*badRows
	load target.Load
	key  []string
}

func (j *job) stage(ctx context.Context, p *plan.Plan) (*staged, error) {
	key, err := j.keyColumns(p)
	if err != nil {
		return nil, err
	}
	load, err := j.Target.Begin(ctx, j.table, target.Change{
		Mode: j.Mode, Key: key, Columns: p.Schema(), Force: j.Force, Strict: j.Strict, Checked: len(uniqueIn(p)) > 0,
		File: j.origin.BaseName(), Replaces: j.replaces(ctx),
		Absent: p.Absent(), Vetted: true,
	})
	if err != nil {
		return nil, err
	}
	rows, err := newCarrier(ctx, load)
	if err != nil {
		return nil, errors.Join(err, load.Close())
	}
	return &staged{rows, j.newBadRows(ctx, load, p), load, key}, nil
}

func (s *staged) discard() {
	s.abandon()
	s.abort()
	_ = s.load.Close() // what it cannot remove is an orphan, which gc collects
}

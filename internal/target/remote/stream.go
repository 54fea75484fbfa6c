package remote

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"lading/internal/schema"
	"lading/internal/target"
)

var _ target.Streamer = (*load)(nil)

// stream is a transaction that has locked a table, and is copying rows into it.
type stream struct {
	// session and copy are nil once they have ended.
	session Session
	copy    Copy
	// version is the table as it was locked, of which so many rows have been taken out.
	version  *version
	replaced int64
	// given are the copy's columns, and places their positions among the load's.
	given  *arrow.Schema
	places []int

	rows int64
	// refusal is the copy's first error, after which it is given no more rows.
	refusal error
}

// mayStream reports whether the load could go into its base as it is read. The columns of a stored
// table are not changed meanwhile: they are only a guess so far, and readers would have to wait.
func (l *load) mayStream() bool {
	needsNoEntry := l.change.Mode == target.Append || l.change.Mode == target.Create || l.change.Mode == target.Replace
	return needsNoEntry && !l.change.Checked && l.config.DryRun == nil && l.base.transactional &&
		(l.base.stored == nil || l.hasShape(l.base, l.columns))
}

// Stream implements target.Streamer.
func (l *load) Stream(ctx context.Context) (_ target.Stream, err error) {
	if !l.mayStream() || !l.isDirect(l.base) {
		return nil, nil
	}
	s := &stream{given: l.given().Arrow(), places: placesOf(l.given(), l.columns)}
	if s.session, err = l.driver.Session(ctx); err != nil {
		return nil, err
	}
	p := &publication{load: l, session: s.session}
	s.version, err = p.lock(ctx)
	// Where the table has changed, Publish will say what follows from that.
	if err == nil && s.version.columns.Equal(l.base.columns) && l.isDirect(s.version) {
		s.copy, s.replaced, err = p.startCopy(ctx, s.version)
	}
	if err != nil || s.copy == nil {
		s.session.Close(context.WithoutCancel(ctx))
		return nil, err
	}
	l.stream = s
	return s, nil
}

func placesOf(some, all schema.Schema) (places []int) {
	for i, column := range all {
		if len(places) < len(some) && some[len(places)].Name == column.Name {
			places = append(places, i)
		}
	}
	return places
}

// Rows implements target.Stream.
func (s *stream) Rows() int64 { return s.rows }

// NewLane implements target.Stream.
func (s *stream) NewLane() target.Lane { return &streamLane{stream: s, lane: s.copy.NewLane()} }

// close rolls back whatever was not committed.
func (s *stream) close() {
	if s.copy != nil {
		s.copy.Abort()
	}
	if s.session != nil {
		s.session.Close(context.Background())
	}
	s.copy, s.session = nil, nil
}

type streamLane struct {
	stream   *stream
	lane     target.Lane
	prepared int64
}

func (l *streamLane) Prepare(rows arrow.RecordBatch) error {
	given := make([]arrow.Array, len(l.stream.places))
	for i, place := range l.stream.places {
		given[i] = rows.Column(place)
	}
	l.prepared = rows.NumRows()
	batch := array.NewRecordBatch(l.stream.given, given, l.prepared)
	return l.lane.Prepare(batch)
}

func (l *streamLane) Deliver(base int64, lines []int64) error {
	s := l.stream
	if s.rows += l.prepared; s.refusal == nil {
		s.refusal = l.lane.Deliver(base, lines)
	}
	return nil
}

// publishStream ends the copy, and commits it if the load is to be admitted.
func (p *publication) publishStream(ctx context.Context) (target.Entry, error) {
	s := p.stream
	defer s.close()
	if s.copy == nil || len(p.manifest.Parts) > 0 {
		return target.Entry{}, errors.New("a load that streams is published once, and without parts")
	}
	p.session, p.rows = s.session, s.rows
	if s.refusal == nil {
		s.refusal, s.copy = p.finishCopy(s.copy), nil
	}
	if s.refusal != nil {
		s.close()
		return p.excuse(ctx, s.refusal)
	}
	if done, err := p.admit(ctx, s.version); err != nil {
		return target.Entry{}, err
	} else if done != nil {
		return *done, nil
	}
	return p.seal(ctx, s.version, s.replaced)
}

// excuse returns the refusal of a stream's rows, unless they were not wanted anyway:
// a table that has just taken the same file refuses its keys.
func (p *publication) excuse(ctx context.Context, refusal error) (target.Entry, error) {
	var done *target.Entry
	err := p.inSession(ctx, func(s Session) error {
		p.session = s
		v, err := p.lookSince(ctx, s, p.base)
		if err == nil {
			done, err = p.admit(ctx, v)
		}
		return err
	})
	if _, held := errors.AsType[*target.HeldError](err); held {
		return target.Entry{}, err
	}
	if done == nil {
		return target.Entry{}, refusal
	}
	return *done, nil
}

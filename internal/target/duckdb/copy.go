package duckdb

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"lading/internal/duck"
	"lading/internal/schema"
	"lading/internal/target"
	"lading/internal/target/remote"
)

// insertion implements remote.Copy, with one INSERT that runs while its rows arrive.
type insertion struct {
	feed *duck.Feed
	// done is closed once the statement has ended, with these results.
	done chan struct{}
	rows int64
	err  error
}

// Copy implements remote.Transactional.
func (s *session) Copy(ctx context.Context, relation string, columns []remote.Column) (remote.Copy, error) {
	names, fields := make([]string, len(columns)), make(schema.Schema, len(columns))
	for i, column := range columns {
		names[i], fields[i] = duck.Ident(column.Name), column.Field
	}
	feed, err := s.file.newFeed(fields)
	if err != nil {
		return nil, s.failure(ctx, err)
	}
	in := &insertion{feed: feed, done: make(chan struct{})}
	go func() {
		in.rows, in.err = s.Exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) %s", relation, strings.Join(names, ", "), feed.Query))
		close(in.done)
		feed.Unread()
	}()
	return in, nil
}

// NewLane implements remote.Copy.
func (in *insertion) NewLane() target.Lane { return &lane{insertion: in} }

// Finish implements remote.Copy.
func (in *insertion) Finish() (int64, error) {
	in.end(nil)
	return in.rows, in.err
}

// Abort implements remote.Copy.
func (in *insertion) Abort() { in.end(errors.New("the load was given up")) }

func (in *insertion) end(failure error) {
	in.feed.End(failure)
	<-in.done
	in.feed.Close()
}

type lane struct {
	*insertion
	prepared arrow.RecordBatch
}

func (l *lane) Prepare(rows arrow.RecordBatch) error {
	l.prepared = rows
	return nil
}

func (l *lane) Deliver(int64, []int64) error {
	err := l.feed.Add(l.prepared)
	if errors.Is(err, duck.ErrUnread) && l.err != nil {
		return l.err
	}
	return err
}

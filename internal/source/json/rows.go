package json

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"iter"
)

// rowFeed passes a table's rows on, without the header and what is above it.
type rowFeed struct {
	*feed
	table   *table
	checker scanner
	passed  int
	// nextLabel is nil unless the table has rowLabels.
	nextLabel func() ([]byte, error, bool)
	labelled  []byte
}

// newRowFeed returns a feed, and a function that frees it.
func (r *reader) newRowFeed(ctx context.Context, to *feed) (*rowFeed, func()) {
	f, stop := &rowFeed{feed: to, table: r.table, checker: scanner{maxDepth: r.file.Limits.Depth}}, func() {}
	if labels := r.table.rowLabels; labels != nil { // they are read side by side with the rows, so that neither is held
		f.nextLabel, stop = iter.Pull2(func(yield func([]byte, error) bool) {
			err := r.visit(ctx, labels, func(text []byte, _ span) error {
				if !yield(text, nil) {
					return errStopped
				}
				return nil
			})
			if !errors.Is(err, errStopped) {
				yield(nil, cmp.Or(err, r.file.Unchanged(), errors.New("internal error: a row has no label")))
			}
		})
	}
	return f, stop
}

func (f *rowFeed) add(text []byte, s span) error {
	if f.nextLabel != nil {
		label, err, _ := f.nextLabel()
		if err != nil {
			return err
		}
		text = f.withLabel(text, label)
	}
	trimmed := bytes.TrimSpace(text)
	switch t := f.table; {
	case f.passed < t.above && trimmed[0] == '[' && f.checker.isOneValue(trimmed):
		f.passed++
		if f.passed <= t.skipped {
			f.skip()
		}
	case bytes.Equal(trimmed, t.repeated):
		f.skip()
	default:
		return f.feed.add(text, s)
	}
	return nil
}

func (f *rowFeed) withLabel(row, label []byte) []byte {
	if row[0] != '[' {
		return row
	}
	f.labelled = append(append(f.labelled[:0], '['), label...)
	if bytes.TrimSpace(row[1:])[0] != ']' {
		f.labelled = append(f.labelled, ',')
	}
	f.labelled = append(f.labelled, row[1:]...)
	return f.labelled
}

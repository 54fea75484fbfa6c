package load

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"lading/internal/report"
	"lading/internal/target"
)

// Rejected is a quarantined row, with the load that it came from.
type Rejected struct {
	report.Reject
	LoadID string `json:"load_id"`
	File   string `json:"file"`
	Format string `json:"-"`
	// Header is the text under which Raw can be read again.
	Header string `json:"-"`
}

// opener is a target that can read a file that its ledger names.
type opener interface {
	Open(ctx context.Context, location string) (io.ReadCloser, error)
}

// Rejects yields the bad rows of the loads that the table still holds, oldest first.
func Rejects(ctx context.Context, t target.Target, table *target.Table) iter.Seq2[Rejected, error] {
	return func(yield func(Rejected, error) bool) {
		history, err := t.History(ctx, table)
		files, readable := t.(opener)
		if err == nil && !readable {
			err = unsupported("rejects")
		}
		for _, entry := range Standing(history) {
			if err == nil && entry.Rejects != nil {
				err = readRejects(ctx, files, entry, yield)
			}
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(Rejected{}, err)
		}
	}
}

func unsupported(command string) error {
	return report.Unsupported.Errorf("unsupported", "this warehouse cannot serve %s", command)
}

// Standing returns the entries that are not undone, from the last replace on.
func Standing(history []target.Entry) (entries []target.Entry) {
	undone := map[string]bool{}
	for _, entry := range slices.Backward(history) {
		if undone[entry.Undoes] = true; entry.Undoes != "" || undone[entry.ID] {
			continue
		}
		if entries = append(entries, entry); entry.Operation == string(target.Replace) {
			break
		}
	}
	slices.Reverse(entries)
	return entries
}

var errStopped = errors.New("the caller has seen enough")

func readRejects(ctx context.Context, files opener, entry target.Entry, yield func(Rejected, error) bool) error {
	file, err := files.Open(ctx, entry.Rejects.Location)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	for lines := json.NewDecoder(file); ; {
		r := Rejected{LoadID: entry.ID, File: entry.File, Format: entry.Format, Header: entry.Rejects.Header}
		if err := lines.Decode(&r.Reject); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read the rejects of %s: %w", entry.File, err)
		}
		if !yield(r, nil) {
			return errStopped
		}
	}
}

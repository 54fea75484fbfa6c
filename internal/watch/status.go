package watch

import (
	"cmp"
	"slices"
	"time"

	"lading/internal/report"
)

// State is what has become of a file.
type State string

// The states of a file.
const (
	Waiting State = "waiting"
	Loaded  State = "loaded"
	Skipped State = "skipped" // the table got the same bytes from an import, or under another path
	Undone  State = "undone"  // it was loaded and taken back, and stays out
	Failed  State = "failed"
)

// File is a file that is in the location, as it is now.
type File struct {
	// Name is the path under the location.
	Name   string `json:"name"`
	Table  string `json:"table,omitempty"`
	State  State  `json:"state"`
	Bytes  int64  `json:"bytes"`
	Rows   int64  `json:"rows"`
	SHA256 string `json:"sha256,omitempty"`
	// LoadID names the load in the table's history; for a skipped file, the earlier one.
	LoadID string `json:"load_id,omitempty"`
	// Time is when the file was loaded, failed or first seen.
	Time time.Time `json:"time"`
	// Reason says why a file waits, failed or was skipped.
	Reason *report.Error `json:"reason,omitempty"`
	// Warnings are known only to the watcher that made the load.
	Warnings []report.Note `json:"warnings,omitempty"`
}

// Status is a watch as of its last pass. It holds no secret.
type Status struct {
	Name     string `json:"name"`
	Location string `json:"location"`
	// Table is empty where each file has its own.
	Table string `json:"table,omitempty"`
	// Checked is when the last pass ended, and Error why it ended early.
	Checked time.Time     `json:"checked,omitzero"`
	Error   *report.Error `json:"error,omitempty"`
	// Files are in name order.
	Files []File `json:"files"`
}

// Status returns a copy of what the watcher knows.
func (w *Watcher) Status() Status {
	location := w.bucket.Location().String()
	status := Status{Name: cmp.Or(w.config.Name, location), Location: location, Files: []File{}}
	if table := w.config.Load.Table; table.Name != "" {
		status.Table = table.String()
	}
	w.mutex.Lock()
	status.Checked, status.Error = w.checked, w.trouble
	for _, r := range w.records {
		status.Files = append(status.Files, r.File)
	}
	w.mutex.Unlock()
	slices.SortFunc(status.Files, func(a, b File) int { return cmp.Compare(a.Name, b.Name) })
	return status
}

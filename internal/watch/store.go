package watch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"time"

	"lading/internal/bucket"
	"lading/internal/setting"
)

// savePeriod is how often a long pass saves what it has learnt.
const savePeriod = 10 * time.Second

// record is what is known of one version of a file.
type record struct {
	File
	// Stamp changes when the file may have, and Since is when this one was first seen.
	Stamp string    `json:"stamp"`
	Since time.Time `json:"since"`
	// Against is the ledger's shape when the file itself was found at fault.
	Against string `json:"against,omitempty"`

	// attempts counts the failures that were not the file's fault, and retry is when to try again.
	attempts int
	retry    time.Time
}

// store keeps a watcher's records in a file named after its settings, so that
// other settings try the bad files afresh. Watchers may overwrite each other's.
type store struct {
	bucket *bucket.Bucket
	key    string
	// failures has those of every file in the folder of stores, by table: they outlast a change of settings.
	failures map[string][]failure
	// own are the failures that this store's file holds.
	own   []failure
	dirty bool
	saved time.Time
}

// stored is a store's file.
type stored struct {
	Files    []record  `json:"files"`
	Failures []failure `json:"failures,omitempty"`
}

func openStore(ctx context.Context, config Config, location string) (*store, error) {
	all := []any{location, config.Include, config.Load, config.Loader.Limits}
	if config.AllSheets {
		all = append(all, setting.AllSheets)
	}
	settings, err := json.Marshal(all)
	if err != nil {
		return nil, err
	}
	b, err := bucket.Open(ctx, config.StateDir, bucket.Options{})
	key := digest(string(settings)) + ".json"
	return &store{bucket: b, key: key, failures: map[string][]failure{}, saved: time.Now()}, err
}

// read returns no records where it cannot read them: the files are then read again.
func (s *store) read(ctx context.Context) map[string]record {
	records := map[string]record{}
	for object, err := range s.bucket.List(ctx, "") {
		if err != nil {
			break
		}
		content, _ := s.bucket.Get(ctx, object.Key)
		file := decode(content)
		for _, f := range file.Failures {
			s.failures[f.Table] = append(s.failures[f.Table], f)
		}
		if object.Key != s.key {
			continue
		}
		s.own = file.Failures
		for _, r := range file.Files {
			if r.Reason != nil || r.State == Loaded || r.State == Undone {
				records[r.Name] = r
			}
		}
	}
	return records
}

// decode also takes the failures out of the older form of the file, a bare list of records.
func decode(content []byte) (file stored) {
	var older []record
	if !bytes.HasPrefix(content, []byte("[")) {
		_ = json.Unmarshal(content, &file)
	} else if json.Unmarshal(content, &older) == nil {
		noTable := shapeOf(nil, 0, "")
		for _, r := range older {
			if r.State != Failed || r.Reason == nil {
				continue
			}
			if folder, found := folderOf(r.Reason.File, r.Name); found {
				file.Failures = append(file.Failures, failure{
					Table: r.Table, Folder: folder, Name: r.Name, Time: r.Time, NoTable: r.Against == noTable,
				})
			}
		}
	}
	return file
}

// add takes the place of what the store had on the same failure.
func (s *store) add(f failure) {
	same := func(other failure) bool {
		return other.Time.Equal(f.Time) && other.Name == f.Name && other.Table == f.Table
	}
	s.own, s.dirty = append(slices.DeleteFunc(s.own, same), f), true
	s.failures[f.Table] = append(slices.DeleteFunc(s.failures[f.Table], same), f)
}

// save writes the records if they have changed, and were last written at least so long ago.
func (s *store) save(ctx context.Context, records map[string]record, after time.Duration) error {
	if !s.dirty || time.Since(s.saved) < after {
		return nil
	}
	content, err := json.Marshal(stored{slices.Collect(maps.Values(records)), s.own})
	if err == nil {
		err = s.bucket.Put(context.WithoutCancel(ctx), s.key, content)
	}
	s.dirty, s.saved = err != nil, time.Now()
	return err
}

func (w *Watcher) set(r record) {
	if reflect.DeepEqual(r, w.records[r.Name]) {
		return
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.records[r.Name], w.store.dirty = r, true
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

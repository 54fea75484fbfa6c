package watch

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"lading/internal/input"
	"lading/internal/report"
	"lading/internal/tables"
)

// In a merge or a replace the last load wins, so a file must not land after one that came later.
//
// Names do not say which came later: a new file is news, whatever it is called. A file takes its
// place in line when it is first tried, and keeps it while it fails, mended or renamed. It is overtaken
// once a file with a later place has landed, for as long as that load is not undone. The files of
// one pass came together, so among them names do decide.
//
// A failure is first known only to the watcher's store. The load that overtakes it takes it into
// the ledger, where watchers with other settings, another path to the folder or no store find it.

// mostOvertaken bounds the failures in one entry of the ledger. The rest go with the next.
const mostOvertaken = 100

// failure is a file's first failure since it was last loaded.
type failure struct {
	Table  string    `json:"table"`
	Folder string    `json:"folder"`
	Name   string    `json:"name"`
	Time   time.Time `json:"time"`
	// NoTable tells a failure from before the table was made from one against a table that was dropped.
	NoTable bool `json:"no_table,omitempty"`
	// Version and SHA256 are those of a local file as it last failed, by which it is known under another name.
	Version string `json:"version,omitempty"`
	SHA256  string `json:"sha256,omitempty"`
}

// line is the order in which a folder's files came to one table.
type line struct {
	*Watcher
	ledger *ledger
	// folders are the watched one, and then those where it was.
	folders []string
	// failed has the times of each name's failures, and told the last of them that the ledger has.
	failed map[string][]time.Time
	told   map[string]time.Time
	// byVersion has the failures that the stores have a Version for.
	byVersion map[string][]failure
	// landed has the times of each name's loads, among the ledger's first so many.
	landed  map[string][]time.Time
	indexed int
}

// lineOf works the line out at most once for each pass and reading of the ledger.
func (w *Watcher) lineOf(ctx context.Context, l *ledger) *line {
	if l.line != nil {
		return l.line
	}
	q := &line{
		Watcher: w, ledger: l, folders: []string{w.folder()}, byVersion: map[string][]failure{},
		failed: map[string][]time.Time{}, told: map[string]time.Time{}, landed: map[string][]time.Time{},
	}
	ours := map[string]bool{w.folder(): true}
	isOurs := func(folder string) bool {
		if _, asked := ours[folder]; !asked {
			ours[folder] = w.wasAt(ctx, l, folder)
			if ours[folder] {
				q.folders = append(q.folders, folder)
			}
		}
		return ours[folder]
	}
	for _, f := range l.overtaken {
		if isOurs(f.Folder) {
			q.failed[f.Name], q.told[f.Name] = append(q.failed[f.Name], f.Time), f.Time
		}
	}
	for _, f := range w.store.failures[l.name.String()] {
		sameTable := f.NoTable || !l.born.IsZero() && f.Time.After(l.born)
		if sameTable && isOurs(f.Folder) {
			q.add(f)
		}
	}
	for _, load := range l.loads { // a folder may have moved more than once
		if len(q.failed) > 0 && load.Drop != nil && load.Drop.Name != "" {
			folder, _ := folderOf(load.File, load.Drop.Name)
			isOurs(folder)
		}
	}
	l.line = q
	return q
}

func (q *line) add(f failure) {
	q.failed[f.Name] = append(q.failed[f.Name], f.Time)
	if f.Version != "" {
		q.byVersion[f.Version] = append(q.byVersion[f.Version], f)
	}
}

// nameOf returns the name that a load's file has in the folder, or nothing where it is from elsewhere.
func (q *line) nameOf(load *tables.Change) string {
	file := filepath.ToSlash(load.File)
	for _, folder := range q.folders {
		if name, found := strings.CutPrefix(file, folder+"/"); found {
			return name
		}
	}
	// An import's path may start at any folder on the way.
	typed := strings.TrimLeft(path.Clean(file), "./")
	for name := typed; load.Drop == nil && name != ""; _, name, _ = strings.Cut(name, "/") {
		leadsThere := func(folder string) bool { return strings.HasSuffix(folder+"/"+name, "/"+typed) }
		if _, present := q.records[name]; present && slices.ContainsFunc(q.folders, leadsThere) {
			return name
		}
	}
	return ""
}

// landings returns the times of a name's loads that are not undone.
func (q *line) landings(name string) []time.Time {
	for _, load := range q.ledger.loads[q.indexed:] {
		if its := q.nameOf(load); !load.Undone {
			q.landed[its] = append(q.landed[its], load.Time)
		}
	}
	q.indexed = len(q.ledger.loads)
	return q.landed[name]
}

// place returns when a file failed, if it had done so since its last load as of some time. Otherwise it is zero.
func (q *line) place(name string, asOf time.Time) (first time.Time) {
	if len(q.failed[name]) == 0 {
		return first
	}
	var landed time.Time
	for _, loaded := range q.landings(name) {
		if loaded.Before(asOf) {
			landed = loaded
		}
	}
	for _, failed := range q.failed[name] {
		if failed.After(landed) && failed.Before(asOf) && (first.IsZero() || failed.Before(first)) {
			first = failed
		}
	}
	return first
}

// waitingSince returns when a file that is still out first failed, or zero.
func (q *line) waitingSince(name string) time.Time {
	return q.place(name, time.Now().AddDate(1, 0, 0)) // whatever the other watchers' clocks say
}

func (q *line) isOut(name string) bool { return !q.waitingSince(name).IsZero() }

// overtaker returns the name of the last file that has overtaken this one, or nothing.
func (q *line) overtaker(name string) string {
	since := q.waitingSince(name)
	for _, load := range slices.Backward(q.ledger.loads) {
		if since.IsZero() || !load.Time.After(since) {
			break
		}
		other := q.nameOf(load)
		together := other < name && load.Time.After(q.began)
		if other != "" && !load.Undone && !together && cmp.Or(q.place(other, load.Time), load.Time).After(since) {
			return other
		}
	}
	return ""
}

// overtakenBy returns the failures that a load of a file now would overtake, unless the ledger has them.
func (q *line) overtakenBy(name string) map[string]time.Time {
	overtaken, own := map[string]time.Time{}, q.waitingSince(name)
	for other := range q.failed {
		since := q.waitingSince(other)
		if since.After(q.told[other]) && (own.IsZero() || since.Before(own)) && len(overtaken) < mostOvertaken {
			overtaken[other] = since
		}
	}
	return overtaken
}

// keepPlace notes that the file has failed. One that was out already keeps the place that it had.
func (v *visit) keepPlace(ctx context.Context) {
	since := v.lineOf(ctx, v.ledger).waitingSince(v.drop.Key)
	switch {
	case since.IsZero():
		since = time.Now().UTC()
		if loads := v.ledger.loads; len(loads) > 0 && !since.After(loads[len(loads)-1].Time) { // by another clock
			since = loads[len(loads)-1].Time.Add(time.Nanosecond)
		}
	case v.record.Time.Before(v.began): // this pass has not tried it
		return
	}
	v.takePlace(ctx, since)
}

// inheritPlace gives a file that failed under another name the place that it had there.
func (v *visit) inheritPlace(ctx context.Context, file *input.File) error {
	q := v.lineOf(ctx, v.ledger)
	for _, f := range q.byVersion[v.drop.Version] {
		if q.isOut(v.drop.Key) || !q.isOut(f.Name) {
			continue
		}
		hash, err := file.SHA256(ctx)
		if err != nil {
			return err
		}
		if hash == f.SHA256 {
			v.takePlace(ctx, q.waitingSince(f.Name))
		}
	}
	return nil
}

func (v *visit) takePlace(ctx context.Context, since time.Time) {
	f := failure{
		Table: v.ledger.name.String(), Folder: v.folder(), Name: v.drop.Key, Time: since,
		NoTable: v.ledger.born.IsZero() || since.Before(v.ledger.born),
	}
	if v.bucket.IsLocal() && !v.appends() {
		f.Version = v.drop.Version
		f.SHA256, _ = v.hashOf(ctx, v.drop) // a file that cannot be read is known by its name alone
	}
	v.lineOf(ctx, v.ledger).add(f)
	v.store.add(f)
}

// checkOrder refuses a file that a later one has overtaken.
func (v *visit) checkOrder(ctx context.Context) error {
	if v.appends() || v.config.Load.Force {
		return nil
	}
	later := v.lineOf(ctx, v.ledger).overtaker(v.drop.Key)
	if later == "" {
		return nil
	}
	return report.Conflict.Errorf(codeOvertaken,
		"it failed earlier, and the later file %s has overtaken it, so its older rows would land over newer ones",
		report.Quote(later)).
		Try("remove it if the later files have all that it had, or force it in %s", v.importCommand().With())
}

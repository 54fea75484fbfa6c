package load

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/setting"
	"lading/internal/spec"
	"lading/internal/target"
)

// findHeld returns the load that brought the table these same bytes, if an append is to be skipped for it.
func (j *job) findHeld(ctx context.Context, table *target.Table) (*target.Entry, error) {
	if j.Mode != target.Append || j.Force || !table.Exists() {
		return nil, nil
	}
	sameSize, err := j.Target.Held(ctx, table, j.File.Size)
	if len(sameSize) == 0 || err != nil {
		return nil, err
	}
	id, err := j.identify(ctx)
	if i := slices.IndexFunc(sameSize, func(e target.Entry) bool { return id.Same(e.Source) }); i >= 0 {
		return &sameSize[i], err
	}
	return nil, err
}

// skip makes the receipt that of an append that was not needed.
func (j *job) skip(held *target.Entry, table *target.Table) error {
	old := j.receipt
	r := newReceipt(old.File)
	r.Status, r.LoadID, r.Table, r.Mode, r.Bytes, r.SHA256 = Skipped, held.ID, old.Table, old.Mode, old.Bytes, held.SHA256
	r.Format, r.Options = j.layout.Options.Format, j.layout.Options
	for _, field := range table.Columns {
		r.Columns = append(r.Columns, Column{Field: field})
	}
	r.Notes = append(r.Notes, heldNote(r.Table, held))
	if others := differingOptions(j.Options, held.Options); len(others) > 0 {
		undo := report.Run("undo", r.Table, setting.Load.String(), held.ID)
		r.Notes = append(r.Notes, report.Warnf("skipped_with_other_options", "That load had other options (%s), and these were not applied. "+
			"To load the file with them, first take it out %s", report.Join(others, ", "), undo.With()))
	}
	if *j.receipt = *r; j.Strict {
		return r.strictError()
	}
	return nil
}

func heldNote(table string, held *target.Entry) report.Note {
	return report.Infof("already_loaded", "Table %s already holds these bytes, loaded from %s at %s. "+
		"To add them again, %s", table, report.Quote(held.File), held.Time.UTC().Format(time.RFC3339),
		setting.Force.On().Pass())
}

// differingOptions names the settings that are given now and were otherwise then.
func differingOptions(now, then reading.Options) (settings []report.Text) {
	now.OnError, then.OnError = "", ""
	given, earlier := optionValues(now), optionValues(then)
	if now.SkipFooter == 0 { // it is never remembered, so leaving it out is a difference too
		given["skip_footer"] = nil
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if string(given[name]) != string(earlier[name]) {
			settings = append(settings, report.Textf("%s", spec.SettingOf(name)))
		}
	}
	return settings
}

func optionValues(o reading.Options) (values map[string]json.RawMessage) {
	text, _ := json.Marshal(o) // plain fields, which cannot fail either way
	_ = json.Unmarshal(text, &values)
	return values
}

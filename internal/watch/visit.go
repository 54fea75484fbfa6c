package watch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"slices"
	"strings"
	"time"

	"lading/internal/bucket"
	"lading/internal/input"
	"lading/internal/load"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target"
)

const (
	codeSettling = "settling"
	longestRetry = 10 * time.Minute
)

// faultsOfTheFile are the failures that trying the same bytes again would only repeat.
var faultsOfTheFile = strings.Fields(`ambiguous_records bad_key bad_row bad_table_name damaged_file duplicate_column
	empty_file file_grew invalid_json invalid_option limit_exceeded lossy_widening nanoseconds no_columns no_records
	no_rows not_a_file not_a_workbook null_key repeated_key schema_difference strict table_name_taken type_conflict
	undecodable unknown_column unknown_sheet unsupported unsupported_format unsupported_type`)

// visit is the work on one file in one pass.
type visit struct {
	*Watcher
	drop   drop
	record record
	ledger *ledger
}

func (w *Watcher) visit(ctx context.Context, d drop) {
	v := &visit{Watcher: w, drop: d, record: w.records[d.Key], ledger: &ledger{shape: "no table"}}
	name, err := w.tableOf(d)
	if err == nil {
		v.record.Table = name.String()
		v.ledger, err = w.ledgerOf(ctx, name)
	}
	switch {
	case err == nil && v.recognise():
	case v.knownBad():
	case time.Now().Before(v.record.retry):
		v.holdBackLaterFiles()
	case err != nil && v.record.LoadID != "": // the table cannot be asked, and was last known to have the file
	case err != nil:
		v.fail(ctx, load.Failure(d.url, err))
	case v.ready():
		if receipt, err := v.load(ctx); err != nil {
			v.fail(ctx, receipt)
		}
	}
	w.set(v.record)
}

func (w *Watcher) tableOf(d drop) (schema.TableName, error) {
	if name := w.config.Request.Table; name.Name != "" {
		return name, nil
	}
	name, err := schema.ParseTableName(schema.Tidy((&input.File{Name: d.Key}).Stem()))
	if err != nil {
		return name, report.Invalid.Errorf("bad_table_name", "the file gives no usable name for its table: %w", err).Try("rename the file")
	}
	return name, nil
}

func (v *visit) appends() bool { return v.config.Request.Mode == target.Append }

func (v *visit) actor() string { return actorPrefix + digest(v.drop.Version) }

// recognise reports whether the ledger accounts for the file, as far as can be told without reading it.
func (v *visit) recognise() bool {
	r, last := &v.record, v.ledger.byFile[v.drop.url]
	if last != nil && !v.bucket.IsLocal() && last.Actor == v.actor() && last.Bytes == v.drop.Size {
		r.SHA256 = last.SHA256
	}
	// In a merge or a replace, old bytes under a new name are news.
	switch twin := v.ledger.byHash[r.SHA256]; {
	case last != nil && last.SHA256 == r.SHA256:
		r.State, r.Reason, r.LoadID, r.Rows, r.Time = Loaded, nil, last.ID, last.RowsLoaded, last.Time
		if last.undone {
			r.State = Undone
		}
	case twin != nil && v.appends():
		r.State, r.LoadID, r.Rows, r.Time = Skipped, twin.ID, 0, twin.Time
		r.Reason = report.Conflict.Errorf("already_loaded", "these bytes were loaded from %s", report.Quote(twin.File))
	default:
		return false
	}
	r.Against, r.attempts, r.retry = "", 0, time.Time{}
	return true
}

// knownBad reports whether the file would fail as it did. Only an append is tried
// again when the table changes: a late merge or replace would bury newer rows.
func (v *visit) knownBad() bool {
	return v.record.Against != "" && (v.record.Against == v.ledger.shape || !v.appends() || v.ledger.err != nil)
}

func (v *visit) wait(code, format string, args ...any) {
	r := &v.record
	r.State, r.Reason, r.Against, r.LoadID, r.Rows = Waiting, report.Passing.Errorf(code, format, args...), "", "", 0
}

// ready reports whether the file may be read now, and otherwise has it wait.
func (v *visit) ready() bool {
	local := v.bucket.IsLocal()
	switch age := time.Since(v.record.Since); {
	case local && age >= 0 && age < v.config.Settle, local && v.stamp(v.drop) != v.record.Stamp:
		v.wait(codeSettling, "it may still be being written, so it must first stay the same for %s", v.config.Settle)
	case local && openForWriting(v.drop.url):
		v.wait("being_written", "a program has it open for writing")
	case v.ledger.blocker != "":
		v.wait("queued", "it comes after %s, which is to be tried again", report.Quote(v.ledger.blocker))
	default:
		return true
	}
	return false
}

// load reads the file, and loads it unless it turns out to be known. The receipt is for a failure.
func (v *visit) load(ctx context.Context) (*load.Receipt, error) {
	failure := func(err error) (*load.Receipt, error) { return load.Failure(v.drop.url, err), err }
	if err := v.catchUp(ctx, v.ledger); err != nil {
		return failure(err)
	} else if v.recognise() {
		return nil, nil
	}
	loader := v.config.Loader
	file, err := input.FromObject(ctx, v.bucket, v.drop.Object, input.Config{Limits: loader.Limits, TempDir: loader.TempDir})
	if err != nil {
		return failure(err)
	}
	defer file.Close()
	if v.mayBeKnown() {
		if v.record.SHA256, err = file.SHA256(ctx); err != nil {
			return failure(err)
		} else if v.recognise() {
			v.notifySkip()
			return nil, nil
		}
	}
	notes, err := v.admit(file)
	if err != nil {
		return failure(err)
	}
	request := v.config.Request
	request.File, request.Table = file, v.ledger.name
	request.ID, request.Actor = v.ledger.nextID(v.drop.url, request.Options), v.actor()
	receipt, err := loader.Import(ctx, request)
	if err == nil {
		receipt.Notes = append(receipt.Notes, notes...)
		v.account(request.ID, receipt)
	}
	return receipt, err
}

// mayBeKnown reports whether the file is worth hashing first. Otherwise the load hashes it as it reads.
func (v *visit) mayBeKnown() bool {
	if last := v.ledger.byFile[v.drop.url]; last != nil && last.Bytes == v.drop.Size {
		return true
	}
	return v.appends() && v.ledger.sizes[v.drop.Size]
}

// admit refuses a file whose load would repeat or bury the rows of an earlier one, and warns where it might.
func (v *visit) admit(file *input.File) ([]report.Note, error) {
	last := v.ledger.byFile[v.drop.url]
	if v.config.Request.Table.Name == "" && last == nil {
		for other, load := range v.ledger.byFile {
			if load.held && strings.HasPrefix(load.Actor, actorPrefix) {
				return nil, report.Conflict.Errorf("table_name_taken", "its table would be %s, like that of %s", v.ledger.name, report.Quote(other)).
					Try("rename the file, or watch with --table to load many files into one table")
			}
		}
	}
	if last == nil || !last.held || !v.appends() {
		return nil, nil
	}
	if file.Size > last.Bytes {
		hash := sha256.New()
		if _, err := io.Copy(hash, io.NewSectionReader(file.ReaderAt(), 0, last.Bytes)); err != nil {
			return nil, err
		}
		if hex.EncodeToString(hash.Sum(nil)) == last.SHA256 {
			return nil, report.Conflict.Errorf("file_grew", "it has grown since its first %d rows were loaded, and appending it would repeat them", last.RowsLoaded).
				Try("drop the new rows as a file of their own, watch with --mode merge or replace, or take load %s back with lading undo %s",
					last.ID, v.ledger.name)
		}
	}
	const overwritten = "file of this name was loaded before, and the table keeps its %d rows beside the new ones"
	if v.config.Request.Strict {
		return nil, report.Data.Errorf("strict", "another "+overwritten, last.RowsLoaded).Try("rename the file, or watch with --mode merge or replace")
	}
	return []report.Note{report.Warnf("file_overwritten", "Another "+overwritten+". If it is a correction, watch with --mode merge or replace", last.RowsLoaded)}, nil
}

// account takes a receipt's word until the next pass, which reads the ledger itself.
func (v *visit) account(id string, receipt *load.Receipt) {
	r := &v.record
	r.SHA256, r.LoadID, r.Rows, r.Time = receipt.SHA256, receipt.LoadID, receipt.RowsLoaded, time.Now().UTC()
	r.State, r.Reason, r.Warnings, r.Against, r.attempts = Loaded, nil, receipt.Warnings(), "", 0
	v.ledger.outline = ""
	switch {
	case receipt.Status == load.Loaded:
		v.ledger.add(&loaded{held: true, Entry: target.Entry{
			ID: id, Actor: v.actor(), Time: r.Time, RowsLoaded: r.Rows,
			Source: target.Source{File: v.drop.url, Bytes: r.Bytes, SHA256: r.SHA256},
		}})
		v.notify(receipt)
	case receipt.LoadID != id: // or else another watcher has just loaded this very file
		r.State, r.Reason = Skipped, report.Conflict.Errorf("already_loaded", "the table already holds these bytes")
		v.notifySkip()
	}
}

func (v *visit) fail(ctx context.Context, receipt *load.Receipt) {
	r, reason := &v.record, receipt.ErrorDetail
	switch {
	case ctx.Err() != nil:
		return
	case reason.Code == bucket.CodeChanged || reason.Code == bucket.CodeNotFound:
		v.wait("being_written", "it changed while it was read")
		return
	case slices.Contains(faultsOfTheFile, reason.Code):
		r.Against = v.ledger.shape
	default:
		r.Against, r.retry = "", time.Now().Add(min(v.config.Interval<<min(r.attempts, 16), longestRetry))
		r.attempts++
	}
	r.State, r.Reason, r.Time, r.LoadID, r.Rows, r.Warnings = Failed, reason, time.Now().UTC(), "", 0, nil
	if r.Against == "" {
		v.holdBackLaterFiles()
	}
	receipt.Table = r.Table
	v.notify(receipt)
}

// holdBackLaterFiles keeps merges and replaces in order while storage fails. A file that cannot be opened holds back none.
func (v *visit) holdBackLaterFiles() {
	unreadable := v.record.Reason.Code == "unreadable_file" || v.record.Reason.Code == bucket.CodeDenied
	if !v.appends() && !unreadable && v.ledger.blocker == "" {
		v.ledger.blocker = v.drop.Key
	}
}

func (v *visit) notifySkip() {
	if r := v.record; r.State == Skipped {
		v.notify(&load.Receipt{
			Status: load.Skipped, Table: r.Table, LoadID: r.LoadID, File: v.drop.url, Bytes: r.Bytes, SHA256: r.SHA256,
			Columns: []load.Column{}, Notes: []report.Note{report.Infof(r.Reason.Code, "Not loaded, because %s", r.Reason.Problem)},
		})
	}
}

func (w *Watcher) notify(receipt *load.Receipt) {
	if w.config.Notify != nil {
		w.config.Notify(receipt)
	}
}

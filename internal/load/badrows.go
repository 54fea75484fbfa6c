package load

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"io"
	"slices"

	"lading/internal/part"
	"lading/internal/plan"
	"lading/internal/reading"
	"lading/internal/recipe"
	"lading/internal/report"
	"lading/internal/rules"
	"lading/internal/setting"
	"lading/internal/target"
)

// rejectsShown is how many bad rows a receipt shows, and rawShown how much of each.
const (
	rejectsShown = 10
	rawShown     = 500
)

const rejectsSuffix = ".rejects.jsonl"

// badRows applies Options.OnError: it fails at the first bad row, or keeps each in a file.
type badRows struct {
	// fail is nil under quarantine, and create where the rows are only counted.
	fail   func(report.Reject) error
	create func() (io.WriteCloser, string, error)

	first []report.Reject
	count int64
	// fatal is the one that would fail an import without quarantine.
	fatal report.Reject

	file    io.WriteCloser
	buffer  *bufio.Writer
	hash    hash.Hash
	rejects target.Rejects
}

func (j *job) quarantines() bool { return j.Options.OnError == reading.Quarantine }

// excludes reports whether any column is to be left out, be it one that the file has or not.
func (j *job) excludes() bool {
	return len(j.ask.Options.Exclude) > 0 ||
		slices.ContainsFunc(j.ask.Recipe.Columns, func(c recipe.Column) bool { return c.Exclude })
}

func (j *job) newBadRows(ctx context.Context, store part.Store, p *plan.Plan) *badRows {
	b := &badRows{}
	if !j.quarantines() {
		b.fail = func(r report.Reject) error { return j.badRowError(r, p) }
	}
	if store != nil {
		b.create = func() (io.WriteCloser, string, error) { return store.Create(ctx, rejectsSuffix) }
	}
	return b
}

func (j *job) badRowError(r report.Reject, p *plan.Plan) error {
	remedy := r.Remedy
	if remedy == nil {
		remedy = report.Textf("mend the row")
	}
	if r.Misfit && j.ask.Result { // to which no reading option applies
		remedy = report.Textf("cast or mend the value in the query")
	}
	stored := j.ask.Stored.Index(r.Column) >= 0 && slices.ContainsFunc(p.Columns, func(c plan.Column) bool {
		return c.Name == r.Column && !c.Asked && !c.Demands.Fixed
	})
	if stored && !j.Evolve && r.Misfit {
		remedy = report.Textf("%s; or %s to make the column text", remedy, setting.Evolve.On().Pass())
	}
	if !r.Withheld {
		r.Reason += "\n  " + report.Quote(r.Raw)
	}
	return ruleError(r.Rule, r.Reason).At(r.Column, r.Line).
		Try("%s; or %s to load the other rows and keep the bad ones aside", remedy, setting.OnError.Pass(reading.Quarantine))
}

// ruleError has the code for a row that breaks this rule, or none.
func ruleError(rule, problem string) *report.Error {
	switch rule {
	case rules.NullKey:
		return report.Data.Errorf("null_key", "%s", problem)
	case rules.RepeatedKey:
		return report.Data.Errorf("repeated_key", "%s", problem)
	}
	return report.Data.Errorf("bad_row", "%s", problem)
}

// foundLate ranks the rules whose breaks an import finds only once it has read every row.
var foundLate = map[string]int{rules.NullKey: 1, rules.RepeatedKey: 2, rules.Unique: 2}

func (b *badRows) Reject(r report.Reject) (err error) {
	if b.fail != nil {
		return b.fail(r)
	}
	if b.count == 0 || foundLate[r.Rule] < foundLate[b.fatal.Rule] {
		b.fatal = r
	}
	if b.count++; len(b.first) < rejectsShown {
		shown := r
		if runes := []rune(r.Raw[:min(len(r.Raw), 4*rawShown+4)]); len(runes) > rawShown {
			shown.Raw = string(runes[:rawShown]) + "…"
		}
		b.first = append(b.first, shown)
	}
	if b.create == nil {
		return nil
	}
	if b.file == nil {
		if b.file, b.rejects.Location, err = b.create(); err != nil {
			return err
		}
		b.hash = sha256.New()
		b.buffer = bufio.NewWriterSize(io.MultiWriter(b.file, b.hash), 64<<10)
	}
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	n, err := b.buffer.Write(append(line, '\n'))
	b.rejects.Bytes += int64(n)
	return err
}

// finish closes the file of rejects, and returns nil where there is none.
func (b *badRows) finish(header string) (*target.Rejects, error) {
	if b.file == nil {
		return nil, nil
	}
	if err := b.buffer.Flush(); err != nil {
		return nil, err
	}
	file := b.file
	b.file, b.rejects.Header, b.rejects.SHA256 = nil, header, hex.EncodeToString(b.hash.Sum(nil))
	return &b.rejects, file.Close()
}

func (b *badRows) abort() {
	if b.file != nil {
		_ = b.file.Close()
	}
}

// note warns of the bad rows, of which there are some, and says where they are.
func (b *badRows) note(where report.Text) report.Note {
	first := b.first[0]
	return report.Warnf("rows_rejected", "Rejected %s, the first on line %d: %s. %s", report.Count(b.count, "row"), first.Line, first.Reason, where).
		At(first.Column, first.Line)
}

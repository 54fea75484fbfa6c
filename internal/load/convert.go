package load

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"

	"lading/internal/plan"
	"lading/internal/render"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/source"
)

// CheckOutput refuses a path whose extension names no format that Convert writes.
func CheckOutput(path string) error {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".parquet", ".csv", ".jsonl":
		return nil
	}
	return report.Usage.Errorf("invalid_option", "%s must end in .parquet, .csv or .jsonl", report.Quote(path))
}

// Convert writes the file's typed rows to path, which appears whole or not at
// all. Quarantined rows go beside it, to path.rejects.jsonl. The receipt is never nil.
func (l *Loader) Convert(ctx context.Context, r Request, path string) (*Receipt, error) {
	receipt := newReceipt(r.File.Name)
	if err := l.convert(ctx, r, path, receipt); err != nil {
		return receipt, receipt.fail(err)
	}
	return receipt, nil
}

func (l *Loader) convert(ctx context.Context, r Request, path string, receipt *Receipt) error {
	if err := CheckOutput(path); err != nil {
		return err
	}
	if out, err := os.Stat(path); err == nil {
		if in, err := os.Stat(r.File.Name); err == nil && os.SameFile(in, out) {
			return report.Data.Errorf("same_file", "the output would overwrite the input").Try("give the output another name")
		}
	}
	j, err := l.open(ctx, r, nil, receipt)
	if err != nil {
		return err
	}
	defer j.close()
	done, err := read(ctx, j, func(p *plan.Plan) (*converted, error) { return j.newConverted(ctx, p, path) })
	if err != nil {
		return err
	}
	out := done.output
	defer out.discard()
	if receipt.Rejects = out.first; receipt.RowsRejected > 0 {
		receipt.Notes = append(receipt.Notes, out.note(report.Textf("They are in %s", path+rejectsSuffix)))
	}
	if err := receipt.strictError(); err != nil && r.Strict {
		return err
	}
	if _, err := j.identify(ctx); err != nil {
		return err
	}
	if _, err := out.finish(""); err != nil {
		return err
	}
	if err := out.finishRows(); err != nil {
		return err
	}
	return out.files.publish()
}

// converted is the output of a conversion.
type converted struct {
	*badRows
	files      *besideFiles
	newLane    func() source.Lane
	finishRows func() error
}

func (j *job) newConverted(ctx context.Context, p *plan.Plan, path string) (*converted, error) {
	files, columns := &besideFiles{path: path}, p.Schema()
	out := &converted{badRows: j.newBadRows(ctx, files, p), files: files}
	extension := strings.ToLower(filepath.Ext(path))
	if extension == ".parquet" {
		const oneFile = -1
		parts := newParts(ctx, files, columns, oneFile)
		out.newLane, out.finishRows = parts.NewLane, func() error {
			_, err := parts.writer.Finish()
			return err
		}
		return out, nil
	}
	file, _, err := files.Create(ctx, extension)
	if err != nil {
		return nil, err
	}
	spell := render.AppendJSONLines
	if extension == ".csv" {
		spell = render.AppendCSV
		if _, err := file.Write(render.AppendCSVHeader(nil, columns)); err != nil {
			out.discard()
			return nil, err
		}
	}
	out.newLane, out.finishRows = func() source.Lane { return &textLane{file: file, columns: columns, spell: spell} }, file.Close
	return out, nil
}

func (c *converted) NewLane() source.Lane { return c.newLane() }

func (c *converted) discard() { c.files.remove() }

type textLane struct {
	file    io.Writer
	columns schema.Schema
	spell   func([]byte, schema.Schema, arrow.RecordBatch) []byte
	text    []byte
}

func (l *textLane) Prepare(rows arrow.RecordBatch) error {
	l.text = l.spell(l.text[:0], l.columns, rows)
	return nil
}

func (l *textLane) Deliver(int64, []int64) error {
	_, err := l.file.Write(l.text)
	return err
}

// besideFiles is a part.Store of hidden files that take their real names only when all is written.
type besideFiles struct {
	path  string
	files []syncedFile
}

type syncedFile struct {
	*os.File
	finalPath string
}

func (f syncedFile) Close() error { return errors.Join(f.Sync(), f.File.Close()) }

func (b *besideFiles) Create(_ context.Context, suffix string) (io.WriteCloser, string, error) {
	final := b.path
	if suffix == rejectsSuffix {
		final += suffix
	}
	folder := filepath.Dir(final)
	file, err := os.OpenFile(filepath.Join(folder, ".lading-"+uuid.NewString()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, "", report.Passing.Errorf("unwritable_output", "cannot write in %s: %w", folder,
			errors.Unwrap(err)).
			Try("choose a folder that exists and that you may write in")
	}
	b.files = append(b.files, syncedFile{file, final})
	return b.files[len(b.files)-1], final, nil
}

func (b *besideFiles) publish() error {
	for _, f := range b.files {
		if err := os.Rename(f.Name(), f.finalPath); err != nil {
			return err
		}
	}
	b.files = nil
	return nil
}

func (b *besideFiles) remove() {
	for _, f := range b.files {
		_ = f.File.Close()
		_ = os.Remove(f.Name())
	}
}

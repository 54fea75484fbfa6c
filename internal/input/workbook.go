package input

import (
	"context"
	"errors"
	"io"
	"regexp"

	"lading/internal/input/compound"
	"lading/internal/reading"
	"lading/internal/report"
)

// Workbook is the bytes of a file that has sheets.
type Workbook struct {
	*io.SectionReader
	// Format is one of package reading's.
	Format string
	// unpacked holds the bytes of a workbook that came compressed.
	unpacked *File
}

// Close removes the copy that was unpacked, if any.
func (w *Workbook) Close() error {
	if w.unpacked == nil {
		return nil
	}
	return w.unpacked.Close()
}

// WorkbookStreams names the streams that a compound file may keep a workbook in, the latest version's first.
var WorkbookStreams = []string{"Workbook", "Book"}

// EncryptedWorkbook is the refusal of a workbook, of any format, that has a password.
func EncryptedWorkbook() error {
	return unsupported("an encrypted workbook",
		"open it in a spreadsheet program, and save it as CSV, or as .xlsx without a password; if it opens "+
			"with no password, it is only protected, and Excel's Review > Protect Workbook turns that off")
}

// Workbook returns a file that Format calls a workbook, out of any gzip, zstd or zip file that it is in.
func (f *File) Workbook(ctx context.Context) (*Workbook, error) {
	if w := f.takeFound(); w != nil {
		return w, nil
	}
	w, err := f.findWorkbook(ctx, true)
	if w == nil && err == nil {
		return nil, changed() // Format took it for one
	}
	return w, err
}

// formatOfWorkbook is empty for a file of another kind. What it had to unpack, it keeps for the next call of Workbook.
func (f *File) formatOfWorkbook(ctx context.Context) (string, error) {
	f.mu.Lock()
	format := f.workbookFormat
	f.mu.Unlock()
	if format != "" {
		return format, nil
	}
	w, err := f.findWorkbook(ctx, true)
	if w == nil {
		return "", err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.workbookFormat != "" { // another call came first
		return w.Format, w.Close()
	}
	f.workbookFormat, f.found = w.Format, w
	return w.Format, nil
}

func (f *File) takeFound() (w *Workbook) {
	f.mu.Lock()
	defer f.mu.Unlock()
	w, f.found = f.found, nil
	return w
}

// findWorkbook returns nil for a file of another kind.
func (f *File) findWorkbook(ctx context.Context, unpack bool) (*Workbook, error) {
	c, err := f.content(ctx, false)
	if zipped, ok := errors.AsType[zippedWorkbook](err); ok {
		return &Workbook{SectionReader: f.ReaderAt(), Format: string(zipped)}, nil
	}
	if err != nil {
		return nil, err
	}
	defer c.release()
	head := c.peek(headSize)
	isLegacy := hasPrefix(head, compound.Magic) || isBareSheet(head)
	switch {
	case c.container == "" && isLegacy:
		return f.legacyWorkbook(head)
	case c.container != "" && unpack && (isLegacy || containerOf(head) == inZip):
		return f.unpackWorkbook(ctx, c)
	}
	return nil, nil
}

// isBareSheet reports whether head starts with the BOF record of Excel's format, outside any compound file.
var isBareSheet = regexp.MustCompile(`^\x09[\x00\x02\x04\x08][\x04-\x14]\x00[\x00-\x07]{2}[\x00\x05\x10\x20\x40]`).Match

// legacyWorkbook tells an .xls workbook from the other documents that a compound file may hold.
func (f *File) legacyWorkbook(head []byte) (*Workbook, error) {
	w := &Workbook{SectionReader: f.ReaderAt(), Format: reading.XLS}
	if isBareSheet(head) {
		return w, nil
	}
	file, err := compound.Open(f.ReaderAt())
	switch {
	case errors.Is(err, compound.ErrDamaged):
		return nil, report.Data.Errorf("damaged_file",
			"the file starts like an .xls workbook or an encrypted one, but is cut off or damaged").Try(fetchAgain)
	case err != nil:
		return nil, unreadable(f.Name, err)
	case file.Has("EncryptedPackage"):
		return nil, EncryptedWorkbook()
	case file.Has(WorkbookStreams...):
		return w, nil
	case file.Has("WordDocument"):
		return nil, unsupported("a Word document (.doc)", copyTable)
	case file.Has("__properties_version1.0"):
		return nil, unsupported("an Outlook message (.msg)", "save its attachment, and load that")
	}
	return nil, unsupported("an old Office document with no workbook in it", exportAsTable)
}

// unpackWorkbook copies what is compressed to a temporary file, since a workbook is not read in order.
func (f *File) unpackWorkbook(ctx context.Context, c *content) (*Workbook, error) {
	// The content ends with ctx by itself, and must not be released while it is being read.
	inner, err := Spool(context.WithoutCancel(ctx), f.Name, contentReader{c}, f.config)
	if c.err != nil && !errors.Is(c.err, io.EOF) {
		return nil, c.err
	}
	if err != nil {
		return nil, err
	}
	w, err := inner.findWorkbook(ctx, false)
	if w == nil {
		_ = inner.Close() // it was only read
		return nil, err
	}
	w.unpacked = inner
	return w, nil
}

type contentReader struct{ *content }

func (c contentReader) Read(p []byte) (int, error) { return c.fill(p) }

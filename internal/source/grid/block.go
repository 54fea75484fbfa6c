package grid

import (
	"fmt"

	"lading/internal/cell"
	"lading/internal/infer"
	"lading/internal/report"
	"lading/internal/source"
)

// Block takes a table's rows for one worker. It sorts out those that are not
// data, and turns the rest from rows into columns, a cache's worth at a time.
// It is used as a source.Batch is: Reset, Add, Prepare, Deliver.
type Block struct {
	// Cells holds the waiting rows by column: column c of row r is at c*Stride + r.
	// Those of the last flush stay until they are overwritten.
	Cells  []cell.Cell
	Stride int
	// Text is room for the waiting cells' text. It is appended to, and stays valid for two flushes.
	Text []byte

	table      *Table
	batch      *source.Batch
	fields     []*source.Field
	classifier *infer.Classifier
	olderText  []byte
	waiting    int
	lines      []int64
	// ordinals numbers the waiting rows among all that are not blank.
	ordinals []int64
	found    findings
}

// findings is what a batch of rows adds to a Table's. Lines and ordinals are the batch's own.
type findings struct {
	notBlank int64
	// In a table of one column, blank lines wait for a row to follow them.
	blanks, firstBlank int64
	// afterBlank says that the last row was blank.
	afterBlank bool

	short      int64
	firstShort place
	// newHeader is the first row that looks like another table's header, and
	// opening the batch's first row if it does, in case a blank one came before.
	newHeader, opening place
	tail               []placedRow
	withheld           *placedRow
	withheldRaw        string
}

// place locates a row. An ordinal counts the rows that are not blank, from 1.
type place struct{ line, ordinal int64 }

type placedRow struct {
	Row
	ordinal int64
}

// NewBlock returns an empty block. It may be called from any goroutine.
func (t *Table) NewBlock() *Block {
	const cachedCells, leastRows, mostRows = 4096, 32, 250
	width := len(t.header.Names)
	rows := max(min(cachedCells/width, mostRows), leastRows, 3*tailRows) | 1 // odd, so that columns spread over the cache's sets
	b := &Block{
		Cells: make([]cell.Cell, width*rows), Stride: rows, table: t, batch: t.pass.NewBatch(),
		classifier: infer.NewClassifier(t.pass.Rules), lines: make([]int64, rows), ordinals: make([]int64, rows),
	}
	for column := range width {
		b.fields = append(b.fields, b.batch.Field(fieldKey(column)))
	}
	return b
}

// Reset empties the block.
func (b *Block) Reset() {
	b.batch.Reset()
	b.waiting, b.found, b.Text = 0, findings{}, b.Text[:0]
}

// Full reports whether the block should be delivered before more is added.
func (b *Block) Full() bool { return b.batch.Full() }

// Foresee is source.Batch's.
func (b *Block) Foresee(times int) { b.batch.Foresee(times) }

// Rows returns the number of data rows since the last Reset.
func (b *Block) Rows() int { return b.batch.Rows() + b.waiting }

// NeedsCare reports whether the next row must go through Add.
func (b *Block) NeedsCare() bool { return b.found.afterBlank || b.found.notBlank == 0 }

// Slot returns the row of Cells that a fast reader may fill in and then Commit.
// That is for a row of the table's width that is not blank and for which
// neither NeedsCare nor Table.MayRepeatHeader holds.
func (b *Block) Slot() int {
	if b.waiting == b.Stride {
		b.flush()
	}
	return b.waiting
}

// Room returns how many slots, from Slot's on, may be filled before any is
// committed. It spares the last flush's final rows while Prepare may want them.
func (b *Block) Room() int {
	if b.waiting < tailRows {
		return b.Stride - tailRows - b.waiting
	}
	return b.Stride - b.waiting
}

// Commit makes the slot a row.
func (b *Block) Commit(line int64) {
	b.found.notBlank++
	b.lines[b.waiting], b.ordinals[b.waiting] = line, b.found.notBlank
	b.waiting++
}

func (b *Block) flush() {
	b.batch.AddRows(b.lines[:b.waiting])
	for column, field := range b.fields {
		field.Append(b.Cells[column*b.Stride:][:b.waiting])
	}
	b.waiting, b.Text, b.olderText = 0, b.olderText[:0], b.Text
}

// Add takes any row, and copies what it keeps. raw returns the row's text.
// padded says that the format leaves out empty cells, so that a short row is no fault.
// The row is a data row if that makes Rows grow; blank lines before it may add rows too.
func (b *Block) Add(row Row, padded bool, raw func() string) {
	width, used := len(b.fields), row.used()
	if used == 0 && (width > 1 || len(row.Cells) == 0) {
		b.addBlank(row.Line)
		return
	}
	afterBlank, first := b.found.afterBlank, b.found.notBlank == 0
	b.endBlanks()
	here := place{row.Line, b.found.notBlank + 1}
	if b.table.repeatsHeader(row) {
		b.found.notBlank++
		b.batch.Skip(1)
		return
	}
	switch {
	case b.found.newHeader.ordinal > 0:
	case b.table.variesHeader(row, b.classifier), afterBlank && b.table.startsAnotherTable(row, b.classifier):
		b.found.newHeader = here
	case first && b.table.startsAnotherTable(row, b.classifier):
		b.found.opening = here
	}
	if used > width {
		b.Reject(b.table.tooLong(row, raw()))
		return
	}
	if len(row.Cells) < width && !padded {
		if b.found.short++; b.found.short == 1 {
			b.found.firstShort = here
		}
	}
	b.store(row)
}

func (b *Block) store(row Row) {
	slot := b.Slot()
	for column := range b.fields {
		c, from := row.at(column), len(b.Text)
		b.Text = append(b.Text, c.Text...)
		b.Cells[column*b.Stride+slot] = cell.Cell{Text: b.Text[from:], Kind: c.Kind}
	}
	b.Commit(row.Line)
}

// Reject takes a row that could not be split into cells.
func (b *Block) Reject(r report.Reject) {
	b.endBlanks()
	b.found.notBlank++
	b.batch.Reject(r)
}

func (b *Block) addBlank(line int64) {
	f := &b.found
	f.afterBlank = true
	if len(b.fields) > 1 {
		b.batch.Skip(1)
	} else if f.blanks++; f.blanks == 1 {
		f.firstBlank = line
	}
}

// endBlanks makes nulls of the blank lines before a row of a one-column table.
func (b *Block) endBlanks() {
	f := &b.found
	for i := range f.blanks {
		b.store(Row{Line: f.firstBlank + i})
		f.notBlank--
	}
	f.blanks, f.afterBlank = 0, false
}

func (t *Table) tooLong(row Row, raw string) report.Reject {
	width := len(t.header.Names)
	extra := Row{Cells: row.Cells[width:]}
	return report.Reject{
		Line: row.Line, Raw: raw,
		Reason: fmt.Sprintf("the row has %d fields where the table has %d, and %s is left over", row.used(), width, report.Quote(string(extra.label()))),
		Remedy: report.Textf("quote any value that holds the delimiter, or pass --skip-footer N if the table ends before this row"),
	}
}

// Prepare is source.Batch's. It keeps back a last row that may be the table's totals.
func (b *Block) Prepare(raw func(row int) string) error {
	f := &b.found
	for back := min(b.Rows(), tailRows); back > 0; back-- {
		slot := (b.waiting - back + b.Stride) % b.Stride
		row := Row{Line: b.lines[slot], Cells: make([]cell.Cell, len(b.fields))}
		for column := range row.Cells {
			row.Cells[column] = b.Cells[column*b.Stride+slot]
		}
		f.tail = append(f.tail, placedRow{row.Clone(), b.ordinals[slot]})
	}
	if n := len(f.tail); n > 0 && b.waiting > 0 && f.tail[n-1].ordinal == f.notBlank && b != b.table.late && b.table.mayBeTotals(f.tail[n-1].Row) {
		f.withheld, f.withheldRaw = &f.tail[n-1], raw(b.Rows()-1)
		b.waiting--
	}
	b.flush()
	return b.batch.Prepare(raw)
}

// Deliver is source.Batch's.
func (b *Block) Deliver(lineBase int64) error {
	if b.found.notBlank > 0 {
		if err := b.table.releaseHeld(); err != nil {
			return err
		}
	}
	b.table.absorb(&b.found, lineBase)
	return b.batch.Deliver(lineBase)
}

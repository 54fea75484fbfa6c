package postgres

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/target"
	"lading/internal/target/remote"
)

// A lane encodes so many bytes of a batch before its turn, and any more piece by piece
// while the server reads. A short value takes several times the room that it has in a file.
const preparedBytes, pieceBytes = 2 << 20, 128 << 10

// format is a way to send rows.
type format struct {
	name, header, trailer string
	// rowsOf returns what appends one of a batch's rows. Any number of goroutines may call it.
	rowsOf func(batch arrow.RecordBatch) putter
}

// copying is one COPY, which a goroutine of its own feeds from a pipe.
type copying struct {
	format
	session *session
	ctx     context.Context
	place   place
	pipe    *io.PipeWriter
	cancel  context.CancelFunc
	sent    sentRows

	// taken and failure are set once ended is closed.
	ended   chan struct{}
	taken   int64
	failure error
}

// Copy implements remote.Transactional.
func (s *session) Copy(ctx context.Context, relation string, given []remote.Column) (remote.Copy, error) {
	c := &copying{session: s, ctx: ctx, place: s.places[relation], ended: make(chan struct{})}
	t, err := s.describe(ctx, c.place)
	if err != nil {
		return nil, err
	}
	var names []string
	if c.format, names, err = t.formatFor(given); err != nil {
		return nil, err
	}
	list := ""
	if len(names) > 0 { // a source without columns has no rows either
		list = "(" + strings.Join(names, ", ") + ") "
	}
	statement := fmt.Sprintf("COPY %s %sFROM STDIN (FORMAT %s)", relation, list, c.name)
	rows, pipe := io.Pipe()
	running, cancel := context.WithCancel(ctx)
	c.pipe, c.cancel = pipe, cancel
	go func() {
		defer close(c.ended)
		tag, err := s.pg.CopyFrom(running, io.MultiReader(strings.NewReader(c.header), rows), statement)
		c.taken, c.failure = tag.RowsAffected(), err
		_ = rows.Close() // which ends the writer's wait
	}()
	return c, nil
}

// formatFor returns the quickest format for some of the table's columns, and their quoted names.
func (t table) formatFor(given []remote.Column) (_ format, names []string, _ error) {
	byName := make(map[string]column, len(t.Columns))
	for _, c := range t.Columns {
		byName[c.Name] = c
	}
	columns, types := make([]column, len(given)), make([]schema.Type, len(given))
	for i, g := range given {
		c, found := byName[g.Name]
		if !found || !c.holds(g.Type) {
			return format{}, nil, target.ErrStale
		}
		columns[i], types[i], names = c, g.Type, append(names, quote(g.Name))
	}
	if binary, ok := binaryFormat(columns, types); ok {
		return binary, names, nil
	}
	return textFormat(columns, types), names, nil
}

// NewLane implements remote.Copy.
func (c *copying) NewLane() target.Lane { return &lane{copying: c} }

type lane struct {
	*copying
	put     putter
	encoded []byte
	// next is the first of the batch's rows that has yet to be encoded.
	next, rows int
}

func (l *lane) Prepare(rows arrow.RecordBatch) error {
	l.put, l.next, l.rows = l.rowsOf(rows), 0, int(rows.NumRows())
	l.encode(preparedBytes)
	return nil
}

func (l *lane) encode(bytes int) {
	for l.encoded = l.encoded[:0]; l.next < l.rows && len(l.encoded) < bytes; l.next++ {
		l.encoded = l.put(l.encoded, l.next)
	}
}

func (l *lane) Deliver(base int64, lines []int64) error {
	l.sent.add(int64(l.rows), base, lines)
	for ; len(l.encoded) > 0; l.encode(pieceBytes) {
		l.sent.bytes += int64(len(l.encoded))
		if _, err := l.pipe.Write(l.encoded); err != nil {
			<-l.ended
			return l.outcome()
		}
	}
	return nil
}

// Finish implements remote.Copy.
func (c *copying) Finish() (int64, error) {
	_, _ = io.WriteString(c.pipe, c.trailer) // it fails only where the copy has, which says why
	_ = c.pipe.Close()
	<-c.ended
	c.cancel()
	if err := c.outcome(); err != nil || c.place.relation() != c.session.landing {
		return c.taken, err
	}
	// Without statistics the planner may join a merge's rows by reading the whole of a large table.
	return c.taken, c.session.execAll(c.ctx, "ANALYZE "+c.session.landing)
}

// Abort implements remote.Copy. It gives up the connection, since the server may be waiting for a lock.
func (c *copying) Abort() {
	c.cancel()
	_ = c.pipe.CloseWithError(context.Canceled)
	<-c.ended
}

// outcome returns the error of a copy that has ended, with the line to blame where that is known.
func (c *copying) outcome() error {
	answer := answerOf(c.failure)
	if answer == nil || c.ctx.Err() != nil {
		return failure(c.ctx, c.failure)
	}
	refused := refusal(answer)
	// The words around the number are in the server's language. A limit is met once many rows are stored together.
	where := regexp.MustCompile(`(?m)^COPY ` + regexp.QuoteMeta(c.place.table) + `, \D*(\d+)`)
	found := where.FindStringSubmatch(answer.Where)
	if found == nil || refused.Class != report.Data || refused.Code == codeTooLarge {
		return refused
	}
	row, _ := strconv.ParseInt(found[1], 10, 64)
	if refused.Line = c.sent.lineOf(row - 1); refused.Line == 0 {
		return refused.Say(report.Textf("in row %d of the load, %s", row, refused.ProblemText()))
	}
	return refused
}

// inFlight is more than the bytes that can be on their way to the server when it refuses a row.
const inFlight = 32 << 20

// sentRows remembers the lines of the latest rows.
type sentRows struct {
	batches     []sentBatch
	rows, bytes int64
}

type sentBatch struct {
	// firstRow and start count the rows and the bytes before the batch.
	firstRow, start, base int64
	lines                 []int64
}

func (s *sentRows) add(rows, base int64, lines []int64) {
	var spare []int64
	for len(s.batches) > 1 && s.batches[1].start < s.bytes-inFlight {
		spare, s.batches = s.batches[0].lines, s.batches[1:]
	}
	s.batches = append(s.batches, sentBatch{s.rows, s.bytes, base, append(spare[:0], lines...)})
	s.rows += rows
}

// lineOf returns 0 where the line of a row, counted from 0, is not known.
func (s *sentRows) lineOf(row int64) int64 {
	for _, b := range slices.Backward(s.batches) {
		if at := row - b.firstRow; 0 <= at && at < int64(len(b.lines)) {
			return b.base + b.lines[at]
		}
	}
	return 0
}

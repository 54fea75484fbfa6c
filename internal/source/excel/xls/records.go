package xls

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"lading/internal/source/excel/book"
)

// The records that are read, by their names in [MS-XLS]. A number in a name is that of an earlier BIFF.
const (
	integer2    = 0x0002
	number2     = 0x0003
	label2      = 0x0004
	boolErr2    = 0x0005
	formula     = 0x0006
	string2     = 0x0007
	bof2        = 0x0009
	eof         = 0x000A
	format2     = 0x001E
	date1904    = 0x0022
	filePass    = 0x002F
	continued   = 0x003C
	codePage    = 0x0042
	boundSheet  = 0x0085
	mulRK       = 0x00BD
	rString     = 0x00D6
	xf          = 0x00E0
	mergeCells  = 0x00E5
	sst         = 0x00FC
	labelSST    = 0x00FD
	number      = 0x0203
	label       = 0x0204
	boolErr     = 0x0205
	formula3    = 0x0206
	stringValue = 0x0207
	bof3        = 0x0209
	xf3         = 0x0243
	rk          = 0x027E
	formula4    = 0x0406
	bof4        = 0x0409
	format      = 0x041E
	xf4         = 0x0443
	bof         = 0x0809
)

func isBOF(id uint16) bool { return id == bof || id == bof4 || id == bof3 || id == bof2 }

const headerBytes = 4

// records reads a stretch of the workbook's stream. The first error sticks: the
// records end, and any field that is asked for is zero.
type records struct {
	stream io.ReaderAt
	buffer *bufio.Reader
	// id is the current record's, and data what is unread of it.
	id   uint16
	data []byte
	// The current record lies from start to end, and the stretch ends at limit.
	start, end, limit int64
	err               error
}

func newRecords(stream io.ReaderAt) *records {
	return &records{stream: stream, buffer: bufio.NewReaderSize(nil, headerBytes+math.MaxUint16)}
}

// seek turns to another stretch.
func (r *records) seek(from, to int64) {
	r.buffer.Reset(io.NewSectionReader(r.stream, from, to-from))
	r.id, r.data, r.end, r.limit = 0, nil, from, to
}

func (r *records) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.data = nil
}

// next moves to the next record. It reports false at the stretch's end, or an error.
func (r *records) next() bool {
	if r.err != nil || r.end >= r.limit {
		return false
	}
	r.start = r.end
	if header := r.take(headerBytes); header != nil {
		r.id = binary.LittleEndian.Uint16(header)
		r.data = r.take(int(binary.LittleEndian.Uint16(header[2:])))
	}
	return r.err == nil
}

// take returns bytes that stay valid until the buffer is next read.
func (r *records) take(n int) []byte {
	taken, err := r.buffer.Peek(n)
	if errors.Is(err, io.EOF) {
		err = book.Damaged("the record at byte %d is not whole", r.start)
	}
	if err != nil {
		r.fail(err)
		return nil
	}
	_, _ = r.buffer.Discard(n) // they are buffered
	r.end += int64(n)
	return taken
}

// more reports whether the record has data left, for which it moves on to any CONTINUE record.
func (r *records) more() bool {
	for len(r.data) == 0 {
		id, err := r.buffer.Peek(2)
		if err != nil || binary.LittleEndian.Uint16(id) != continued || !r.next() {
			return false
		}
	}
	return true
}

func (r *records) failShort() { r.fail(book.Damaged("the record at byte %d is too short", r.start)) }

var zeros [8]byte

// field returns the next bytes, of which there are 8 at most.
func (r *records) field(n int) []byte {
	if !r.more() || len(r.data) < n {
		r.failShort()
		return zeros[:n]
	}
	field := r.data[:n]
	r.data = r.data[n:]
	return field
}

func (r *records) uint8() int     { return int(r.field(1)[0]) }
func (r *records) uint16() int    { return int(binary.LittleEndian.Uint16(r.field(2))) }
func (r *records) uint32() uint32 { return binary.LittleEndian.Uint32(r.field(4)) }
func (r *records) uint64() uint64 { return binary.LittleEndian.Uint64(r.field(8)) }

// piece returns the next n bytes, or those of them that are in one record.
func (r *records) piece(n int64) []byte {
	if !r.more() {
		r.failShort()
	}
	piece := r.data[:min(n, int64(len(r.data)))]
	r.data = r.data[len(piece):]
	return piece
}

func (r *records) skip(n int64) {
	for n > 0 && r.err == nil {
		n -= int64(len(r.piece(n)))
	}
}

package json

import (
	"errors"
	"slices"
)

// errStopped ends a walk that need not go on.
var errStopped = errors.New("json: walk stopped")

// span places one record, or one line of JSON Lines, in a chunk's text. A NUL follows it.
type span struct {
	start, end int
	// offset is that of start in the whole text.
	offset, line int64
	// depth counts the arrays and objects around the record.
	depth int32
	kind  spanKind
}

type spanKind uint8

const (
	// documentPart is a record whose faults break the whole document.
	documentPart spanKind = iota
	// wholeLine is a line whose faults make a bad row.
	wholeLine
	// lineRest is what is left of a line that has proved to be a run of objects.
	lineRest
)

// chunk is the records that a worker takes at once.
type chunk struct {
	text    []byte
	spans   []span
	skipped int64
}

// feed turns the walker's stream of records into chunks. The walker is a
// coroutine, which runs only inside take.
type feed struct {
	chunkBytes int
	budget     int64
	fields     *catalog

	resume func() (struct{}, bool)
	pause  func(struct{}) bool
	// err is how the walk ended.
	err error

	chunk    *chunk
	mostRows int
	fed      int64
}

// take fills c. The records before an error come first, and the error with the next call.
func (f *feed) take(c *chunk) (bool, error) {
	c.text, c.spans, c.skipped = c.text[:0], c.spans[:0], 0
	f.chunk, f.mostRows = c, f.fields.chunkRecords()
	f.resume()
	f.chunk = nil // which would keep a worker that has been replaced
	c.text = append(c.text, pad[:]...)
	if more := len(c.spans) > 0 || c.skipped > 0; more || errors.Is(f.err, errStopped) {
		return more, nil
	}
	return false, f.err
}

func (f *feed) skip() { f.chunk.skipped++ }

// add copies a record into the chunk, and waits for the next chunk if that fills it.
func (f *feed) add(text []byte, s span) error {
	if f.budget > 0 && f.fed >= f.budget {
		return errStopped
	}
	c := f.chunk
	if cap(c.text)-len(c.text) <= len(text) {
		c.text = slices.Grow(c.text, len(text)+padding+min(8*len(c.text), f.chunkBytes-len(c.text)+f.chunkBytes/16))
	}
	s.start, s.end = len(c.text), len(c.text)+len(text)
	c.text, c.spans = append(append(c.text, text...), 0), append(c.spans, s)
	f.fed += int64(len(text))
	if (len(c.text) >= f.chunkBytes || len(c.spans) >= f.mostRows) && !f.pause(struct{}{}) {
		return errStopped
	}
	return nil
}

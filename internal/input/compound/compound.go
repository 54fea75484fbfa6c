// Package compound opens the container that Office documents had before they were zips.
package compound

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"strings"

	"github.com/richardlehane/mscfb"
)

// Magic starts every compound file.
const Magic = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

// ErrDamaged is the error for a file that breaks the container's rules. Any other is from reading or writing.
var ErrDamaged = errors.New("some of its sectors are missing or out of place")

// mostDirectoryBytes has room for some 4,000 streams. The library's memory grows with the square of their nesting.
const mostDirectoryBytes = 512 << 10

// File is a compound file.
type File struct {
	sectors *sectors
	entries []*mscfb.File
}

// Open reads the file's directory.
func Open(data *io.SectionReader) (*File, error) {
	s := &sectors{data: data, left: mostDirectoryBytes, pageStart: -1}
	directory, err := mscfb.New(s)
	if err != nil {
		return nil, s.cause()
	}
	s.left = math.MaxInt64
	return &File{s, directory.File}, nil
}

// Has reports whether the file has a stream with one of these names.
func (f *File) Has(names ...string) bool { return f.find(names) != nil }

// Copy writes the stream with the first of these names that the file has. It may be called once.
func (f *File) Copy(ctx context.Context, w io.Writer, names ...string) error {
	stream := f.find(names)
	if stream == nil || stream.Size > f.sectors.data.Size() {
		return ErrDamaged
	}
	buffer := make([]byte, 64<<10)
	for left := stream.Size; left > 0; left -= int64(len(buffer)) {
		buffer = buffer[:min(int64(len(buffer)), left)]
		if _, err := io.ReadFull(stream, buffer); err != nil {
			return f.sectors.cause()
		}
		if _, err := w.Write(buffer); err != nil {
			return err
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
	}
	return nil
}

// find passes over the streams of embedded documents.
func (f *File) find(names []string) *mscfb.File {
	for _, name := range names {
		for _, entry := range f.entries {
			if len(entry.Path) == 0 && strings.EqualFold(entry.Name, name) {
				return entry
			}
		}
	}
	return nil
}

// sectors is the file as the library reads it. It keeps a page, which spares a read for each link in a chain.
type sectors struct {
	data *io.SectionReader
	// left is how much more may be read.
	left      int64
	page      [4096]byte
	pageStart int64
	// failure is the file's own error, of which the library keeps only the words.
	failure error
}

func (s *sectors) cause() error { return cmp.Or(s.failure, ErrDamaged) }

func (s *sectors) ReadAt(p []byte, offset int64) (int, error) {
	const linkBytes = 4
	s.left -= int64(len(p))
	if s.left < 0 || offset < 0 || offset+int64(len(p)) > s.data.Size() {
		return 0, ErrDamaged
	}
	if len(p) != linkBytes || offset%linkBytes != 0 {
		return s.read(p, offset)
	}
	if start := offset - offset%int64(len(s.page)); start != s.pageStart {
		s.pageStart = -1
		if _, err := s.read(s.page[:min(int64(len(s.page)), s.data.Size()-start)], start); err != nil {
			return 0, err
		}
		s.pageStart = start
	}
	return copy(p, s.page[offset-s.pageStart:]), nil
}

func (s *sectors) read(p []byte, offset int64) (n int, err error) {
	if n, err = s.data.ReadAt(p, offset); n == len(p) {
		return n, nil
	}
	s.failure = err
	return n, err
}

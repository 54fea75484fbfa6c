package book

import (
	"encoding/binary"
	"errors"
	"slices"
)

// Strings is a workbook's table of the texts that its cells point to.
type Strings struct {
	// ends has where each string ends in texts, as a 64-bit number.
	texts, ends *Spool
	scratch     []byte
}

const endBytes = 8

// NewStrings returns an empty table, which keeps in this folder what does not fit in memory.
func NewStrings(dir string) *Strings { return &Strings{texts: NewSpool(dir), ends: NewSpool(dir)} }

// Len counts the strings.
func (s *Strings) Len() int64 { return s.ends.Size() / endBytes }

// Add copies a string to the table's end.
func (s *Strings) Add(text []byte) error {
	if _, err := s.texts.Write(text); err != nil {
		return err
	}
	s.scratch = binary.LittleEndian.AppendUint64(s.scratch[:0], uint64(s.texts.Size()))
	_, err := s.ends.Write(s.scratch)
	return err
}

// Get returns a string whose index is below Len. It stays valid until the next call.
func (s *Strings) Get(index int64) ([]byte, error) {
	s.scratch = append(s.scratch[:0], make([]byte, 2*endBytes)...)
	// The first string starts at 0, and each other where the one before it ends.
	if _, err := s.ends.ReadAt(s.scratch[endBytes*max(1-index, 0):], endBytes*max(index-1, 0)); err != nil {
		return nil, err
	}
	start, end := binary.LittleEndian.Uint64(s.scratch), binary.LittleEndian.Uint64(s.scratch[endBytes:])
	s.scratch = slices.Grow(s.scratch[:0], int(end-start))[:end-start]
	_, err := s.texts.ReadAt(s.scratch, int64(start))
	return s.scratch, err
}

// Close removes what was kept on disk.
func (s *Strings) Close() error { return errors.Join(s.texts.Close(), s.ends.Close()) }

package book

import (
	"bytes"
	"os"
	"strconv"
	"testing"
)

func TestStringsReadBackWhatTheySpilled(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := NewStrings(dir)
	defer s.Close()
	s.texts.limit, s.ends.limit = 100, 100
	text := func(i int64) []byte { return bytes.Repeat([]byte(strconv.FormatInt(i, 10)), int(i+1)%50) }
	for i := range int64(500) {
		if err := s.Add(text(i)); err != nil {
			t.Fatal(err)
		}
		for _, j := range []int64{i, i / 2} {
			if got, err := s.Get(j); err != nil || !bytes.Equal(got, text(j)) {
				t.Fatalf("string %d is %q: %v", j, got, err)
			}
		}
	}
	if left, _ := os.ReadDir(dir); s.texts.written == 0 || len(s.texts.latest) >= s.texts.limit || len(left) > 0 {
		t.Errorf("%d bytes were spilled, %d kept, and %d files can be seen", s.texts.written, len(s.texts.latest),
			len(left))
	}
}

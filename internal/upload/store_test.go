package upload

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"lading/internal/bucket"
	"lading/internal/home"
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/state"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

// check panics, which fails the test with the caller's line.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func newStore(t *testing.T) *Store {
	t.Parallel()
	h := must(home.Open(t.TempDir()))
	db := must(state.Open(t.Context(), state.Config{Home: h}))
	t.Cleanup(func() { _ = db.Close() })
	return &Store{State: db, Bucket: must(bucket.Open(t.Context(), h.Uploads(), bucket.Options{})), Lifetime: time.Hour}
}

// stored makes an upload with a part for each piece, each sent as if to another server.
func stored(t *testing.T, s *Store, pieces ...string) *state.Upload {
	id := must(s.Create(t.Context(), state.NewID(), "a.csv", state.UnknownSize)).ID
	for _, piece := range pieces {
		check(s.Append(t.Context(), must(s.State.Upload(t.Context(), id)), strings.NewReader(piece)))
	}
	return must(s.State.Upload(t.Context(), id))
}

func parts(s *Store, u *state.Upload) []string {
	return must(filepath.Glob(filepath.Join(s.Location(u.ID), "*")))
}

func TestPartsReadAsOneFile(t *testing.T) {
	s, pieces := newStore(t), []string{"id,na", "m", "", "e\n1,Ana\n2,", "Bo\n"}
	u, whole := stored(t, s, pieces...), strings.Join(pieces, "")
	check(s.Examine(t.Context(), u, reading.Options{}))
	if u.SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(whole))) || u.Size != int64(len(whole)) || u.Format != reading.CSV {
		t.Errorf("the upload is %+v", u)
	}
	file := must(s.Open(t.Context(), u, nil))
	defer file.Close()
	if err := iotest.TestReader(file.ReaderAt(), []byte(whole)); err != nil {
		t.Error(err)
	}
	inNameOrder := ""
	for _, part := range parts(s, u) {
		inNameOrder += string(must(os.ReadFile(part)))
	}
	if inNameOrder != whole {
		t.Errorf("the parts, in the order of their names, are %q", inNameOrder)
	}
}

func TestAWriterThatFailsOrLosesARaceAddsNothing(t *testing.T) {
	s := newStore(t)
	u := stored(t, s, "n\n")
	rival, broken := *u, errors.New("the connection broke")
	err := s.Append(t.Context(), u, io.MultiReader(strings.NewReader("9"), iotest.ErrReader(broken)))
	if !errors.Is(err, broken) || u.Received != 2 {
		t.Fatalf("a broken body gave %v, with %d bytes stored", err, u.Received)
	}
	check(s.Append(t.Context(), u, strings.NewReader("1\n")))
	if err := s.Append(t.Context(), &rival, strings.NewReader("2\n")); !report.HasCode(err, "upload_moved") {
		t.Fatalf("a second writer at one offset got %v", err)
	}
	check(s.Seal(t.Context(), u))
	if u.SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte("n\n1\n"))) || len(parts(s, u)) != 2 {
		t.Errorf("the upload is %+v, in %v", u, parts(s, u))
	}
}

func TestAPartThatIsShortOrGoneIsDamage(t *testing.T) {
	s := newStore(t)
	for _, harm := range []func(string) error{os.Remove, func(path string) error { return os.Truncate(path, 1) }} {
		u := stored(t, s, "n\n", "1\n")
		check(s.Seal(t.Context(), u))
		check(harm(parts(s, u)[1]))
		if _, err := s.Open(t.Context(), u, nil); !report.HasCode(err, "upload_damaged") {
			t.Errorf("got %v", err)
		}
	}
}

func TestOnlyWhatIsDiscardedOrHasExpiredIsRemoved(t *testing.T) {
	s := newStore(t)
	kept, discarded := stored(t, s, "kept"), stored(t, s, "discarded")
	s.Lifetime = -time.Hour
	expired := stored(t, s, "expired")
	check(s.Discard(t.Context(), discarded.ID))
	check(s.Sweep(t.Context()))
	for _, u := range []*state.Upload{kept, discarded, expired} {
		_, onDisk := os.Stat(s.Location(u.ID))
		_, inState := s.State.Upload(t.Context(), u.ID)
		if (onDisk == nil) != (u == kept) || (inState == nil) != (u == kept) {
			t.Errorf("of the upload of %d bytes, the disk says %v and the state %v", u.Received, onDisk, inState)
		}
	}
}

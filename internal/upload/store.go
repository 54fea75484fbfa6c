// Package upload keeps the bytes of uploads, in a local folder or an object
// store. An upload is a run of parts, each an object that is written once and
// then entered in the state database together with the hash so far. So any
// server can go on with an upload that another began, and nothing is ever
// joined, copied or held in memory.
package upload

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"lading/internal/bucket"
	"lading/internal/input"
	"lading/internal/state"
)

const (
	// partBytes is the most of a resumable upload that a crash can lose.
	partBytes   = 64 << 20
	bufferBytes = 128 << 10
)

// Store is safe for concurrent use, by goroutines and by servers.
type Store struct {
	State  *state.DB
	Bucket *bucket.Bucket
	// Lifetime is how long an upload waits for its next part, or for its import.
	Lifetime time.Duration
	// Reading is what Open reads under.
	Reading input.Config
}

// Create starts an upload. Its size may be state.UnknownSize.
func (s *Store) Create(ctx context.Context, id, name string, size int64) (*state.Upload, error) {
	return s.State.CreateUpload(ctx, id, name, size, s.expiry())
}

// expiry is as exact as the state keeps it.
func (s *Store) expiry() time.Time {
	return time.Now().Add(s.Lifetime).Truncate(time.Millisecond).UTC()
}

// Append stores what r gives as the upload's next bytes, and keeps u up to
// date. After an error, u says how many bytes are safely stored.
func (s *Store) Append(ctx context.Context, u *state.Upload, r io.Reader) error {
	for source := bufio.NewReaderSize(r, bufferBytes); ; {
		if _, err := source.Peek(1); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		if err := s.appendPart(ctx, u, io.LimitReader(source, partBytes)); err != nil {
			return err
		}
	}
}

func (s *Store) appendPart(ctx context.Context, u *state.Upload, r io.Reader) error {
	sum, err := resume(u)
	if err != nil {
		return err
	}
	// Names sort in the order of the bytes, and differ between two writers at one offset.
	part := state.Part{Start: u.Received, Object: fmt.Sprintf("%s/%015d-%s", u.ID, u.Received, rand.Text()[:8])}
	object, err := s.Bucket.Create(ctx, part.Object)
	if err != nil {
		return err
	}
	defer object.Abort()
	if part.Size, err = io.CopyBuffer(io.MultiWriter(object, sum), r, make([]byte, bufferBytes)); err != nil {
		return err
	}
	if err := object.Close(); err != nil {
		return err
	}
	saved, err := sum.(encoding.BinaryMarshaler).MarshalBinary()
	if err != nil {
		return err
	}
	hashState, expires := hex.EncodeToString(saved), s.expiry()
	if err := s.State.AddPart(ctx, u.ID, part, hashState, expires); err != nil {
		return err
	}
	u.Received, u.HashState, u.ExpiresAt = u.Received+part.Size, hashState, expires
	return nil
}

func resume(u *state.Upload) (hash.Hash, error) {
	sum := sha256.New()
	saved, err := hex.DecodeString(u.HashState)
	if len(saved) > 0 {
		err = sum.(encoding.BinaryUnmarshaler).UnmarshalBinary(saved)
	}
	return sum, err
}

// Seal fills in the size and hash of an upload that has all its bytes, and
// removes the parts of writers that died or lost a race.
func (s *Store) Seal(ctx context.Context, u *state.Upload) error {
	sum, err := resume(u)
	if err != nil {
		return err
	}
	u.Size, u.SHA256 = u.Received, hex.EncodeToString(sum.Sum(nil))
	parts, err := s.State.Parts(ctx, u.ID)
	if err != nil {
		return err
	}
	return s.removeExcept(ctx, u.ID, parts)
}

// Location says where an upload's parts are. Joined in the order of their names, they are the file.
func (s *Store) Location(id string) string { return s.Bucket.URL(id) }

// Discard gives up an upload that nothing needs.
func (s *Store) Discard(ctx context.Context, id string) error {
	if err := s.State.DiscardUpload(ctx, id); err != nil {
		return err
	}
	return s.remove(ctx, id)
}

// Sweep removes the uploads that have expired or been discarded.
func (s *Store) Sweep(ctx context.Context) error {
	ids, err := s.State.Unwanted(ctx)
	for _, id := range ids {
		err = errors.Join(err, s.remove(ctx, id))
	}
	return err
}

func (s *Store) remove(ctx context.Context, id string) error {
	err := s.removeExcept(ctx, id, nil)
	if err == nil && s.Bucket.IsLocal() {
		err = os.RemoveAll(s.Location(id))
	}
	if err != nil {
		return err
	}
	return s.State.ForgetUpload(ctx, id)
}

func (s *Store) removeExcept(ctx context.Context, id string, kept []state.Part) error {
	keys, err := s.keys(ctx, id)
	for _, key := range keys {
		if !slices.ContainsFunc(kept, func(p state.Part) bool { return p.Object == key }) {
			err = errors.Join(err, s.Bucket.Delete(ctx, key))
		}
	}
	return err
}

// keys reads a local folder itself, since a listing hides the half-written files that a crash leaves.
func (s *Store) keys(ctx context.Context, id string) (keys []string, err error) {
	if s.Bucket.IsLocal() {
		entries, err := os.ReadDir(s.Location(id))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		for _, entry := range entries {
			keys = append(keys, id+"/"+entry.Name())
		}
		return keys, err
	}
	for object, err := range s.Bucket.List(ctx, id+"/") {
		if err != nil {
			return nil, err
		}
		keys = append(keys, object.Key)
	}
	return keys, nil
}

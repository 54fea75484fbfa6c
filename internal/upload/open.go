package upload

import (
	"context"
	"errors"
	"io"
	"sort"

	"lading/internal/bucket"
	"lading/internal/input"
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/state"
)

// Unnamed stands for the name of a file that has none.
const Unnamed = "upload"

// Open returns a sealed upload as a file that can be read while ctx lasts. progress may be nil.
func (s *Store) Open(ctx context.Context, u *state.Upload, progress func(done, total int64)) (*input.File, error) {
	parts, err := s.State.Parts(ctx, u.ID)
	if err != nil {
		return nil, err
	}
	objects := map[string]bucket.Object{}
	for object, err := range s.Bucket.List(ctx, u.ID+"/") {
		if err != nil {
			return nil, err
		}
		objects[object.Key] = object
	}
	var whole joined
	for _, part := range parts {
		object := objects[part.Object]
		if object.Size != part.Size {
			return nil, report.Damage.Errorf("upload_damaged", "the stored bytes of %s are missing or cut short", report.Quote(u.Name)).
				Try("upload the file again; servers that share a state must keep their uploads in one place too")
		}
		whole = append(whole, piece{part.Start + part.Size, part.Start, s.Bucket.Ranges(ctx, object)})
	}
	c := s.Reading
	c.Progress = progress
	file := input.FromStored(u.Name, u.Size, u.SHA256, whole, c)
	if u.Name != Unnamed {
		file.Path = u.Name
	}
	return file, nil
}

// Examine seals an upload that has all its bytes, and finds its format, unless the options give it.
func (s *Store) Examine(ctx context.Context, u *state.Upload, o reading.Options) error {
	if err := s.Seal(ctx, u); err != nil {
		return err
	}
	file, err := s.Open(ctx, u, nil)
	if err != nil {
		return err
	}
	defer file.Close()
	u.Format, err = file.Format(ctx, o)
	return err
}

type piece struct {
	end, start int64
	bytes      input.Stored
}

// joined reads consecutive pieces as one.
type joined []piece

func (j joined) ReadAt(p []byte, offset int64) (n int, err error) {
	for i := sort.Search(len(j), func(i int) bool { return j[i].end > offset }); n < len(p); i++ {
		if i == len(j) {
			return n, io.EOF
		}
		at := offset + int64(n)
		wanted := int(min(int64(len(p)-n), j[i].end-at))
		read, err := j[i].bytes.ReadAt(p[n:n+wanted], at-j[i].start)
		if n += read; read < wanted {
			return n, err
		}
	}
	return n, nil
}

func (j joined) Close() (err error) {
	for _, p := range j {
		err = errors.Join(err, p.bytes.Close())
	}
	return err
}

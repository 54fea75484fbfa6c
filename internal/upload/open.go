package upload

import (
	"context"
	"errors"
	"io"
	"sort"

	"lading/internal/bucket"
	"lading/internal/input"
	"lading/internal/report"
	"lading/internal/state"
)

// Open returns a sealed upload as a file that can be read while ctx lasts.
func (s *Store) Open(ctx context.Context, u *state.Upload, c input.Config) (*input.File, error) {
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
				Try("upload the file again; if several servers share the state, give them the same --uploads")
		}
		whole = append(whole, piece{part.Start + part.Size, part.Start, s.Bucket.Ranges(ctx, object)})
	}
	return input.FromStored(u.Name, u.Size, u.SHA256, whole, c), nil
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

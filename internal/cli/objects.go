package cli

import (
	"context"
	"errors"
	"io/fs"

	"lading/internal/bucket"
	"lading/internal/input"
	"lading/internal/input/fetch"
	"lading/internal/report"
)

// remoteFiles has the buckets that a command reads, each opened once.
type remoteFiles struct {
	buckets map[bucket.Location]*bucket.Bucket
}

// open returns a URL's bucket, and its key or pattern there.
func (r *remoteFiles) open(ctx context.Context, url string) (*bucket.Bucket, string, error) {
	place, err := bucket.Parse(url, bucket.Options{})
	if err != nil {
		return nil, "", err
	}
	place, key := place.Split()
	if r.buckets == nil {
		r.buckets = map[bucket.Location]*bucket.Bucket{}
	}
	if r.buckets[place] == nil {
		opened, err := place.OpenToRead(ctx)
		if err != nil {
			return nil, "", err
		}
		r.buckets[place] = opened
	}
	return r.buckets[place], key, nil
}

func (r *remoteFiles) close() {
	for _, opened := range r.buckets {
		_ = opened.Close() // it was only read
	}
}

// matchObjects returns the URLs that a pattern matches, each with the pattern's settings.
func (a *app) matchObjects(ctx context.Context, url string) (urls []string, err error) {
	b, pattern, err := a.remote.open(ctx, url)
	if err != nil || !bucket.IsPattern(pattern) {
		return nil, err
	}
	if _, err := b.Stat(ctx, pattern); err == nil { // as with files, a name comes before a pattern
		return nil, nil
	}
	for object, err := range b.Glob(ctx, pattern) {
		if err != nil {
			return nil, err
		}
		urls = append(urls, b.URL(object.Key)+b.Location().Options.Query())
	}
	return urls, nil
}

func (a *app) openObject(ctx context.Context, url string, config input.Config) (*input.File, error) {
	b, key, err := a.remote.open(ctx, url)
	if err != nil {
		return nil, err
	}
	if key == "" {
		return nil, report.Data.Errorf("not_a_file", "this is a bucket, not a file").Try("name a file in it")
	}
	object, err := b.Stat(ctx, key)
	switch {
	case errors.Is(err, fs.ErrNotExist) && b.Location().Scheme == bucket.SFTP:
		return nil, report.Missing.Errorf("file_not_found", "the server has no such file").
			Try("check the path, which starts at the server's root, or after /~/ in the home folder; " +
				"only import takes a folder or a pattern")
	case errors.Is(err, fs.ErrNotExist) && isPattern(key):
		return nil, report.Missing.Errorf("file_not_found", "no object has this name").
			Try("check the spelling; import takes a pattern too, which must match at least one object")
	case errors.Is(err, fs.ErrNotExist):
		return nil, report.Missing.Errorf("file_not_found", "there is no such object").
			Try("check the bucket and the path")
	case err != nil:
		return nil, err
	}
	if err := b.LetSettle(ctx, object); err != nil {
		return nil, err
	}
	return fetch.Object(ctx, b, object, config)
}

// Package fetch opens inputs that are kept elsewhere: in an object store, on an SFTP server
// or behind a URL. It stands apart from input so that the readers need no cloud's library.
package fetch

import (
	"context"
	"io"
	"net/http"
	"strings"

	"lading/internal/bucket"
	"lading/internal/input"
	"lading/internal/report"
)

// Object returns a File that reads one version of an object, which came
// from the bucket's Stat or a listing. Nothing is copied to disk: each pass
// streams the object, and fails with the code "file_changed" if that version is
// gone. The bucket must stay open, and ctx live, for as long as the File is read.
func Object(ctx context.Context, b *bucket.Bucket, object bucket.Object, c input.Config) (*input.File, error) {
	if b.IsLocal() {
		return input.OpenAsListed(b.URL(object.Key), object.Size, object.ModTime, c)
	}
	return input.FromVersion(b.URL(object.Key), object.Size, b.Ranges(ctx, object), c), nil
}

// URL copies what an http or https URL gives to a spool. The File's name
// has no password and no query.
func URL(ctx context.Context, url string, header http.Header, c input.Config) (*input.File, error) {
	body := &watchedReader{Reader: bucket.Fetch(ctx, url, header)}
	f, err := input.Spool(ctx, bucket.Redact(url), body, c)
	if report.HasCode(err, "spool_failed") && body.failure != nil {
		return nil, body.failure
	}
	if err == nil {
		address, _, _ := strings.Cut(url, "#")
		_, query, _ := strings.Cut(address, "?")
		f.Path = input.WebPath(f.Name, query)
	}
	return f, err
}

// watchedReader tells a failure of its source from one of the copy's destination.
type watchedReader struct {
	io.Reader
	failure error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != io.EOF {
		r.failure = err
	}
	return n, err
}

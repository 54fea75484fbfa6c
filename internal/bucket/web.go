package bucket

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"maps"
	"net/http"
	"strings"
)

// IsWebURL reports whether a location is for Fetch.
func IsWebURL(location string) bool {
	return strings.HasPrefix(location, "https://") || strings.HasPrefix(location, "http://")
}

// Fetch streams what an http or https URL gives, until ctx ends. A stream that
// is cut carries on from where it was, and fails with CodeChanged if the
// content is no longer the same. The header, which may be nil, goes only to the URL's own server.
func Fetch(ctx context.Context, url string, header http.Header) io.Reader {
	d := &download{url: url, header: header, seen: sha256.New()}
	return io.TeeReader(&reader{ctx: ctx, scheme: "https", where: Redact(url), end: unknownEnd, connect: d.connect}, d.seen)
}

// webStatus is an answer other than the content.
type webStatus int

func (s webStatus) Error() string { return http.StatusText(int(s)) }

type download struct {
	url    string
	header http.Header
	// strayed says that the request under way has been redirected to another server.
	strayed bool
	// etag is the first answer's, if it is strong. seen is the hash of the bytes read so far.
	etag string
	seen hash.Hash
}

func (d *download) connect(ctx context.Context, offset int64) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.url, nil)
	if err != nil {
		return nil, errors.New("the URL is malformed")
	}
	maps.Copy(request.Header, d.header)
	request.Header.Set("Accept-Encoding", "identity")
	ranged := offset > 0 && d.etag != ""
	if ranged {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
		request.Header.Set("If-Range", d.etag)
	}
	d.strayed = false
	response, err := (&http.Client{CheckRedirect: d.follow}).Do(request)
	if err != nil {
		return nil, err
	}
	switch etag := response.Header.Get("ETag"); {
	case ranged && response.StatusCode == http.StatusPartialContent:
		if etag != d.etag || !strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", offset)) {
			err = errChanged
		}
	case response.StatusCode != http.StatusOK:
		err = webStatus(response.StatusCode)
		if d.strayed && len(d.header) > 0 {
			err = errors.Join(err, errStrayed)
		}
	case offset > 0:
		err = d.skipSeen(response.Body, offset)
		fallthrough
	default:
		if d.etag = ""; err == nil && strings.HasPrefix(etag, `"`) {
			d.etag = etag
		}
	}
	if err != nil {
		response.Body.Close()
		return nil, err
	}
	return response.Body, nil
}

// skipSeen reads past the bytes that were delivered, and fails unless they are the same.
func (d *download) skipSeen(body io.Reader, length int64) error {
	again := sha256.New()
	if _, err := io.Copy(again, io.LimitReader(body, length)); err != nil {
		return err
	}
	if !bytes.Equal(again.Sum(nil), d.seen.Sum(nil)) {
		return errChanged
	}
	return nil
}

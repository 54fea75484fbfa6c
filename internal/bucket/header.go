package bucket

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// KeepsSecrets reports whether headers for a web URL stay between this machine and its server:
// it is https, or the server is this machine.
func KeepsSecrets(location string) bool {
	u, err := url.Parse(location)
	return err == nil && (u.Scheme == "https" || u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}

// IsOwnHeader reports whether Fetch sets a header itself.
func IsOwnHeader(name string) bool {
	switch http.CanonicalHeaderKey(name) {
	case "Host", "Range", "If-Range", "Accept-Encoding", "Content-Length", "Transfer-Encoding":
		return true
	}
	return false
}

var errStrayed = errors.New("the headers were not sent on to this server")

// follow keeps the user's headers from a redirect to another scheme, host or port, and from all after it.
func (d *download) follow(next *http.Request, earlier []*http.Request) error {
	const most = 10
	if len(earlier) >= most {
		return errors.New("it redirects too many times")
	}
	if d.header.Get("Referer") == "" {
		next.Header.Del("Referer") // which would have the URL's query
	}
	if d.strayed = d.strayed || origin(next.URL) != origin(earlier[0].URL); d.strayed {
		for name := range d.header {
			next.Header.Del(name)
		}
	}
	return nil
}

func origin(u *url.URL) [3]string {
	port := u.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[u.Scheme]
	}
	return [3]string{u.Scheme, strings.ToLower(u.Hostname()), port}
}

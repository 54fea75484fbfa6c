package bucket

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func TestHeadersGoOnlyToTheirOwnServer(t *testing.T) {
	t.Parallel()
	// Each server redirects to the first of the hops that are left, and the last says what it was sent.
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch hops := r.URL.Query()["to"]; {
		case len(hops) > 0:
			http.Redirect(w, r, hops[0]+"?"+url.Values{"to": hops[1:]}.Encode(), http.StatusFound)
		case r.URL.Path == "/locked":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			_, _ = io.WriteString(w, strings.Join(r.Header["X-Key"], "+")+r.Header.Get("Authorization")+r.Referer())
		}
	})
	own, other := httptest.NewServer(handler), httptest.NewServer(handler)
	t.Cleanup(own.Close)
	t.Cleanup(other.Close)
	header := http.Header{"X-Key": {"a", "b"}, "Authorization": {"c"}}
	fetch := func(hops ...string) (string, error) {
		got, err := io.ReadAll(Fetch(t.Context(), own.URL+"?"+url.Values{"to": hops}.Encode(), header))
		return string(got), err
	}
	for want, routes := range map[string][][]string{
		"a+bc": {nil, {own.URL + "/moved"}},
		"":     {{other.URL}, {other.URL, own.URL}},
	} {
		for _, hops := range routes {
			if got, err := fetch(hops...); got != want || err != nil {
				t.Errorf("by way of %q the server got %q (%v), want %q", hops, got, err, want)
			}
		}
	}
	if _, err := fetch(other.URL + "/locked"); err == nil || !strings.Contains(err.Error(), "is sent to no other") {
		t.Errorf("a refusal after a redirect says: %v", err)
	}
}

func TestOrigins(t *testing.T) {
	t.Parallel()
	for other, same := range map[string]bool{
		"https://Example.com:443/b": true, "http://example.com/a": false, "http://example.com:443/a": false,
		"https://example.com:8443/a": false, "https://cdn.example.com/a": false,
	} {
		if (origin(sure(url.Parse(other))) == origin(sure(url.Parse("https://example.com/a")))) != same {
			t.Errorf("%s is judged wrongly", other)
		}
	}
	for location, want := range map[string]bool{
		"https://example.com/a": true, "http://127.0.0.1:1/a": true, "http://[::1]/a": true, "http://localhost/a": true,
		"http://example.com/a": false, "http://localhost.example.com/a": false, "http://localhost@example.com/a": false,
	} {
		if KeepsSecrets(location) != want {
			t.Errorf("%s is judged wrongly", location)
		}
	}
}

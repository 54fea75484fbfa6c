package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lading/internal/api/apitest"
	"lading/internal/state"
	tt "lading/internal/target/targettest"
)

// roleFor states the rule afresh, so that a new route cannot just declare itself open.
func roleFor(method, path string) string {
	switch {
	case path == "/session":
		return "none"
	case method == "DELETE" && (path == "/tables/{name}" || path == "/connections/{id}"):
		return "admin"
	case strings.HasPrefix(path, "/uploads/"), method != "GET" && path != "/query" && path != "/files/{id}/preview":
		return "write"
	}
	return "read"
}

func TestEveryRouteChecksEveryRole(t *testing.T) {
	s := serve(t)
	s.Get("/session").Is(200, "signInRequired=false", "role=admin")
	roles := []string{"none", "read", "write", "admin"}
	tokens := map[string]string{"none": s.token("gone", state.Admin)}
	s.As(tokens["none"]).Get("/tables").Is(200)
	s.Must(s.config.State.RevokeToken(t.Context(), "gone"))
	s.Get("/tables").Is(401, "code=Unauthenticated")
	for _, role := range roles[1:] {
		tokens[role] = s.token(role, state.Role(role))
	}

	var document struct{ Paths map[string]map[string]any }
	s.Must(json.Unmarshal([]byte(s.Get("//openapi.json").Is(200).Body), &document))
	routes := [][2]string{{"GET", "//metrics"}, {"POST", "/uploads/"}, {"HEAD", "/uploads/x"}, {"PATCH", "/uploads/x"}, {"DELETE", "/uploads/x"}}
	for path, methods := range document.Paths {
		for method := range methods {
			routes = append(routes, [2]string{strings.ToUpper(method), strings.TrimPrefix(path, "/api/v1")})
		}
	}
	if len(routes) < 40 {
		t.Fatalf("only %d routes were found", len(routes))
	}
	for _, route := range routes {
		needed, path := slices.Index(roles, roleFor(route[0], route[1])), strings.NewReplacer("{id}", "x", "{name}", "x").Replace(route[1])
		for rank, role := range roles {
			status := s.As(tokens[role]).Call(route[0], path, "").Status
			refusal := map[bool]int{true: 401, false: 403}[role == "none"]
			if rank < needed && status != refusal || rank >= needed && (status == 401 || status == 403 || status >= 500) {
				t.Errorf("%s %s with the role %s: status %d", route[0], route[1], role, status)
			}
		}
	}
	s.Get("//healthz").Is(200)
	s.Get("//").Is(200, "page=true")

	stored := s.log.String()
	files, _ := filepath.Glob(filepath.Join(s.home.Dir(), "state.db*"))
	for _, file := range files {
		content, _ := os.ReadFile(file)
		stored += string(content)
	}
	for role, token := range tokens {
		if strings.Contains(stored, token) || len(files) == 0 {
			t.Errorf("the token of %s is in the log or the state (%s)", role, files)
		}
	}
}

func TestCookies(t *testing.T) {
	s := serve(t)
	signIn := func(token string) (*apitest.Client, string) {
		reply := s.Call("POST", "/session", fmt.Sprintf(`{"token": %q}`, token)).Is(200, "role=write", "name=browser")
		cookie, err := http.ParseSetCookie(reply.Header.Get("Set-Cookie"))
		if err != nil || !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || strings.Contains(cookie.Value, token) {
			t.Fatalf("the cookie is %v (%v)", cookie, err)
		}
		return s.With("Cookie", cookie.Name+"="+cookie.Value), reply.At("csrfToken")
	}
	token := s.token("browser", state.Write)
	s.Get("/session").Is(200, "signInRequired=true", "signedIn=false")
	s.Call("POST", "/session", `{"token": "wrong"}`).Is(401)
	first, csrf := signIn(token)
	second, _ := signIn(token)
	first.Get("/session").Is(200, "csrfToken="+csrf)
	first.Upload("a.csv", "n\n1\n").Is(403, "code=CsrfFailed")
	second.With("X-CSRF-Token", csrf).Upload("a.csv", "n\n1\n").Is(403, "code=CsrfFailed")
	first.With("X-CSRF-Token", csrf).Upload("a.csv", "n\n1\n", "table=a").Is(201)
	first.Get("/tables/a/history").Is(200, "history.0.actor=browser")
	first.Call("DELETE", "/session", "").Is(204)
	first.Get("/tables").Is(401)
	second.Get("/tables").Is(200)
	s.Must(s.config.State.RevokeToken(t.Context(), "browser"))
	second.Get("/tables").Is(401)
}

func TestOtherSitesAreKeptOut(t *testing.T) {
	const friend, stranger = "https://app.example.com", "https://other.example.com"
	s := serve(t, func(c *Config) { c.AllowOrigins = []string{friend} })
	s.With("Host", "other.example.com").Get("/tables").Is(403, "code=ForbiddenHost")
	s.With("Host", "localhost:8420").Get("/tables").Is(200)
	s.With("Origin", s.URL).Get("/tables").Is(200)
	s.With("Origin", stranger).Upload("a.csv", "n\n1\n").Is(403, "code=ForbiddenOrigin")
	s.With("Origin", "null").SQL("SELECT 1").Is(403, "code=ForbiddenOrigin")
	s.With("Sec-Fetch-Site", "cross-site").Get("/query/download?sql=SELECT+1").Is(403, "code=ForbiddenOrigin")
	s.With("Origin", stranger, "Access-Control-Request-Method", "PUT").Call("OPTIONS", "/files/x/schema", "").Is(403)
	for _, reply := range []apitest.Reply{
		s.With("Origin", friend, "Access-Control-Request-Method", "PUT").Call("OPTIONS", "/files/x/schema", "").Is(204),
		s.With("Origin", friend, "Sec-Fetch-Site", "cross-site").Get("/tables").Is(200),
	} {
		if got := reply.Header.Get("Access-Control-Allow-Origin"); got != friend {
			t.Errorf("%s allows the origin %q", reply.Request, got)
		}
	}
}

func TestAServerWhoseStateGoesAwayLetsNobodyIn(t *testing.T) {
	t.Parallel()
	t.Run("with a token", func(t *testing.T) {
		s := serve(t)
		s.mayLogErrors = true
		admin := s.As(s.token("ops", state.Admin))
		admin.Upload("a.csv", "n\n1\n", "table=a").Is(201)
		s.Must(os.Remove(s.home.State()))
		s.Call("DELETE", "/tables/a", "").Is(401)
		admin.Call("DELETE", "/tables/a", "").Is(503, "code=Unavailable") // its revoking could not be seen
		s.Get("//healthz").Is(503)
	})
	t.Run("before the first token", func(t *testing.T) {
		s := serve(t)
		s.mayLogErrors = true
		s.Get("/tables").Is(200)
		for _, file := range tt.Must(filepath.Glob(s.home.State() + "*")) {
			s.Must(os.Remove(file))
		}
		other := tt.Must(state.Open(t.Context(), state.Config{Home: s.home}))
		defer other.Close()
		_, _, err := other.CreateToken(t.Context(), "ops", state.Admin, 0)
		s.Must(err)
		s.Get("/tables").Is(503, "code=Unavailable")
	})
}

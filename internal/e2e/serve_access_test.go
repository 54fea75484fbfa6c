package e2e

import (
	"bufio"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lading/internal/target/snowflake/snowtest"
)

func (u *user) token(name string, flags ...string) string {
	u.t.Helper()
	return strings.TrimSpace(u.run(append([]string{"token", "create", name}, flags...)...))
}

func (s *served) as(token string) *served { return s.with("Authorization", "Bearer "+token) }

// servedRole states the rule afresh, so that a new route cannot just declare itself open.
func servedRole(method, path string) string {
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

func TestServeChecksEveryRouteForEveryRole(t *testing.T) {
	u := newUser(t)
	s := u.serve()
	s.get("/session").is(200, "signInRequired=false", "role=admin")
	roles := []string{"none", "read", "write", "admin"}
	tokens := map[string]string{"none": u.token("gone", "--role", "admin")}
	s.as(tokens["none"]).get("/tables").is(200)
	u.run("token", "revoke", "gone")
	s.get("/tables").is(401, "code=Unauthenticated")
	for _, role := range roles[1:] {
		tokens[role] = u.token(role, "--role", role)
	}

	var document struct{ Paths map[string]map[string]any }
	s.must(json.Unmarshal([]byte(s.get("//openapi.json").is(200).body), &document))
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
		needed, path := slices.Index(roles, servedRole(route[0], route[1])), strings.NewReplacer("{id}", "x", "{name}", "x").Replace(route[1])
		for rank, role := range roles {
			status := s.as(tokens[role]).call(route[0], path, "").status
			refusal := map[bool]int{true: 401, false: 403}[role == "none"]
			if rank < needed && status != refusal || rank >= needed && (status == 401 || status == 403 || status >= 500) {
				t.Errorf("%s %s with the role %s: status %d", route[0], route[1], role, status)
			}
		}
	}
	s.get("//healthz").is(200)
	s.get("//").is(200)

	t.Run("cookies", func(t *testing.T) { servedCookies(s.in(t), &user{t: t, home: u.home, folder: u.folder}) })
	stored := s.logged() + u.run("token", "list") + u.run("token", "list", "--json")
	files, _ := filepath.Glob(filepath.Join(u.home, "state.db*"))
	for _, file := range files {
		content, _ := os.ReadFile(file)
		stored += string(content)
	}
	for role, token := range tokens {
		if strings.Contains(stored, token) || len(files) == 0 {
			t.Errorf("the token of %s is in the log, the list or the state (%s)", role, files)
		}
	}
}

func servedCookies(s *served, u *user) {
	signIn := func(token string) (*served, string) {
		reply := s.call("POST", "/session", fmt.Sprintf(`{"token": %q}`, token)).is(200, "role=write", "name=browser")
		cookie, err := http.ParseSetCookie(reply.header.Get("Set-Cookie"))
		if err != nil || !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || strings.Contains(cookie.Value, token) {
			s.t.Fatalf("the cookie is %v (%v)", cookie, err)
		}
		return s.with("Cookie", cookie.Name+"="+cookie.Value), reply.at("csrfToken")
	}
	s.get("/session").is(200, "signInRequired=true", "signedIn=false")
	s.call("POST", "/session", `{"token": "wrong"}`).is(401)
	token := u.token("browser")
	first, csrf := signIn(token)
	second, _ := signIn(token)
	first.get("/session").is(200, "csrfToken="+csrf)
	first.upload("a.csv", "n\n1\n").is(403, "code=CsrfFailed")
	second.with("X-CSRF-Token", csrf).upload("a.csv", "n\n1\n").is(403, "code=CsrfFailed")
	first.with("X-CSRF-Token", csrf).upload("a.csv", "n\n1\n", "table=a").is(201)
	first.get("/tables/a/history").is(200, "history.0.actor=browser")
	first.call("DELETE", "/session", "").is(204)
	first.get("/tables").is(401)
	second.get("/tables").is(200)
	u.run("token", "revoke", "browser")
	second.get("/tables").is(401)
}

func TestServeKeepsOtherSitesOut(t *testing.T) {
	const friend, stranger = "https://app.example.com", "https://other.example.com"
	u := newUser(t)
	s := u.serve("--allow-origin", friend)
	s.with("Host", "other.example.com").get("/tables").is(403, "code=ForbiddenHost")
	s.with("Host", "localhost:8420").get("/tables").is(200)
	s.with("Origin", s.url).get("/tables").is(200)
	s.with("Origin", stranger).upload("a.csv", "n\n1\n").is(403, "code=ForbiddenOrigin")
	s.with("Origin", "null").sql("SELECT 1").is(403, "code=ForbiddenOrigin")
	s.with("Sec-Fetch-Site", "cross-site").get("/query/download?sql=SELECT+1").is(403, "code=ForbiddenOrigin")
	s.with("Origin", stranger, "Access-Control-Request-Method", "PUT").call("OPTIONS", "/files/x/schema", "").is(403)
	for _, reply := range []servedReply{
		s.with("Origin", friend, "Access-Control-Request-Method", "PUT").call("OPTIONS", "/files/x/schema", "").is(204),
		s.with("Origin", friend, "Sec-Fetch-Site", "cross-site").get("/tables").is(200),
	} {
		if got := reply.header.Get("Access-Control-Allow-Origin"); got != friend {
			t.Errorf("%s allows the origin %q", reply.request, got)
		}
	}
	// The port is not one, so that nothing listens even if the check fails.
	if r := u.try("serve", "--listen", "0.0.0.0:99999"); r.status != 1 || !strings.Contains(r.stderr, "token create") {
		t.Errorf("serving the network without tokens: %+v", r)
	}
}

func TestServeLimitsUploads(t *testing.T) {
	u := newUser(t)
	usual, generous := u.token("usual"), u.token("generous", "--max-upload-size", "2KB")
	s := u.serve("-c", u.write("cfg.yaml", "server: {max_upload_size: 1KB, upload_lifetime: 3s}\n")).as(usual)
	exactly := strings.Repeat("1\n", 500)
	s.get("/files/formats").is(200, "maxFileSize=1000")
	if detail := s.upload("a.csv", exactly+"1").is(413, "code=FileTooLarge", "limit=1000").at("detail"); !strings.Contains(detail, "1000 bytes") {
		t.Errorf("the refusal says %q", detail)
	}
	s.tusCreate("a.csv", 1001).is(413, "code=FileTooLarge", "limit=1000")
	s.as(generous).tusCreate("a.csv", 2001).is(413, "limit=2000")

	connection, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
	s.must(err)
	defer connection.Close()
	fmt.Fprintf(connection, "POST /api/v1/files/upload HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n"+
		"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: 6000000000\r\n\r\n", usual)
	if line, err := bufio.NewReader(connection).ReadString('\n'); !strings.Contains(line, "413") {
		t.Errorf("before any of the body was sent: %q, %v", line, err)
	}

	kept := s.as(generous).upload("kept.csv", exactly+exactly, "table=kept").is(201).at("id")
	unfinished := s.tusCreate("b.csv", 1000).createdID()
	s.tusPatch(unfinished, 0, "n\n").is(204)
	waiting := s.file("a.csv", exactly)
	s.until("only the imported file is left", func() bool {
		left, _ := os.ReadDir(filepath.Join(u.home, "uploads"))
		return len(left) == 1
	})
	s.get(waiting).is(404)
	s.get("/files/" + unfinished).is(404)
	s.get("/files/" + kept + "/content").is(200)
}

func TestServeOverTLS(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	u := newUser(t)
	token := u.token("ops")
	s := u.serve("--tls-cert", u.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))),
		"--tls-key", u.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))))
	s.client = lender.Client()
	s.as(token).upload("a.csv", "n\n1\n", "table=a").is(201)
	cookie := s.call("POST", "/session", fmt.Sprintf(`{"token": %q}`, token)).is(200).header.Get("Set-Cookie")
	if !strings.HasPrefix(s.url, "https://") || !strings.Contains(cookie, "Secure") {
		t.Errorf("%s set the cookie %s", s.url, cookie)
	}
}

func TestServeLoadsIntoASQLWarehouse(t *testing.T) {
	u := newUser(t)
	for name, value := range snowtest.Start(t).Env() {
		u.env = append(u.env, name+"="+value)
	}
	s := u.serve("-c", u.write("cfg.yaml", "load: {target: snowflake, warehouse: LOADING, database: RAW, schema: BILLING}\n"))
	s.get("/session").is(200, "target=snowflake", "can.query=false", "can.undo=false")
	connection := "/connections/" + s.upload("a.csv", "n\n1\n2\n", "table=a", "target=snowflake").is(201, "receipt.rowsLoaded=2").at("job.connectionId")
	s.form(connection+"/file"+servedWait, "b.csv", "n\n3\n").is(200, "receipt.tableRows=1")
	s.get("/tables/a").is(200, "rows=1", "connection.originalFilename=b.csv")
	for _, reply := range []servedReply{
		s.sql("FROM a"), s.get("/tables/a/rows"), s.get("/tables/a/download"), s.call("POST", "/tables/a/undo", ""), s.call("DELETE", "/tables/a", ""),
		s.call("POST", "/tables/a/alter", `{"columnTypes": {"n": "string"}}`),
	} {
		reply.is(501, "code=Unsupported")
	}
}

func TestServeRunsDropFolders(t *testing.T) {
	u := newUser(t)
	if err := os.Mkdir(filepath.Join(u.folder, "in"), 0o755); err != nil {
		t.Fatal(err)
	}
	u.write("in/bad.csv", "%PDF-1.7\n\x00")
	u.write("in/good.csv", "n\n1\n2\n")
	s := u.serve("-c", u.write("cfg.yaml", "watch:\n  - {from: in, table: dropped, interval: 1s, settle: 1s}\n"))
	s.until("both files are settled", func() bool { return s.get("/watches").at("watches.0.files.*.status") == `["failed","loaded"]` })
	if reason := s.get("/watches").is(200, "watches.0.files.1.rows=2").at("watches.0.files.0.reason"); !strings.Contains(reason, "PDF") {
		t.Errorf("the reason is %q", reason)
	}
	s.sql("FROM dropped").is(200, "rows=[[1],[2]]")
}

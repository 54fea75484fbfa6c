package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lading/internal/api/apitest"
	"lading/internal/target/snowflake/snowtest"
)

func (u *user) token(name string, flags ...string) string {
	u.t.Helper()
	return strings.TrimSpace(u.run(append([]string{"token", "create", name}, flags...)...))
}

func TestServeSharesItsHomeWithTheCommands(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	s := u.serve()
	s.Get("//").Is(200)
	connection := "/connections/" + s.Upload("a.csv", "n\n1\n", "table=t").Is(201).At("job.connectionId")
	u.run("import", u.write("more.csv", "n\n2\n"), "--table", "t")
	s.SQL("FROM t").Is(200, "rows=[[1],[2]]")
	u.run("drop", "t", "--yes")
	s.Get(connection).Is(200, "status=archived")

	token := u.token("ops", "--role", "read")
	s.Get("/tables").Is(401)
	s.As(token).Get("/session").Is(200, "name=ops", "role=read")
	u.run("token", "revoke", "ops")
	s.As(token).Get("/tables").Is(401)
	if shown := s.logged() + u.run("token", "list") + u.run("token", "list", "--json"); strings.Contains(shown, token) {
		t.Errorf("the token is in the log or the list:\n%s", shown)
	}
}

func TestServeTakesItsSettings(t *testing.T) {
	t.Parallel()
	const friend = "https://app.example.com"
	u := newUser(t)
	// The port is not one, so that nothing listens even if the check fails.
	if r := u.try("serve", "--listen", "0.0.0.0:99999"); r.status != 1 || !strings.Contains(r.stderr, "token create") {
		t.Errorf("serving the network without tokens: %+v", r)
	}
	usual, generous := u.token("usual"), u.token("generous", "--max-upload-size", "20MB")
	config := u.write("cfg.yaml", "server: {max_upload_size: 1KB, upload_lifetime: 3s}\n")
	s := u.serve("-c", config, "--allow-origin", friend).As(usual)
	s.With("Origin", friend).Get("/files/formats").Is(200, "maxFileSize=1000")
	s = s.As(generous)
	s.Get("/files/formats").Is(200, "maxFileSize=20000000")
	imported := "/files/" + s.Upload("over.csv", rowsCSV(0, 100, "1"), "table=over").Is(201).At("id")
	waiting := s.File("waiting.csv", "n\n1\n")
	s.Until("the upload has expired", func() bool { return s.Get(waiting).Status == 404 })
	s.Get(imported + "/preview").Is(200)

	// A large upload could outlast that server's lifetime for it.
	s = newUser(t).serve("--exact-preview-size", "1MB").Client
	s.Get(s.File("large.csv", rowsCSV(0, 400_000, "1"))+"/preview").Is(200, "totalRowsEstimated=true")
}

func TestServeRefusesToStartOnceItsTokensAreLost(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(string) error{
		"deleted": os.Remove, "emptied": func(path string) error { return os.Truncate(path, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			old := u.token("ops")
			if err := lose(filepath.Join(u.home, "state.db")); err != nil {
				t.Fatal(err)
			}
			u.findsTokensLost()
			afresh := u.try("token", "create", "new")
			if afresh.status != 0 || !strings.Contains(afresh.stderr, "afresh") {
				t.Fatalf("starting afresh gave %+v", afresh)
			}
			s := u.serve()
			s.Get("/tables").Is(401)
			s.As(old).Get("/tables").Is(401)
			s.As(strings.TrimSpace(afresh.stdout)).Get("/tables").Is(200)
		})
	}
}

func (u *user) findsTokensLost() {
	u.t.Helper()
	// The port is not one, so a server that got as far as listening would end too, but with another message.
	for _, args := range [][]string{{"token", "list"}, {"token", "revoke", "ops"}, {"serve", "--listen", "127.0.0.1:99999"}} {
		r := u.try(args...)
		if r.status != 1 || !strings.Contains(r.stderr, "state.db") || !strings.Contains(r.stderr, "restore") ||
			!strings.Contains(r.stderr, "token create") {
			u.t.Errorf("%q gave %+v", args, r)
		}
	}
}

func TestServeOverTLS(t *testing.T) {
	t.Parallel()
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
	s.HTTP = lender.Client()
	s.As(token).Upload("a.csv", "n\n1\n", "table=a").Is(201)
	cookie := s.Call("POST", "/session", fmt.Sprintf(`{"token": %q}`, token)).Is(200).Header.Get("Set-Cookie")
	if !strings.HasPrefix(s.URL, "https://") || !strings.Contains(cookie, "Secure") {
		t.Errorf("%s set the cookie %s", s.URL, cookie)
	}
}

func TestServeLoadsIntoASQLWarehouse(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for name, value := range snowtest.Start(t).Env() {
		u.env = append(u.env, name+"="+value)
	}
	s := u.serve("-c", u.write("cfg.yaml", "load: {target: snowflake, warehouse: LOADING, database: RAW, schema: BILLING}\n"))
	s.Get("/session").Is(200, "target=snowflake", "can.query=false", "can.undo=false")
	connection := "/connections/" + s.Upload("a.csv", "n\n1\n2\n", "table=a", "target=snowflake").Is(201, "receipt.rowsLoaded=2").At("job.connectionId")
	s.Form(connection+"/file"+apitest.Wait, "b.csv", "n\n3\n").Is(200, "receipt.tableRows=1")
	s.Get("/tables/a").Is(200, "rows=1", "connection.originalFilename=b.csv")
	for _, reply := range []apitest.Reply{
		s.SQL("FROM a"), s.Get("/tables/a/rows"), s.Get("/tables/a/download"), s.Call("POST", "/tables/a/undo", ""), s.Call("DELETE", "/tables/a", ""),
		s.Call("POST", "/tables/a/alter", `{"columnTypes": {"n": "string"}}`),
	} {
		reply.Is(501, "code=Unsupported")
	}
}

func TestServeRunsDropFolders(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	if err := os.Mkdir(filepath.Join(u.folder, "in"), 0o755); err != nil {
		t.Fatal(err)
	}
	u.write("in/bad.csv", "%PDF-1.7\n\x00")
	u.write("in/good.csv", "n\n1\n2\n")
	s := u.serve("-c", u.write("cfg.yaml", "watch:\n  - {from: in, table: dropped, interval: 1s, settle: 1s}\n"))
	s.Until("both files are settled", func() bool { return s.Get("/watches").At("watches.0.files.*.status") == `["failed","loaded"]` })
	if reason := s.Get("/watches").Is(200, "watches.0.files.1.rows=2").At("watches.0.files.0.reason"); !strings.Contains(reason, "PDF") {
		t.Errorf("the reason is %q", reason)
	}
	s.SQL("FROM dropped").Is(200, "rows=[[1],[2]]")
}

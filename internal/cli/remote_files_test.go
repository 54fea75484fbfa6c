//go:build unix

package cli

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"lading/internal/testenv"
)

// newRemoteUser has no keys, agent or secrets but those that the test gives.
func newRemoteUser(t *testing.T) *shellUser {
	u := &shellUser{t: t, folder: t.TempDir()}
	u.env = []string{
		"HOME=" + u.folder, "LADING_HOME=home", "LADING_CONFIG=", "SSH_AUTH_SOCK=", "LADING_SFTP_KEY=",
		"LADING_SFTP_KNOWN_HOSTS=", "LADING_SFTP_PASSWORD=", "LADING_SFTP_PASSPHRASE=",
	}
	return u
}

// says requires words in what a line prints, which ends with its exit status, and no secret.
func (u *shellUser) says(line string, words ...string) {
	u.t.Helper()
	printed, _ := u.shell(line + `; echo "status $?"`)
	flat := strings.Join(strings.Fields(printed), " ")
	for _, word := range words {
		if !strings.Contains(flat, word) {
			u.t.Errorf("%s does not say %q:\n%s", line, word, printed)
		}
	}
	if strings.Contains(printed, "s3cret") {
		u.t.Errorf("%s shows a secret:\n%s", line, printed)
	}
}

func TestFilesOverSFTP(t *testing.T) {
	t.Parallel()
	server, u := testenv.StartSSH(t), newRemoteUser(t)
	there := &shellUser{t: t, folder: server.Home}
	drop := func(name, text string) {
		there.write(name, text)
		if err := os.Chtimes(filepath.Join(server.Home, name), time.Time{}, time.Unix(1e9, 0)); err != nil {
			t.Fatal(err)
		}
	}
	drop("in/a 1.csv", "id\n1\n")
	drop("in/b.csv", "id\n2\n")
	drop("in/c.csv.filepart", "id\n")
	home := fmt.Sprintf("sftp://%s@127.0.0.1:%d/~", server.User, server.Port)

	u.says("lading preview "+home+"/in/b.csv", "not a known host", "status 1")
	u.must("mkdir .ssh && cp " + server.KnownHosts + " .ssh/")
	u.says("lading preview "+home+"/in/b.csv", "no key and no password", "status 1")
	locked := server.NewKey(t, "locked", "-N", "s3cret", "-a", "1")
	u.says("LADING_SFTP_KEY="+locked+" LADING_SFTP_PASSPHRASE=s3cret lading preview "+home+"/in/b.csv", "status 0")
	u.says("P=s3cret lading convert '"+home+"/in/b.csv?passphrase_env=P&key="+locked+"' b.jsonl && cat b.jsonl",
		`{"id":2}`)
	u.must("cp " + server.Key + " .ssh/id_ed25519")
	u.says("lading import '"+home+"/in/*.csv' --table t", "2 loaded", "status 0")
	u.says("lading import "+home+"/in --table t", "2 skipped", "status 0")
	u.says("lading import "+home+"/in/none.csv", "no such file", "status 1")
	for _, command := range []string{"import --json", "watch --once", "preview b.jsonl", "convert b.jsonl"} {
		u.says("lading " + command + " sftp://ann:s3cret/s3cret@127.0.0.1/in/b.csv")
	}

	u.write("c.yaml", "watch: [{from: '"+server.URL(server.Home+"/in")+"', table: w, settle: 1ms}]")
	u.says("lading watch -c c.yaml --once", "2 loaded", "status 0")
	drop("in/deep/d.csv", "id\n4\n")
	u.says("lading watch -c c.yaml --once && lading query 'SELECT sum(id) AS n FROM w' --json", `{"n":7}`)
	u.says("lading watch --once "+home+"/nowhere", "does not exist", "status 1")
}

func TestHeaders(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer s3cret" || r.Header.Get("X-Team") != "a,$b" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, "id\n1\n")
	}))
	defer server.Close()
	u, url := newRemoteUser(t), " "+server.URL+"/a.csv "
	u.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	u.env = append(u.env, "SSL_CERT_FILE=ca.pem", "TOKEN=s3cret", "UNSET=")
	const headers = `--header 'Authorization: Bearer ${TOKEN}' --header 'x-team:a,$b'`
	if runtime.GOOS == "linux" { // elsewhere the system alone says which certificates to trust
		u.says("lading import --json"+url+headers+" && ! grep -r s3cret home", `"rows_loaded":1`, "status 0")
		u.says("lading convert"+url+"a.csv "+headers, "status 0")
		u.says("lading preview"+url+"--header 'Authorization: s3cret'", "401", "--header", "status 1")
	}
	for line, words := range map[string]string{
		"preview" + url + "--header Authorization: Bearer s3cret": "in quotes",
		"import" + url + "--header 'Bearer s3cret: x'":            "NAME: VALUE",
		"import" + url + "--header 'A: s3cret\nB: c'":             "line break",
		"import" + url + "--header 'A: s3cret${UNSET}'":           "UNSET",
		"import" + url + "--header 'range: s3cret'":               "sets itself",
		"import a.csv --header 'A: s3cret'":                       "applies only",
		"watch . --once --header 'A: s3cret'":                     "applies only",
	} {
		u.says("lading "+line, words, "status 2")
	}
}

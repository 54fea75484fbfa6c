package bucket

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"lading/internal/report"
	"lading/internal/sshlogin"
	"lading/internal/testenv"
)

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func save(path string, content []byte) string {
	sure(0, os.MkdirAll(filepath.Dir(path), 0o700))
	sure(0, os.WriteFile(path, content, 0o600))
	return path
}

func codeOf(err error) string {
	if err == nil {
		return ""
	}
	return report.From(err).Code
}

// openAs opens a path with a login that owes nothing to the environment.
func openAs(t *testing.T, login sshlogin.Login, path string) *Bucket {
	b := &Bucket{store: newSFTPStore(login), place: Location{Scheme: SFTP, Name: "u@h", Path: path}, prefix: path + "/"}
	t.Cleanup(func() { b.Close() })
	return b
}

func loginTo(s *testenv.SSH) sshlogin.Login {
	return sshlogin.Login{
		User: s.User, Host: "127.0.0.1", Port: fmt.Sprint(s.Port), Key: s.Key, KnownHosts: []string{s.KnownHosts},
	}
}

func TestSFTPURLs(t *testing.T) {
	t.Parallel()
	for url, want := range map[string]string{
		"sftp://ann@Example.com:22/in/":              "sftp://ann@example.com/in",
		"sftp://ann@corp@[::1]:2222/~/a@b:c.csv":     "sftp://ann@corp@[::1]:2222/~/a@b:c.csv",
		"sftp://ann@h:/a?.csv?key=k&password_env=PW": "sftp://ann@h/a?.csv",
		"sftp://ann:s3cret@h/a":                      "",
		"sftp://ann:s3/cret@h/a":                     "",
		"sftp://ann:22/s3cret@h/a":                   "",
		"sftp://ann:s3@cret/s3@h/a":                  "",
		"sftp://ann:s3 ?cret=#@h/a":                  "",
		"SFTP://ann:s3/cret@h/a":                     "",
		"sftp://ann@h/a?password=s3cret":             "",
		"sftp://ann@h:99999/a":                       "",
		"sftp://ann@h:in/a":                          "",
		"sftp://h/a":                                 "",
	} {
		place, err := Parse(url, Options{})
		said := fmt.Sprint(err, Name(url))
		if (err == nil) != (want != "") || err == nil && place.String() != want ||
			strings.Contains(said, "s3") && !strings.Contains(said, "s3://") || strings.Contains(said, "cret@") {
			t.Errorf("%s gives %s; %s", url, place, said)
		}
		if again, _ := Parse(place.String()+place.Options.Query(), Options{}); err == nil && again != place {
			t.Errorf("%s comes back as %+v", url, again)
		}
	}
	if _, err := Open(t.Context(), "sftp://ann@h/lake", Options{}); codeOf(err) != CodeBadLocation {
		t.Errorf("as a place to keep things: %v", err)
	}
}

func TestOpenSSH(t *testing.T) {
	t.Parallel()
	server := testenv.StartSSH(t)
	save(filepath.Join(server.Home, "a.csv"), []byte("a\n"))
	for name, check := range map[string]func(*testing.T, *testenv.SSH){
		"hosts": checkHostKeys, "keys": checkKeys, "listing": checkFolders,
		"changes": checkChanges, "network": checkNetwork,
	} {
		t.Run(name, func(t *testing.T) { check(t, server) })
	}
}

func wantLogin(t *testing.T, name string, login sshlogin.Login, code, words string) {
	t.Helper()
	_, err := openAs(t, login, "~").Stat(t.Context(), "a.csv")
	said := fmt.Sprint(err)
	if codeOf(err) != code || !strings.Contains(said, words) || strings.Contains(said, "s3cret") ||
		errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%s: want %q and %q, got %q: %v", name, code, words, codeOf(err), err)
	}
}

func checkHostKeys(t *testing.T, s *testenv.SSH) {
	const unknown, changed = sshlogin.CodeUnknownHost, sshlogin.CodeHostChanged
	own, other := s.HostLine(t, "host_ed25519"), s.HostLine(t, "key")
	hashed := save(filepath.Join(s.Folder, "hashed"), []byte(own))
	s.Keygen(t, "-H", "-f", hashed)
	for _, c := range [][4]string{
		{"hashed", string(sure(os.ReadFile(hashed)))},
		{"by ECDSA", s.HostLine(t, "host_ecdsa")},
		{"by RSA", s.HostLine(t, "host_rsa")},
		{"by its authority", "@cert-authority " + s.HostLine(t, "authority")},
		{"beside another authority", "@cert-authority " + other + own},
		{"after an old key and a bad line", other + "nonsense\n" + own},
		{"unknown", "", unknown, fmt.Sprint("ssh-keyscan -p ", s.Port)},
		{"on another port", strings.Replace(own, "]:", "]:1", 1), unknown},
		{"changed", "# note\n" + other, changed, "line 2 of"},
		{"by another authority", "@cert-authority " + other, changed},
		{"revoked", own + "@revoked " + own, changed, "revoked"},
	} {
		login := loginTo(s)
		login.KnownHosts = []string{save(filepath.Join(t.TempDir(), "known"), []byte(c[1]))}
		wantLogin(t, c[0], login, c[2], c[3])
	}
	login := loginTo(s)
	login.KnownHosts = []string{filepath.Join(t.TempDir(), "none")}
	wantLogin(t, "with no file", login, unknown, "SHA256:")
}

func checkKeys(t *testing.T, s *testenv.SSH) {
	const failed = sshlogin.CodeLoginFailed
	locked, held := s.NewKey(t, "locked", "-N", "s3cret", "-a", "1"), s.NewKey(t, "held", "-N", "")
	pem := s.NewKey(t, "pem", "-t", "rsa", "-b", "2048", "-m", "PEM", "-N", "s3cret")
	stranger, socket := filepath.Join(s.Folder, "authority"), filepath.Join(sure(os.MkdirTemp("", "agent")), "s")
	t.Cleanup(func() { os.RemoveAll(filepath.Dir(socket)) })
	testenv.Start(t, exec.Command(testenv.Program(t, "ssh-agent"), "-D", "-a", socket), syscall.SIGTERM, func() error {
		add := exec.Command(testenv.Program(t, "ssh-add"), held)
		add.Env = []string{"SSH_AUTH_SOCK=" + socket}
		return add.Run()
	})
	s.Keygen(t, "-p", "-P", "", "-N", "s3cret", "-a", "1", "-f", held)
	for name, c := range map[string]struct {
		sshlogin.Login
		code, words string
	}{
		"a usual key":        {Login: sshlogin.Login{UsualKeys: []string{s.Key + "x", locked, stranger, s.Key}}},
		"a passphrase":       {Login: sshlogin.Login{Key: locked, Passphrase: "s3cret"}},
		"RSA in PEM":         {Login: sshlogin.Login{Key: pem, Passphrase: "s3cret"}},
		"the agent":          {Login: sshlogin.Login{Agent: socket}},
		"named, in an agent": {Login: sshlogin.Login{Key: held, Agent: socket}},
		"a dead agent":       {Login: sshlogin.Login{UsualKeys: []string{s.Key}, Agent: socket + "x"}},
		"a needless word":    {Login: sshlogin.Login{UsualKeys: []string{s.Key}, Password: "s3cret"}},
		"the key's text":     {Login: sshlogin.Login{Key: string(sure(os.ReadFile(s.Key)))}},
		"broken text":        {sshlogin.Login{Key: "-----BEGIN PRIVATE KEY----- s3cret"}, failed, "was given"},
		"encoded text":       {sshlogin.Login{Key: strings.Repeat("s3cret", 90)}, failed, "was given"},
		"no passphrase":      {sshlogin.Login{Key: locked, Agent: socket}, failed, "needs a passphrase"},
		"a wrong passphrase": {sshlogin.Login{Key: locked, Passphrase: "s3cret2"}, failed, "passphrase is wrong"},
		"usual but locked":   {sshlogin.Login{UsualKeys: []string{locked}}, failed, "needs a passphrase"},
		"a public key":       {sshlogin.Login{Key: s.Key + ".pub"}, failed, "private key"},
		"a missing key":      {sshlogin.Login{Key: s.Key + "x"}, failed, "no such file"},
		"another's key":      {sshlogin.Login{Key: stranger, Agent: socket}, failed, "takes publickey"},
		"only a password":    {sshlogin.Login{Password: "s3cret"}, failed, "takes publickey"},
	} {
		usual := loginTo(s)
		c.User, c.Host, c.Port, c.KnownHosts = usual.User, usual.Host, usual.Port, usual.KnownHosts
		wantLogin(t, name, c.Login, c.code, c.words)
	}
}

func keysOf(objects iter.Seq2[Object, error]) string {
	var keys []string
	for object, err := range objects {
		keys = append(keys, object.Key+codeOf(err))
	}
	return strings.Join(keys, " ")
}

func checkFolders(t *testing.T, s *testenv.SSH) {
	in := filepath.Join(s.Home, "in")
	for _, name := range []string{"b.csv", "a/x.csv", "a/deep/y.csv", "a.csv", "shut/z.csv"} {
		save(filepath.Join(in, name), []byte(name))
	}
	sure(0, errors.Join(os.Symlink("b.csv", in+"/link.csv"), os.Symlink(".", in+"/loop"), os.Symlink("x", in+"/gone"),
		os.Chmod(in+"/shut", 0), os.Chmod(in+"/a.csv", 0)))
	t.Cleanup(func() { _ = os.Chmod(in+"/shut", 0o700) })
	for _, path := range []string{"~/in", in[1:]} {
		b, ctx := openAs(t, loginTo(s), path), t.Context()
		_, unreadable := b.Get(ctx, "a.csv")
		_, folder := b.Stat(ctx, "a")
		open := func(folder string) bool { return folder != "shut/" }
		for _, c := range [][2]string{
			{keysOf(b.ListWithin(ctx, "", open)), "a.csv a/deep/y.csv a/x.csv b.csv link.csv"},
			{keysOf(b.List(ctx, "s")), CodeDenied},
			{keysOf(b.List(ctx, "nowhere/")), CodeNotFound},
			{keysOf(b.Children(ctx, "a")), "a.csv a/"},
			{keysOf(b.Glob(ctx, "*.csv")), "a.csv b.csv link.csv"},
			{keysOf(b.Glob(ctx, "?/*.csv")), "a/x.csv"},
			{keysOf(b.Glob(ctx, "?/**/*.csv")), "a/deep/y.csv a/x.csv"},
			{string(sure(b.Get(ctx, "link.csv"))), "b.csv"},
			{codeOf(unreadable), CodeDenied},
			{codeOf(folder), CodeNotFound},
		} {
			if c[0] != c[1] {
				t.Errorf("in %s: got %q, want %q", path, c[0], c[1])
			}
		}
	}
}

func threeBlocks() []byte {
	content := make([]byte, 2*sftpBlock+12345)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

func checkChanges(t *testing.T, s *testenv.SSH) {
	b, path := openAs(t, loginTo(s), "~"), filepath.Join(s.Home, "changing")
	for name, change := range map[string]func() error{
		"grows":   func() error { return os.Truncate(path, 3*sftpBlock) },
		"shrinks": func() error { return os.Truncate(path, 10) },
		"is new":  func() error { return os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)) },
		"goes":    func() error { return os.Remove(path) },
	} {
		save(path, threeBlocks())
		reader := b.Read(t.Context(), sure(b.Stat(t.Context(), "changing")), 0, -1)
		sure(reader.Read(make([]byte, 1)))
		sure(0, change())
		if n, err := io.Copy(io.Discard, reader); codeOf(err) != CodeChanged || n >= sftpBlock {
			t.Errorf("a file that %s gave %d more bytes and %v", name, n, err)
		}
	}
}

// accept serves each connection to a new port on loopback, which it returns.
func accept(t *testing.T, serve func(net.Conn)) string {
	listener := sure(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func knowing(t *testing.T, port, key string) []string {
	return []string{save(filepath.Join(t.TempDir(), "known"), []byte("[127.0.0.1]:"+port+" "+key))}
}

// checkNetwork reads through a relay whose first connection breaks, or goes silent, in the second block.
func checkNetwork(t *testing.T, s *testenv.SSH) {
	content := threeBlocks()
	save(filepath.Join(s.Home, "big"), content)
	for _, stalls := range []bool{false, true} {
		var connections atomic.Int64
		login := loginTo(s)
		login.Port = accept(t, func(client net.Conn) {
			server := sure(net.Dial("tcp", fmt.Sprint("127.0.0.1:", s.Port)))
			ended := make(chan struct{})
			go func() {
				_, _ = io.Copy(server, client)
				server.Close()
				close(ended)
			}()
			if connections.Add(1) > 1 {
				_, _ = io.Copy(client, server)
			} else if _, _ = io.CopyN(client, server, sftpBlock*3/2); stalls {
				<-ended
			}
		})
		login.KnownHosts = knowing(t, login.Port, string(sure(os.ReadFile(s.Folder+"/host_ed25519.pub"))))
		b := openAs(t, login, "~")
		object, store := sure(b.Stat(t.Context(), "big")), b.store.(sftpStore)
		store.session.patience = 300 * time.Millisecond // giving up too soon only brings the next connection sooner
		got, err := io.ReadAll(b.Read(t.Context(), object, 0, -1))
		if err != nil || !bytes.Equal(got, content) || connections.Load() != 2 {
			t.Errorf("stalls %t: %d bytes over %d connections: %v", stalls, len(got), connections.Load(), err)
		}
		store.session.conn.Close() // as a server does with a connection that is idle
		if _, err := b.Stat(t.Context(), "big"); err != nil {
			t.Errorf("after an idle connection was closed: %v", err)
		}
	}
}

// TestPasswords has a server of its own, since OpenSSH checks a password only against the system's accounts.
func TestPasswords(t *testing.T) {
	t.Parallel()
	home, key := t.TempDir(), sure(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))
	save(filepath.Join(home, "a.csv"), nil)
	var tries atomic.Int64
	judge := func(password string) (*ssh.Permissions, error) {
		if tries.Add(1); password != "s3cret" {
			return nil, errors.New("wrong")
		}
		return nil, nil
	}
	for name, config := range map[string]*ssh.ServerConfig{
		"password": {PasswordCallback: func(_ ssh.ConnMetadata, word []byte) (*ssh.Permissions, error) {
			return judge(string(word))
		}},
		"keyboard-interactive": {KeyboardInteractiveCallback: func(
			_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge,
		) (*ssh.Permissions, error) {
			answers, _ := ask("", "", []string{"Password:"}, []bool{false})
			return judge(strings.Join(answers, ""))
		}},
	} {
		config.AddHostKey(key)
		login := sshlogin.Login{User: "ann", Host: "127.0.0.1", Password: "s3cret"}
		login.Port = accept(t, func(conn net.Conn) { serveSFTP(conn, config, home) })
		login.KnownHosts = knowing(t, login.Port, string(ssh.MarshalAuthorizedKey(key.PublicKey())))
		wantLogin(t, name, login, "", "")
		login.Password = "s3cret2"
		wantLogin(t, name, login, sshlogin.CodeLoginFailed, "takes "+name)

		tries.Store(0)
		b := openAs(t, login, "~")
		if got := keysOf(b.List(t.Context(), "")) + keysOf(b.List(t.Context(), "")); tries.Load() != 1 {
			t.Errorf("a wrong password was tried %d times, giving %s", tries.Load(), got)
		}
	}
}

func serveSFTP(conn net.Conn, config *ssh.ServerConfig, home string) {
	_, channels, others, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(others)
	for opening := range channels {
		if channel, requests, err := opening.Accept(); err == nil {
			_ = (<-requests).Reply(true, nil)
			_ = sure(sftp.NewServer(channel, sftp.ReadOnly(), sftp.WithServerWorkingDirectory(home))).Serve()
		}
	}
}

func TestAServerThatNeverAnswers(t *testing.T) {
	t.Parallel()
	login := sshlogin.Login{User: "ann", Host: "127.0.0.1", KnownHosts: []string{filepath.Join(t.TempDir(), "none")}}
	login.Port = accept(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	b := openAs(t, login, "~")
	b.store.(sftpStore).patience = 50 * time.Millisecond
	if _, err := b.Stat(t.Context(), "a.csv"); codeOf(err) != CodeFailed {
		t.Errorf("got %v", err)
	}
}

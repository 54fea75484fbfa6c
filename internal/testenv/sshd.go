package testenv

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// SSH is an OpenSSH server on loopback that offers only SFTP. It runs without privileges,
// so it takes keys and no password, and file modes bind it even where the test is root's.
type SSH struct {
	User string
	Port int
	// Home is the user's folder there. Folder has the host's keys, host_ed25519, host_ecdsa and host_rsa.
	Home, Folder string
	// Key is the path of a key that it takes, and KnownHosts that of a file with its Ed25519 key.
	Key, KnownHosts string
}

// StartSSH runs a server until the test ends. Its Ed25519 key has a certificate from Folder's key "authority".
func StartSSH(t testing.TB) *SSH {
	t.Helper()
	server := Program(t, "sshd")
	s := &SSH{Port: FreePort(t), Home: t.TempDir(), Folder: t.TempDir()}
	id := os.Geteuid()
	if id == 0 {
		id = nobody
	}
	account, err := user.LookupId(fmt.Sprint(id))
	if err != nil {
		t.Fatal(err)
	}
	s.User, s.Key, s.KnownHosts = account.Username, s.NewKey(t, "key", "-N", ""), filepath.Join(s.Folder, "known_hosts")
	settings := []string{
		"ListenAddress 127.0.0.1", fmt.Sprint("Port ", s.Port), "PidFile none", "StrictModes no", "PermitUserRC no",
		"PasswordAuthentication no", "KbdInteractiveAuthentication no", "PerSourcePenalties no", "MaxStartups 100",
		"DisableForwarding yes", "AuthorizedKeysFile " + filepath.Join(s.Folder, "authorized_keys"),
		"Subsystem sftp internal-sftp", "ForceCommand internal-sftp -R -d " + s.Home,
		"HostCertificate " + filepath.Join(s.Folder, "host_ed25519-cert.pub"),
	}
	for _, kind := range []string{"ed25519", "ecdsa", "rsa"} {
		s.Keygen(t, "-t", kind, "-b", map[string]string{"ed25519": "256", "ecdsa": "256", "rsa": "2048"}[kind],
			"-N", "", "-f", "host_"+kind)
		settings = append(settings, "HostKey "+filepath.Join(s.Folder, "host_"+kind))
	}
	s.Keygen(t, "-t", "ed25519", "-N", "", "-f", "authority")
	s.Keygen(t, "-s", "authority", "-h", "-I", "host", "-n", "127.0.0.1", "host_ed25519.pub")
	s.add(t, "known_hosts", s.HostLine(t, "host_ed25519"))
	s.add(t, "sshd_config", strings.Join(settings, "\n")+"\n")
	command := exec.Command(server, "-D", "-e", "-f", filepath.Join(s.Folder, "sshd_config"))
	Start(t, unprivileged(command), syscall.SIGTERM, func() error {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", s.Port))
		if err == nil {
			conn.Close()
		}
		return err
	})
	return s
}

// URL returns that of a path from the server's root, with the settings that sign in.
func (s *SSH) URL(path string) string {
	return fmt.Sprintf("sftp://%s@127.0.0.1:%d%s?key=%s&known_hosts=%s", s.User, s.Port, path, s.Key, s.KnownHosts)
}

// Keygen runs ssh-keygen in Folder.
func (s *SSH) Keygen(t testing.TB, args ...string) {
	t.Helper()
	command := exec.Command(Program(t, "ssh-keygen"), append([]string{"-q"}, args...)...)
	command.Dir = s.Folder
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("ssh-keygen %q: %v\n%s", args, err, output)
	}
}

// NewKey makes a key that the server takes, and returns its path.
func (s *SSH) NewKey(t testing.TB, name string, args ...string) string {
	t.Helper()
	s.Keygen(t, append([]string{"-t", "ed25519", "-f", name}, args...)...)
	s.add(t, "authorized_keys", s.publicKey(t, name))
	return filepath.Join(s.Folder, name)
}

// HostLine returns a line of known_hosts that gives the server a key of Folder's.
func (s *SSH) HostLine(t testing.TB, key string) string {
	return fmt.Sprintf("[127.0.0.1]:%d %s", s.Port, s.publicKey(t, key))
}

func (s *SSH) publicKey(t testing.TB, name string) string {
	text, err := os.ReadFile(filepath.Join(s.Folder, name+".pub"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func (s *SSH) add(t testing.TB, name, text string) {
	path := filepath.Join(s.Folder, name)
	old, _ := os.ReadFile(path) // there may be none
	if err := os.WriteFile(path, append(old, text...), 0o600); err != nil {
		t.Fatal(err)
	}
}

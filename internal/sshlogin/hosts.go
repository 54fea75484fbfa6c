package sshlogin

import (
	"crypto/ed25519"
	"errors"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"lading/internal/report"
	"lading/internal/shell"
)

// knownHosts is what the files say of one server.
type knownHosts struct {
	login  Login
	verify ssh.HostKeyCallback
	// keys are the server's own. certified says that an authority may vouch for it too.
	keys      []knownhosts.KnownKey
	certified bool
}

func (l Login) readKnownHosts() (*knownHosts, error) {
	files := slices.DeleteFunc(slices.Clone(l.KnownHosts), func(path string) bool {
		_, err := os.Stat(path)
		return errors.Is(err, fs.ErrNotExist)
	})
	verify, err := knownhosts.New(files...)
	if err != nil {
		return nil, report.Setup.Errorf(CodeUnknownHost, "cannot read the known hosts: %w", err).
			Try("mend the file, whose lines are as ssh-keyscan prints them")
	}
	h := &knownHosts{login: l, verify: verify}
	// The library lists a host's keys only in refusing another.
	nobodys, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize)) // which has the right size
	if refusal, ok := errors.AsType[*knownhosts.KeyError](verify(l.address(), &net.TCPAddr{}, nobodys)); ok {
		h.keys = slices.DeleteFunc(slices.Clone(refusal.Want), isAuthority)
		h.certified = len(h.keys) < len(refusal.Want)
	}
	return h, nil
}

func isAuthority(key knownhosts.KnownKey) bool {
	text, _ := os.ReadFile(key.Filename) // it has just been read
	lines := strings.Split(string(text), "\n")
	return key.Line <= len(lines) && strings.HasPrefix(strings.TrimSpace(lines[key.Line-1]), "@cert-authority")
}

// algorithms puts first those whose keys are known, since a server that has several shows only one.
func (h *knownHosts) algorithms() []string {
	var certificates, known, others []string
	for _, algorithm := range append(ssh.SupportedAlgorithms().HostKeys, ssh.KeyAlgoRSA) {
		keyType := algorithm
		if strings.HasPrefix(algorithm, "rsa-sha2-") {
			keyType = ssh.KeyAlgoRSA
		}
		switch {
		case strings.Contains(algorithm, "-cert-"):
			if h.certified {
				certificates = append(certificates, algorithm)
			}
		case h.keyOfType(keyType) >= 0:
			known = append(known, algorithm)
		default:
			others = append(others, algorithm)
		}
	}
	return slices.Concat(known, certificates, others)
}

func (h *knownHosts) keyOfType(keyType string) int {
	return slices.IndexFunc(h.keys, func(k knownhosts.KnownKey) bool { return k.Key.Type() == keyType })
}

func (h *knownHosts) check(address string, remote net.Addr, key ssh.PublicKey) error {
	err := h.verify(address, remote, key)
	if err == nil {
		return nil
	}
	l, name, shown := h.login, knownhosts.Normalize(address), key.Type()+" "+ssh.FingerprintSHA256(key)
	add := "ssh-keyscan -p " + l.Port + " " + shell.Word(l.Host) + " >> " + shell.Word(l.KnownHosts[0])
	if _, mismatch := errors.AsType[*knownhosts.KeyError](err); !mismatch {
		return report.Setup.Errorf(CodeHostChanged, "the key of %s, %s, is not to be trusted: %w", name, shown, err).
			Try("ask whoever runs the server for its present key")
	}
	if len(h.keys) == 0 {
		return report.Setup.Errorf(CodeUnknownHost, "%s is not a known host in %s; its key is %s",
			name, l.KnownHosts[0], shown).
			Try("check that fingerprint with whoever runs the server, and then add the host: %s", add)
	}
	old := h.keys[max(h.keyOfType(key.Type()), 0)]
	return report.Setup.Errorf(CodeHostChanged,
		"the key of %s has changed, so another machine may be posing as it: it shows %s, and line %d of %s has %s %s",
		name, shown, old.Line, old.Filename, old.Key.Type(), ssh.FingerprintSHA256(old.Key)).
		Try("ask whoever runs the server whether the new key is theirs, and only then replace the old one: "+
			"ssh-keygen -R %s -f %s && %s", shell.Word(name), shell.Word(old.Filename), add)
}

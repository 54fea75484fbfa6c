package sshlogin

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"lading/internal/report"
)

// proofs are the keys and the password with which a login can prove who it is.
type proofs struct {
	login   Login
	signers []ssh.Signer
	agent   net.Conn
	// tried and unusable are for the message of a refusal.
	tried, unusable []string
}

func (l Login) gatherProofs(ctx context.Context) (*proofs, error) {
	p := &proofs{login: l}
	if l.Key != "" {
		if err := p.addKey(ctx, l.Key); err != nil {
			p.close()
			// It does not wrap the cause, or a missing key would pass for a file that the server lacks.
			return nil, report.Setup.Errorf(CodeLoginFailed, "cannot use %s: %v", keyName(l.Key), err).
				Try("name a private key in OpenSSH's or PEM's format, and put its passphrase, if it has one, in %s",
					PassphraseVariable)
		}
		return p, nil
	}
	if p.signers = p.agentKeys(ctx); len(p.signers) > 0 {
		p.tried = append(p.tried, report.Count(len(p.signers), "key")+" of the agent")
	}
	for _, path := range l.UsualKeys {
		if err := p.addKey(ctx, path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			p.unusable = append(p.unusable, fmt.Sprintf("%s (%v)", path, err))
		}
	}
	return p, nil
}

// agentKeys does without an agent that does not answer, as ssh does.
func (p *proofs) agentKeys(ctx context.Context) []ssh.Signer {
	if p.login.Agent == "" || p.agent != nil {
		return p.signers
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", p.login.Agent)
	if err != nil {
		return nil
	}
	p.agent = conn
	context.AfterFunc(ctx, p.close)
	signers, _ := agent.NewClient(conn).Signers()
	return signers
}

func (p *proofs) close() {
	if p.agent != nil {
		_ = p.agent.Close()
	}
}

// isKeyText tells a key itself, as a store of secrets puts it in a variable, from its path.
func isKeyText(key string) bool {
	return strings.Contains(key, "PRIVATE KEY") || strings.Contains(key, "\n")
}

// keyName is safe to show. What is longer than any file's name may be a key in some encoding.
func keyName(key string) string {
	const longestName = 255
	if isKeyText(key) || len(key) > longestName {
		return "the key that was given"
	}
	return "the key " + key
}

func (p *proofs) addKey(ctx context.Context, key string) (err error) {
	text := []byte(key)
	if !isKeyText(key) {
		if text, err = os.ReadFile(key); err != nil {
			return errors.Unwrap(err)
		}
	}
	signer, err := ssh.ParsePrivateKey(text)
	if locked, is := errors.AsType[*ssh.PassphraseMissingError](err); is {
		signer, err = p.unlock(ctx, text, locked.PublicKey)
	}
	if err == nil && find(p.signers, signer.PublicKey()) == nil { // a server allows only a few tries
		p.signers, p.tried = append(p.signers, signer), append(p.tried, keyName(key))
	}
	return err
}

// unlock opens a key that has a passphrase, or finds it in the agent. public may be nil.
func (p *proofs) unlock(ctx context.Context, text []byte, public ssh.PublicKey) (ssh.Signer, error) {
	if p.login.Passphrase == "" {
		if held := find(p.agentKeys(ctx), public); held != nil {
			return held, nil
		}
		return nil, errors.New("it needs a passphrase")
	}
	signer, err := ssh.ParsePrivateKeyWithPassphrase(text, []byte(p.login.Passphrase))
	if errors.Is(err, x509.IncorrectPasswordError) {
		return nil, errors.New("the passphrase is wrong")
	}
	return signer, err
}

func find(signers []ssh.Signer, public ssh.PublicKey) ssh.Signer {
	for _, signer := range signers {
		if public != nil && bytes.Equal(signer.PublicKey().Marshal(), public.Marshal()) {
			return signer
		}
	}
	return nil
}

// methods puts first what the user has named, lest the keys that are merely at hand use up the server's tries.
func (p *proofs) methods() []ssh.AuthMethod {
	keys, password := []ssh.AuthMethod{ssh.PublicKeys(p.signers...)}, p.login.Password
	if password == "" {
		return keys
	}
	answered := false
	answer := func(_, _ string, questions []string, echoes []bool) ([]string, error) {
		if len(questions) == 0 {
			return nil, nil
		}
		if answered || len(questions) > 1 || echoes[0] {
			return nil, errors.New("the server asks for more than a password")
		}
		answered = true
		return []string{password}, nil
	}
	passwords := []ssh.AuthMethod{ssh.Password(password), ssh.KeyboardInteractive(answer)}
	if p.login.Key != "" {
		return slices.Concat(keys, passwords)
	}
	return slices.Concat(passwords, keys)
}

// refusal explains a server's refusal, given the methods that it offered.
func (p *proofs) refusal(offered []string) error {
	tried := slices.Clone(p.tried)
	if p.login.Password != "" {
		tried = append(tried, "the password")
	}
	what := "there was no key and no password to try"
	if len(tried) > 0 {
		what = "there was " + strings.Join(tried, ", ") + " to try"
	}
	if len(p.unusable) > 0 {
		what += "; of no use was " + strings.Join(p.unusable, ", ")
	}
	return report.Denied.Errorf(CodeLoginFailed, "%s did not let %s sign in: it takes %s, and %s",
		p.login.Host, p.login.User, strings.Join(offered, " or "), what).
		Try("check the user's name; name a key in %s and its passphrase in %s, or add it to ssh-agent, or set %s",
			KeyVariable, PassphraseVariable, PasswordVariable)
}

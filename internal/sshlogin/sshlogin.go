// Package sshlogin signs in to an SSH server whose key is in known_hosts. It
// asks no questions, and its errors hold no secret.
package sshlogin

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"golang.org/x/crypto/ssh"

	"lading/internal/report"
)

// The codes of the refusals, none of which passes until someone mends something.
const (
	CodeUnknownHost = "unknown_host"
	CodeHostChanged = "host_key_changed"
	CodeLoginFailed = "login_failed"
)

// The variables that messages name.
const (
	KeyVariable        = "LADING_SFTP_KEY"
	PassphraseVariable = "LADING_SFTP_PASSPHRASE"
	PasswordVariable   = "LADING_SFTP_PASSWORD"
)

// Login says whom to sign in as, and with what. Its files are read anew at each Dial.
type Login struct {
	User, Host, Port string
	// KnownHosts has at least one path. Those that do not exist are passed over.
	KnownHosts []string
	// Key is the only key to use, or its path. Without one, the agent's keys and UsualKeys are tried.
	Key       string
	UsualKeys []string
	// Agent is the path of its socket.
	Agent                string
	Passphrase, Password string
}

func (l Login) address() string { return net.JoinHostPort(l.Host, l.Port) }

// Dial signs in, unless ctx ends or that takes longer than patience. A refusal is a *report.Error;
// any other error is the network's. Closing the client never blocks.
func (l Login) Dial(ctx context.Context, patience time.Duration) (*ssh.Client, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errors.New("the server did not answer in time"))
	defer cancel()
	hosts, err := l.readKnownHosts()
	if err != nil {
		return nil, err
	}
	proofs, err := l.gatherProofs(ctx)
	if err != nil {
		return nil, err
	}
	defer proofs.close()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", l.address())
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	var offered []string
	session, channels, requests, err := ssh.NewClientConn(conn, l.address(), &ssh.ClientConfig{
		User: l.User, Auth: proofs.methods(), HostKeyCallback: hosts.check, HostKeyAlgorithms: hosts.algorithms(),
		AuthCallback: func(c *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
			offered = c.AllowedMethods
			return nil, nil
		},
	})
	if !stop() {
		return nil, context.Cause(ctx)
	}
	if err == nil {
		return ssh.NewClient(session, channels, requests), nil
	}
	if refusal, refused := errors.AsType[*report.Error](err); refused {
		return nil, refusal
	}
	if offered != nil && !isNetwork(err) {
		return nil, proofs.refusal(offered)
	}
	return nil, err
}

func isNetwork(err error) bool {
	_, is := errors.AsType[net.Error](err)
	return is || errors.Is(err, io.EOF)
}

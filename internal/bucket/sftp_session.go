package bucket

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"lading/internal/report"
	"lading/internal/sshlogin"
)

const (
	// sftpPatience is how long a server may leave a request without any answer.
	sftpPatience = 30 * time.Second
	// refusalPause is how long a refused login is not tried again, lest the server lock the account.
	refusalPause = 5 * time.Minute
)

// sftpServer keeps one connection to a server, and makes another when that is lost.
type sftpServer struct {
	login    sshlogin.Login
	patience time.Duration

	mu        sync.Mutex
	session   *sftpSession
	refusal   error
	refusedAt time.Time
}

// connect returns the session, and whether it was there before.
func (s *sftpServer) connect(ctx context.Context) (_ *sftpSession, old bool, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.session != nil && !s.session.lost.Load():
		return s.session, true, nil
	case s.refusal != nil && time.Since(s.refusedAt) < refusalPause:
		return nil, false, s.refusal
	}
	conn, err := s.login.Dial(ctx, s.patience)
	if refusal, refused := errors.AsType[*report.Error](err); refused && refusal.Class == report.Denied {
		s.refusal, s.refusedAt = err, time.Now()
	}
	if err != nil {
		return nil, false, err
	}
	session := &sftpSession{conn: conn, patience: s.patience}
	if err := session.do(ctx, session.start); err != nil {
		session.hangUp()
		return nil, false, err
	}
	s.session = session
	return session, false, nil
}

// ask makes requests on the server, and once more if it finds that a connection from before has been lost.
func ask[T any](ctx context.Context, server *sftpServer, requests func(*sftpSession) (T, error)) (none T, _ error) {
	for again := true; ; again = false {
		session, old, err := server.connect(ctx)
		if err != nil {
			return none, err
		}
		var result T
		err = session.do(ctx, func() (err error) {
			result, err = requests(session)
			return err
		})
		if err == nil {
			return result, nil
		}
		if !again || !old || !session.lost.Load() || ctx.Err() != nil {
			return none, err
		}
	}
}

func (s *sftpServer) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session != nil {
		s.session.hangUp()
	}
	return nil
}

// sftpSession is one connection. It is safe for concurrent use.
type sftpSession struct {
	conn     *ssh.Client
	client   *sftp.Client
	patience time.Duration
	answers  io.Reader
	// heard counts the reads of answers.
	heard atomic.Int64
	lost  atomic.Bool
}

func (s *sftpSession) start() error {
	channel, err := s.conn.NewSession()
	if err != nil {
		return err
	}
	requests, err := channel.StdinPipe()
	if err != nil {
		return err
	}
	if s.answers, err = channel.StdoutPipe(); err != nil {
		return err
	}
	if err := channel.RequestSubsystem("sftp"); err != nil {
		return errors.New("the server does not offer SFTP to this user")
	}
	s.client, err = sftp.NewClientPipe(s, requests)
	return err
}

// Read hands the server's answers to the client.
func (s *sftpSession) Read(p []byte) (int, error) {
	defer s.heard.Add(1)
	return s.answers.Read(p)
}

func (s *sftpSession) hangUp() {
	s.lost.Store(true)
	_ = s.conn.Close() // it was only read
}

// do makes requests, which the library can neither cancel nor time out. Where it returns before
// they end, they may still write to their results. Any failure but the server's own answer ends the session.
func (s *sftpSession) do(ctx context.Context, requests func() error) error {
	done := make(chan error, 1)
	go func() { done <- requests() }()
	for {
		heard := s.heard.Load()
		select {
		case err := <-done:
			if err != nil && !isAnswer(err) {
				s.hangUp()
			}
			return err
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(s.patience):
			if s.heard.Load() == heard {
				s.hangUp()
				return errSilent
			}
		}
	}
}

func isAnswer(err error) bool {
	_, isStatus := errors.AsType[*sftp.StatusError](err)
	return isStatus || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, errChanged)
}

package bucket

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"net"
	"path"
	"strings"
	"time"

	"github.com/pkg/sftp"

	"lading/internal/backoff"
	"lading/internal/report"
	"lading/internal/sshlogin"
)

// sftpBlock is how much is asked for at once, in packets that travel together.
const sftpBlock = 2 << 20

// sftpStore is a store on an SSH server. A file's version is its size and its time, which is in seconds.
type sftpStore struct{ *sftpServer }

func newSFTPStore(login sshlogin.Login) sftpStore {
	return sftpStore{&sftpServer{login: login, patience: sftpPatience}}
}

// serverPath leaves a path in the home folder relative, as the protocol has it.
func serverPath(key string) string {
	if rest, inHome := strings.CutPrefix(key+"/", "~/"); inHome {
		return path.Join(".", rest)
	}
	return path.Join("/", key)
}

func (s *sftpSession) stat(key string) (Object, error) {
	info, err := s.client.Stat(serverPath(key))
	if err != nil {
		return Object{}, err
	}
	if !info.Mode().IsRegular() {
		return Object{}, fs.ErrNotExist
	}
	return fileObject(key, info), nil
}

func (s sftpStore) stat(ctx context.Context, key string) (Object, error) {
	return ask(ctx, s.sftpServer, func(session *sftpSession) (Object, error) { return session.stat(key) })
}

func (s sftpStore) open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, string, error) {
	r, err := ask(ctx, s.sftpServer, func(session *sftpSession) (*sftpReader, error) {
		object, err := session.stat(key)
		if err != nil {
			return nil, err
		}
		file, err := session.client.Open(serverPath(key))
		return &sftpReader{
			ctx: ctx, session: session, file: file, object: object, next: offset, end: offset + length,
		}, err
	})
	if err != nil {
		return nil, "", err
	}
	return r, r.object.Version, nil
}

// sftpReader gives out a block only once it has seen that the file is still the same.
type sftpReader struct {
	ctx       context.Context
	session   *sftpSession
	file      *sftp.File
	object    Object
	next, end int64
	// unread is the end of block.
	block, unread []byte
}

func (r *sftpReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if r.next == r.end {
			return 0, io.EOF
		}
		if err := r.fill(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *sftpReader) fill() error {
	size := min(r.end-r.next, sftpBlock)
	if r.block == nil {
		r.block = make([]byte, size)
	}
	block, offset, n := r.block[:size], r.next, 0
	err := r.session.do(r.ctx, func() (err error) {
		n, err = r.file.ReadAt(block, offset)
		if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a lost connection
			return err
		}
		switch now, err := r.session.stat(r.object.Key); {
		case errors.Is(err, fs.ErrNotExist), err == nil && now.Version != r.object.Version:
			return errChanged
		case err == nil && n == 0:
			return io.ErrUnexpectedEOF
		default:
			return err
		}
	})
	if err != nil {
		return err
	}
	r.unread, r.next = block[:n], offset+int64(n)
	return nil
}

// Close does not wait for a server that may be silent.
func (r *sftpReader) Close() error {
	go r.file.Close()
	return nil
}

// list fails where the first folder is missing, so that a misspelt one does not pass for empty.
func (s sftpStore) list(ctx context.Context, prefix string, enter func(string) bool) iter.Seq2[Object, error] {
	return walk(ctx, prefix, enter, func(folder string) ([]Object, error) {
		children, err := ask(ctx, s.sftpServer, func(session *sftpSession) ([]Object, error) {
			return session.children(folder)
		})
		if folder != prefix && errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return children, err
	})
}

// children follows links to files, but not to folders, where they could form a loop.
func (s *sftpSession) children(prefix string) (children []Object, _ error) {
	parent, start := path.Split(prefix)
	entries, err := s.client.ReadDir(serverPath(parent))
	if err != nil {
		return nil, &fs.PathError{Op: "list", Path: serverPath(parent), Err: err}
	}
	for _, entry := range entries {
		switch key := parent + entry.Name(); {
		case !strings.HasPrefix(entry.Name(), start), entry.Name() == ".", entry.Name() == "..":
		case entry.IsDir():
			children = append(children, Object{Key: key + "/"})
		case entry.Mode().IsRegular():
			children = append(children, fileObject(key, entry))
		case entry.Mode()&fs.ModeSymlink != 0:
			if target, err := s.stat(key); err == nil {
				children = append(children, target)
			} else if !errors.Is(err, fs.ErrNotExist) {
				return nil, &fs.PathError{Op: "follow", Path: serverPath(key), Err: err}
			}
		}
	}
	return children, nil
}

func (sftpStore) create(context.Context, string) (io.WriteCloser, error) {
	return nil, errors.ErrUnsupported
}

func (sftpStore) remove(context.Context, string) error { return errors.ErrUnsupported }

// LetSettle waits until a file that was written a moment ago on an SFTP server has had time to change, as
// it will if it is still being uploaded. Reading it then fails with CodeChanged.
func (b *Bucket) LetSettle(ctx context.Context, object Object) error {
	const quiet, skew = 2 * time.Second, time.Minute
	age := time.Since(object.ModTime)
	if b.place.Scheme != SFTP || age >= quiet || age < -skew {
		return nil
	}
	return backoff.Sleep(ctx, min(quiet-age, quiet))
}

func explainSFTP(verb, where string, err error) error {
	if refusal, refused := errors.AsType[*report.Error](err); refused {
		return refusal
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		missing := report.Missing.Errorf(CodeNotFound, "cannot %s %s: it does not exist", verb, where).
			Try("check the path, which starts at the server's root, or after /~/ in the home folder")
		missing.Cause = fs.ErrNotExist
		return missing
	case errors.Is(err, fs.ErrPermission):
		return report.Passing.Errorf(CodeDenied, "cannot %s %s: %s", verb, where, err).
			Try("ask whoever runs the server to let this user read it")
	case errors.Is(err, sftp.ErrSSHFxConnectionLost), errors.Is(err, io.EOF):
		err = errors.New("the connection was lost")
	}
	if network, is := errors.AsType[*net.OpError](err); is {
		err = network.Err // without the local port, which would make each failure a new one
	}
	return report.Passing.Errorf(CodeFailed, "cannot %s %s: %s", verb, where, firstLine(err)).
		Try("check the network and the server's name and port, and try again")
}

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"lading/internal/api/apitest"
)

// served is a running lading serve, and a client of it.
type served struct {
	*apitest.Client
	process *exec.Cmd
	log     string
}

func (u *user) serve(args ...string) *served {
	u.t.Helper()
	return serveWith(u.t, u.command(), args...)
}

// serveWith starts a server in the folder and environment of a command that has no arguments yet.
func serveWith(t testing.TB, process *exec.Cmd, args ...string) *served {
	t.Helper()
	s := &served{apitest.New(t, ""), process, filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(s.log)
	s.Must(err)
	defer log.Close()
	process.Args, process.Stderr = slices.Concat(process.Args, []string{"serve", "--listen", "127.0.0.1:0"}, args), log
	out, err := process.StdoutPipe()
	s.Must(err)
	s.Must(process.Start())
	t.Cleanup(func() {
		if s.stop(syscall.SIGKILL); t.Failed() {
			text := s.logged()
			t.Logf("the server's log ends:\n%s", text[max(0, len(text)-3000):])
		}
	})
	if _, err := fmt.Fscanf(out, "Lading is at %s\n", &s.URL); err != nil {
		t.Fatalf("the server did not start: %v", err)
	}
	return s
}

// stop returns the exit status. The process may have ended already.
func (s *served) stop(signal syscall.Signal) int {
	s.HTTP.CloseIdleConnections()
	_ = s.process.Process.Signal(signal)
	_ = s.process.Wait()
	return s.process.ProcessState.ExitCode()
}

func (s *served) logged() string {
	text, _ := os.ReadFile(s.log)
	return string(text)
}

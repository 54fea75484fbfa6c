package testenv

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// nobody is the id that an unprivileged program has where the tests are root's.
const nobody = 65534

// FreePort returns a loopback port that nothing listens on, and that no other
// test is given until this one ends, in this process or another.
func FreePort(t testing.TB) int {
	t.Helper()
	const first, end = 20000, 32000 // below the ports that the system hands out by itself
	for port := first; port < end; port++ {
		address := fmt.Sprint("127.0.0.1:", port)
		reservation, err := net.ListenPacket("udp", address) // the servers use TCP alone
		if err != nil {
			continue
		}
		t.Cleanup(func() { reservation.Close() })
		if listener, err := net.Listen("tcp", address); err == nil {
			listener.Close()
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}

// Start runs a server until the test ends, when it is sent stop. It returns
// once ready returns nil, and fails the test with the server's output if the
// server exits first or takes minutes.
func Start(t testing.TB, server *exec.Cmd, stop os.Signal, ready func() error) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "server.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	server.Stdout, server.Stderr = log, log
	dieWithParent(server, stop)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = server.Wait() // a stopped server's status says nothing
		close(exited)
	}()
	t.Cleanup(func() {
		_ = server.Process.Signal(stop) // it may have exited already
		<-exited
	})

	deadline := time.After(5 * time.Minute)
	for err = ready(); err != nil; err = ready() {
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		output, _ := os.ReadFile(log.Name())
		if at := bytes.Index(output, []byte("\tERROR\t")); at >= 0 { // Trino's first error, among thousands of lines
			output = output[at:]
		}
		t.Fatalf("%s did not start: %v\n%.20000s", server.Path, err, output)
	}
}

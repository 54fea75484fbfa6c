package testenv

import (
	"os"
	"slices"
	"sync"
	"testing"
)

// These return a server that every test of the package may use, starting it at the first call. A test takes a
// database or a bucket of its own, and changes nothing else. The package's TestMain must call StopShared.
var (
	SharedPostgres = share(func(t testing.TB) *Postgres {
		return StartPostgres(t, "timezone=Asia/Kolkata", "max_connections=300",
			"max_replication_slots=100", "max_wal_senders=100")
	})
	SharedMySQL   = share(func(t testing.TB) *MySQL { return StartMySQL(t) })
	SharedSeaweed = share(StartSeaweed)
)

func share[Server any](start func(testing.TB) *Server) func(testing.TB) *Server {
	var starting sync.Mutex
	var server *Server
	return func(t testing.TB) *Server {
		t.Helper()
		starting.Lock()
		defer starting.Unlock() // also where start skips the test
		if server == nil {
			server = start(lasting{t})
		}
		return server
	}
}

// lasting is a test whose folders and cleanups outlast it, until StopShared.
type lasting struct{ testing.TB }

var cleanups struct {
	sync.Mutex
	list []func()
}

func (lasting) Cleanup(cleanup func()) {
	cleanups.Lock()
	defer cleanups.Unlock()
	cleanups.list = append(cleanups.list, cleanup)
}

func (t lasting) TempDir() string {
	folder, err := os.MkdirTemp("", "lading-server")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	return folder
}

// StopShared stops the shared servers, once every test has ended.
func StopShared() {
	for _, cleanup := range slices.Backward(cleanups.list) {
		cleanup()
	}
}

package iceberg

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAFailedEarlySyncFailsTheFile(t *testing.T) {
	t.Parallel()
	for size, want := range map[int]error{earlySyncBytes - 1: nil, earlySyncBytes: syscall.EINVAL} {
		// The descriptor takes writes and refuses syncs. The last sync goes by the name, and succeeds.
		name := filepath.Join(t.TempDir(), "part")
		if err := os.WriteFile(name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		descriptor, err := syscall.Open(os.DevNull, syscall.O_WRONLY|syscall.O_CLOEXEC, 0)
		if err != nil {
			t.Fatal(err)
		}
		file := newDurableFile(disk{intercept: func(Step, string) error { return nil }}, os.NewFile(uintptr(descriptor), name))
		if _, err := file.Write(make([]byte, size)); err != nil {
			t.Fatal(err)
		}
		if err := file.Close(); !errors.Is(err, want) {
			t.Errorf("closing after %d bytes gave %v, want %v", size, err, want)
		}
	}
}

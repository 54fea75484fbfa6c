//go:build unix

package cli

import (
	"bytes"
	"compress/gzip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestSignalMidLoadLeavesTheTable(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			folder := t.TempDir()
			lading := func(args ...string) *exec.Cmd {
				command := exec.CommandContext(t.Context(), "lading", append(args, "--home", "home")...)
				command.Dir = folder
				return command
			}
			output := func(args ...string) string {
				text, err := lading(args...).CombinedOutput()
				if err != nil {
					t.Fatalf("%v: %v\n%s", args, err, text)
				}
				return string(text)
			}
			// Gzip members may be joined, so a small file can hold gigabytes of rows.
			const header, row = "id,word\n", "1234,cargo\n"
			endless := append(compress(header), bytes.Repeat(compress(strings.Repeat(row, 100_000)), 4000)...)
			for name, data := range map[string][]byte{"t.csv": []byte(header + row), "endless.csv.gz": endless} {
				if err := os.WriteFile(filepath.Join(folder, name), data, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			output("import", "t.csv")
			history, parts := output("history", "t", "--json"), parquetFiles(folder)

			var log bytes.Buffer
			load := lading("import", "endless.csv.gz", "--table", "t", "--mode", "replace")
			load.Stderr = &log
			if err := load.Start(); err != nil {
				t.Fatal(err)
			}
			ended := make(chan error, 1)
			go func() { ended <- load.Wait() }()
			for len(parquetFiles(folder)) == len(parts) {
				select {
				case err := <-ended:
					t.Fatalf("the load ended before it wrote a part: %v\n%s", err, &log)
				case <-time.After(5 * time.Millisecond):
				}
			}
			if err := load.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			if err := <-ended; load.ProcessState.ExitCode() != exitFailed || !strings.Contains(log.String(), "nothing was written") {
				t.Errorf("the load ended with %v\n%s", err, &log)
			}
			if got := output("query", "FROM t", "--format", "csv"); got != header+row {
				t.Errorf("the table holds %q", got)
			}
			if got := output("history", "t", "--json"); got != history {
				t.Errorf("the history became\n%s", got)
			}
			if got := parquetFiles(folder); !slices.Equal(got, parts) {
				t.Errorf("the parts are %v, want %v", got, parts)
			}
			output("verify", "t")
		})
	}
}

func compress(text string) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.Bytes()
}

package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// RunManual runs the sh blocks of a page of the manual as one script, in a folder that has the examples, with further
// variables. A line that starts "# → " promises its text in the output since the promises before.
func RunManual(t testing.TB, page string, variables ...string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../../docs", page))
	folder := t.TempDir()
	if err == nil {
		err = os.CopyFS(filepath.Join(folder, "examples"), os.DirFS("../../examples"))
	}
	if err != nil {
		t.Fatal(err)
	}
	// Each run of promises becomes a mark in the output, which ends the text that it is about.
	const mark = "=== expect ==="
	promises := regexp.MustCompile(`(?m)(^# → .*\n)+`)
	var script string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(text, -1) {
		script += string(block[1])
	}
	shell := exec.Command("sh", "-ec", promises.ReplaceAllLiteralString(script, "echo '"+mark+"'\n"))
	shell.Dir, shell.Env = folder, append(os.Environ(), variables...)
	output, err := shell.CombinedOutput()
	wanted := promises.FindAllString(script, -1)
	if err != nil || len(wanted) == 0 {
		t.Fatalf("%v, with %d promises\n%s", err, len(wanted), output)
	}
	for i, got := range strings.Split(string(output), mark)[:len(wanted)] {
		for line := range strings.Lines(wanted[i]) {
			if want := strings.TrimSpace(strings.TrimPrefix(line, "# → ")); !strings.Contains(got, want) {
				t.Errorf("the manual promises %s in:\n%s", want, got)
			}
		}
	}
}

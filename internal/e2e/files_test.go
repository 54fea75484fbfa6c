package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPatternsMatchAnyDepth(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for name, value := range map[string]string{"": "2", "a": "3", "a/b": "5", ".git": "7"} {
		if err := os.MkdirAll(filepath.Join(u.folder, "tree", name), 0o755); err != nil {
			t.Fatal(err)
		}
		u.write(filepath.Join("tree", name, "x.csv"), "n\n"+value+"\n")
	}
	if err := os.Symlink("..", filepath.Join(u.folder, "tree/a/up")); err != nil {
		t.Fatal(err)
	}
	u.write("tree/[x].csv", "n\n11\n")
	if r := u.try("import", "tree/**/x.csv", "--table", "t"); r.status != 0 || !strings.Contains(r.stderr, "tree/a/up") {
		t.Errorf("exit status %d: %s", r.status, r.stderr)
	}
	u.run("import", "tree/[x].csv", "--table", "named")
	u.run("watch", "tree", "--once", "--settle", "10ms", "--include", "a/**/x.csv", "--table", "watched")
	got := u.query("SELECT (FROM t SELECT sum(n)) t, (FROM named SELECT sum(n)) n, (FROM watched SELECT sum(n)) w")
	if want := `{"t":10,"n":11,"w":8}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLimitOnRowsFromFlagsAndConfig(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const text = "a,b\n0123456789,0123456789\n"
	file, config := u.write("t.csv", text), u.write("lading.yaml", "limits: {max_row_bytes: 20}\n")
	const refusal = "a row is longer than the limit of 20 bytes"
	if r := u.try("import", file, "-c", config); r.status != 1 || !strings.Contains(r.stderr, refusal) {
		t.Errorf("exit status %d: %s", r.status, r.stderr)
	}
	u.run("import", file, "-c", config, "--max-row-bytes", "21")
	for _, args := range [][]string{{"-c", config}, {"--max-row-bytes", "20"}} {
		answer := u.serve(args...).Upload("t.csv", text, "table=t")
		if got := answer.At("detail"); !strings.Contains(got, refusal) {
			t.Errorf("serve %v: %q", args, got)
		}
	}
}

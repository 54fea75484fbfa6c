package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"lading/internal/bucket"
	"lading/internal/testenv"
)

// watchProcess is a running lading watch.
type watchProcess struct {
	*exec.Cmd
	stderr bytes.Buffer
}

// tableSizes takes the receipts that watchers print, to learn how large their table has become.
type tableSizes chan int

func newTableSizes() tableSizes { return make(tableSizes, 1000) }

func (sizes tableSizes) read(receipts io.ReadCloser) {
	defer receipts.Close()
	for decoder := json.NewDecoder(receipts); ; {
		var receipt struct {
			TableRows int `json:"table_rows"`
		}
		if decoder.Decode(&receipt) != nil {
			return
		}
		sizes <- receipt.TableRows
	}
}

// await returns the first size that is told of, and that is at least so many rows.
func (sizes tableSizes) await(t *testing.T, rows int) int {
	t.Helper()
	for deadline := time.After(5 * time.Minute); ; {
		select {
		case size := <-sizes:
			if size >= rows {
				return size
			}
		case <-deadline:
			t.Fatalf("the table never had %d rows", rows)
		}
	}
}

func (u *user) startWatch(sizes tableSizes, args ...string) *watchProcess {
	u.t.Helper()
	p := &watchProcess{Cmd: u.command(append([]string{"watch", "--json"}, args...)...)}
	receipts, stdout, err := os.Pipe()
	if err == nil {
		defer stdout.Close()
		p.Stdout, p.Stderr = stdout, &p.stderr
		err = p.Start()
	}
	if err != nil {
		u.t.Fatal(err)
	}
	go sizes.read(receipts)
	u.t.Cleanup(func() { _ = p.end(os.Kill) })
	return p
}

func (p *watchProcess) end(signal os.Signal) error {
	_ = p.Process.Signal(signal) // it may have ended already
	return p.Wait()
}

func TestTwoWatchersKilledAtRandomLoadEveryRowOnce(t *testing.T) {
	t.Parallel()
	const files, rows, wave = 200, 50, 10
	server := testenv.SharedSeaweed(t)
	u, prefix := newUser(t), server.Bucket(t)+"/drop"
	// The files arrive from outside, by a client of their own.
	upload := exec.Command(testenv.Python(t), "-u", "-c", `
import os, sys, pyarrow.fs
store = pyarrow.fs.S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"], region="us-east-1",
    access_key=os.environ["AWS_ACCESS_KEY_ID"], secret_key=os.environ["AWS_SECRET_ACCESS_KEY"])
for line in sys.stdin:
    path = line.strip()
    with store.open_output_stream(sys.argv[1] + "/" + os.path.basename(path)) as out:
        out.write(open(path, "rb").read())`, strings.TrimPrefix(prefix, bucket.S3+"://"))
	upload.Dir, upload.Env, upload.Stderr = u.folder, append(os.Environ(), server.Env()...), os.Stderr
	arrivals, err := upload.StdinPipe()
	if err == nil {
		err = upload.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = arrivals.Close(), upload.Wait() })

	u.env = server.Env()
	sizes, size := newTableSizes(), 0
	start := func() *watchProcess { return u.startWatch(sizes, prefix, "--table", "t", "--interval", "50ms") }
	watchers, random := []*watchProcess{start(), start()}, rand.New(rand.NewPCG(7, 200))
	for arrived, order := 0, random.Perm(files); arrived < files; {
		for _, n := range order[arrived : arrived+wave] {
			fmt.Fprintln(arrivals, u.write(fmt.Sprintf("%03d.csv", n), rowsCSV(n*rows, rows, "5")))
		}
		// Falling behind by a wave keeps both at work when the signal comes.
		arrived += wave
		if due := (arrived - 2*wave + 1) * rows; size < due {
			size = sizes.await(t, due)
		}
		time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond)
		victim := random.IntN(len(watchers))
		if _ = watchers[victim].end(os.Kill); watchers[victim].ProcessState.Exited() {
			t.Fatalf("a watcher ended by itself: %s", &watchers[victim].stderr)
		}
		if random.IntN(2) == 0 { // as on a machine with no lasting disk
			_ = os.RemoveAll(filepath.Join(u.home, "watch"))
		}
		watchers[victim] = start()
	}
	// The receipt of any load so far may have gone with its watcher, but not that of one more.
	fmt.Fprintln(arrivals, u.write(fmt.Sprintf("%03d.csv", files), rowsCSV(files*rows, rows, "5")))
	sizes.await(t, (files+1)*rows)
	for _, watcher := range watchers {
		_ = watcher.end(os.Kill)
	}
	last := u.try("watch", prefix, "--table", "t", "--once")
	if last.status != 0 || last.stdout != "" || !strings.Contains(last.stderr, "201 files: 201 loaded") {
		t.Errorf("the last look gave %+v", last)
	}
	want := fmt.Sprintf(`{"n":%d,"ids":%[1]d,"last":%d}`, (files+1)*rows, (files+1)*rows-1)
	if got := u.query("SELECT count(*) AS n, count(DISTINCT id) AS ids, max(id) AS last FROM t"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	u.run("verify", "t")
}

func TestWatchFolderFromFlagsAndConfig(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("a.csv", rowsCSV(10, 2, "5"))
	u.write("b.csv", "other\nx\n")
	for _, status := range []int{3, 1} { // a bad file is an error for as long as it stays
		r := u.try("watch", ".", "--table", "t", "--once", "--settle", "0", "--json")
		if r.status != status || !strings.Contains(r.stdout, `"code":"schema_difference"`) || !strings.Contains(r.stderr, "2 files: 1 loaded") {
			t.Errorf("got %+v", r)
		}
	}
	config := u.write("lading.yaml", "watch:\n  - {from: ., table: t, include: ['*.csv'], interval: 20ms, settle: 20ms, options: {nulls: [none]}}\n")
	sizes := newTableSizes()
	watcher := u.startWatch(sizes, "-c", config)
	u.write("b.csv", rowsCSV(12, 1, "none"))
	sizes.await(t, 3)
	if err := watcher.end(syscall.SIGTERM); err != nil {
		t.Errorf("stopping: %v, %s", err, &watcher.stderr)
	}
	if got := u.query("SELECT count(*) AS n, count(amount) AS amounts FROM t"); got != `{"n":3,"amounts":2}` {
		t.Errorf("got %s", got)
	}

	for args, want := range map[string]string{
		"watch":                          "2 needs a FOLDER_OR_URL",
		"watch -c lading.yaml --table x": "2 --table needs a FOLDER_OR_URL",
		"watch . --mode create":          "2 neither --mode create",
		"watch . --mode replace --force": "2 only with --once",
		"watch . --once --force":         "2 nor, to append, --force",
		"watch . --include [":            "2 not a pattern",
		"watch missing":                  "1 there is no folder",
		"watch -c " + u.write("typo.yaml", "watch: [{from: ., options: {date_ordr: dmy}}]"): `1 no option "date_ordr"`,
	} {
		if r := u.try(strings.Fields(args)...); fmt.Sprint(r.status) != want[:1] || !strings.Contains(r.stderr, want[2:]) {
			t.Errorf("%s: got %+v, want %s", args, r, want)
		}
	}
}

func TestConfiguredWatchSpeaksInKeysAndSaysHowToForceAFile(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("day 1.csv", "ID,Note\n1,first\n")
	u.write("day 2.csv", "ID,Note,Extra\n1,second,-\n")
	u.write("day 3.csv", "ID,Note\n1,third\n")
	watch := func(keys string) result {
		config := u.write("lading.yaml", "watch: [{name: days, from: ., include: ['*.csv'], table: t, "+
			"mode: merge, key: [id], settle: 1ms,"+keys+
			" options: {nulls: ['-', n a], rename: {Note: said}, skip_rows: 0, no_trim: true}}]")
		return u.try("watch", "--once", "-c", config)
	}
	r := watch("")
	if r.status != 3 || !strings.Contains(r.stderr, "set evolve: true") || strings.Contains(r.stderr, "--") {
		t.Errorf("got %+v", r)
	}
	r = watch("evolve: true,")
	_, command, _ := strings.Cut(r.stderr, "force it in with: ")
	if got := u.query("FROM t"); r.status != 1 || command == "" || got != `{"id":1,"said":"third"}` {
		t.Fatalf("the table has %s after %+v", got, r)
	}
	command, _, _ = strings.Cut(command, "\n")
	pasted := exec.Command("sh", "-c", command)
	pasted.Dir = u.folder
	pasted.Env = append(u.command().Env, "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"))
	if out, err := pasted.CombinedOutput(); err != nil || u.query("FROM t") != `{"id":1,"said":"second","extra":null}` {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	exportSays(t, watch("evolve: true,").stderr, "2 loaded, 1 skipped, 0 undone, 0 waiting, 0 failed")
	exportSays(t, u.run("history", "t"), "day 3.csv, by watch days\n")
}

package e2e

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"lading/internal/api/apitest"
	"lading/internal/testenv"
)

// servedLock holds up a database's writers, so that a job stops at a known step, until the result is called.
func servedLock(t *testing.T, driver, source, statement string) (release func()) {
	t.Helper()
	db, err := sql.Open(driver, source)
	if err == nil {
		db.SetMaxOpenConns(1)
		_, err = db.Exec(statement)
	}
	if err != nil {
		t.Fatal(err)
	}
	release = func() { _ = db.Close() }
	t.Cleanup(release)
	return release
}

func (u *user) lockFile(name string) func() {
	return servedLock(u.t, "sqlite", filepath.Join(u.home, name)+"?_pragma=busy_timeout(60000)", "BEGIN IMMEDIATE")
}

// loadsBegun counts leases. Each load that begins takes one, which a dead server leaves behind.
func (u *user) loadsBegun() int {
	leases, _ := filepath.Glob(filepath.Join(u.home, "warehouse", ".leases", "*"))
	return len(leases)
}

func TestServeResumesAnUpload(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	s := u.serve()
	content := rowsCSV(1, 20_000, "2.50")
	id := s.TusCreate("resumed.csv", len(content)).CreatedID()
	offset := func() int {
		n, _ := strconv.Atoi(s.Tus().Call("HEAD", "/uploads/"+id, "").Is(200).Header.Get("Upload-Offset"))
		return n
	}
	sendPart := func(from, to int) net.Conn {
		connection, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		s.Must(err)
		fmt.Fprintf(connection, "PATCH /api/v1/uploads/%s HTTP/1.1\r\nHost: localhost\r\nTus-Resumable: 1.0.0\r\nContent-Type: application/offset+octet-stream\r\n"+
			"Upload-Offset: %d\r\nContent-Length: %d\r\n\r\n%s", id, from, len(content)-from, content[from:to])
		return connection
	}
	parts := func() int {
		found, _ := filepath.Glob(filepath.Join(u.home, "uploads", id, "*"))
		return len(found)
	}
	sendPart(0, 100_001).Close()
	s.Until("what came before the connection dropped is stored", func() bool { return s.Get("/files/"+id).At("receivedBytes") == "100001" })

	defer sendPart(offset(), 300_000).Close()
	s.Until("the second part is being written", func() bool { return parts() == 2 })
	s.stop(syscall.SIGKILL)
	s = u.serve()
	at := offset()
	s.TusPatch(id, at, content[at:]).Is(204)
	s.Get("/files/"+id).Is(200, "status=UPLOADED", fmt.Sprintf("checksumSha256=%x", sha256.Sum256([]byte(content))))
	if at != 100_001 || parts() != 2 || s.Get("/files/"+id+"/content").Body != content {
		t.Errorf("resumed at %d, the file has %d parts, or other bytes", at, parts())
	}
	s.Call("POST", "/files/"+id+"/import"+apitest.Wait, "").Is(200, "receipt.rowsLoaded=20000")
}

func TestServeFinishesAJobOnceAfterAKill(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	for name, landed := range map[string]bool{"before its commit": false, "after its commit": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			s := u.serve()
			file := s.File("killed.csv", rowsCSV(1, 1000, ""), "mode=create", "name=Survivor")
			releaseCatalog, releaseState := u.lockFile("catalog.db"), func() {}
			job := s.Job(file)
			s.Until("the load has begun", func() bool { return u.loadsBegun() > 0 })
			if landed {
				releaseState = u.lockFile("state.db")
				releaseCatalog()
				s.Until("the table is there", func() bool { return u.try("schema", "killed").status == 0 })
			}
			s.stop(syscall.SIGKILL)
			releaseCatalog()
			releaseState()

			s = u.serve("--job-lease", "2s")
			done := s.Ended(job).Is(200, "status=COMPLETED", "receipt.status=loaded", "receipt.rowsLoaded=1000", "receipt.columns.*.nulls=[0,1000,0]")
			if recovered := strings.Contains(done.Body, "receipt_recovered"); recovered != landed {
				t.Errorf("the job ended as %s", done.Body)
			}
			s.Get("/tables/killed/history").Is(200, "history.*.tableRows=[1000]")
			s.Get("/connections").Is(200, `connections.*.name=["Survivor"]`)
			s.Get("/events").Is(200, `events.*.type=["FileUploadRecorded","FileReceived"]`)
		})
	}
}

func TestServeGivesUpOnlyOnAJobThatKeepsKillingIt(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	u := newUser(t)
	s := u.serve()
	files := []string{s.File("a.csv", "n\n1\n"), s.File("b.csv", "n\n2\n")}
	release := u.lockFile("catalog.db")
	jobs := []string{s.Job(files[0]), s.Job(files[1])}
	killAfter := func(loads int) {
		s.Until("the loads have begun", func() bool { return u.loadsBegun() >= loads })
		s.stop(syscall.SIGKILL)
	}
	killAfter(2)
	s = u.serve("--job-lease", "2s")
	killAfter(3) // one of the two runs alone, and so is taken for the cause
	release()

	s = u.serve("--job-lease", "2s")
	guilty, innocent := s.Ended(jobs[0]), s.Ended(jobs[1])
	if guilty.At("status") == "COMPLETED" {
		guilty, innocent = innocent, guilty
	}
	guilty.Is(200, "status=FAILED", "error.code=JobAbandoned")
	innocent.Is(200, "status=COMPLETED", "receipt.rowsLoaded=1")
	s.Get("/tables").Is(200, "tables.#=1")
}

func TestServeFinishesItsJobsWhenToldToStop(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	s := u.serve()
	release := u.lockFile("catalog.db")
	s.Running(s.Job(s.File("last.csv", "n\n1\n")))
	s.Must(s.process.Process.Signal(syscall.SIGTERM))
	s.Until("the server takes no more requests", func() bool {
		_, err := s.Try("GET", "//healthz", nil)
		return err != nil
	})
	release()
	if err := s.process.Wait(); err != nil || u.query("FROM last") != `{"n":1}` {
		t.Errorf("a server told to stop during a job ended with %v", err)
	}
}

func TestServeKeepsWarehousesApart(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	home := u.serve("--jobs", "1")
	other := u.serve("-c", u.write("cfg.yaml", "warehouse: {location: elsewhere, catalog: elsewhere.db}\n"))
	send := func(s *served) apitest.Reply {
		return s.With("Idempotency-Key", "same").Upload("a.csv", "n\n1\n", "table=a", "name=Same").Is(201)
	}
	first := send(home)
	connection := "/connections/" + first.At("job.connectionId")
	release := u.lockFile("catalog.db")
	home.Running(home.Job(home.File("held.csv", "n\n3\n")))
	queued := home.Job(home.File("b.csv", "n\n2\n"))

	other.Get(connection).Is(404)
	other.Get(queued).Is(404)
	other.Call("POST", "/files/"+first.At("id")+"/import", "").Is(409, "code=FileInUse")
	send(other)
	other.Get("/connections").Is(200, `connections.*.name=["Same"]`)
	other.Call("DELETE", "/tables/a", "").Is(204)
	release()
	home.Ended(queued).Is(200, "status=COMPLETED")
	other.Get("/tables").Is(200, "tables=[]")
	home.Get("/connections").Is(200, `connections.*.status=["active","active","active"]`)
	home.Get(connection + "/file").Is(200)
}

func TestServeTakesManyClientsAtOnce(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	servedCrowd(newUser(t).serve(), 50, 100)
}

// servedCrowd has each client load its own rows into one new table.
func servedCrowd(s *served, clients, rows int) {
	failures := make(chan error)
	for client := range clients {
		go func() {
			reply, err := s.TryForm("/files/upload"+apitest.Wait, "part.csv", strings.NewReader(rowsCSV(client*rows, rows, "1.50")), "table=crowd", "name=Crowd")
			if err == nil && reply.Status != 201 {
				err = fmt.Errorf("status %d: %s", reply.Status, reply.Body)
			}
			failures <- err
		}()
	}
	for range clients {
		if err := <-failures; err != nil {
			s.T.Error(err)
		}
	}
	s.SQL("SELECT count(*), count(DISTINCT id) FROM crowd").Is(200, fmt.Sprintf("rows=[[%d,%[1]d]]", clients*rows))
	s.Get("/connections").Is(200, `connections.*.name=["Crowd"]`)
}

// servedFirstUse has several processes find a state database empty at once.
func servedFirstUse(u *user, flags ...string) {
	var processes sync.WaitGroup
	for i := range 4 {
		processes.Go(func() {
			if r := u.try(append([]string{"token", "create", fmt.Sprint("racer", i)}, flags...)...); r.status != 0 {
				u.t.Errorf("racing to make the state: %s", r.stderr)
			}
		})
	}
	processes.Wait()
	if list := u.run(append([]string{"token", "list"}, flags...)...); strings.Count(list, "racer") != 4 {
		u.t.Errorf("the tokens are:\n%s", list)
	}
}

func TestServeStateIsMadeOnce(t *testing.T) {
	t.Parallel()
	servedFirstUse(newUser(t))
}

func TestServersFinishEachOthersWork(t *testing.T) {
	t.Parallel()
	store := testenv.StartSeaweed(t)
	postgres := testenv.StartPostgres(t)
	servedFirstUse(newUser(t), "--state", postgres.Database(t))
	database, bucket := postgres.Database(t), store.Bucket(t)
	start := func() *served {
		u := newUser(t)
		u.env = append(store.Env(), "LADING_STATE="+database, "LADING_CATALOG="+database, "LADING_WAREHOUSE="+bucket+"/warehouse", "LADING_UPLOADS="+bucket+"/uploads")
		return u.serve("--job-lease", "3s")
	}
	const files, rows = 5, 500
	first := start()
	first.Upload("0.csv", rowsCSV(0, rows, "1"), "table=shared").Is(201)
	release := servedLock(t, "pgx", database, "BEGIN; LOCK TABLE iceberg_tables IN EXCLUSIVE MODE")
	var jobs []string
	for i := 1; i < files; i++ {
		file := first.File("part.csv", rowsCSV(i*rows, rows, "1"), "force=true")
		first.Call("PUT", file+"/schema", `{"table": "shared"}`).Is(200)
		jobs = append(jobs, first.Job(file))
	}
	first.Running(jobs[0])
	content := rowsCSV(files*rows, rows, "1")
	id := first.TusCreate("shared.csv", len(content)).CreatedID()
	first.TusPatch(id, 0, content[:777]).Is(204)
	first.stop(syscall.SIGKILL)
	release()

	second, third := start(), start()
	second.TusPatch(id, 777, content[777:]).Is(204)
	third.Call("POST", "/files/"+id+"/import"+apitest.Wait, "").Is(200, fmt.Sprintf("receipt.sha256=%x", sha256.Sum256([]byte(content))))
	for _, job := range jobs {
		second.Ended(job).Is(200, "status=COMPLETED", "receipt.status=loaded")
	}
	if attempts := third.Get(jobs[0]).At("attempts"); attempts == "1" {
		t.Error("the killed server's job was not taken over")
	}
	third.SQL("SELECT count(*), count(DISTINCT id) FROM shared").Is(200, fmt.Sprintf("rows=[[%d,%[1]d]]", (files+1)*rows))
	second.Get("/connections").Is(200, "connections.#=1")

	u := newUser(t)
	token := u.token("ops", "--state", database)
	second.Get("/tables").Is(401)
	cookie, _, _ := strings.Cut(second.Call("POST", "/session", fmt.Sprintf(`{"token": %q}`, token)).Is(200).Header.Get("Set-Cookie"), ";")
	third.With("Cookie", cookie).Get("/tables").Is(200)
	if log := second.logged() + third.logged(); strings.Contains(log, testenv.PostgresPassword) || strings.Contains(log, "level=ERROR") {
		t.Errorf("the log has the password or an error:\n%s", log)
	}
}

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

func (s *served) running(job string) {
	s.t.Helper()
	s.until(job+" runs", func() bool { return s.get(job).at("status") == "RUNNING" })
}

func TestServeResumesAnUpload(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	s := u.serve()
	content := rowsCSV(1, 20_000, "2.50")
	id := s.tusCreate("resumed.csv", len(content)).createdID()
	offset := func() int {
		n, _ := strconv.Atoi(s.tus().call("HEAD", "/uploads/"+id, "").is(200).header.Get("Upload-Offset"))
		return n
	}
	sendPart := func(from, to int) net.Conn {
		connection, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
		s.must(err)
		fmt.Fprintf(connection, "PATCH /api/v1/uploads/%s HTTP/1.1\r\nHost: localhost\r\nTus-Resumable: 1.0.0\r\nContent-Type: application/offset+octet-stream\r\n"+
			"Upload-Offset: %d\r\nContent-Length: %d\r\n\r\n%s", id, from, len(content)-from, content[from:to])
		return connection
	}
	parts := func() int {
		found, _ := filepath.Glob(filepath.Join(u.home, "uploads", id, "*"))
		return len(found)
	}
	sendPart(0, 100_001).Close()
	s.until("what came before the connection dropped is stored", func() bool { return s.get("/files/"+id).at("receivedBytes") == "100001" })

	defer sendPart(offset(), 300_000).Close()
	s.until("the second part is being written", func() bool { return parts() == 2 })
	s.stop(syscall.SIGKILL)
	s = u.serve()
	at := offset()
	s.tusPatch(id, at, content[at:]).is(204)
	s.get("/files/"+id).is(200, "status=UPLOADED", fmt.Sprintf("checksumSha256=%x", sha256.Sum256([]byte(content))))
	if at != 100_001 || parts() != 2 || s.get("/files/"+id+"/content").body != content {
		t.Errorf("resumed at %d, the file has %d parts, or other bytes", at, parts())
	}
	s.call("POST", "/files/"+id+"/import"+servedWait, "").is(200, "receipt.rowsLoaded=20000")
}

func TestServeFinishesAJobOnceAfterAKill(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	for name, landed := range map[string]bool{"before its commit": false, "after its commit": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			s := u.serve()
			file := s.file("killed.csv", rowsCSV(1, 1000, ""), "mode=create", "name=Survivor")
			releaseCatalog, releaseState := u.lockFile("catalog.db"), func() {}
			job := s.job(file)
			s.running(job)
			if landed {
				releaseState = u.lockFile("state.db")
				releaseCatalog()
				s.until("the table is there", func() bool { return u.try("schema", "killed").status == 0 })
			}
			s.stop(syscall.SIGKILL)
			releaseCatalog()
			releaseState()

			s = u.serve("--job-lease", "2s")
			done := s.ended(job).is(200, "status=COMPLETED", "receipt.status=loaded", "receipt.rowsLoaded=1000", "receipt.columns.*.nulls=[0,1000,0]")
			if recovered := strings.Contains(done.body, "receipt_recovered"); recovered != landed {
				t.Errorf("the job ended as %s", done.body)
			}
			s.get("/tables/killed/history").is(200, "history.*.tableRows=[1000]")
			s.get("/connections").is(200, `connections.*.name=["Survivor"]`)
			s.get("/events").is(200, `events.*.type=["FileUploadRecorded","FileReceived"]`)
		})
	}
}

func TestServeGivesUpOnlyOnAJobThatKeepsKillingIt(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	u := newUser(t)
	s := u.serve()
	files := []string{s.file("a.csv", "n\n1\n"), s.file("b.csv", "n\n2\n")}
	release := u.lockFile("catalog.db")
	jobs := []string{s.job(files[0]), s.job(files[1])}
	killAfter := func(loads int) { // each load that begins takes a lease, which a dead server leaves behind
		s.until("the loads have begun", func() bool {
			leases, _ := filepath.Glob(filepath.Join(u.home, "warehouse", ".leases", "*"))
			return len(leases) >= loads
		})
		s.stop(syscall.SIGKILL)
	}
	killAfter(2)
	s = u.serve("--job-lease", "2s")
	killAfter(3) // one of the two runs alone, and so is taken for the cause
	release()

	s = u.serve("--job-lease", "2s")
	guilty, innocent := s.ended(jobs[0]), s.ended(jobs[1])
	if guilty.at("status") == "COMPLETED" {
		guilty, innocent = innocent, guilty
	}
	guilty.is(200, "status=FAILED", "error.code=JobAbandoned")
	innocent.is(200, "status=COMPLETED", "receipt.rowsLoaded=1")
	s.get("/tables").is(200, "tables.#=1")
}

func TestServeFinishesItsJobsWhenToldToStop(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	s := u.serve()
	release := u.lockFile("catalog.db")
	s.running(s.job(s.file("last.csv", "n\n1\n")))
	s.must(s.process.Process.Signal(syscall.SIGTERM))
	s.until("the server takes no more requests", func() bool {
		_, err := s.try("GET", "//healthz", nil)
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
	send := func(s *served) servedReply {
		return s.with("Idempotency-Key", "same").upload("a.csv", "n\n1\n", "table=a", "name=Same").is(201)
	}
	first := send(home)
	connection := "/connections/" + first.at("job.connectionId")
	release := u.lockFile("catalog.db")
	home.running(home.job(home.file("held.csv", "n\n3\n")))
	queued := home.job(home.file("b.csv", "n\n2\n"))

	other.get(connection).is(404)
	other.get(queued).is(404)
	other.call("POST", "/files/"+first.at("id")+"/import", "").is(409, "code=FileInUse")
	send(other)
	other.get("/connections").is(200, `connections.*.name=["Same"]`)
	other.call("DELETE", "/tables/a", "").is(204)
	release()
	home.ended(queued).is(200, "status=COMPLETED")
	other.get("/tables").is(200, "tables=[]")
	home.get("/connections").is(200, `connections.*.status=["active","active","active"]`)
	home.get(connection + "/file").is(200)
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
			reply, err := s.tryForm("/files/upload"+servedWait, "part.csv", strings.NewReader(rowsCSV(client*rows, rows, "1.50")), "table=crowd", "name=Crowd")
			if err == nil && reply.status != 201 {
				err = fmt.Errorf("status %d: %s", reply.status, reply.body)
			}
			failures <- err
		}()
	}
	for range clients {
		if err := <-failures; err != nil {
			s.t.Error(err)
		}
	}
	s.sql("SELECT count(*), count(DISTINCT id) FROM crowd").is(200, fmt.Sprintf("rows=[[%d,%[1]d]]", clients*rows))
	s.get("/connections").is(200, `connections.*.name=["Crowd"]`)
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
	first.upload("0.csv", rowsCSV(0, rows, "1"), "table=shared").is(201)
	release := servedLock(t, "pgx", database, "BEGIN; LOCK TABLE iceberg_tables IN EXCLUSIVE MODE")
	var jobs []string
	for i := 1; i < files; i++ {
		file := first.file("part.csv", rowsCSV(i*rows, rows, "1"), "force=true")
		first.call("PUT", file+"/schema", `{"table": "shared"}`).is(200)
		jobs = append(jobs, first.job(file))
	}
	first.running(jobs[0])
	content := rowsCSV(files*rows, rows, "1")
	id := first.tusCreate("shared.csv", len(content)).createdID()
	first.tusPatch(id, 0, content[:777]).is(204)
	first.stop(syscall.SIGKILL)
	release()

	second, third := start(), start()
	second.tusPatch(id, 777, content[777:]).is(204)
	third.call("POST", "/files/"+id+"/import"+servedWait, "").is(200, fmt.Sprintf("receipt.sha256=%x", sha256.Sum256([]byte(content))))
	for _, job := range jobs {
		second.ended(job).is(200, "status=COMPLETED", "receipt.status=loaded")
	}
	if attempts := third.get(jobs[0]).at("attempts"); attempts == "1" {
		t.Error("the killed server's job was not taken over")
	}
	third.sql("SELECT count(*), count(DISTINCT id) FROM shared").is(200, fmt.Sprintf("rows=[[%d,%[1]d]]", (files+1)*rows))
	second.get("/connections").is(200, "connections.#=1")

	u := newUser(t)
	token := u.token("ops", "--state", database)
	second.get("/tables").is(401)
	cookie, _, _ := strings.Cut(second.call("POST", "/session", fmt.Sprintf(`{"token": %q}`, token)).is(200).header.Get("Set-Cookie"), ";")
	third.with("Cookie", cookie).get("/tables").is(200)
	if log := second.logged() + third.logged(); strings.Contains(log, testenv.PostgresPassword) || strings.Contains(log, "level=ERROR") {
		t.Errorf("the log has the password or an error:\n%s", log)
	}
}

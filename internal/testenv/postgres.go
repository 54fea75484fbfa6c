package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
)

// PostgresPassword is the password of the superuser, postgres.
const PostgresPassword = "pg-s3cret-word"

// Postgres is a PostgreSQL server on loopback, set up for logical replication.
type Postgres struct {
	Port      int
	psql      string
	databases atomic.Int64
}

// StartPostgres runs a server until the test ends, or skips the test. Settings
// are NAME=VALUE. Starting takes a second or two, so subtests share a server
// and each takes a Database.
func StartPostgres(t testing.TB, settings ...string) *Postgres {
	t.Helper()
	initdb, dir := Program(t, "initdb"), t.TempDir()
	data, password := filepath.Join(dir, "data"), filepath.Join(dir, "password")
	if err := os.WriteFile(password, []byte(PostgresPassword), 0o600); err != nil {
		t.Fatal(err)
	}
	create := exec.Command(initdb, "--pgdata", data, "--username", "postgres", "--pwfile", password,
		"--auth", "password", "--encoding", "UTF8", "--no-locale", "--no-sync")
	if output, err := unprivileged(create).CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}

	p := &Postgres{Port: FreePort(t), psql: Program(t, "psql")}
	port := strconv.Itoa(p.Port)
	args := []string{"-D", data, "-h", "127.0.0.1", "-p", port, "-k", ""}
	for _, setting := range append([]string{"fsync=off", "wal_level=logical", "max_replication_slots=50", "max_wal_senders=50"}, settings...) {
		args = append(args, "-c", setting)
	}
	isReady := Program(t, "pg_isready")
	Start(t, unprivileged(exec.Command(Program(t, "postgres"), args...)), syscall.SIGQUIT, func() error {
		return exec.Command(isReady, "--host", "127.0.0.1", "--port", port, "--username", "postgres").Run()
	})
	return p
}

// Database makes an empty database and returns its URL.
func (p *Postgres) Database(t testing.TB) string {
	t.Helper()
	name := fmt.Sprint("test_", p.databases.Add(1))
	p.SQL(t, p.url("postgres"), "CREATE DATABASE "+name+" STRATEGY FILE_COPY") // or every slot would read its pages
	return p.url(name)
}

// SQL runs statements through psql and returns what it prints: a row a line, with | between values.
func (p *Postgres) SQL(t testing.TB, url, statements string) string {
	t.Helper()
	output, err := exec.Command(p.psql, "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--command", statements, url).CombinedOutput()
	if err != nil {
		t.Fatalf("psql: %v\n%s", err, output)
	}
	return string(output)
}

func (p *Postgres) url(database string) string {
	return fmt.Sprintf("postgres://postgres:%s@127.0.0.1:%d/%s?sslmode=disable", PostgresPassword, p.Port, database)
}

package testenv

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

// MySQLPassword is the password of the user lading, who has every privilege.
const MySQLPassword = "my-s3cret-word"

// MySQL is a MySQL or MariaDB server on loopback, which logs whole rows with full metadata.
type MySQL struct {
	Port      int
	MariaDB   bool
	client    string
	databases atomic.Int64
}

// StartMySQL runs a server until the test ends, or skips the test. Settings are
// NAME=VALUE. Starting takes several seconds, so subtests share a server and
// each takes a Database.
func StartMySQL(t testing.TB, settings ...string) *MySQL {
	t.Helper()
	m := &MySQL{client: Program(t, "mysql")}
	server, data := Program(t, "mysqld"), filepath.Join(t.TempDir(), "data")
	small := []string{"innodb-redo-log-capacity=32M", "innodb-flush-method=nosync"}
	prepareData(t, exec.Command(server, mysqlFlags(data, append(small, "initialize-insecure"))...))
	m.start(t, server, data, append(append(small, "mysqlx=OFF"), settings...))
	return m
}

// StartMariaDB is StartMySQL for MariaDB.
func StartMariaDB(t testing.TB, settings ...string) *MySQL {
	t.Helper()
	m := &MySQL{MariaDB: true, client: Program(t, "mariadb")}
	server, data := Program(t, "mariadbd"), filepath.Join(t.TempDir(), "data")
	small := []string{"innodb-log-file-size=32M", "character-set-server=utf8mb4"}
	prepareData(t, exec.Command(Program(t, "mariadb-install-db"), mysqlFlags(data, append(small, "skip-test-db"))...))
	m.start(t, server, data, append(small, settings...))
	return m
}

// mysqlFlags gives each server, and each preparation of one, a temporary folder of its own:
// a server that starts deletes any temporary tables that it finds there.
func mysqlFlags(data string, settings []string) []string {
	flags := []string{"--no-defaults", "--datadir=" + data, "--tmpdir=" + filepath.Dir(data),
		"--skip-name-resolve", "--innodb-flush-log-at-trx-commit=0",
		"--innodb-doublewrite=0", "--innodb-use-native-aio=0", "--performance-schema=OFF"}
	if os.Geteuid() == 0 {
		flags = append(flags, "--user=root")
	}
	for _, setting := range settings {
		flags = append(flags, "--"+setting)
	}
	return flags
}

func prepareData(t testing.TB, command *exec.Cmd) {
	t.Helper()
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command.Path, err, output)
	}
}

func (m *MySQL) start(t testing.TB, server, data string, settings []string) {
	t.Helper()
	first := filepath.Join(filepath.Dir(data), "first.sql")
	statements := "CREATE USER lading IDENTIFIED BY '" + MySQLPassword + "';\nGRANT ALL ON *.* TO lading WITH GRANT OPTION;\n"
	if err := os.WriteFile(first, []byte(statements), 0o600); err != nil {
		t.Fatal(err)
	}
	m.Port = FreePort(t)
	// The socket's path is relative to the data folder, since a test's own may be too long for one.
	settings = append([]string{"bind-address=127.0.0.1", "port=" + strconv.Itoa(m.Port), "socket=server.sock", "init-file=" + first,
		"max-allowed-packet=64M", "server-id=1", "log-bin=binlog", "sync-binlog=0",
		"binlog-format=ROW", "binlog-row-image=FULL", "binlog-row-metadata=FULL"}, settings...)
	Start(t, exec.Command(server, mysqlFlags(data, settings)...), syscall.SIGKILL, func() error {
		return m.Client("/mysql", "--execute", "SELECT 1").Run()
	})
}

// Database makes an empty database and returns its URL.
func (m *MySQL) Database(t testing.TB) string {
	t.Helper()
	name := fmt.Sprint("test_", m.databases.Add(1))
	m.SQL(t, "/mysql", "CREATE DATABASE "+name)
	return fmt.Sprintf("mysql://lading:%s@127.0.0.1:%d/%s", MySQLPassword, m.Port, name)
}

// Client returns the server's own command line client, aimed at the database of a URL.
func (m *MySQL) Client(url string, args ...string) *exec.Cmd {
	database, _, _ := strings.Cut(path.Base(url), "?")
	command := exec.Command(m.client, append([]string{"--no-defaults", "--protocol=tcp", "--host=127.0.0.1", "--port=" + strconv.Itoa(m.Port),
		"--user=lading", "--default-character-set=utf8mb4", "--max-allowed-packet=64M", "--batch", "--raw", "--skip-column-names",
		"--database=" + database}, args...)...)
	command.Env = append(os.Environ(), "MYSQL_PWD="+MySQLPassword)
	return command
}

// SQL runs statements through the client and returns what it prints: a row a line, with tabs between values.
func (m *MySQL) SQL(t testing.TB, url, statements string) string {
	t.Helper()
	var complaints bytes.Buffer
	command := m.Client(url)
	command.Stdin, command.Stderr = strings.NewReader(statements), &complaints
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", m.client, err, &complaints)
	}
	return string(output)
}

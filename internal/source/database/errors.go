package database

import (
	"net/url"
	"strings"

	"lading/internal/report"
)

const (
	codeUnreachable = "cannot_connect"
	codeLost        = "connection_lost"
)

// Away reports whether an error is one that a restart of the database gives.
func Away(err error) bool {
	return report.HasCode(err, codeUnreachable) || report.HasCode(err, codeLost) || report.HasCode(err, CodeCaptureBusy)
}

// Unreachable is the error of a connection that could not be made. It keeps
// no cause, since a driver's errors hold its settings, password and all.
func Unreachable(u *url.URL, cause error) error {
	reason := strings.Join(strings.Fields(cause.Error()), " ")
	if password, _ := u.User.Password(); password != "" {
		reason = strings.ReplaceAll(reason, password, "***")
	}
	shown := Redacted(u)
	if u.User == nil && strings.Contains(u.RawQuery, "@") { // the host may be the start of a password that has a ? in it
		shown, reason = "the database", "the URL may have a ? in its password, which must be written %3F"
	}
	return report.Remote.Errorf(codeUnreachable, "cannot connect to %s: %s", shown, reason).
		Try("check the URL's host, port, user, password, database and sslmode, and that the server is running")
}

// Lost is the error of a connection that ended too soon.
func Lost(cause error) error {
	return report.Passing.Errorf(codeLost, "the connection to the database was lost: %w", cause).
		Try("run the command again")
}

// Refused is the error of a statement that the server would not run or finish.
func Refused(cause error) error {
	return report.Remote.Errorf("source_refused", "the database answered: %w", cause).
		Try("check the export's table or query, and that the user may SELECT from it")
}

// NoTable is the error of a table that the server does not have.
func NoTable(name string) error {
	return report.Missing.Errorf("no_source_table", "the database has no table %s that this user can see", name).
		Try("check the name, its schema and its letter case; %s lists the tables", report.Run("init", "-o", "-"))
}

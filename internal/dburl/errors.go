package dburl

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"lading/internal/report"
)

// The codes of the errors that a restart of the database gives.
const (
	CodeUnreachable = "cannot_connect"
	CodeLost        = "connection_lost"
)

// Unusable is the error of a URL whose settings a driver refused. The driver's own text would quote the URL.
func Unusable(u *url.URL, refusal error) error {
	return report.Data.Errorf("bad_database_url", "the settings of %s cannot be used: %v", Redacted(u),
		cmp.Or(errors.Unwrap(refusal), errors.New("one is not valid"))).Try("check the parameters after the ? in the URL")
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
	return report.Remote.Errorf(CodeUnreachable, "cannot connect to %s: %s", shown, reason).
		Try("check the URL's host, port, user, password, database and sslmode, and that the server is running")
}

// Lost is the error of a connection that ended too soon.
func Lost(cause error) error {
	return report.Passing.Errorf(CodeLost, "the connection to the database was lost: %w", cause).
		Try("run the command again")
}

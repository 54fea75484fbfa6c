// Package dburl reads a database's URL, and makes the errors of a connection to it without its password.
package dburl

import (
	"net/url"
	"strings"

	"lading/internal/report"
)

// Engine names a kind of server, and the package that reads it.
type Engine string

// The engines. MySQL stands for MariaDB too.
const (
	Postgres Engine = "postgres"
	MySQL    Engine = "mysql"
)

// Parse reads a database's URL. Its errors repeat no part of the text.
func Parse(text string) (Engine, *url.URL, error) {
	const form = "write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE or mysql://USER:PASSWORD@HOST:PORT/DATABASE, " +
		"with marks in the password percent-encoded (%40 for @, %2F for /, %23 for #, %3F for ?, %25 for %)"
	u, err := url.Parse(strings.TrimSpace(text))
	// An @ past the host means that a mark in the password ended the host early.
	if err != nil || u.Opaque != "" || u.Fragment != "" || strings.Contains(u.EscapedPath(), "@") ||
		u.User == nil && u.Host != "" && strings.Contains(strings.SplitN(u.RawQuery, "=", 2)[0], "@") {
		return "", nil, report.Data.Errorf("bad_database_url", "the database's URL cannot be read").Try("%s", form)
	}
	switch u.Scheme {
	case "postgres", "postgresql":
		return Postgres, u, nil
	case "mysql", "mariadb":
		return MySQL, u, nil
	}
	return "", nil, report.Data.Errorf("bad_database_url", "the URL is not of a PostgreSQL, MySQL or MariaDB database").
		Try("%s", form)
}

// Redacted spells a URL without its password and parameters, for logs and manifests.
func Redacted(u *url.URL) string {
	shown := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
	if u.User != nil {
		shown.User = url.User(u.User.Username())
	}
	return shown.String()
}

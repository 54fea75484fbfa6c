package config

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"lading/internal/dburl"
	"lading/internal/report"
	"lading/internal/setting"
)

// Postgres is the keys of that target. With none, PostgreSQL's own variables say where it is.
type Postgres struct {
	URL     string `yaml:"url"`
	URLEnv  string `yaml:"url_env"`
	URLFile string `yaml:"url_file"`
}

// DuckDB is the keys of that target.
type DuckDB struct {
	Path string `yaml:"path"`
}

func (p Postgres) check() error {
	if countSet(p.URL, p.URLEnv, p.URLFile) > 1 {
		return invalid("load takes only one of url_env, url_file and url").Try("keep one of them")
	}
	return checkURLKeys(p.URLEnv, p.URLFile)
}

// ReadURL returns the database's URL, which is a secret.
func (p Postgres) ReadURL() (string, error) {
	if p == (Postgres{}) {
		return "postgres://", nil
	}
	text, err := readURL("load", p.URL, p.URLEnv, p.URLFile)
	if err != nil {
		return "", err
	}
	engine, _, err := dburl.Parse(text)
	if err == nil && engine != dburl.Postgres {
		err = invalid("the URL under load is not of a PostgreSQL database").Try("start it with postgres://")
	}
	return strings.TrimSpace(text), err
}

// checkURLKeys refuses the URL itself in the place of its variable or file, where later errors would show it.
func checkURLKeys(variable, file string) error {
	if strings.ContainsAny(variable, ":/@= ") || strings.Contains(file, "://") {
		return invalid("url_env takes the name of an environment variable, and url_file a path").
			Try("put the URL in that variable or file")
	}
	return nil
}

// readURL returns the URL that a section's keys lead to.
func readURL(section, given, variable, file string) (string, error) {
	switch {
	case variable != "":
		if text := os.Getenv(variable); text != "" {
			return text, nil
		}
		return "", invalid("the environment variable %s, which %s.url_env names, is not set", variable, section).
			Try("set it to the database's URL")
	case file != "":
		text, err := os.ReadFile(file)
		if err != nil {
			return "", invalid("cannot read %s.url_file: %w", section, err).
				Try("check the path, which starts from the current folder")
		}
		return strings.TrimSpace(string(text)), nil
	}
	return given, nil
}

// To returns the section with the target that one word names: a PostgreSQL URL, a file
// that ends in .duckdb or .ddb, or any file after "duckdb:". Its errors repeat no URL.
func (t Target) To(place string) (Target, error) {
	named := Target{Key: t.Key, CleanupSource: t.CleanupSource, Materialize: t.Materialize}
	path, prefixed := strings.CutPrefix(place, "duckdb:")
	if prefixed {
		path = strings.TrimPrefix(path, "//")
	}
	isFile := prefixed || slices.Contains([]string{".duckdb", ".ddb"}, strings.ToLower(filepath.Ext(path)))
	switch scheme, _, _ := strings.Cut(place, "://"); {
	case scheme != place && (scheme == "postgres" || scheme == "postgresql"):
		named.Kind, named.Postgres.URL = "postgres", place
		if _, _, err := dburl.Parse(place); err != nil {
			return t, report.Usage.Errorf("usage", "the URL after %s cannot be read", setting.To).
				Try("write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, with marks in the password " +
					"percent-encoded (%%40 for @, %%2F for /, %%23 for #, %%3F for ?, %%25 for %%)")
		}
	case isFile && path != "" && !strings.Contains(path, "://"):
		named.Kind, named.DuckDB.Path = "duckdb", path
	default:
		return t, report.Usage.Errorf("usage",
			"%s takes a postgres:// URL, or a local file that ends in .duckdb", setting.To).
			Try("write duckdb:FILE for a DuckDB file of any other name, and name any other target in a config file")
	}
	return named, nil
}

// WithoutPasswords returns a PostgreSQL URL as it may be shown, and anything else as it is.
func WithoutPasswords(place string) string {
	if !strings.HasPrefix(place, "postgres://") && !strings.HasPrefix(place, "postgresql://") {
		return place
	}
	_, u, err := dburl.Parse(place)
	if err != nil {
		return "URL"
	}
	if u.User != nil {
		u.User = url.User(u.User.Username())
	}
	isSecret := func(parameter string) bool {
		name, _, _ := strings.Cut(parameter, "=")
		name, err := url.QueryUnescape(name)
		return err != nil || strings.HasSuffix(strings.ToLower(name), "password")
	}
	u.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(u.RawQuery, "&"), isSecret), "&")
	// A URL without a host is printed without its slashes.
	return u.Scheme + "://" + strings.TrimPrefix(strings.TrimPrefix(u.String(), u.Scheme+":"), "//")
}

package config

import (
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"lading/internal/report"
)

// Target is the load section: where files and exports land.
type Target struct {
	// Kind is iceberg where it is empty.
	Kind string `yaml:"target"`
	// Key is the source's primary key where it is empty.
	Key           []string `yaml:"pk"`
	CleanupSource bool     `yaml:"cleanup_source"`
	// Materialize is for the exports with mode cdc.
	Materialize bool `yaml:"materialize"`

	// Schema takes the tables whose names have no namespace, in PostgreSQL, DuckDB and Snowflake.
	Schema string `yaml:"schema"`

	Postgres  Postgres  `yaml:",inline"`
	DuckDB    DuckDB    `yaml:",inline"`
	Snowflake Snowflake `yaml:",inline"`
	BigQuery  BigQuery  `yaml:",inline"`
}

// Snowflake is the keys of that target. What is left out comes from the connection.
type Snowflake struct {
	Connection         string `yaml:"connection"`
	Role               string `yaml:"role"`
	Warehouse          string `yaml:"warehouse"`
	Database           string `yaml:"database"`
	StorageIntegration string `yaml:"storage_integration"`
}

// BigQuery is the keys of that target.
type BigQuery struct {
	Project         string `yaml:"project"`
	Dataset         string `yaml:"dataset"`
	CredentialsFile string `yaml:"credentials_file"`
	Endpoint        string `yaml:"endpoint"`
	// Lists is array where it is empty, or json.
	Lists string `yaml:"lists"`
}

// IsRemote reports whether the target is a SQL database or warehouse, and not Iceberg.
func (t Target) IsRemote() bool { return t.Kind != "" && t.Kind != "iceberg" }

// Place says which tables a SQL target's keys lead to, leaving out how they are reached.
func (t Target) Place() (string, error) {
	switch t.Kind {
	case "postgres":
		text, err := t.Postgres.ReadURL()
		return strings.Join([]string{t.Kind, WithoutPasswords(text), t.Schema}, " "), err
	case "duckdb":
		path, err := filepath.Abs(t.DuckDB.Path)
		return strings.Join([]string{t.Kind, path, strings.ToLower(t.Schema)}, " "), err
	case "bigquery": // a dataset's letter case matters
		return strings.Join([]string{t.Kind, t.BigQuery.Project, t.BigQuery.Dataset}, " "), nil
	}
	words := []string{t.Kind, t.Snowflake.Connection, t.Snowflake.Database, t.Schema}
	return strings.ToLower(strings.Join(words, " ")), nil
}

func (*Target) foreignKeys() map[string]string { return new(ExportLoad).foreignKeys() }

func (t *Target) check() error {
	if t.Kind == "postgresql" {
		t.Kind = "postgres"
	}
	if t.IsRemote() && !slices.Contains([]string{"postgres", "duckdb", "snowflake", "bigquery"}, t.Kind) {
		return invalid("there is no target %s", report.Quote(WithoutPasswords(t.Kind))).
			Try("use iceberg, postgres, duckdb, snowflake or bigquery")
	}
	for _, own := range []struct {
		kind, keys string
		given      bool
	}{
		{"postgres", "url, url_env and url_file under load are for PostgreSQL", t.Postgres != Postgres{}},
		{"duckdb", "path under load is for DuckDB", t.DuckDB != DuckDB{}},
		{"snowflake", "connection, role, warehouse, database and storage_integration are for Snowflake",
			t.Snowflake != Snowflake{}},
		{"bigquery", "project, dataset, credentials_file, endpoint and lists under load are for BigQuery",
			t.BigQuery != BigQuery{}},
	} {
		if own.given && t.Kind != own.kind {
			return invalid("%s", own.keys).Try("add target: %s, or remove them", own.kind)
		}
	}
	switch {
	case t.Schema != "" && (!t.IsRemote() || t.Kind == "bigquery"):
		return invalid("load has a schema, and schemas are for Snowflake, PostgreSQL and DuckDB").
			Try("name one of those as the target, or remove it")
	case t.Kind == "postgres":
		return t.Postgres.check()
	case t.Kind == "duckdb" && (t.DuckDB.Path == "" || strings.Contains(t.DuckDB.Path, "://")):
		return invalid("DuckDB needs a local file to load into").Try("set path under load, as in path: sales.duckdb")
	case t.Kind == "bigquery":
		return t.BigQuery.check()
	}
	return nil
}

func (b BigQuery) check() error {
	endpoint, err := url.Parse(b.Endpoint)
	switch {
	case b.Project == "" || b.Dataset == "":
		return invalid("BigQuery needs a project and a dataset to load into").Try("set project and dataset under load")
	case !regexp.MustCompile(`^[a-z0-9.:-]+$`).MatchString(b.Project):
		return invalid("%s is not a project's id", report.Quote(b.Project)).Try("give the id, such as acme-data, and not the project's name")
	case !regexp.MustCompile(`^\w+$`).MatchString(b.Dataset):
		return invalid("%s is not a dataset's name", report.Quote(b.Dataset)).Try("give the name alone, of letters, digits and underscores")
	case b.Lists != "" && b.Lists != "array" && b.Lists != "json":
		return invalid("lists cannot be %s", report.Quote(b.Lists)).Try("use array or json")
	case b.Endpoint != "" && (err != nil || endpoint.Host == "" || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" ||
		endpoint.Scheme != "https" && endpoint.Scheme != "http"):
		return invalid("the endpoint under load is not a host's URL").Try("write it like https://bigquery.googleapis.com")
	}
	return nil
}

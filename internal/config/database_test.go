package config

import (
	"strings"
	"testing"
)

func TestToNamesATarget(t *testing.T) {
	t.Parallel()
	configured := Target{Kind: "snowflake", Schema: "raw", Key: []string{"id"}}
	for place, want := range map[string]string{
		"postgres://ann@db/shop": "postgres postgres://ann@db/shop", "postgresql://": "postgres postgresql://",
		"a.duckdb": "duckdb a.duckdb", "postgres/A.DDB": "duckdb postgres/A.DDB",
		"duckdb:a.db": "duckdb a.db", "duckdb:///tmp/a": "duckdb /tmp/a",
	} {
		got, err := configured.To(place)
		if err != nil || got.Kind+" "+got.Postgres.URL+got.DuckDB.Path != want || got.Schema != "" || len(got.Key) != 1 {
			t.Errorf("%s gave %+v, %v", place, got, err)
		}
	}
	for _, place := range []string{
		"", "postgres", "a.db", "duckdb:", "s3://key:s3cret@lake/a.duckdb", "mysql://ann:s3cret@db/shop",
		"postgres://ann:s3cret#1@db/shop", "postgres://ann:s3cret/1@db/shop", "host=db password=s3cret",
	} {
		if _, err := configured.To(place); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s gave %v", place, err)
		}
	}
}

func TestWithoutPasswords(t *testing.T) {
	t.Parallel()
	for place, want := range map[string]string{
		"postgres://ann:s3cret@db:5433/shop?sslmode=require":      "postgres://ann@db:5433/shop?sslmode=require",
		"postgres://ann:s3c@ret@db/shop":                          "postgres://ann@db/shop",
		"postgresql:///shop?pass%77ord=x&host=/run&sslpassword=y": "postgresql:///shop?host=/run",
		"postgres://":                     "postgres://",
		"postgres://ann:s3cret#1@db/shop": "URL",
		"passwords.duckdb":                "passwords.duckdb",
	} {
		if got := WithoutPasswords(place); got != want {
			t.Errorf("%s is shown as %s, want %s", place, got, want)
		}
	}
}

func TestKeysOfDatabaseTargets(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{
		"target: postgresql, url_env: A, schema: raw": "", "target: postgres": "", "target: duckdb, path: a, schema: raw": "",
		"target: duckdb":                                        "needs a local file",
		"path: a.duckdb":                                        "is for DuckDB",
		"target: duckdb, path: a, url_env: A":                   "are for PostgreSQL",
		"target: postgres, url: a, url_env: A":                  "only one of",
		"target: postgres, url_env: 'postgres://ann:s3cret@db'": "name of an environment variable",
		"target: 'postgres://ann:s3cret@db'":                    "there is no target",
	} {
		_, err := Parse([]byte("load: {" + keys + "}"))
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret")) {
			t.Errorf("%s gave %v, want %q", keys, err, want)
		}
	}
}

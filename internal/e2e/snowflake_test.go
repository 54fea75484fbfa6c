package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lading/internal/bucket"
	"lading/internal/target/snowflake/snowtest"
	"lading/internal/testenv"
)

// onSnowflake has a stand-in for an account, and cfg.yaml that names it after these lines.
func onSnowflake(t *testing.T, config string) (*remoteUser, *snowtest.Server) {
	u, server := newUser(t), snowtest.Start(t)
	u.env = []string{"SNOWFLAKE_DEFAULT_CONNECTION_NAME=", "SNOWFLAKE_HOME=" + t.TempDir(), "LADING_CONFIG=cfg.yaml"}
	for name, value := range server.Env() {
		u.env = append(u.env, name+"="+value)
	}
	u.write("cfg.yaml", config+"load: {target: snowflake, storage_integration: "+snowtest.Integration+"}\n")
	return &remoteUser{u, "snowflake", server.DB, "raw.billing", func() int { return len(server.Log()) }}, server
}

func TestSnowflakeReadsABucket(t *testing.T) {
	postgres, store := testenv.SharedPostgres(t), testenv.SharedSeaweed(t)
	testenv.Setenv(t, store.Env())
	source, lake, mirror := postgres.Database(t), store.Bucket(t), t.TempDir()
	u, server := onSnowflake(t, "source: {type: postgres, url_env: SOURCE}\nexports:\n"+
		"  - {name: staged, table: t, mode: incremental, cursor_column: version, destination: {type: s3, bucket: "+strings.TrimPrefix(lake, "s3://")+"}}\n"+
		"  - {name: put, query: 'SELECT *, ARRAY[id, NULL] AS pair FROM t, texts'}\n")
	u.env = append(u.env, "SOURCE="+source)
	server.Buckets = map[string]string{lake: mirror}
	// The stand-in reads folders, so the bucket is copied into one.
	extract := func(statements string) {
		postgres.SQL(t, source, statements)
		u.run("run")
		objects, err := bucket.Open(t.Context(), lake, bucket.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer objects.Close()
		for object, err := range objects.List(t.Context(), "") {
			var content []byte
			if path := filepath.Join(mirror, object.Key); err == nil {
				content, err = objects.Get(t.Context(), object.Key)
				err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600))
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	extract(`CREATE TABLE t (id int PRIMARY KEY, version int, clock time, moment timestamp, raw bytea);
		CREATE TABLE texts AS SELECT '123e4567-e89b-12d3-a456-426614174000'::uuid AS guid, '{"a": [1]}'::jsonb AS doc;
		INSERT INTO t SELECT n, 1, '23:59:59.000001', '1969-12-31 23:59:59.5', '\xff' FROM generate_series(1, 3) n`)
	u.says(u.plan("load"), "URL = '"+lake+"/staged/", "STORAGE_INTEGRATION = STAGING", "PUT 'file://")
	u.run("load")
	extract("UPDATE t SET version = 2 WHERE id = 3; INSERT INTO t (id, version) VALUES (4, 2)")
	u.run("load")
	u.has("SELECT string_agg(id || ':' || version, ' ' ORDER BY id) FROM staged", "1:1 2:1 3:2 4:2")
	u.has("SELECT concat_ws('|', clock, moment, hex(raw)) FROM staged WHERE id = 3", "23:59:59.000001|1969-12-31 23:59:59.5|FF")
	u.has("SELECT concat_ws('|', guid, struct_extract(doc, 'doc')) FROM put WHERE id = 3", `123e4567-e89b-12d3-a456-426614174000|{"a":[1]}`)
	u.has("SELECT max(pair.doc) || count(*) FROM put", "[4,null]4")
	u.says(u.run("check"), "VARIANT", "TIMESTAMP_NTZ(6)")
}

// Snowflake's driver would make ~/.cache/snowflake as the program starts.
func TestStartingWritesNothing(t *testing.T) {
	t.Parallel()
	u, home := newUser(t), t.TempDir()
	u.env = []string{"HOME=" + home, "XDG_CACHE_HOME=" + home, "TMPDIR=" + home, "SF_TEMPORARY_CREDENTIAL_CACHE_DIR="}
	u.run("--help")
	if made, err := os.ReadDir(home); err != nil || len(made) > 0 {
		t.Errorf("starting made %v, %v", made, err)
	}
}

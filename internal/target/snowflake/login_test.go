package snowflake

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/youmark/pkcs8"

	"lading/internal/report"
	"lading/internal/target/snowflake/snowtest"
	tt "lading/internal/target/targettest"
)

func TestSignIn(t *testing.T) {
	t.Parallel()
	const passphrase, wrong = "open sesame", "wrong-secret"
	server, key := snowtest.Start(t), tt.Must(rsa.GenerateKey(rand.Reader, 2048))
	server.PublicKey = &key.PublicKey
	encode := func(kind, passphrase string, cipher pkcs8.Cipher) string {
		options := *pkcs8.DefaultOpts
		options.Cipher = cipher
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: tt.Must(pkcs8.MarshalPrivateKey(key, []byte(passphrase), &options))}))
	}
	keys := map[string]string{
		"plain.p8": encode("PRIVATE KEY", "", nil), "aes.p8": encode("ENCRYPTED PRIVATE KEY", passphrase, pkcs8.AES256CBC),
		"des3.p8": encode("ENCRYPTED PRIVATE KEY", passphrase, pkcs8.TripleDESCBC),
	}
	given := server.Env()
	where := fmt.Sprintf("account = 'test.eu-west-1'\nuser = 'tester'\nhost = %q\nport = %s\nprotocol = 'http'\ndatabase = 'raw'\nschema = 'billing'\n",
		given["SNOWFLAKE_HOST"], given["SNOWFLAKE_PORT"])
	password := fmt.Sprintf("password = %q\n", snowtest.Password)
	type values = map[string]string

	for name, c := range map[string]struct {
		connection string
		files, env values
		// alone adds the general variables, without the password.
		alone      bool
		code, says string
	}{
		"connections.toml": {connection: "prod", files: values{"connections.toml": "[prod]\n" + where + password, "config.toml": "[connections.prod]\naccount = 'x'"}},
		"config.toml":      {connection: "prod", files: values{"config.toml": "[connections.prod]\n" + where + password}},
		"default name":     {files: values{"connections.toml": "[prod]\n" + where + password, "config.toml": "default_connection_name = 'prod'"}},
		"own variable": {
			connection: "prod", files: values{"connections.toml": "[prod]\n" + where + "password = 'stale'"},
			env: values{"SNOWFLAKE_CONNECTIONS_PROD_PASSWORD": snowtest.Password},
		},
		"file before general variable": {connection: "prod", files: values{"connections.toml": "[prod]\n" + where + password}, env: values{"SNOWFLAKE_PASSWORD": wrong}},
		"plain key":                    {alone: true, env: values{"SNOWFLAKE_PRIVATE_KEY_RAW": keys["plain.p8"]}},
		"AES key":                      {alone: true, env: values{"SNOWFLAKE_PRIVATE_KEY_FILE": "~/aes.p8", "PRIVATE_KEY_PASSPHRASE": passphrase}},
		"access token":                 {alone: true, env: values{"SNOWFLAKE_AUTHENTICATOR": "programmatic_access_token", "SNOWFLAKE_TOKEN": snowtest.AccessToken}},
		"token in a file": {connection: "prod", files: values{
			"connections.toml": "[prod]\n" + where + "authenticator = 'PROGRAMMATIC_ACCESS_TOKEN'\ntoken_file_path = '~/.snowflake/token'",
			"token":            snowtest.AccessToken + "\n",
		}},
		"token alone": {alone: true, env: values{"SNOWFLAKE_TOKEN": snowtest.AccessToken}},
		"OAuth token": {alone: true, env: values{"SNOWFLAKE_AUTHENTICATOR": "oauth", "SNOWFLAKE_TOKEN": snowtest.AccessToken}},
		"DES3 key": {connection: "prod", files: values{
			"connections.toml": "[prod]\n" + where + "authenticator = 'snowflake_jwt'\nprivate_key_path = '~/des3.p8'\nprivate_key_file_pwd = '" + passphrase + "'",
		}},

		"no passphrase":    {alone: true, env: values{"SNOWFLAKE_PRIVATE_KEY_FILE": "~/aes.p8"}, code: "invalid_connection", says: "PRIVATE_KEY_PASSPHRASE"},
		"wrong passphrase": {alone: true, env: values{"SNOWFLAKE_PRIVATE_KEY_FILE": "~/aes.p8", "PRIVATE_KEY_PASSPHRASE": wrong}, code: "invalid_connection", says: "cannot decrypt"},
		"wrong password":   {alone: true, env: values{"SNOWFLAKE_PASSWORD": wrong}, code: "sign_in_failed", says: "Incorrect username"},
		"wrong token":      {alone: true, env: values{"SNOWFLAKE_TOKEN": wrong}, code: "sign_in_failed", says: "token"},
		"unknown name":     {connection: "dev", files: values{"connections.toml": "[prod]\n" + where}, code: "invalid_connection", says: "one of: prod"},
		"no files":         {connection: "dev", code: "invalid_connection", says: "SNOWFLAKE_HOME"},
		"broken file":      {connection: "prod", files: values{"connections.toml": "[prod]\npassword = " + wrong}, code: "invalid_connection", says: "connections.toml, line 2"},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			for folder, files := range map[string]values{home: keys, filepath.Join(home, ".snowflake"): c.files} {
				_ = os.MkdirAll(folder, 0o700)
				for name, content := range files {
					if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
						t.Fatal(err)
					}
				}
			}
			warehouse, err := Open(Config{Connection: c.connection, Getenv: func(name string) string {
				if name == "HOME" {
					return home
				} else if c.alone && c.env[name] == "" && name != "SNOWFLAKE_PASSWORD" {
					return given[name]
				}
				return c.env[name]
			}})
			if err == nil {
				defer warehouse.Close()
				_, err = warehouse.Tables(t.Context())
			}
			if (err == nil) != (c.code == "") || err != nil && (!report.HasCode(err, c.code) || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), wrong)) {
				t.Errorf("got the error %v, want the code %q and the words %q", err, c.code, c.says)
			}
		})
	}
}

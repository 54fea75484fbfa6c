// Package snowflake is the target for Snowflake. Package remote does the
// loading; this one signs in, stages parts, and spells Snowflake's SQL.
package snowflake

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/snowflakedb/gosnowflake/v2"

	"lading/internal/report"
	"lading/internal/target/remote"
	_ "lading/internal/target/snowflake/quiet" // before the driver initialises
)

// Config says which account and schema to load into. Its names are written as
// in SQL, and outrank the connection's.
type Config struct {
	// Connection is a name in connections.toml or config.toml. Where it is empty,
	// SNOWFLAKE_ACCOUNT and its like are used if set, and else the default connection.
	Connection                        string
	Role, Warehouse, Database, Schema string
	// StorageIntegration lets Snowflake read exported parts in their bucket.
	StorageIntegration string
	// AzureAccounts has the storage account of each container.
	AzureAccounts map[string]string
	// Getenv reads the environment.
	Getenv func(name string) string
	remote.Config
}

// Open returns the target, without connecting.
func Open(config Config) (*remote.Warehouse, error) {
	a, err := newAccount(config)
	if err != nil {
		return nil, err
	}
	return remote.New(a.dialect, a, config.Config), nil
}

// account implements remote.Driver.
type account struct {
	dialect
	integration   string
	azureAccounts map[string]string
	// One of db and dryRun is set.
	db     *sql.DB
	dryRun io.Writer
}

func newAccount(config Config) (*account, error) {
	found, err := findSettings(config.Connection, config.Getenv)
	if named := config.Database != "" && config.Schema != ""; err != nil && (config.DryRun == nil || !named) {
		return nil, err
	}
	a := &account{azureAccounts: config.AzureAccounts, dryRun: config.DryRun, integration: typedName(config.StorageIntegration)}
	a.database, a.schema = typedName(cmp.Or(config.Database, found.get("database"))), typedName(cmp.Or(config.Schema, found.get("schema")))
	if a.database == "" || a.schema == "" {
		return nil, report.Setup.Errorf("invalid_config", "Snowflake needs a database and a schema to load into").
			Try("set database and schema under load in the config file, or in the connection")
	}
	if a.dryRun != nil {
		return a, nil
	}
	login, err := found.login()
	if err != nil {
		return nil, err
	}
	login.Database, login.Schema = loginName(a.database), loginName(a.schema)
	login.Role = loginName(typedName(cmp.Or(config.Role, found.get("role"))))
	login.Warehouse = loginName(typedName(cmp.Or(config.Warehouse, found.get("warehouse"))))
	// It would repeat on standard error what it returns.
	if err := gosnowflake.GetLogger().SetLogLevel("fatal"); err != nil {
		return nil, fmt.Errorf("silence Snowflake's driver: %w", err)
	}
	a.db = sql.OpenDB(connector{login})
	a.db.SetConnMaxIdleTime(10 * time.Minute)
	a.db.SetConnMaxLifetime(time.Hour)
	return a, nil
}

// sessionParameters outrank whatever the account, the user or the connection has set.
func sessionParameters() map[string]*string {
	return map[string]*string{
		"TIMEZONE":                       new("UTC"),  // in any other, COPY shifts instants
		"DATE_INPUT_FORMAT":              new("AUTO"), // which takes the ISO literals of Export
		"TIME_INPUT_FORMAT":              new("AUTO"),
		"TIMESTAMP_INPUT_FORMAT":         new("AUTO"),
		"AUTOCOMMIT":                     new("true"),
		"TRANSACTION_ABORT_ON_ERROR":     new("true"),
		"QUOTED_IDENTIFIERS_IGNORE_CASE": new("false"),
		"LOCK_TIMEOUT":                   new("3600"),
	}
}

// connector gives each connection parameters of its own, since the driver writes to them.
type connector struct{ login gosnowflake.Config }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	c.login.Params = sessionParameters()
	if path := c.login.TokenFilePath; path != "" { // the driver would send the file's line end too
		token, err := os.ReadFile(path)
		if err != nil { // the path is left out in case it is the token itself
			return nil, errors.New("cannot read the connection's token_file_path")
		}
		c.login.Token, c.login.TokenFilePath = strings.TrimSpace(string(token)), ""
	}
	return gosnowflake.NewConnector(gosnowflake.SnowflakeDriver{}, c.login).Connect(ctx)
}

func (connector) Driver() driver.Driver { return gosnowflake.SnowflakeDriver{} }

// Session implements remote.Driver.
func (a *account) Session(ctx context.Context) (remote.Session, error) {
	if a.dryRun != nil {
		return &session{account: a}, nil
	}
	conn, err := a.db.Conn(ctx)
	if err != nil {
		return nil, cmp.Or[error](ctx.Err(), report.Remote.Errorf("sign_in_failed", "cannot sign in to Snowflake: %s", describe(err)).
			Try("check the connection's account, user and key, token or password, and that its role may use the warehouse, database and schema"))
	}
	return &session{account: a, conn: conn}, nil
}

// Close implements remote.Driver.
func (a *account) Close() error {
	if a.db == nil {
		return nil
	}
	return a.db.Close()
}

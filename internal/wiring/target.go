package wiring

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"lading/internal/bucket"
	"lading/internal/schema"
	"lading/internal/target"
	"lading/internal/target/bigquery"
	"lading/internal/target/duckdb"
	"lading/internal/target/iceberg"
	"lading/internal/target/iceberg/engines"
	"lading/internal/target/postgres"
	"lading/internal/target/remote"
	"lading/internal/target/snowflake"
)

// openTarget opens what the config's load section names, once the home folder is open.
func (s *Site) openTarget(ctx context.Context) (target.Target, error) {
	if s.Config.Load.IsRemote() {
		opened, err := s.openRemote()
		s.remote = opened
		return opened, err
	}
	settings, err := s.warehouseSettings()
	if err == nil {
		s.iceberg, err = iceberg.Open(ctx, settings)
	}
	return s.iceberg, err
}

// openRemote opens a SQL target, without connecting.
func (s *Site) openRemote() (*remote.Warehouse, error) {
	local := remote.Config{Temp: s.Home.Temp(), Rejects: filepath.Join(s.Home.Dir(), "rejects"), DryRun: s.DryRun}
	switch section := s.Config.Load; section.Kind {
	case "postgres":
		url, err := section.Postgres.ReadURL()
		if err != nil {
			return nil, err
		}
		return postgres.Open(postgres.Config{URL: url, Schema: section.Schema, Config: local})
	case "duckdb":
		return duckdb.Open(duckdb.Config{Path: section.DuckDB.Path, Schema: section.Schema, Config: local})
	case "bigquery":
		keys := section.BigQuery
		return bigquery.Open(bigquery.Config{
			Project: keys.Project, Dataset: keys.Dataset, CredentialsFile: keys.CredentialsFile,
			Endpoint:  keys.Endpoint,
			JSONLists: keys.Lists == "json", Config: local,
		})
	}
	keys, accounts := s.Config.Load.Snowflake, map[string]string{}
	for _, export := range s.Config.Exports {
		if d := export.Destination; d != nil && d.Type == "azure" {
			accounts[d.Bucket] = cmp.Or(d.Account, os.Getenv("AZURE_STORAGE_ACCOUNT"))
		}
	}
	return snowflake.Open(snowflake.Config{
		Connection: keys.Connection, Role: keys.Role, Warehouse: keys.Warehouse, Database: keys.Database,
		Schema: s.Config.Load.Schema, StorageIntegration: keys.StorageIntegration, AzureAccounts: accounts,
		Getenv: os.Getenv, Config: local,
	})
}

// Relation returns a table's name as the SQL target's own statements spell it, once that is open.
func (s *Site) Relation(ctx context.Context, name schema.TableName) (string, error) {
	return s.remote.Relation(ctx, name)
}

// warehouseSettings goes by the environment, then the config file, then the home folder.
func (s *Site) warehouseSettings() (iceberg.Config, error) {
	section, err := s.Config.Warehouse.WithEnvironment(os.Getenv)
	if err != nil {
		return iceberg.Config{}, err
	}
	cacheBytes, err := section.CacheBytes()
	return iceberg.Config{
		Warehouse: cmp.Or(section.Location, s.Home.Warehouse()),
		Storage: bucket.Options{
			Endpoint: section.Endpoint, Region: section.Region, Profile: section.Profile, Account: section.Account,
		},
		Catalog: cmp.Or(section.Catalog, s.Home.Catalog()),
		REST: iceberg.RESTOptions{
			Warehouse: section.CatalogWarehouse, Prefix: section.CatalogPrefix, Scope: section.CatalogScope,
			Token: os.Getenv("LADING_CATALOG_TOKEN"), Credential: os.Getenv("LADING_CATALOG_CREDENTIAL"),
		},
		Temp: s.Home.Temp(), Cache: filepath.Join(s.Home.Dir(), "cache"), CacheBytes: cacheBytes,
	}, err
}

// ReaderSettings returns the settings with which other programs read the tables, by the program's name.
// The target must be Iceberg.
func (s *Site) ReaderSettings(ctx context.Context) (map[string]string, error) {
	if err := s.Open(ctx); err != nil {
		return nil, err
	}
	settings, err := s.warehouseSettings()
	if err != nil {
		return nil, err
	}
	if storage := &settings.Storage; strings.HasPrefix(settings.Warehouse, bucket.S3+"://") {
		storage.Endpoint = cmp.Or(storage.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
		storage.Region = cmp.Or(storage.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"),
			bucket.DefaultRegion)
	}
	setup, err := engines.New(settings)
	if err != nil {
		return nil, err
	}
	names, err := s.Tables.Names(ctx)
	if err != nil {
		return nil, err
	}
	var stored []engines.Table
	for _, name := range names {
		if metadata, err := s.iceberg.MetadataLocation(ctx, name); err != nil {
			return nil, err
		} else if metadata != "" {
			stored = append(stored, engines.Table{Name: name, Metadata: metadata})
		}
	}
	return map[string]string{
		"trino": setup.Trino(), "spark": setup.Spark(), "pyiceberg": setup.PyIceberg(), "duckdb": setup.DuckDB(stored),
	}, nil
}

// Package engines writes the settings with which other programs read a
// warehouse. They hold no secret: each program takes those from its environment.
package engines

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"lading/internal/bucket"
	"lading/internal/report"
	"lading/internal/target/iceberg"
)

// Setup is a warehouse's settings, as other programs need them.
type Setup struct {
	place bucket.Location
	root  string

	kind iceberg.CatalogKind
	// catalog is a SQLite file's absolute path, or a URL with no user and no password.
	catalog string
	user    string
	// rest has a REST catalog's settings. Its secrets only show which kind is in use.
	rest iceberg.RESTOptions
}

// New returns the setup of a warehouse. Its storage options must be complete,
// since not every program reads the variables that a cloud's own tools do.
func New(config iceberg.Config) (*Setup, error) {
	place, err := bucket.Parse(config.Warehouse, config.Storage)
	if err != nil {
		return nil, err
	}
	s := &Setup{place: place, root: iceberg.Root(place), kind: iceberg.KindOf(config.Catalog), rest: config.REST}
	if s.kind == iceberg.SQLite {
		s.catalog, err = filepath.Abs(config.Catalog)
		return s, err
	}
	address, err := url.Parse(config.Catalog)
	if err != nil || s.kind == "" {
		return nil, report.Internal.Errorf("catalog_failed", "the catalog's URL is malformed").Try("write it like postgres://USER@HOST:5432/DATABASE")
	}
	query, kept := address.Query(), url.Values{}
	for _, name := range []string{"sslmode", "sslrootcert"} {
		if query.Has(name) {
			kept.Set(name, query.Get(name))
		}
	}
	s.user = cmp.Or(address.User.Username(), query.Get("user"))
	if address.User, address.RawQuery = nil, kept.Encode(); s.kind == iceberg.Postgres {
		address.Scheme = "postgresql"
	}
	s.catalog = address.String()
	return s, nil
}

// settings is a list of keys and values, which leaves out the empty ones.
type settings [][2]string

func (s *settings) add(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			*s = append(*s, [2]string{pairs[i], pairs[i+1]})
		}
	}
}

// properties writes a Java properties file.
func (s settings) properties(prefix string) string {
	var text strings.Builder
	for _, pair := range s {
		fmt.Fprintf(&text, "%s%s=%s\n", prefix, pair[0], strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(pair[1]))
	}
	return text.String()
}

// when returns text if the condition holds, and otherwise nothing.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// Trino returns a catalog's properties file.
func (s *Setup) Trino() string {
	const title = "# Trino: etc/catalog/iceberg.properties\n"
	list := settings{{"connector.name", "iceberg"}}
	switch s.kind {
	case iceberg.SQLite:
		return "# Trino needs a PostgreSQL or REST catalog, and this warehouse's is in SQLite. See docs/deployment.md.\n"
	case iceberg.Postgres:
		const jdbc = "iceberg.jdbc-catalog."
		list.add("iceberg.catalog.type", "jdbc", jdbc+"catalog-name", iceberg.CatalogName, jdbc+"driver-class", "org.postgresql.Driver",
			jdbc+"connection-url", "jdbc:"+s.catalog, jdbc+"connection-user", s.user, jdbc+"connection-password", "${ENV:PGPASSWORD}",
			jdbc+"default-warehouse-dir", s.root)
	case iceberg.REST:
		const rest = "iceberg.rest-catalog."
		list.add("iceberg.catalog.type", "rest", rest+"uri", s.catalog, rest+"warehouse", s.rest.Warehouse, rest+"prefix", s.rest.Prefix,
			rest+"security", when(s.rest.Token+s.rest.Credential != "", "OAUTH2"),
			rest+"oauth2.token", when(s.rest.Token != "", "${ENV:LADING_CATALOG_TOKEN}"),
			rest+"oauth2.credential", when(s.rest.Token == "" && s.rest.Credential != "", "${ENV:LADING_CATALOG_CREDENTIAL}"))
	}
	switch options := s.place.Options; s.place.Scheme {
	case bucket.S3:
		list.add("fs.native-s3.enabled", "true", "s3.region", options.Region,
			"s3.endpoint", options.Endpoint, "s3.path-style-access", when(options.Endpoint != "", "true"))
	case bucket.GCS:
		list.add("fs.native-gcs.enabled", "true", "gcs.json-key-file-path", "${ENV:GOOGLE_APPLICATION_CREDENTIALS}")
	case bucket.Azure:
		list.add("fs.native-azure.enabled", "true", "azure.auth-type", "ACCESS_KEY", "azure.access-key", "${ENV:AZURE_STORAGE_KEY}")
	default:
		return title + list.properties("") + "# Trino 458 and later also need fs.hadoop.enabled=true for a local folder.\n"
	}
	return title + list.properties("")
}

// Spark returns lines for spark-defaults.conf.
func (s *Setup) Spark() string {
	var list settings
	switch s.kind {
	case iceberg.SQLite:
		list.add(".type", "jdbc", ".uri", "jdbc:sqlite:"+s.catalog, ".warehouse", s.root)
	case iceberg.Postgres:
		list.add(".type", "jdbc", ".uri", "jdbc:"+s.catalog, ".jdbc.user", s.user, ".jdbc.password", "${env:PGPASSWORD}", ".warehouse", s.root)
	case iceberg.REST:
		list.add(".type", "rest", ".uri", s.catalog, ".warehouse", s.rest.Warehouse, ".prefix", s.rest.Prefix, ".scope", s.rest.Scope,
			".token", when(s.rest.Token != "", "${env:LADING_CATALOG_TOKEN}"),
			".credential", when(s.rest.Credential != "", "${env:LADING_CATALOG_CREDENTIAL}"))
	}
	switch options := s.place.Options; s.place.Scheme {
	case bucket.S3:
		list.add(".io-impl", "org.apache.iceberg.aws.s3.S3FileIO", ".client.region", options.Region,
			".s3.endpoint", options.Endpoint, ".s3.path-style-access", when(options.Endpoint != "", "true"))
	case bucket.GCS:
		list.add(".io-impl", "org.apache.iceberg.gcp.gcs.GCSFileIO")
	case bucket.Azure:
		list.add(".io-impl", "org.apache.iceberg.azure.adlsv2.ADLSFileIO")
	}
	return "# Spark: conf/spark-defaults.conf. It needs the jars of iceberg-spark-runtime, the cloud's Iceberg bundle and any JDBC driver.\n" +
		append(settings{{"", "org.apache.iceberg.spark.SparkCatalog"}}, list...).properties("spark.sql.catalog."+iceberg.CatalogName)
}

// PyIceberg returns Python that opens the catalog as the variable catalog.
func (s *Setup) PyIceberg() string {
	var list, secrets settings
	var hint string
	switch s.kind {
	case iceberg.SQLite:
		list.add("type", "sql", "uri", "sqlite:///"+s.catalog, "warehouse", s.root)
	case iceberg.Postgres:
		user := when(s.user != "", url.User(s.user).String()+"@")
		list.add("type", "sql", "uri", strings.Replace(s.catalog, "://", "+psycopg2://"+user, 1), "warehouse", s.root)
		hint = " The password comes from PGPASSWORD."
	case iceberg.REST:
		list.add("type", "rest", "uri", s.catalog, "warehouse", s.rest.Warehouse, "prefix", s.rest.Prefix, "scope", s.rest.Scope)
		secrets.add("token", when(s.rest.Token != "", "LADING_CATALOG_TOKEN"), "credential", when(s.rest.Credential != "", "LADING_CATALOG_CREDENTIAL"))
	}
	switch options := s.place.Options; s.place.Scheme {
	case bucket.S3:
		list.add("s3.region", options.Region, "s3.endpoint", options.Endpoint)
	case bucket.GCS:
		list.add("gcs.service.host", options.Endpoint)
	case bucket.Azure:
		list.add("adls.account-name", s.place.AzureAccount())
		secrets.add("adls.account-key", "AZURE_STORAGE_KEY")
	}
	var text strings.Builder
	fmt.Fprintf(&text, "# PyIceberg.%s\n%sfrom pyiceberg.catalog import load_catalog\ncatalog = load_catalog(%q, **{\n",
		hint, when(len(secrets) > 0, "import os\n"), iceberg.CatalogName)
	for _, pair := range list {
		fmt.Fprintf(&text, "    %q: %q,\n", pair[0], pair[1])
	}
	for _, pair := range secrets {
		fmt.Fprintf(&text, "    %q: os.environ[%q],\n", pair[0], pair[1])
	}
	return text.String() + "})\n"
}

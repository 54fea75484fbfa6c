package mysql

import (
	"context"
	"regexp"
	"strings"

	"lading/internal/report"
	"lading/internal/source/database"
)

// Relation is a described table or query, which knows how to decode its values.
// A table's columns are all of them, invisible ones too, in the table's order.
type Relation struct {
	database.Description
	// schema and table are without quotes. They and all that the catalog gives are empty for a query.
	schema, table string
	// from is what follows FROM.
	from  string
	types []sourceType
	// versioned says that this is a table whose engine keeps snapshots.
	versioned bool
	engine    string
	traits    []traits
	// unique has the columns of each unique index.
	unique map[string][]string
}

// traits are what the catalog says of a column, beyond its type.
type traits struct {
	charset string
	// filled says that a row that was never given a value in it has one.
	nullable, filled bool
}

// Describe implements database.Source.
func (db *DB) Describe(ctx context.Context, request database.Request) (*database.Description, error) {
	r, err := db.relation(ctx, request)
	if err != nil {
		return nil, err
	}
	return &r.Description, nil
}

func (db *DB) relation(ctx context.Context, request database.Request) (*Relation, error) {
	request, err := request.Checked()
	if err != nil {
		return nil, err
	}
	c, err := db.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	if err := c.run(ctx, "START TRANSACTION READ ONLY"); err != nil {
		return nil, err
	}
	return db.describe(ctx, c, request)
}

func (db *DB) describe(ctx context.Context, c conn, request database.Request) (*Relation, error) {
	r := &Relation{from: "(\n" + request.Query + "\n) AS selected"}
	if request.Table != "" {
		if err := r.locate(request.Table, strings.TrimPrefix(db.url.Path, "/")); err != nil {
			return nil, err
		}
	}
	// For a table, this proves that no column is hidden from the user and, in a transaction, holds off DDL.
	rows, err := c.prepared(ctx, "SELECT * FROM "+r.from+" LIMIT 0", nil)
	if request.Table != "" && errorNumber(err) == errNoSuchTable {
		return nil, database.NoTable(request.Table)
	} else if err != nil {
		return nil, failure(ctx, err)
	}
	if request.Table == "" {
		for i, name := range rows.Columns() {
			r.add(name, resultType(rows, i))
		}
	}
	if err = failure(ctx, rows.Close()); err == nil && request.Table != "" {
		err = r.readCatalog(ctx, c, db.mariaDB)
	}
	if err != nil {
		return nil, err
	}
	return r, r.Apply(request, func(i int) bool { return r.types[i].comparand() != "" })
}

func (r *Relation) add(name, spelling string) {
	t, column := parseType(spelling), database.Column{Name: name, SourceType: spelling}
	column.Type, column.Loss = t.own()
	r.Columns, r.types = append(r.Columns, column), append(r.types, t)
}

func (r *Relation) locate(name, defaultSchema string) error {
	const part = "(`(?:[^`]|``)+`|[^`.]+)"
	parts := regexp.MustCompile("^(?:" + part + `\.)?` + part + "$").FindStringSubmatch(name)
	if parts == nil {
		return database.NoTable(name)
	}
	for i, p := range parts[1:] {
		if strings.HasPrefix(p, "`") {
			parts[i+1] = strings.ReplaceAll(p[1:len(p)-1], "``", "`")
		}
	}
	if r.schema, r.table = parts[1], parts[2]; r.schema == "" {
		r.schema = defaultSchema
	}
	if r.schema == "" {
		return report.Missing.Errorf("no_source_table", "neither the URL nor the table's name, %s, says which database it is in", name).
			Try("end the URL with /DATABASE")
	}
	r.from = quote(r.schema) + "." + quote(r.table)
	return nil
}

func (r *Relation) readCatalog(ctx context.Context, c conn, mariaDB bool) error {
	engine, err := c.query(ctx, `SELECT ENGINE, TRANSACTIONS FROM information_schema.TABLES JOIN information_schema.ENGINES USING (ENGINE)
		WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?`, r.schema, r.table)
	if err != nil {
		return err
	}
	var definition string
	if len(engine) > 0 { // a view has none
		if r.engine, r.versioned = engine[0][0], engine[0][1] == "YES"; !r.versioned {
			r.Warnings = append(r.Warnings, "the "+engine[0][0]+" engine keeps no snapshots, so a write during the export can fail its count")
		}
		if mariaDB {
			created, err := c.query(ctx, "SHOW CREATE TABLE "+r.from)
			if err != nil {
				return err
			}
			definition = created[0][1]
		}
	}
	columns, err := c.query(ctx, "SHOW FULL COLUMNS FROM "+r.from)
	if err != nil {
		return err
	}
	for _, column := range columns {
		name, spelling := column[0], column[1]
		// MariaDB's JSON is a LONGTEXT with this check.
		if spelling == "longtext" && (strings.Contains(definition, "CHECK (json_valid("+quote(name)+"))") ||
			strings.Contains(definition, `CHECK (json_valid("`+name+`"))`)) {
			spelling = "json"
		}
		r.add(name, spelling)
		collation, nullable, fallback, extra := column[2], column[3] == "YES", column[5], column[6]
		charset, _, _ := strings.Cut(collation, "_")
		r.traits = append(r.traits, traits{charset, nullable, !nullable || fallback != "" || strings.Contains(extra, "GENERATED")})
	}
	keys, err := c.query(ctx, "SHOW KEYS FROM "+r.from+" WHERE Non_unique = 0")
	r.unique = map[string][]string{}
	for _, key := range keys {
		index, name := key[2], key[4]
		r.unique[index] = append(r.unique[index], name)
		if i := r.Index(name); i >= 0 && index == "PRIMARY" {
			r.Key = append(r.Key, r.Columns[i].Name)
		}
	}
	return err
}

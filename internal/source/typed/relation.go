package typed

import (
	"context"

	"lading/internal/schema"
)

// RelationName is what a query calls the rows that it is given.
const RelationName = "file"

// Relation is rows in Parquet parts, which Lading wrote.
type Relation struct {
	// Columns are found in the parts by their ids. One that the parts lack is null.
	Columns schema.Schema
	// Untyped names the columns that have no value to tell a type by. To a query they are NULL, which goes with any.
	Untyped []string
	Parts   []string
}

// Selector runs queries that can read one relation and nothing else.
type Selector interface {
	// Select starts a query, and hands its result to use, whose error it returns. Its own errors, and the
	// stream's, are *report.Error. They have the code Unsuited where other columns might have made the query right.
	Select(ctx context.Context, sql string, from Relation, use func(Stream) error) error
}

// Unsuited is the code of a query that is well formed, but does not go with its relation's names or types.
const Unsuited = "unsuited_sql"

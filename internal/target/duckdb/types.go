package duckdb

import (
	"slices"
	"strings"

	"lading/internal/duck"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/target/remote"
)

// ownKinds has the types of single values that Lading makes, other than DECIMAL.
var ownKinds = map[string]schema.Kind{
	"VARCHAR": schema.String, "BOOLEAN": schema.Boolean, "BIGINT": schema.Integer, "DOUBLE": schema.Float,
	"DATE": schema.Date, "TIME": schema.Time, "TIMESTAMP": schema.Timestamp, "TIMESTAMPTZ": schema.TimestampTZ,
	"UUID": schema.UUID, "JSON": schema.JSON, "BLOB": schema.Binary,
}

// filledFrom has the types that others are filled from. Any other is filled from text.
var filledFrom = map[string]schema.Type{
	"TINYINT": schema.Of(schema.Integer), "SMALLINT": schema.Of(schema.Integer), "INTEGER": schema.Of(schema.Integer),
	"UTINYINT": schema.Of(schema.Integer), "USMALLINT": schema.Of(schema.Integer),
	"UINTEGER": schema.Of(schema.Integer), "UBIGINT": schema.DecimalOf(20, 0),
	"HUGEINT": schema.DecimalOf(schema.MaxPrecision, 0), "UHUGEINT": schema.DecimalOf(schema.MaxPrecision, 0),
	"FLOAT": schema.Of(schema.Float), "TIME_NS": schema.Of(schema.Time), "TIMESTAMP_S": schema.Of(schema.Timestamp),
	"TIMESTAMP_MS": schema.Of(schema.Timestamp), "TIMESTAMP_NS": schema.Of(schema.Timestamp),
}

// typeOf returns the type of the values that fill a column, and whether Lading would make that column for them.
func typeOf(native duck.Native) (_ schema.Type, own bool) {
	members, own := make([]schema.Field, len(native.Members)), native.Name != "ARRAY"
	for i, member := range native.Members {
		t, ownMember := typeOf(member.Type)
		members[i], own = schema.Field{Name: member.Name, Type: t}, own && ownMember
	}
	switch native.Name {
	case "DECIMAL":
		return schema.DecimalOf(native.Precision, native.Scale), true
	case "LIST", "ARRAY":
		return schema.ListOf(members[0].Type), own
	case "MAP":
		return schema.MapOf(members[0].Type, members[1].Type), own
	case "STRUCT":
		return schema.StructOf(members...), own
	}
	if kind, own := ownKinds[native.Name]; own {
		return schema.Of(kind), true
	}
	return filledFrom[native.Name], false
}

// Form implements remote.Dialect. DuckDB has each of Lading's types.
func (dialect) Form(column schema.Field) (remote.Form, error) {
	name := duck.TypeName(column.Type)
	form := remote.Form{SQL: name, Cast: name, Stored: column.Type, Shipped: column}
	switch {
	case strings.ContainsRune(column.Name+name, 0):
		return form, report.Data.Errorf("name_unsupported", "DuckDB takes no name with a NUL character").
			At(column.Name, 0).Try("give the column another with %s", setting.Rename)
	case repeatsMember(column.Type):
		return form, report.Data.Errorf("type_unsupported",
			"DuckDB cannot tell apart two members of a struct whose names differ only in letter case").
			At(column.Name, 0).Try("load it with %s", setting.Type.To(setting.For(column.Name, "json")))
	}
	return form, nil
}

func repeatsMember(t schema.Type) bool {
	names := schema.Schema(t.Fields).Names()
	return !slices.Equal(schema.Unique(names), names) ||
		slices.ContainsFunc(t.Fields, func(member schema.Field) bool { return repeatsMember(member.Type) })
}

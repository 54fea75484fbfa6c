package duck

import (
	"slices"
	"strings"

	capi "github.com/duckdb/duckdb-go-bindings"

	"lading/internal/schema"
)

// resultType says how values of a DuckDB type become values of one of ours.
type resultType struct {
	schema.Type
	// stored is the DuckDB type that has the vector's layout.
	stored capi.Type
	// sql names the type that vectors are read as, and cast is set where that is not the value's own.
	sql  string
	cast bool
	// asText marks a type that has no counterpart, and is read as DuckDB's text for it.
	asText bool
	// members lines up with Type.Fields.
	members []resultType
}

func (t resultType) needsCast() bool {
	return t.cast || slices.ContainsFunc(t.members, resultType.needsCast)
}

func (t resultType) hasText() bool {
	return t.asText || slices.ContainsFunc(t.members, resultType.hasText)
}

var plainTypes = map[capi.Type]resultType{
	capi.TypeBoolean:     {Type: schema.Of(schema.Boolean), sql: "BOOLEAN"},
	capi.TypeTinyInt:     {Type: schema.Of(schema.Integer), sql: "TINYINT"},
	capi.TypeSmallInt:    {Type: schema.Of(schema.Integer), sql: "SMALLINT"},
	capi.TypeInteger:     {Type: schema.Of(schema.Integer), sql: "INTEGER"},
	capi.TypeBigInt:      {Type: schema.Of(schema.Integer), sql: "BIGINT"},
	capi.TypeUTinyInt:    {Type: schema.Of(schema.Integer), sql: "BIGINT", cast: true},
	capi.TypeUSmallInt:   {Type: schema.Of(schema.Integer), sql: "BIGINT", cast: true},
	capi.TypeUInteger:    {Type: schema.Of(schema.Integer), sql: "BIGINT", cast: true},
	capi.TypeUBigInt:     {Type: schema.DecimalOf(schema.MaxPrecision, 0), sql: "HUGEINT", cast: true},
	capi.TypeHugeInt:     {Type: schema.DecimalOf(schema.MaxPrecision, 0), sql: "HUGEINT"},
	capi.TypeFloat:       {Type: schema.Of(schema.Float), sql: "FLOAT"},
	capi.TypeDouble:      {Type: schema.Of(schema.Float), sql: "DOUBLE"},
	capi.TypeDate:        {Type: schema.Of(schema.Date), sql: "DATE"},
	capi.TypeTime:        {Type: schema.Of(schema.Time), sql: "TIME"},
	capi.TypeTimestamp:   {Type: schema.Of(schema.Timestamp), sql: "TIMESTAMP"},
	capi.TypeTimestampS:  {Type: schema.Of(schema.Timestamp), sql: "TIMESTAMP", cast: true},
	capi.TypeTimestampMS: {Type: schema.Of(schema.Timestamp), sql: "TIMESTAMP", cast: true},
	capi.TypeTimestampTZ: {Type: schema.Of(schema.TimestampTZ), sql: "TIMESTAMPTZ"},
	capi.TypeUUID:        {Type: schema.Of(schema.UUID), sql: "UUID"},
	capi.TypeVarchar:     {Type: schema.Of(schema.String), sql: "VARCHAR"},
	capi.TypeBlob:        {Type: schema.Of(schema.Binary), sql: "BLOB"},
	capi.TypeVariant:     {Type: schema.Of(schema.JSON), sql: "JSON", cast: true},
}

// describe maps any DuckDB type without loss, and destroys the handle. A type
// that has no counterpart is read as DuckDB's text for it. A HUGEINT is a
// decimal(38,0) whose 128 bits may hold a 39th digit.
func describe(logical capi.LogicalType) resultType {
	defer capi.DestroyLogicalType(&logical)
	id := capi.GetTypeId(logical)
	t, plain := plainTypes[id]
	t.stored = id
	switch {
	case id == capi.TypeVarchar && capi.LogicalTypeGetAlias(logical) == "JSON":
		t.Type, t.sql = schema.Of(schema.JSON), "JSON"
	case plain:
	case id == capi.TypeDecimal:
		t.Type = schema.DecimalOf(int(capi.DecimalWidth(logical)), int(capi.DecimalScale(logical)))
		t.sql, t.stored = TypeName(t.Type), capi.DecimalInternalType(logical)
	case id == capi.TypeList:
		t.setElement(describe(capi.ListTypeChildType(logical)))
	case id == capi.TypeArray:
		t.setElement(describe(capi.ArrayTypeChildType(logical)))
		t.cast = true
	case id == capi.TypeMap:
		key, value := describe(capi.MapTypeKeyType(logical)), describe(capi.MapTypeValueType(logical))
		t.Type, t.members = schema.MapOf(key.Type, value.Type), []resultType{key, value}
		t.sql = "MAP(" + key.sql + ", " + value.sql + ")"
	case id == capi.TypeStruct:
		t.setMembers(logical)
	default:
		t.Type, t.sql, t.cast = schema.Of(schema.String), "VARCHAR", true
		t.asText = id != capi.TypeEnum && id != capi.TypeSQLNull
	}
	return t
}

func (t *resultType) setElement(element resultType) {
	t.Type, t.sql, t.members = schema.ListOf(element.Type), element.sql+"[]", []resultType{element}
}

// setMembers describes a struct. The members of a row(1, 2) are named by position.
func (t *resultType) setMembers(logical capi.LogicalType) {
	names := make([]string, capi.StructTypeChildCount(logical))
	for i := range names {
		names[i] = capi.StructTypeChildName(logical, capi.IdxT(i))
	}
	t.Type = schema.StructOf()
	spelled := make([]string, len(names))
	for i, name := range schema.Unique(names) {
		member := describe(capi.StructTypeChildType(logical, capi.IdxT(i)))
		t.Fields = append(t.Fields, schema.Field{Name: name, Type: member.Type})
		t.members = append(t.members, member)
		spelled[i] = Ident(name) + " " + member.sql
	}
	t.sql = "STRUCT(" + strings.Join(spelled, ", ") + ")"
}

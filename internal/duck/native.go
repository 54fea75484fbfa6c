package duck

import capi "github.com/duckdb/duckdb-go-bindings"

// Native is a type as DuckDB itself has it.
type Native struct {
	// Name is as SQL spells it, without parameters, or LIST or ARRAY. It is empty for a type not listed here.
	Name string
	// Precision and Scale are a DECIMAL's, and Size is an ARRAY's.
	Precision, Scale, Size int
	// Labels are an ENUM's.
	Labels []string
	// Members has the element of a LIST or ARRAY, the key and value of a MAP, or a STRUCT's members.
	Members []Member
}

// Member is a column, or a part of a nested type. Only columns and a STRUCT's members have names.
type Member struct {
	Name string
	Type Native
}

var nativeNames = map[capi.Type]string{
	capi.TypeBoolean: "BOOLEAN", capi.TypeFloat: "FLOAT", capi.TypeDouble: "DOUBLE", capi.TypeDecimal: "DECIMAL",
	capi.TypeTinyInt: "TINYINT", capi.TypeSmallInt: "SMALLINT", capi.TypeInteger: "INTEGER", capi.TypeBigInt: "BIGINT",
	capi.TypeUTinyInt: "UTINYINT", capi.TypeUSmallInt: "USMALLINT", capi.TypeUInteger: "UINTEGER",
	capi.TypeUBigInt: "UBIGINT", capi.TypeHugeInt: "HUGEINT", capi.TypeUHugeInt: "UHUGEINT", capi.TypeBigNum: "BIGNUM",
	capi.TypeDate: "DATE", capi.TypeTime: "TIME", capi.TypeTimeNS: "TIME_NS", capi.TypeTimestampTZ: "TIMESTAMPTZ",
	capi.TypeTimestamp: "TIMESTAMP", capi.TypeTimestampS: "TIMESTAMP_S", capi.TypeTimestampMS: "TIMESTAMP_MS",
	capi.TypeTimestampNS: "TIMESTAMP_NS", capi.TypeUUID: "UUID", capi.TypeVarchar: "VARCHAR", capi.TypeBlob: "BLOB",
	capi.TypeEnum: "ENUM", capi.TypeList: "LIST", capi.TypeArray: "ARRAY", capi.TypeMap: "MAP",
	capi.TypeStruct: "STRUCT", capi.TypeInterval: "INTERVAL", capi.TypeTimeTZ: "TIMETZ",
}

// Describe returns the columns of a query, without running it.
func (s *Session) Describe(query string) (columns []Member, err error) {
	statement, err := s.prepare(query, nil)
	if err != nil {
		return nil, err
	}
	defer capi.DestroyPrepare(&statement)
	for i := range capi.PreparedStatementColumnCount(statement) {
		t := native(capi.PreparedStatementColumnLogicalType(statement, i))
		columns = append(columns, Member{capi.PreparedStatementColumnName(statement, i), t})
	}
	return columns, nil
}

// native destroys the handle.
func native(logical capi.LogicalType) Native {
	defer capi.DestroyLogicalType(&logical)
	id := capi.GetTypeId(logical)
	t := Native{Name: nativeNames[id]}
	add := func(name string, member capi.LogicalType) {
		t.Members = append(t.Members, Member{name, native(member)})
	}
	switch id {
	case capi.TypeVarchar:
		if capi.LogicalTypeGetAlias(logical) == "JSON" {
			t.Name = "JSON"
		}
	case capi.TypeDecimal:
		t.Precision, t.Scale = int(capi.DecimalWidth(logical)), int(capi.DecimalScale(logical))
	case capi.TypeEnum:
		for i := range capi.EnumDictionarySize(logical) {
			t.Labels = append(t.Labels, capi.EnumDictionaryValue(logical, capi.IdxT(i)))
		}
	case capi.TypeList:
		add("", capi.ListTypeChildType(logical))
	case capi.TypeArray:
		t.Size = int(capi.ArrayTypeArraySize(logical))
		add("", capi.ArrayTypeChildType(logical))
	case capi.TypeMap:
		add("", capi.MapTypeKeyType(logical))
		add("", capi.MapTypeValueType(logical))
	case capi.TypeStruct:
		for i := range capi.StructTypeChildCount(logical) {
			add(capi.StructTypeChildName(logical, i), capi.StructTypeChildType(logical, i))
		}
	}
	return t
}

package parquet

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
)

// node is a column, or a value nested in one.
type node struct {
	typ schema.Type
	// convert turns the stored values into an array of typ.
	convert func(stored arrow.Array, found *findings) arrow.Array
}

// typer works out one column's type from the file's schema.
type typer struct {
	footer *footer
	// leaves lists the column's chunks within a row group.
	leaves []int
	// cautions complete "Column c ...", by the code of their note.
	cautions map[string]report.Text
}

func (t *typer) node(field *pqarrow.SchemaField) node {
	if field.IsLeaf() {
		t.leaves = append(t.leaves, field.ColIndex)
		return t.leaf(t.footer.leaves[field.ColIndex])
	}
	element := &format.SchemaElement{}
	if id, ok := field.Field.Metadata.GetValue("PARQUET:field_id"); ok {
		place, _ := strconv.Atoi(id) // as footer.bare wrote it
		element = &t.footer.Schema[place]
		if members := &field.Children[0]; field.Field.Type.ID() == arrow.LIST && isMap(element) &&
			element.RepetitionType.V != format.Repeated && t.footer.Schema[place+1].NumChildren.V == 2 {
			return mapNode(t.node(&members.Children[0]), t.node(&members.Children[1]))
		}
	}
	if field.Field.Type.ID() == arrow.LIST {
		return listNode(t.node(&field.Children[0]))
	}
	if isList(element) && len(field.Children) == 1 && field.Children[0].Field.Type.ID() == arrow.LIST {
		return onlyMember(t.node(&field.Children[0])) // the oldest spelling of a list in a list
	}
	if _, ok := element.LogicalType.Value.(*format.VariantType); ok {
		t.cautions["stored_form"] = report.Textf("has the Parquet type VARIANT, " +
			"and is loaded as the struct that stores it. To load it as json, export it as JSON text.")
	}
	names, members := make([]string, len(field.Children)), make([]node, len(field.Children))
	for i := range field.Children {
		names[i], members[i] = field.Children[i].Field.Name, t.node(&field.Children[i])
	}
	return structNode(t.memberNames(names), members)
}

// memberNames tells apart members whose names are missing, or the same to SQL.
func (t *typer) memberNames(stored []string) []string {
	names := make([]string, len(stored))
	for i, name := range stored {
		names[i] = strings.ToValidUTF8(name, "\uFFFD")
	}
	names = schema.Unique(names)
	var changes []string
	for i, name := range names {
		if name != stored[i] {
			changes = append(changes, fmt.Sprintf("%q is now %q", stored[i], name))
		}
	}
	if len(changes) > 0 {
		t.cautions["members_renamed"] = report.Textf("has struct members that SQL could not tell apart by name, so %s.",
			strings.Join(changes, ", "))
	}
	return names
}

func isList(e *format.SchemaElement) bool {
	_, ok := annotation(e).(*format.ListType)
	return ok
}

func isMap(e *format.SchemaElement) bool {
	_, ok := annotation(e).(*format.MapType)
	return ok
}

// annotation returns an element's logical type, which older files give as a converted type.
func annotation(e *format.SchemaElement) format.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: &format.MilliSeconds{}}, format.TimeUnit{Value: &format.MicroSeconds{}}
	switch e.ConvertedType.V {
	case deprecated.UTF8, deprecated.Enum:
		return &format.StringType{}
	case deprecated.Json:
		return &format.JsonType{}
	case deprecated.Bson:
		return &format.BsonType{}
	case deprecated.List:
		return &format.ListType{}
	case deprecated.Map, deprecated.MapKeyValue:
		return &format.MapType{}
	case deprecated.Decimal:
		return &format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
	case deprecated.Date:
		return &format.DateType{}
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &format.TimestampType{Unit: millis, IsAdjustedToUTC: true}
	case deprecated.TimestampMicros:
		return &format.TimestampType{Unit: micros, IsAdjustedToUTC: true}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{}
	case deprecated.Int8, deprecated.Int16, deprecated.Int32, deprecated.Int64:
		return &format.IntType{IsSigned: true}
	}
	return nil
}

func (t *typer) leaf(e *format.SchemaElement) node {
	logical := annotation(e)
	if n := t.annotated(e, logical); n.convert != nil {
		return n
	}
	n := storedNode(e.Type.V)
	name := ""
	if logical != nil {
		name = (&format.LogicalType{Value: logical}).String()
	} else if e.ConvertedType.Valid && e.ConvertedType.V == deprecated.Interval {
		name = "INTERVAL"
	}
	if name != "" {
		t.cautions["stored_form"] = report.Textf("has the Parquet type %s, and is loaded as the %s that stores it.",
			name, n.typ)
	}
	return n
}

// annotated returns no node unless Lading has a type for the annotation, and that suits the stored values.
func (t *typer) annotated(e *format.SchemaElement, logical format.LogicalTypeValue) node {
	physical := e.Type.V
	integers, fixed := physical == format.Int32 || physical == format.Int64, physical == format.FixedLenByteArray
	switch logical := logical.(type) {
	case *format.NullType:
		return nullNode
	case *format.StringType, *format.EnumType:
		if physical == format.ByteArray || fixed {
			return textNode(schema.String)
		}
	case *format.JsonType:
		if physical == format.ByteArray {
			return textNode(schema.JSON)
		}
	case *format.UUIDType:
		if fixed && e.TypeLength.V == 16 {
			return sameNode(schema.UUID)
		}
	case *format.Float16Type:
		if fixed && e.TypeLength.V == 2 {
			return halfFloatNode
		}
	case *format.IntType:
		if integers && logical.IsSigned {
			return storedNode(physical)
		} else if integers {
			return unsignedNode(physical)
		}
	case *format.DateType:
		if physical == format.Int32 {
			return sameNode(schema.Date)
		}
	case *format.TimeType:
		if integers && logical.Unit.Value != nil {
			return timeNode(schema.Time, logical.Unit)
		}
	case *format.TimestampType:
		if physical == format.Int64 && logical.Unit.Value != nil {
			return timeNode(map[bool]schema.Kind{false: schema.Timestamp, true: schema.TimestampTZ}[logical.IsAdjustedToUTC], logical.Unit)
		}
	case *format.DecimalType:
		if integers || fixed || physical == format.ByteArray {
			return t.decimal(int(logical.Precision), int(logical.Scale))
		}
	}
	return node{}
}

func (t *typer) decimal(precision, scale int) node {
	const mostDigits = 1000 // PostgreSQL's, the most that any writer declares
	switch {
	case precision < 1 || precision > mostDigits || scale < 0 || scale > precision:
		return node{}
	case precision <= schema.MaxPrecision:
		return decimalNode(schema.DecimalOf(precision, scale))
	}
	t.cautions["wide_decimal"] = report.Textf("has the type decimal(%d,%d), and a table holds at most %d digits, "+
		"so it is text with every digit. If the values are shorter, choose a decimal with %s.",
		precision, scale, schema.MaxPrecision, setting.Type)
	return wideDecimalNode(precision, scale)
}

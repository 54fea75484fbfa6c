package iceberg

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	ice "github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"lading/internal/schema"
)

// jsonProperty lists the ids of the string fields that hold JSON, in any of the
// table's schemas. A field that turns from or to JSON gets a new id.
const jsonProperty = "lading.json-field-ids"

var primitives = map[schema.Kind]ice.Type{
	schema.String: ice.StringType{}, schema.Boolean: ice.BooleanType{}, schema.Integer: ice.Int64Type{},
	schema.Float: ice.Float64Type{}, schema.Date: ice.DateType{}, schema.Time: ice.TimeType{},
	schema.Timestamp: ice.TimestampType{}, schema.TimestampTZ: ice.TimestampTzType{},
	schema.UUID: ice.UUIDType{}, schema.Binary: ice.BinaryType{},
}

// jsonFields is the ids in jsonProperty.
type jsonFields []string

func (v *version) jsonFields() jsonFields {
	return strings.Fields(v.metadata.Properties()[jsonProperty])
}

// columns returns the current schema, which is nil where the table does not exist.
func (v *version) columns() (schema.Schema, error) {
	if !v.exists() {
		return nil, nil
	}
	return v.columnsOf(v.metadata.CurrentSchema().ID)
}

func (v *version) columnsOf(schemaID int) (schema.Schema, error) {
	for _, stored := range v.metadata.Schemas() {
		if stored.ID == schemaID {
			columns, err := v.jsonFields().fromIceberg(stored.Fields()...)
			if err != nil {
				return nil, v.unsupported(err.Error())
			}
			return columns, nil
		}
	}
	return nil, v.store.damaged(v.pointer, fmt.Errorf("it has no schema %d", schemaID))
}

func (j jsonFields) fromIceberg(stored ...ice.NestedField) (fields schema.Schema, err error) {
	fields = make(schema.Schema, len(stored))
	for i, field := range stored {
		var t schema.Type
		switch from := field.Type.(type) {
		case ice.DecimalType:
			t = schema.DecimalOf(from.Precision(), from.Scale())
		case *ice.ListType:
			t.Kind = schema.List
			t.Fields, err = j.fromIceberg(from.ElementField())
		case *ice.MapType:
			t.Kind = schema.Map
			t.Fields, err = j.fromIceberg(ice.NestedField{ID: from.KeyID, Name: "key", Type: from.KeyType}, from.ValueField())
		case *ice.StructType:
			t.Kind = schema.Struct
			t.Fields, err = j.fromIceberg(from.FieldList...)
		default:
			t.Kind, err = j.kindOf(field)
		}
		if err != nil {
			return nil, err
		}
		if field.Required {
			return nil, fmt.Errorf("the required field %s", field.Name)
		}
		fields[i] = schema.Field{ID: field.ID, Name: field.Name, SourceName: field.Doc, Type: t}
	}
	return fields, nil
}

func (j jsonFields) kindOf(field ice.NestedField) (schema.Kind, error) {
	if slices.Contains(j, strconv.Itoa(field.ID)) {
		return schema.JSON, nil
	}
	for kind, primitive := range primitives {
		if primitive.Equals(field.Type) {
			return kind, nil
		}
	}
	return 0, fmt.Errorf("the field %s of Iceberg type %s", field.Name, field.Type)
}

// toIceberg also adds the JSON fields that it meets to j. A source name is kept as the field's doc.
func (j *jsonFields) toIceberg(fields schema.Schema) []ice.NestedField {
	stored := make([]ice.NestedField, len(fields))
	for i, field := range fields {
		members := j.toIceberg(field.Type.Fields)
		t := primitives[field.Type.Kind]
		switch field.Type.Kind {
		case schema.JSON:
			t = ice.StringType{}
			if id := strconv.Itoa(field.ID); !slices.Contains(*j, id) {
				*j = append(*j, id)
			}
		case schema.Decimal:
			t = ice.DecimalTypeOf(field.Type.Precision, field.Type.Scale)
		case schema.List:
			t = &ice.ListType{ElementID: members[0].ID, Element: members[0].Type}
		case schema.Map:
			t = &ice.MapType{KeyID: members[0].ID, KeyType: members[0].Type, ValueID: members[1].ID, ValueType: members[1].Type}
		case schema.Struct:
			t = &ice.StructType{FieldList: members}
		}
		stored[i] = ice.NestedField{ID: field.ID, Name: field.Name, Doc: field.SourceName, Type: t}
	}
	return stored
}

// schemaUpdates returns the Iceberg schema of columns, and the updates that make it current.
func (v *version) schemaUpdates(columns schema.Schema) (*ice.Schema, []table.Update) {
	marked := v.jsonFields()
	fields := marked.toIceberg(columns)
	next := ice.NewSchema(0, fields...)
	if current := v.metadata.CurrentSchema(); current.Equals(next) {
		return current, nil
	}
	updates := []table.Update{v.remap(columns)}
	if len(marked) > 0 {
		updates = append(updates, table.NewSetPropertiesUpdate(ice.Properties{jsonProperty: strings.Join(marked, " ")}))
	}
	for _, earlier := range v.metadata.Schemas() {
		if earlier.Equals(next) {
			return earlier, append(updates, table.NewSetCurrentSchemaUpdate(earlier.ID))
		}
		next.ID = max(next.ID, earlier.ID+1)
	}
	return next, append(updates, table.NewAddSchemaUpdate(ice.NewSchema(next.ID, fields...)), table.NewSetCurrentSchemaUpdate(next.ID))
}

// remap updates the name mapping that another program may have left for files without field ids. Our
// parts need none. It stays while it knows every column, and learns the new names that no other field has
// had. Otherwise it goes, since it would give a rewritten or re-added column's name to its old id.
func (v *version) remap(columns schema.Schema) table.Update {
	removal := table.NewRemovePropertiesUpdate([]string{table.DefaultNameMappingKey})
	mapping := v.metadata.NameMapping()
	fields, taken := map[int]*ice.MappedField{}, map[string]bool{}
	for i := range mapping {
		fields[mapping[i].ID()] = &mapping[i]
		for _, name := range mapping[i].Names {
			taken[name] = true
		}
	}
	for _, column := range columns {
		field := fields[column.ID]
		if field == nil {
			return removal
		}
		if !taken[column.Name] {
			field.Names = append(field.Names, column.Name)
		}
	}
	text, _ := json.Marshal(mapping) // names and numbers, which cannot fail
	return table.NewSetPropertiesUpdate(ice.Properties{table.DefaultNameMappingKey: string(text)})
}

// assignIDs gives field ids to wanted, which starts with the stored columns. A
// column keeps its ids where Iceberg can read its stored values as the new type.
// The others are numbered from after lastID, the same way in every process.
func assignIDs(stored, wanted schema.Schema, lastID int) schema.Schema {
	columns := slices.Clone(wanted)
	for i := range columns {
		if i < len(stored) {
			columns[i].SourceName = stored[i].SourceName
			if from, to := stored[i].Type, wanted[i].Type; from.Equal(to) {
				columns[i] = stored[i]
				continue
			} else if promotes(from, to) {
				columns[i].ID = stored[i].ID
				continue
			}
		}
		columns[i] = numbered(columns[i], &lastID)
	}
	return columns
}

func promotes(from, to schema.Type) bool {
	return from.Kind == schema.Decimal && to.Kind == schema.Decimal && from.Scale == to.Scale && from.Precision < to.Precision
}

func numbered(field schema.Field, lastID *int) schema.Field {
	*lastID++
	field.ID = *lastID
	field.Type.Fields = slices.Clone(field.Type.Fields)
	for i, member := range field.Type.Fields {
		field.Type.Fields[i] = numbered(member, lastID)
	}
	return field
}

// identical compares names, types and field ids.
func identical(a, b schema.Schema) bool { return a.Equal(b) && sameIDs(a, b) }

func sameIDs(a, b schema.Schema) bool {
	return slices.EqualFunc(a, b, func(f, g schema.Field) bool { return f.ID == g.ID && sameIDs(f.Type.Fields, g.Type.Fields) })
}

package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/target"
	"lading/internal/target/remote"
)

const (
	moneyOID    = 790
	mostColumns = 1600
	// modifierHeader is added to a length or a precision in the catalog.
	modifierHeader = 4
	microDigits    = 6
)

var systemColumns = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

// natives has the type that Lading makes of each kind of single value.
var natives = map[schema.Kind]scalar{
	schema.String:      {OID: pgtype.TextOID, TypeName: "text"},
	schema.Boolean:     {OID: pgtype.BoolOID, TypeName: "boolean"},
	schema.Integer:     {OID: pgtype.Int8OID, TypeName: "bigint"},
	schema.Decimal:     {OID: pgtype.NumericOID, TypeName: "numeric"},
	schema.Float:       {OID: pgtype.Float8OID, TypeName: "double precision"},
	schema.Date:        {OID: pgtype.DateOID, TypeName: "date"},
	schema.Time:        {OID: pgtype.TimeOID, TypeName: "time"},
	schema.Timestamp:   {OID: pgtype.TimestampOID, TypeName: "timestamp"},
	schema.TimestampTZ: {OID: pgtype.TimestamptzOID, TypeName: "timestamptz"},
	schema.UUID:        {OID: pgtype.UUIDOID, TypeName: "uuid"},
	schema.JSON:        {OID: pgtype.JSONBOID, TypeName: "jsonb"},
	schema.Binary:      {OID: pgtype.ByteaOID, TypeName: "bytea"},
}

// scalar is a type of single values.
type scalar struct {
	OID uint32
	// Modifier holds its size, or is -1.
	Modifier int32
	TypeName string
	Enum     bool
	Labels   []string
	server   *server
}

// isArray reports whether a type is kept as one. Lists of lists need not be rectangular, so they are not.
func isArray(t schema.Type) bool { return t.Kind == schema.List && !t.Fields[0].Type.Kind.Nested() }

// columnFor returns the column that Lading makes for a type.
func columnFor(t schema.Type) (c column) {
	if isArray(t) {
		c = columnFor(t.Fields[0].Type)
		c.Element, c.Declared = c.OID, c.Declared+"[]"
		return c
	}
	if c.scalar = natives[t.Kind]; t.Kind.Nested() {
		c.scalar = natives[schema.JSON]
	}
	if c.Modifier, c.Declared = -1, c.TypeName; t.Precision > 0 {
		c.Modifier = int32(t.Precision<<16|t.Scale) + modifierHeader
		c.Declared = fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	}
	return c
}

// isOwn reports whether Lading would give a column of its type this very one.
func (c column) isOwn() bool {
	own := columnFor(c.ladingType())
	return !c.Domain && c.OID == own.OID && c.Modifier == own.Modifier && (c.OID != pgtype.NumericOID || c.Modifier >= 0)
}

func (c column) ladingType() schema.Type {
	if c.Element != 0 {
		return schema.ListOf(c.scalarType())
	}
	return c.scalarType()
}

// scalarType is String for a type that Lading lacks, and a bare decimal for a numeric whose digits no decimal has.
func (s scalar) scalarType() schema.Type {
	switch s.OID {
	case pgtype.Int2OID, pgtype.Int4OID:
		return schema.Of(schema.Integer)
	case pgtype.Float4OID:
		return schema.Of(schema.Float)
	case pgtype.JSONOID:
		return schema.Of(schema.JSON)
	case moneyOID:
		return schema.DecimalOf(schema.ShortPrecision, s.server.MoneyScale)
	case pgtype.NumericOID:
		precision, scale, limited := s.digits()
		if limited && 0 <= scale && scale <= precision && precision <= schema.MaxPrecision {
			return schema.DecimalOf(precision, scale)
		}
	}
	for kind, native := range natives {
		if native.OID == s.OID {
			return schema.Of(kind)
		}
	}
	return schema.Of(schema.String)
}

// digits is for a numeric. Its scale has 11 bits and a sign, and may be more than its precision.
func (s scalar) digits() (precision, scale int, limited bool) {
	packed := s.Modifier - modifierHeader
	return int(packed >> 16), int(packed << 21 >> 21), packed >= 0
}

// length is for a varchar or a char.
func (s scalar) length() (most int, limited bool) {
	sized := s.OID == pgtype.VarcharOID || s.OID == pgtype.BPCharOID
	return int(s.Modifier - modifierHeader), sized && s.Modifier >= modifierHeader
}

// secondDigits is for a time or a timestamp.
func (s scalar) secondDigits() int {
	if s.Modifier < 0 || s.OID == pgtype.IntervalOID {
		return microDigits
	}
	return int(s.Modifier)
}

// isText reports whether the type takes text as it is.
func (s scalar) isText() bool {
	return s.OID == pgtype.TextOID || s.OID == pgtype.VarcharOID || s.OID == pgtype.BPCharOID || s.Enum ||
		s.TypeName == "citext"
}

// Form implements remote.Dialect.
func (dialect) Form(field schema.Field) (remote.Form, error) {
	c := columnFor(field.Type)
	form := remote.Form{SQL: c.Declared, Cast: c.Declared, Stored: c.ladingType(), Shipped: field}
	if field.Name == target.PosColumn { // positions sort by their bytes
		form.SQL += ` COLLATE "C"`
	}
	if c.OID == pgtype.JSONBOID {
		form.Loss = "it keeps neither spacing nor the order of members"
	}
	rename := setting.Rename.Like(setting.For(field.Name, "NEW"))
	switch {
	case len(field.Name) > mostNameBytes:
		return form, report.Data.Errorf("name_too_long", "PostgreSQL takes names of up to %d bytes, and this has %d",
			mostNameBytes, len(field.Name)).At(field.Name, 0).Try("give the column a shorter one with %s", rename)
	case slices.Contains(systemColumns, field.Name) || strings.Contains(field.Name, "\x00"):
		return form, report.Data.Errorf("bad_column_name", "PostgreSQL lets no table have a column of this name").
			At(field.Name, 0).Try("give the column another with %s", rename)
	case field.ID > mostColumns:
		return form, report.Data.Errorf("too_many_columns", "a table in PostgreSQL has at most %d columns, and this "+
			"would be one more", mostColumns).At(field.Name, 0).Try("leave some out with %s", setting.Exclude)
	}
	return form, nil
}

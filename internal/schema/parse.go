package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// aliases are the names that other systems give our kinds.
var aliases = map[string]Kind{
	"varchar": String, "text": String, "char": String,
	"bool": Boolean,
	"int":  Integer, "bigint": Integer, "long": Integer, "int2": Integer, "int4": Integer, "int8": Integer,
	"number": Decimal, "numeric": Decimal,
	"double": Float, "real": Float, "float4": Float, "float8": Float,
	"datetime": Timestamp, "timestamp_ntz": Timestamp, "timestamp_tz": TimestampTZ,
	"variant": JSON, "bytes": Binary, "blob": Binary,
}

const memberPunctuation = `<>(),:" `

// ParseType reads a type's name in any letter case. A bare DECIMAL or NUMBER
// has precision 0, which asks typing to find the digits that the values need.
func ParseType(text string) (Type, error) {
	p := typeParser{rest: text}
	t, ok := p.parse(0)
	if !ok || strings.TrimSpace(p.rest) != "" {
		return Type{}, notAType(text, "")
	}
	return t, nil
}

func notAType(text, more string) error {
	return fmt.Errorf("%q is not a type: use string, boolean, integer, decimal(P,S) with P up to %d, "+
		"float, %sdate, time, timestamp, timestamptz, uuid, json or binary", text, MaxPrecision, more)
}

// memberName quotes a struct member's name where a type's spelling needs it.
func memberName(name string) string {
	if name == "" || strings.ContainsAny(name, memberPunctuation) {
		return strconv.Quote(name)
	}
	return name
}

type typeParser struct{ rest string }

func (p *typeParser) parse(depth int) (Type, bool) {
	const maxDepth = 1000
	name := strings.ToLower(p.word())
	kind, known := aliases[name]
	if i := slices.Index(kindNames[:], name); i >= 0 {
		kind, known = Kind(i), true
	}
	switch {
	case !known || depth > maxDepth:
		return Type{}, false
	case kind == Decimal && p.take("("):
		return p.decimal()
	case kind == String && p.take("("): // VARCHAR(n): strings have no length here
		_, err := strconv.Atoi(p.word())
		return Of(String), err == nil && p.take(")")
	case kind.Nested():
		return p.nested(kind, depth)
	}
	return Of(kind), true
}

func (p *typeParser) decimal() (Type, bool) {
	precision, err := strconv.Atoi(p.word())
	scale := 0
	if err == nil && p.take(",") {
		scale, err = strconv.Atoi(p.word())
	}
	ok := err == nil && p.take(")") && precision >= 1 && precision <= MaxPrecision && scale >= 0 && scale <= precision
	return DecimalOf(precision, scale), ok
}

func (p *typeParser) nested(kind Kind, depth int) (Type, bool) {
	var members []Field
	for more := p.take("<"); more; more = p.take(",") {
		var member Field
		if kind == Struct {
			if member.Name = p.word(); !p.take(":") {
				return Type{}, false
			}
		}
		var ok bool
		if member.Type, ok = p.parse(depth + 1); !ok {
			return Type{}, false
		}
		members = append(members, member)
	}
	switch closed := p.take(">"); {
	case kind == List && len(members) == 1:
		return ListOf(members[0].Type), closed
	case kind == Map && len(members) == 2:
		return MapOf(members[0].Type, members[1].Type), closed
	default:
		return StructOf(members...), closed && kind == Struct && len(members) > 0
	}
}

func (p *typeParser) take(mark string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimLeft(p.rest, " "), mark)
	return found
}

func (p *typeParser) word() string {
	p.rest = strings.TrimLeft(p.rest, " ")
	if quoted, err := strconv.QuotedPrefix(p.rest); err == nil && quoted[0] == '"' {
		p.rest = p.rest[len(quoted):]
		word, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it
		return word
	}
	end := strings.IndexAny(p.rest, memberPunctuation)
	if end < 0 {
		end = len(p.rest)
	}
	word := p.rest[:end]
	p.rest = p.rest[end:]
	return word
}

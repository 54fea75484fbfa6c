package postgres

import (
	"bytes"
	"iter"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5/pgtype"
)

// appendArrayText appends the literal for a text that goes into an array.
// JSON's [1, 2] becomes {"1","2"}, and any other text is taken for a literal.
func (c column) appendArrayText(dst []byte, text string) []byte {
	value := jsontext.Value(text)
	if value.Kind() != '[' || !value.IsValid(jsontext.AllowDuplicateNames(true)) {
		return append(dst, text...)
	}
	ofJSON := c.OID == pgtype.JSONOID || c.OID == pgtype.JSONBOID
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	for first := true; first || decoder.StackDepth() > 0; first = false { // it was found valid, so no read fails
		kind := decoder.PeekKind()
		if !first && kind != ']' && dst[len(dst)-1] != '{' {
			dst = append(dst, ',')
		}
		switch {
		case kind == ']':
			_, _ = decoder.ReadToken()
			dst = append(dst, '}')
		case kind == '[' && (first || !ofJSON):
			_, _ = decoder.ReadToken()
			dst = append(dst, '{')
		case kind == 'n':
			_, _ = decoder.ReadToken()
			dst = append(dst, "NULL"...)
		case kind == '"' && !ofJSON:
			token, _ := decoder.ReadToken()
			dst = appendElement(dst, []byte(token.String()))
		default:
			element, _ := decoder.ReadValue()
			dst = appendElement(dst, element)
		}
	}
	return dst
}

// appendElement quotes one of an array's literal.
func appendElement(dst, element []byte) []byte {
	dst = append(dst, '"')
	for _, b := range element {
		if b == '"' || b == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, b)
	}
	return append(dst, '"')
}

// elementsOf yields the elements of a literal, but for its nulls. The server refuses one that is ill formed.
func elementsOf(literal []byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		_, rest, _ := bytes.Cut(literal, []byte("{"))
		var element []byte
		inQuotes, wasQuoted := false, false
		for i := 0; i < len(rest); i++ {
			switch b := rest[i]; {
			case b == '\\' && i+1 < len(rest):
				i++
				element = append(element, rest[i])
			case b == '"':
				if !wasQuoted {
					element = element[:0]
				}
				inQuotes, wasQuoted = !inQuotes, true
			case inQuotes || !wasQuoted && b != '{' && b != '}' && b != ',':
				element = append(element, b)
			case b == '}' || b == ',':
				if !wasQuoted {
					element = bytes.TrimSpace(element)
				}
				isValue := wasQuoted || len(element) > 0 && !bytes.EqualFold(element, []byte("NULL"))
				if isValue && !yield(string(element)) {
					return
				}
				element, wasQuoted = element[:0], false
			}
		}
	}
}

// arrayMisfit returns what finds the reason against a text that goes into the array.
func (c column) arrayMisfit() func(text string) string {
	why := c.textRule()
	return func(text string) string {
		for element := range elementsOf(c.appendArrayText(nil, text)) {
			if strings.Contains(element, "\x00") {
				return misfit(text, c.Declared, "it has a NUL character")
			}
			if why != nil && why(element) != "" {
				return misfit(element, c.Declared, why(element))
			}
		}
		return ""
	}
}

package postgres

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"lading/internal/render"
	"lading/internal/schema"
)

// textFormat is COPY's text, for a table with a column that has no binary form here.
func textFormat(columns []column, types []schema.Type) format {
	return format{name: "text", rowsOf: func(batch arrow.RecordBatch) putter {
		var text []byte
		return func(dst []byte, row int) []byte {
			for i, values := range batch.Columns() {
				if values.IsNull(row) {
					dst = append(dst, `\N`...)
				} else {
					text = columns[i].appendText(text[:0], types[i], values, row)
					dst = appendEscaped(dst, text)
				}
				dst = append(dst, '\t')
			}
			dst[len(dst)-1] = '\n'
			return dst
		}
	}}
}

var escapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

func appendEscaped(dst, text []byte) []byte {
	for _, b := range text {
		if escapes[b] != 0 {
			dst, b = append(dst, '\\'), escapes[b]
		}
		dst = append(dst, b)
	}
	return dst
}

// appendText appends a value that is not null, as the column's type reads it under any settings.
func (c column) appendText(dst []byte, t schema.Type, values arrow.Array, row int) []byte {
	switch {
	case c.Element == 0:
		return c.appendScalar(dst, t, values, row)
	case t.Kind == schema.String:
		return c.appendArrayText(dst, values.(*array.String).Value(row))
	}
	lists, inner := values.(*array.List), t.Fields[0].Type
	start, end := lists.ValueOffsets(row)
	dst = append(dst, '{')
	for i := int(start); i < int(end); i++ {
		if i > int(start) {
			dst = append(dst, ',')
		}
		switch elements := lists.ListValues(); {
		case elements.IsNull(i):
			dst = append(dst, "NULL"...)
		case inner.Kind == schema.List:
			dst = c.appendText(dst, inner, elements, i)
		default:
			dst = appendElement(dst, c.appendScalar(nil, inner, elements, i))
		}
	}
	return append(dst, '}')
}

func (s scalar) appendScalar(dst []byte, t schema.Type, values arrow.Array, row int) []byte {
	if t.Kind == schema.Binary {
		return hex.AppendEncode(append(dst, `\x`...), values.(*array.Binary).Value(row))
	}
	start := len(dst)
	dst = render.AppendText(dst, t, values, row)
	switch text := dst[start:]; {
	case s.OID == moneyOID:
		return append(dst[:start], bytes.Replace(text, []byte("."), []byte(s.server.MoneyPoint), 1)...)
	case t.Kind == schema.Date || t.Kind == schema.Timestamp || t.Kind == schema.TimestampTZ:
		return append(dst[:start], withEra(text)...)
	}
	return dst
}

// withEra respells a year that ISO 8601 gives a sign, or the number 0.
func withEra(moment []byte) []byte {
	end := 1 + bytes.IndexByte(moment[1:], '-')
	switch year, err := strconv.Atoi(string(moment[:end])); {
	case err != nil: // infinity
		return moment
	case year <= 0:
		return fmt.Appendf(nil, "%04d%s BC", 1-year, moment[end:])
	}
	return bytes.TrimPrefix(moment, []byte("+"))
}

package json

import (
	"fmt"
	"strconv"

	"lading/internal/plan"
	"lading/internal/report"
)

// concealer puts null in the place of a record's excluded values.
type concealer struct {
	scanner
	planned, excluded map[string]bool
	flatten           bool
	table             *table

	// kept has the record's text up to the offset copied. stranger is set by a value that is in no known column.
	kept     []byte
	copied   int
	stranger bool
}

func (r *reader) newConcealer(p *plan.Plan) *concealer {
	c := &concealer{
		scanner: scanner{maxDepth: r.file.Limits.Depth}, planned: map[string]bool{}, excluded: p.Excluded,
		flatten: !r.file.Options.NoFlatten && r.table == nil, table: r.table,
	}
	for _, column := range p.Columns {
		c.planned[column.Key] = true
	}
	return c
}

// conceal is a source.Concealer.
func (c *concealer) conceal(raw string) (concealed, fault string) {
	if !c.isOneValue([]byte(raw)) {
		return "", "the record is not valid JSON"
	}
	c.kept, c.copied, c.stranger = c.kept[:0], 0, false
	switch start := c.space(0); {
	case c.table == nil && c.text[start] == '{':
		c.walk(start, "$", false)
	case c.table != nil && c.text[start] == '[':
		values, width := 0, len(c.table.names)
		c.eachIn(start, func(i int) int {
			values++
			return c.walk(i, "$["+strconv.Itoa(values-1)+"]", false)
		})
		if c.stranger || values < width && !c.table.padded {
			return "", fmt.Sprintf("the row has %s where the table has %d", report.Count(values, "value"), width)
		}
	default:
		return "", "the record is " + kindOf(c.text[start])
	}
	if c.stranger { // only good records make keys known, so this one may be excluded by name
		return "", "the record is faulty, and has a key that no other has"
	}
	return string(append(c.kept, raw[c.copied:]...)), ""
}

// walk passes the value at i, which has this key. An array's elements have the array's, as when it is exploded.
func (c *concealer) walk(i int, key string, inColumn bool) (next int) {
	opener, inColumn := c.text[i], inColumn || c.planned[key]
	switch {
	case c.excluded[key] && (opener != '{' || !c.flatten):
		next = c.value(i, 0)
		c.kept, c.copied = append(append(c.kept, c.text[c.copied:i]...), "null"...), next
	case opener == '[':
		next = c.eachIn(i, func(i int) int { return c.walk(i, key, inColumn) })
	case opener == '{':
		next = c.eachIn(i, func(i int) int {
			end, value := c.name(i)
			return c.walk(value, memberPath(key, string(appendUnescaped(nil, c.text[i+1:end-1]))), inColumn)
		})
	default:
		next = c.value(i, 0)
		c.stranger = c.stranger || !inColumn && opener != 'n' && string(c.text[i:next]) != `""`
	}
	return next
}

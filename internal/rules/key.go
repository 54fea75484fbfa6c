package rules

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"lading/internal/render"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
)

// key is some columns whose values no two rows may share. A row with a null in any of them shares nothing.
type key struct {
	// rule is Unique or RepeatedKey.
	rule    string
	columns schema.Schema
	// places says where the columns are in a batch.
	places []int
	salt   digest
}

// in returns the key for batches of other columns, and reports whether they have all of its own.
func (k key) in(columns schema.Schema) (key, bool) {
	k.places = nil
	for _, column := range k.columns {
		place := columns.Index(column.Name)
		if place < 0 {
			return k, false
		}
		k.places = append(k.places, place)
	}
	return k, true
}

func (k key) name() string { return strings.Join(k.columns.Names(), ", ") }

// digests returns each row's salted digest, or the zero one for a null. It reuses the memory of old.
func (k key) digests(old []digest, columns []arrow.Array) []digest {
	rows := columns[k.places[0]].Len()
	digests := old[:0]
	if rows == 0 {
		return digests
	}
	for i, place := range k.places {
		digests = appendDigests(digests[:min(i, 1)*rows], k.columns[i].Type, columns[place], 0, rows)
		for row, d := range digests[rows:] {
			digests[row] = joined(digests[row], d)
		}
	}
	digests = digests[:rows]
	for row, d := range digests {
		digests[row] = d.salted(k.salt)
	}
	for _, place := range k.places {
		present("")(columns[place], func(row int, _ string) { digests[row] = digest{} })
	}
	return digests
}

func (k key) quote(columns []arrow.Array, row int) string {
	values := make([]string, len(k.places))
	for i, place := range k.places {
		values[i] = string(render.AppendText(nil, k.columns[i].Type, columns[place], row))
	}
	return report.Quote(strings.Join(values, ", "))
}

var (
	mendRepeat = report.Textf("keep one row for each value, or change the rule in the recipe")
	mendStored = report.Textf("leave the row out or, if it is to replace the stored one, use %s and %s",
		setting.Mode.Is("merge"), setting.Key)
	mendKey = report.Textf("keep one row for each key, or add columns to %s", setting.Key)
	fillKey = report.Textf("fill in the key, or choose other columns with %s", setting.Key)
)

// reject words the break of a row on a line, whose value a holder has.
func (k key) reject(columns []arrow.Array, row int, line, holder int64) report.Reject {
	r, value := report.Reject{Rule: k.rule}, k.quote(columns, row)
	if len(k.columns) == 1 {
		r.Column = k.name()
	}
	switch {
	case k.rule == RepeatedKey:
		r.Reason = fmt.Sprintf("the key (%s) is %s on each of lines %d, %d", k.name(), value, holder, line)
		r.Remedy = mendKey
	case holder == theTable:
		r.Reason, r.Remedy = value+" is not unique: the table has it already", mendStored
	default:
		r.Reason, r.Remedy = fmt.Sprintf("%s is not unique: line %d has it first", value, holder), mendRepeat
	}
	return r
}

package grid

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// joinNames makes one name for each column of a header's rows. A group's name reaches over the empty cells after it.
func joinNames(rows []Row) (names []string) {
	for _, row := range rows {
		names = append(names, make([]string, max(len(row.Cells)-len(names), 0))...)
	}
	for level, row := range rows {
		group := ""
		for column := range names {
			name := string(row.at(column).Text)
			if len(rows) > 1 {
				name = strings.TrimSpace(name)
			}
			namedBelow := slices.ContainsFunc(rows[level+1:], func(r Row) bool { return !isEmpty(r.at(column)) })
			if name != "" {
				group = name
			} else if namedBelow {
				name = group
			}
			if names[column] != "" && name != "" {
				name = " " + name
			}
			names[column] += name
		}
	}
	return names
}

// isRule matches a line such as Markdown and SQL consoles put below the names.
// Dashes of one short length in every cell are rather missing values.
func (r sampled) isRule() bool {
	ruled := r.cellsWhere(func(_ int, text []byte) bool {
		return len(text) > 1 && len(bytes.Trim(text, "-=:+*_")) == 0
	})
	return ruled == r.count && r.cellsWhere(func(_ int, text []byte) bool { return len(text) > 2 }) > 0
}

// headerLines counts the rows that name the columns: group names above, or units below.
func (s sample) headerLines() int {
	const most = 3
	lines := 1
	for n := 1; n < min(len(s)-1, most) && !s[0].hasValues() && !s[n].afterBlank; n++ {
		rest := s[n:]
		below := firstRow{row: s[n], columns: rest[1:].shape()}
		m := below.columns.compare(s[n])
		if s[n].sameText(s[0].Row) || s[n].isRule() || !m.namesOnly() && !below.namesYears() || rest.wordsRecur() {
			break
		}
		if s[n-1].spreadsOver(s[n]) || len(s[n].Cells) >= len(below.columns) && rest.isUnits() {
			lines = n + 1
		}
	}
	return lines
}

// spreadsOver reports whether r spreads names, by a gap or a repeat, over the row below.
// Two names alike are no group over a row that has values' stand-ins.
func (r sampled) spreadsOver(below sampled) bool {
	return !slices.Contains(below.kinds, standIn) && below.cellsWhere(func(column int, text []byte) bool {
		return column > 0 && !bytes.Equal(text, below.text(column-1)) &&
			(len(r.text(column)) == 0 || bytes.Equal(r.text(column), r.text(column-1)))
	}) > 0
}

// wordsRecur reports whether a word of the first row is also among a typed column's values, as "absent" would be.
// Rows that repeat the first one whole do not count.
func (s sample) wordsRecur() bool {
	columns := s[1:].shape()
	return s[0].cellsWhere(func(column int, text []byte) bool {
		same := func(r sampled) bool { return bytes.Equal(r.text(column), text) && !r.sameText(s[0].Row) }
		return columns.kind(column) > words && s[0].kinds[column] == words && slices.ContainsFunc(s[1:], same)
	}) > 0
}

// unit matches what is bracketed, has a unit's symbol, or is a short abbreviation.
var unit = regexp.MustCompile(`^(\(.+\)|\[.+\]|.*[%°µ²³\p{Sc}].*|\pL{1,4}\d?([/·*]\pL{1,4}\d?)+|\p{Ll}{1,2}|` +
	`\p{Ll}?\p{Lu}\p{Ll}{0,2}|USD|EUR|GBP|CHF|JPY|pcs|ppm|min|sec|deg|lbs|mph|rpm|psi|bar|units?|` +
	`count|days|hours|years|(?i:yyyy-mm-dd|dd/mm/yyyy|mm/dd/yyyy))$`)

// isUnits reports whether the first row, which has words over typed columns, holds units and is no record.
func (s sample) isUnits() bool {
	overValues, units, textColumns, namesOverText := 0, 0, 0, 0
	for i, column := range s[1:].shape() {
		isUnit := unit.Match(s[0].text(i))
		if column.kind <= figures {
			textColumns++
		}
		switch {
		case s[0].kind(i) <= standIn:
		case column.kind > figures && isUnit:
			overValues, units = overValues+1, units+1
		case column.kind > figures:
			overValues++
		case !isUnit || unit.Match(s[1].text(i)):
			namesOverText++
		}
	}
	if namesOverText > 0 {
		return units == overValues && units > 1
	}
	return overValues > 0 && (2*units >= overValues || textColumns > 0 && overValues > 1)
}

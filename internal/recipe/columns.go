package recipe

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"lading/internal/schema"
)

// Columns are a recipe's columns. Their order means nothing.
type Columns []Column

// Bare reports whether the column has nothing but its name.
func (c Column) Bare() bool {
	if len(c.From)+len(c.NullWords) > 0 {
		return false
	}
	c.Name, c.From, c.NullWords = "", nil, nil
	return reflect.ValueOf(c).IsZero()
}

// Any reports whether there is a rule.
func (r Rules) Any() bool { return !reflect.ValueOf(r).IsZero() }

// Aside returns an excluded column that takes a header out of the way of the column with the header's name.
func Aside(header string) Column {
	return Column{Name: header + "_excluded", From: []string{header}, Exclude: true}
}

// Clone returns a copy whose columns, and their From, may be changed.
func (cs Columns) Clone() Columns {
	cs = slices.Clone(cs)
	for i := range cs {
		cs[i].From = slices.Clone(cs[i].From)
	}
	return cs
}

// Trimmed returns the columns that are not bare, or nil.
func (cs Columns) Trimmed() (said Columns) {
	for _, c := range cs {
		if !c.Bare() {
			said = append(said, c)
		}
	}
	return said
}

// RuledOtherwise returns the columns that have rules, unless one of the others has the same name and rules.
func (cs Columns) RuledOtherwise(others Columns) (ruled Columns) {
	names := others.Index()
	for _, c := range cs {
		if i := names.Find(c.Name); c.Any() && (i < 0 || !reflect.DeepEqual(c.Rules, others[i].Rules)) {
			ruled = append(ruled, c)
		}
	}
	return ruled
}

// Names finds positions by name, in constant time. Two spellings are one name
// if they differ only in letter case, or if one is the other tidied.
type Names struct{ typed, tidied map[string]int }

// Add gives a name a position, unless it has one.
func (n *Names) Add(name string, position int) {
	if n.typed == nil {
		n.typed, n.tidied = map[string]int{}, map[string]int{}
	}
	if _, taken := n.typed[strings.ToLower(name)]; !taken {
		n.typed[strings.ToLower(name)] = position
	}
	if tidy := schema.Tidy(name); tidy != "" {
		if _, taken := n.tidied[tidy]; !taken {
			n.tidied[tidy] = position
		}
	}
}

// Find returns the position of a name, or -1.
func (n Names) Find(spelling string) int {
	if i, found := n.typed[strings.ToLower(spelling)]; found {
		return i
	} else if i, found := n.typed[schema.Tidy(spelling)]; found {
		return i
	} else if i, found := n.tidied[strings.ToLower(spelling)]; found {
		return i
	}
	return -1
}

// Index finds the columns by their names.
func (cs Columns) Index() (names Names) {
	for i, c := range cs {
		names.Add(c.Name, i)
	}
	return names
}

// Aliases finds the columns by the headers in their From.
func (cs Columns) Aliases() (headers Names) {
	for i, c := range cs {
		for _, header := range c.From {
			headers.Add(header, i)
		}
	}
	return headers
}

// Folded returns the recipe with the options that name columns said by its Columns instead.
func (r Recipe) Folded() Recipe {
	o, columns := r.Options, r.Columns.Clone()
	names, aliases := columns.Index(), columns.Aliases()
	named := func(name string) int {
		if names.Find(name) < 0 {
			names.Add(name, len(columns))
			columns = append(columns, Column{Name: name})
		}
		return names.Find(name)
	}
	for _, old := range slices.Sorted(maps.Keys(o.Rename)) {
		if !slices.Contains(o.Exclude, old) {
			i := named(strings.TrimSpace(o.Rename[old]))
			columns[i].From = append(columns[i].From, old)
			aliases.Add(old, i)
		}
	}
	for _, header := range o.Exclude {
		if i := aliases.Find(header); i >= 0 {
			columns[i].Exclude = true
		} else if i := named(header); len(columns[i].From) == 0 {
			columns[i].Exclude = true
		} else {
			columns = append(columns, Aside(header))
		}
	}
	for _, header := range slices.Sorted(maps.Keys(o.Types)) {
		i := aliases.Find(header)
		if i < 0 {
			i = named(header)
		}
		columns[i].Type = o.Types[header]
	}
	r.Options.Rename, r.Options.Exclude, r.Options.Types, r.Columns = nil, nil, nil, columns
	return r
}

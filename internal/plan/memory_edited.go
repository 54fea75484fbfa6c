package plan

import (
	"cmp"
	"maps"
	"slices"

	"lading/internal/infer"
	"lading/internal/recipe"
	"lading/internal/schema"
)

// Edited returns the memory after stored columns were renamed or dropped, all at once, so that the same files
// still load: a header fills the column that it filled before, under its new name, or else is left out.
// A column that takes the name of one that stays is joined to it, and the latter's choices outrank its own.
func (m Memory) Edited(rename map[string]string, drop []string) Memory {
	chosen, claimed := editorOf(m.Recipe.Columns), m.Recipe.Columns.Aliases()
	known := maps.Clone(m.Columns)
	for _, name := range drop {
		c, source := chosen.column(name), m.SourceOf(name)
		*c = recipe.Column{Name: c.Name, From: c.From, Exclude: true}
		if source != "" { // which is simply no longer asked for, so that asking again brings it back
			*c = recipe.Column{Name: c.Name}
			isDropped := func(other string) bool { return other == source }
			m.Recipe.SourceColumns = slices.DeleteFunc(slices.Clone(m.Recipe.SourceColumns), isDropped)
		}
		delete(known, name)
	}
	olds := slices.Sorted(maps.Keys(rename))
	moved := make(recipe.Columns, len(olds))
	for i, old := range olds {
		c := chosen.column(old)
		moved[i], *c = *c, recipe.Column{Name: c.Name}
		if claimed.Find(old) < 0 {
			moved[i].From = append(moved[i].From, old)
		}
		delete(known, old)
	}
	var asides recipe.Columns
	for i, old := range olds {
		name := rename[old]
		c := chosen.column(name)
		if c.Exclude { // which stays excluded, and gives up its name
			aside := recipe.Aside(c.Name)
			if claimed.Find(c.Name) >= 0 {
				aside.From = nil
			}
			aside.From = append(aside.From, c.From...)
			asides, *c = append(asides, aside), recipe.Column{}
		}
		*c = joined(name, *c, moved[i])
		if both := joinedMemory(known[name], m.Columns[old]); !both.Empty() {
			known[name] = both
		}
	}
	isDropped := func(c schema.Field) bool { return slices.Contains(drop, c.Name) }
	m.Input = slices.DeleteFunc(slices.Clone(m.Input), isDropped)
	for i, c := range m.Input {
		m.Input[i].Name = cmp.Or(rename[c.Name], c.Name)
	}
	m.Columns, m.Recipe.Columns = known, append(chosen.columns, asides...).Trimmed()
	return m
}

// SourceOf returns the one of the recipe's source columns that fills a stored column, or nothing.
func (m Memory) SourceOf(column string) string {
	said := m.Recipe.Columns
	for _, source := range m.Recipe.SourceColumns {
		name := "_" + source
		if i := slices.IndexFunc(said, func(c recipe.Column) bool { return slices.Contains(c.From, name) }); i >= 0 {
			name = said[i].Name
		}
		if name == column {
			return source
		}
	}
	return ""
}

// ColumnOf returns the name of the column that has a spelling among its headers, as
// a renamed one has its old name. It returns any other spelling as it is.
func (p *Plan) ColumnOf(spelling string) string {
	said := p.Memory.Recipe.Columns
	if i := said.Aliases().Find(spelling); i >= 0 && !said[i].Exclude && p.Schema().Index(spelling) < 0 {
		return said[i].Name
	}
	return spelling
}

// joined returns one column of this name, with the headers of both. What the first says outranks the second.
func joined(name string, first, second recipe.Column) recipe.Column {
	headers := slices.DeleteFunc(slices.Concat(first.From, second.From), func(h string) bool { return h == name })
	nulls := slices.Compact(slices.Sorted(slices.Values(slices.Concat(first.NullWords, second.NullWords))))
	first.Name, second.Name = name, name
	both := recipe.Recipe{Columns: recipe.Columns{second}}.Under(recipe.Recipe{Columns: recipe.Columns{first}}).Columns
	c := append(both, recipe.Column{Name: name})[0]
	c.From, c.NullWords = headers, nulls
	return c
}

func joinedMemory(first, second infer.Memory) infer.Memory {
	if first.Empty() {
		return second
	}
	first.Conventions, first.Currency = second.With(first.Conventions), cmp.Or(first.Currency, second.Currency)
	first.Asked, first.Notation = first.Asked || second.Asked, cmp.Or(first.Notation, second.Notation)
	return first
}

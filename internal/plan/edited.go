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
		c := chosen.column(name)
		// A source column is simply no longer asked for, so that asking again brings it back.
		i := slices.IndexFunc(m.Recipe.SourceColumns, func(source string) bool {
			return c.Name == "_"+source || slices.Contains(c.From, "_"+source)
		})
		if *c = (recipe.Column{Name: c.Name, From: c.From, Exclude: true}); i >= 0 {
			*c, m.Recipe.SourceColumns = recipe.Column{Name: c.Name}, slices.Delete(slices.Clone(m.Recipe.SourceColumns), i, i+1)
		}
		delete(known, name)
	}
	olds := slices.Sorted(maps.Keys(rename))
	moved := make(recipe.Columns, len(olds))
	for i, old := range olds {
		c := chosen.column(old)
		if moved[i], *c = *c, (recipe.Column{Name: c.Name}); claimed.Find(old) < 0 {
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
	m.Input = slices.DeleteFunc(slices.Clone(m.Input), func(c schema.Field) bool { return slices.Contains(drop, c.Name) })
	for i, c := range m.Input {
		m.Input[i].Name = cmp.Or(rename[c.Name], c.Name)
	}
	m.Columns, m.Recipe.Columns = known, append(chosen.columns, asides...).Trimmed()
	return m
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

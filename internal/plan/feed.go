package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"lading/internal/reading"
	"lading/internal/recipe"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
)

// This file is about options that name a column which one file lacks. The same options are given
// for every file of a feed, so that is a slip only where neither the table nor another file knows the name.

// Feed is the other files that a request's options were given for. The zero Feed has none.
type Feed struct {
	// Has reports whether one of them has a column of this spelling. It may have to read them.
	Has func(spelling string) bool
	// Endless says that more files may come.
	Endless bool
}

func (f Feed) has(spelling string) bool { return f.Has != nil && f.Has(spelling) }

// Applicable returns the options without the renames, exclusions and types that name none of the surveyed fields.
func Applicable(survey Survey, r Request, o reading.Options) reading.Options {
	survey.MoreFields = true
	c, _ := nameFields(survey, r) // a wrong option is Make's to report
	o.Rename, o.Exclude, o.Types = maps.Clone(o.Rename), slices.Clone(o.Exclude), maps.Clone(o.Types)
	lacks := func(spelling string) bool { return cmp.Or(c.find(spelling), c.findByAlias(spelling)) == nil }
	maps.DeleteFunc(o.Rename, func(old, _ string) bool { return c.find(old) == nil })
	maps.DeleteFunc(o.Types, func(spelling, _ string) bool { return lacks(spelling) })
	o.Exclude = slices.DeleteFunc(o.Exclude, lacks)
	return o
}

func (c *choices) unknown(option setting.Name, spelling string, r Request) error {
	lacks := r.rowsFrom() + " has no such column"
	if r.Feed.Has != nil {
		lacks = "neither this file nor any other has such a column"
	}
	return report.Data.Errorf("unknown_column", "%s names %s, and %s", option, report.Quote(spelling), lacks).
		Try("use one of: %s", listNames(c.fields))
}

// remembered returns the column of the table's recipe that has this name or header, or the zero one.
func (r Request) remembered(spelling string) recipe.Column {
	for _, i := range []int{r.Known.Aliases().Find(spelling), r.Known.Index().Find(spelling)} {
		if i >= 0 {
			return r.Known[i]
		}
	}
	return recipe.Column{}
}

// expect takes a rename of a header that the file lacks.
func (c *choices) expect(old, name string, r Request) error {
	if known := r.remembered(old); len(known.From) > 0 && isCalled(known, name) {
		return nil
	}
	i := slices.IndexFunc(c.fields, func(f namedField) bool {
		return !f.excluded() && (strings.EqualFold(f.name, name) || f.name == schema.Tidy(name))
	})
	switch elsewhere := r.Feed.has(old); {
	case elsewhere && i >= 0:
		c.addHeader(&c.fields[i], old, name)
	case elsewhere:
	case r.Feed.Endless && i >= 0:
		c.notes = append(c.notes, report.Warnf("header_not_seen",
			"%s names %s, which no file has had yet. This one has %s itself; check the spelling for those to come.",
			setting.Rename, report.Quote(old), c.fields[i].name).At(c.fields[i].name, 0))
	default:
		return c.unknown(setting.Rename, old, r)
	}
	return nil
}

// isCalled reports whether a column has this name, or had it before it was renamed.
func isCalled(c recipe.Column, name string) bool {
	one := recipe.Columns{c}
	return one.Index().Find(name) == 0 || one.Aliases().Find(name) == 0
}

// addHeader makes another file's header fill a field's column, which takes the name unless the table has it.
func (c *choices) addHeader(f *namedField, header, name string) {
	if c.recipe().Aliases().Find(header) >= 0 {
		return
	}
	if c.stored.find(f.name) == nil {
		f.name = name
	}
	column := c.columnOf(f)
	column.Name, column.From = f.name, append(column.From, header)
}

// storedName returns the table's own name for the column that a rename sends a field to: the
// column may have its name tidied, or have been renamed since the option was written down.
func (c *choices) storedName(f *namedField, name string) string {
	tidy := schema.Tidy(name)
	switch said := f.said(); {
	case c.stored.find(name) != nil || name == f.original:
	case c.stored.find(tidy) != nil && (f.name == tidy || !c.hasField(tidy)):
		return tidy
	case c.stored.find(said.Name) != nil && isCalled(said, name):
		return said.Name
	}
	return name
}

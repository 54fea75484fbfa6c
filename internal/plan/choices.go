package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"lading/internal/recipe"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
)

// choices are a recipe's columns, bound to the fields of one file. The options that name
// columns are edits to them, which only a file can resolve. Everything else follows from the columns.
type choices struct {
	fields  []namedField
	headers headerIndex
	columns []*recipe.Column
	stored  columnIndex
	notes   []report.Note
}

// bind gives each field the column that names it best. One that has it in its From outranks one of its name.
func (c *choices) bind(columns recipe.Columns) {
	best := map[*namedField]int{}
	claim := func(column *recipe.Column, spelling string, handicap int) {
		f, rank := c.headers.find(spelling)
		if held, taken := best[f]; f != nil && (!taken || rank+handicap < held) {
			f.column, best[f] = column, rank+handicap
		}
	}
	for _, column := range columns.Clone() {
		c.columns = append(c.columns, &column)
		for _, header := range column.From {
			claim(&column, header, 0)
		}
		claim(&column, column.Name, ranks)
	}
	for f := range best {
		// A column without From only speaks of a field, which keeps its tidied name.
		if len(f.column.From) > 0 {
			f.name = f.column.Name
		}
		if tidy := schema.Tidy(f.name); c.stored.find(f.name) == nil && c.stored.find(tidy) != nil {
			f.name = tidy
		}
	}
}

// edit applies the options that name columns. It reports the first that names none, unless more fields may come.
func (c *choices) edit(r Request, moreFields bool) (refusal error) {
	// find takes any header of a field's column too. Without a field, it is enough that the name is known.
	find := func(option setting.Name, spelling string, known bool) *namedField {
		f := cmp.Or(c.find(spelling), c.findByAlias(spelling))
		if f == nil && refusal == nil && !moreFields && !known && !r.Feed.has(spelling) {
			refusal = c.unknown(option, spelling, r)
		}
		return f
	}
	// Renames are found before any is made, so that two columns can swap names.
	var renames, lacking []askedName
	for _, old := range slices.Sorted(maps.Keys(r.Options.Rename)) {
		name := strings.TrimSpace(r.Options.Rename[old])
		if name == "" {
			return report.Invalid.Errorf("invalid_option", "%s gives %s no new name",
				setting.Rename, report.Quote(old)).Try("write it as %s", setting.Rename.Like(setting.For("OLD", "NEW")))
		}
		if f := c.find(old); f != nil {
			renames = append(renames, askedName{f, old, c.storedName(f, name)})
		} else if !moreFields {
			lacking = append(lacking, askedName{nil, old, name})
		}
	}
	for _, rename := range renames {
		rename.field.name = rename.name
	}
	for _, rename := range renames {
		c.rename(rename)
	}
	for _, rename := range lacking {
		refusal = cmp.Or(refusal, c.expect(rename.spelling, rename.name, r))
	}
	for _, spelling := range r.Options.Exclude {
		if f := find(setting.Exclude, spelling, r.remembered(spelling).Exclude); f != nil {
			c.exclude(f)
		}
	}
	for _, spelling := range slices.Sorted(maps.Keys(r.Options.Types)) {
		asked, err := schema.ParseAsked(r.Options.Types[spelling])
		if err != nil {
			return report.Invalid.Errorf("invalid_option", "%s: %w", setting.Type, err)
		}
		known := r.remembered(spelling)
		f := find(setting.Type, spelling, known.Type != "" || known.Exclude)
		if f == nil {
			continue
		}
		if f.typedNow && f.column.Type != asked.String() {
			return report.Invalid.Errorf("invalid_option", "%s asks for both %s and %s",
				setting.Type, f.column.Type, asked).At(f.name, 0).Try("give one type")
		}
		c.columnOf(f).Type, f.typedNow = asked.String(), true
	}
	return refusal
}

// find takes a field's name, its header as typed, its new name, or a spelling that tidies to one of those.
func (c *choices) find(spelling string) *namedField {
	f, rank := c.headers.find(spelling)
	if f != nil && rank < byTidying {
		return f
	}
	if i := slices.IndexFunc(c.fields, func(f namedField) bool { return strings.EqualFold(f.name, spelling) }); i >= 0 {
		return &c.fields[i]
	}
	return f
}

// findByAlias takes a header that another file has for a field's column.
func (c *choices) findByAlias(spelling string) *namedField {
	for i, f := range c.fields {
		if f.column != nil && isCalled(*f.column, spelling) {
			return &c.fields[i]
		}
	}
	return nil
}

func (c *choices) add(column recipe.Column) *recipe.Column {
	c.columns = append(c.columns, &column)
	return &column
}

func (c *choices) columnOf(f *namedField) *recipe.Column {
	if f.column == nil {
		f.column = c.add(recipe.Column{Name: f.name})
	}
	return f.column
}

// hasField reports whether any field has this name now.
func (c *choices) hasField(name string) bool {
	return slices.ContainsFunc(c.fields, func(f namedField) bool { return strings.EqualFold(f.name, name) })
}

// release takes a field out of its column's From.
func (c *choices) release(f *namedField) {
	if f.column != nil {
		f.column.From = slices.DeleteFunc(f.column.From, func(header string) bool {
			found, _ := c.headers.find(header)
			return found == f
		})
	}
}

// askedName is a field, as the user spelled it, and its new name.
type askedName struct {
	field          *namedField
	spelling, name string
}

// rename adds a field to the From of the column of its new name, and takes back any exclusion.
func (c *choices) rename(r askedName) {
	f, old := r.field, r.field.column
	c.release(f)
	f.column = nil
	if i := slices.IndexFunc(c.columns, func(other *recipe.Column) bool {
		return strings.EqualFold(other.Name, r.name)
	}); i >= 0 {
		f.column = c.columns[i]
	}
	switch {
	case f.column != nil && f.column.Exclude && f.column != old: // which stays excluded, and gives up its name
		aside := recipe.Aside(f.column.Name)
		f.column.Name, f.column.From = aside.Name, append(f.column.From, aside.From...)
		f.column = nil
	case f.column == nil && old != nil && c.stored.find(old.Name) == nil && !c.hasField(old.Name):
		// No column is left under the old name, so its type and rules go along, and a recipe still finds them.
		saysMore := old.Type != "" || old.Any() || old.NullWords != nil
		if found, _ := c.headers.find(old.Name); saysMore && found != f && r.name != f.original {
			old.From = append(old.From, old.Name)
		}
		f.column = old
	}
	column := c.columnOf(f)
	column.Name, column.Exclude = r.name, false
	if found, _ := c.headers.find(r.spelling); found != f {
		r.spelling = f.original
	}
	if r.name != f.original {
		column.From = append(column.From, r.spelling)
	}
}

// exclude leaves out a field's column; or the field alone, where another field is to fill that column.
func (c *choices) exclude(f *namedField) {
	for i := range c.fields {
		if other := &c.fields[i]; other == f || !strings.EqualFold(other.name, f.name) {
			continue
		}
		c.release(f)
		alone := recipe.Column{Name: f.original}
		if strings.EqualFold(f.original, f.name) {
			alone = recipe.Aside(f.original)
		}
		f.name, f.column = alone.Name, c.add(alone)
		break
	}
	c.columnOf(f).Exclude = true
}

// recipe returns the columns as they now are.
func (c *choices) recipe() (columns recipe.Columns) {
	for _, column := range c.columns {
		columns = append(columns, *column)
	}
	return columns.Trimmed()
}

// unbound returns the columns that no field fills.
func (c *choices) unbound() (columns recipe.Columns) {
	bound := map[*recipe.Column]bool{}
	for _, f := range c.fields {
		bound[f.column] = true
	}
	for _, column := range c.columns {
		if !bound[column] {
			columns = append(columns, *column)
		}
	}
	return columns.Trimmed()
}

// lacking speaks of the recipe's columns that the file lacks, since a slip in a name would switch their rules off.
// A column that the table has is a Difference already, and one that another file of the command has is no slip.
func (c *choices) lacking(r Request) (notes []report.Note, _ error) {
	var unnamed guesser
	for _, f := range c.fields {
		if f.column == nil {
			unnamed.names = append(unnamed.names, f.name)
		}
	}
	inTable, known := namesOf(r.Stored), r.Known.Index()
	for _, column := range c.unbound() {
		guess, isNew := unnamed.clause(column.Name), known.Find(column.Name) < 0
		say := report.Infof
		switch {
		case column.Required && !column.Exclude:
			return nil, report.Data.Errorf("unknown_column", "the recipe requires column %s, and %s has none%s",
				report.Quote(column.Name), r.rowsFrom(), guess).
				Try("mend the name in the recipe, or add the header that holds it to the column's from; %s has: %s",
					r.rowsFrom(), listNames(c.fields))
		case inTable.Find(column.Name) >= 0, !isNew && !column.Any(), r.Pool.has(column.Name):
			continue
		case guess != "", isNew && column.Any():
			say = report.Warnf
		}
		notes = append(notes, say("recipe_column_missing", "The recipe names column %s, and %s has none%s. "+
			"What it says of the column holds once there is one.", report.Quote(column.Name), r.rowsFrom(), guess).
			At(column.Name, 0))
	}
	return notes, nil
}

// escapes warns of each new column that looks like an excluded one which the file lacks.
func (c *choices) escapes() (notes []report.Note) {
	excluded := slices.DeleteFunc(c.unbound(), func(column recipe.Column) bool { return !column.Exclude })
	unknown := slices.DeleteFunc(slices.Clone(c.fields), func(f namedField) bool {
		return f.column != nil || f.given != nil || c.stored.find(f.name) != nil
	})
	if len(excluded)*len(unknown) > mostPairs {
		return nil
	}
	for _, f := range unknown {
		looksAlike := func(column recipe.Column) bool { return likenessOf(column.Name, f.name) == alike }
		if i := slices.IndexFunc(excluded, looksAlike); i >= 0 {
			notes = append(notes, report.Warnf("excluded_looks_renamed", "Column %s is new, and the file has no %s, "+
				"which is excluded. If that is one column renamed, leave it out too: %s",
				f.name, excluded[i].Name, setting.Exclude.To(f.original).Pass()).At(f.name, 0))
		}
	}
	return notes
}

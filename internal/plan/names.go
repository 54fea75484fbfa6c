package plan

import (
	"cmp"
	"slices"
	"strings"

	"lading/internal/recipe"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
)

// namedField is a field with what the recipe says of it.
type namedField struct {
	Field
	// original is the name before any renaming.
	original, name string
	// column is nil where the recipe says nothing of the field.
	column *recipe.Column
	// typedNow says that an option of this load gave the column's type.
	typedNow bool
	// given is set where the field is not the file's own.
	given *Given
}

func (f namedField) excluded() bool { return f.said().Exclude }

// said returns the field's column, or the zero one.
func (f namedField) said() recipe.Column {
	if f.column == nil {
		return recipe.Column{}
	}
	return *f.column
}

func fold(name string) string { return strings.ToLower(name) }

// columnIndex finds stored columns in constant time, which a table of 10,000 needs.
type columnIndex map[string]*schema.Field

func indexOf(columns schema.Schema) columnIndex {
	index := make(columnIndex, len(columns))
	for i := range columns {
		index[fold(columns[i].Name)] = &columns[i]
	}
	return index
}

func (c columnIndex) find(name string) *schema.Field { return c[fold(name)] }

// nameFields binds the recipe to the fields. Its result is whole even where an option is refused.
func nameFields(survey Survey, r Request) (*choices, error) {
	c := &choices{fields: make([]namedField, len(survey.Fields)), stored: r.storedIndex()}
	names := make([]string, len(c.fields))
	for i, f := range survey.Fields {
		if names[i] = schema.Tidy(f.Header); r.Options.KeepNames && strings.TrimSpace(f.Header) != "" {
			names[i] = f.Header
		}
	}
	for i, name := range schema.Unique(names) {
		c.fields[i] = namedField{Field: survey.Fields[i], original: name, name: name}
	}
	c.fields = append(c.fields, r.originFields(c.fields)...)
	c.headers = indexHeaders(c.fields)
	c.bind(r.Recipe.Columns)
	return c, c.edit(r, survey.MoreFields)
}

// The ways in which a spelling may name a field, best first.
const (
	byName = iota
	byHeader
	byTidying
	ranks
)

// headerIndex finds a file's fields in constant time.
type headerIndex [ranks]map[string]*namedField

func indexHeaders(fields []namedField) headerIndex {
	index := headerIndex{{}, {}, {}}
	for i := range slices.Backward(fields) { // so that the first of equals stays
		f := &fields[i]
		if f.given.isSource() { // it answers only to its very name, and only where no header is spelled so
			index[byHeader][f.Header] = f
			continue
		}
		index[byName][f.original], index[byHeader][strings.TrimSpace(f.Header)] = f, f
		index[byTidying][schema.Tidy(f.original)] = f
	}
	return index
}

// find takes a field's name before any renaming, its header as typed, or a spelling that tidies to its name.
func (h headerIndex) find(spelling string) (_ *namedField, rank int) {
	for rank, key := range [ranks]string{spelling, strings.TrimSpace(spelling), schema.Tidy(spelling)} {
		if f := h[rank][key]; f != nil && key != "" {
			return f, rank
		}
	}
	return nil, ranks
}

func listNames(fields []namedField) string {
	var names []string
	for _, f := range fields {
		names = append(names, f.original)
	}
	return report.List(names, 30)
}

func checkNames(fields []namedField, survey Survey, r Request) error {
	if len(ownFields(fields)) == 0 && !survey.MoreFields && r.Stored == nil {
		if survey.WhyEmpty != nil {
			return survey.WhyEmpty
		}
		return report.Data.Errorf("no_columns", "there are no columns to load").
			Try("check that the file holds a table, and that %s leaves a column", setting.Exclude)
	}
	owners := make(map[string]namedField, len(fields))
	for _, f := range fields {
		if other, taken := owners[fold(f.name)]; taken && f.given != nil {
			return f.given.clash(other.original)
		} else if taken {
			return bothFill(other, f)
		}
		owners[fold(f.name)] = f
	}
	return nil
}

// bothFill refuses a file that has two of a column's headers.
func bothFill(first, second namedField) error {
	typed := func(f namedField) string { return report.Quote(cmp.Or(strings.TrimSpace(f.Header), f.original)) }
	renamed := second
	if strings.EqualFold(second.original, second.name) {
		renamed = first
	}
	return report.Data.Errorf("duplicate_column", "columns %s and %s would both be named %s",
		typed(first), typed(second), second.name).At(second.name, 0).
		Try("a file may have only one of a column's headers: leave one out with %s, or give it another name with %s",
			setting.Exclude.To(renamed.original), setting.Rename.Like(setting.For(renamed.original, "NAME")))
}

// Matches counts the stored columns that the surveyed fields would fill, less the fields left over.
func Matches(survey Survey, r Request) int {
	survey.MoreFields = true
	named, _ := nameFields(survey, r) // a wrong option is Make's to report
	stored, score := r.storedIndex(), 0
	for _, f := range named.fields {
		if stored.find(f.name) != nil {
			score++
		} else if !f.excluded() && !f.Optional {
			score--
		}
	}
	return score
}

// FindColumn returns the place of the column that a setting names. It takes its name, or its header in any spelling.
func FindColumn(columns schema.Schema, namedBy setting.Name, spelling string) (int, error) {
	i, tidy := columns.Index(strings.TrimSpace(spelling)), schema.Tidy(spelling)
	if i < 0 && tidy != "" {
		i = slices.IndexFunc(columns, func(f schema.Field) bool {
			return f.Name == tidy || schema.Tidy(f.SourceName) == tidy
		})
	}
	if i < 0 {
		return 0, report.Data.Errorf("unknown_column", "%s names %s, and there is no such column", namedBy,
			report.Quote(spelling)).
			Try("use one of: %s", strings.Join(columns.Names(), ", "))
	}
	return i, nil
}

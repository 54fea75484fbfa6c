package plan

import (
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"lading/internal/cell"
	"lading/internal/infer"
	"lading/internal/reading"
	"lading/internal/recipe"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
)

// Origin is where a file's rows come from, for the recipe's source and path columns.
type Origin struct {
	// File and Sheet are as the ledger has them.
	File, Sheet string
	LoadedAt    time.Time
	Path        recipe.PathValues
}

// Given is the content of a column that comes from the Origin, and not from the file's cells.
type Given struct {
	// Value has the one value of every row, or is nil where each has its line.
	Value arrow.Array

	text string
	// from is the setting that adds the column.
	from setting.Use
	// rules read the text.
	rules *infer.Rules
}

func (g *Given) isSource() bool { return g != nil && g.from.Name == setting.SourceColumns }

// isNamed reports whether the user asked for the column by its name.
func (g *Given) isNamed() bool { return g != nil && g.from != setting.PathColumns.Is(recipe.Hive) }

// givenKey is the Key of a source or path column's field. None of a source's starts with a NUL and a slash.
func givenKey(name string) string { return "\x00/" + name }

// originFields returns the fields that follow the file's own.
func (r Request) originFields(own []namedField) (fields []namedField) {
	if r.Origin == nil {
		return nil
	}
	plain, _ := infer.NewRules(reading.Options{}) // which has no option to refuse
	add := func(name, header string, declared *schema.Type, given *Given) *namedField {
		field := Field{Key: givenKey(name), Header: header, Declared: declared, Evidence: &infer.Evidence{}}
		fields = append(fields, namedField{Field: field, original: name, name: name, given: given})
		return &fields[len(fields)-1]
	}
	for _, value := range r.Origin.Path {
		name := schema.Tidy(value.Name)
		if r.Options.KeepNames {
			name = value.Name
		}
		isOwn := func(f namedField) bool { return fold(f.name) == fold(name) }
		if r.Recipe.PathColumns == recipe.Hive && slices.ContainsFunc(own, isOwn) {
			continue // some writers keep a partition's column in its files too
		}
		given := &Given{text: value.Text, from: setting.PathColumns.Is(r.Recipe.PathColumns), rules: r.Rules}
		f := add(name, value.Name, pathType(value.Text), given)
		if f.Declared != nil && f.Declared.Kind == schema.Date {
			given.rules = plain // whatever format the file's dates have
		}
		f.Evidence = &given.read(nil).Evidence
	}
	for _, source := range r.Recipe.SourceColumns {
		kind, text := r.Origin.source(source)
		add("_"+source, "_"+source, new(schema.Of(kind)),
			&Given{text: text, from: setting.SourceColumns.Is(source), rules: plain})
	}
	return fields
}

func (o *Origin) source(name string) (schema.Kind, string) {
	switch name {
	case recipe.SourceFile:
		return schema.String, o.File
	case recipe.SourceSheet:
		return schema.String, o.Sheet
	case recipe.SourceLine:
		return schema.Integer, ""
	}
	return schema.TimestampTZ, o.LoadedAt.UTC().Truncate(time.Microsecond).Format(time.RFC3339Nano)
}

// pathType is the type that spells a value back exactly, or nil for a null. A name is a label, so 01 and 1.10 are text.
func pathType(text string) *schema.Type {
	number, err := strconv.ParseInt(text, 10, 64)
	day, dayErr := time.Parse(time.DateOnly, text)
	switch {
	case text == "":
		return nil
	case err == nil && strconv.FormatInt(number, 10) == text:
		return new(schema.Of(schema.Integer))
	case dayErr == nil && day.Year() > 0:
		return new(schema.Of(schema.Date))
	case text == "true" || text == "false":
		return new(schema.Of(schema.Boolean))
	}
	return new(schema.Of(schema.String))
}

// read returns a column of the one cell. Without a reading it only has the evidence.
func (g *Given) read(as *infer.Reading) *infer.Column {
	column := infer.NewColumn(g.rules, as)
	column.Append(0, []cell.Cell{cell.OfText([]byte(g.text))}, []int64{0})
	return column
}

// decide settles the file's fields together, and then the given ones, since a path proves nothing of a file's dates.
func (r Request) decide(named []namedField, subjects []infer.Subject, file infer.Setting) []infer.Decision {
	own := len(ownFields(named))
	for i, f := range named {
		if f.given.isSource() && f.said().Type == "" && subjects[i].Stored == nil {
			subjects[i].Asked = f.Declared // even where all else is text
		}
	}
	given := r.Rules.Decide(subjects[own:], file)
	for i := range given {
		given[i].Memory.Conventions = infer.Conventions{}
		if named[own+i].given.isSource() {
			given[i].Notes = nil
		}
	}
	return append(r.Rules.Decide(subjects[:own], file), given...)
}

// ownFields returns the fields that the file itself has.
func ownFields(fields []namedField) []namedField {
	if i := slices.IndexFunc(fields, func(f namedField) bool { return f.given != nil }); i >= 0 {
		return fields[:i]
	}
	return fields
}

// give works out the values of the given columns, which the plan has in the fields' order.
// Asking for a column by name is consent to add it to the table.
func (p *Plan) give(named []namedField, r Request) error {
	for i, f := range named {
		if f.given == nil {
			continue
		}
		c := &p.Columns[i]
		c.Given, c.AsDeclared = f.given, f.Declared != nil && f.Declared.Equal(c.Type)
		if err := c.Given.convert(c, r); err != nil {
			return err
		}
		for j, d := range p.Differences {
			if d.Column == c.Name && d.Kind == Added && f.given.isNamed() {
				p.Differences[j].Asked = true
			}
		}
	}
	return nil
}

func (g *Given) convert(c *Column, r Request) error {
	if g.from == setting.SourceColumns.Is(recipe.SourceLine) {
		return g.checkLines(c)
	}
	column := g.read(&c.Reading)
	if g.Value = column.Array(1); len(column.Misfits) == 0 {
		return nil
	}
	misfit := report.Data.Errorf("path_value", "%s gives %s, which its type, %s, cannot hold as it is", g.from,
		report.Quote(g.text), c.Type).At(c.Name, 0)
	if r.Stored.Index(c.Name) < 0 || g.isSource() {
		return misfit.Try("give the column another type, or rename the file")
	}
	return misfit.Try("rename the file, or %s to make the column text", setting.Evolve.On().Pass())
}

// checkLines refuses what a column of lines cannot do. A worker judges values before it is sure of their lines.
func (g *Given) checkLines(c *Column) error {
	judged := c.Rules
	switch judged.Required, judged.Unique = false, false; {
	case !c.AsDeclared:
		return report.Data.Errorf("type_conflict", "%s gives whole numbers, and the column is %s", g.from, c.Type).
			At(c.Name, 0).Try("make the column an integer, or leave it out of %s", setting.SourceColumns)
	case judged.Any():
		return report.Invalid.Errorf("invalid_option", "a row's line takes no rule but required and unique").
			At(c.Name, 0).Try("leave rows out with %s or %s", setting.SkipRows, setting.Select)
	}
	return nil
}

// clash is the error for a column of the file's that has the name of a given one.
func (g *Given) clash(name string) error {
	return report.Data.Errorf("duplicate_column", "the file has a column %s, and %s adds another", name, g.from).
		Try("give the file's another name with %s, or %s", setting.Rename.Like(setting.For(name, "NEW")),
			setting.Exclude.Pass(name))
}

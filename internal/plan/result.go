package plan

import (
	"slices"

	"lading/internal/reading"
	"lading/internal/recipe"
	"lading/internal/schema"
)

// makeForResult plans a load of a query's result. Its fields have their final names and
// declared types, so nothing that says how files are read applies, and nothing is learnt of files.
func makeForResult(survey Survey, r Request) (*Plan, error) {
	ask := Request{
		Options: reading.Options{KeepNames: true}, Rules: r.Rules, Known: r.Known, Notes: r.Notes,
		Table: r.Table, Stored: r.Stored, Evolve: r.Evolve, Pool: r.Pool, Feed: r.Feed, ofResult: true,
		Demands: r.Demands,
	}
	if ask.Recipe.SourceColumns = r.sourcesForResult(survey); len(ask.Recipe.SourceColumns) > 0 {
		origin := *r.Origin
		origin.Path, ask.Origin = nil, &origin
	}
	memory := r.Memory
	if r.From != nil {
		memory, ask.Notes, ask.Options.Types = r.From.Memory, nil, r.From.resultTypes
	}
	ofFiles, written := r.namesOfFiles(), memory.written()
	for _, c := range memory.Recipe.Columns {
		switch speaksOfFiles := r.From == nil || ofFiles.Find(c.Name) >= 0; {
		case speaksOfFiles && c.Exclude:
			continue
		case speaksOfFiles && r.From != nil && r.hasOldName(c, survey):
			c = recipe.Column{Name: c.Name, From: c.From, Rules: c.Rules}
		case speaksOfFiles && !c.Any():
			continue
		case speaksOfFiles:
			c = recipe.Column{Name: c.Name, Rules: c.Rules}
		}
		ask.Recipe.Columns = append(ask.Recipe.Columns, c)
		// Only a notation, or a type in the recipe file, is asked of a stored column again.
		if asked, _ := schema.ParseAsked(c.Type); asked.Notation != "" || written(c).Type != "" {
			ask.Memory.Applied.Columns = append(ask.Memory.Applied.Columns, c)
		}
	}
	p, err := Make(survey, ask)
	if err != nil {
		return nil, err
	}
	p.Memory, p.Renamings = memory, nil
	if r.From != nil {
		p.Renamings = r.From.Renamings    // a rename is of the file's headers
		for i, d := range p.Differences { // a source or path column that the query passes on was asked for by name
			isAsked := func(c Column) bool { return c.Name == d.Column && c.Given.isNamed() }
			p.Differences[i].Asked = d.Asked || d.Kind == Added && slices.ContainsFunc(r.From.Columns, isAsked)
		}
	}
	return p, nil
}

// sourcesForResult returns the source columns that a result is given: those
// that went around the recipe's query or, for any other query, those of its table that it lacks.
func (r Request) sourcesForResult(result Survey) []string {
	return slices.DeleteFunc(slices.Clone(r.Recipe.SourceColumns), func(source string) bool {
		name := "_" + source
		if r.From == nil {
			return r.Stored.Index(name) < 0 ||
				slices.ContainsFunc(result.Fields, func(f Field) bool { return fold(f.Header) == name })
		}
		return slices.ContainsFunc(r.From.Columns, func(c Column) bool { return c.Key == givenKey(name) }) ||
			r.From.Excluded[givenKey(name)]
	})
}

// hasOldName reports whether the result may have a stored column under a name that the table has given up.
func (r Request) hasOldName(c recipe.Column, result Survey) bool {
	isStored := func(header string) bool { return r.Stored.Index(schema.Tidy(header)) >= 0 }
	return len(c.From) > 0 && r.Stored.Index(c.Name) >= 0 && !slices.ContainsFunc(c.From, isStored) &&
		!slices.ContainsFunc(result.Fields, func(f Field) bool { return fold(f.Header) == fold(c.Name) })
}

// namesOfFiles has the names of the columns of the query's input, now or in earlier files. What
// the recipe says of those, other than their rules, has been done. Its other columns are the result's.
func (r Request) namesOfFiles() (names recipe.Names) {
	if r.From == nil {
		return names
	}
	for i, column := range slices.Concat(r.From.Schema(), r.From.Memory.Input) {
		names.Add(column.Name, i)
	}
	for i, name := range r.From.leftOut {
		names.Add(name, i)
	}
	return names
}

// rowsFrom is what messages call the source of the fields.
func (r Request) rowsFrom() string {
	if r.ofResult {
		return "the query's result"
	}
	return "the file"
}

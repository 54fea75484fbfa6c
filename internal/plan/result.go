package plan

import (
	"lading/internal/reading"
	"lading/internal/recipe"
)

// makeForResult plans a load of a query's result. Its fields have their final names and
// declared types, so nothing that says how files are read applies, and nothing is learnt of files.
func makeForResult(survey Survey, r Request) (*Plan, error) {
	var ruled recipe.Recipe
	for _, c := range r.Recipe.Columns {
		if c.Any() && !c.Exclude {
			ruled.Columns = append(ruled.Columns, recipe.Column{Name: c.Name, Rules: c.Rules})
		}
	}
	p, err := Make(survey, Request{
		Recipe: ruled, Known: r.Known, Notes: r.Notes,
		Options: reading.Options{KeepNames: true}, Rules: r.Rules,
		Table: r.Table, Stored: r.Stored, Evolve: r.Evolve, Pool: r.Pool,
	})
	if err != nil {
		return nil, err
	}
	p.Memory = r.Memory
	return p, nil
}

package plan

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"lading/internal/recipe"
	"lading/internal/schema"
	"lading/internal/sqltext"
)

// ForInput returns the request for the rows that the recipe's query is to see. The table has the
// query's result, so it is the columns of earlier files that type these. Where no file has been through a
// query, only the table's text stays text: the query may be there to convert the rest.
func (r Request) ForInput(queried map[string]bool) Request {
	earlier := r.Memory.Input
	if earlier == nil {
		for _, column := range r.Stored {
			if column.Type.Kind == schema.String {
				earlier = append(earlier, column)
			}
		}
	}
	input := r
	input.Table, input.Stored, input.Input, input.forTable = "", earlier, true, &r
	input.Demands, input.queried = nil, queried
	return input
}

// ForResult takes a request of ForInput's back to the table, for the result of a query over rows of this plan.
func (r Request) ForResult(from *Plan, pool Pool) Request {
	r.Table, r.Stored, r.Demands = r.forTable.Table, r.forTable.Stored, r.forTable.Demands
	r.Input, r.Result, r.From, r.Pool = false, true, from, pool
	return r
}

// makeForInput plans the rows that a query sees. They have the file's own columns in
// its own order, may differ from earlier files' in any way, and are held to no rule.
func makeForInput(survey Survey, r Request) (*Plan, error) {
	earlier := r.Stored
	r.Input, r.Partial = false, true
	later := r.deferTypes(survey)
	chosen, err := nameFields(survey, r)
	if err != nil {
		return nil, err
	}
	r.Stored = r.hints(chosen.fields)
	p, err := Make(survey, r)
	if err != nil {
		return nil, err
	}
	place := make(map[string]int, len(survey.Fields))
	for i, f := range survey.Fields {
		place[f.Key] = i + 1
	}
	if len(survey.Fields) > 0 { // an empty list says nothing of its columns
		p.Columns = slices.DeleteFunc(p.Columns, func(c Column) bool {
			return c.Key == "" && !survey.isHollow(schema.Field{Name: c.Name, SourceName: c.SourceName})
		})
	}
	p.Columns = slices.DeleteFunc(p.Columns, r.passesQuery)
	// Those that no field fills, which say where a row came from, stay last.
	slices.SortStableFunc(p.Columns, func(a, b Column) int {
		return cmp.Compare(cmp.Or(place[a.Key], math.MaxInt), cmp.Or(place[b.Key], math.MaxInt))
	})
	for i := range p.Columns {
		c := &p.Columns[i]
		c.Rules, c.Untyped = recipe.Rules{}, !c.Fixed && !c.HasValues() && !r.Pool.hasValues(c.Name)
	}
	for _, f := range chosen.fields {
		if f.excluded() {
			p.leftOut = append(p.leftOut, f.column.Name)
		}
	}
	p.Differences, p.resultTypes, p.Memory.Input = nil, later, p.inputAfter(earlier)
	p.Memory.Recipe.Columns = withTypes(p.Memory.Recipe.Columns, later)
	return p, nil
}

// passesQuery reports whether a column goes around the query, to its result: a source
// column that is the same in every row does, unless the query names it.
func (r Request) passesQuery(c Column) bool {
	return c.Given.isSource() && c.Given.Value != nil && !r.queried[strings.ToLower(c.Name)]
}

// deferTypes takes out of the options, and returns, the types that are given now for columns which the file lacks.
func (r *Request) deferTypes(survey Survey) map[string]string {
	survey.MoreFields = true
	chosen, _ := nameFields(survey, *r) // a wrong option is reported in its turn
	later := map[string]string{}
	r.Options.Types = maps.Clone(r.Options.Types)
	for spelling, asked := range r.Options.Types {
		if chosen.find(spelling) == nil {
			later[spelling] = asked
			delete(r.Options.Types, spelling)
		}
	}
	return later
}

func withTypes(columns recipe.Columns, types map[string]string) recipe.Columns {
	chosen := editorOf(columns)
	for _, spelling := range slices.Sorted(maps.Keys(types)) {
		chosen.column(spelling).Type = types[spelling]
	}
	return chosen.columns
}

// hints returns the earlier columns, less those for which the user or the file itself now gives another type.
func (r Request) hints(fields []namedField) schema.Schema {
	earlier, outranked := indexOf(r.Stored), map[string]bool{}
	for _, f := range fields {
		if old := earlier.find(f.name); old != nil {
			asked, err := schema.ParseAsked(f.said().Type)
			notation := r.Memory.Columns[old.Name].Notation
			outranked[old.Name] = f.Declared != nil || err == nil && !isStoredAs(asked, old.Type, notation)
		}
	}
	return slices.DeleteFunc(slices.Clone(r.Stored), func(c schema.Field) bool { return outranked[c.Name] })
}

// inputAfter returns the plan's typed columns, and then the latest of the earlier ones. A
// file with days across the page brings new columns for ever, so there is a bound on those.
func (p *Plan) inputAfter(earlier schema.Schema) (columns schema.Schema) {
	const mostEarlier = 500
	for _, c := range p.Columns {
		if !c.Untyped {
			columns = append(columns, schema.Field{Name: c.Name, SourceName: c.SourceName, Type: c.Type})
		}
	}
	now, most := indexOf(columns), len(columns)+mostEarlier
	for _, c := range earlier {
		if now.find(c.Name) == nil && len(columns) < most {
			columns = append(columns, c)
		}
	}
	return columns
}

// NamesIn returns a query's tokens as the names that they may be, in lower case.
func NamesIn(sql string) map[string]bool {
	names := map[string]bool{}
	for _, token := range sqltext.DuckDB.Tokens(sql) {
		names[strings.ToLower(strings.ReplaceAll(strings.Trim(token, `"`), `""`, `"`))] = true
	}
	return names
}

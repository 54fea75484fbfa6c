package load

import (
	"context"
	"encoding/json"
	"slices"

	"lading/internal/plan"
	"lading/internal/recipe"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/source/typed"
	"lading/internal/spec"
	"lading/internal/target"
)

// ReadMemory returns what a table remembers.
func ReadMemory(table *target.Table) (memory plan.Memory, _ error) {
	if len(table.Memory) == 0 {
		return memory, nil
	}
	if err := json.Unmarshal(table.Memory, &memory); err != nil {
		return memory, report.Damage.Errorf("failed", "read the options saved with %s: %w", table.Name, err)
	}
	return memory.Settled(table.Columns), nil
}

// Memory is ReadMemory, with what only the table's ledger can tell.
func (l *Loader) Memory(ctx context.Context, table *target.Table) (plan.Memory, error) {
	memory, err := ReadMemory(table)
	if err == nil {
		err = l.confineNullWords(ctx, table, &memory)
	}
	return memory, err
}

// request starts what the plans of a load are made under. table may be nil.
func (l *Loader) request(ctx context.Context, asked spec.Load, table *target.Table) (r plan.Request, err error) {
	var memory plan.Memory
	if table != nil && table.Exists() {
		if memory, err = l.Memory(ctx, table); err != nil {
			return r, err
		}
	}
	r = memory.Ask(asked.Given(), asked.Document, asked.Cleared)
	r.Evolve = asked.Evolve
	if table != nil {
		r.Table, r.Stored, r.Demands = asked.Table.String(), table.Columns, table.Demands
		keepTraceable(&r, asked, table)
	}
	return r, nil
}

// RecipeFor returns the recipe that would be in force for a load, as its table is now. It need not name one.
func (l *Loader) RecipeFor(ctx context.Context, asked spec.Load) (inForce recipe.Recipe, err error) {
	var table *target.Table
	if asked.Table != (schema.TableName{}) {
		if table, err = l.Target.Describe(ctx, asked.Table); err != nil {
			return inForce, err
		}
	}
	return l.RecipeOn(ctx, asked, table)
}

// RecipeOn is RecipeFor, for a version of the load's table or for none.
func (l *Loader) RecipeOn(ctx context.Context, asked spec.Load, table *target.Table) (recipe.Recipe, error) {
	r, err := l.request(ctx, asked, table)
	inForce := r.Recipe
	inForce.Options = r.Memory.Fill(r.Given)
	return inForce, err
}

// CheckNewRules refuses those of a document's rules that the table, with
// its known columns, does not have yet, and that its types or its rows do not bear.
func (l *Loader) CheckNewRules(ctx context.Context, table *target.Table, known recipe.Columns, d *recipe.Document,
) error {
	fresh := recipe.Recipe{Options: d.Options, Columns: d.Columns.RuledOtherwise(known)}
	names, isFresh := d.Columns.Index(), fresh.Columns.Index()
	for _, field := range table.Columns {
		if isFresh.Find(field.Name) < 0 {
			continue
		}
		if err := spec.VetRules(d, names.Find(field.Name), &field.Type); err != nil {
			return err
		}
	}
	return CheckStored(ctx, target.OptionalOf(l.Target).Scanner, table, fresh, l.TempDir)
}

// CheckNewQuery refuses a document's new query that no file could suit, and warns of one that earlier files would not.
func (l *Loader) CheckNewQuery(ctx context.Context, table *target.Table, before plan.Memory, d *recipe.Document,
) ([]report.Note, error) {
	if d.Select == "" || d.Select == before.Recipe.Select || l.Selector == nil {
		return nil, nil
	}
	file := typed.Relation{Columns: slices.Clone(table.Columns)}
	if len(before.Input) > 0 && before.Recipe.Select != "" {
		file.Columns = slices.Clone(before.Input)
	}
	for i := range file.Columns {
		file.Columns[i].ID = i + 1
	}
	j := &job{Loader: l, ask: plan.Request{Recipe: d.Recipe}}
	switch _, err := j.describeSelect(ctx, file); {
	case err == nil, report.HasCode(err, "query_failed"): // which may be for want of rows
		return nil, nil
	case report.HasCode(err, typed.Unsuited):
		return []report.Note{report.Warnf("select_unsuited",
			"The query would not run on the columns that earlier files had: %s", report.From(err).ProblemText())}, nil
	case slices.Contains(wrongQueryCodes, report.From(err).Code):
		return nil, d.Blame("select", recipe.Invalid("the query cannot run: %s", report.From(err).ProblemText()).
			Try("write one SELECT that reads %s", typed.RelationName))
	default:
		return nil, err
	}
}

// noteNewRules warns where the load brings a rule that stored rows break. It is refused only for rows of its own.
func (j *job) noteNewRules(ctx context.Context) error {
	if j.table == nil || !j.table.Exists() || j.Mode == target.Replace || j.Mode == target.Create {
		return nil
	}
	fresh := recipe.Recipe{Options: j.ask.Options, Columns: j.ask.Recipe.Columns.RuledOtherwise(j.ask.Known)}
	switch err := CheckStored(ctx, target.OptionalOf(j.Target).Scanner, j.table, fresh, j.TempDir); {
	case report.HasCode(err, "rules_broken"):
		j.ask.Notes = append(j.ask.Notes, report.Warnf("rules_broken",
			"The new rules hold from this load on. Before it, %s", report.From(err).ProblemText()))
	case report.HasCode(err, "unsuited_rule"): // which the load judges by the types that it leaves
	case err != nil && !report.HasCode(err, "unsupported"):
		return err
	}
	return nil
}

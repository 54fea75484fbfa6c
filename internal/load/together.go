package load

import (
	"context"
	"iter"
	"strings"

	"lading/internal/plan"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/target"
)

// ImportTogether loads files that share one table, typed as if they were one
// file, in the order given and each with its own commit and receipt. A failure
// does not stop the rest. Create and Replace apply to the first file that
// loads, and those after it are appended.
func (l *Loader) ImportTogether(ctx context.Context, requests []Request) iter.Seq2[*Receipt, error] {
	return func(yield func(*Receipt, error) bool) {
		var pool *pooling
		if len(requests) > 1 {
			pool = l.pool(ctx, requests)
		}
		started := false
		for _, r := range requests {
			if started && (r.Mode == target.Create || r.Mode == target.Replace) {
				r.Mode = target.Append
			}
			if started {
				r.Seen = "" // it was for the table as the first file found it
			}
			receipt, err := l.importPooled(ctx, r, pool)
			if started = started || err == nil; !yield(receipt, err) {
				return
			}
		}
	}
}

// pooling is what several files showed, each read by itself.
type pooling struct {
	// Where the recipe has a query, evidence is that of its inputs, and results has the types that it gives.
	evidence, results plan.Pool
	// alone has, for each column, the type that each file with values would give it.
	alone map[string][]fileType
}

type fileType struct {
	file string
	typ  schema.Type
}

// pool reads every file for its evidence. One that cannot be read gives none, and fails in its turn.
func (l *Loader) pool(ctx context.Context, requests []Request) *pooling {
	pool := &pooling{evidence: plan.Pool{}, alone: map[string][]fileType{}}
	table, err := l.Target.Describe(ctx, requests[0].Table)
	if err != nil {
		return pool
	}
	var inputs []*job
	for _, r := range requests {
		if j, p, err := l.survey(ctx, r, table); err == nil {
			if j.ask.Input {
				inputs = append(inputs, j)
			}
			pool.evidence.Add(p)
			for _, c := range p.Columns {
				name := strings.ToLower(c.Name)
				if c.HasValues() && c.Given == nil && !p.Memory.Columns[c.Name].Unsettled {
					pool.alone[name] = append(pool.alone[name], fileType{r.File.Name, c.Type})
				}
			}
		}
	}
	pool.results = poolResults(ctx, inputs, pool.evidence)
	return pool
}

// survey returns a closed job, whose sample has the evidence of the whole file, and the plan that follows.
func (l *Loader) survey(ctx context.Context, r Request, table *target.Table) (*job, *plan.Plan, error) {
	if err := r.Check(); err != nil {
		return nil, nil, err
	}
	j, err := l.open(ctx, r, table, newReceipt(r.File.Name))
	if err != nil {
		return nil, nil, err
	}
	defer j.close()
	guess, err := plan.Make(j.sample, j.ask)
	if err != nil {
		return nil, nil, err
	}
	settled, err := j.settle(ctx, j.newPass(guess, evidenceOnly{j.newBadRows(ctx, nil, guess)}))
	return j, settled, err
}

// notes names the files that made text of a column which others would have
// typed. It tells the load that makes the column, and each file to blame.
func (pool *pooling) notes(j *job, p *plan.Plan) (notes []report.Note) {
	if pool == nil {
		return nil
	}
	for _, c := range p.Columns {
		var typed *fileType
		var culprits []string
		blamed, alone := false, pool.alone[strings.ToLower(c.Name)]
		for i := range alone {
			if typed == nil && alone[i].typ.Kind != schema.String {
				typed = &alone[i]
			}
		}
		if typed == nil || c.Type.Kind != schema.String {
			continue
		}
		for _, other := range alone {
			if schema.Common(typed.typ, other.typ).Kind == schema.String {
				culprits, blamed = append(culprits, other.file), blamed || other.file == j.File.Name
			}
		}
		if !blamed && j.ask.Stored.Index(c.Name) >= 0 {
			continue
		}
		if len(culprits) == 0 { // each is typed alone, as with dates in both orders
			culprits = []string{alone[len(alone)-1].file}
		}
		notes = append(notes, report.Warnf("file_made_column_text", "Column %s would be %s by %s alone, but is text because of %s. "+
			"Mend that, load it by itself, or %s", c.Name, typed.typ, typed.file,
			strings.Join(culprits[:min(len(culprits), 5)], ", "), setting.Type.Like("").Pass()).At(c.Name, 0))
	}
	return notes
}

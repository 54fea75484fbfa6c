package plan

import (
	"lading/internal/infer"
	"lading/internal/schema"
)

// Pool joins the evidence of several files, by column name, so that they are typed as one.
type Pool map[string]pooled

type pooled struct {
	evidence *infer.Pool
	declared *schema.Type
}

// Add pools the evidence from which p was made.
func (pool Pool) Add(p *Plan) {
	for _, c := range p.Columns {
		entry, found := pool[fold(c.Name)]
		if !found {
			entry.evidence = &infer.Pool{}
		}
		entry.evidence.Add(p.Memory.Dialect, c.evidence, c.Reading)
		if c.AsDeclared {
			entry.declare(c.Type)
		}
		pool[fold(c.Name)] = entry
	}
}

// Declare pools the types of columns that have no evidence but those.
func (pool Pool) Declare(columns schema.Schema) {
	for _, c := range columns {
		entry := pool[fold(c.Name)]
		entry.declare(c.Type)
		pool[fold(c.Name)] = entry
	}
}

func (p *pooled) declare(t schema.Type) {
	if p.declared != nil {
		t = schema.Common(*p.declared, t)
	}
	p.declared = &t
}

func (pool Pool) hasValues(name string) bool { return pool[fold(name)].evidence.HasValues() }

// HasValues reports whether the column's source showed any value.
func (c Column) HasValues() bool { return c.AsDeclared || !c.evidence.Empty() }

// has reports whether one of the files has a column, by a recipe's name for it.
func (pool Pool) has(name string) bool {
	_, typed := pool[fold(name)]
	_, tidied := pool[schema.Tidy(name)]
	return typed || tidied
}

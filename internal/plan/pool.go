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
			common := c.Type
			if entry.declared != nil {
				common = schema.Common(*entry.declared, common)
			}
			entry.declared = &common
		}
		pool[fold(c.Name)] = entry
	}
}

func (pool Pool) hasValues(name string) bool { return pool[fold(name)].evidence.HasValues() }

// HasValues reports whether the column's source showed any value.
func (c Column) HasValues() bool { return c.AsDeclared || !c.evidence.Empty() }

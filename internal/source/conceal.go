package source

import (
	"fmt"

	"lading/internal/report"
)

// Concealer returns a bad row's text with its excluded cells emptied. Where the row is too
// broken to find them, it returns instead what is wrong, as a clause that quotes nothing.
type Concealer func(raw string) (concealed, fault string)

// ConcealWith is for a source whose rows' text has their excluded cells. It is called before any row is delivered.
func (p *Pass) ConcealWith(c Concealer) { p.conceal = c }

func (p *Pass) concealed(r report.Reject) report.Reject {
	if p.conceal == nil {
		return r
	}
	var fault string
	if r.Raw, fault = p.conceal(r.Raw); fault == "" {
		return r
	}
	// The reason may quote an excluded cell that has slipped into another column, and so may a misfit's remedy.
	if r.Misfit {
		fault, r.Remedy = "a value does not fit its column's type, and "+fault, nil
	} else if r.Rule != "" {
		fault = fmt.Sprintf("a value breaks the rule %s, and %s", r.Rule, fault)
	}
	r.Raw, r.Withheld = "", true
	r.Reason = fault + "; its text is not kept, since its excluded cells cannot be told from the others"
	return r
}

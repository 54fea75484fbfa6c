package load

import (
	"cmp"
	"errors"
	"slices"

	"lading/internal/plan"
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/rules"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/target"
)

// tableRule names, among the rules, all that a database's table demands of a column.
const tableRule = "table"

// ruling is the part of a job that holds its rows to rules.
type ruling struct {
	// keyRefused says that the target has found a fault in the merge's key.
	keyRefused bool

	// checker is that of the pass at hand, or nil where it has no rules. tallies are those of the last one.
	checker *rules.Checker
	tallies []rules.Tally
}

// makeChecker readies the rules for a pass by this plan.
func (j *job) makeChecker(p *plan.Plan) error {
	j.dropChecker()
	set := rules.Set{Unique: uniqueIn(p)}
	if set.Checks, j.unsuited = j.checksOf(p); j.unsuited != nil && !j.counting {
		return j.unsuited
	}
	if j.Mode == target.Merge && (j.quarantines() || j.counting || j.keyRefused || set.Unique != nil) {
		set.Key, _ = j.keyColumns(p) // the pass's output refuses a key that is not there
	}
	j.checker = rules.NewChecker(p.Schema(), set, j.TempDir)
	return nil
}

func (j *job) dropChecker() {
	j.tallies = slices.DeleteFunc(j.checker.Tallies(), func(t rules.Tally) bool {
		return t.Rule == tableRule && t.Breaks == 0 // nobody wrote such a rule down
	})
	j.checker.Close()
	j.checker = nil
}

// checksOf returns the checks of the columns whose rules apply, and the error for the first whose rules do not.
func (j *job) checksOf(p *plan.Plan) (checks []rules.Check, refusal error) {
	for i, field := range p.Schema() {
		column := p.Columns[i]
		own, err := rules.Compile(field, column.Rules, j.ask.Options.Timezone)
		if unsuited, ok := errors.AsType[*rules.Unsuited](err); ok {
			err = j.unsuitedError(p, column, unsuited)
		}
		checks, refusal = append(checks, own...), cmp.Or(refusal, err)
		if test := column.Demands.Check(); test != nil && !column.Lacking() {
			checks = append(checks, rules.Check{Column: field.Name, Rule: tableRule, Test: test})
		}
	}
	return checks, refusal
}

// unsuitedError says why a column has the type that a rule does not suit, and how to give it another.
func (j *job) unsuitedError(p *plan.Plan, column plan.Column, u *rules.Unsuited) error {
	problem, retype := report.Textf("%s", u.Error()), setting.Type.To(setting.For(column.Name, u.Needs))
	remedy := report.Textf("give the column its type in the recipe, or %s", retype.Pass())
	stored := j.ask.Stored.Index(column.Name)
	switch {
	case u.Needs == column.Type.Kind || column.Asked:
		remedy = report.Textf("change the rule or the column's type in the recipe")
	case stored >= 0 && j.ask.Stored[stored].Type.Kind == column.Type.Kind:
		remedy = report.Textf("change the rule in the recipe%s", report.Asidef(", or convert the column first %s",
			report.Run("alter", j.ask.Table, setting.Type.String(), column.Name+"="+u.Needs.String()).With()))
	case column.Type.Kind == schema.String:
		problem = problem.Add(whyText(p, column.Name))
		remedy = report.Textf("%s, with %s to set aside the rows that do not fit",
			remedy, setting.OnError.To(reading.Quarantine))
	}
	return report.Invalid.Errorf("unsuited_rule", "the recipe's %s", problem).At(column.Name, 0).Try("%s", remedy)
}

// whyText repeats what the plan has to say of the values that made a column text.
func whyText(p *plan.Plan, column string) (why report.Text) {
	for _, d := range p.Differences {
		if d.Column == column && d.Kind == plan.Widened {
			why = why.Add(report.Textf("\n  %s", d))
		}
	}
	for _, note := range p.Notes {
		if note.Column == column {
			why = why.Add(report.Textf("\n  %s", note.Text()))
		}
	}
	return why
}

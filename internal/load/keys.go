package load

import (
	"context"
	"fmt"
	"slices"

	"lading/internal/plan"
	"lading/internal/report"
	"lading/internal/rules"
	"lading/internal/setting"
	"lading/internal/target"
)

// keyColumns returns the names of a merge's key, which the user may spell as the header does.
func (j *job) keyColumns(p *plan.Plan) (names []string, err error) {
	columns := p.Schema()
	for _, spelling := range j.Key {
		i, err := plan.FindColumn(columns, setting.Key, p.ColumnOf(spelling))
		if err != nil {
			return nil, err
		}
		if !slices.Contains(names, columns[i].Name) {
			names = append(names, columns[i].Name)
		}
	}
	return names, nil
}

// explainKeys finds the line of a key that the target refused. A plain merge leaves
// its keys to the target, which must go through them anyway.
func (j *job) explainKeys(ctx context.Context, p *plan.Plan, fault *target.KeyError) error {
	rule, others := rules.RepeatedKey, "%d keys repeat in all"
	if fault.Null {
		rule, others = rules.NullKey, "%d rows have such a key in all"
	}
	open := func(p *plan.Plan) (evidenceOnly, error) {
		return evidenceOnly{&badRows{fail: func(r report.Reject) error {
			if fault.Count > 1 && r.Rule == rule {
				r.Reason += "; " + fmt.Sprintf(others, fault.Count)
			}
			return j.badRowError(r, p)
		}}}, nil
	}
	j.keyRefused = true
	defer j.dropChecker()
	done, err := readFinally(ctx, j, p, open)
	if err == nil {
		_, err = withoutRepeats(ctx, j, done, open)
	}
	if err != nil {
		return err
	}
	return ruleError(rule, fault.Error()+", as the target compares values").
		Try("keep one row for each key, or add columns to %s", setting.Key)
}

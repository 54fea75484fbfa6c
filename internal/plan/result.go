package plan

import "lading/internal/reading"

// makeForResult plans a load of a query's result. Its fields have their final names and
// declared types, so nothing that says how files are read applies, and nothing is learnt of files.
func makeForResult(survey Survey, r Request) (*Plan, error) {
	p, err := Make(survey, Request{
		Options: reading.Options{KeepNames: true}, Rules: r.Rules,
		Table: r.Table, Stored: r.Stored, Evolve: r.Evolve, Pool: r.Pool,
	})
	if err != nil {
		return nil, err
	}
	p.Memory = r.Memory
	return p, nil
}

// Package grid finds the table in rows of cells, as delimited text and
// spreadsheets hold them: the titles above it, its header, the rows that are
// not data, and the totals and footers below.
//
// No single sign settles any of that, so each question has a list of named
// rules. A rule only gives evidence, and weigh adds it up:
//
//	where does the table start?     startRules, in start.go
//	is its first row a header?      headerRules, in header.go
//	where does it end?              footerRules, in footer.go
//
// Weights can be wrong, so one invariant stands over them: a row that could be
// a record is never skipped, nor taken for the header, without a warning that
// names its line and the option that undoes it. Above the header, safety.go sees
// to that without looking at any weight. Below it, every skipped row is warned
// of but for blank ones and exact repeats of the header.
//
// The top is found in a sample. The rest goes through Blocks in parallel, and
// nothing that is found depends on where one block ends and the next begins.
package grid

// A rule gives evidence on one question about a T: for it where the weight is positive, and otherwise against.
type rule[T any] struct {
	name    string
	weight  int
	applies func(T) bool
}

// weigh adds up the evidence.
func weigh[T any](rules []rule[T], subject T) (sum int) {
	for _, r := range rules {
		if r.applies(subject) {
			sum += r.weight
		}
	}
	return sum
}

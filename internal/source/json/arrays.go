package json

import (
	"context"
	"errors"
	"slices"
	"strings"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/source"
)

// key is a place in the records, whatever arrays lie on the way to it.
type key struct {
	// names lead to it from the record.
	names []string
	// tidy is the name of its column.
	tidy    string
	members map[string]*key
	parent  *key
	// isArray, isObject and isScalar say what it has held. An element that is an object counts as one.
	isArray, isObject, isScalar bool
}

// String spells the key as the user may, with [] after each array above it.
func (k *key) String() string {
	if k.parent == nil {
		return ""
	}
	above := k.parent.String()
	if k.parent.isArray {
		above += "[]"
	}
	return strings.TrimPrefix(memberPath(above, k.names[len(k.names)-1]), ".")
}

// holds reports whether other is the key or lies inside it.
func (k *key) holds(other *key) bool {
	return len(k.names) <= len(other.names) && slices.Equal(k.names, other.names[:len(k.names)])
}

// keyFinder looks through records for the arrays that the user named.
type keyFinder struct {
	scanner
	// asked has the names in each path, and above those in the record path.
	asked [][]string
	above []string

	keys     []*key // in the order first seen, after the record's own
	mostKeys int
	// changed says that a key is new, or is an array for the first time.
	changed bool
}

// findArrays sets the way to the innermost array to explode. It reads only as far as it takes to meet each one.
func (r *reader) findArrays(ctx context.Context) (err error) {
	if r.table != nil {
		return report.Invalid.Errorf("invalid_option", "%s does not apply to JSON whose records are arrays",
			setting.Explode).Try("use unnest in %s", setting.Select)
	}
	limits := r.file.Limits
	f := &keyFinder{scanner: scanner{maxDepth: limits.Depth}, keys: []*key{{}}, mostKeys: 2 * limits.Columns}
	if r.path != nil {
		f.above = r.path.names()
	}
	for _, text := range r.file.Explode {
		names, err := parseArrayPath(text)
		if err != nil {
			return err
		}
		f.asked = append(f.asked, names)
	}
	if err := r.visit(ctx, r.path, f.record); err != nil && !errors.Is(err, errStopped) {
		return r.explain(ctx, err)
	}
	r.way, r.absent, err = f.way(r.file.Explode, r.file.Exploded)
	return err
}

// CheckArrayPath refuses, as a mistake of usage, a path that could name no array to explode.
func CheckArrayPath(text string) error {
	if _, err := parseArrayPath(text); err != nil {
		refusal := report.From(err)
		return report.Usage.Errorf(refusal.Code, "%s", refusal.ProblemText()).Try("%s", keysOnly)
	}
	return nil
}

var keysOnly = report.Textf("give the keys that lead to an array, as in order.items; for more, use unnest in %s",
	setting.Select)

// parseArrayPath returns a path's names. Its [] and [*] say nothing that the records do not.
func parseArrayPath(text string) ([]string, error) {
	p, err := parsePath(setting.Explode, text)
	if err != nil {
		return nil, err
	}
	for i, s := range p.steps {
		if s.kind == byIndex || s.kind == every && i > 0 && p.steps[i-1].kind == every {
			return nil, report.Invalid.Errorf("invalid_option",
				"%s %s has an index, or an array right inside another", setting.Explode, report.Quote(text)).
				Try("%s", keysOnly)
		}
	}
	if p.names() == nil {
		return nil, report.Invalid.Errorf("invalid_option", "%s %s has no key", setting.Explode, report.Quote(text)).
			Try("%s", keysOnly)
	}
	return p.names(), nil
}

func (f *keyFinder) record(text []byte, _ span) error {
	f.text = append(append(f.text[:0], text...), pad[:]...)
	for i := f.space(0); f.text[i] == '{' && f.value(i, 0) >= 0; { // the pass deals with any other
		i = f.space(f.look(f.keys[0], i))
	}
	if !f.changed {
		return nil
	}
	f.changed = false
	if slices.ContainsFunc(f.matches(), func(k *key) bool { return k == nil || !k.isArray }) {
		return nil
	}
	return errStopped
}

// look notes what the checked value at i holds, and passes it.
func (f *keyFinder) look(k *key, i int) int {
	switch c := f.text[i]; {
	case k == nil || c == 'n':
		return f.value(i, 0)
	case c == '[':
		f.changed, k.isArray = f.changed || !k.isArray, true
		return f.eachIn(i, func(i int) int {
			if f.text[i] == '{' {
				return f.look(k, i)
			}
			return f.value(i, 0)
		})
	case c == '{':
		k.isObject = true
		return f.eachIn(i, func(i int) int {
			end, value := f.name(i)
			return f.look(f.member(k, string(appendUnescaped(nil, f.text[i+1:end-1]))), value)
		})
	}
	k.isScalar = true
	return f.value(i, 0)
}

// member returns nil for a new key where there are too many to keep.
func (f *keyFinder) member(parent *key, name string) *key {
	if k := parent.members[name]; k != nil || len(f.keys) > f.mostKeys {
		return k
	}
	if parent.members == nil {
		parent.members = map[string]*key{}
	}
	k := &key{names: append(slices.Clip(parent.names), name), parent: parent}
	k.tidy = tidyPath(k.names)
	parent.members[name], f.keys, f.changed = k, append(f.keys, k), true
	return k
}

// tidyPath is the name of the column that these keys flatten to.
func tidyPath(names []string) string { return schema.Tidy(strings.Join(names, "_")) }

// matches returns the key, or nil, that each path means. A path starts at the
// record, at the array before it, or at the document's top.
func (f *keyFinder) matches() []*key {
	found := make([]*key, len(f.asked))
	for i, names := range f.asked {
		readings := [][]string{names}
		if i > 0 && found[i-1] != nil {
			readings = append(readings, slices.Concat(found[i-1].names, names))
		}
		if n := len(f.above); n < len(names) && tidyPath(names[:n]) == tidyPath(f.above) {
			readings = append(readings, names[n:])
		}
		found[i] = f.match(readings)
	}
	return found
}

// match prefers an array to any other key, and then the file's own spelling to one that tidies alike.
func (f *keyFinder) match(readings [][]string) (best *key) {
	bestRank := 0
	for _, names := range readings {
		tidy := tidyPath(names)
		for _, k := range f.keys[1:] {
			rank := 1
			if k.tidy != tidy {
				continue
			}
			if k.isArray {
				rank += 2
			}
			if slices.Equal(k.names, names) {
				rank++
			}
			if rank > bestRank {
				best, bestRank = k, rank
			}
		}
	}
	return best
}

// way returns the names that lead to the innermost of the arrays, which must lie one inside another.
func (f *keyFinder) way(typed []string, mayLack bool) ([]string, *absentArray, error) {
	inner := f.keys[0]
	for i, k := range f.matches() {
		lacking := k == nil && tidyPath(f.asked[i]) != tidyPath(f.above)
		switch {
		case lacking && !inner.isObject:
			// There is no record, or no element, that could have it.
		case lacking && mayLack:
			last, absent := f.absent(inner, f.asked[i])
			absent.typed = typed[i]
			return last.names, absent, nil
		case k == nil || k.isScalar && !k.isArray && !k.isObject:
			return nil, nil, f.noSuchArray(typed[i], k)
		case inner.holds(k):
			inner = k
		case !k.holds(inner):
			return nil, nil, report.Invalid.Errorf("sibling_arrays",
				"%s names %s and %s, and neither is inside the other: "+
					"each element of one would be repeated for each of the other, and sums would be wrong",
				setting.Explode, inner, k).Try("load the file twice, into a table for each array")
		}
	}
	return inner.names, nil, nil
}

func (f *keyFinder) noSuchArray(typed string, found *key) error {
	var arrays nameList
	for _, k := range f.keys {
		if k.isArray {
			arrays.add(k.String())
		}
	}
	problem := "no record has it"
	if found != nil {
		problem = "it is not an array in any record"
	}
	err := report.Data.Errorf("unknown_array", "%s names %s, and %s", setting.Explode, report.Quote(typed), problem)
	if arrays.count == 0 {
		return err.Try("check the file, whose records have no arrays")
	}
	return err.Try("use one of the arrays that the records have: %s", arrays.String())
}

// newExplodingReader is newReader for a file with arrays to explode. It does without one only if no reading finds it.
func newExplodingReader(ctx context.Context, f source.File, windowBytes int) (*reader, error) {
	strict := f
	strict.Exploded = false
	r, err := findRecordsWithArrays(ctx, strict, windowBytes)
	if f.Exploded && report.HasCode(err, "unknown_array") {
		return findRecordsWithArrays(ctx, f, windowBytes)
	}
	return r, err
}

// findRecordsWithArrays allows that, where the file is one document, an
// array to explode may be a list that would otherwise be taken for its records, or offered as them.
func findRecordsWithArrays(ctx context.Context, f source.File, windowBytes int) (*reader, error) {
	r, err := newReader(ctx, f, windowBytes)
	if err == nil {
		err = r.findArrays(ctx)
	}
	sawLists := report.HasCode(err, "ambiguous_records") || r != nil && (r.shape.list != nil || len(r.shape.notes) > 0)
	if !sawLists || err == nil && r.shape.list != nil {
		return r, err
	}
	f.Options.RecordPath = "$"
	whole, wholeErr := newReader(ctx, f, windowBytes)
	if wholeErr == nil {
		wholeErr = whole.findArrays(ctx)
	}
	if err != nil && wholeErr != nil && !report.HasCode(wholeErr, "sibling_arrays") {
		return nil, err
	}
	return whole, wholeErr
}

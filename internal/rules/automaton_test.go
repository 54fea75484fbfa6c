package rules

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"lading/internal/schema"
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func somePattern(r *rand.Rand, depth int) string {
	if depth == 0 {
		return pick(r, "a", "b", "k", "é", "😀", ".", "(?s:.)", "[ab]", "[^a]", `[b-é]`, `\s`, `\p{Lu}`, "^", "$", "(?i:k)",
			"(?i:[aé])", `\x{FFFD}`, "")
	}
	a, b := somePattern(r, depth-1), somePattern(r, r.IntN(depth))
	return pick(r, a+b, a+b, a+"|"+b, "("+a+")*", "(?:"+a+")+?"+b, "("+a+")?"+b, "("+a+"){2,3}")
}

func TestTheAutomatonAgreesWithRegexp(t *testing.T) {
	t.Parallel()
	r, matches := rand.New(rand.NewPCG(1, 2)), 0
	for range 500 {
		pattern := somePattern(r, r.IntN(5))
		texts := make([]string, 60)
		for i := range texts {
			for range r.IntN(5) {
				texts[i] += pick(r, "a", "a", "b", "k", "K", "\u212A", "é", "É", "😀", "\n", " ", "\xff")
			}
		}
		unmatched := map[int]bool{}
		newAutomaton(must(parsePattern(pattern))).findUnmatched(arrayOf(schema.Type{}, texts...), func(row int) {
			unmatched[row] = true
		})
		general := regexp.MustCompile(`^(?:` + pattern + `)$`)
		for row, text := range texts {
			if general.MatchString(text) == unmatched[row] {
				t.Fatalf("%q on %q: the automaton says %v", pattern, text, !unmatched[row])
			}
		}
		matches += len(texts) - len(unmatched)
	}
	if matches < 2000 {
		t.Errorf("only %d texts matched", matches)
	}
}

func TestAPatternOfTooManyStatesIsLeftToRegexp(t *testing.T) {
	t.Parallel()
	whole := must(parsePattern("[ab]*a[ab]{20}"))
	if newAutomaton(whole) != nil {
		t.Error("it has an automaton")
	}
	var found []int
	tail := strings.Repeat("b", 20)
	must(unmatched(whole))(arrayOf(schema.Type{}, "ba"+tail, "ab"+tail), func(row int) { found = append(found, row) })
	if len(found) != 1 || found[0] != 1 {
		t.Errorf("rows %v did not match", found)
	}
}

func FuzzPattern(f *testing.F) {
	f.Add(`[^@ ]+@(?i)[a-zé]+$`, "a@É")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		whole, err := parsePattern(pattern)
		if err != nil {
			return
		}
		general, err := regexp.Compile(whole.String())
		if a := newAutomaton(whole); a != nil && err == nil && a.matches([]byte(text)) != general.MatchString(text) {
			t.Errorf("regexp says %v", general.MatchString(text))
		}
	})
}

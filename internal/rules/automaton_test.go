package rules

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"lading/internal/schema"
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func somePattern(r *rand.Rand, depth int) string {
	if depth == 0 {
		return pick(r, "a", "b", "k", "é", "😀", ".", "(?s:.)", "[ab]", "[^a]", `[b-é]`, `\s`, `\p{Lu}`, "^", "$",
			"(?i:k)", "(?i:[aé])", `\x{FFFD}`, "")
	}
	a, b := somePattern(r, depth-1), somePattern(r, r.IntN(depth))
	return pick(r, a+b, a+b, a+"|"+b, "("+a+")*", "(?:"+a+")+?"+b, "("+a+")?"+b, "("+a+"){2,3}")
}

func TestTheAutomatonAgreesWithRegexp(t *testing.T) {
	t.Parallel()
	r, matches := rand.New(rand.NewPCG(1, 2)), 0
	for range 300 {
		pattern := somePattern(r, r.IntN(5))
		texts := make([]string, 60)
		for i := range texts {
			for range r.IntN(5) {
				texts[i] += pick(r, "a", "a", "b", "k", "K", "\u212A", "é", "É", "😀", "\n", " ",
					"\xc3", "\xe0\x81\xa1", "\xed\xa0\x80")
			}
		}
		if r.IntN(10) == 0 {
			texts[0] = "a\xffa\xfe"
		}
		unmatched := map[int]bool{}
		table := newByteTable(newAutomaton(must(parsePattern(pattern))))
		table.findUnmatched(arrayOf(schema.Type{}, texts...), func(row int) { unmatched[row] = true })
		general := regexp.MustCompile(`^(?:` + pattern + `)$`)
		for row, text := range texts {
			if general.MatchString(text) == unmatched[row] {
				t.Fatalf("%q on %q: the automaton says %v", pattern, text, !unmatched[row])
			}
			if utf8.ValidString(text) && table.run([]byte(text)) == unsure && !strings.Contains(pattern, "Lu") {
				t.Fatalf("%q on %q: the table is unsure", pattern, text)
			}
		}
		matches += len(texts) - len(unmatched)
	}
	if matches < 1000 {
		t.Errorf("only %d texts matched", matches)
	}
}

func TestOneTextAmongManyIsFound(t *testing.T) {
	t.Parallel()
	r, find := rand.New(rand.NewPCG(9, 9)), newByteTable(newAutomaton(must(parsePattern("[a-zé]+")))).findUnmatched
	for range 40 {
		texts, longest := make([]string, 1+r.IntN(400)), pick(r, 3, 70, 1100)
		for i := range texts {
			texts[i] = pick(r, "-", "é", strings.Repeat("aé", 1+r.IntN(longest)))
		}
		bad := r.IntN(len(texts))
		texts[bad] = pick(r, "", texts[bad]+"!", "!"+texts[bad])
		var found []int
		values := arrayOf(schema.Type{}, texts...)
		find(values, func(row int) {
			if values.IsValid(row) {
				found = append(found, row)
			}
		})
		if len(found) != 1 || found[0] != bad {
			t.Fatalf("found rows %v, want %d", found, bad)
		}
	}
}

func BenchmarkPattern(b *testing.B) {
	r, texts := rand.New(rand.NewPCG(1, 1)), make([]string, 40_000)
	for i := range texts {
		for range 4 {
			texts[i] += pick(r, "the ", "café ", "deposits ", "carefully ", "bold ", "pending ")
		}
	}
	values, find := arrayOf(schema.Type{}, texts...), must(unmatched(must(parsePattern(`(\w+ )+`))))
	b.SetBytes(int64(len(strings.Join(texts, ""))))
	for b.Loop() {
		find(values, func(int) { b.Fatal("a text did not match") })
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

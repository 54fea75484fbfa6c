package rules

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode"
)

// automaton is a deterministic one for an anchored expression. It takes one step a character,
// where package regexp would cost more than all the rest of a load.
type automaton struct {
	// Characters that the expression cannot tell apart share a class. The run from starts[i] on has classOf[i].
	starts  []rune
	classOf []int
	classes int
	// next has the state after each state and class, and accepts says where a text may end.
	next    []int32
	accepts []bool
}

// The states that every automaton has. Only a byteTable comes to the second.
const (
	dead = iota
	unsure
	initial
)

// mostStates bounds an automaton's memory, and mostSteps the time to build it.
const (
	mostStates = 2048
	mostSteps  = 1 << 22
)

// newAutomaton returns nil for an expression that needs too many states, or that asks where words or lines end.
func newAutomaton(whole *syntax.Regexp) *automaton {
	program, err := syntax.Compile(whole.Simplify())
	if err != nil || len(program.Inst) > 4*mostStates || slices.ContainsFunc(program.Inst, looksAround) {
		return nil
	}
	a := &automaton{}
	b := builder{program: program, members: a.classify(program), numbers: map[string]int32{}}
	b.states = [][]uint32{dead: nil, unsure: nil, initial: {uint32(program.Start)}}
	for state := 0; state < len(b.states); state++ {
		if len(b.states) > mostStates || b.steps > mostSteps {
			return nil
		}
		var place syntax.EmptyOp
		if state == initial {
			place = syntax.EmptyBeginText
		}
		_, accepts := b.reach(b.states[state], place|syntax.EmptyEndText)
		readers, _ := b.reach(b.states[state], place)
		a.accepts = append(a.accepts, accepts)
		for _, member := range b.members {
			a.next = append(a.next, b.after(readers, member))
		}
	}
	return a
}

func looksAround(inst syntax.Inst) bool {
	return inst.Op == syntax.InstEmptyWidth &&
		syntax.EmptyOp(inst.Arg)&^(syntax.EmptyBeginText|syntax.EmptyEndText) != 0
}

// classify sorts all characters into classes, and returns a member of each.
func (a *automaton) classify(program *syntax.Prog) (members []rune) {
	var readers []*syntax.Inst // those of a repetition share their runes, and count once
	seen := map[*rune]bool{}
	a.starts = []rune{0}
	for i := range program.Inst {
		if inst := &program.Inst[i]; len(inst.Rune) > 0 && !seen[&inst.Rune[0]] {
			seen[&inst.Rune[0]], readers = true, append(readers, inst)
			a.starts = appendEdges(a.starts, inst.Rune)
		}
	}
	slices.Sort(a.starts)
	a.starts = slices.Compact(a.starts)
	classes, taken := map[string]int{}, make([]byte, len(readers))
	for _, start := range a.starts {
		for i, inst := range readers {
			if taken[i] = 0; inst.MatchRune(start) {
				taken[i] = 1
			}
		}
		class, known := classes[string(taken)]
		if !known {
			class, members = len(members), append(members, start)
			classes[string(taken)] = class
		}
		a.classOf = append(a.classOf, class)
	}
	a.classes = len(members)
	return members
}

// appendEdges adds the characters at which an instruction's verdict may change.
func appendEdges(edges, runes []rune) []rune {
	if len(runes) > 1 {
		for i := 0; i < len(runes); i += 2 {
			edges = append(edges, runes[i], runes[i+1]+1)
		}
		return edges
	}
	for r := unicode.SimpleFold(runes[0]); r != runes[0]; r = unicode.SimpleFold(r) {
		edges = append(edges, r, r+1)
	}
	return append(edges, runes[0], runes[0]+1)
}

// builder numbers the sets of instructions at which a program can stand. Each is a state.
type builder struct {
	program *syntax.Prog
	members []rune
	states  [][]uint32
	numbers map[string]int32
	steps   int
}

// reach follows instructions at a place in the text, up to those that read a character or that match.
func (b *builder) reach(from []uint32, place syntax.EmptyOp) (readers []*syntax.Inst, matches bool) {
	seen := map[uint32]bool{}
	for waiting := slices.Clone(from); len(waiting) > 0; waiting = waiting[1:] {
		if b.steps++; seen[waiting[0]] {
			continue
		}
		seen[waiting[0]] = true
		switch inst := &b.program.Inst[waiting[0]]; inst.Op {
		case syntax.InstMatch:
			matches = true
		case syntax.InstAlt, syntax.InstAltMatch:
			waiting = append(waiting, inst.Out, inst.Arg)
		case syntax.InstNop, syntax.InstCapture:
			waiting = append(waiting, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^place == 0 {
				waiting = append(waiting, inst.Out)
			}
		case syntax.InstFail:
		default:
			readers = append(readers, inst)
		}
	}
	return readers, matches
}

// after returns the state in which the readers leave a character.
func (b *builder) after(readers []*syntax.Inst, r rune) int32 {
	var set []uint32
	for _, inst := range readers {
		if b.steps++; inst.MatchRune(r) {
			set = append(set, inst.Out)
		}
	}
	if set == nil {
		return dead
	}
	slices.Sort(set)
	set = slices.Compact(set)
	var name []byte
	for _, at := range set {
		name = binary.AppendUvarint(name, uint64(at))
	}
	if _, known := b.numbers[string(name)]; !known {
		b.numbers[string(name)], b.states = int32(len(b.states)), append(b.states, set)
	}
	return b.numbers[string(name)]
}

func (a *automaton) runOf(r rune) int {
	run, exact := slices.BinarySearch(a.starts, r)
	if !exact {
		run--
	}
	return run
}

func (a *automaton) step(state int32, r rune) int32 {
	return a.next[int(state)*a.classes+a.classOf[a.runOf(r)]]
}

func (a *automaton) matches(text []byte) bool {
	state := int32(initial)
	for _, r := range string(text) {
		state = a.step(state, r)
	}
	return a.accepts[state]
}

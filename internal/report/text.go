package report

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"lading/internal/setting"
)

// Text is a message whose remedies are still data. A Voice spells it.
type Text []Part

// Part is a stretch of a Text. Exactly one field is set, but for Lead.
type Part struct {
	Words   string       `json:"words,omitempty"`
	Setting *setting.Use `json:"setting,omitempty"`
	Command Command      `json:"command,omitempty"`
	// Lead is the word that brings a Command in. It suits a line to type, so a front end with buttons may have its own.
	Lead string `json:"lead,omitempty"`
	// Aside is left out by a front end that lacks one of its settings or commands.
	Aside Text `json:"aside,omitempty"`
}

// Command is an operation that a message suggests, as the words after the program's name.
type Command []string

// Run suggests a command. The words are given raw, and must be all that it needs to run.
func Run(words ...string) Command { return words }

func (c Command) String() string { return Text{{Command: c}}.String() }

// Flag returns the command with a setting's flag, and its value if it takes one.
func (c Command) Flag(name setting.Name, value ...string) Command {
	return slices.Concat(c, Command{name.String()}, value)
}

// sets reports whether the command has a setting's flag.
func (c Command) sets(name setting.Name) bool { return slices.Contains(c, name.String()) }

// Do says to run the command.
func (c Command) Do() Text { return Text{{Command: c, Lead: "run"}} }

// With names the command as the means to what the sentence has said.
func (c Command) With() Text { return Text{{Command: c, Lead: "with"}} }

// mark stands on both sides of a part's number while fmt works. No user's text can hold it.
var mark = rand.Text()

// Textf formats as fmt.Sprintf does, but keeps as data each argument that is a
// setting.Name, a setting.Use, a Command, a Text, or an error that has such parts.
func Textf(format string, args ...any) Text {
	if !slices.ContainsFunc(args, func(arg any) bool { return partsOf(arg) != nil }) {
		return words(fmt.Sprintf(format, args...))
	}
	return splice(format, args)
}

func splice(format string, args []any) (text Text) {
	marked := slices.Clone(args)
	for i, arg := range args {
		if partsOf(arg) != nil {
			marked[i] = mark + strconv.Itoa(i) + mark
		}
	}
	for i, piece := range strings.Split(fmt.Sprintf(format, marked...), mark) {
		if i%2 == 0 {
			text = text.Add(words(piece))
			continue
		}
		index, _ := strconv.Atoi(piece) // written above
		text = text.Add(partsOf(args[index]))
	}
	return text
}

// partsOf returns nil for an argument that is plain words.
func partsOf(arg any) Text {
	switch arg := arg.(type) {
	case setting.Name:
		return Text{{Setting: &setting.Use{Name: arg}}}
	case setting.Use:
		return Text{{Setting: &arg}}
	case Command:
		return Text{{Command: arg}}
	case Text:
		return arg.kept()
	case error:
		known, ok := errors.AsType[*Error](arg)
		if !ok {
			return nil
		}
		if before, after, found := strings.Cut(arg.Error(), known.Error()); found {
			return words(before).Add(known.Text(), words(after)).kept()
		}
	}
	return nil
}

func words(text string) Text {
	if text == "" {
		return nil
	}
	return Text{{Words: text}}
}

// Asidef is Textf for a clause, such as ", or pass --all-sheets", that only some front ends can act on.
func Asidef(format string, args ...any) Text { return Text{{Aside: Textf(format, args...)}} }

// Join puts a separator between texts.
func Join(texts []Text, separator string) (joined Text) {
	for i, text := range texts {
		if i > 0 {
			joined = joined.Add(words(separator))
		}
		joined = joined.Add(text)
	}
	return joined
}

// Add returns the text with others after it.
func (t Text) Add(others ...Text) Text {
	sum := slices.Clone(t)
	for _, part := range slices.Concat(others...) {
		if last := len(sum) - 1; last >= 0 && sum[last].Words != "" && part.Words != "" {
			sum[last].Words += part.Words
		} else {
			sum = append(sum, part)
		}
	}
	return sum
}

// kept returns nil for plain words, which need not be kept beside their spelling.
func (t Text) kept() Text {
	if !slices.ContainsFunc(t, func(p Part) bool { return p.Words == "" }) {
		return nil
	}
	return t
}

// or returns the text, or the spelling where no parts were kept.
func (t Text) or(spelled string) Text {
	if t == nil {
		return words(spelled)
	}
	return t
}

// Offers lists the settings that would apply the text's remedies.
func (t Text) Offers() (offers []setting.Use) {
	for _, part := range t {
		if part.Setting != nil && part.Setting.Offer {
			offers = append(offers, *part.Setting)
		}
		offers = append(offers, part.Aside.Offers()...)
	}
	return offers
}

// String spells the text for the command line.
func (t Text) String() string { return t.In(Flags{}) }

// Package report holds what a load tells its user: notes on decisions, errors
// with a place and a remedy, and rejected rows.
package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Level says how much attention a note needs.
type Level string

const (
	// Info marks a decision that the file proved.
	Info Level = "info"
	// Warning marks something that the user should look at.
	Warning Level = "warning"
)

// Note is one remark in a receipt. Its Message stands alone: it repeats the
// column and the line, and names the option that settles the matter.
type Note struct {
	Level Level `json:"level"`
	// Code is stable, in snake_case; programs match on it.
	Code    string `json:"code"`
	Column  string `json:"column,omitempty"`
	Line    int64  `json:"line,omitempty"`
	Message string `json:"message"`
	// Parts is kept where the message names a setting or a command. Say sets both.
	Parts Text `json:"parts,omitempty"`
}

// Infof makes a note of level Info, formatted as by Textf.
func Infof(code, format string, args ...any) Note {
	return Note{Level: Info, Code: code}.Say(Textf(format, args...))
}

// Warnf makes a note of level Warning, formatted as by Textf.
func Warnf(code, format string, args ...any) Note {
	return Note{Level: Warning, Code: code}.Say(Textf(format, args...))
}

// Say returns the note with another message.
func (n Note) Say(message Text) Note {
	n.Message, n.Parts = message.String(), message.kept()
	return n
}

// Text returns the message, for use in another.
func (n Note) Text() Text { return n.Parts.or(n.Message) }

// In returns the note spelled in another voice.
func (n Note) In(v Voice) Note {
	n.Message = n.Text().In(v)
	return n
}

// NotesIn returns a copy of the notes, spelled in another voice.
func NotesIn(notes []Note, v Voice) []Note {
	spelled := slices.Clone(notes)
	for i, note := range notes {
		spelled[i] = note.In(v)
	}
	return spelled
}

// Equal reports whether two notes say the same of the same place.
func (n Note) Equal(other Note) bool {
	return n.Level == other.Level && n.Code == other.Code && n.Column == other.Column && n.Line == other.Line && n.Message == other.Message
}

// At places the note. Either argument may be zero.
func (n Note) At(column string, line int64) Note {
	n.Column, n.Line = column, line
	return n
}

// Quote shows a user's text inside a message: in quotes, cut to a readable
// length, and with control characters spelled out.
func Quote(text string) string {
	const longest = 80
	if len(text) <= longest {
		return strconv.Quote(text)
	}
	end := longest
	for end > longest-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return strconv.Quote(text[:end] + "…")
}

// Count spells a number with its noun: "1 row", "2 rows".
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Size spells a limit in bytes: "64 MiB", "100 bytes".
func Size(n int) string {
	if n%(1<<20) == 0 {
		return strconv.Itoa(n>>20) + " MiB"
	}
	return Count(n, "byte")
}

// List joins names with commas, and ends in "…" where there are more than most.
func List(names []string, most int) string {
	if len(names) > most {
		names = append(names[:most:most], "…")
	}
	return strings.Join(names, ", ")
}

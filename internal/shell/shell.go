// Package shell spells text for a command that the user may paste.
package shell

import (
	"strconv"
	"strings"
	"unicode"
)

// Line spells each text as one argument.
func Line(texts []string) string {
	words := make([]string, len(texts))
	for i, text := range texts {
		words[i] = Word(text)
	}
	return strings.Join(words, " ")
}

// Path keeps a file's path from being taken for a flag, or for standard input.
func Path(path string) string {
	if strings.HasPrefix(path, "-") {
		return "./" + path
	}
	return path
}

// Word spells text as one argument.
func Word(text string) string {
	plain := func(r rune) bool {
		return unicode.In(r, unicode.L, unicode.M, unicode.Nd) || strings.ContainsRune("_-+=.,/:%@", r)
	}
	switch {
	case strings.ContainsFunc(text, unicode.IsControl):
		quoted := strconv.Quote(text)
		return "$'" + strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\'`) + "'"
	case text == "" || strings.ContainsFunc(text, func(r rune) bool { return !plain(r) }):
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	return text
}

package cli

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"lading/internal/report"
)

// The kinds of flag that pflag lacks. Each reads and writes through a pointer.

// choice is one of a few words, in any letter case.
type choice struct {
	value *string
	words []string
}

func oneOf(value *string, words ...string) choice { return choice{value, words} }

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.words, "|") }
func (c choice) Set(text string) error {
	if text = strings.ToLower(text); !slices.Contains(c.words, text) {
		return fmt.Errorf("use one of %s", strings.Join(c.words, ", "))
	}
	*c.value = text
	return nil
}

// given is text that narrows what a command does. Empty, it is most often a script's unset variable, and is refused.
type given struct{ value *string }

func (g given) String() string { return *g.value }
func (given) Type() string     { return "string" }
func (g given) Set(text string) error {
	if text == "" {
		return errors.New("give it a value, or leave it out")
	}
	*g.value = text
	return nil
}

// atLeast is a whole number with a floor.
type atLeast struct {
	value *int
	floor int
}

func (n atLeast) String() string { return strconv.Itoa(*n.value) }
func (atLeast) Type() string     { return "N" }
func (n atLeast) Set(text string) error {
	value, err := strconv.ParseInt(text, 10, 32)
	if err != nil || int(value) < n.floor {
		return fmt.Errorf("use a whole number from %d to %d", n.floor, math.MaxInt32)
	}
	*n.value = int(value)
	return nil
}

// optionalCount is a number for which 0 differs from not being given.
type optionalCount struct{ value **int }

func (optionalCount) Type() string { return "N" }
func (n optionalCount) String() string {
	if *n.value == nil {
		return ""
	}
	return strconv.Itoa(**n.value)
}

func (n optionalCount) Set(text string) error {
	*n.value = new(int)
	return atLeast{*n.value, 0}.Set(text)
}

// byteCount is a size such as 1048576, 100MB or 64MiB.
type byteCount struct{ value *int }

func (byteCount) Type() string { return "SIZE" }
func (n byteCount) String() string {
	if *n.value == 0 {
		return "" // not set, so that the help shows no default
	}
	return humanize.IBytes(uint64(*n.value))
}
func (n byteCount) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes < 1 || bytes > math.MaxInt32 {
		return errors.New("use a size below 2GiB, such as 4096 or 128MiB")
	}
	*n.value = int(bytes)
	return nil
}

// period is a duration that may also be given in days.
type period struct{ value *time.Duration }

const day = 24 * time.Hour

func (period) Type() string { return "TIME" }
func (p period) String() string {
	switch d := *p.value; {
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	case d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	default:
		return d.String()
	}
}

func (p period) Set(text string) error {
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 32); err == nil && strings.HasSuffix(text, "d") {
		text = fmt.Sprintf("%dh", days*24)
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return errors.New("use a length of time such as 30d, 12h, 10m or 0")
	}
	*p.value = d
	return nil
}

// pairs is a repeatable NAME=VALUE. It splits at the last "=", since a header may hold one.
type pairs struct {
	value *map[string]string
	form  string
}

func (p pairs) Type() string { return p.form }

func (p pairs) String() string {
	var texts []string
	for _, name := range slices.Sorted(maps.Keys(*p.value)) {
		texts = append(texts, name+"="+(*p.value)[name])
	}
	return strings.Join(texts, " ")
}

func (p pairs) Set(text string) error {
	at := strings.LastIndexByte(text, '=')
	if at < 1 || at == len(text)-1 {
		return fmt.Errorf("write it as %s, and repeat the flag for each column", p.form)
	}
	name, value := text[:at], text[at+1:]
	if earlier, given := (*p.value)[name]; given && earlier != value {
		return fmt.Errorf("%s was already given as %s", report.Quote(name), report.Quote(earlier))
	}
	if *p.value == nil {
		*p.value = map[string]string{}
	}
	(*p.value)[name] = value
	return nil
}

package testenv

import (
	"encoding/json"
	"errors"
	"os/exec"
	"regexp"
	"sync"
	"testing"
)

// parseScript answers each line, which has a dialect and a script, with sqlglot's complaint or "".
// sqlglot takes a statement that it does not know for a Command, which proves nothing.
const parseScript = `
import json, logging, sys, sqlglot
logging.disable()
for line in sys.stdin:
    dialect, script = json.loads(line)
    try:
        unknown = [s for s in sqlglot.parse(script, read=dialect) if s.find(sqlglot.exp.Command)]
        complaint = "the statement is not known" if unknown else ""
    except sqlglot.errors.SqlglotError as error:
        complaint = str(error)
    print(json.dumps(complaint), flush=True)
`

// grammar is sqlglot, in a process that ends with this one's pipe to it.
var grammar struct {
	sync.Mutex
	questions *json.Encoder
	answers   *json.Decoder
	// complaints has the answer for each shape of script.
	complaints map[string]string
}

// incidental matches what differs between scripts of one shape: ids and numbers.
var incidental = regexp.MustCompile(`[A-Z2-7]{26}|[0-9a-f-]{36}|\d+`)

// ParseSQL returns what sqlglot finds wrong with a script in one of its dialects, or "". It checks syntax only.
func ParseSQL(t testing.TB, dialect, script string) string {
	t.Helper()
	python := Python(t)
	grammar.Lock()
	defer grammar.Unlock()
	if grammar.questions == nil {
		command := exec.Command(python, "-c", parseScript)
		in, inErr := command.StdinPipe()
		out, outErr := command.StdoutPipe()
		if err := errors.Join(inErr, outErr, command.Start()); err != nil {
			t.Fatal(err)
		}
		grammar.questions, grammar.answers = json.NewEncoder(in), json.NewDecoder(out)
		grammar.complaints = map[string]string{}
	}
	shape := dialect + incidental.ReplaceAllString(script, "0")
	complaint, known := grammar.complaints[shape]
	if !known {
		if err := errors.Join(grammar.questions.Encode([]string{dialect, script}), grammar.answers.Decode(&complaint)); err != nil {
			t.Fatalf("ask sqlglot: %v", err)
		}
		grammar.complaints[shape] = complaint
	}
	return complaint
}

// WantSQL has a test fail at its end unless sqlglot parses every script that it sent. Without sqlglot it
// checks nothing, so a package that calls it also needs a test of ParseSQL, whose skip then says so.
func WantSQL(t testing.TB, dialect string, sent func() []string) {
	if testing.Short() || find("python") == "" {
		return
	}
	t.Cleanup(func() {
		for _, script := range sent() {
			if complaint := ParseSQL(t, dialect, script); complaint != "" {
				t.Errorf("sqlglot refuses\n%s\n%s", script, complaint)
			}
		}
	})
}

package infer

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"lading/internal/cell"
	"lading/internal/reading"
	"lading/internal/render"
	"lading/internal/schema"
)

var update = flag.Bool("update", false, "rewrite the answers in testdata")

// TestCases runs testdata/*.txt. A case is some lines, "----", and the answer; a blank line ends it.
//
//	# a comment
//	options {"date_order":"dmy"}
//	setting {"Evolve":true}
//	name [json] [excel] [asked=TYPE] [stored=TYPE] [memory={...}]: value | value | ...
//
// Values start on line 2, and may be Go strings in backquotes to keep their spaces.
func TestCases(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			must(t, err)
			cases := strings.Split(strings.TrimSpace(string(text)), "\n\n")
			for i, c := range cases {
				input, want, _ := strings.Cut(c, "\n----\n")
				got := runCase(t, input)
				if cases[i] = input + "\n----\n" + got; got != want && !*update {
					t.Errorf("%s\n---- got\n%s\n---- want\n%s", input, got, want)
				}
			}
			if *update {
				must(t, os.WriteFile(path, []byte(strings.Join(cases, "\n\n")+"\n"), 0o644))
			}
		})
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func runCase(t *testing.T, input string) string {
	var options reading.Options
	var subjects []Subject
	var columns [][]cell.Cell
	setting := Setting{Table: "main.t"}
	for line := range strings.SplitSeq(input, "\n") {
		switch word, rest, _ := strings.Cut(line, " "); word {
		case "#":
		case "options":
			must(t, json.Unmarshal([]byte(rest), &options))
		case "setting":
			must(t, json.Unmarshal([]byte(rest), &setting))
		default:
			subject, cells := parseColumn(t, line)
			subjects, columns = append(subjects, subject), append(columns, cells)
		}
	}
	rules, err := NewRules(options)
	if err != nil {
		return "error: " + err.Error()
	}
	for i := range subjects {
		subjects[i].Evidence = &carefully(rules, nil, columns[i]).Evidence
	}
	var answer []string
	for i, d := range rules.Decide(subjects, setting) {
		s, column := subjects[i], NewColumn(rules, &d.Reading)
		column.Append(0, columns[i], linesFrom(2, len(columns[i])))
		values := spell(d.Type, column.Array(len(columns[i])))
		for _, m := range column.Misfits {
			values[m.Row] = "BAD"
		}
		answer = append(answer, fmt.Sprintf("%s %s: %s", s.Name, d.Type, strings.Join(values, " | ")))
		if s.Stored != nil && !s.Stored.Equal(d.Type) {
			answer = append(answer, fmt.Sprintf("  widened for %q on line %d", d.Cause, d.Line))
		}
		for _, m := range column.Misfits {
			answer = append(answer, strings.TrimSuffix(fmt.Sprintf("  bad row: %s; %s", m.Reason, m.Remedy), "; "))
		}
		for _, n := range d.Notes {
			answer = append(answer, fmt.Sprintf("  %s %s@%d: %s", n.Level, n.Code, n.Line, n.Message))
		}
		if d.Memory.Asked = s.Memory.Asked; !reflect.DeepEqual(d.Memory, s.Memory) {
			memory, _ := json.Marshal(d.Memory)
			answer = append(answer, "  remembers "+string(memory))
		}
	}
	return strings.Join(answer, "\n")
}

func parseColumn(t *testing.T, line string) (s Subject, cells []cell.Cell) {
	head, values, _ := strings.Cut(line, ": ")
	words, of := strings.Fields(head), func(text string) cell.Cell { return cell.OfText([]byte(strings.Trim(text, "`"))) }
	s.Name = words[0]
	for _, word := range words[1:] {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "json":
			of = jsonCell
		case "excel":
			of = func(text string) cell.Cell { return cell.Cell{Text: []byte(text), Kind: cell.Numeral} }
		case "asked":
			asked, err := schema.ParseAsked(value)
			must(t, err)
			s.Asked, s.Notation = &asked.Type, asked.Notation
		case "stored":
			must(t, json.Unmarshal([]byte(strconv.Quote(value)), &s.Stored))
		default:
			must(t, json.Unmarshal([]byte(value), &s.Memory))
		}
	}
	for text := range strings.SplitSeq(values, "|") {
		cells = append(cells, of(strings.TrimSpace(text)))
	}
	return s, cells
}

func jsonCell(literal string) cell.Cell {
	kind := cell.JSONNumber
	switch literal[0] {
	case 'n':
		return cell.Cell{}
	case '"':
		literal, kind = literal[1:len(literal)-1], cell.JSONString
	case 't', 'f':
		kind = cell.JSONBoolean
	case '[', '{':
		kind = cell.JSONNested
	}
	return cell.Cell{Text: []byte(literal), Kind: kind}
}

func linesFrom(first int64, count int) []int64 {
	lines := make([]int64, count)
	for i := range lines {
		lines[i] = first + int64(i)
	}
	return lines
}

// carefully reads cells as one batch from line 2, with no fast path, and with nothing kept from one cell to the next.
func carefully(rules *Rules, r *Reading, cells []cell.Cell) *Column {
	column := NewColumn(rules, r)
	column.plain = nil
	for i := range cells {
		column.value = value{class: otherText, clock: column.value.clock}
		column.Append(i, []cell.Cell{cells[i]}, []int64{int64(i + 2)})
	}
	return column
}

const null = "∅"

func spell(t schema.Type, values arrow.Array) []string {
	spelled := make([]string, values.Len())
	for row := range spelled {
		if spelled[row] = null; values.IsValid(row) {
			spelled[row] = string(render.AppendText(nil, t, values, row))
		}
		if spelled[row] != strings.TrimSpace(spelled[row]) || spelled[row] == "" {
			spelled[row] = "`" + spelled[row] + "`"
		}
	}
	return spelled
}

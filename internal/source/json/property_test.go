package json

import (
	"bytes"
	stdjson "encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"lading/internal/reading"
	"lading/internal/report"
)

// generator makes records, and the rows that they should give. A key's name settles its type.
type generator struct {
	*rand.Rand
	columns []string
}

func (g *generator) text() string {
	pieces := []string{"x", "long enough for two words", `"`, `\`, `\"`, "{", "}", "[", "]", ",", "\n", "\t", "é", "😀", " ", "<"}
	text := "t"
	for range g.IntN(6) {
		text += pieces[g.IntN(len(pieces))]
	}
	return text
}

func quote(text string) string {
	quoted, _ := stdjson.Marshal(text)
	return string(quoted)
}

func (g *generator) object(prefix string, row map[string]string) string {
	keys := []string{"id", "text", "flag", "list", "inner", "textwithaverylongnameindeed"}
	if g.IntN(3) == 0 {
		g.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	}
	var members []string
	for i, key := range keys {
		if i > 1 && g.IntN(4) == 0 || key == "inner" && len(prefix) > 6 {
			continue
		}
		var literal, value string
		switch key {
		case "inner":
			members = append(members, `"inner":`+g.object(prefix+"inner_", row))
			continue
		case "id":
			literal = fmt.Sprint(g.Int64()>>g.IntN(64) - 500)
		case "flag":
			literal = fmt.Sprint(g.IntN(2) == 0)
		case "list":
			literal = fmt.Sprintf(`[%d.5e-3,{%s:[]},null]`, g.IntN(100), quote(g.text()))
		default:
			value = g.text()
			literal = strings.ReplaceAll(quote(value), "😀", `\ud83d\uDE00`)
		}
		if !slices.Contains(g.columns, prefix+key) {
			g.columns = append(g.columns, prefix+key)
		}
		switch {
		case g.IntN(8) == 0:
			literal = "null"
		case value == "":
			row[prefix+key] = literal
		default:
			row[prefix+key] = value
		}
		members = append(members, quote(key)+":"+literal)
	}
	return "{" + strings.Join(members, ",") + "}"
}

// container lays records out in one of the ways that files do.
type container struct {
	name, before, between, after, path string
	pretty                             bool
}

var containers = []container{
	{name: "lines", between: "\n", after: "\n"},
	{name: "lines with blanks", before: "\n", between: " \n\n"},
	{name: "concatenated"},
	{name: "pretty objects", between: "\n", pretty: true},
	{name: "minified array", before: "[", between: ",", after: "]"},
	{name: "pretty array", before: "[\n", between: ",\n", after: "\n]\n", pretty: true},
	{name: "wrapper", before: `{"n":[1,[2]],"s":"]}\"","rows":[`, between: " ,\n", after: `],"z":{"y":[{}]}}`},
	{name: "envelopes", before: `{"ok":true,"response":{"page":{"n":1},"items":[`,
		between: ",", after: `],"next":null}}`},
	{name: "pages", before: `[{"x":[{}],"rows":[`, between: "]},\n" + `{"rows":[`, after: "]}]", path: "$[*].rows", pretty: true},
	{name: "pages on lines", before: `{"row":`, between: "}\n" + `{"row":`, after: "}\n", path: "row"},
}

func (c container) write(records []string, lineEnd string) (text string, lines []int64) {
	var out bytes.Buffer
	out.WriteString(c.before)
	for i, record := range records {
		if i > 0 {
			out.WriteString(c.between)
		}
		lines = append(lines, int64(bytes.Count(out.Bytes(), []byte("\n"))+1))
		if !c.pretty {
			out.WriteString(record)
		} else if err := stdjson.Indent(&out, []byte(record), "", "  "); err != nil {
			panic(err)
		}
	}
	return strings.ReplaceAll(out.String()+c.after, "\n", lineEnd), lines
}

func TestRecordsComeBackFromEveryContainer(t *testing.T) {
	t.Parallel()
	seeds := uint64(40)
	if testing.Short() {
		seeds = 4
	}
	for seed := range seeds {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
		records, values := make([]string, 2+g.IntN(200)), []map[string]string{}
		for i := range records {
			values = append(values, map[string]string{})
			records[i] = g.object("", values[i])
		}
		var want []string
		for _, row := range values {
			var shown []string
			for _, name := range g.columns {
				if value, ok := row[name]; ok {
					shown = append(shown, name+"="+value)
				}
			}
			want = append(want, strings.Join(shown, " "))
		}
		for _, c := range containers {
			text, lines := c.write(records, []string{"\n", "\r\n", "\r"}[g.IntN(3)])
			s := setup{workers: 1 + g.IntN(4), chunkBytes: 1 << g.IntN(17), windowBytes: 1 + g.IntN(1<<g.IntN(14))}
			s.options.RecordPath = c.path
			got, err := s.read(t, fileOf(t, text))
			if err != nil {
				t.Fatalf("seed %d, %s: %v", seed, c.name, err)
			}
			var names []string
			for _, f := range got.schema {
				names = append(names, f.Name)
			}
			if !slices.Equal(names, g.columns) || !slices.Equal(got.rows, want) || !slices.Equal(got.lines, lines) {
				t.Fatalf("seed %d, %s: got\n%s\nwant %q\n%q\n%v", seed, c.name, transcript(got, nil), g.columns, want, lines)
			}
		}
	}
}

// A table gives the same rows as its records do, wherever its names are.
func TestRowsComeBackFromEveryTable(t *testing.T) {
	t.Parallel()
	const names = `["id","text"]`
	tables := []container{
		{name: "header", before: "[" + names + ",", between: ",\n", after: "]"},
		{name: "pretty", before: "[" + names + ",", between: ",", after: "]", pretty: true},
		{name: "lines", before: names + "\n", between: "\n"},
		{name: "names first", before: `{"columns":` + names + `,"data":[`, between: ",", after: "]}"},
		{name: "names last", before: `{"result":{"rows":[`, between: ",\n",
			after: `],"fields":[{"name":"id"},{"name":"text"}]}}`},
		{name: "pages", before: `{"columns":` + names + `,"data":[`,
			between: "]}\n" + `{"columns":` + names + `,"data":[`, after: "]}", path: "data"},
	}
	for seed := range uint64(6) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
		var rows, want []string
		for i := range 2 + g.IntN(400) {
			text := g.text()
			rows = append(rows, fmt.Sprintf("[%d,%s]", i, quote(text)))
			want = append(want, fmt.Sprintf("id=%d text=%s", i, text))
		}
		for _, c := range tables {
			text, lines := c.write(rows, "\n")
			s := setup{workers: 1 + g.IntN(4), chunkBytes: 1 << g.IntN(14), windowBytes: 1 + g.IntN(1<<g.IntN(14))}
			s.options.RecordPath = c.path
			got, err := s.read(t, fileOf(t, text))
			if err != nil || !slices.Equal(got.rows, want) || !slices.Equal(got.lines, lines) {
				t.Fatalf("seed %d, %s: got\n%s", seed, c.name, transcript(got, err))
			}
		}
	}
}

func TestEveryCutOfADocumentIsAnError(t *testing.T) {
	const text = `{"n": -1.5e3, "ok": [true, null], "rows": [{"a": "\u00e9\\", "b": {"c": [false]}},` + "\n" + ` {"a": "x"},` + "\n" + ` {"a": "y"}], "z": "end"}`
	for _, path := range []string{"", "$.rows"} {
		for n := 1; n < len(text); n++ {
			s := setup{options: reading.Options{RecordPath: path}, windowBytes: 1 + n%40}
			_, err := s.read(t, fileOf(t, text[:n]))
			if line := int64(strings.Count(strings.TrimSpace(text[:n]), "\n") + 1); !report.HasCode(err, "invalid_json") || report.From(err).Line != line {
				t.Fatalf("%q: got %v, want an error on line %d", text[:n], err, line)
			}
		}
	}
}

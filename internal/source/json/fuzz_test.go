package json

import (
	"bytes"
	"maps"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"lading/internal/cell"
	"lading/internal/reading"
	"lading/internal/source"
)

// flatten is the reference for the parser: a valid object's cells by path, or false for a repeated key.
func flatten(path string, object jsontext.Value, cells map[string]string) bool {
	d := jsontext.NewDecoder(bytes.NewReader(object), jsontext.AllowDuplicateNames(true))
	_, _ = d.ReadToken()
	for seen := map[string]bool{}; d.PeekKind() != '}'; {
		name, _ := d.ReadToken()
		key := memberPath(path, name.String())
		value, _ := d.ReadValue()
		if seen[key] {
			return false
		}
		switch seen[key], value = true, value.Clone(); value.Kind() {
		case '{':
			if !flatten(key, value, cells) {
				return false
			}
		case '"':
			text, _ := jsontext.AppendUnquote(nil, value)
			cells[key] = `"` + string(text)
		case 'n':
		default:
			_ = value.Compact()
			cells[key] = string(value)
		}
	}
	return true
}

// FuzzParser holds the parser equal to jsontext. The records share a parser, so that its guesses are tried too.
func FuzzParser(f *testing.F) {
	for _, c := range textCases(f) {
		first, second, _ := strings.Cut(c.text, "\n")
		f.Add(first, second)
	}
	f.Add(`{"a": -0.5E+2, "a name of over 16 bytes" : {"b":[ {} ]}}`, `{"a": 1234567890123, "a name of over 16 bytes" : {"b":"\b\f\n\r\t"}}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		p := newParser(source.File{Limits: reading.Limits{FieldBytes: 1 << 30, Columns: 1 << 30, Depth: 10_000}}, 0)
		for _, text := range []string{first, second, first} {
			if !utf8.ValidString(text) {
				return
			}
			p.text = append([]byte(text), pad[:]...)
			start := p.space(0)
			end := p.record(start, 0, 0)
			valid := end >= 0 && p.space(end) == len(text) && p.halfPair == 0
			got := map[string]string{}
			for _, n := range p.filled {
				if c := n.cells[0]; c.Kind == cell.JSONString {
					got[n.path()] = `"` + string(c.Text)
				} else if c.Kind != cell.Null {
					got[n.path()] = string(c.Text)
				}
			}
			p.undo(0)

			value := jsontext.Value(text)
			if valid {
				if n := recordEnd(p.text[start:], len(text)-start); text[start]|0x20 == '{' && start+n != end {
					t.Fatalf("%q: recordEnd gives %d, the parser %d", text, start+n, end)
				}
				compact := appendCompact(nil, p.text, start, end, `"`)
				if !bytes.Equal(compact, appendCompact(nil, p.text, start, end, "")) {
					// jsontext has no NaN or Infinity, so only the rest of the text can be checked.
					value, got = compact, nil
				}
			}
			if want := value.IsValid(jsontext.AllowDuplicateNames(true)); valid != want {
				t.Fatalf("%q: valid is %v, and by jsontext %v", text, valid, want)
			}
			if !valid || text[start] != '{' || got == nil {
				continue
			}
			want := map[string]string{}
			if unique := flatten("$", value, want); unique != (p.repeated == nil) || unique && !maps.Equal(got, want) {
				t.Fatalf("%q: got %q (repeated: %v), want %q", text, got, p.repeated != nil, want)
			}
		}
	})
}

// FuzzRow holds the parser of arrays equal to jsontext, and to the sample's cells.
func FuzzRow(f *testing.F) {
	f.Add(`[1, "a\n", null, [2], {"b": true}]`, `[ ]`, uint8(3))
	f.Add(`[1,2}`, `[1,2,null,"",3]`, uint8(1))
	f.Fuzz(func(t *testing.T, first, second string, lastColumn uint8) {
		width := int(lastColumn%8) + 1
		p := newParser(source.File{Limits: reading.Limits{FieldBytes: 1 << 30, Columns: 1 << 30, Depth: 10_000}}, width)
		for _, text := range []string{first, second, first} {
			if !utf8.ValidString(text) || !strings.HasPrefix(text, "[") || strings.ContainsAny(text, "NI") {
				return // jsontext has no NaN or Infinity
			}
			p.text = append([]byte(text), pad[:]...)
			end := p.record(0, 0, 0)
			valid := end >= 0 && p.space(end) == len(text) && p.halfPair == 0
			if want := jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)); valid != want {
				t.Fatalf("%q: valid is %v, and by jsontext %v", text, valid, want)
			}
			if valid {
				checkRow(t, p, text)
			}
			p.undo(0)
		}
	})
}

func checkRow(t *testing.T, p *parser, text string) {
	d := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	_, _ = d.ReadToken()
	sampled, count, leftOver := (&scanner{text: p.text, maxDepth: p.maxDepth}).cells(len(text)), 0, false
	for n := p.root.first.node; d.PeekKind() != ']'; count++ {
		value, _ := d.ReadValue()
		want, got := value.Clone(), []byte(nil)
		switch _ = want.Compact(); value.Kind() {
		case '"':
			want, _ = jsontext.AppendUnquote(nil, value)
		case 'n':
			want = nil
		}
		if c := sampled[count]; c.Kind != cell.JSONNested && !bytes.Equal(c.Text, want) {
			t.Fatalf("%q: the sample has %q for %q", text, c.Text, want)
		}
		if n == nil {
			leftOver = leftOver || len(want) > 0
			continue
		}
		if n.cells != nil {
			got = n.cells[0].Text
		}
		if !bytes.Equal(got, want) {
			t.Fatalf("%q: %s is %q, want %q", text, n.path(), got, want)
		}
		n = n.next.node
	}
	if p.leaves+p.surplus != count || len(sampled) != count || leftOver != (p.leftOver != 0) {
		t.Fatalf("%q: %d values and %d more, left over at %d", text, p.leaves, p.surplus, p.leftOver)
	}
}

// FuzzRead checks that any file gives rows or an error with a remedy, and the same for any buffer sizes.
func FuzzRead(f *testing.F) {
	for i, c := range textCases(f) {
		f.Add(c.text, c.options.RecordPath, c.options.Format != "", uint8(i))
	}
	f.Fuzz(func(t *testing.T, text, path string, named bool, size uint8) {
		if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			return
		}
		s, file := setup{options: reading.Options{RecordPath: path}}, fileOf(t, text)
		if named {
			s.options.Format = reading.JSONLines
		}
		r, err := s.read(t, file)
		want := transcript(r, err)
		if err != nil && !strings.Contains(want, "What to try") {
			t.Fatal(want)
		}
		if valid := jsontext.Value(text).IsValid(); valid && strings.HasPrefix(want, "error invalid_json") {
			t.Fatal(want)
		}
		s.workers, s.chunkBytes, s.windowBytes = 3, 1+int(size)%7, 1+int(size)
		if got := transcript(s.read(t, file)); got != want {
			t.Fatalf("with small buffers:\n%s\nwant:\n%s", got, want)
		}
	})
}

package recipe

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"lading/internal/report"
)

// MaxBytes is the size of the largest recipe, which has room for the widest table.
const MaxBytes = 4 << 20

// treeOf reads YAML or JSON. The tree is nil for a text that holds only comments.
func treeOf(text []byte) (*yaml.Node, *report.Error) {
	if len(text) > MaxBytes {
		return nil, Invalid("a recipe may have at most %s", report.Size(MaxBytes)).
			Try("check that this is the recipe, and not a file to load")
	}
	text, _, _ = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), text) // neither decoder fails
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, Invalid("this line is not UTF-8 text").At("", int64(i+1)).Try("save the recipe as UTF-8")
		}
	}
	if json.Valid(text) { // of which the YAML library refuses some, such as an escaped emoji
		return jsonTree(text), nil
	}
	var first, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, syntaxError(text, err)
	}
	if err := decoder.Decode(&second); err != nil && !errors.Is(err, io.EOF) {
		return nil, syntaxError(text, err)
	} else if err == nil && !isNull(second.Content[0]) {
		return nil, Invalid("a second document starts here").At("", int64(second.Line)).
			Try("keep one recipe in a file, and remove the line of dashes")
	}
	return first.Content[0], nil
}

func syntaxError(text []byte, err error) *report.Error {
	// The library leaves out the number of the first line.
	found := regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`).FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(found[1])
	line = max(line, 1)
	lines := strings.Split(string(text), "\n")
	for i := line - 1; i < min(line+1, len(lines)); i++ {
		if strings.HasPrefix(strings.TrimLeft(lines[i], " "), "\t") {
			return Invalid("this line is indented with a tab").At("", int64(i+1)).Try("indent with spaces")
		}
	}
	return Invalid("this is not YAML: %s", found[2]).At("", int64(line)).
		Try("check the indentation here and just below, and put text that holds any of : # [ ] { } \\ in single quotes")
}

// jsonTree takes valid JSON.
func jsonTree(text []byte) *yaml.Node {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	line, counted := 1, int64(0)
	var next func() *yaml.Node
	next = func() *yaml.Node {
		token, _ := decoder.Token()
		line += bytes.Count(text[counted:decoder.InputOffset()], []byte("\n"))
		counted = decoder.InputOffset()
		node := &yaml.Node{Kind: yaml.ScalarNode, Line: line, Value: fmt.Sprint(token)}
		switch token := token.(type) {
		case nil:
			node.Tag, node.Value = nullTag, ""
		case string:
			node.Tag, node.Style = textTag, yaml.DoubleQuotedStyle
		case json.Delim:
			node.Kind, node.Value = yaml.SequenceNode, ""
			if token == '{' {
				node.Kind = yaml.MappingNode
			}
			for decoder.More() {
				node.Content = append(node.Content, next())
			}
			_, _ = decoder.Token() // which closes it
		}
		return node
	}
	return next()
}

const (
	nullTag  = "!!null"
	textTag  = "!!str"
	mergeTag = "!!merge"
)

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == nullTag }

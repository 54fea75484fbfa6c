package recipe

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"lading/internal/schema"
)

// Remarks are the comments of a printed document.
type Remarks struct {
	// Title heads the document.
	Title string
	// Detected has columns whose types are shown beside those that the document gives none.
	Detected schema.Schema
}

const provedRemark = `What earlier files proved, by dialect. You chose none of this. It settles
only what a later file leaves open, and may be left out of a recipe.`

// YAML spells the document for a person. Parse gives it back as it is.
func (d *Document) YAML(remarks Remarks) ([]byte, error) {
	text, err := json.Marshal(d)
	if err != nil {
		return nil, err
	}
	tree := jsonTree(text)
	if err := restyle(tree); err != nil {
		return nil, err
	}
	printed := bytes.NewBufferString(comment(remarks.Title))
	for pair := range slices.Chunk(tree.Content, 2) {
		printed.WriteString("\n")
		switch pair[0].Value {
		case "columns":
			d.showDetected(pair[1], remarks.Detected)
		case "proved":
			printed.WriteString(comment(provedRemark))
		}
		encoder := yaml.NewEncoder(printed)
		encoder.SetIndent(2)
		if err := encoder.Encode(&yaml.Node{Kind: yaml.MappingNode, Content: pair}); err != nil {
			return nil, err
		}
		if err := encoder.Close(); err != nil {
			return nil, err
		}
	}
	return printed.Bytes(), nil
}

// String spells the column on one line, as a document might.
func (c Column) String() string {
	text, _ := json.Marshal(c) // plain fields, which cannot fail in any of these steps
	tree := jsonTree(text)
	_ = restyle(tree)
	tree.Style = yaml.FlowStyle
	text, _ = yaml.Marshal(tree)
	return strings.TrimSpace(string(text))
}

// comment takes text that may hold anything.
func comment(text string) (lines string) {
	for line := range strings.Lines(text) {
		lines += "# " + strings.Join(strings.FieldsFunc(strings.ToValidUTF8(line, "?"), isOdd), " ") + "\n"
	}
	return lines
}

// isOdd reports whether YAML would end a line at the character, or refuse it.
func isOdd(r rune) bool {
	return r < ' ' || r >= 0x7f && r < 0xa0 || r == '\u2028' || r == '\u2029' || r == '\ufeff' || r == 0xfffe || r == 0xffff
}

func (d *Document) showDetected(columns *yaml.Node, detected schema.Schema) {
	names := d.Columns.Index()
	for _, field := range detected {
		if i := names.Find(field.Name); i >= 0 && d.Columns[i].Type == "" {
			columns.Content[i].Content[1].LineComment = "detected: " + field.Type.String()
		}
	}
}

// restyle turns JSON's nodes into those that a person would have typed.
func restyle(node *yaml.Node) error {
	for _, child := range node.Content {
		if err := restyle(child); err != nil {
			return err
		}
	}
	holds := func(kind yaml.Kind) bool {
		return slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return child.Kind == kind })
	}
	switch {
	case node.Kind == yaml.SequenceNode && !holds(yaml.MappingNode):
		node.Style = yaml.FlowStyle
	case node.Kind == yaml.MappingNode && slices.Contains([]string{"dialect", "value"}, node.Content[0].Value):
		node.Style = yaml.FlowStyle
	case node.Tag != textTag:
	case strings.TrimLeft(node.Value, " \n") != node.Value || strings.HasSuffix(node.Value, "\n\n"): // stays quoted
	case !strings.ContainsFunc(node.Value, func(r rune) bool { return r != '\n' && isOdd(r) }):
		return node.Encode(node.Value) // which quotes what any version of YAML would take for a number or a truth
	}
	return nil
}

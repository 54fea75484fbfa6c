package config

import (
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"lading/internal/recipe"
	"lading/internal/spec"
)

// Recipe is the path of a recipe file, or a recipe written in place. It is read by LoadOf.
type Recipe struct{ node *yaml.Node }

// UnmarshalYAML implements yaml.Unmarshaler.
func (r *Recipe) UnmarshalYAML(node *yaml.Node) error {
	r.node = node
	return nil
}

// Words is a list, which may be written as its one item.
type Words []string

// UnmarshalYAML implements yaml.Unmarshaler.
func (w *Words) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*w = Words{node.Value}
		return nil
	}
	return node.Decode((*[]string)(w))
}

// LoadOf returns what one of the file's watches says of each load, with its recipe. That is read
// only now, so that a mistake in it stops no other command. Its path starts at the config file's folder.
func (f *File) LoadOf(w Watch) (l spec.Load, err error) {
	l = w.Load
	switch node := w.Recipe.node; {
	case node == nil:
	case node.Kind != yaml.ScalarNode:
		if l.Document, err = recipe.Decode(f.Path, node); err == nil {
			err = spec.CheckRecipe(l.Document)
		}
	case filepath.IsAbs(node.Value):
		l.Document, err = spec.OpenRecipe(node.Value)
	default:
		l.Document, err = spec.OpenRecipe(filepath.Join(filepath.Dir(f.Path), node.Value))
	}
	return l, err
}

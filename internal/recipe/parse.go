package recipe

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/schema"
)

// Parse reads a document, in YAML or JSON, from the text of the named file. It refuses what
// is not of a recipe's shape, and columns that contradict each other. Values keep their text.
func Parse(file string, text []byte) (*Document, error) {
	tree, err := treeOf(text)
	if err != nil {
		return nil, (&Document{File: file}).blame(err)
	}
	return Decode(file, tree)
}

// Decode is Parse for a part of a YAML file, which may be nil.
func Decode(file string, tree *yaml.Node) (*Document, error) {
	d := &decoder{Document: &Document{File: file, lines: map[Path]int{}}, room: 2 * MaxBytes}
	if tree != nil && !isNull(tree) {
		if err := d.decode(tree, reflect.ValueOf(d.Document).Elem(), ""); err != nil {
			return nil, d.blame(err)
		}
	}
	if err := d.fold(); err != nil {
		return nil, err
	}
	if err := d.checkNames(); err != nil {
		return nil, err
	}
	return d.Document, nil
}

// decoder fills in a document by its types' JSON keys. The YAML library's own
// decoding would respell values, and knows the line of no value that it took.
type decoder struct {
	*Document
	// room is how much more text there may be, counting each repeat that an alias makes.
	room int
}

func wrong(node *yaml.Node, format string, args ...any) *report.Error {
	return Invalid(format, args...).At("", int64(node.Line))
}

// follow returns the node that an alias stands for.
func (d *decoder) follow(node *yaml.Node) (*yaml.Node, *report.Error) {
	at := node
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	const bytesPerNode = 8
	if d.room -= len(node.Value) + bytesPerNode; d.room < 0 {
		return nil, wrong(at, "the recipe is too large, with its aliases written out").Try("say less in it")
	}
	if strings.HasPrefix(node.Tag, "!") && !strings.HasPrefix(node.Tag, "!!") {
		return nil, wrong(at, "YAML takes %s for a tag", report.Quote(node.Tag)).Try("put the text in single quotes")
	}
	return node, nil
}

func (d *decoder) decode(node *yaml.Node, into reflect.Value, at Path) *report.Error {
	node, err := d.follow(node)
	if err != nil {
		return err
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return d.decode(node, into.Elem(), at)
	case reflect.Struct, reflect.Map:
		if node.Kind != yaml.MappingNode {
			return mismatch(node, into.Type(), at)
		}
		return d.decodeKeys(node, into, at, 0)
	case reflect.Slice:
		return d.decodeList(node, into, at)
	}
	if node.Kind != yaml.ScalarNode || !decodeScalar(node, into) {
		return mismatch(node, into.Type(), at)
	}
	return nil
}

func decodeScalar(node *yaml.Node, into reflect.Value) (fits bool) {
	switch into.Kind() {
	case reflect.Bool:
		return node.Decode(into.Addr().Interface()) == nil
	case reflect.Int:
		n, err := strconv.Atoi(node.Value)
		into.SetInt(int64(n))
		return err == nil && n >= 0
	}
	into.SetString(node.Value)
	return true
}

// decodeList takes one value for a list of one.
func (d *decoder) decodeList(node *yaml.Node, into reflect.Value, at Path) *report.Error {
	items := node.Content
	if node.Kind == yaml.ScalarNode && into.Type().Elem().Kind() == reflect.String {
		items = []*yaml.Node{node}
	} else if node.Kind != yaml.SequenceNode {
		return mismatch(node, into.Type(), at)
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		d.lines[at.To(i)] = item.Line
		if err := d.decode(item, into.Index(i), at.To(i)); err != nil {
			return err
		}
	}
	return nil
}

// decodeKeys fills in a struct or a map. Depth counts the merge keys that led to the node.
func (d *decoder) decodeKeys(node *yaml.Node, into reflect.Value, at Path, depth int) *report.Error {
	var merged []*yaml.Node
	lines := map[string]int{}
	for pair := range slices.Chunk(rejoined(node), 2) {
		key := pair[0]
		value, err := d.follow(pair[1])
		switch {
		case err != nil:
		case key.Tag == mergeTag && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == mergeTag:
			merged = append(merged, value)
		case key.Kind != yaml.ScalarNode:
			err = wrong(key, "a key must be text").Try("put it in quotes")
		case lines[key.Value] > 0:
			err = wrong(key, "%s is given on line %d already", report.Quote(key.Value), lines[key.Value]).
				Try("keep one of the two; each column starts with a dash of its own")
		case d.lines[at.To(key.Value)] == 0: // what is merged in yields to what is there
			lines[key.Value], d.lines[at.To(key.Value)] = key.Line, key.Line
			err = d.decodeKey(node, key, value, into, at.To(key.Value))
		}
		if err != nil {
			return err
		}
	}
	const deepest = 16
	for _, source := range merged {
		source, err := d.follow(source)
		if err == nil && (source.Kind != yaml.MappingNode || depth == deepest) {
			err = wrong(node, "<< must name a set of keys and values that does not hold itself").Try("write the keys out")
		}
		if err == nil {
			err = d.decodeKeys(source, into, at, depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rejoined mends {type: decimal(18,2)}, which YAML ends at the comma.
func rejoined(mapping *yaml.Node) (content []*yaml.Node) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		scale, closes := strings.CutSuffix(pair[0].Value, ")")
		_, notNumber := strconv.Atoi(scale)
		last := len(content) - 1
		if !closes || notNumber != nil || !isNull(pair[1]) || last < 0 || !strings.Contains(content[last].Value, "(") {
			content = append(content, pair...)
			continue
		}
		whole := *content[last]
		whole.Value += "," + pair[0].Value
		content[last] = &whole
	}
	return content
}

func (d *decoder) decodeKey(mapping, key, value *yaml.Node, into reflect.Value, at Path) *report.Error {
	if into.Kind() == reflect.Map {
		if into.IsNil() {
			into.Set(reflect.MakeMap(into.Type()))
		}
		element := reflect.New(into.Type().Elem()).Elem()
		err := d.decode(value, element, at)
		into.SetMapIndex(reflect.ValueOf(key.Value), element)
		return err
	}
	field, known := fieldsOf(into.Type())[key.Value]
	switch {
	case !known && mapping.Style == yaml.FlowStyle && isNull(value) && value.Value == "" && key != mapping.Content[0]:
		return wrong(key, "there is no key %s here", report.Quote(key.Value)).
			Try("put a value that holds a comma in quotes, since a comma ends it between { and }")
	case !known:
		return unknownKey(key, into.Type())
	case isNull(value) && (value.Value == "" || !slices.Contains([]string{"name", "nulls", "null_words"}, key.Value)):
		return nil
	}
	return d.decode(value, into.FieldByIndex(field.Index), at)
}

// fieldsOf returns a struct's fields by their keys.
func fieldsOf(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if key := keyOf(field); key != "" && key != "-" {
			fields[key] = field
		}
	}
	return fields
}

func mismatch(node *yaml.Node, want reflect.Type, at Path) *report.Error {
	subject := at.key()
	if _, err := strconv.Atoi(subject); err == nil {
		subject = "each item of " + Path(strings.TrimSuffix(string(at), "."+subject)).key()
	} else if at == "" {
		subject = "a recipe"
	}
	kind, remedy := "a set of keys and values", "write each as key: value, with a space after the colon"
	switch want.Kind() {
	case reflect.Slice:
		kind, remedy = "a list", "start each item with a dash, as in: - name: id"
		if want.Elem().Kind() == reflect.String {
			remedy = "write it as [one, two]"
		}
	case reflect.Bool:
		kind, remedy = "true or false", "write one of those, without quotes"
	case reflect.Int:
		kind, remedy = "a whole number that is not negative", "write it in digits"
	case reflect.String:
		kind, remedy = "one value", "put text that starts with [ or {, or holds a colon, in single quotes"
	}
	if node.Kind == yaml.ScalarNode {
		kind += ", not " + report.Quote(node.Value)
	}
	return wrong(node, "%s must be %s", subject, kind).Try("%s", remedy)
}

// synonyms has the keys that flags and other programs' habits lead people to write.
var synonyms = map[string]string{
	"min": "minimum", "max": "maximum", "regex": "pattern", "regexp": "pattern", "values": "enum",
	"not_null": "required", "rename": "from", "alias": "from", "aliases": "from", "null": "null_words",
	"nulls": "null_words", "fields": "columns", "sql": "select", "query": "select",
}

func unknownKey(key *yaml.Node, section reflect.Type) *report.Error {
	fields := fieldsOf(section)
	known := slices.Sorted(maps.Keys(fields))
	nearest, _ := Nearest(key.Value, known)
	if _, here := fields[synonyms[key.Value]]; here {
		nearest = synonyms[key.Value]
	}
	refusal := wrong(key, "there is no key %s here; the nearest is %s", report.Quote(key.Value), nearest)
	_, isOption := fieldsOf(reflect.TypeFor[reading.Options]())[key.Value]
	_, ofColumn := fieldsOf(reflect.TypeFor[Column]())[key.Value]
	_, onTop := fieldsOf(reflect.TypeFor[Document]())[key.Value]
	switch {
	case isOption && section == reflect.TypeFor[Document]():
		return refusal.Try("move it under options")
	case slices.Contains([]string{"table", "mode", "key", "evolve", "strict", "force"}, key.Value):
		return refusal.Try("give it with each load, or in the watch's settings: a table does not remember it")
	case ofColumn:
		return refusal.Try("move it into one of the columns, in line with that column's name")
	case onTop:
		return refusal.Try("move it to the start of its line")
	}
	return refusal.Try("use one of: %s", strings.Join(known, ", "))
}

// Nearest returns the known word that is most like another, and whether the other may well be a slip for it.
func Nearest(word string, known []string) (nearest string, near bool) {
	const longest = 100
	word = schema.Tidy(word[:min(len(word), longest)])
	least := -1
	for _, other := range known {
		distance := levenshtein.ComputeDistance(word, schema.Tidy(other[:min(len(other), longest)]))
		if least < 0 || distance < least {
			nearest, least = other, distance
		}
	}
	return nearest, least >= 0 && least <= min((len(word)+7)/6, len(word)-1, 3)
}

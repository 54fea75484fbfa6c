package recipe

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"lading/internal/report"
	"lading/internal/setting"
)

// Revised returns the recipe after a document that said before has come to say now. What
// now says outranks the recipe. What only before said is taken back, and named in dropped,
// unless it has been changed since. What neither says stays, since it was chosen another way.
func (r Recipe) Revised(before, now Recipe) (_ Recipe, dropped []string) {
	columns, dropped := r.Columns.revised(before.Columns, now.Columns)
	before.Columns, now.Columns = nil, nil
	dropped = append(revise(reflect.ValueOf(&r).Elem(), reflect.ValueOf(before), reflect.ValueOf(now)), dropped...)
	r.Columns = columns
	return r, dropped
}

// Under returns the recipe with another laid over it.
func (r Recipe) Under(over Recipe) Recipe {
	r, _ = r.Revised(Recipe{}, over)
	return r
}

// Equal reports whether two recipes say the same, with their columns in the same order.
func (r Recipe) Equal(other Recipe) bool {
	first, _ := json.Marshal(r) // plain fields, which cannot fail
	second, _ := json.Marshal(other)
	return bytes.Equal(first, second)
}

// Without returns the recipe without some settings, which are none of its options.
func (r Recipe) Without(names ...setting.Name) Recipe {
	for field, value := range reflect.ValueOf(&r).Elem().Fields() {
		if slices.Contains(names, setting.Name(strings.ReplaceAll(keyOf(field), "_", "-"))) {
			value.SetZero()
		}
	}
	return r
}

func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return key
}

func unsaid(value reflect.Value) bool {
	return value.IsZero() || (value.Kind() == reflect.Slice || value.Kind() == reflect.Map) && value.Len() == 0
}

// revise is Revised for three structs of one type, field by field.
func revise(stored, before, now reflect.Value) (dropped []string) {
	for i := range stored.NumField() {
		switch stored, before, now, field := stored.Field(i), before.Field(i), now.Field(i), stored.Type().Field(i); {
		case stored.Kind() == reflect.Struct:
			dropped = append(dropped, revise(stored, before, now)...)
		case !unsaid(now):
			stored.Set(now)
		case !unsaid(before) && reflect.DeepEqual(stored.Interface(), before.Interface()):
			stored.SetZero()
			dropped = append(dropped, keyOf(field))
		}
	}
	return dropped
}

func (cs Columns) revised(before, now Columns) (revised Columns, dropped []string) {
	named := slices.Concat(before, now).Index()
	was, _ := cs.align(before, named)
	is, added := cs.align(now, named)
	claimed := now.Aliases()
	for i, c := range cs.Clone() {
		gone, kept := was[i:i+1].Aliases(), is[i:i+1].Aliases()
		from := slices.DeleteFunc(c.From, func(header string) bool {
			withdrawn := gone.Find(header) >= 0 && kept.Find(header) < 0
			if withdrawn && claimed.Find(header) < 0 {
				dropped = append(dropped, "the header "+report.Quote(header)+" for "+c.Name)
			}
			return withdrawn || kept.Find(header) >= 0 || claimed.Find(header) >= 0
		})
		from = slices.Concat(is[i].From, from)
		was[i].Name, was[i].From, is[i].Name = "", nil, ""
		for _, key := range revise(reflect.ValueOf(&c).Elem(), reflect.ValueOf(was[i]), reflect.ValueOf(is[i])) {
			dropped = append(dropped, key+" of "+c.Name)
		}
		c.From = from
		revised = append(revised, c)
	}
	return append(revised, added...).Trimmed(), dropped
}

// align returns what a document says of each of the columns, and its others. A column that has been renamed
// since the document was written has its old name among its headers, by which the document still reaches it,
// unless its new name is among those named.
func (cs Columns) align(document Columns, named Names) (said, others Columns) {
	names, aliases, own := cs.Index(), cs.Aliases(), document.Index()
	said = make(Columns, len(cs))
	for position, c := range document {
		i := names.Find(c.Name)
		if i >= 0 && own.Find(cs[i].Name) != position { // another of the document's is spelled more like it
			i = -1
		}
		if renamed := aliases.Find(c.Name); i < 0 && renamed >= 0 && named.Find(cs[renamed].Name) < 0 {
			sharesHeader := slices.ContainsFunc(c.From, func(header string) bool { return aliases.Find(header) == renamed })
			if len(c.From) == 0 || sharesHeader {
				i = renamed
			}
			if i >= 0 && (Columns{c}).Aliases().Find(c.Name) < 0 {
				c.From = append(slices.Clone(c.From), c.Name)
			}
		}
		if i < 0 || said[i].Name != "" {
			others = append(others, c)
			continue
		}
		said[i] = c
	}
	return said, others
}

package spec

import (
	"encoding/csv"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"lading/internal/reading"
	"lading/internal/setting"
)

// Flags returns the arguments with which a command would ask for the load, apart from
// its Seen, and what only a recipe file can give where it has none.
func (l Load) Flags() (words []string) {
	add := func(name setting.Name, value ...string) { words = append(append(words, name.String()), value...) }
	give := func(name setting.Name, value reflect.Value) {
		if value.IsZero() {
			return
		}
		switch given := reflect.Indirect(value).Interface().(type) {
		case bool:
			add(name)
		case []string:
			for _, one := range given {
				add(name, one)
			}
		case map[string]string:
			for _, column := range slices.Sorted(maps.Keys(given)) {
				add(name, column+"="+given[column])
			}
		default:
			add(name, fmt.Sprint(given))
		}
	}
	if l.Table.Name != "" {
		add(setting.Table, l.Table.Short())
	}
	give(setting.Mode, reflect.ValueOf(l.Mode))
	if len(l.Key) > 0 {
		add(setting.Key, commaList(l.Key))
	}
	for field, value := range reflect.ValueOf(l.Options).Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		give(SettingOf(key), value)
	}
	if len(l.SourceColumns) > 0 {
		add(setting.SourceColumns, commaList(l.SourceColumns))
	}
	give(setting.PathColumns, reflect.ValueOf(l.PathColumns))
	give(setting.Explode, reflect.ValueOf(l.Explode))
	give(setting.Select, reflect.ValueOf(l.Select))
	for _, name := range l.Cleared {
		add(name, "")
	}
	if l.Document != nil && l.Document.Alone {
		add(setting.Recipe, l.Document.File)
	}
	give(setting.Evolve, reflect.ValueOf(l.Evolve))
	give(setting.Force, reflect.ValueOf(l.Force))
	give(setting.Strict, reflect.ValueOf(l.Strict))
	return words
}

// LimitFlags returns the arguments with which a command would raise the default limits to these.
func LimitFlags(limits reading.Limits) (words []string) {
	raise := func(name setting.Name, to, from int) {
		if to > from {
			words = append(words, name.String(), fmt.Sprint(to))
		}
	}
	usual := reading.DefaultLimits()
	raise(setting.MaxFieldBytes, limits.FieldBytes, usual.FieldBytes)
	raise(setting.MaxRowBytes, limits.RowBytes, usual.Row())
	raise(setting.MaxColumns, limits.Columns, usual.Columns)
	raise(setting.MaxDepth, limits.Depth, usual.Depth)
	raise(setting.MaxExpansion, limits.Expansion, usual.Expansion)
	return words
}

// commaList spells a list as pflag splits one.
func commaList(items []string) string {
	var list strings.Builder
	_ = csv.NewWriter(&list).WriteAll([][]string{items}) // which memory cannot refuse
	return strings.TrimSuffix(list.String(), "\n")
}

// SettingOf returns the setting behind a key of reading.Options, as a receipt spells it.
func SettingOf(key string) setting.Name {
	return setting.Name(strings.NewReplacer("_", "-", "types", "type", "nulls", "null").Replace(key))
}

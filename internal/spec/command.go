package spec

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"lading/internal/report"
	"lading/internal/setting"
)

// Import returns the command that loads a file in this way.
func (l Load) Import(file string) report.Command {
	command := report.Run("import", file)
	add := func(name setting.Name, value ...string) { command = append(append(command, name.String()), value...) }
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
	give(setting.Table, reflect.ValueOf(l.Table))
	give(setting.Mode, reflect.ValueOf(l.Mode))
	give(setting.Key, reflect.ValueOf(l.Key))
	give(setting.Evolve, reflect.ValueOf(l.Evolve))
	give(setting.Force, reflect.ValueOf(l.Force))
	give(setting.Strict, reflect.ValueOf(l.Strict))
	for field, value := range reflect.ValueOf(l.Options).Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		give(SettingOf(key), value)
	}
	return command
}

// SettingOf returns the setting behind a key of reading.Options, as a receipt spells it.
func SettingOf(key string) setting.Name {
	return setting.Name(strings.NewReplacer("_", "-", "types", "type", "nulls", "null").Replace(key))
}

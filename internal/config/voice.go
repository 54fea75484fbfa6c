package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/setting"
)

// Voice spells settings as the keys of a watch, and commands as the command line does.
type Voice struct{ report.Flags }

// Setting implements report.Voice.
func (v Voice) Setting(use setting.Use) (string, bool) {
	key, kind, found := watchKey(use.Name)
	if !found {
		return use.String(), false
	}
	value := yamlWord(use.Value)
	switch {
	case use.Value == "" && use.Offer && kind == reflect.Bool:
		key += ": true"
	case use.Value == "" && (!use.Offer || use.Name != setting.Null): // the empty text can be a word for null
	case use.Column != "":
		key += fmt.Sprintf(": {%s: %s}", yamlWord(use.Column), value)
	case use.Name == setting.Key || use.Name == setting.SourceColumns:
		key += ": [" + use.Value + "]"
	case kind == reflect.Slice:
		key += ": [" + value + "]"
	case kind == reflect.String || use.Name == setting.Recipe:
		key += ": " + value
	default:
		key += ": " + use.Value
	}
	if use.Verb {
		key = "set " + key
	}
	return key, true
}

// watchKey returns a setting's key, as a path from its watch, and the kind of value that it takes.
func watchKey(name setting.Name) (key string, _ reflect.Kind, found bool) {
	key = strings.ReplaceAll(string(name), "-", "_")
	for field := range reflect.TypeFor[Watch]().Fields() {
		if field.Tag.Get("yaml") == key && field.Type.Kind() == reflect.Pointer {
			return key, field.Type.Elem().Kind(), true
		} else if field.Tag.Get("yaml") == key {
			return key, field.Type.Kind(), true
		}
	}
	for field := range reflect.TypeFor[reading.Options]().Fields() {
		if tag, _, _ := strings.Cut(field.Tag.Get("json"), ","); tag == key || tag == key+"s" {
			return "options." + tag, field.Type.Kind(), true
		}
	}
	return "", 0, false
}

// yamlWord quotes text unless YAML would read it as that text anywhere.
func yamlWord(text string) string {
	odd := func(r rune) bool { return r != '_' && (r < 'a' || r > 'z') }
	if text == "" || strings.ContainsFunc(text, odd) || slices.Contains([]string{"null", "true", "false"}, text) {
		return strconv.Quote(text)
	}
	return text
}

// Blame makes a load that makes no sense the config file's fault, in the file's own words.
func Blame(err error) error {
	refusal := report.From(err)
	if refusal.Class != report.Usage {
		return err
	}
	spelled := refusal.In(Voice{})
	return invalid("%s", spelled.Problem).Try("%s", cmp.Or(spelled.Remedy, "mend that in the config file's watch"))
}

package api

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strings"
)

// mustJSON is for this package's own types, which always encode.
func mustJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// plainJSON is for people to read, so it leaves <, > and & as they are.
func plainJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it is text, or made of text
	return strings.TrimSpace(text.String())
}

func decode[T any](text string) (value T, err error) {
	err = json.Unmarshal([]byte(cmp.Or(text, "null")), &value)
	return value, err
}

func kindOfField[T any](name string) (reflect.Kind, bool) {
	for field := range reflect.TypeFor[T]().Fields() {
		if spelled, _, _ := strings.Cut(field.Tag.Get("json"), ","); spelled == name {
			if field.Type == reflect.TypeFor[*string]() || field.Type == reflect.TypeFor[Recipe]() {
				return reflect.String, true
			}
			return field.Type.Kind(), true
		}
	}
	return reflect.Invalid, false
}

// list and each never return nil, which JSON would spell as null.
func list[T any](items []T) []T { return append([]T{}, items...) }

func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

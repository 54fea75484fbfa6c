package api

import (
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"lading/internal/report"
	"lading/internal/setting"
)

// voice spells settings as fields, and commands as routes.
type voice struct{}

// voice leaves out the routes that the server's target does not serve.
func (s *Server) voice() report.Voice {
	if !s.gate.abilities.Undo {
		return report.OnSQL{Voice: voice{}}
	}
	return voice{}
}

// renamed has the fields whose names are not their settings' in camelCase.
var renamed = map[setting.Name]string{
	setting.Rename: "columnMappings", setting.Type: "columnTypes", setting.Exclude: "excludeColumns",
	setting.Null: "nulls",
}

// operators has the settings that only whoever runs the server can change.
var operators = []setting.Name{
	setting.MaxFieldBytes, setting.MaxRowBytes, setting.MaxColumns, setting.MaxDepth, setting.MaxExpansion,
	setting.MaxUploadSize, setting.AllowOrigin, setting.State, setting.Uploads, setting.Engine,
}

// fieldOf returns a setting's path in Settings, and the kind of its value.
func fieldOf(name setting.Name) (path string, _ reflect.Kind, found bool) {
	field, found := renamed[name]
	if !found {
		first, rest, _ := strings.Cut(string(name), "-")
		field = first + pascalCase(strings.ReplaceAll(rest, "-", "_"))
	}
	if kind, found := kindOfField[Settings](field); found {
		return field, kind, true
	}
	kind, found := kindOfField[Options](field)
	return "options." + field, kind, found
}

// Setting implements report.Voice.
func (voice) Setting(use setting.Use) (spelled string, has bool) {
	path, kind, has := fieldOf(use.Name)
	switch {
	case use.Name == setting.Drop:
		spelled, has = "dropColumns"+assignment(use, reflect.Slice), true
	case use.Name == setting.Load:
		spelled, has = "?load="+url.QueryEscape(use.Value), true
	case has:
		spelled = path + assignment(use, kind)
	case slices.Contains(operators, use.Name):
		spelled = strings.TrimSpace(string(use.Name)+" "+use.Value) + " (a setting of the server)"
	default:
		spelled = strings.TrimSpace(string(use.Name)+" "+use.Value) + " (on the command line)"
	}
	if use.Verb {
		spelled = "set " + spelled
	}
	return spelled, has
}

// assignment spells a use's value as JSON, after an equals sign. It is empty where there is none.
func assignment(use setting.Use, kind reflect.Kind) string {
	switch {
	case kind == reflect.Bool && use.Value == "" && (use.Offer || use.Verb):
		return "=true"
	case use.Value == "":
		return ""
	case kind == reflect.Map:
		if use.Column == "" { // a form, such as COL=TYPE
			use.Column, use.Value, _ = strings.Cut(use.Value, "=")
		}
		return "=" + plainJSON(map[string]string{use.Column: use.Value})
	case use.Name == setting.Key || use.Name == setting.SourceColumns:
		return "=" + plainJSON(strings.Split(use.Value, ","))
	case kind == reflect.Slice:
		return "=" + plainJSON([]string{use.Value})
	case kind == reflect.String:
		return "=" + plainJSON(use.Value)
	}
	return "=" + use.Value
}

// tableCommands has the route that does what each command on a table does.
var tableCommands = map[string]string{
	"schema": "GET %s", "history": "GET %s/history", "rejects": "GET %s/rejects",
	"undo": "POST %s/undo", "alter": "POST %s/alter", "drop": "DELETE %s", "recipe": "GET %s/recipe",
}

// Command implements report.Voice.
func (v voice) Command(c report.Command) (spelled string, has bool) {
	route, onTable := tableCommands[c[0]]
	switch {
	case c[0] == "tables":
		return "GET " + prefix + "/tables", true
	case !onTable || len(c) < 2:
		return c.String(), false
	}
	spelled = fmt.Sprintf(route, prefix+"/tables/"+url.PathEscape(c[1]))
	for i, joint := 2, " with "; i < len(c); i, joint = i+1, " and " {
		use := setting.Use{Name: setting.Name(strings.TrimLeft(c[i], "-")), Offer: true}
		if _, kind, _ := fieldOf(use.Name); kind != reflect.Bool && i+1 < len(c) {
			i++
			use.Value = c[i]
		}
		field, has := v.Setting(use)
		if use.Name == setting.Load && c[0] == "undo" {
			field = "loadId=" + plainJSON(use.Value)
		} else if !has {
			return c.String(), false
		}
		spelled += joint + field
	}
	return spelled, true
}

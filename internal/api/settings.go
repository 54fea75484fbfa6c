package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"lading/internal/input"
	"lading/internal/load"
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/spec"
	"lading/internal/state"
	"lading/internal/target"
)

// Settings say where and how a file is imported.
type Settings struct {
	TargetTableName string `json:"targetTableName,omitempty" doc:"The default is the file's name."`
	TargetSchema    string `json:"targetSchema,omitempty" doc:"The table's namespace. The default is main."`
	Table           string `json:"table,omitempty" doc:"NAME or NAMESPACE.NAME, in place of those two."`
	Target          string `json:"target,omitempty" doc:"The kind of warehouse, which must be the server's."`
	ConnectionID    string `json:"connectionId,omitempty" doc:"Load into this connection's table, under its checks."`

	Mode    string   `json:"mode,omitempty" doc:"append, create, replace or merge. The default is append, or replace for a connection."`
	Key     []string `json:"key,omitempty"`
	Evolve  bool     `json:"evolve,omitempty"`
	Force   bool     `json:"force,omitempty"`
	Strict  bool     `json:"strict,omitempty"`
	OnError string   `json:"onError,omitempty" doc:"fail or quarantine"`

	Name        string `json:"name,omitempty" doc:"The name of the connection that the import makes, or that connectionId names."`
	Description string `json:"description,omitempty"`

	ColumnMappings map[string]string `json:"columnMappings,omitempty"`
	ColumnTypes    map[string]string `json:"columnTypes,omitempty"`
	ExcludeColumns []string          `json:"excludeColumns,omitempty"`
	Options        Options           `json:"options,omitzero"`
}

// changes are the fields of Settings that a request gives.
type changes map[string]json.RawMessage

// Schema has huma check and document changes as Settings.
func (changes) Schema(r huma.Registry) *huma.Schema {
	return r.Schema(reflect.TypeFor[Settings](), true, "")
}

// mustJSON is for this package's own types, which always encode.
func mustJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func decode[T any](text string) (value T, err error) {
	err = json.Unmarshal([]byte(cmp.Or(text, "null")), &value)
	return value, err
}

// revise replaces whole fields of saved settings, and refuses a result that makes no sense.
func (s *Server) revise(saved string, c changes) (Settings, error) {
	var settings Settings
	fields, err := decode[changes](cmp.Or(saved, "{}"))
	if err != nil {
		return settings, err
	}
	maps.Copy(fields, c)
	decoder := json.NewDecoder(strings.NewReader(mustJSON(fields)))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&settings)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return settings, invalidRequest("%s cannot be a JSON %s", wrong.Field, wrong.Value).Try("see Settings in /openapi.json")
	} else if err != nil {
		return settings, invalidRequest("the settings are not valid: %s", strings.TrimPrefix(err.Error(), "json: ")).Try("see Settings in /openapi.json")
	}
	if settings.Table != "" {
		if c["targetTableName"] != nil && settings.TargetTableName != "" {
			return settings, invalidRequest("table and targetTableName both name the table").Try("give one of them")
		}
		if settings.TargetTableName, settings.Table = settings.Table, ""; c["targetSchema"] == nil {
			settings.TargetSchema = ""
		}
	}
	if namespace, name, both := strings.Cut(settings.TargetTableName, "."); both {
		if c["targetSchema"] != nil && settings.TargetSchema != "" && !strings.EqualFold(settings.TargetSchema, namespace) {
			return settings, invalidRequest("the table's name and targetSchema give different namespaces").Try("give one of them")
		}
		settings.TargetSchema, settings.TargetTableName = namespace, name
	}
	return settings, s.check(settings)
}

func (s *Server) check(settings Settings) error {
	switch mode := settings.mode(); {
	case settings.Target != "" && !strings.EqualFold(settings.Target, s.Target):
		return invalidRequest("target is %s, and this server loads into %s", report.Quote(settings.Target), s.Target).Try("leave it out; to name a table, use table")
	case !slices.Contains([]target.Mode{target.Append, target.Create, target.Replace, target.Merge}, mode):
		return invalidRequest("mode is %s, and must be append, create, replace or merge", report.Quote(settings.Mode))
	}
	if _, err := settings.table("file"); err != nil {
		return err
	}
	if err := checkLabels(settings.Name, settings.Description); err != nil {
		return err
	}
	options := settings.options()
	return spec.CheckOptions(&options)
}

// checkLabels checks a connection's name and description.
func checkLabels(name, description string) error {
	const longestName, longestDescription = 200, 4000
	switch {
	case utf8.RuneCountInString(name) > longestName || name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl):
		return invalidRequest("name must be one line of at most %d characters, with no space at either end", longestName)
	case utf8.RuneCountInString(description) > longestDescription:
		return invalidRequest("description must have at most %d characters", longestDescription)
	}
	return nil
}

func (s Settings) mode() target.Mode {
	if s.Mode == "" && s.ConnectionID != "" {
		return target.Replace
	}
	return cmp.Or(target.Mode(strings.ToLower(s.Mode)), target.Append)
}

func (s Settings) table(fileName string) (schema.TableName, error) {
	stem := schema.Tidy((&input.File{Name: fileName}).Stem())
	return parseTable(cmp.Or(s.TargetSchema, schema.DefaultNamespace) + "." + cmp.Or(s.TargetTableName, stem, unnamed))
}

func parseTable(text string) (schema.TableName, error) {
	name, err := schema.ParseTableName(text)
	if err != nil {
		return name, report.Invalid.Errorf("bad_table_name", "%w", err).Try("name the table like monthly_sales or shop.orders")
	}
	return name, nil
}

func (s Settings) options() reading.Options {
	joined := func(a, b map[string]string) map[string]string {
		both := map[string]string{}
		maps.Copy(both, a)
		maps.Copy(both, b)
		return both
	}
	o := reading.Options(s.Options)
	o.Rename, o.Types = joined(o.Rename, s.ColumnMappings), joined(o.Types, s.ColumnTypes)
	o.Exclude, o.OnError = slices.Concat(o.Exclude, s.ExcludeColumns), cmp.Or(s.OnError, o.OnError)
	return o
}

func (s Settings) request(table schema.TableName, file *input.File) load.Request {
	return load.Request{File: file, Load: spec.Load{
		Options: s.options(), Table: table, Mode: s.mode(), Key: s.Key, Evolve: s.Evolve, Force: s.Force, Strict: s.Strict,
	}}
}

// destination is where settings send an upload.
type destination struct {
	table *target.Table
	// connection is nil where the table has none that is active.
	connection *state.Connection
	// refusal, unless nil, is why the upload may not go there.
	refusal error
}

func (s *Server) destinationOf(ctx context.Context, u *state.Upload, settings Settings) (d destination, err error) {
	name, err := settings.table(u.Name)
	if settings.ConnectionID != "" {
		if d.connection, err = s.connection(ctx, settings.ConnectionID); err != nil {
			return d, err
		}
		if settings.TargetTableName != "" && name.String() != d.connection.Table {
			return d, invalidRequest("the connection's table is %s, not %s", d.connection.Table, name).Try("leave out the table's name, or connectionId")
		}
		name, err = parseTable(d.connection.Table)
		if d.refusal = checkActive(d.connection); d.refusal == nil && settings.mode() == target.Replace {
			d.refusal = checkFormat(d.connection, u)
		}
	}
	if err != nil {
		return d, err
	}
	if d.table, err = s.outline(ctx, name); err != nil {
		return d, err
	}
	if d.refusal == nil && settings.mode() != target.Create {
		d.refusal = d.table.CheckUncaptured()
	}
	if d.refusal == nil && d.table.Exists() && settings.mode() == target.Create {
		taken, err := s.tableNames(ctx)
		if err != nil {
			return d, err
		}
		p := s.explain(report.Conflict.Errorf("table_exists", "table %s already exists", name).Try("choose another name, or the mode append or replace"))
		p.Suggestion, d.refusal = taken.free(name), p
	}
	if d.refusal == nil && (settings.mode() == target.Merge) != (len(settings.Key) > 0) {
		d.refusal = report.Invalid.Errorf("invalid_option", "the mode merge and a key go together").Try("give both, with the columns that identify a row as key, or neither")
	}
	if d.connection == nil && d.table.Exists() {
		d.connection, err = s.State.ConnectionOf(ctx, name.String())
	}
	return d, err
}

// tableNames is the set of the tables' full names.
type tableNames map[string]bool

func (s *Server) tableNames(ctx context.Context) (tableNames, error) {
	names, err := s.Loader.Target.Tables(ctx)
	taken := tableNames{}
	for _, name := range names {
		taken[name.String()] = true
	}
	return taken, err
}

// suggest names a new table after a file.
func (taken tableNames) suggest(u *state.Upload, settings Settings) string {
	settings.TargetTableName = ""
	name, err := settings.table(u.Name)
	if err != nil {
		name = schema.TableName{Namespace: cmp.Or(strings.ToLower(settings.TargetSchema), schema.DefaultNamespace), Name: unnamed}
	}
	return taken.free(name)
}

func (taken tableNames) free(wanted schema.TableName) string {
	name := wanted
	for n := 2; taken[name.String()]; n++ {
		name.Name = fmt.Sprintf("%s_%d", wanted.Name, n)
	}
	return name.Name
}

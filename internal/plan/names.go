package plan

import (
	"maps"
	"slices"
	"strings"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
)

// namedField is a field with the options that name it applied.
type namedField struct {
	Field
	// original is the name before any renaming, by which a table remembers options.
	original, name string
	excluded       bool
	asked          *schema.Asked
}

func fold(name string) string { return strings.ToLower(name) }

// columnIndex finds stored columns in constant time, which a table of 10,000 needs.
type columnIndex map[string]*schema.Field

func indexOf(columns schema.Schema) columnIndex {
	index := make(columnIndex, len(columns))
	for i := range columns {
		index[fold(columns[i].Name)] = &columns[i]
	}
	return index
}

func (c columnIndex) find(name string) *schema.Field { return c[fold(name)] }

func nameFields(survey Survey, r Request) ([]namedField, error) {
	fields := make([]namedField, len(survey.Fields))
	names := make([]string, len(fields))
	for i, f := range survey.Fields {
		if names[i] = schema.Tidy(f.Header); r.Options.KeepNames && strings.TrimSpace(f.Header) != "" {
			names[i] = f.Header
		}
	}
	for i, name := range schema.Unique(names) {
		fields[i] = namedField{Field: survey.Fields[i], original: name, name: name}
		if renamed, ok := r.Memory.Options.Rename[name]; ok {
			fields[i].name = renamed
		}
		fields[i].excluded = slices.Contains(r.Memory.Options.Exclude, name)
	}
	var refusal error
	apply := func(option setting.Name, spelling string, set func(*namedField)) {
		if f := find(fields, spelling); f != nil {
			set(f)
		} else if refusal == nil && !survey.MoreFields {
			refusal = report.Data.Errorf("unknown_column", "%s names %s, and the file has no such column",
				option, report.Quote(spelling)).
				Try("use one of: %s", listNames(fields))
		}
	}
	// Renames are found before any is made, so that two columns can swap names.
	renames := map[*namedField]string{}
	for _, old := range slices.Sorted(maps.Keys(r.Options.Rename)) {
		if strings.TrimSpace(r.Options.Rename[old]) == "" {
			return nil, report.Invalid.Errorf("invalid_option", "%s gives %s no new name",
				setting.Rename, report.Quote(old)).Try("write it as %s", setting.Rename.Like(setting.For("OLD", "NEW")))
		}
		apply(setting.Rename, old, func(f *namedField) { renames[f] = strings.TrimSpace(r.Options.Rename[old]) })
	}
	for f, name := range renames {
		f.name, f.excluded = name, false
	}
	for _, spelling := range r.Options.Exclude {
		apply(setting.Exclude, spelling, func(f *namedField) { f.excluded = true })
	}
	for _, spelling := range slices.Sorted(maps.Keys(r.Options.Types)) {
		asked, err := schema.ParseAsked(r.Options.Types[spelling])
		if err != nil {
			return nil, report.Invalid.Errorf("invalid_option", "%s: %w", setting.Type, err)
		}
		apply(setting.Type, spelling, func(f *namedField) {
			if f.asked != nil && f.asked.String() != asked.String() {
				refusal = report.Invalid.Errorf("invalid_option", "%s asks for both %s and %s",
					setting.Type, f.asked, asked).At(f.name, 0).Try("give one type")
			}
			f.asked = &asked
		})
	}
	return fields, refusal
}

// find takes a column's name, its header as typed, its new name, or a spelling that tidies to one of those.
func find(fields []namedField, spelling string) *namedField {
	tidy := schema.Tidy(spelling)
	for _, matches := range []func(f namedField) bool{
		func(f namedField) bool { return f.original == spelling },
		func(f namedField) bool { return strings.TrimSpace(f.Header) == strings.TrimSpace(spelling) },
		func(f namedField) bool { return strings.EqualFold(f.name, spelling) },
		func(f namedField) bool { return tidy != "" && schema.Tidy(f.original) == tidy },
	} {
		if i := slices.IndexFunc(fields, matches); i >= 0 {
			return &fields[i]
		}
	}
	return nil
}

func listNames(fields []namedField) string {
	const most = 30
	var names []string
	for _, f := range fields[:min(len(fields), most)] {
		names = append(names, f.original)
	}
	if len(fields) > most {
		names = append(names, "…")
	}
	return strings.Join(names, ", ")
}

func checkNames(fields []namedField, survey Survey, r Request) error {
	if len(fields) == 0 && !survey.MoreFields && r.Stored == nil {
		if survey.WhyEmpty != nil {
			return survey.WhyEmpty
		}
		return report.Data.Errorf("no_columns", "there are no columns to load").
			Try("check that the file holds a table, and that %s leaves a column", setting.Exclude)
	}
	owners := make(map[string]string, len(fields))
	for _, f := range fields {
		if other, taken := owners[fold(f.name)]; taken {
			return report.Data.Errorf("duplicate_column", "columns %s and %s would both be named %s", other, f.original, f.name).
				Try("give one of them another name with %s", setting.Rename)
		}
		owners[fold(f.name)] = f.original
	}
	return nil
}

// Matches counts the stored columns that the surveyed fields would fill, less the fields left over.
func Matches(survey Survey, r Request) int {
	survey.MoreFields = true
	fields, _ := nameFields(survey, r) // a wrong option is Make's to report
	stored, score := indexOf(r.Stored), 0
	for _, f := range fields {
		if stored.find(f.name) != nil {
			score++
		} else if !f.excluded && !f.Optional {
			score--
		}
	}
	return score
}

package config

import (
	"reflect"
	"strings"
	"testing"

	"lading/internal/reading"
	"lading/internal/recipe"
	"lading/internal/setting"
	"lading/internal/spec"
	"lading/internal/target"
)

func TestAnOfferedKeyDoesWhatItsFlagWould(t *testing.T) {
	t.Parallel()
	with := func(o reading.Options) spec.Load { return spec.Load{Recipe: recipe.Recipe{Options: o}} }
	for use, want := range map[setting.Use]spec.Load{
		setting.Evolve.On():                          {Evolve: true},
		setting.Mode.To(target.Replace):              {Mode: target.Replace},
		setting.SkipRows.To(2):                       with(reading.Options{SkipRows: new(2)}),
		setting.KeepTotals.On():                      with(reading.Options{KeepTotals: true}),
		setting.DecimalSeparator.To(","):             with(reading.Options{DecimalSeparator: ","}),
		setting.Sheet.To("2024"):                     with(reading.Options{Sheet: "2024"}),
		setting.SourceColumns.To("file,line"):        {Recipe: recipe.Recipe{SourceColumns: []string{"file", "line"}}},
		setting.PathColumns.To("s_{month}.csv"):      {Recipe: recipe.Recipe{PathColumns: "s_{month}.csv"}},
		setting.Explode.To("items"):                  {Recipe: recipe.Recipe{Explode: []string{"items"}}},
		setting.Select.To("SELECT 'a: b' FROM file"): {Recipe: recipe.Recipe{Select: "SELECT 'a: b' FROM file"}},
		setting.Null.To("null"):                      with(reading.Options{Nulls: []string{"null"}}),
		setting.Null.To(""):                          with(reading.Options{Nulls: []string{""}}),
		setting.Type.To(setting.For("a: b", "decimal(9,2)")): with(reading.Options{
			Types: map[string]string{"a: b": "decimal(9,2)"},
		}),
	} {
		spelled, has := Voice{}.Setting(use)
		keys := spelled
		if option, nested := strings.CutPrefix(spelled, "options."); nested {
			keys = "options: {" + option + "}"
		}
		file, err := Parse([]byte("watch: [{from: drop, " + keys + "}]"))
		if err != nil || !has {
			t.Errorf("%s is spelled %s, which gives %v", use, spelled, err)
			continue
		}
		if err := want.Check(); err != nil || !reflect.DeepEqual(file.Watch[0].Load, want) {
			t.Errorf("%s is spelled %s, which gives %+v", use, spelled, file.Watch[0].Load)
		}
	}
}

func TestAnEmptyKeyTakesBackWhatTheTableRemembers(t *testing.T) {
	t.Parallel()
	file, err := Parse([]byte("watch: [{from: drop, source_columns: [], path_columns: '', explode: '', select: }]"))
	want := []setting.Name{setting.SourceColumns, setting.PathColumns, setting.Explode}
	if err != nil || !reflect.DeepEqual(file.Watch[0].Load, spec.Load{Mode: target.Append, Cleared: want}) {
		t.Errorf("the watch is %+v, and the error %v", file, err)
	}
}

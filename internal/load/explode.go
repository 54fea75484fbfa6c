package load

import (
	"slices"
	"strings"

	"lading/internal/plan"
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/setting"
	"lading/internal/source"
	"lading/internal/target"
)

// checkExplode refuses to explode a format that has no arrays, or none that Lading explodes.
func checkExplode(paths []string, format string) error {
	if len(paths) == 0 || format == reading.JSON || format == reading.JSONLines {
		return nil
	}
	return report.Invalid.Errorf("invalid_option",
		"%s applies to JSON, and this is a %s file", setting.Explode, format).
		Try("leave it out, or give it as empty if the table remembers it; to make rows of a list, use unnest in %s",
			setting.Select)
}

// reshaping returns the steps that made a pass's rows of the file's.
func (j *job) reshaping(counts source.Counts) []target.Step {
	if j.ask.Result || len(j.ask.Recipe.Explode) == 0 {
		return slices.Clone(j.steps)
	}
	return []target.Step{{Name: target.StepExplode, RowsBefore: j.layout.Records, RowsAfter: counts.Read}}
}

// offerExplode tells whoever starts a table of the first column that holds arrays of objects.
func (j *job) offerExplode(p *plan.Plan) []report.Note {
	if len(j.ask.Stored) > 0 || j.ask.Recipe.Select != "" || len(j.ask.Recipe.Explode) > 0 {
		return nil
	}
	for _, c := range p.Columns {
		if slices.Contains(j.layout.ObjectLists, c.Key) {
			explode := setting.Explode.Pass(strings.TrimPrefix(c.Key, "$."))
			return []report.Note{report.Infof("array_of_objects",
				"Column %s holds arrays of objects. To make a row of each object, %s", c.Name, explode).At(c.Name, 0)}
		}
	}
	return nil
}

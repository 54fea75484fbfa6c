package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"lading/internal/plan"
	"lading/internal/render"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/source"
	"lading/internal/target"
)

// keyColumns returns the names of a merge's key, which the user may spell as the header does.
func (j *job) keyColumns(p *plan.Plan) (names []string, err error) {
	columns := p.Schema()
	for _, spelling := range j.Key {
		i, err := findColumn(columns, setting.Key, spelling)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(names, columns[i].Name) {
			names = append(names, columns[i].Name)
		}
	}
	return names, nil
}

// findColumn takes a column's name, or its header in any spelling.
func findColumn(columns schema.Schema, namedBy setting.Name, spelling string) (int, error) {
	i, tidy := columns.Index(strings.TrimSpace(spelling)), schema.Tidy(spelling)
	if i < 0 && tidy != "" {
		i = slices.IndexFunc(columns, func(f schema.Field) bool { return f.Name == tidy || schema.Tidy(f.SourceName) == tidy })
	}
	if i < 0 {
		return 0, report.Data.Errorf("unknown_column", "%s names %s, and there is no such column", namedBy,
			report.Quote(spelling)).
			Try("use one of: %s", strings.Join(columns.Names(), ", "))
	}
	return i, nil
}

// explainKeys reads the file once more to turn the positions of faulty keys into lines.
func (j *job) explainKeys(ctx context.Context, p *plan.Plan, names []string, fault *target.KeyError) error {
	finder := &keyFinder{wanted: fault.Rows, columns: p.Schema(), key: names}
	pass := j.newPass(p, finder)
	pass.Final = true
	if _, err := j.source.Read(ctx, pass); !errors.Is(err, errKeysFound) {
		return errors.Join(fault, err)
	}
	key, lines := strings.Join(finder.key, ", "), strings.Join(finder.lines, ", ")
	if fault.Null {
		return report.Data.Errorf("null_key", "the key (%s) is null in %s, starting with line %s", key, report.Count(fault.Count, "row"), lines).
			At("", finder.firstLine).Try("fill in the key, or choose other columns with %s", setting.Key)
	}
	others := ""
	if fault.Count > 1 {
		others = fmt.Sprintf("; %d keys repeat in all", fault.Count)
	}
	return report.Data.Errorf("repeated_key", "the key (%s) is %s on each of lines %s%s", key, report.Quote(finder.value), lines, others).
		At("", finder.firstLine).Try("keep one row for each key, or add columns to %s", setting.Key)
}

var errKeysFound = errors.New("the keys were found")

// keyFinder is a sink that notes the lines of the wanted rows, and the key of the first.
type keyFinder struct {
	wanted  []int64
	columns schema.Schema
	key     []string

	passed, firstLine int64
	lines             []string
	value             string
}

func (f *keyFinder) Reject(report.Reject) error { return nil }

func (f *keyFinder) NewLane() source.Lane { return &inOrder{deliver: f.deliver} }

func (f *keyFinder) deliver(rows arrow.RecordBatch, base int64, lines []int64) error {
	for ; len(f.wanted) > 0 && f.wanted[0] < f.passed+rows.NumRows(); f.wanted = f.wanted[1:] {
		row := int(f.wanted[0] - f.passed)
		if f.lines = append(f.lines, fmt.Sprint(base+lines[row])); len(f.lines) > 1 {
			continue
		}
		var values []string
		for _, name := range f.key {
			i := f.columns.Index(name)
			values = append(values, string(render.AppendText(nil, f.columns[i].Type, rows.Column(i), row)))
		}
		f.value, f.firstLine = strings.Join(values, ", "), base+lines[row]
	}
	if f.passed += rows.NumRows(); len(f.wanted) == 0 {
		return errKeysFound
	}
	return nil
}

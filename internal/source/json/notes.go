package json

import (
	"fmt"
	"slices"
	"strings"

	"lading/internal/report"
	"lading/internal/setting"
)

func (o *outline) ambiguity(tops []*spot) error {
	var names nameList
	for _, top := range tops {
		names.add(top.name)
	}
	names.count += o.unlisted
	return report.Data.Errorf("ambiguous_records", "the file is one object with %d arrays of objects: %s",
		names.count, names.String()).
		Try("to load one of them, %s; to read the object as one row, %s", offers(tops), setting.RecordPath.Pass("$"))
}

func (o *outline) tooLongForOneRow(lists []*spot) error {
	return report.Data.Errorf("limit_exceeded",
		"the file is one object, and holds a list that is longer than the limit of %s for one value: %s",
		report.Size(o.file.Limits.FieldBytes), listed(lists)).
		Try("to load a list's records, %s; or raise %s", offers(lists), setting.MaxFieldBytes)
}

// notes says where the records were found, and what else they might have been.
func (o *outline) notes(chosen *spot) (notes []report.Note) {
	others := o.offered(chosen)
	if chosen != o.root {
		notes = append(notes, unwrapped(chosen, o.root))
	}
	switch {
	case chosen == o.root && !chosen.isArray:
		notes = append(notes, o.oneRow(others))
	case len(others) > 0:
		notes = append(notes, report.Warnf("other_records",
			"The file has other lists, which were not read as rows: %s. To load one, %s",
			listed(others), offers(others)))
	}
	if o.missesTableOfMembers(chosen) {
		notes = append(notes, tableOfMembers(o.unlike))
	}
	return notes
}

// missesTableOfMembers reports whether the choice gives at most one row, while the data seems to be in o.unlike.
func (o *outline) missesTableOfMembers(chosen *spot) bool {
	isOneRow := chosen.count < 2 && !chosen.isNamedTable() || chosen == o.root && !chosen.isArray
	s := o.unlike
	if s == nil || !isOneRow || o.root.identified || s.isAside() {
		return false
	}
	return 2*s.bytes > o.root.bytes || !o.root.facts && !s.isIdentified()
}

func unwrapped(chosen, root *spot) report.Note {
	text := report.Textf("The records were read from %s", chosen.path().text)
	if chosen.isNamedTable() {
		text = text.Add(report.Textf(", under the names in %s", chosen.header.path().text))
	}
	if chosen.rowLabels != nil {
		text = text.Add(report.Textf(" and beside the labels in %s", chosen.rowLabels.path().text))
	}
	if rest := leftOut(chosen); rest.count > 0 {
		text = text.Add(report.Textf(", which leaves out %s", rest.String()))
	}
	if root.isArray {
		return report.Infof("unwrapped", "%s.", text)
	}
	return report.Infof("unwrapped", "%s. To read the whole object as one row, %s", text, setting.RecordPath.Pass("$"))
}

// leftOut lists what stands beside the way down to a list.
func leftOut(chosen *spot) (rest nameList) {
	var way []*spot
	for s := chosen; s.parent != nil; s = s.parent {
		way = append(way, s)
	}
	for _, s := range slices.Backward(way) {
		if s.index > 0 {
			rest.add(s.parent.path().text + "[0]")
		}
		used := []string{s.name}
		for _, beside := range []*spot{chosen.header, chosen.rowLabels} {
			if beside != nil && beside.parent == s.parent && chosen.objects == 0 {
				used = append(used, beside.name)
			}
		}
		total := rest.count + max(s.parent.members.count-len(used), 0)
		for _, name := range s.parent.members.names {
			if !slices.Contains(used, name) {
				rest.add(name)
			}
		}
		rest.count = max(rest.count, total)
	}
	return rest
}

// oneRow is the note on a lone object. It warns unless each list in it is a record's
// one item, or a small one about the data.
func (o *outline) oneRow(lists []*spot) report.Note {
	if len(lists) == 0 {
		return report.Infof("lone_object", "The file is one object and no member of it is an array of objects, "+
			"so it was read as one row. To select records inside it, %s", setting.RecordPath.Like("").Pass())
	}
	note := report.Infof("lone_object", "The file is one object, and was read as one row. It holds %s. "+
		"To load a list's records as rows, %s", listed(lists), offers(lists))
	for _, s := range lists {
		isPart := s.count < 2 && s.isIdentified() || s.isAside() && 3*s.bytes < o.root.bytes
		if !isPart || s.isNamedTable() {
			note.Level = report.Warning
		}
	}
	return note
}

func tableOfMembers(s *spot) report.Note {
	if s.model.isArray || s.model.hasNumberedKeys() && !s.hasNumberedKeys() {
		return report.Warnf("table_by_columns", "%s seems to hold a table column by column (%d columns of %s), "+
			`and those were not made into rows. Export it as records, as pandas does with orient="records".`,
			s.path().text, s.alike, report.Count(s.model.count, "value"))
	}
	return report.Warnf("keyed_records", "%s holds %d objects of one shape, each under a key of its own, "+
		"and those were not made into rows. To load them without their keys, %s",
		s.path().text, s.count, setting.RecordPath.Pass(s.path().with(step{kind: every}).text))
}

// recordPath is the path under which a list's records are rows.
func (s *spot) recordPath() string {
	if s.paged && s.objects == 0 && s.header == nil {
		return s.path().text + "[*][*]"
	}
	return s.path().text
}

func listed(lists []*spot) string {
	var shown []string
	for _, s := range lists[:min(len(lists), mostShown)] {
		unit := "record"
		if s.holdsColumns() {
			unit = "column"
		}
		shown = append(shown, fmt.Sprintf("%s (%s)", s.path().text, report.Count(s.count, unit)))
	}
	if rest := len(lists) - len(shown); rest > 0 {
		shown = append(shown, "and "+report.Count(rest, "other"))
	}
	return strings.Join(shown, ", ")
}

func offers(lists []*spot) report.Text {
	const most = 5
	texts := []report.Text{report.Textf("%s", setting.RecordPath.Pass(lists[0].recordPath()))}
	for _, s := range lists[1:min(len(lists), most)] {
		texts = append(texts, report.Textf("%s", setting.RecordPath.To(s.recordPath())))
	}
	return report.Join(texts, " or ")
}

// mostShown is how many names or paths a message lists.
const mostShown = 30

// nameList counts members' names, and keeps as many as a message can show.
type nameList struct {
	names []string
	count int
}

func (l *nameList) add(name string) {
	if l.count++; l.count <= mostShown {
		l.names = append(l.names, name)
	}
}

func (l *nameList) String() string {
	shown := make([]string, len(l.names))
	for i, name := range l.names {
		shown[i] = report.Quote(name)
	}
	if rest := l.count - len(shown); rest > 0 {
		shown = append(shown, "and "+report.Count(rest, "other"))
	}
	return strings.Join(shown, ", ")
}

package recipe

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
)

// The SourceColumns. Each adds the column of its name with an underscore in front.
const (
	SourceFile     = "file"
	SourceSheet    = "sheet"
	SourceLine     = "line"
	SourceLoadedAt = "loaded_at"
)

// hiveNull is the value of a folder whose rows have a null in its column.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// CheckOrigin puts SourceColumns and PathColumns in their usual spelling, and refuses what no file could satisfy.
func (r *Recipe) CheckOrigin() error {
	known := []string{SourceFile, SourceSheet, SourceLine, SourceLoadedAt}
	var columns []string
	for _, spelling := range r.SourceColumns {
		switch name := schema.Tidy(spelling); {
		case !slices.Contains(known, name):
			return report.Usage.Errorf("invalid_option", "%s has %s, which is no source column", setting.SourceColumns,
				report.Quote(spelling)).Try("choose among %s", strings.Join(known, ", "))
		case !slices.Contains(columns, name):
			columns = append(columns, name)
		}
	}
	if r.SourceColumns = columns; strings.EqualFold(r.PathColumns, Hive) {
		r.PathColumns = Hive
	}
	if r.PathColumns == "" || r.PathColumns == Hive {
		return nil
	}
	_, err := compilePath(r.PathColumns, false)
	return err
}

// PathValue is what a file's path gives a column. An empty Text is a null.
type PathValue struct{ Name, Text string }

// PathValues are the path columns of one file, in their order.
type PathValues []PathValue

// Map returns the texts by their columns' tidied names, or nil.
func (values PathValues) Map() (texts map[string]string) {
	for _, value := range values {
		if texts == nil {
			texts = map[string]string{}
		}
		texts[schema.Tidy(value.Name)] = value.Text
	}
	return texts
}

func (values PathValues) String() string {
	pairs := make([]string, len(values))
	for i, value := range values {
		pairs[i] = value.Name + "=" + value.Text
	}
	return strings.Join(pairs, ", ")
}

// ReadPath returns what PathColumns takes from the first of a file's paths that it matches. They are
// spelled with slashes. The notes tell of a path that it matches in more than one way.
func (r Recipe) ReadPath(paths []string) (PathValues, []report.Note, error) {
	switch {
	case r.PathColumns == "":
		return nil, nil, nil
	case len(paths) == 0:
		return nil, nil, report.Invalid.Errorf("no_path", "%s reads a file's path, and this input has none",
			setting.PathColumns.Is(r.PathColumns)).Try("save it as a file, and load that")
	case r.PathColumns == Hive:
		values, err := readHive(paths[len(paths)-1])
		return values, nil, err
	}
	long, err := compilePath(r.PathColumns, false)
	if err != nil {
		return nil, nil, err
	}
	short, _ := compilePath(r.PathColumns, true) // the same pattern
	for _, path := range paths {
		switch values, other := long.match(path), short.match(path); {
		case values == nil:
		case slices.Equal(values, other):
			return values, nil, nil
		default:
			return values, []report.Note{report.Warnf("path_ambiguous", "The path was read as %s, "+
				"and could also be %s. To settle that, say in %s what a value looks like, as in {%s:[a-z]+}.",
				values, other, setting.PathColumns, values[0].Name)}, nil
		}
	}
	return nil, nil, report.Data.Errorf("path_mismatch", "its path does not end as %s says",
		setting.PathColumns.Is(r.PathColumns)).
		Try("rename the file, or give %s a pattern that fits it", setting.PathColumns)
}

func readHive(path string) (values PathValues, _ error) {
	for _, value := range HiveFolders(path) {
		sameKey := func(other PathValue) bool { return schema.Tidy(other.Name) == schema.Tidy(value.Name) }
		switch i := slices.IndexFunc(values, sameKey); {
		case i < 0:
			values = append(values, value)
		case values[i].Text != value.Text:
			return nil, report.Data.Errorf("path_mismatch", "its folders give both %s", PathValues{values[i], value}).
				Try("rename one of them, or give %s a pattern", setting.PathColumns)
		}
	}
	if values == nil {
		return nil, report.Data.Errorf("path_mismatch", "%s takes folders named key=value, and its path has none",
			setting.PathColumns.Is(Hive)).
			Try("move the file into such a folder, or give %s a pattern", setting.PathColumns)
	}
	return values, nil
}

// HiveFolders returns what the folders of a path that are named key=value say, outermost first.
func HiveFolders(path string) (values PathValues) {
	folders := strings.Split(path, "/")
	for _, folder := range folders[:len(folders)-1] {
		if key, text, found := strings.Cut(folder, "="); found && schema.Tidy(key) != "" {
			if text == hiveNull {
				text = ""
			}
			values = append(values, PathValue{unescape(key), unescape(text)})
		}
	}
	return values
}

// unescape leaves alone a text whose percent signs are not all escapes, as that of 100% is not.
func unescape(text string) string {
	plain, _ := url.PathUnescape(text)
	if plain != strings.ToValidUTF8(plain, "") {
		return text
	}
	return cmp.Or(plain, text)
}

// pathPattern has a group for each name.
type pathPattern struct {
	*regexp.Regexp
	names []string
}

// compilePath reads a pattern. Where a path can be split in several ways, an earlier value is the longer unless short.
func compilePath(pattern string, short bool) (p pathPattern, err error) {
	refuse := func(format string, args ...any) error {
		return report.Usage.Errorf("invalid_option", "%s %s", setting.PathColumns, report.Textf(format, args...)).
			Try("write a pattern such as sales_{region}_{month}.csv, or %s", Hive)
	}
	rest, value := strings.TrimPrefix(pattern, "./"), "[^/]+"
	if short {
		value += "?"
	}
	var text strings.Builder
	if first := string([]rune(rest + " ")[0]); first == "{" || schema.Tidy(first) != "" {
		text.WriteString("(?:^|/)") // so that sales does not match presales
	}
	wildcards := strings.NewReplacer(`\*\*/`, "(?:.*/)?", `\*`, "[^/]*", `\?`, "[^/]")
	for {
		literal, after, opens := strings.Cut(rest, "{")
		end := closingBrace(after)
		if strings.Contains(literal, "}") || opens && end < 0 {
			return p, refuse("has a brace without its partner")
		}
		if text.WriteString(wildcards.Replace(regexp.QuoteMeta(literal))); !opens {
			break
		}
		name, form, _ := strings.Cut(after[:end], ":")
		switch name = strings.TrimSpace(name); {
		case schema.Tidy(name) == "":
			return p, refuse("has braces with no column's name in them")
		case slices.ContainsFunc(p.names, func(other string) bool { return schema.Tidy(other) == schema.Tidy(name) }):
			return p, refuse("names %s twice", name)
		}
		if _, err := regexp.Compile(form); err != nil {
			return p, refuse("gives %s a form that is no regular expression: %v", name, err)
		}
		p.names, rest = append(p.names, name), after[end+1:]
		text.WriteString("(?P<" + groupName(len(p.names)-1) + ">" + cmp.Or(form, value) + ")")
	}
	if len(p.names) == 0 {
		return p, refuse("names no column in braces")
	}
	if p.Regexp, err = regexp.Compile("(?s)" + text.String() + "$"); err != nil {
		return p, refuse("is no pattern: %v", err)
	}
	return p, nil
}

func groupName(i int) string { return "column" + strconv.Itoa(i) }

// closingBrace finds the brace that closes one before the text, or returns -1.
func closingBrace(text string) int {
	open := 1
	for i, r := range text {
		switch r {
		case '{':
			open++
		case '}':
			open--
		}
		if open == 0 {
			return i
		}
	}
	return -1
}

func (p pathPattern) match(path string) (values PathValues) {
	groups := p.FindStringSubmatch(path)
	for i := 0; groups != nil && i < len(p.names); i++ {
		values = append(values, PathValue{p.names[i], groups[p.SubexpIndex(groupName(i))]})
	}
	return values
}

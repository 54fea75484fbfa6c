package snowtest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const mostFiles = 1000

func (s *session) createStage(statement string) error {
	found := match(`CREATE TEMPORARY STAGE (\w+)(?: URL = (`+literal+`) STORAGE_INTEGRATION = (\w+))?`, statement)
	if found == nil {
		return unknown(statement)
	}
	if found[2] == "" {
		s.stages[found[1]] = filepath.Join(s.server.folder, found[1]) + "/"
		return nil
	}
	for bucket, folder := range s.server.Buckets {
		if path, inside := strings.CutPrefix(unquote(found[2]), bucket); inside && found[3] == Integration {
			s.stages[found[1]] = folder + path
			return nil
		}
	}
	return refusal{"003127", fmt.Sprintf("Location %s is not allowed by integration %s.", found[2], found[3])}
}

// put has the driver copy the files itself, as it would to a cloud's store.
func (s *session) put(statement string) (object, error) {
	found := match(`PUT (`+literal+`) @(\w+) AUTO_COMPRESS = FALSE`, statement)
	if found == nil || s.stages[found[2]] == "" {
		return nil, unknown(statement)
	}
	return object{
		"command": "UPLOAD", "src_locations": []string{strings.TrimPrefix(unquote(found[1]), "file://")}, "parallel": 4,
		"sourceCompression": "auto_detect", "stageInfo": object{"locationType": "LOCAL_FS", "location": s.stages[found[2]]},
	}, nil
}

// copyOptions reads a COPY's options. Each has its default first, and then the other value that is understood.
func copyOptions(text string) (map[string]string, error) {
	known := map[string][]string{
		"TYPE": {"CSV", "PARQUET"}, "COMPRESSION": {"AUTO"}, "BINARY_AS_TEXT": {"TRUE", "FALSE"}, "USE_LOGICAL_TYPE": {"FALSE", "TRUE"},
		"USE_VECTORIZED_SCANNER": {"FALSE", "TRUE"}, "TRIM_SPACE": {"FALSE"}, "REPLACE_INVALID_CHARACTERS": {"FALSE"}, "NULL_IF": {`\N`, "()"},
		"MATCH_BY_COLUMN_NAME": {"NONE", "CASE_INSENSITIVE"}, "ON_ERROR": {"ABORT_STATEMENT"}, "PURGE": {"FALSE", "TRUE"},
	}
	options := map[string]string{}
	for name, values := range known {
		options[name] = values[0]
	}
	for option := range slices.Chunk(strings.Fields(text), 3) {
		if len(option) < 3 || option[1] != "=" || !slices.Contains(known[option[0]], option[2]) {
			return nil, unknown(strings.Join(option, " "))
		}
		options[option[0]] = option[2]
	}
	if options["TYPE"] != "PARQUET" || options["MATCH_BY_COLUMN_NAME"] == "NONE" {
		return nil, unknown("a COPY that does not match Parquet columns by name")
	}
	if options["USE_VECTORIZED_SCANNER"] != "TRUE" {
		return nil, unknown("the older scanner")
	}
	return options, nil
}

func (s *session) copy(statement string) error {
	found := match(`COPY INTO (\w+) FROM @(\w+)(?: FILES = \((.*?)\))? FILE_FORMAT = \((.*)\)(.*)`, statement)
	if found == nil || s.stages[found[2]] == "" {
		return unknown(statement)
	}
	options, err := copyOptions(found[4] + found[5])
	if err != nil {
		return err
	}
	var names, paths, quoted []string
	for _, name := range regexp.MustCompile(literal).FindAllString(found[3], -1) {
		names = append(names, unquote(name))
	}
	if len(names) > mostFiles {
		return refusal{"001795", "SQL compilation error: maximum number of expressions in a list exceeded"}
	}
	if names == nil {
		staged, err := os.ReadDir(s.stages[found[2]])
		if err != nil {
			return err
		}
		for _, file := range staged {
			names = append(names, file.Name())
		}
	}
	for _, name := range names {
		path := s.stages[found[2]] + name // no slash is added
		paths, quoted = append(paths, path), append(quoted, duckText(path))
	}
	files := "read_parquet([" + strings.Join(quoted, ", ") + "], hive_partitioning = false)"
	given, err := s.duck("DESCRIBE SELECT * FROM " + files)
	if err != nil {
		return err
	}
	wanted, err := s.duck("DESCRIBE " + found[1])
	if err != nil {
		return err
	}
	values := make([]string, len(wanted))
	for i, column := range wanted {
		values[i] = "NULL" // and no word of it
		if j := slices.IndexFunc(given, func(g []*string) bool { return strings.EqualFold(*g[0], *column[0]) }); j >= 0 {
			if values[i], err = s.scanned(duckName(*given[j][0]), *given[j][1], options); err != nil {
				return err
			}
		}
	}
	if s.server.ShortCopy {
		files += " OFFSET 1"
	}
	_, err = s.duck(fmt.Sprintf("INSERT INTO %s SELECT %s FROM %s", found[1], strings.Join(values, ", "), files))
	for _, path := range paths {
		if err == nil && options["PURGE"] == "TRUE" {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

// scanned returns a Parquet column as the vectorized scanner reads it, where the manual says how.
func (s *session) scanned(column, duckType string, options map[string]string) (string, error) {
	switch {
	case duckType == "UUID" || duckType == "JSON" || strings.ContainsAny(duckType, "[") || strings.HasPrefix(duckType, "STRUCT"):
		return "", unknown("how COPY reads a " + duckType)
	case duckType == "TIMESTAMP WITH TIME ZONE":
		return fmt.Sprintf("timezone(%s, timezone('UTC', %s))", duckText(s.zone), column), nil
	case duckType == "VARCHAR" && options["NULL_IF"] != "()":
		return fmt.Sprintf("nullif(%s, %s)", column, duckText(options["NULL_IF"])), nil
	}
	return column, nil
}

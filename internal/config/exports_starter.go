package config

import (
	"bytes"
	"cmp"
	"fmt"

	"go.yaml.in/yaml/v3"

	"lading/internal/dburl"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/source/database"
)

const (
	starterHead = "# Try it with %s, and then %s.\n"
	starterFoot = `
# An export may also have:
#   mode: incremental                  # with cursor_column: updated_at
#   query: SELECT ...                  # in place of table
#   columns: {balance: "decimal(20,4)"}
#   destination: {type: s3, bucket: NAME, prefix: FOLDER}    # left out: under the home folder
# Without a load section, the tables go to the home warehouse.
`
)

// Starter returns a config file with a full export of each table.
func Starter(engine dburl.Engine, urlEnv string, tables []database.Table) ([]byte, error) {
	type export struct{ Name, Table, Mode string }
	file := struct {
		Source  map[string]string
		Exports []export
	}{Source: map[string]string{"type": string(engine), "url_env": urlEnv}}
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = cmp.Or(schema.Tidy(table.Bare), "table")
	}
	for i, name := range schema.Unique(names) {
		file.Exports = append(file.Exports, export{name, tables[i].Name, "full"})
	}
	text := bytes.NewBufferString(
		fmt.Sprintf(starterHead, report.Run("check", "-c", "FILE"), report.Run("sync", "-c", "FILE")))
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	if err := cmp.Or(encoder.Encode(file), encoder.Close()); err != nil {
		return nil, err
	}
	text.WriteString(starterFoot)
	_, err := Parse(text.Bytes())
	return text.Bytes(), err
}

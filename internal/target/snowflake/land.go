package snowflake

import (
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"lading/internal/target/remote"
)

// filesPerCopy is the most names that FILES takes.
const filesPerCopy = 1000

// copyOptions states every option of the format, so that no default decides what a value becomes.
// The vectorized scanner reads times by their logical type, whether or not they also have a converted one.
const copyOptions = "FILE_FORMAT = (TYPE = PARQUET COMPRESSION = AUTO BINARY_AS_TEXT = FALSE USE_LOGICAL_TYPE = TRUE " +
	"USE_VECTORIZED_SCANNER = TRUE TRIM_SPACE = FALSE REPLACE_INVALID_CHARACTERS = FALSE NULL_IF = ()) " +
	"MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE ON_ERROR = ABORT_STATEMENT"

// Land implements remote.Session. The table and the stages are temporary, in
// the session's own schema, so nothing outlives a process that is killed. The
// gate, not the results of COPY, shows that all rows came.
func (s *session) Land(ctx context.Context, shipment remote.Shipment) (string, error) {
	s.landing = "LADING_LANDING_" + shipment.ID
	columns := make([]string, len(shipment.Columns))
	for i, column := range shipment.Columns {
		columns[i] = s.Identifier(column.Name) + " " + declared(shippedType(column.Type))
	}
	statements := []string{fmt.Sprintf("CREATE TEMPORARY TABLE %s (%s)", s.landing, strings.Join(columns, ", "))}

	stage := "LADING_STAGE_" + shipment.ID
	if len(shipment.Files) > 0 {
		// The driver expands wildcards, in the folder's own name too.
		folder := strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]", `\`, `\\`).Replace(filepath.ToSlash(filepath.Dir(shipment.Files[0])))
		statements = append(statements, "CREATE TEMPORARY STAGE "+stage,
			fmt.Sprintf("PUT %s @%s AUTO_COMPRESS = FALSE", s.Literal("file://"+folder+"/*.parquet"), stage),
			fmt.Sprintf("COPY INTO %s FROM @%s %s PURGE = TRUE", s.landing, stage, copyOptions))
	}
	folders := map[string][]string{}
	for _, object := range shipment.Objects {
		folder, _ := path.Split(s.stageURL(object))
		folders[folder] = append(folders[folder], object)
	}
	for i, folder := range slices.Sorted(maps.Keys(folders)) {
		external := fmt.Sprintf("%s_%d", stage, i+1)
		statements = append(statements, fmt.Sprintf("CREATE TEMPORARY STAGE %s URL = %s STORAGE_INTEGRATION = %s", external, s.Literal(folder), loginName(s.integration)))
		statements = append(statements, s.copies(external, folders[folder])...)
	}
	for _, statement := range statements {
		if _, err := s.Query(ctx, statement); err != nil {
			return "", err
		}
	}
	return s.landing, nil
}

// copies returns the statements that copy parts from a bucket's folder, which may hold other files.
func (s *session) copies(stage string, parts []string) (statements []string) {
	for batch := range slices.Chunk(parts, filesPerCopy) {
		names := make([]string, len(batch))
		for i, location := range batch {
			names[i] = s.Literal(path.Base(location))
		}
		statements = append(statements, fmt.Sprintf("COPY INTO %s FROM @%s FILES = (%s) %s PURGE = FALSE", s.landing, stage, strings.Join(names, ", "), copyOptions))
	}
	return statements
}

// Reaches implements remote.Driver.
func (a *account) Reaches(location string) bool {
	return a.integration != "" && a.stageURL(location) != ""
}

// stageURL returns an object's location as Snowflake spells it, or "".
func (a *account) stageURL(location string) string {
	scheme, rest, _ := strings.Cut(location, "://")
	container, _, _ := strings.Cut(rest, "/")
	switch storage := a.azureAccounts[container]; {
	case scheme == "s3":
		return location
	case scheme == "gs":
		return "gcs://" + rest
	case scheme == "azblob" && storage != "":
		return "azure://" + storage + ".blob.core.windows.net/" + rest
	}
	return ""
}

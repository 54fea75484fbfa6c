package target

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"lading/internal/report"
	"lading/internal/schema"
)

// NoTable is the Version of a table that does not exist.
const NoTable = "none"

// NewVersion makes a Version of the values that tell it from any other.
func NewVersion(values ...any) string {
	sum := sha256.Sum256(fmt.Appendln(nil, values...))
	return hex.EncodeToString(sum[:12])
}

// CheckSeen refuses a change that was asked for with another version of the
// table in view. An empty seen says nothing, and so holds for any version.
func CheckSeen(name schema.TableName, version, seen string) error {
	switch {
	case seen == "" || seen == version:
		return nil
	case seen == NoTable:
		return Changed(name, "been made")
	case version == NoTable:
		return Changed(name, "been dropped")
	}
	return Changed(name, "changed")
}

// Changed is CheckSeen's error. What has happened completes "the table has".
func Changed(name schema.TableName, happened string) error {
	return report.Conflict.Errorf("table_changed", "table %s has %s since you looked, so nothing was done", name,
		happened).
		Try("look at the table as it is now, and ask again if you still want this")
}

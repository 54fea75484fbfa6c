package bigquery

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
)

const mostNameRunes = 300

// dialect implements remote.Dialect.
type dialect struct {
	projectID, dataset string
	jsonLists          bool
}

// plain reports whether a load job takes a Parquet column of this name as it is.
func plain(name string) bool {
	for i, c := range []byte(name) {
		letter := c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !letter && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return true
}

// checkName refuses what BigQuery does not take as a column's name, even in quotes.
func checkName(name string) error {
	refuse := func(code, format string, args ...any) error {
		return report.Data.Errorf(code, format, args...).At(name, 0).Try("give the column another name with %s", setting.Rename)
	}
	if utf8.RuneCountInString(name) > mostNameRunes {
		return refuse("name_too_long", "BigQuery takes names of up to %d characters", mostNameRunes)
	}
	for _, r := range name {
		if !unicode.In(r, unicode.L, unicode.N, unicode.M, unicode.Pc, unicode.Pd, unicode.Zs) && !strings.ContainsRune("&%=+:'<>#|", r) {
			return refuse("name_unsupported", "BigQuery takes no %q in a column's name", r)
		}
	}
	reserved := []string{"_TABLE_", "_FILE_", "_PARTITION", "_ROW_TIMESTAMP", "__ROOT__", "_COLIDENTIFIER", "_CHANGE_SEQUENCE_NUMBER", "_CHANGE_TYPE", "_CHANGE_TIMESTAMP"}
	if i := slices.IndexFunc(reserved, func(prefix string) bool { return strings.HasPrefix(strings.ToUpper(name), prefix) }); i >= 0 {
		return refuse("name_unsupported", "BigQuery keeps names that start with %s for itself", reserved[i])
	}
	return nil
}

// quote puts text between two marks. Neither a name nor a literal may hold a bare line end.
func quote(mark byte, text string) string {
	quoted := []byte{mark}
	for _, c := range []byte(text) {
		switch {
		case c == mark || c == '\\':
			quoted = append(quoted, '\\', c)
		case c < ' ':
			quoted = fmt.Appendf(quoted, `\x%02x`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, mark))
}

func (d dialect) datasetOf(namespace string) string {
	if namespace == schema.DefaultNamespace {
		return d.dataset
	}
	return namespace
}

func (d dialect) table(name schema.TableName) string {
	return d.Namespace(name.Namespace) + "." + d.Identifier(name.Name)
}

// Namespace implements remote.Dialect.
func (d dialect) Namespace(name string) string {
	return d.Identifier(d.projectID) + "." + d.Identifier(d.datasetOf(name))
}

// Identifier implements remote.Dialect.
func (dialect) Identifier(name string) string { return quote('`', name) }

// Literal implements remote.Dialect.
func (dialect) Literal(text string) string { return quote('\'', text) }

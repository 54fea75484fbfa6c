package input

import (
	"path/filepath"
	"slices"
	"strings"
)

var (
	compressionExtensions = []string{".gz", ".gzip", ".zst", ".zstd", ".zip", ".snappy"}
	formatExtensions      = []string{
		".csv", ".tsv", ".psv", ".tab", ".txt", ".dat", ".json", ".jsonl", ".ndjson",
		".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".parq", ".pq",
	}
)

// Stem returns the base name without its compression and format extensions:
// "sales" for sales.csv.gz and for sales.zip, but "sales.2024" for sales.2024.csv.
func (f *File) Stem() string {
	stem := filepath.Base(f.Name)
	for {
		ext := filepath.Ext(stem)
		lower := strings.ToLower(ext)
		if ext == stem || !slices.Contains(compressionExtensions, lower) && !slices.Contains(formatExtensions, lower) {
			return stem
		}
		stem = strings.TrimSuffix(stem, ext)
	}
}

// formatExtension returns, in lower case, the first format extension that one
// of the names has, looking past a compression extension.
func formatExtension(names ...string) string {
	for _, name := range names {
		name = strings.ToLower(name)
		if ext := filepath.Ext(name); slices.Contains(compressionExtensions, ext) {
			name = strings.TrimSuffix(name, ext)
		}
		if ext := filepath.Ext(name); slices.Contains(formatExtensions, ext) {
			return ext
		}
	}
	return ""
}

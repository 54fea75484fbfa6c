package source

import (
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/setting"
)

// RowTooLong is the refusal of a row that is past the limit on its bytes. The caller places it.
func RowTooLong(limits reading.Limits) *report.Error {
	return report.Data.Errorf("limit_exceeded", "a row is longer than the limit of %s", report.Size(limits.Row())).
		Try("raise %s if you trust the file", setting.MaxRowBytes)
}

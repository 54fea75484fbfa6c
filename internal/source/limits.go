package source

import (
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/setting"
)

// RowTooLong is the refusal of a row that is past the limit on its bytes. The caller places it.
func RowTooLong(limits reading.Limits) *report.Error {
	refusal := report.Data.Errorf("limit_exceeded", "a row is longer than the limit of %s", report.Size(limits.Row()))
	if limits.Row() == reading.MostRowBytes {
		return refusal.Try("check the file's line ends, or split the row: the limit goes no higher")
	}
	return refusal.Try("raise %s if you trust the file", setting.MaxRowBytes)
}

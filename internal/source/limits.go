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

// Room returns the size for a buffer that holds so many bytes of an unfinished row, and is full.
// It goes up in long strides, since each leaves its predecessor as garbage, and stops at the most that a row needs.
func Room(held, most int) int {
	if held > most/8 {
		return max(held, most)
	}
	return 4 * held
}

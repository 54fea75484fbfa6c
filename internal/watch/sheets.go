package watch

import (
	"context"
	"slices"

	"lading/internal/load"
	"lading/internal/recipe"
	"lading/internal/report"
	"lading/internal/setting"
	"lading/internal/tables"
	"lading/internal/target"
)

// Each sheet of a workbook is a load of its own, so a watcher may stop between two. Only the last sheet's
// load says that the workbook is done. Until then it is taken again, and the table skips the sheets that it holds.

func (c *Config) checkAllSheets() error {
	refuse := func(format string, args ...any) error {
		return report.Usage.Errorf("invalid_option", "%s %s", setting.AllSheets, report.Textf(format, args...))
	}
	switch l := c.Load; {
	case !c.AllSheets:
	case l.Options.Sheet != "":
		return refuse("and %s cannot be used together", setting.Sheet)
	case l.Table.Name == "":
		return refuse("fills one table in a watch, so it needs %s", setting.Table)
	case l.Mode != target.Append && l.Mode != target.ReplaceFile:
		return refuse("needs %s or replace-file in a watch", setting.Mode.Is(target.Append))
	}
	return nil
}

// loadOfWorkbook is earlierLoad for a watch of all sheets.
func (v *visit) loadOfWorkbook(last, known *tables.Change) *tables.Change {
	switch hash := v.record.SHA256; {
	case last != nil && last.SHA256 == hash && last.Drop != nil && last.Drop.LastSheet:
		return last
	case known != nil && known.SHA256 == hash:
		return known
	}
	return nil
}

// takeSheets loads a workbook's sheets in order, up to the first that fails. The receipt is for that.
func (v *visit) takeSheets(ctx context.Context, whole load.Request) (*load.Receipt, error) {
	requests, err := v.sheetsOf(ctx, whole)
	if err != nil {
		return load.Failure(v.drop.url, err), err
	}
	var warnings []report.Note
	loaded := false
	for receipt, err := range v.config.Loader.ImportTogether(ctx, requests) {
		if err != nil {
			receipt.ErrorDetail.File += " (sheet " + requests[0].Options.Sheet + ")"
			return receipt, err
		}
		allSkipped := !loaded && len(requests) == 1
		if receipt.Status == load.Loaded || allSkipped {
			v.account(requests[0], receipt)
			loaded = true
		}
		requests, warnings = requests[1:], append(warnings, receipt.Warnings()...)
	}
	v.record.Warnings = warnings
	return nil, nil
}

func (v *visit) sheetsOf(ctx context.Context, whole load.Request) ([]load.Request, error) {
	if !slices.Contains(v.ledger.recipe.SourceColumns, recipe.SourceSheet) {
		return nil, report.Invalid.Errorf("invalid_option", "%s fills one table in a watch, "+
			"where nothing would tell the sheets' rows apart", setting.AllSheets).
			Try("add sheet to %s", setting.SourceColumns)
	}
	sheets, err := v.config.Loader.Sheets(ctx, whole.File)
	requests := make([]load.Request, len(sheets))
	for i, sheet := range sheets {
		r, drop := whole, *whole.Drop
		r.Options.Sheet, r.EverySheet, drop.LastSheet = sheet, true, i == len(sheets)-1
		r.ID, r.Drop = v.ledger.nextID(v.drop.url, r.Options), &drop
		requests[i] = r
	}
	return requests, err
}

package watch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"slices"

	"lading/internal/input"
	"lading/internal/report"
	"lading/internal/setting"
	"lading/internal/tables"
	"lading/internal/target"
)

// admit refuses a file whose load would repeat or bury the rows of an earlier one.
func (v *visit) admit(ctx context.Context, file *input.File) error {
	switch err := v.checkTableName(ctx); {
	case err != nil || v.replacesFile():
		return err
	case v.appends():
		return v.checkNotGrown(file)
	}
	if err := v.inheritPlace(ctx, file); err != nil {
		return err
	}
	return v.checkOrder(ctx)
}

// checkTableName refuses a file that is to have a table of its own, where another file has that table.
func (v *visit) checkTableName(ctx context.Context) error {
	if v.config.Load.Table.Name != "" || v.ledger.byFile[v.drop.url] != nil {
		return nil
	}
	for other, load := range v.ledger.byFile {
		if !load.Held || load.Drop == nil {
			continue
		}
		if folder, named := v.elsewhere(load); !named || !v.wasAt(ctx, v.ledger, folder) {
			return report.Conflict.Errorf("table_name_taken", "its table would be %s, like that of %s",
				v.ledger.name, report.Quote(other)).
				Try("rename the file, or watch with %s to load many files into one table", setting.Table.Like("NAME"))
		}
	}
	return nil
}

// checkNotGrown refuses a file that begins with all that was last loaded under its name, here or where the folder was.
func (v *visit) checkNotGrown(file *input.File) error {
	last := v.lastOfName()
	if last == nil || !last.Held || file.Size <= last.Bytes {
		return nil
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(file.ReaderAt(), 0, last.Bytes)); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != last.SHA256 {
		return nil
	}
	return report.Conflict.Errorf("file_grew", "it has grown since it was loaded, and appending it would repeat %s",
		report.Count(last.RowsLoaded, "row")).
		Try("drop the new rows as a file of their own, or watch with %s%s", setting.Mode.Is(target.ReplaceFile),
			report.Asidef(", or take the earlier load back %s",
				report.Run("undo", v.ledger.name.String(), setting.Load.String(), last.ID).With()))
}

func (v *visit) lastOfName() *tables.Change {
	if last := v.ledger.byFile[v.drop.url]; last != nil {
		return last
	}
	for _, load := range slices.Backward(v.namesakes()) {
		if _, named := v.elsewhere(load); named && load.RowsLoaded > 0 {
			return load
		}
	}
	return nil
}

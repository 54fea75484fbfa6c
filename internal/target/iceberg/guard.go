package iceberg

import (
	"path"
	"strings"

	"lading/internal/report"
)

// The warehouse keeps its own note of which folders hold a table: a mark in
// tablesFolder, made after the table's first commit. With it Collect can tell a
// catalog that is lost, old or another warehouse's from one whose tables have gone.

// noteTable makes the mark. Collect makes any that is missing.
func (w *Warehouse) noteTable(folder string) error {
	return w.store.mark(path.Join(tablesFolder, folder), w.config.Now())
}

// survey is what a sweep has found, in the order in which it looked.
type survey struct {
	folders []string
	files   []storedFile
	// leased has the ids and the folders of the changes that may still commit.
	leased map[string]bool
	// live has the pointer of each table in the catalog, by its folder.
	live  map[string]string
	drops []storedFile
	// dropped and noted have the folders with a mark in droppedFolder and in tablesFolder.
	dropped, noted map[string]bool
}

func (s *survey) inUse(folder string) bool { return s.leased[folder] || s.live[folder] != "" }

// checkCatalog fails if the warehouse has a table, or a version of one, that the catalog never heard of.
func (c *collector) checkCatalog(s *survey) error {
	for _, file := range s.files {
		if !strings.HasSuffix(file.key, headSuffix) && !strings.HasSuffix(file.key, metadataSuffix) {
			continue
		}
		folder := folderOf(file.key)
		if s.noted[folder] && !s.inUse(folder) && !s.dropped[folder] {
			return report.Setup.Errorf("catalog_mismatch", "the catalog does not know the table in %s, so nothing was deleted", c.store.location(folder)).
				Try("name the catalog that goes with this warehouse, or restore it from a backup; if another program dropped the table, "+
					"delete %s and gc will remove the rest", c.store.location(path.Join(tablesFolder, folder)))
		}
		// A commit that failed leaves a file one past the pointer, and never further.
		stored, _ := parseMetadataName(file.key)
		if known, _ := parseMetadataName(s.live[folder]); known > 0 && stored > known+1 && strings.HasSuffix(file.key, metadataSuffix) {
			return report.Setup.Errorf("catalog_mismatch", "%s is newer than the version that the catalog knows, so nothing was deleted", c.store.resolve(file.key)).
				Try("restore the latest catalog, or point this one at the table's latest metadata file")
		}
	}
	return nil
}

// updateNotes marks the tables that lack a mark, and unmarks those that are gone.
func (c *collector) updateNotes(s *survey, gone []string) error {
	for _, folder := range s.folders {
		if s.live[folder] != "" && !s.noted[folder] && !s.dropped[folder] {
			if err := c.noteTable(folder); err != nil {
				return err
			}
		}
	}
	for _, folder := range gone {
		if err := c.store.remove(path.Join(tablesFolder, folder)); err != nil {
			return writeError(err)
		}
	}
	return nil
}

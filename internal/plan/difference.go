package plan

import (
	"fmt"

	"lading/internal/report"
	"lading/internal/schema"
)

// The kinds of Difference.
const (
	Added   = "added"
	Missing = "missing"
	Widened = "widened"
)

// Difference is one way in which a file does not match a table.
type Difference struct {
	Kind   string `json:"kind"`
	Column string `json:"column"`
	// Stored is the table's type, and Needed the one that the file calls for.
	Stored *schema.Type `json:"stored,omitempty"`
	Needed *schema.Type `json:"needed,omitempty"`
	// Value, on Line, is the first that the stored type cannot hold, where one is to blame.
	Value string `json:"value,omitempty"`
	Line  int64  `json:"line,omitempty"`
	// Asked marks an added column that the user named, and that needs no other consent.
	Asked bool `json:"-"`
	// Kept says that the stored column is someone else's, so that no load retypes it or writes nulls over it.
	Kept bool `json:"-"`
}

// Compare returns how some columns differ from a table's: first as they come, and then those
// that are missing. Any other type counts as Widened. Where there is no table, nothing differs.
func Compare(stored, offered schema.Schema) (differences []Difference) {
	if stored == nil {
		return nil
	}
	inTable, inOffer := indexOf(stored), indexOf(offered)
	for _, column := range offered {
		switch old := inTable.find(column.Name); {
		case old == nil:
			differences = append(differences, Difference{Kind: Added, Column: column.Name, Needed: &column.Type})
		case !old.Type.Equal(column.Type):
			differences = append(differences,
				Difference{Kind: Widened, Column: old.Name, Stored: &old.Type, Needed: &column.Type})
		}
	}
	for _, column := range stored {
		if inOffer.find(column.Name) == nil {
			differences = append(differences, Difference{Kind: Missing, Column: column.Name, Stored: &column.Type})
		}
	}
	return differences
}

func (d Difference) String() string { return d.In("file") }

// In spells the difference with a noun for where the rows come from.
func (d Difference) In(origin string) string {
	switch {
	case d.Kind == Added:
		return fmt.Sprintf("%s (%s) is in the %s but not in the table", d.Column, d.Needed, origin)
	case d.Kind == Missing:
		return fmt.Sprintf("%s (%s) is in the table but not in the %s", d.Column, d.Stored, origin)
	case origin != "file" && d.Value != "":
		return fmt.Sprintf("%s is %s in the table but needs %s, for %s in the %s",
			d.Column, d.Stored, d.Needed, report.Quote(d.Value), origin)
	case origin != "file":
		return fmt.Sprintf("%s is %s in the table but %s in the %s", d.Column, d.Stored, d.Needed, origin)
	case d.Line == 0:
		return fmt.Sprintf("%s is %s in the table but needs %s", d.Column, d.Stored, d.Needed)
	}
	return fmt.Sprintf("%s is %s in the table but needs %s, for %s on line %d", d.Column, d.Stored, d.Needed, report.Quote(d.Value), d.Line)
}

// Note tells of a difference from the table that was accepted.
func (d Difference) Note(table, origin string) report.Note {
	said := d.In(origin)
	note := report.Infof("column_added", "Column %s; it was added, and is null in earlier rows.", said)
	switch {
	case d.Kind == Missing && d.Kept:
		note = report.Infof("column_missing", "Column %s; it is null in the rows that were added.", said)
	case d.Kind == Missing:
		note = report.Infof("column_missing", "Column %s; it is null in these rows.", said)
	case d.Kind == Widened && d.Needed.Kind == schema.String:
		note = report.Warnf("column_became_text", "Column %s, so it is now text.%s",
			said, report.Asidef(" To take that back, %s", report.Run("undo", table).Do()))
	case d.Kind == Widened:
		note = report.Infof("column_widened", "Column %s; it was widened.", said)
	}
	return note.At(d.Column, d.Line)
}

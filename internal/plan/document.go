package plan

import (
	"cmp"
	"maps"
	"slices"

	"lading/internal/infer"
	"lading/internal/recipe"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
)

// Document returns what a table with these columns remembers, as a recipe that
// lists each of them, in order. All that it leaves out is what Replaced keeps.
func (m Memory) Document(stored schema.Schema) *recipe.Document {
	d := &recipe.Document{Recipe: m.chosen()}
	d.Columns = inOrder(m.Recipe.Columns, stored.Names())
	inTable := indexOf(stored)
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(m.Columns)), func(name string) bool {
		return inTable.find(name) != nil && inTable.find(name).Name == name
	})
	for _, name := range slices.Concat(stored.Names(), others) {
		if proof, proved := proofOf(name, m.Columns[name]); proved {
			d.Proved = append(d.Proved, proof)
		}
	}
	return d
}

// inOrder returns a column for each of the names, and then the rest of those that say anything.
func inOrder(columns recipe.Columns, names []string) (ordered recipe.Columns) {
	all := editorOf(columns.Trimmed())
	placed := map[int]bool{}
	for _, name := range names {
		column := all.column(name)
		if i := all.names.Find(name); !placed[i] {
			ordered, placed[i] = append(ordered, *column), true
		}
	}
	for i, column := range all.columns {
		if !placed[i] {
			ordered = append(ordered, column)
		}
	}
	return ordered
}

// proofOf also reports whether anything was proved.
func proofOf(name string, known infer.Memory) (proof recipe.Proof, proved bool) {
	spell := func(habits infer.Habits) (spelled []recipe.Habit) {
		for _, h := range habits {
			spelled = append(spelled, recipe.Habit{Dialect: string(h.Dialect), Choice: h.Choice})
		}
		return spelled
	}
	proof = recipe.Proof{
		Name: name, DateOrder: spell(known.Orders), DecimalSeparator: spell(known.Marks),
		Currency: known.Currency, OnesAndZeros: known.Bits, Ambiguous: known.Unsettled,
	}
	return proof, !withProof(infer.Memory{}, proof).Empty()
}

// withProof replaces all that files showed of a column.
func withProof(known infer.Memory, proof recipe.Proof) infer.Memory {
	known.Conventions, known.Currency = conventionsOf(proof), proof.Currency
	known.Bits, known.Unsettled = proof.OnesAndZeros, proof.Ambiguous
	return known
}

// Replaced returns the memory of a table whose recipe becomes the document. What
// files proved stays, unless the document speaks of it. Its rules are not looked at.
func (m Memory) Replaced(d *recipe.Document, table string, stored schema.Schema) (Memory, []report.Note, error) {
	notes, err := m.review(d, table, stored)
	if err != nil {
		return m, nil, err
	}
	before := m
	m.Applied = d.Recipe
	m.Applied.Columns = d.Columns.Trimmed()
	m.setChosen(m.Applied)
	m.Columns, m.GivenFor = map[string]infer.Memory{}, map[setting.Name]infer.Dialect{}
	maps.Copy(m.GivenFor, before.GivenFor)
	for name, known := range before.Columns {
		if d.Proved != nil {
			known = withProof(known, recipe.Proof{})
		}
		m.keep(name, known)
	}
	for _, proof := range d.Proved {
		m.keep(proof.Name, withProof(m.Columns[proof.Name], proof))
	}
	m.forgetTypes()
	for name, value := range localOptions(m.Options) {
		if value == "" {
			delete(m.GivenFor, name)
		} else if value != localOptions(before.Options)[name] {
			m.overrule(name, value)
		}
	}
	return m.Settled(stored), notes, nil
}

// overrule makes an option count as it would after a load of a file like the latest, for which it was given.
func (m *Memory) overrule(option setting.Name, value string) {
	m.GivenFor[option] = m.Dialect
	latest := infer.Habit{Dialect: m.Dialect, Choice: value}
	for name, known := range m.Columns {
		if option == setting.DateOrder && known.Orders != nil {
			known.Orders = known.Orders.With(latest)
		} else if option == setting.DecimalSeparator && known.Marks != nil {
			known.Marks = known.Marks.With(latest)
		}
		m.Columns[name] = known
	}
}

// review holds a document against the table's columns, and speaks of what it would change.
func (m Memory) review(d *recipe.Document, table string, stored schema.Schema) (notes []report.Note, _ error) {
	inTable, known, guesses := namesOf(stored), m.Recipe.Columns.Index(), guesser{names: stored.Names()}
	ofInput := namesOf(m.Input)
	for i, c := range d.Columns {
		var before recipe.Column
		if k := known.Find(c.Name); k >= 0 {
			before = m.Recipe.Columns[k]
		}
		position := inTable.Find(c.Name)
		switch {
		case position < 0 && c.Required && !c.Exclude:
			return nil, d.Blame(recipe.ColumnPath(i), report.Data.Errorf("unknown_column",
				"the recipe requires column %s, and table %s has none%s", report.Quote(c.Name), table,
				guesses.clause(c.Name)).Try("mend the name, or load a file that has the column first"))
		case position < 0 && before.Name == "" && !c.Bare() && (d.Select == "" || c.Any()):
			notes = append(notes, notStored(c, table, stored, inTable, guesses.clause(c.Name)))
		case position < 0:
		case d.Select != "" && (d.Select != m.Recipe.Select || ofInput.Find(c.Name) >= 0 || c.Type == before.Type):
			// All but the rules may speak of the query's input, which is not what is stored.
		case c.Exclude && !before.Exclude:
			drop := report.Run("alter", table, "--drop", stored[position].Name)
			notes = append(notes, report.Warnf("excluded_column_stored", "Column %s is excluded now, but the table "+
				"still has it, with its values, so later files will lack it. Remove it %s", c.Name, drop.With()).At(c.Name, 0))
		case c.Type != "":
			field := stored[position]
			asked, _ := schema.ParseAsked(c.Type) // as ReadRecipe has
			if !isStoredAs(asked, field.Type, m.Columns[field.Name].Notation) {
				return nil, d.Blame(recipe.ColumnPath(i).To("type"),
					typeConflict(report.Textf("the recipe"), report.Textf("keep %s", cmp.Or(before.Type, field.Type.String())),
						table, field, asked))
			}
		}
	}
	return append(notes, m.keptNotations(d, stored)...), nil
}

func notStored(c recipe.Column, table string, stored schema.Schema, inTable recipe.Names, guess string) report.Note {
	for _, header := range c.From {
		if i := inTable.Find(header); i >= 0 && !c.Exclude {
			rename := report.Run("alter", table, setting.Rename.String(), stored[i].Name+"="+c.Name)
			return report.Warnf("recipe_column_missing", "The recipe takes %s from %s, which the table has as a column "+
				"of its own. Rename that %s", c.Name, report.Quote(header), rename.With()).At(c.Name, 0)
		}
	}
	say := report.Infof
	if guess != "" || c.Any() {
		say = report.Warnf
	}
	return say("recipe_column_missing", "The recipe names column %s, and the table has none%s. "+
		"What it says of the column holds once a file has it.", report.Quote(c.Name), guess).At(c.Name, 0)
}

// keptNotations tells of the types that a document leaves out, but by which stored values were read.
func (m Memory) keptNotations(d *recipe.Document, stored schema.Schema) (notes []report.Note) {
	names := d.Columns.Index()
	for _, field := range stored {
		notation := m.Columns[field.Name].Notation
		if i := names.Find(field.Name); notation != "" && d.Select == "" && (i < 0 || d.Columns[i].Type == "") {
			notes = append(notes, report.Infof("recipe_type_kept",
				"Column %s stays %s, since its stored values were read that way.", field.Name, notation).At(field.Name, 0))
		}
	}
	return notes
}

// guesser looks among names for the one that another may be a slip for.
type guesser struct {
	names []string
	asked int
}

// clause names it, or is empty. Each answer takes a look at every name, so there are only so many.
func (g *guesser) clause(name string) string {
	const most = 50
	if g.asked++; g.asked > most {
		return ""
	}
	if nearest, near := recipe.Nearest(name, g.names); near {
		return ", though it has " + nearest
	}
	return ""
}

func namesOf(columns schema.Schema) (names recipe.Names) {
	for i, field := range columns {
		names.Add(field.Name, i)
	}
	return names
}

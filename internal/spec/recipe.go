package spec

import (
	"cmp"
	"io"
	"os"
	"strings"

	"lading/internal/infer"
	"lading/internal/reading"
	"lading/internal/recipe"
	"lading/internal/report"
	"lading/internal/rules"
	"lading/internal/schema"
	"lading/internal/setting"
)

// OpenRecipe is ReadRecipe for the file at a path.
func OpenRecipe(path string) (*recipe.Document, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(err)
	}
	defer file.Close()
	d, err := ReadRecipe(path, file)
	if err == nil {
		d.Alone = true
	}
	return d, err
}

func unreadable(err error) error {
	return recipe.Invalid("cannot read the recipe: %w", err).Try("check its path")
}

// ReadRecipe reads a recipe's YAML or JSON, in its usual spelling. It refuses, with the
// line, one that makes no sense whatever the file and the table hold. The name may be empty.
func ReadRecipe(name string, r io.Reader) (*recipe.Document, error) {
	text, err := io.ReadAll(io.LimitReader(r, recipe.MaxBytes+1))
	if err != nil {
		return nil, unreadable(err)
	}
	d, err := recipe.Parse(name, text)
	if err != nil {
		return nil, err
	}
	return d, CheckRecipe(d)
}

// CheckRecipe is the part of ReadRecipe that follows recipe.Parse.
func CheckRecipe(d *recipe.Document) error {
	if err := CheckOptions(&d.Options); err != nil {
		return blameKey(d, "options", err)
	}
	if err := checkFeed(&d.Recipe); err != nil {
		return blameKey(d, "", err)
	}
	for i := range d.Columns {
		if err := checkColumn(d, i); err != nil {
			err.Column = d.Columns[i].Name
			return err
		}
	}
	return nil
}

// checkFeed is the part of Load.Check that is about a recipe's keys other than its options and columns.
func checkFeed(r *recipe.Recipe) error { return cmp.Or(r.CheckOrigin(), checkReshaping(r)) }

func checkColumn(d *recipe.Document, i int) *report.Error {
	c, at := &d.Columns[i], recipe.ColumnPath(i)
	if _, err := infer.NewRules(reading.Options{DateFormat: c.DateFormat, Timezone: c.Timezone}); err != nil {
		return blameKey(d, at, err)
	}
	var declared *schema.Type
	if c.Type != "" {
		asked, err := schema.ParseAsked(c.Type)
		if err != nil {
			return d.Blame(at.To("type"), recipe.Invalid("%w", err))
		}
		c.Type, declared = asked.String(), &asked.Type
	}
	return VetRules(d, i, declared)
}

// VetRules refuses the rules of one of a document's columns, unless they make sense for a type, which may be nil.
func VetRules(d *recipe.Document, i int, t *schema.Type) *report.Error {
	c := d.Columns[i]
	wrong := rules.Vet(c.Rules, t, d.Options.Timezone)
	if wrong == nil {
		return nil
	}
	return d.Blame(recipe.ColumnPath(i).To(wrong.Rule), recipe.Invalid("%s", wrong.Error()).At(c.Name, 0).
		Try("change the rule, or take it out"))
}

// blameKey turns an error that names a setting into one about that setting's key in a section of a recipe.
func blameKey(d *recipe.Document, section recipe.Path, err error) *report.Error {
	refusal, at := report.From(err), section
	for _, part := range refusal.ProblemText() {
		if part.Setting != nil {
			at = section.To(keyOf(part.Setting.Name))
			break
		}
	}
	problem, remedy := refusal.ProblemText().In(recipeVoice{}), refusal.RemedyText().In(recipeVoice{})
	return d.Blame(at, recipe.Invalid("%s", problem).Try("%s", cmp.Or(remedy, "mend that in the recipe")))
}

// recipeVoice spells settings as a recipe's keys.
type recipeVoice struct{ report.Flags }

func (recipeVoice) Setting(use setting.Use) (string, bool) {
	key := keyOf(use.Name)
	if use.Value != "" {
		key += ": " + use.Value
	}
	if use.Verb {
		key = "set " + key
	}
	return key, true
}

// keyOf undoes SettingOf.
func keyOf(name setting.Name) string {
	if name == setting.Type || name == setting.Null {
		name += "s"
	}
	return strings.ReplaceAll(string(name), "-", "_")
}

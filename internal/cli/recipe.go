package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"lading/internal/recipe"
	"lading/internal/report"
	"lading/internal/rowfile"
	"lading/internal/spec"
	"lading/internal/tables"
)

func (a *app) recipeCommand() *cobra.Command {
	var file, seen string
	var wantsSchema bool
	command := a.tableCommand(&cobra.Command{
		Use:   "recipe TABLE",
		Short: "Show or replace what a table remembers",
		Long: `Print a table's recipe as YAML: the options, names, types and rules that you
chose for its loads, and what earlier files proved.

With --set, replace it, as a change that undo takes back. A rule that stored
rows break is refused, and so is a type other than the stored one.`,
		Example: `  lading recipe sales > sales.yaml
  lading recipe sales --set sales.yaml
  lading recipe --schema > recipe.schema.json`,
		RunE: a.run(func(ctx context.Context, args []string) error {
			switch {
			case wantsSchema:
				a.out.write(recipe.Schema)
				return nil
			case file != "":
				return a.setRecipe(ctx, args[0], file, seen)
			case seen != "":
				return usagef("--if-version applies only with --set")
			}
			return a.showRecipe(ctx, args[0])
		}),
	})
	takesTable := command.Args
	command.Args = func(command *cobra.Command, args []string) error {
		if wantsSchema {
			return takes()(command, args)
		}
		return takesTable(command, args)
	}
	command.Flags().Var(given{&file}, "set", "replace the recipe with that in a `FILE`, or - for standard input")
	addSeenFlag(command, &seen)
	command.Flags().BoolVar(&wantsSchema, "schema", false, "print the JSON Schema of recipes, for an editor")
	command.MarkFlagsMutuallyExclusive("schema", "set")
	return command
}

func (a *app) showRecipe(ctx context.Context, name string) error {
	table, err := a.openTable(ctx, name)
	if err != nil {
		return err
	}
	remembered, err := a.site.Tables.Recipe(ctx, table)
	if err != nil {
		return err
	}
	if a.json {
		a.out.json(remembered.Document)
		return nil
	}
	text, err := remembered.YAML()
	a.out.write(text)
	return err
}

func (a *app) setRecipe(ctx context.Context, table, file, seen string) error {
	document, err := interruptible(ctx, func() (*recipe.Document, error) {
		if file == standardInput {
			return readPipedRecipe(bufio.NewReader(a.in))
		}
		return spec.OpenRecipe(file)
	})
	if err != nil {
		return err
	}
	name, err := a.openFor(ctx, table)
	if err != nil {
		return err
	}
	a.progress.start("Checking " + name.String())
	done, err := a.site.Tables.SetRecipe(ctx, tables.Request{Table: name, Seen: seen, Actor: actor()}, document)
	if err != nil {
		return err
	}
	a.changed = done.Change != nil
	switch {
	case a.json:
		a.out.json(struct {
			Table   string `json:"table"`
			Changed bool   `json:"changed"`
			*tables.Change
			Notes []report.Note `json:"notes"`
		}{name.String(), a.changed, done.Change, report.NotesIn(append([]report.Note{}, done.Notes...), a.voice())})
	case a.changed:
		a.out.printf("Set the recipe of %s\n", name.String())
		a.showNotes(done.Notes)
		a.suggestUndo(name, done.Change.ID)
	default:
		a.out.printf("%s has that recipe already, so nothing changed.\n", name.String())
		a.showNotes(done.Notes)
	}
	return nil
}

// readPipedRecipe refuses an empty pipe, which is most often a command that failed, and would take back every choice.
func readPipedRecipe(pipe *bufio.Reader) (*recipe.Document, error) {
	if _, err := pipe.Peek(1); errors.Is(err, io.EOF) {
		return nil, recipe.Invalid("standard input is empty").Try("give {} for a recipe that says nothing")
	}
	return spec.ReadRecipe(standardInputName, pipe)
}

// saveRecipe writes the recipe that pins a file's reading, whole or not at all.
func (a *app) saveRecipe(document *recipe.Document, file, out string) error {
	text, err := document.YAML(recipe.Remarks{Title: "A recipe for files like " + file + "."})
	if strings.EqualFold(filepath.Ext(out), ".json") || out == standardInput && a.json {
		text, err = json.Marshal(document)
		text = append(text, '\n')
	}
	if err != nil {
		return err
	} else if out == standardInput {
		a.out.write(text)
		return nil
	}
	draft, err := rowfile.NewDraft(out)
	if err != nil {
		return err
	}
	defer draft.Discard()
	if _, err := draft.Write(text); err != nil {
		return err
	}
	if err := draft.Close(); err != nil {
		return err
	}
	if err := draft.Publish(); err != nil {
		return err
	}
	a.changed = true
	a.log.printf("Saved the recipe as %s\n", out)
	return nil
}

package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"lading/internal/recipe"
	"lading/internal/report"
	"lading/internal/spec"
)

// Recipe is a recipe as it was sent: a JSON object, or text that holds its YAML.
type Recipe struct{ json.RawMessage }

// Schema leaves it to spec.ReadRecipe to say what is wrong with one.
func (Recipe) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{
		Description: "An object with a recipe file's own keys, as GET /recipe-schema describes it, or its YAML as text.",
		AnyOf:       []*huma.Schema{{Type: huma.TypeObject, AdditionalProperties: true}, {Type: huma.TypeString}},
	}
}

// IsZero reports whether there is none.
func (r Recipe) IsZero() bool { return len(r.RawMessage) == 0 || string(r.RawMessage) == "null" }

func recipeOf(value any) Recipe { return Recipe{json.RawMessage(mustJSON(value))} }

// read returns nil where there is none.
func (r Recipe) read() (*recipe.Document, error) {
	if r.IsZero() {
		return nil, nil
	}
	if text, err := decode[string](string(r.RawMessage)); err == nil {
		return spec.ReadRecipe("", strings.NewReader(text))
	}
	d, err := spec.ReadRecipe("", bytes.NewReader(r.RawMessage))
	if err != nil {
		refusal := report.From(err)
		return nil, refusal.At(refusal.Column, 0) // an object's lines are not those that its sender sees
	}
	return d.WithoutLines(), nil
}

// TableRecipe is all that a table remembers.
type TableRecipe struct {
	Table   string `json:"table,omitempty" readOnly:"true"`
	Version string `json:"version,omitempty" doc:"The table's. Sent back, it stands for tableVersion."`
	Recipe  Recipe `json:"recipe"`
}

type recipeInput struct {
	Named
	Format string `query:"format" enum:"json,yaml" doc:"With yaml, the recipe is text for a person to edit."`
}

func (r *tableRoutes) recipe(ctx context.Context, in *recipeInput) (*reply[TableRecipe], error) {
	table, err := r.existing(ctx, in.Named)
	if err != nil {
		return nil, err
	}
	remembered, err := r.tables.Recipe(ctx, table)
	if err != nil {
		return nil, err
	}
	answer := TableRecipe{table.Name.String(), table.Version, recipeOf(remembered.Document)}
	if in.Format == "yaml" {
		text, err := remembered.YAML()
		if err != nil {
			return nil, err
		}
		answer.Recipe = recipeOf(string(text))
	}
	return ok(answer)
}

// Revision is the outcome of setting a recipe.
type Revision struct {
	Change *Change       `json:"change,omitempty" doc:"Left out where the table had that recipe already."`
	Notes  []report.Note `json:"notes"`
}

type setRecipeInput struct {
	Changing
	Body TableRecipe
}

func (r *tableRoutes) setRecipe(ctx context.Context, in *setRecipeInput) (*reply[Revision], error) {
	request, err := in.request(ctx)
	if err != nil {
		return nil, err
	}
	request.Seen = cmp.Or(request.Seen, in.Body.Version)
	document, err := in.Body.Recipe.read()
	if err != nil {
		return nil, err
	} else if document == nil {
		return nil, invalidRequest("the recipe is null").Try("send {} for one that says nothing")
	}
	if err := r.turns.Acquire(ctx, 1); err != nil { // the stored rows may have to be read
		return nil, err
	}
	defer r.turns.Release(1)
	done, err := r.tables.SetRecipe(ctx, request, document)
	if err != nil {
		return nil, err
	}
	answer := Revision{Notes: list(report.NotesIn(done.Notes, voiceOf(ctx)))}
	if done.Change != nil {
		answer.Change = new(changeOf(*done.Change))
	}
	return ok(answer)
}

func recipeSchema(context.Context, *nothing) (*reply[json.RawMessage], error) {
	return ok(json.RawMessage(recipe.Schema))
}

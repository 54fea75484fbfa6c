package api

import (
	"testing"

	"lading/internal/api/apitest"
)

func TestImportsAndPreviewsTakeARecipe(t *testing.T) {
	s := serve(t)
	s.Upload("s_jan.csv", "Net,ssn\n0.10,1\n5,2\n", "table=fed", "pathColumns=s_{month}.csv", "sourceColumns=file,line",
		"recipe=columns:\n- {name: amount, from: Net, minimum: 0.10}\n- {name: ssn, exclude: true}").Is(201)
	s.SQL("SELECT amount::TEXT, month, _line FROM fed").Is(200, `rows=[["0.10","jan",2],["5.00","jan",3]]`)
	s.Get("/tables/fed/history").Is(200, "history.0.recipe.columns.0.minimum=0.10")

	file := s.File("s_feb.csv", "Net\n0.05\n")
	s.Call("POST", file+"/preview", `{"recipe": {"colums": []}}`).Is(422, "code=InvalidRecipe")
	s.Call("POST", file+"/preview", `{"recipe": {"columns": [{"name": "n", "from": "Net"}]}}`).
		Is(200, `columns.*.name=["n"]`)
	s.Call("POST", file+"/preview", `{"table": "fed"}`).
		Is(200, "rules.0.rule=minimum", "rules.0.breaks=1", "rejects.0.rule=minimum")
	s.Call("POST", file+"/import"+apitest.Wait, `{"table": "fed"}`).Is(422, "code=BadRow")

	connection := "/connections/" + s.Get("/tables/fed").At("connection.id")
	s.Form(connection+"/file"+apitest.Wait, "other.csv", "Net\n0.05\n", "evolve=true", "pathColumns=",
		"recipe=columns: [{name: amount, from: Net}]").Is(200, "receipt.rowsLoaded=1")
}

func TestATablesRecipeIsReadAndReplaced(t *testing.T) {
	s := serve(t)
	s.Upload("t.csv", "id,Day\n1,31/01/2024\n2,31/01/2024\n", "table=t", `columnMappings={"Day": "due"}`).Is(201)
	const path = "/tables/t/recipe"
	shown := s.Get(path).Is(200, `recipe.columns.1.from=["Day"]`, "recipe.proved.0.date_order.0.value=dmy")
	s.Call("PUT", path, shown.Body).Is(200)
	s.Call("PUT", path, s.Get(path+"?format=yaml").Is(200).Body).Is(200)
	s.Get(path).Is(200, "version="+shown.At("version"))

	s.Call("PUT", path, `{"recipe": "columns: [{name: due, unique: true}]"}`).Is(409, "code=RulesBroken")
	s.Call("PUT", path, `{"recipe": "columns:\n- {name: due, uniq: true}"}`).Is(422, "code=InvalidRecipe", "line=2")
	unique := `{"recipe": {"columns": [{"name": "id", "unique": true}]}}`
	s.Call("PUT", path+"?tableVersion="+shown.At("version"), unique).Is(200, "change.operation=recipe")
	s.Call("PUT", path, shown.Body).Is(409, "code=TableChanged")
	s.Call("POST", "/tables/t/undo", "").Is(200)
	s.Get(path).Is(200, `recipe.columns.1.from=["Day"]`)
	s.Get("/recipe-schema").Is(200, "title=Lading recipe")
}

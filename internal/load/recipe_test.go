package load

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"lading/internal/plan"
	"lading/internal/reading"
	"lading/internal/recipe"
	"lading/internal/setting"
	"lading/internal/spec"
	tt "lading/internal/target/targettest"
	"lading/internal/testenv"
)

// byRecipe returns a load under a recipe file.
func byRecipe(t *testing.T, text string) spec.Load {
	t.Helper()
	document, err := spec.ReadRecipe("r.yaml", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return spec.Load{Document: document}
}

func flagged(l spec.Load, o reading.Options) spec.Load {
	l.Options = o
	return l
}

func TestATableFollowsItsRecipeWithoutBeingGivenItAgain(t *testing.T) {
	w := newWarehouse(t)
	w.load("Order ID,Amount,Note,SSN,Day\n007,unknown,unknown,1,24.01.02\n", byRecipe(t, `
options: {on_error: quarantine}
columns:
- {name: Order ID, type: integer}
- {name: amount, from: [Net Amount], type: 'decimal(9,2)', null_words: unknown}
- {name: ssn, exclude: true}
- {name: day, date_format: '%y.%m.%d'}
- {name: zip, type: string}`))
	later := w.load("order_id,NET AMOUNT,note,ssn,day,zip\n8,2.5,x,2,24.01.03,12\nn/k,1,y,3,24.01.04,13\n",
		spec.Load{Evolve: true})
	w.holds("order_id integer, amount decimal(9,2), note string, day date, zip string|" +
		"7,,unknown,2024-01-02,|8,2.50,x,2024-01-03,12")
	if later.RowsRejected != 1 {
		t.Errorf("%d rows were rejected", later.RowsRejected)
	}
	w.refuse("order_id,amount,net amount,note,day,zip\n1,1,1,x,,\n", spec.Load{}, "duplicate_column", "amount")
}

func TestFlagsOutrankARecipeAndOutliveIt(t *testing.T) {
	w := newWarehouse(t)
	kept := byRecipe(t, "{options: {date_order: mdy}, columns: [{name: n, type: integer, null_words: x}, "+
		"{name: amount, minimum: 0}]}")
	w.load("n,day,amount,secret\nx,01/02/2024,5,s\n", flagged(kept, reading.Options{
		DateOrder: "dmy", Types: map[string]string{"n": "float"}, Exclude: []string{"secret"},
		Rename: map[string]string{"amount": "total"},
	}))
	w.holds("n float, day date, total integer|,2024-02-01,5")
	w.refuse("n,day,amount\n1,,-1\n", spec.Load{}, "bad_row", "total", "minimum")
	w.refuse("n,day,amount\n1,,1\n", kept, "type_conflict", "the recipe asks for integer", "alter")

	edited := byRecipe(t, "columns: [{name: amount, maximum: 9}]")
	w.refuse("n,day,amount\n1,,10\n", edited, "bad_row", "total", "maximum")
	w.refuse("n,day,amount\nx,,1\n", edited, "bad_row", `"x"`)
	receipt := w.load("n,day,amount,secret\n1,,-1,s\n", edited)
	requireWords(t, receipt.Notes[0].Message, "no longer has", "null_words of n", "minimum of total")
	w.holds("n float, day date, total integer|,2024-02-01,5|1,,-1")
}

func TestAnEmptySettingTakesBackWhatIsRemembered(t *testing.T) {
	w := newWarehouse(t)
	w.load("n\n2\n", byRecipe(t, "source_columns: line"))
	w.load("n\n3\n", spec.Load{})
	w.load("n\n4\n", spec.Load{Cleared: []setting.Name{setting.SourceColumns}, Evolve: true})
	w.load("n\n5\n", spec.Load{Evolve: true})
	w.holds("n integer, _line integer|2,2|3,2|4,|5,")
}

func TestAHeaderCanBeExcludedSoThatAnotherTakesItsName(t *testing.T) {
	w := newWarehouse(t)
	swap := flagged(spec.Load{}, reading.Options{Exclude: []string{"amount"}, Rename: map[string]string{"net": "amount"}})
	w.load("amount,net\n10,8\n", swap)
	w.load("amount,net\n20,16\n", swap)
	w.load("amount,net\n30,24\n", spec.Load{})
	w.holds("amount integer|8|16|24")
}

func TestARecipeColumnThatTheFileLacks(t *testing.T) {
	w := newWarehouse(t)
	const file = "amount,ssn\n5,7\n"
	w.refuse(file, byRecipe(t, "columns: [{name: amuont, required: true}]"), "unknown_column", "though it has amount")
	for column, want := range map[string]string{
		"{name: amuont, minimum: 0}": "recipe_column_missing", "{name: total, minimum: 0}": "recipe_column_missing",
		"{name: sn, exclude: true}": "recipe_column_missing", "{name: amonut, type: float}": "recipe_column_missing",
		"{name: discount, type: float}": "", "{name: password, exclude: true}": "", "{name: amuont}": "",
	} {
		asked := byRecipe(t, "columns: ["+column+"]")
		seen, err := w.Preview(t.Context(), Request{Load: asked, File: fileOf(t, "t.csv", file)}, 0, 0)
		if err != nil || warningCodes(seen.Receipt) != want {
			t.Errorf("%s gives %v and %v", column, seen.Notes, err)
		}
	}
	early := byRecipe(t, "columns: [{name: discount, minimum: 0}]")
	w.warns(w.load(file, early), "recipe_column_missing")
	w.warns(w.load(file+"6,8\n", early), "")
	w.refuse("amount,ssn,discount\n1,2,-3\n", spec.Load{Evolve: true}, "bad_row", "minimum")
}

func TestALoadSpeaksOfARecipeThatStoredRowsHaveNotMet(t *testing.T) {
	w := newWarehouse(t)
	w.load("n\n-5\n", spec.Load{})
	strict := byRecipe(t, "columns: [{name: n, minimum: 0}]")
	w.warns(w.load("n\n-5\n", strict), "skipped_with_other_options")
	w.warns(w.load("n\n6\n", strict), "rules_broken")
	w.warns(w.load("n\n6\n", strict), "")
	w.warns(w.load("n\n7\n", strict), "")
}

func TestAPinnedRecipeReadsItsFileTheSame(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	paths, _ := filepath.Glob("../e2e/testdata/cases/*/*")
	pinned := 0
	for _, path := range paths {
		content, _ := os.ReadFile(path)
		if filepath.Base(path) == "case.json" || len(content) > 1<<16 {
			continue
		}
		preview := func(asked spec.Load) (*Preview, error) {
			file := fileOf(t, filepath.Base(path), string(content))
			return (&Loader{}).Preview(t.Context(), Request{Load: asked, File: file}, 1000, 0)
		}
		first, err := preview(spec.Load{})
		if err != nil {
			continue
		}
		text, _ := first.Recipe.YAML(recipe.Remarks{})
		again, err := preview(byRecipe(t, string(text)))
		if pinned++; err != nil || typesOf(again.Receipt) != typesOf(first.Receipt) ||
			!reflect.DeepEqual(again.Rows, first.Rows) || len(again.Warnings()) > len(first.Warnings()) {
			t.Errorf("%s: %v, %v\ngot  %s\nwant %s\nunder\n%s", path, err, again.Warnings(), again.Rows, first.Rows, text)
		}
	}
	if pinned < 80 {
		t.Errorf("only %d files were read", pinned)
	}
}

func TestAPinnedRecipeIsThatOfTheFileAtHand(t *testing.T) {
	w := newWarehouse(t)
	w.load("day;n\n31/01/2024;1,50\n", flagged(spec.Load{}, reading.Options{Delimiter: ";"}))
	asked := spec.Load{Table: tableName, Evolve: true}
	asked.Options.OnError = reading.Quarantine
	seen, err := w.Preview(t.Context(), Request{Load: asked, File: fileOf(t, "t.csv", "day,n\n01/30/2024,2.25\n")}, 0, 0)
	if err != nil {
		t.Fatal(err)
	}
	want := byRecipe(t, "{options: {date_order: mdy, on_error: quarantine}, "+
		"columns: [{name: day, type: date}, {name: n, type: 'decimal(18,2)'}]}").Document
	if !seen.Recipe.Equal(want.Recipe) {
		t.Errorf("pinned is %+v", seen.Recipe)
	}
}

func TestWhatARecipeHasProvedCountsUntilTheTableKnowsBetter(t *testing.T) {
	w := newWarehouse(t)
	copied := byRecipe(t, "proved: [{name: old, date_order: [{dialect: ',', value: dmy}]}]")
	w.load("id,day\n1,03/04/2024\n", copied)
	w.load("id,day\n2,05/06/2024\n", byRecipe(t, "proved: [{name: day, date_order: [{dialect: ',', value: mdy}]}]"))
	w.holds("id integer, day date|1,2024-04-03|2,2024-06-05")
}

func TestAQueryIsTriedBeforeItIsSet(t *testing.T) {
	w := newSelecting(t)
	w.load("id,status\n2,open\n", spec.Load{})
	table := tt.Must(w.store.Describe(t.Context(), tableName))
	for query, want := range map[string]string{
		"FROM file WHERE status <> 'void'": "<nil> []",
		"FROM file WHERE staus <> 'void'":  "select_unsuited",
		"SELEC * FROM file":                "r.yaml, line 2: the query cannot run",
		"FROM orders":                      "r.yaml, line 2: the query cannot run",
	} {
		notes, err := w.CheckNewQuery(t.Context(), table, plan.Memory{}, byRecipe(t, "\nselect: "+query).Document)
		requireWords(t, fmt.Sprint(err, " ", notes), want)
	}
}

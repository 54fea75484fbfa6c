package tables

import (
	"context"
	"reflect"
	"strings"
	"testing"

	"lading/internal/load"
	"lading/internal/report"
	"lading/internal/spec"
	"lading/internal/target"
	tt "lading/internal/target/targettest"
)

func (f fixture) setRecipe(text string) (Revision, error) {
	return f.SetRecipe(f.t.Context(), Request{Table: sales}, tt.Must(spec.ReadRecipe("", strings.NewReader(text))))
}

func (f fixture) printedRecipe() string {
	return string(tt.Must(tt.Must(f.Recipe(f.t.Context(), f.table())).YAML()))
}

func TestEditingARecipeLosesNothingElse(t *testing.T) {
	f := newFixture(t)
	f.load(sales, target.Append, "id;day;price;paid;rate\n1;31/01/2024;€1,50;1;5%\n3;;;0;\n")
	f.load(sales, target.Append, "id,day,price,paid,rate\n2,01/31/2024,€2.50,0,6%\n")
	before, printed := tt.Must(load.ReadMemory(f.table())), f.printedRecipe()
	edited := strings.Replace(printed, "# detected: integer", "\n    unique: true", 1)
	for _, text := range []string{edited, printed} {
		if tt.Must(f.setRecipe(text)).Change == nil {
			t.Fatalf("nothing was changed by:\n%s", text)
		}
	}
	after := tt.Must(load.ReadMemory(f.table()))
	if len(before.Columns) < 3 || !reflect.DeepEqual(after.Columns, before.Columns) || after.Dialect != before.Dialect {
		t.Errorf("the memory was %+v, and is %+v", before, after)
	}
}

func TestASetDateOrderSettlesTheNextFile(t *testing.T) {
	f := newFixture(t)
	f.load(sales, target.Append, "id,day\n1,31/01/2024\n")
	tt.Must(f.setRecipe("options: {date_order: mdy}"))
	f.load(sales, target.Append, "id,day\n2,03/04/2024\n")
	if _, err := f.setRecipe("columns: [{name: day, enum: [2024-01-31, 2024-03-04]}]"); err != nil {
		t.Error(err)
	}
}

// overtakingTarget lets something land just before the first recipe would.
type overtakingTarget struct {
	target.Rememberer
	meanwhile func()
}

func (o *overtakingTarget) Remember(ctx context.Context, base *target.Table, e target.Entry) (target.Entry, error) {
	o.meanwhile()
	o.meanwhile = func() {}
	return o.Rememberer.Remember(ctx, base, e)
}

func TestARuleMeetsTheRowsThatLandWhileItIsChecked(t *testing.T) {
	f := newFixture(t)
	f.load(sales, target.Append, "id\n7\n8\n")
	f.can.Rememberer = &overtakingTarget{f.can.Rememberer, func() { f.load(sales, target.Append, "id\n8\n") }}
	if _, err := f.setRecipe("columns: [{name: id, unique: true}]"); !report.HasCode(err, "rules_broken") {
		t.Errorf("setting the rule gave %v", err)
	}
}

func TestARecipeIsHeldAgainstTheTablesColumns(t *testing.T) {
	f := newFixture(t)
	f.load(sales, target.Append, "amount,note\n1.5,x\n")
	for column, want := range map[string]string{
		"{name: amuont, required: true}": `requires column "amuont", and table main.sales has none, though it has amount`,
		"{name: amuont, minimum: 0}":     `warning: The recipe names column "amuont"`,
		"{name: later, type: date}":      `info: The recipe names column "later"`,
		"{name: total, from: Amount}":    "lading alter main.sales --rename amount=total",
		"{name: note, exclude: true}":    "lading alter main.sales --drop note",
		"{name: amount, type: percent}":  "lading alter main.sales --type amount=percent",
		"{name: amount, type: decimal}":  "set",
	} {
		said := "set"
		done, err := f.setRecipe("columns: [" + column + "]")
		if err != nil {
			said = err.Error()
		} else if len(done.Notes) > 0 {
			said = string(done.Notes[0].Level) + ": " + done.Notes[0].Message
		}
		if !strings.Contains(said, want) {
			t.Errorf("%s gives %s", column, said)
		}
	}
}

package load

import (
	"fmt"
	"strings"
	"testing"

	"lading/internal/reading"
	"lading/internal/recipe"
	"lading/internal/report"
	"lading/internal/spec"
	"lading/internal/target"
	tt "lading/internal/target/targettest"
)

// renaming takes pairs written OLD=NEW.
func renaming(pairs ...string) reading.Options {
	o := reading.Options{Rename: map[string]string{}}
	for _, pair := range pairs {
		old, name, _ := strings.Cut(pair, "=")
		o.Rename[old] = name
	}
	return o
}

func under(o reading.Options) spec.Load { return spec.Load{Recipe: recipe.Recipe{Options: o}} }

// together loads the texts in one command, and returns each one's error code, or "ok".
func (w warehouse) together(asked spec.Load, texts ...string) string {
	asked.Table = tableName
	var requests []Request
	for i, text := range texts {
		requests = append(requests, Request{File: fileOf(w.T, fmt.Sprint(i, ".csv"), text), Load: asked})
	}
	feed := FeedOf(requests)
	for i := range requests {
		requests[i].Feed = feed
	}
	var outcomes []string
	for _, err := range w.ImportTogether(w.Context(), requests) {
		outcome := "ok"
		if err != nil {
			outcome = report.From(err).Code
		}
		outcomes = append(outcomes, outcome)
	}
	return strings.Join(outcomes, " ")
}

func (w warehouse) edit(o reading.Options, drop ...string) {
	w.Helper()
	if _, err := w.alter(o, drop...); err != nil {
		w.Fatal(err)
	}
}

func (w warehouse) undoLast(id string) {
	w.Helper()
	if _, err := w.store.Undo(w.Context(), tableName, target.Entry{ID: id}); err != nil {
		w.Fatal(err)
	}
}

func TestOneFileOfACommandIsEnoughForAnOption(t *testing.T) {
	t.Parallel()
	files := []string{"id,Order Total\n2,5\n", "id,Net Amount,ssn\n3,6.5,x\n", "id,order_total\n4,7\n"}
	const refused = "unknown_column unknown_column unknown_column"
	for name, c := range map[string]struct {
		options        reading.Options
		outcomes, want string
	}{
		"rename, exclude and type": {
			reading.Options{
				Rename: map[string]string{"Net Amount": "order_total"}, Exclude: []string{"ssn"},
				Types: map[string]string{"Net Amount": "decimal(9,2)"},
			},
			"ok ok ok", "id integer, order_total decimal(9,2)|2,5.00|3,6.50|4,7.00",
		},
		"a new name as typed": {
			reading.Options{Rename: map[string]string{"net_amount": "Order Total"}, Exclude: []string{"ssn"}},
			"ok ok ok", "id integer, Order Total decimal(18,1)|2,5.0|3,6.5|4,7.0",
		},
		"a slip in a rename":     {renaming("Net Amuont=order_total"), refused, "no table"},
		"a slip in an exclusion": {reading.Options{Exclude: []string{"snn"}}, refused, "no table"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWarehouse(t)
			if got := w.together(under(c.options), files...); got != c.outcomes {
				t.Errorf("the files ended as %s", got)
			}
			w.holds(c.want)
		})
	}
}

func TestAnEarlierFileIsEnoughForAnOption(t *testing.T) {
	w := newWarehouse(t)
	o := renaming("Net Amount=amount")
	o.Exclude, o.Types = []string{"ssn"}, map[string]string{"amount": "float"}
	w.refuse("id,amount\n2,5\n", under(o), "unknown_column", "Net Amount")
	w.load("id,Net Amount,ssn\n3,6,x\n", under(o))
	w.warns(w.load("id,amount\n2,5\n", under(o)), "")
	w.refuse("id,Amount,Net Amount\n4,7,8\n", spec.Load{}, "duplicate_column", `"Amount" and "Net Amount"`)
	w.refuse("id,total\n4,7\n", under(renaming("amount=total")), "unknown_column")
	w.holds("id integer, amount float|3,6|2,5")
}

func TestARenamedHeaderIsOfferedAndASplitCanBeJoined(t *testing.T) {
	w := newWarehouse(t)
	const renamed = "id,Net Amount,day\n3,6.5,2024-02-01\n"
	w.load("id,Amount,day\n2,5,2024-01-01\n", spec.Load{})
	w.refuse(renamed, spec.Load{}, "schema_difference", "pass --rename net_amount=amount")
	r := w.load(renamed, evolve)
	w.warns(r, "column_looks_renamed")
	requireWords(t, r.Warnings()[0].Message, "lading alter main.t --rename net_amount=amount")
	split := w.contents()

	w.edit(renaming("net_amount=amount"))
	w.undoLast("undo")
	w.holds(split)
	w.edit(renaming("net_amount=amount"))
	w.warns(w.load("id,Net Amount,day\n4,7,2024-03-01\n", spec.Load{}), "")
	w.warns(w.load("id,Amount,day\n5,8,2024-04-01\n", spec.Load{}), "")
	w.holds("id integer, amount decimal(38,1), day date|" +
		"2,5.0,2024-01-01|3,6.5,2024-02-01|4,7.0,2024-03-01|5,8.0,2024-04-01")
}

func TestWhatATableRemembersFollowsARename(t *testing.T) {
	w := newWarehouse(t)
	w.load("id,Due On,qty,at\n2,25/04/2024,unknown,1706702400\n", spec.Load{})
	o := renaming("id=key", "Due On=due", "qty=units", "at=seen")
	o.Types, o.Nulls = map[string]string{"qty": "integer", "seen": "epoch"}, []string{"unknown"}
	w.edit(o)
	w.warns(w.load("id,Due On,qty,at\n3,03/04/2024,unknown,0\n", spec.Load{}), "")
	w.warns(w.load("key,due,units,seen\n2,05/04/2024,7,60\n", spec.Load{Mode: target.Merge, Key: []string{"id"}}), "")
	w.holds("key integer, due date, units integer, seen timestamptz|" +
		"3,2024-04-03,,1970-01-01T00:00:00Z|2,2024-04-05,7,1970-01-01T00:01:00Z")
}

func TestAHeaderFillsTheSameColumnAfterAnyEdit(t *testing.T) {
	t.Parallel()
	type alteration struct {
		rename string
		drop   []string
	}
	for name, c := range map[string]struct {
		steps []alteration
		want  string
	}{
		"a swap": {
			[]alteration{{rename: "a=b b=a"}},
			"b integer, a integer, c integer|2,3,4|5,6,7",
		},
		"a swap and back": {
			[]alteration{{rename: "a=b b=a"}, {rename: "a=b b=a"}},
			"a integer, b integer, c integer|2,3,4|5,6,7",
		},
		"a chain": {
			[]alteration{{rename: "a=b b=c c=d"}},
			"b integer, c integer, d integer|2,3,4|5,6,7",
		},
		"one after another": {
			[]alteration{{rename: "a=x"}, {rename: "b=a"}, {rename: "x=X"}},
			"X integer, a integer, c integer|2,3,4|5,6,7",
		},
		"a drop": {
			[]alteration{{rename: "b=x"}, {drop: []string{"x"}}},
			"a integer, c integer|2,4|5,7",
		},
		"a dropped name": {
			[]alteration{{"a=b", []string{"b"}}},
			"b integer, c integer|2,4|5,7",
		},
		"a name dropped before": {
			[]alteration{{rename: "a=b b=a"}, {drop: []string{"a"}}, {rename: "c=a"}},
			"b integer, a integer|2,4|5,7",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWarehouse(t)
			w.load("a,b,c\n2,3,4\n", spec.Load{})
			for _, step := range c.steps {
				w.edit(renaming(strings.Fields(step.rename)...), step.drop...)
			}
			w.warns(w.load("a,b,c\n5,6,7\n", evolve), "")
			w.holds(c.want)
		})
	}
}

func TestADroppedColumnComesBackEmpty(t *testing.T) {
	w := newWarehouse(t)
	w.load("id,note\n2,old\n", spec.Load{})
	w.edit(reading.Options{}, "note")
	w.load("id\n3\n", spec.Load{})
	again := under(renaming("note=note"))
	again.Evolve = true
	w.load("id,note\n4,7\n", again)
	w.holds("id integer, note integer|2,|3,|4,7")
}

func TestAnEditThatMakesNoSenseChangesNothing(t *testing.T) {
	w := newWarehouse(t)
	w.load("a,b,c d\n2,3,x\n", spec.Load{})
	before := w.contents()
	for _, c := range []struct {
		options    reading.Options
		drop, code string
	}{
		{renaming("x=y"), "", "unknown_column"},
		{renaming(), "x", "unknown_column"},
		{renaming(), "a b c_d", "last_column"},
		{renaming("a=a"), "", "nothing_to_alter"},
		{renaming("a= "), "", "invalid_option"},
		{renaming("a=x"), "a", "invalid_option"},
		{renaming("a=x", "b=X"), "", "duplicate_column"},
		{renaming("a=C D"), "", "duplicate_column"},
		{renaming("a=b"), "", "duplicate_column"},
		{renaming("a=c_d"), "", "duplicate_column"},
		{asking("a", "string"), "a", "invalid_option"},
		{reading.Options{Nulls: []string{"x"}}, "a", "invalid_option"},
		{asking("c_d", "integer"), "b", "bad_row"},
	} {
		if _, err := w.alter(c.options, strings.Fields(c.drop)...); !report.HasCode(err, c.code) {
			t.Errorf("%+v, dropping %q: %v, want %s", c.options, c.drop, err, c.code)
		}
	}
	w.holds(before)
}

func TestAnAlterKeepsToTheRules(t *testing.T) {
	w := newWarehouse(t)
	ruled := recipe.Recipe{Columns: recipe.Columns{{Name: "code", Rules: recipe.Rules{Unique: true}}}}
	w.load("code,n\n01,2\n1,3\n", spec.Load{Recipe: ruled})
	o := renaming("code=sku")
	o.Types = map[string]string{"code": "integer"}
	if _, err := w.alter(o); !report.HasCode(err, "rules_broken") {
		t.Errorf("making 01 and 1 equal gave %v", err)
	}
	w.edit(renaming("code=sku"))
	w.refuse("code,n\n01,4\n", spec.Load{}, "bad_row", "sku", "unique")
}

func TestFollowingAnOfferSkipsTheEarlierFilesQuietly(t *testing.T) {
	w := newWarehouse(t)
	w.load("id,amount\n2,5\n", spec.Load{})
	offered := under(renaming("net_amount=amount"))
	offered.Strict = true
	if got := w.together(offered, "id,amount\n2,5\n", "id,Net Amount\n3,6\n"); got != "ok ok" {
		t.Errorf("the files ended as %s", got)
	}
	apart := under(renaming("amt=amt"))
	apart.Evolve = true
	w.warns(w.load("id,amt\n4,7\n", apart), "")
	w.holds("id integer, amount integer, amt integer|2,5,|3,6,|4,,7")
}

func TestADroppedSourceColumnCanBeAskedForAgain(t *testing.T) {
	w := newWarehouse(t)
	lined := spec.Load{Recipe: recipe.Recipe{SourceColumns: []string{recipe.SourceLine}}}
	w.load("line\n7\n", lined)
	w.edit(reading.Options{}, "_line")
	w.load("line\n8\n", spec.Load{})
	w.load("line\n9\n", lined)
	w.holds("line integer, _line integer|7,|8,|9,2")
}

func TestASerialThatTheClocksSkipGetsAWarning(t *testing.T) {
	w := newWarehouse(t)
	o := asking("at", "excel_date")
	o.Timezone = "Europe/Vienna"
	w.warns(w.load("at\n45382.1\n", under(o)), "unclear_local_time")
	w.holds("at timestamptz|2024-03-31T01:24:00Z")
}

func TestRenamingAStoredColumnsHeaderOffersTheAlter(t *testing.T) {
	const alter = "lading alter main.t --rename amt=total --rename txt=note"
	w, asked := newWarehouse(t), byRecipe(t, "columns: [{name: total, from: Amt}, {name: note, from: txt}]")
	w.load("id,Amt,txt\n2,5,a\n", spec.Load{})
	w.refuse("id,Amt,txt\n3,6,b\n", asked, "schema_difference", alter)
	asked.Evolve = true
	requireWords(t, w.load("id,Amt,txt\n3,6,b\n", asked).Warnings()[0].Message, alter)
	w.refuse("id,Amt,txt\n4,7,c\n", spec.Load{}, "schema_difference", alter)
	w.edit(renaming("amt=total", "txt=note"))
	w.warns(w.load("id,Amt,txt\n4,7,c\n", asked), "")
	w.holds("id integer, total integer, note string|2,5,a|3,6,b|4,7,c")
}

func TestAnExcludedColumnUnderAnotherHeaderGetsAWarning(t *testing.T) {
	w := newWarehouse(t)
	w.warns(w.load("id,SSN,ssn_checked\n2,1,x\n", byRecipe(t, "columns: [{name: ssn, exclude: true}]")), "")
	w.warns(w.load("id,ssn_checked,city\n3,x,Graz\n", evolve), "")
	w.warns(w.load("id,SSN No,ssn_checked,city\n4,1,x,Linz\n", evolve), "excluded_looks_renamed")
}

func TestAnAlterWarnsOnlyWhereItBreaksTheQuery(t *testing.T) {
	w := newSelecting(t)
	w.load("id,status\n2,open\n", selecting("FROM file WHERE status <> 'void'"))
	w.warns(tt.Must(w.alter(renaming("status=state"))), "")
	w.warns(w.load("id,status\n3,paid\n4,void\n", spec.Load{}), "")
	w.holds("id integer, state string|2,open|3,paid")
	w.warns(tt.Must(w.alter(reading.Options{}, "state")), "select_names_column")
}

func TestAColumnThatALaterFileOfTheCommandHasIsNoSlip(t *testing.T) {
	w, asked := newWarehouse(t), byRecipe(t, "columns: [{name: Sales Channel, enum: [web]}]")
	asked.Evolve, asked.Strict = true, true
	if got := w.together(asked, "id\n2\n", "id\n3\n"); got != "strict strict" {
		t.Errorf("without the column: %s", got)
	}
	if got := w.together(asked, "id\n2\n", "id,Sales Channel\n3,web\n"); got != "ok ok" {
		t.Errorf("with the column: %s", got)
	}
}

func TestExcludingAStoredColumnOffersToDropIt(t *testing.T) {
	w := newWarehouse(t)
	w.load("id,SSN\n2,a\n", spec.Load{})
	w.refuse("id,SSN\n3,b\n", byRecipe(t, "columns: [{name: ssn, exclude: true}]"), "schema_difference",
		"lading alter main.t --drop ssn")
}

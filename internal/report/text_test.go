package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"lading/internal/setting"
)

// buttons is a front end that has no commands, and no way to read all sheets.
type buttons struct{}

func (buttons) Setting(use setting.Use) (string, bool) {
	spelled := "[" + strings.TrimSpace(string(use.Name)+" "+use.Value) + "]"
	if use.Verb {
		spelled = "choose " + spelled
	}
	return spelled, use.Name != setting.AllSheets
}

func (buttons) Command(Command) (string, bool) { return "a command", false }

func TestEachVoiceSpellsTheSameText(t *testing.T) {
	inner := Data.Errorf("x", "%s is odd", setting.Quote).Try("%s", setting.Quote.Pass("none"))
	for _, c := range []struct {
		text          Text
		flags, button string
	}{
		{Textf("Line %d. %s", 3, setting.SkipRows.Pass(0)), "Line 3. Pass --skip-rows 0", "Line 3. Choose [skip-rows 0]"},
		{Textf("%[2]s or %[1]s", setting.Evolve.On(), setting.Mode), "--mode or --evolve", "[mode] or [evolve]"},
		{Textf("%s", setting.Type.To(setting.For("a b", "date"))), "--type 'a b=date'", "[type date]"},
		{Textf("pick one%s", Asidef(", or %s", setting.AllSheets.On())), "pick one, or --all-sheets", "pick one"},
		{Textf("mend it%s", Asidef(", or run %s", Run("undo", "it's"))), `mend it, or run lading undo 'it'\''s'`, "mend it"},
		{Textf("%s has %d%%", Quote("pass --force"), 5), `"pass --force" has 5%`, `"pass --force" has 5%`},
		{Join([]Text{Textf("a"), Textf("%s", setting.Key)}, "; "), "a; --key", "a; [key]"},
		{
			Data.Errorf("y", "%w!", fmt.Errorf("reading: %w", inner)).Text(),
			"reading: --quote is odd\nWhat to try: pass --quote none!", "reading: [quote] is odd\nWhat to try: choose [quote none]!",
		},
	} {
		if got := c.text.String(); got != c.flags {
			t.Errorf("got %q, want %q", got, c.flags)
		}
		if got := c.text.In(buttons{}); got != c.button {
			t.Errorf("got %q, want %q", got, c.button)
		}
	}
}

func TestCommandsFindTheSameHome(t *testing.T) {
	got := Textf("run %s", Run("drop", "t")).In(Flags{Program: "./lading", Place: []string{"--home", "my data"}})
	if want := "run ./lading drop t --home 'my data'"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStoredMessagesKeepTheirRemedies(t *testing.T) {
	stored, _ := json.Marshal(Warnf("footer", "%s or %s", setting.SkipFooter.To(2), setting.SkipRows.Like("N")))
	var note, old Note
	if err := json.Unmarshal(stored, &note); err != nil {
		t.Fatal(err)
	}
	if offers := note.Text().Offers(); len(offers) != 1 || offers[0] != setting.SkipFooter.To(2) {
		t.Errorf("the offers are %v", offers)
	}
	if err := json.Unmarshal([]byte(`{"message": "pass --force"}`), &old); err != nil || old.In(buttons{}).Message != "pass --force" {
		t.Errorf("a note without parts becomes %q, %v", old.In(buttons{}).Message, err)
	}
}

package e2e

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"lading/internal/api/apitest"
)

// released has a home folder as the first release left it, and that release's answers.
// scripts/released-home.sh says what is in it.
const released = "testdata/released"

// newUpgrader has a copy of that home, and its token.
func newUpgrader(t *testing.T) (u *user, token string) {
	u = newUser(t)
	secret, err := os.ReadFile(released + "/token")
	if err == nil {
		err = os.CopyFS(u.home, os.DirFS(released+"/home"))
	}
	if err != nil {
		t.Fatal(err)
	}
	return u, strings.TrimSpace(string(secret))
}

// keeps reports whether a JSON value has all that an older one had. It may have more members.
func keeps(old, now any) bool {
	switch old := old.(type) {
	case map[string]any:
		members, ok := now.(map[string]any)
		for name, value := range old {
			found, has := members[name]
			ok = ok && has && keeps(value, found)
		}
		return ok
	case []any:
		items, ok := now.([]any)
		ok = ok && len(items) == len(old)
		for i, value := range old {
			ok = ok && keeps(value, items[i])
		}
		return ok
	}
	return reflect.DeepEqual(old, now)
}

func TestServeGoesOnWithTheReleasesHome(t *testing.T) {
	t.Parallel()
	u, token := newUpgrader(t)
	release := u.lockFile("catalog.db") // which keeps the unfinished job from adding to the answers
	s := u.serve()
	s.Get("/tables").Is(401)
	s.Client = s.As(token)
	newerEvent := s.Get("/events?limit=1").Is(200).At("events.0.id") // that job's upload
	compared := 0
	answers := os.DirFS(released + "/answers")
	s.Must(fs.WalkDir(answers, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		route := "/" + strings.TrimSuffix(path, ".json")
		if route == "/events" {
			route += "?before=" + newerEvent
		}
		text, err := fs.ReadFile(answers, path)
		s.Must(err)
		was, is := strings.ReplaceAll(string(text), "/tmp/lading-released/home", u.home), s.Get(route).Is(200).Body
		var old, now any
		s.Must(json.Unmarshal([]byte(was), &old))
		if compared++; json.Unmarshal([]byte(is), &now) != nil || !keeps(old, now) {
			t.Errorf("%s was\n%s\nand is\n%s", route, was, is)
		}
		return nil
	}))
	if release(); compared < 7 {
		t.Errorf("only %d answers were compared", compared)
	}

	s.Ended("/jobs/"+s.Get("/jobs?limit=1").At("jobs.0.id")).Is(200, "status=COMPLETED", "attempts=2", "table=main.late")
	s.Get("/tables/late").Is(200, "connection.name=Late")
	waiting := "/files/" + s.Get("/files").Is(200, `files.*.fileName=["dated.csv","bad.csv"]`).At("files.0.id")
	s.Call("POST", waiting+"/import"+apitest.Wait, "").Is(200)
	s.SQL("FROM late UNION ALL FROM dated").Is(200, `columns.*.name=["day"]`, `rows=[["2024-04-03"],["2024-04-03"]]`)

	sent := s.Get("/tables/sent").Is(200)
	connection, original := "/connections/"+sent.At("connection.id"), sent.At("connection.fileId")
	s.Call("POST", "/files/"+original+"/import", "").Is(200, "id="+original)
	next := s.Form(connection+"/file"+apitest.Wait+"&tableVersion="+sent.At("version"), "next.csv", "sku,price,day\nC3,3.00,soon\n").
		Is(200, "receipt.rowsReplaced=2")
	s.Call("POST", "/tables/sent/undo", `{"loadId": "`+next.At("id")+`"}`).Is(200, "tableRows=2")
	if got := s.Get(connection + "/file").Is(200).Body; !strings.HasPrefix(got, "sku,price,day\nA1,") {
		t.Errorf("the original is %q", got)
	}

	u.run("import", u.write("feb.csv", "Id;Paid;Day\n3;7,25;03/02/2024\n"), "--table", "pay")
	s.SQL("SELECT amount, day FROM pay WHERE id = 3").Is(200, `rows=[[7.25,"2024-02-03"]]`)
	s.Get("/tables/seen/rows").Is(200, `rows=[[2,"changed"],[3,"three"]]`)
	s.stop(syscall.SIGTERM)
	u.run("gc")
	for _, table := range []string{"pay", "sent", "late", "seen__changes"} {
		u.run("verify", table)
	}
}

func TestServeGuardsTheReleasesTokens(t *testing.T) {
	t.Parallel()
	for _, openedSince := range []bool{false, true} {
		u, _ := newUpgrader(t)
		lost := []string{"state.db"}
		if openedSince {
			u.run("token", "list")
			lost = append(lost, "uploads")
		}
		for _, name := range lost {
			if err := os.RemoveAll(filepath.Join(u.home, name)); err != nil {
				t.Fatal(err)
			}
		}
		u.findsTokensLost()
	}
}

func TestAReleasedTableShowsWhatItRemembersAsARecipe(t *testing.T) {
	t.Parallel()
	u, _ := newUpgrader(t)
	printed := u.run("recipe", "pay")
	requireWords(t, printed, []string{"name: amount", "from: [paid]", "{value: ','}", "{value: dmy}"})
	requireWords(t, u.run("recipe", "pay", "--set", u.write("pay.yaml", printed)), []string{"nothing changed"})

	stricter := strings.Replace(printed, "from: [paid]", "from: [paid]\n    minimum: 0", 1)
	u.run("recipe", "pay", "--set", u.write("pay.yaml", stricter))
	next := u.write("feb.csv", "Id;Paid;Day\n3;-1,00;03/02/2024\n4;1,00;03/02/2024\n")
	u.run("import", next, "--table", "pay", "--on-error", "quarantine")
	got := u.run("query", "SELECT id, amount, day FROM pay WHERE id > 2", "--format", "csv")
	if !strings.HasSuffix(strings.TrimSpace(got), "day\n4,1.00,2024-02-03") {
		t.Errorf("the new rows are %q", got)
	}
}

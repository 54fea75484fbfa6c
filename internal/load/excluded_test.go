package load

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lading/internal/reading"
	"lading/internal/spec"
)

const secret = "s3cret"

// keepsNoSecret loads a file without its column ssn, and checks the texts of its bad rows.
// A ! stands for one that is withheld.
func keepsNoSecret(t *testing.T, name, text string, want ...string) {
	t.Run(name, func(t *testing.T) {
		w := newWarehouse(t)
		l := ruled(t, "{name: ssn, exclude: true}, {name: at_ssn, exclude: true}, {name: n, type: integer, minimum: 0}")
		l.Table = tableName
		failed, err := w.Import(t.Context(), Request{File: fileOf(t, name, text), Load: l})
		if err == nil {
			t.Fatal("the load did not fail")
		}
		r, err := w.Import(t.Context(), Request{File: fileOf(t, name, text), Load: aside(l)})
		if err != nil {
			t.Fatal(err)
		}
		table, _ := w.store.Describe(t.Context(), tableName)
		history, _ := w.store.History(t.Context(), table)
		file, err := w.store.Open(t.Context(), history[0].Rejects.Location)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		kept, _ := io.ReadAll(file)
		all, _ := json.Marshal([]any{failed, r, history, string(kept), w.contents()})
		if strings.Contains(string(all), secret) {
			t.Errorf("the secret is in %s", all)
		}
		var got []string
		mended := history[0].Rejects.Header + "\n"
		for _, reject := range r.Rejects {
			if got = append(got, reject.Raw); reject.Withheld {
				got[len(got)-1] = "!"
			} else if reject.Rule != "" {
				mended += strings.Replace(reject.Raw, "-1", "1", 1) + "\n"
			}
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("the bad rows are %q, want %q", got, want)
		}
		again, err := w.Import(t.Context(), Request{File: fileOf(t, "mended", mended), Load: l})
		if again.RowsLoaded != 1 {
			t.Errorf("%q loaded %d rows: %v", mended, again.RowsLoaded, err)
		}
	})
}

func TestExcludedCellsAreKeptOutOfRejects(t *testing.T) {
	t.Parallel()
	const clean = "who,ssn,n\nann,s3cret,1\nbob,s3cret,-1\ncy,s3cret,2\n"
	keepsNoSecret(t, "t.csv", "who,n,ssn,z\na,1,s3cret,z\n"+
		"\"b,\"\"\",-1, \"s3cret\n,\"\"\" ,z\nc,x,s3cret,z,,\n"+
		"d,e,1,f,s3cret\ng,s3cret,z\nh,1,\"s3cret,z\ni,1,s3cret,z\n",
		`"b,""",-1,,z`, "c,x,,z,,", "!", "!", "!")
	keepsNoSecret(t, "t.jsonl", `{"n":1,"ssn":"s3cret","at":{"ssn":"s3cret","zip":"a"}}
{"n":-1,"\u0073sn":["s3cret"], "at": {"ssn" : "s3cret","zip":"b"}}
{"n":1,"n":2,"ssn":"s3cret"}
{"n":1,"n":2,"SSN":"s3cret"}
{"n":1,"ssn":"s3cret
["s3cret"]
{"n":2}
{"n":3}
`, `{"n":-1,"\u0073sn":null, "at": {"ssn" : null,"zip":"b"}}`, `{"n":1,"n":2,"ssn":null}`, "!", "!", "!")
	keepsNoSecret(t, "t.json", `[["who","n","ssn"],["a",1,"s3cret"],["b",-1,"s3cret"],["c","s3cret"],["d",1,2,"s3cret"],
["e",3,"s3cret"],["f",3,"s3cret"]]`, `["b",-1,null]`, "!", "!")
	for name, want := range map[string]string{"t.xlsx": "bob,,-1", "t.parquet": `{"who":"bob","ssn":null,"n":-1}`} {
		path := filepath.Join(t.TempDir(), name)
		if _, err := new(Loader).Convert(t.Context(), Request{File: fileOf(t, "t.csv", clean)}, path); err != nil {
			t.Fatal(err)
		}
		text, _ := os.ReadFile(path)
		keepsNoSecret(t, name, string(text), want)
	}
}

func TestExcludedCellsAreKeptOutOfErrors(t *testing.T) {
	t.Parallel()
	loader := Loader{Limits: reading.DefaultLimits()}
	loader.Limits.FieldBytes = 10
	for name, text := range map[string]string{
		"long.csv": "n,ssn\n1,s3cret-s3cret\n", "cut.json": `[{"n":1,"ssn":"s3cret" "m":2}]`,
		"all.jsonl": `{"ssn":s3cret}`,
	} {
		var l spec.Load
		l.Options.Exclude = []string{"ssn"}
		_, err := loader.Preview(t.Context(), Request{File: fileOf(t, name, text), Load: l}, 1, 0)
		if err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestAShortRowWarnsThatAnExcludedCellMayHaveSlipped(t *testing.T) {
	r := newWarehouse(t).load("n,who,ssn\n1,ann,x\n2,bob x\n3,cy,x\n", ruled(t, "{name: ssn, exclude: true}"))
	requireWords(t, r.Warnings()[0].Message, "line 3", "excluded column")
}

package trino

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"lading/internal/query"
	"lading/internal/render"
	"lading/internal/report"
)

// standIn speaks enough of Trino's client protocol to answer each query with the same pages.
// The tests of the built binary hold the engine to a real Trino.
type standIn struct {
	*httptest.Server
	mutex sync.Mutex
	// statements has each one that came, after "tx: " where it ran in the transaction.
	statements []string
}

// start takes each page as the members of its JSON object.
func start(t *testing.T, confined bool, pages ...string) (*Engine, *standIn) {
	s, mux := &standIn{}, http.NewServeMux()
	answers := map[string][]string{
		"query": pages, "other": {`"updateType": "DONE"`},
		"catalogs": {result(`[["iceberg"], ["billing"]]`, column("Catalog", "varchar", typed("varchar")))},
	}
	mux.HandleFunc("POST /v1/statement", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		statement, answer := string(body), "query"
		switch {
		case strings.HasPrefix(statement, "START TRANSACTION"):
			w.Header().Set("X-Trino-Started-Transaction-Id", "one")
			answer = "other"
		case statement == "ROLLBACK":
			answer = "other"
		case statement == "SHOW CATALOGS":
			answer = "catalogs"
		}
		if r.Header.Get("X-Trino-Transaction-Id") == "one" {
			statement = "tx: " + statement
		}
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.statements = append(s.statements, statement)
		fmt.Fprintf(w, `{"id": "q", "nextUri": "%s/%s/0"}`, s.URL, answer)
	})
	for answer, pages := range answers {
		for i, page := range pages {
			mux.HandleFunc(fmt.Sprintf("GET /%s/%d", answer, i), func(w http.ResponseWriter, _ *http.Request) {
				next := ""
				if i+1 < len(pages) {
					next = fmt.Sprintf("%s/%s/%d", s.URL, answer, i+1)
				}
				fmt.Fprintf(w, `{"id": "q", "nextUri": %q, %s}`, next, page)
			})
		}
	}
	mux.HandleFunc("DELETE /", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	s.Server = httptest.NewServer(mux)
	t.Cleanup(s.Close)
	engine, err := New(Config{URL: s.URL, Confined: confined, Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	return engine, s
}

func (s *standIn) received() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.statements)
}

func result(rows string, columns ...string) string {
	return fmt.Sprintf(`"columns": [%s], "data": %s`, strings.Join(columns, ","), rows)
}

func column(name, spelled, signature string) string {
	return fmt.Sprintf(`{"name": %q, "type": %q, "typeSignature": %s}`, name, spelled, signature)
}

// typed gives a type's signature. Its arguments are numbers or signatures.
func typed(raw string, arguments ...any) string {
	var spelled []string
	for _, argument := range arguments {
		kind := "LONG"
		if text, isType := argument.(string); isType && strings.Contains(text[:12], "fieldName") {
			kind = "NAMED_TYPE"
		} else if isType {
			kind = "TYPE"
		}
		spelled = append(spelled, fmt.Sprintf(`{"kind": %q, "value": %v}`, kind, argument))
	}
	return fmt.Sprintf(`{"rawType": %q, "arguments": [%s]}`, raw, strings.Join(spelled, ","))
}

func member(name, signature string) string {
	return fmt.Sprintf(`{"fieldName": {"name": %q}, "typeSignature": %s}`, name, signature)
}

var number = column("n", "bigint", typed("bigint"))

// run returns the result, closed, and its rows as JSON Lines.
func run(t *testing.T, e *Engine, request query.Request) (r *query.Result, rows string, err error) {
	if r, err = e.Run(t.Context(), request); err != nil {
		return nil, "", err
	}
	defer r.Close()
	for batch, err := range r.Batches() {
		if err != nil {
			return r, rows, err
		}
		rows += string(render.AppendJSONLines(nil, r.Columns, batch))
	}
	return r, rows, nil
}

func TestValuesKeepTheirTypesAndDigits(t *testing.T) {
	t.Parallel()
	const zoned = "timestamp with time zone"
	for _, c := range []struct{ trino, signature, sent, ours, want string }{
		{"bigint", typed("bigint"), `9007199254740993`, "integer", `9007199254740993`},
		{"boolean", typed("boolean"), `true`, "boolean", `true`},
		{"double", typed("double"), `0.1`, "float", `0.1`},
		{"decimal(38,2)", typed("decimal", 38, 2), `"123456789012345678901234567890.10"`, "decimal(38,2)", `123456789012345678901234567890.10`},
		{"date", typed("date"), `"1969-12-31"`, "date", `"1969-12-31"`},
		{"timestamp(6)", typed("timestamp", 6), `"2024-01-02 03:04:05.123456"`, "timestamp", `"2024-01-02T03:04:05.123456"`},
		{"timestamp(9)", typed("timestamp", 9), `"2024-01-02 03:04:05.123456789"`, "string", `"2024-01-02 03:04:05.123456789"`},
		{"timestamp(3) with time zone", typed(zoned, 3), `"2024-01-02 03:04:05.000 +02:00"`, "timestamptz", `"2024-01-02T01:04:05Z"`},
		{"varbinary", typed("varbinary"), `"AAE="`, "binary", `"AAE="`},
		{"ipaddress", typed("ipaddress"), `"::1"`, "string", `"::1"`},
		{"array(bigint)", typed("array", typed("bigint")), `[9007199254740993, null]`, "list<integer>", `[9007199254740993,null]`},
		{
			"map(varchar, date)", typed("map", typed("varchar"), typed("date")),
			`{"b": "2024-01-02", "a": null}`, "map<string,date>", `{"a":null,"b":"2024-01-02"}`,
		},
		{
			"row(Id bigint)", typed("row", member("Id", typed("bigint"))),
			`[7]`, "struct<Id:integer>", `{"Id":7}`,
		},
	} {
		engine, _ := start(t, false, result("[["+c.sent+"], [null]]", column("v", c.trino, c.signature)))
		r, rows, err := run(t, engine, query.Request{SQL: "SELECT v FROM t"})
		if err != nil {
			t.Errorf("%s: %v", c.trino, err)
			continue
		}
		got := strings.ReplaceAll(r.Columns[0].Type.String(), " ", "")
		if want := `{"v":` + c.want + "}\n" + `{"v":null}` + "\n"; got != c.ours || rows != want {
			t.Errorf("%s is read as %s:\n%swant %s:\n%s", c.trino, got, rows, c.ours, want)
		}
	}
}

func TestAQueryRunsReadOnlyAndStopsAtItsLimit(t *testing.T) {
	t.Parallel()
	engine, server := start(t, true, result("[[1, 1], [2, 2]]", number, number), result("[[3, 3], [4, 4]]", number, number))
	request := query.Request{SQL: "SELECT ?, ?; -- end", Params: []any{json.Number("9007199254740993"), "it's"}, Limit: 3}
	r, rows, err := run(t, engine, request)
	if err != nil || !r.Truncated || !strings.HasSuffix(rows, `{"n":3,"n_2":3}`+"\n") {
		t.Fatalf("got %s, %v", rows, err)
	}
	got := server.received()
	if len(got) < 2 || !strings.Contains(got[0], "READ ONLY") ||
		got[1] != `tx: EXECUTE IMMEDIATE 'SELECT ?, ?' USING 9007199254740993, 'it''s'` {
		t.Errorf("the statements were %q", got)
	}
}

func TestWhatDoesMoreThanReadTheWarehouseIsNeverSent(t *testing.T) {
	t.Parallel()
	for sql, code := range map[string]string{
		"-- nothing":                        "bad_sql",
		"SELECT 1; SELECT 2":                "several_statements",
		"/* SELECT */ DELETE FROM t":        "read_only",
		"EXPLAIN ANALYZE DELETE FROM t":     "read_only",
		"SHOW SESSION":                      "not_allowed",
		`SELECT * FROM "Billing".main.t`:    "not_allowed",
		"TABLE system.runtime.queries":      "not_allowed",
		"SHOW TABLES FROM billing.main":     "not_allowed",
		"SELECT * FROM TABLE(other.f('x'))": "not_allowed",

		"SELECT ';', 'billing.main.t' FROM iceberg.main.t": "",
		"SELECT t.address.city FROM t":                     "",
		"SELECT * FROM TABLE(sequence(1, 3))":              "",
	} {
		engine, server := start(t, true, result("[[1]]", number))
		_, _, err := run(t, engine, query.Request{SQL: sql})
		sent := slices.ContainsFunc(server.received(), func(s string) bool { return strings.Contains(s, sql) })
		if sent != (code == "") || code == "" && err != nil || code != "" && !report.HasCode(err, code) {
			t.Errorf("%s: got %v, want the code %q; sent: %v", sql, err, code, sent)
		}
	}
}

func TestTrinosFailuresGetOurCodes(t *testing.T) {
	t.Parallel()
	for failure, code := range map[string]string{
		`"errorName": "TABLE_NOT_FOUND"`:                                  "unknown_table",
		`"errorName": "CATALOG_NOT_FOUND"`:                                "unknown_table",
		`"errorName": "READ_ONLY_VIOLATION"`:                              "read_only",
		`"errorName": "PERMISSION_DENIED"`:                                "not_allowed",
		`"errorName": "SYNTAX_ERROR", "errorLocation": {"lineNumber": 1}`: "bad_sql",
		`"errorName": "DIVISION_BY_ZERO"`:                                 "query_failed",
	} {
		page := `"error": {"message": "its reason", "errorType": "USER_ERROR", ` + failure + "}"
		many := result("["+strings.Repeat("[1],", 2*batchRows)+"[1]]", number)
		for _, pages := range [][]string{{page}, {many, page}} { // a late failure must not pass for the end
			engine, _ := start(t, false, pages...)
			_, _, err := run(t, engine, query.Request{SQL: "SELECT 1"})
			if !report.HasCode(err, code) || !strings.Contains(err.Error(), "its reason") {
				t.Errorf("%s on page %d: got %v, want %s", failure, len(pages), err, code)
			}
		}
	}
}

func TestAServerThatRefusesIsTheEnginesFailure(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "who are you?", http.StatusUnauthorized)
	}))
	defer server.Close()
	engine, err := New(Config{URL: server.URL})
	if err == nil {
		_, _, err = run(t, engine, query.Request{SQL: "SELECT 1"})
	}
	if !report.HasCode(err, "engine_failed") {
		t.Errorf("got %v", err)
	}
}

func TestNoSecretTravelsOrIsShownInTheClear(t *testing.T) {
	t.Parallel()
	for _, c := range []Config{
		{URL: "http://me:hunter2@localhost:1"}, {URL: "http://localhost:1", Token: "hunter2"},
		{URL: "https://me:hunter2@localhost:1/path"}, {URL: "localhost:1"},
	} {
		if _, err := New(c); !report.HasCode(err, "invalid_config") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

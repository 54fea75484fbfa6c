package snowflake

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"lading/internal/report"
	"lading/internal/target"
	"lading/internal/target/remote"
	"lading/internal/target/snowflake/snowtest"
	tt "lading/internal/target/targettest"
	"lading/internal/testenv"
)

const salesTable = `"RAW"."BILLING"."SALES"`

func everyType() tt.Input {
	columns, rows := tt.EveryType()
	rows[2]["s"] = `\N`
	return tt.Input{Change: target.Change{Columns: columns}, Rows: rows}
}

// Each case is a Snowflake that does not do what we believe it does, or a safeguard taken away.
func TestWrongBeliefStopsTheLoad(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ ignored, pattern, with, code, says string }{
		"no UTC":           {ignored: "TIMEZONE", code: "landing_mismatch", says: "column tz: the least value is 2024-01-31T21:45:00Z in the warehouse and 2024-01-31T13:45:00Z"},
		"local dates":      {ignored: "DATE_INPUT_FORMAT", code: "warehouse_failed", says: "DATE is not recognized"},
		"local times":      {ignored: "TIME_INPUT_FORMAT", code: "warehouse_failed", says: "TIME is not recognized"},
		"local timestamps": {ignored: "TIMESTAMP_INPUT_FORMAT", code: "warehouse_failed", says: "TIMESTAMP is not recognized"},
		"no PARSE_JSON":    {pattern: `PARSE_JSON\("J"\)`, with: `"J"`, code: "warehouse_failed", says: "INSERT"},
		"no NULL_IF":       {pattern: `NULL_IF = \(\)`, code: "landing_mismatch", says: "column s: the warehouse has 1 values other than null where the parts hold 2"},
		"short COPY":       {code: "landing_mismatch", says: "took 2 rows where the parts hold 3"},
		"rounded decimal":  {pattern: `"D" NUMBER\(18,2\)`, with: `"D" NUMBER(18,1)`, code: "landing_mismatch", says: "column d: the greatest value is 0.00"},
		"rounded time":     {pattern: `("TS" TIMESTAMP_NTZ)\(6\)`, with: "$1(0)", code: "landing_mismatch", says: "column ts: the least value"},
		"column of nulls":  {pattern: `PARSE_JSON\("L"\)`, with: "NULL", code: "landing_mismatch", says: "column l: the warehouse has 0 values"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, func(f *fixture) { f.Ignored, f.ShortCopy = c.ignored, name == "short COPY" })
			if c.pattern != "" {
				f.Intercept(func(s *snowtest.Statement) { s.SQL = regexp.MustCompile(c.pattern).ReplaceAllString(s.SQL, c.with) })
			}
			_, err := f.Load(t.Context(), everyType())
			if tt.WantCode(t, err, c.code); !strings.Contains(err.Error(), c.says) {
				t.Errorf("the error is: %v", err)
			}
			if f.Describe(t).Exists() || f.files() > 0 {
				t.Error("the load left a table or files")
			}
		})
	}
}

func TestLiveCheckFindsWhatTheGateCannot(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Intercept(func(s *snowtest.Statement) {
		s.SQL = strings.ReplaceAll(s.SQL, `"WORDS" AS "WORDS"`, `RTRIM("WORDS") AS "WORDS"`)
	})
	_, err := f.warehouse.Check(t.Context())
	if tt.WantCode(t, err, "live_check_failed"); !strings.Contains(err.Error(), `words (string): " padded " came back as " padded"`) {
		t.Errorf("the error is: %v", err)
	}
	if left := tt.Must(f.warehouse.Tables(t.Context())); len(left) > 0 || f.duck(t, "SELECT count(*) FROM raw.billing._lading_loads") != "1" {
		t.Errorf("the check left records, or the tables %v", left)
	}
}

// Every statement of a load goes wrong in turn. The table is then as it was or
// as it should be, in agreement with what the load said, and trying again lands the rows once.
func TestEveryStatementFails(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	old, incoming := tt.Numbered(1, 2, "old"), tt.Numbered(2, 3, "new")
	widening := tt.Loading(target.Merge, incoming)
	widening.Columns = tt.Columns("id string", "name string", "extra uuid")
	for name, c := range map[string]struct {
		before, after []tt.Row
		in            tt.Input
	}{
		"first":   {nil, incoming, tt.Loading(target.Append, incoming)},
		"replace": {old, incoming, tt.Loading(target.Replace, incoming)},
		"widen":   {old, append(old[:1:1], incoming...), widening},
	} {
		for kind, fault := range map[string]snowtest.Fault{"refused": snowtest.Refuse, "reply lost": snowtest.LoseReply, "signed out": snowtest.SignOut} {
			t.Run(name+" "+kind, func(t *testing.T) {
				t.Parallel()
				f := newFixture(t)
				for step := int64(1); ; step++ {
					f.Name.Name = fmt.Sprint("t", step)
					if c.before != nil {
						tt.Must(f.Load(t.Context(), tt.Loading(target.Append, c.before)))
					}
					staged := tt.Must(f.Stage(t.Context(), c.in))
					var seen atomic.Int64
					f.Intercept(func(s *snowtest.Statement) {
						if seen.Add(1) == step {
							s.Fault = fault
						}
					})
					_, err := staged.Publish(t.Context())
					if f.Intercept(nil); err != nil && fault == snowtest.SignOut {
						t.Fatalf("step %d: signing in again gave %v", step, err)
					} else if err != nil {
						f.Want(t, c.before)
						f.ahead.Add(int64(2 * time.Hour)) // past a rewrite of unknown outcome
						tt.Must(f.Load(t.Context(), c.in))
					}
					f.Want(t, c.after)
					if entries := len(f.History(t)); entries != 1+len(c.before)/2 || !f.Granted(fmt.Sprintf(`"RAW"."BILLING"."T%d"`, step)) {
						t.Fatalf("step %d left %d entries, or lost the grants", step, entries)
					}
					if seen.Load() < step {
						return
					}
				}
			})
		}
	}
}

func TestCommitWithoutReply(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]snowtest.Fault{
		"reply lost": snowtest.LoseReply, "hung up": snowtest.HangUp, "token expired": snowtest.ExpireToken, "request lost": snowtest.LoseRequest,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, old := newFixture(t), tt.Numbered(1, 1, "old")
			tt.Must(f.Load(t.Context(), tt.Loading(target.Append, old)))
			in := tt.Loading(target.Append, tt.Numbered(2, 3, "new"))
			in.Rejects = "{}\n"
			happened := f.once("COMMIT", fault)
			entry, err := f.Load(t.Context(), in)
			if fault == snowtest.LoseRequest {
				tt.WantCode(t, err, "commit_failed")
				f.Want(t, old)
				entry, err = f.Load(t.Context(), in)
			}
			if err != nil || entry.TableRows != 3 || !happened.Load() {
				t.Fatalf("the load gave %+v, %v", entry, err)
			}
			f.Want(t, old, in.Rows)
			rejects := tt.Must(f.warehouse.Open(t.Context(), entry.Rejects.Location))
			defer rejects.Close()
			if got := string(tt.Must(io.ReadAll(rejects))); got != in.Rejects {
				t.Errorf("the rejects are %q", got)
			}
		})
	}
}

func TestFailedFirstLoadLeavesTheNameFree(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.once("INSERT INTO "+salesTable, snowtest.Refuse)
	in := everyType()
	in.Rejects = "{}\n"
	if _, err := f.Load(t.Context(), in); err == nil || f.Describe(t).Exists() || f.files() > 0 {
		t.Fatalf("the load gave %v, and left a table or %d files", err, f.files())
	}
	other := tt.Loading(target.Create, tt.Numbered(1, 2, "a"))
	tt.Must(f.Load(t.Context(), other))
	f.Want(t, other.Rows)
}

func TestWritersStayOutOfARewrite(t *testing.T) {
	t.Parallel()
	f, old := newFixture(t), tt.Numbered(1, 2, "old")
	tt.Must(f.Load(t.Context(), tt.Loading(target.Append, old)))
	widening := tt.Loading(target.Append, tt.Numbered(3, 3, "wider"))
	widening.Columns = tt.Columns("id string", "name string")
	racer := tt.Must(f.Stage(t.Context(), tt.Loading(target.Append, tt.Numbered(4, 4, "racer"))))
	late := tt.Must(f.Stage(t.Context(), tt.Loading(target.Append, tt.Numbered(5, 5, "late"))))

	raced := make(chan error, 1)
	var rewriting atomic.Bool
	f.Intercept(func(s *snowtest.Statement) {
		if rewriting.Load() && strings.HasPrefix(s.SQL, "SELECT details") {
			f.ahead.Add(int64(time.Minute))
		}
		if strings.HasPrefix(s.SQL, "CREATE OR REPLACE") {
			rewriting.Store(true)
			_, err := racer.Publish(t.Context())
			raced <- err
			rewriting.Store(false)
		}
	})
	tt.Must(f.Load(t.Context(), widening))
	tt.WantCode(t, <-raced, "table_busy")
	if _, err := late.Publish(t.Context()); !errors.Is(err, target.ErrStale) {
		t.Errorf("a load in the old types gave %v", err)
	}
	f.Want(t, old, widening.Rows)
}

func TestAFirstLoadLandsThoughAnotherMakesTheTableWhileItLooks(t *testing.T) {
	t.Parallel()
	f, first, second := newFixture(t), tt.Numbered(1, 2, "first"), tt.Numbered(3, 4, "second")
	racer := tt.Must(f.Stage(t.Context(), tt.Loading(target.Append, first)))
	late := tt.Must(f.Stage(t.Context(), tt.Loading(target.Append, second)))
	var sawLedger, raced atomic.Bool
	f.Intercept(func(s *snowtest.Statement) {
		if sawLedger.Load() && raced.CompareAndSwap(false, true) {
			if _, err := racer.Publish(t.Context()); err != nil {
				t.Error(err)
			}
		}
		if strings.Contains(strings.ToLower(s.SQL), remote.Ledger) {
			sawLedger.Store(true)
		}
	})
	tt.Must(late.Publish(t.Context()))
	f.Want(t, first, second)
}

func TestFloatsAreNotRoundedIntoText(t *testing.T) {
	t.Parallel()
	f, rows := newFixture(t), []tt.Row{{"v": "0.30000000000000004"}}
	tt.Must(f.Load(t.Context(), tt.Input{Change: target.Change{Columns: tt.Columns("v float")}, Rows: rows}))
	_, err := f.Load(t.Context(), tt.Input{Change: target.Change{Columns: tt.Columns("v string")}, Rows: []tt.Row{{"v": "x"}}})
	if !report.HasCode(err, "lossy_widening") {
		t.Errorf("the load gave %v", err)
	}
	f.Want(t, rows)
}

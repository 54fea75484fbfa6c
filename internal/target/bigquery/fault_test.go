package bigquery

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"lading/internal/target"
	"lading/internal/target/bigquery/bqtest"
	tt "lading/internal/target/targettest"
	"lading/internal/testenv"
)

func everyType() tt.Input {
	columns, rows := tt.Table{Dense: true}.EveryType()
	rows[0]["größe"], rows[2]["j"] = "odd", "[37.181006]"
	return tt.Input{Change: target.Change{Columns: append(columns, tt.Columns("größe string")...)}, Rows: rows}
}

func wantError(t *testing.T, err error, code, says string) {
	t.Helper()
	if tt.WantCode(t, err, code); !strings.Contains(err.Error(), says) {
		t.Errorf("the error is: %v", err)
	}
}

// Each case is a BigQuery that does not do what we believe it does, or a safeguard taken away.
func TestWrongBeliefStopsTheLoad(t *testing.T) {
	t.Parallel()
	without := func(pattern, with string) func(*bqtest.Job) {
		return func(job *bqtest.Job) { job.SQL = regexp.MustCompile(pattern).ReplaceAllString(job.SQL, with) }
	}
	loading := func(change func(*bqtest.Job)) func(*bqtest.Job) {
		return func(job *bqtest.Job) {
			if job.Load != nil {
				change(job)
			}
		}
	}
	var broke atomic.Bool
	for name, c := range map[string]struct {
		change     func(*bqtest.Job)
		code, says string
	}{
		"no UTC":            {without("(DATETIME.`ts`), 'UTC'", "$1"), "landing_mismatch", "column ts: the least value is 2024-01-31T05:45:00.000001 in the warehouse"},
		"no DATETIME":       {without("(?s)^(BEGIN.*)DATETIME.`ts`, 'UTC'.", "$1`ts`"), "warehouse_failed", "has type TIMESTAMP which cannot be inserted"},
		"no PARSE_JSON":     {without("PARSE_JSON.`j`[^)]*.", "`j`"), "warehouse_failed", "has type STRING which cannot be inserted into column j"},
		"no rounding":       {without(", wide_number_mode => 'round'", ""), "warehouse_failed", "cannot round-trip"},
		"no TO_HEX":         {without(`\(SUBSTR.*21, 12\)\)`, "`u`"), "warehouse_failed", "has type BYTES which cannot be inserted into column u"},
		"column of nulls":   {without("LADING_COLUMN_16` AS", "s` || NULL AS"), "landing_mismatch", "column größe: the warehouse has 0 values"},
		"emptied lists":     {without("`l` AS `l`, PARSE", "CAST(NULL AS ARRAY<INT64>) AS `l`, PARSE"), "landing_mismatch", "column l: the warehouse's lists have 0 elements"},
		"no list inference": {loading(func(job *bqtest.Job) { job.Load.ParquetOptions.EnableListInference = false }), "warehouse_failed", "field l has changed type"},
		"no BIGNUMERIC":     {loading(func(job *bqtest.Job) { job.Load.DecimalTargetTypes = nil }), "warehouse_failed", "field big has changed type"},
		"short load":        {loading(func(job *bqtest.Job) { job.Fault = bqtest.Skip }), "landing_mismatch", "took 0 rows where the parts hold 3"},
		"failed load lands": {loading(func(job *bqtest.Job) {
			if broke.CompareAndSwap(false, true) {
				job.Fault = bqtest.Break
			}
		}), "landing_mismatch", "took 6 rows where the parts hold 3"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.Intercept(c.change)
			_, err := f.Load(t.Context(), everyType())
			if wantError(t, err, c.code, c.says); f.Describe(t).Exists() || f.litter(t) > 0 {
				t.Error("the load left a table or files")
			}
		})
	}
}

// Every job of a load goes wrong in turn. The table is then as it was or as it
// should be, in agreement with what the load said, and trying again lands the rows once.
func TestEveryJobFails(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	old, incoming := tt.Numbered(1, 2, "old"), tt.Numbered(2, 3, "new")
	widening := tt.Loading(target.Merge, incoming)
	widening.Columns = tt.Columns("id string", "name string", "extra uuid")
	for name, c := range map[string]struct {
		before, after []tt.Row
		in            tt.Input
	}{
		"first": {nil, incoming, tt.Loading(target.Append, incoming)},
		"widen": {old, append(old[:1:1], incoming...), widening},
	} {
		for kind, fault := range map[string]bqtest.Fault{"refused": bqtest.Refuse, "lost": bqtest.LoseJob} {
			t.Run(name+" "+kind, func(t *testing.T) {
				t.Parallel()
				f := newFixture(t)
				for step := int64(1); ; step++ {
					if f.Name.Name = fmt.Sprint("t", step); c.before != nil {
						tt.Must(f.Load(t.Context(), tt.Loading(target.Append, c.before)))
						f.Grant(f.Name.Name)
					}
					staged := tt.Must(f.Stage(t.Context(), c.in))
					var seen atomic.Int64
					f.Intercept(func(job *bqtest.Job) {
						if seen.Add(1) == step {
							job.Fault = fault
						}
					})
					_, err := staged.Publish(t.Context())
					if f.Intercept(nil); err != nil {
						f.Want(t, c.before)
						f.ahead.Add(int64(2 * time.Hour)) // past a rewrite of unknown outcome
						tt.Must(f.Load(t.Context(), c.in))
					}
					f.Want(t, c.after)
					if entries := len(f.History(t)); entries != 1+len(c.before)/2 || f.Granted(f.Name.Name) != (c.before != nil) {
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

// These faults are mended without a word, even if every job has one.
func TestPassingFaults(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]bqtest.Fault{
		"request lost": bqtest.LoseRequest, "reply lost": bqtest.LoseReply, "rationed": bqtest.Ration,
		"signed out": bqtest.SignOut, "signed out meanwhile": bqtest.SignOutAfter,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, func(f *fixture) { f.config.Patience = 12 * time.Second })
			var seen, commits atomic.Int64
			f.Intercept(func(job *bqtest.Job) {
				// A transaction that is turned away is not repeated at once.
				if strings.HasPrefix(job.SQL, "BEGIN") && commits.Add(1)%2 == 1 || !strings.HasPrefix(job.SQL, "BEGIN") && seen.Add(1)%2 == 1 {
					job.Fault = fault
				}
			})
			in := tt.Loading(target.Append, tt.Numbered(1, 2, "a"))
			tt.Must(f.Load(t.Context(), in))
			f.Intercept(nil)
			if f.Want(t, in.Rows); len(f.History(t)) != 1 || f.litter(t) > 0 {
				t.Errorf("the history is %+v, and %d things are left", f.History(t), f.litter(t))
			}
		})
	}
}

func TestCommitWithoutReply(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]bqtest.Fault{
		"repeated id": bqtest.Unavailable, "job lost": bqtest.LoseJob, "internal error": bqtest.Break, "never arrived": bqtest.LoseAll,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, old := newFixture(t), tt.Numbered(1, 1, "old")
			tt.Must(f.Load(t.Context(), tt.Loading(target.Append, old)))
			in := tt.Loading(target.Append, tt.Numbered(2, 3, "new"))
			in.Rejects, in.Force = "{}\n", true
			happened := f.once("COMMIT", fault)
			entry, err := f.Load(t.Context(), in)
			if fault == bqtest.LoseAll {
				tt.WantCode(t, err, "commit_failed")
				f.Want(t, old)
				entry, err = f.Load(t.Context(), in)
			}
			if err != nil || entry.TableRows != 3 || !happened.Load() {
				t.Fatalf("the load gave %+v, %v", entry, err)
			}
			if ids := f.logged("COMMIT"); (ids[len(ids)-1] == ids[len(ids)-2]) != (fault == bqtest.Unavailable) {
				t.Errorf("the transactions' ids were %v", ids)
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

// The same file is published by another process between this load's last look and its transaction.
func TestGuardStopsADouble(t *testing.T) {
	t.Parallel()
	for _, guarded := range []bool{true, false} {
		f, old, in := newFixture(t), tt.Numbered(1, 1, "old"), tt.Loading(target.Append, tt.Numbered(2, 2, "new"))
		tt.Must(f.Load(t.Context(), tt.Loading(target.Append, old)))
		var raced atomic.Bool
		f.Intercept(func(job *bqtest.Job) {
			if strings.HasPrefix(job.SQL, "BEGIN") && raced.CompareAndSwap(false, true) {
				tt.Must(f.Load(t.Context(), in))
				if !guarded {
					job.SQL = regexp.MustCompile("SELECT IF.*\n").ReplaceAllString(job.SQL, "")
				}
			}
		})
		_, err := f.Load(t.Context(), in)
		if rows := f.Describe(t).Rows; errors.As(err, new(*target.HeldError)) != guarded || (rows == 2) != guarded {
			t.Errorf("guarded %t: the load gave %v, and there are %d rows", guarded, err, rows)
		}
	}
}

func TestRewriteOfUnknownOutcomeIsNotRepeated(t *testing.T) {
	t.Parallel()
	f, rows := newFixture(t), []tt.Row{{"v": `{"a":1}`}}
	tt.Must(f.Load(t.Context(), tt.Input{Change: target.Change{Columns: tt.Columns("v json")}, Rows: rows}))
	f.once("CREATE OR REPLACE", bqtest.Break)
	widening := tt.Input{Change: target.Change{Columns: tt.Columns("v string")}, Rows: []tt.Row{{"v": "x"}}}
	_, err := f.Load(t.Context(), widening)
	wantError(t, err, "warehouse_failed", "internal error")
	tt.Must(f.Load(t.Context(), widening))
	f.Want(t, rows, widening.Rows)
}

func TestCancelledLoadTidiesUp(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	f.Intercept(func(job *bqtest.Job) {
		if job.Load != nil {
			cancel()
		}
	})
	if _, err := f.Load(ctx, everyType()); !errors.Is(err, context.Canceled) || f.litter(t) > 0 || f.Describe(t).Exists() {
		t.Errorf("the load gave %v, and left %d things", err, f.litter(t))
	}
}

func TestGrantsThatCannotBePutBackAreNamed(t *testing.T) {
	t.Parallel()
	f, old := newFixture(t, func(f *fixture) { f.Editor = true }), tt.Numbered(1, 2, "old")
	tt.Must(f.Load(t.Context(), tt.Loading(target.Append, old)))
	f.Grant("sales")
	widening := tt.Input{Change: target.Change{Columns: tt.Columns("id string", "name string")}, Rows: tt.Numbered(3, 3, "new")}
	_, err := f.Load(t.Context(), widening)
	wantError(t, err, "grants_lost", "roles/bigquery.dataViewer to user:analyst@example.com")
	f.Want(t, old)
	tt.Must(f.Load(t.Context(), widening))
	f.Want(t, slices.Concat(old, widening.Rows))
}

func TestCannotConnect(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change     func(*fixture)
		code, says string
	}{
		"no key":       {func(f *fixture) { f.config.CredentialsFile = filepath.Join(t.TempDir(), "gone.json") }, "sign_in_failed", "gone.json"},
		"disabled key": {func(f *fixture) { f.Disable() }, "sign_in_failed", "invalid_grant"},
		"no dataset":   {func(f *fixture) { f.config.Dataset = "Billing" }, "invalid_config", "no dataset Billing in project acme-data"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.change)
			if f.Requests() > 0 {
				t.Error("opening made a request")
			}
			_, err := f.Target.Describe(t.Context(), f.Name)
			wantError(t, err, c.code, c.says)
		})
	}
}

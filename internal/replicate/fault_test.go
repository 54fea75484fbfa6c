package replicate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"lading/internal/part"
	"lading/internal/report"
	"lading/internal/source/postgres"
	"lading/internal/target"
	"lading/internal/target/iceberg"
)

// cutAfter returns the URL of a relay to the server, which hangs up on a connection after so many bytes of answers.
func (f *fixture) cutAfter(bytes int64) string {
	listener, address := must(net.Listen("tcp", "127.0.0.1:0")), must(url.Parse(f.url))
	f.t.Cleanup(func() { _ = listener.Close() })
	go func(host string) {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server := must(net.Dial("tcp", host))
			go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
			go func() { _, _ = io.CopyN(client, server, bytes); _ = client.Close() }()
		}
	}(address.Host)
	address.Host = listener.Addr().String()
	return address.String()
}

func survivesCut(f *fixture) {
	f.sync(Loaded)
	f.sql("UPDATE t SET note = 'changed'")
	before, staged := f.stored(), len(f.staged())
	f.Request.Workers = 1
	cuts := 0
	for bytes := int64(1000); ; bytes *= 2 {
		f.Source = must(postgres.Open(f.t.Context(), f.cutAfter(bytes)))
		if f.Sync(f.t.Context()).Status == Loaded {
			break
		}
		if cuts++; f.stored() != before || len(f.staged()) != staged || cuts > 20 {
			f.t.Fatalf("a cut after %d bytes changed the table, or left %v", bytes, f.staged())
		}
	}
	if f.isExact(); cuts < 5 {
		f.t.Errorf("only %d connections were cut", cuts)
	}
}

func refusesUnstoredPart(f *fixture) {
	f.Extracted = func(int64) { // a folder takes the second part's name, which shows only as the part is closed
		for _, id := range must(f.runIDs(f.t.Context())) {
			_ = os.MkdirAll(f.Destination.URL(id+"/"+partName(2)+"/taken"), 0o755)
		}
	}
	if r := f.want(Failed, f.Run(f.t.Context())); !strings.Contains(r.Error, partName(2)) {
		f.t.Errorf("the error is %s", r.Error)
	}
	f.refuses(f.Load, codeUnfinished)
}

func survivesEveryStep(f *fixture) {
	f.Cleanup = true
	f.sync(Loaded)
	for failing := int64(1); ; failing++ {
		f.sql(fmt.Sprintf("UPDATE t SET version = 10 + %d WHERE id = %[1]d", failing))
		f.run()
		var steps atomic.Int64
		intercept := func(iceberg.Step) error {
			if steps.Add(1) == failing {
				return errors.New("injected")
			}
			return nil
		}
		f.intercept.Store(&intercept)
		first := f.Load(f.t.Context())
		f.intercept.Store(nil)
		if first.Status == Failed {
			f.load(Loaded)
		}
		if f.isExact(); len(f.history()) != int(failing)+1 || len(f.staged()) > 0 {
			f.t.Fatalf("after step %d failed the ledger has %d entries, and the destination %v", failing, len(f.history()), f.staged())
		}
		if steps.Load() < failing {
			return
		}
	}
}

// delayed is a load that lets something else happen before it publishes.
type delayed struct {
	target.Load
	meanwhile func()
}

func (d delayed) Publish(ctx context.Context, parts part.Manifest, entry target.Entry) (target.Entry, error) {
	d.meanwhile()
	return d.Load.Publish(ctx, parts, entry)
}

func losesRace(f *fixture) {
	for round := range 2 { // to make the table, and to replace it
		f.run()
		slow := f.through(func(load target.Load) target.Load {
			return delayed{load, func() {
				f.sql("UPDATE t SET version = version + 1")
				f.sync(Loaded)
			}}
		})
		f.want(Skipped, slow.Load(f.t.Context()))
		if f.isExact(); len(f.history()) != round+1 {
			f.t.Errorf("the ledger is %+v", f.history())
		}
	}
}

func racesLoads(f *fixture) {
	const runs = 4
	f.Cleanup = true
	for n := range runs {
		f.sql(fmt.Sprintf("UPDATE t SET version = 20 + %d WHERE id <= 300 - %[1]d", n))
		f.run()
	}
	var loading sync.WaitGroup
	for range 4 {
		loading.Go(func() {
			if r := f.Load(f.t.Context()); r.Status == Failed {
				f.t.Error(r.Error)
			}
		})
	}
	loading.Wait()
	if f.isExact(); len(f.history()) != runs {
		f.t.Errorf("the ledger has %d entries for %d runs", len(f.history()), runs)
	}
}

func readsOneState(f *fixture) {
	f.sql("UPDATE t SET version = 0")
	writer := must(pgx.Connect(f.t.Context(), f.url))
	defer writer.Close(f.t.Context())
	// Each batch that is read is followed by a change to every row, which also moves them to other pages.
	changes := 0
	f.Extracted = func(int64) {
		changes++
		must(writer.Exec(f.t.Context(), "UPDATE t SET version = version + 1, id = id + 1000"))
	}
	f.sync(Loaded)
	if f.holds(fmt.Sprintf("SELECT id - 1000 * %d, 0, note, doc, tags FROM t", changes)); changes < 2 {
		f.t.Errorf("the table changed %d times during the read", changes)
	}
}

type dry struct{ target.Load }

func (dry) Publish(context.Context, part.Manifest, target.Entry) (target.Entry, error) {
	return target.Entry{}, report.Data.Errorf(target.DryRun, "nothing was published")
}

// spy is a load that takes parts where they lie, and publishes nothing.
type spy struct {
	target.Load
	parts part.Manifest
}

func (*spy) Adopts(string) bool { return true }

func (r *spy) Publish(_ context.Context, parts part.Manifest, entry target.Entry) (target.Entry, error) {
	r.parts, entry.TableRows = parts, parts.Rows()
	return entry, nil
}

func adopts(f *fixture) {
	run, seen := f.run(), &spy{}
	x := f.through(func(load target.Load) target.Load { seen.Load = load; return seen })
	f.want(Loaded, x.Load(f.t.Context()))
	for _, p := range seen.parts.Parts {
		if !strings.HasPrefix(p.Location, run) || digest(must(os.ReadFile(p.Location))) != p.SHA256 || p.Columns[4].Nulls != p.Rows {
			f.t.Errorf("the load was given %+v", p)
		}
	}
	if seen.parts.Rows() != 1000 {
		f.t.Errorf("the load was given %d rows", seen.parts.Rows())
	}
	f.rewrite(filepath.Join(run, partName(1)), func(b []byte) []byte { b[40] ^= 1; return b })
	f.refuses(x.Load, codeAltered)

	// A target whose count does not add up is not believed.
	f.sync(Loaded)
	f.run()
	f.refuses(x.Load, codeCounts)
}

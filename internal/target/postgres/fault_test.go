package postgres

import (
	"bytes"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	tt "lading/internal/target/targettest"
)

// fault is where a relay cuts a connection: at the first of the client's writes for which it is due.
type fault struct {
	due func(sent []byte) bool
	// heard lets the server have that write, and keeps only its answer from the client.
	heard    bool
	happened atomic.Bool
}

// behind returns the fixture as reached through a relay on loopback.
func (f *fixture) behind(cut *fault) *fixture {
	u, listener := tt.Must(url.Parse(f.db.config.URL)), tt.Must(net.Listen("tcp", "127.0.0.1:0"))
	f.t.Cleanup(func() { _ = listener.Close() })
	go func(host string) {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go cut.relay(client, host)
		}
	}(u.Host)
	u.Host = listener.Addr().String()
	return f.through(Config{URL: u.String()})
}

func (cut *fault) relay(client net.Conn, host string) {
	defer client.Close()
	server, err := net.Dial("tcp", host)
	if err != nil {
		return
	}
	defer server.Close()
	answered := make(chan struct{})
	var deaf atomic.Bool
	go func() {
		defer close(answered)
		defer client.Close()
		buffer := make([]byte, 1<<16)
		for n, err := server.Read(buffer); err == nil; n, err = server.Read(buffer) {
			if !deaf.Load() {
				_, _ = client.Write(buffer[:n])
			}
		}
	}()
	buffer := make([]byte, 1<<16)
	for n, err := client.Read(buffer); err == nil; n, err = client.Read(buffer) {
		if !cut.due(buffer[:n]) || !cut.happened.CompareAndSwap(false, true) {
			_, _ = server.Write(buffer[:n])
			continue
		}
		// The server finishes first: a client that has lost its connection asks it to cancel what it is doing.
		if deaf.Store(true); cut.heard {
			_, _ = server.Write(buffer[:n])
			_ = server.(*net.TCPConn).CloseWrite()
			<-answered
		}
		return
	}
}

func TestAConnectionCutAtCommit(t *testing.T) {
	t.Parallel()
	for _, heard := range []bool{true, false} {
		f := newFixture(t)
		cut := &fault{due: func(sent []byte) bool { return bytes.Contains(sent, []byte("COMMIT\x00")) }, heard: heard}
		_, err := f.behind(cut).load("id,note\n1,a\n2,b,c\n", quarantine)
		if !cut.happened.Load() || heard && err != nil {
			t.Fatalf("a commit that was heard gave %v", err)
		}
		if !heard {
			tt.WantCode(t, err, "commit_failed")
			f.want("SELECT to_regclass('sales')", "")
		}
		f.loads("id,note\n1,a\n2,b,c\n", quarantine)
		if f.want("SELECT * FROM sales", "1|a"); len(f.History(t)) != 1 {
			t.Errorf("the history is %+v", f.History(t))
		}
	}
}

// The connection is cut at the first write, then at the second, and so on until a load makes no more.
func TestAConnectionCutAtEachWrite(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		text, want string
		choices    []choice
	}{
		"replace":        {"id,n\n2,7\n", "2|7", []choice{replace}},
		"evolving merge": {"id,n,more\n1,7.5,x\n", "1|7.5|x; 2|6.0|", []choice{mergeBy("id"), evolve}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.loads("id,n\n1,5\n2,6\n")
			var writes, last atomic.Int64
			cut := &fault{due: func([]byte) bool { return writes.Add(1) == last.Load() }, heard: true}
			for relayed := f.behind(cut); ; {
				last.Add(1)
				writes.Store(0)
				cut.happened.Store(false)
				if _, err := relayed.load(c.text, c.choices...); err != nil {
					f.want("SELECT * FROM sales ORDER BY id", "1|5; 2|6")
					continue
				}
				if !cut.happened.Load() {
					break
				}
				f.want("SELECT * FROM sales ORDER BY id", c.want) // the write was a commit, or ended a reading
				f.sql("DROP TABLE sales")
				f.loads("id,n\n1,5\n2,6\n")
			}
			if f.want("SELECT * FROM sales ORDER BY id", c.want); last.Load() < 20 || len(f.History(t)) != 2 {
				t.Errorf("after %d cuts the history has %d entries", last.Load(), len(f.History(t)))
			}
		})
	}
}

func TestRacingLoadersTakeEachFileOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var racing sync.WaitGroup
	for loader := range 6 {
		own := f.through(f.db.config)
		racing.Go(func() {
			for file := range 4 {
				text := "id,note\n" + numbered(100*(file/2), 100*(file/2)+99)
				if _, err := own.load(text, into(fmt.Sprint(f.schema, "_new.t", (loader+file)%2))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	racing.Wait()
	for _, table := range []string{"t0", "t1"} {
		f.want("SELECT COUNT(*), COUNT(DISTINCT id) FROM "+f.schema+"_new."+table, "200|200")
	}
}

func TestAURLMayHaveLibpqsTuning(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.through(Config{URL: f.db.config.URL + "&keepalives=1&keepalives_idle=30&gssencmode=disable"}).loads("a,b\n1,2\n")
	strict := f.through(Config{URL: f.db.config.URL + "&gssencmode=require"})
	f.fails("cannot_connect", "gssencmode")(strict.load("a\n1\n"))
}

func TestPasswordsStayOutOfErrors(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	u := tt.Must(url.Parse(f.db.config.URL))
	u.User = url.UserPassword("postgres", "hunter2")
	_, wrong := f.through(Config{URL: u.String()}).load("a,b\n1,2\n")
	_, unusable := Open(Config{URL: u.String() + "&password=hunter2&connect_timeout=soon"})
	for code, err := range map[string]error{"cannot_connect": wrong, "bad_database_url": unusable} {
		if tt.WantCode(t, err, code); strings.Contains(fmt.Sprintf("%+v", err), "hunter2") {
			t.Errorf("the password is in %v", err)
		}
	}
}

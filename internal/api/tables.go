package api

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"lading/internal/query"
	"lading/internal/schema"
	"lading/internal/state"
	"lading/internal/tables"
	"lading/internal/target"
)

// Table is a table as it is now.
type Table struct {
	Table      string      `json:"table"`
	Namespace  string      `json:"namespace"`
	Name       string      `json:"name"`
	SQLName    string      `json:"sqlName" doc:"How to write the table in SQL."`
	Rows       int64       `json:"rows"`
	Columns    []Column    `json:"columns"`
	ReadOnly   bool        `json:"readOnly" doc:"Change capture keeps the table, so it takes no import, alter or undo."`
	ChangeLog  string      `json:"changeLog,omitempty" doc:"The change log that a captured table follows from, or is."`
	View       bool        `json:"view,omitempty" doc:"The rows are worked out from the change log at each read, and the history is the log's."`
	Connection *Connection `json:"connection,omitempty"`
	Error      *Problem    `json:"error,omitempty" doc:"In a list, why the table cannot be read."`
}

// TableList is every table, in name order.
type TableList struct {
	Tables []Table `json:"tables"`
}

// Change is an entry of a table's ledger.
type Change struct {
	ID           string    `json:"id"`
	Time         time.Time `json:"time"`
	Operation    string    `json:"operation"`
	Actor        string    `json:"actor"`
	File         string    `json:"file,omitempty"`
	Format       string    `json:"format,omitempty"`
	Bytes        int64     `json:"bytes,omitempty"`
	SHA256       string    `json:"sha256,omitempty"`
	Sheet        string    `json:"sheet,omitempty"`
	Options      Options   `json:"options"`
	Key          []string  `json:"key,omitempty"`
	RowsRead     int64     `json:"rowsRead"`
	RowsLoaded   int64     `json:"rowsLoaded"`
	RowsRejected int64     `json:"rowsRejected"`
	RowsSkipped  int64     `json:"rowsSkipped"`
	RowsReplaced int64     `json:"rowsReplaced"`
	TableRows    int64     `json:"tableRows"`
	Undoes       string    `json:"undoes,omitempty"`
	Undone       bool      `json:"undone"`
}

// History is a table's ledger, oldest entry first.
type History struct {
	History []Change `json:"history"`
}

// Alteration names the columns to convert, and how to read their text.
type Alteration struct {
	ColumnTypes map[string]string `json:"columnTypes"`
	Options     Options           `json:"options,omitzero"`
}

// Named is part of the input of each route on a table.
type Named struct {
	Name string `path:"name" doc:"NAME or NAMESPACE.NAME"`
}

func (s *Server) history(ctx context.Context, in Named) (*target.Table, []target.Entry, error) {
	table, err := s.table(ctx, in)
	if err != nil {
		return nil, nil, err
	}
	history, err := s.Loader.Target.History(ctx, table)
	return table, history, err
}

func (s *Server) tableOf(table *target.Table, c *state.Connection) Table {
	name, log := table.Name, changeLogOf(table)
	t := Table{
		Table: name.String(), Namespace: name.Namespace, Name: name.Name, SQLName: query.TableRef(name),
		Rows: table.Rows, Columns: each(table.Columns, columnOf), ReadOnly: log != "", ChangeLog: log, View: table.Log != nil,
	}
	if c != nil && c.Status == state.Active {
		t.Connection = new(s.connectionOf(*c))
	}
	return t
}

func (s *Server) listTables(ctx context.Context, _ *nothing) (*reply[TableList], error) {
	names, err := s.Loader.Target.Tables(ctx)
	if err != nil {
		return nil, err
	}
	connections, err := s.State.Connections(ctx)
	if err != nil {
		return nil, err
	}
	active := map[string]*state.Connection{}
	for i, c := range connections {
		if c.Status == state.Active {
			active[c.Table] = &connections[i]
		}
	}
	const atOnce = 8 // each table costs round trips, where the warehouse is remote
	tables, places := make([]Table, len(names)), make(turns, atOnce)
	var describing sync.WaitGroup
	defer describing.Wait()
	for i, name := range names {
		release, err := places.take(ctx)
		if err != nil {
			return nil, err
		}
		describing.Go(func() {
			defer release()
			tables[i] = s.listed(ctx, name, active[name.String()])
		})
	}
	describing.Wait()
	return ok(TableList{slices.DeleteFunc(tables, func(t Table) bool { return t.Table == "" })})
}

// listed returns the zero Table for one that has just been dropped. A damaged one carries its error, so that it hides no other.
func (s *Server) listed(ctx context.Context, name schema.TableName, c *state.Connection) (t Table) {
	table, err := s.outline(ctx, name)
	if err == nil {
		table, err = s.counted(ctx, table)
	}
	if err != nil {
		t = s.tableOf(&target.Table{Name: name}, c)
		t.Error = s.explain(cmp.Or(ctx.Err(), err))
	} else if table.Exists() {
		t = s.tableOf(table, c)
	}
	return t
}

// tableConnection returns nil where the table has no active connection.
func (s *Server) tableConnection(ctx context.Context, name schema.TableName) (*state.Connection, error) {
	c, err := s.State.ConnectionOf(ctx, name.String())
	if c == nil {
		return nil, err
	}
	return s.connection(ctx, c.ID)
}

func (s *Server) getTable(ctx context.Context, in *Named) (*reply[Table], error) {
	table, err := s.table(ctx, *in)
	if err == nil {
		table, err = s.counted(ctx, table)
	}
	if err != nil {
		return nil, err
	}
	c, err := s.tableConnection(ctx, table.Name)
	return &reply[Table]{s.tableOf(table, c)}, err
}

func (s *Server) dropTable(ctx context.Context, in *Named) (*nothing, error) {
	keeper, keeps := s.Loader.Target.(target.Keeper)
	if !keeps {
		return nil, s.unsupported("drop a table")
	}
	name, err := parseTable(in.Name)
	if err != nil {
		return nil, err
	}
	if err := keeper.Drop(ctx, name, ""); err != nil {
		return nil, err
	}
	return nil, s.State.TableDropped(context.WithoutCancel(ctx), name.String(), actorOf(ctx))
}

func changeOf(e target.Entry) Change {
	return Change{
		ID: e.ID, Time: e.Time.UTC(), Operation: e.Operation, Actor: e.Actor,
		File: e.File, Format: e.Format, Bytes: e.Bytes, SHA256: e.SHA256, Sheet: e.Sheet, Options: Options(e.Options), Key: e.Key,
		RowsRead: e.RowsRead, RowsLoaded: e.RowsLoaded, RowsRejected: e.RowsRejected, RowsSkipped: e.RowsSkipped,
		RowsReplaced: e.RowsReplaced, TableRows: e.TableRows, Undoes: e.Undoes,
	}
}

type historyInput struct {
	Named
	Last int `query:"last" minimum:"0" doc:"Only so many of the latest entries."`
}

func (s *Server) tableHistory(ctx context.Context, in *historyInput) (*reply[History], error) {
	_, history, err := s.history(ctx, in.Named)
	if in.Last > 0 {
		history = history[max(0, len(history)-in.Last):]
	}
	changes, undone := each(history, changeOf), map[string]bool{}
	for i, c := range slices.Backward(changes) {
		undone[c.Undoes], changes[i].Undone = true, undone[c.ID]
	}
	return &reply[History]{History{changes}}, err
}

type undoInput struct {
	Named
	Repeatable
}

func (s *Server) undo(ctx context.Context, in *undoInput) (*reply[Change], error) {
	keeper, keeps := s.Loader.Target.(target.Keeper)
	if !keeps {
		return nil, s.unsupported("undo")
	}
	claim, err := s.claim(ctx, in.Repeatable, "", state.NewID())
	if err != nil {
		return nil, err
	}
	table, history, err := s.history(ctx, in.Named)
	if err == nil {
		err = table.CheckUncaptured()
	}
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(history, func(e target.Entry) bool { return e.ID == claim.Resource }); i >= 0 {
		return ok(changeOf(history[i]))
	}
	entry, err := keeper.Undo(ctx, table.Name, target.Entry{ID: claim.Resource, Actor: actorOf(ctx)})
	if err != nil {
		return nil, err
	}
	if _, err := s.tableConnection(ctx, table.Name); err != nil {
		s.Log.Error("cannot update a connection after an undo", "table", table.Name.String(), "error", err)
	}
	return ok(changeOf(entry))
}

type alterInput struct {
	Named
	Repeatable
	Body Alteration
}

func (s *Server) alter(ctx context.Context, in *alterInput) (*reply[*Receipt], error) {
	if _, alters := s.Loader.Target.(target.Alterer); !alters {
		return nil, s.unsupported("change a column's type")
	}
	table, err := s.table(ctx, in.Named)
	if err == nil {
		err = table.CheckUncaptured()
	}
	if err != nil {
		return nil, err
	}
	name := table.Name
	claim, err := s.claim(ctx, in.Repeatable, mustJSON(in.Body), "")
	if err != nil {
		return nil, err
	} else if claim.Reply != "" {
		receipt, err := decode[*Receipt](claim.Reply)
		return &reply[*Receipt]{receipt}, err
	}
	release, err := s.turns.take(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	done, err := s.tables().Alter(ctx, tables.Request{Table: name, Actor: actorOf(ctx)}, Settings{ColumnTypes: in.Body.ColumnTypes, Options: in.Body.Options}.options())
	if err != nil {
		return nil, err
	}
	receipt := receiptOf(done)
	if in.Key != "" {
		if err := s.State.SaveReply(context.WithoutCancel(ctx), in.scoped(ctx), []byte(mustJSON(receipt))); err != nil {
			s.Log.Error("cannot save the reply to an alter", "table", name.String(), "error", err)
		}
	}
	return ok(receipt)
}

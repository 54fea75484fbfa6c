package api

import (
	"context"
	"encoding/json"
	"io"
	"regexp"

	"github.com/danielgtaylor/huma/v2"

	"lading/internal/load"
	"lading/internal/load/alter"
	"lading/internal/schema"
	"lading/internal/state"
	"lading/internal/tables"
)

// Changing is part of the input of the routes that drop, undo and alter.
type Changing struct {
	Named
	Seen
}

func (in Changing) request(ctx context.Context) (tables.Request, error) {
	name, err := parseTable(in.Name)
	return tables.Request{Table: name, Seen: in.Version, Actor: actorOf(ctx)}, err
}

func (r *tableRoutes) drop(ctx context.Context, in *Changing) (*nothing, error) {
	request, err := in.request(ctx)
	if err != nil {
		return nil, err
	}
	return nil, r.connections.DropTable(ctx, request)
}

// Undo names the change to take back.
type Undo struct {
	LoadID string `json:"loadId,omitempty" doc:"Its id in the history. It must be the last change, or an append."`
}

type undoInput struct {
	Changing
	Repeatable
	undo Undo
}

// loadField finds loadId and its likely misspellings, as a key of JSON or of a form.
var loadField = regexp.MustCompile(`(?i)\b(load|load.?id|id)["']?\s*[:=]`)

// Resolve reads the body. Callers may send anything there, which is ignored unless it sets out to name a change:
// a slip in that must not get some other change undone.
func (in *undoInput) Resolve(ctx huma.Context) []error {
	const mostBytes = 1 << 20
	body, err := io.ReadAll(io.LimitReader(ctx.BodyReader(), mostBytes))
	if err == nil && !loadField.Match(body) {
		return nil
	}
	if err != nil || json.Unmarshal(body, &in.undo) != nil || in.undo.LoadID == "" {
		return []error{&huma.ErrorDetail{Location: "body", Message: `expected {"loadId": "ID"}, with the id of a change`}}
	}
	return nil
}

func (r *tableRoutes) undo(ctx context.Context, in *undoInput) (*reply[Change], error) {
	request, err := in.request(ctx)
	if err != nil {
		return nil, err
	}
	id := in.undo.LoadID
	claim, err := in.claim(ctx, r.state, id+in.Version, state.NewID())
	if err != nil {
		return nil, err
	}
	request.ID = claim.Resource
	done, err := r.tables.Undo(ctx, request, id)
	if err != nil {
		return nil, err
	}
	if _, err := r.connections.Of(ctx, request.Table); err != nil {
		exchangeOf(ctx).log.Error("cannot update a connection after an undo", "table", in.Name, "error", err)
	}
	return ok(changeOf(done.Change))
}

// Alteration names the columns to convert, rename and drop, and how to read the text of the first.
type Alteration struct {
	ColumnTypes    map[string]string `json:"columnTypes,omitempty"`
	ColumnMappings map[string]string `json:"columnMappings,omitempty" doc:"New names, by the present ones."`
	DropColumns    []string          `json:"dropColumns,omitempty"`
	Options        Options           `json:"options,omitzero"`
}

type alterInput struct {
	Changing
	Repeatable
	Body Alteration
}

func (r *tableRoutes) alter(ctx context.Context, in *alterInput) (*reply[*Receipt], error) {
	request, err := in.request(ctx)
	if err != nil {
		return nil, err
	}
	ctx, end := r.beginAltering(ctx, request.Table)
	defer end()
	claim, err := in.claim(ctx, r.state, mustJSON(in.Body)+in.Version, "")
	if err != nil {
		return nil, err
	}
	asked := Settings{ColumnTypes: in.Body.ColumnTypes, ColumnMappings: in.Body.ColumnMappings, Options: in.Body.Options}
	return r.once(ctx, in.Repeatable, claim, func() (*load.Receipt, error) {
		return r.tables.Alter(ctx, request, alter.Request{Options: asked.options(), Drop: in.Body.DropColumns})
	})
}

// once makes a long change in its turn, and keeps the reply for a repeat of the request.
func (r *tableRoutes) once(
	ctx context.Context, in Repeatable, claim state.Claim, change func() (*load.Receipt, error),
) (*reply[*Receipt], error) {
	if claim.Reply != "" {
		receipt, err := decode[*Receipt](claim.Reply)
		return &reply[*Receipt]{receipt}, err
	}
	if err := r.turns.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.turns.Release(1)
	done, err := change()
	if err != nil {
		return nil, err
	}
	receipt := receiptOf(done, voiceOf(ctx))
	if in.Key != "" {
		if err := r.state.SaveReply(context.WithoutCancel(ctx), in.scoped(ctx), []byte(mustJSON(receipt))); err != nil {
			exchangeOf(ctx).log.Error("cannot save the reply to a change", "table", done.Table, "error", err)
		}
	}
	return ok(receipt)
}

// alteration is an alter that is under way on this server.
type alteration struct {
	table  schema.TableName
	caller string
	stop   context.CancelFunc
	ended  chan struct{}
}

func (r *tableRoutes) beginAltering(ctx context.Context, table schema.TableName) (_ context.Context, end func()) {
	ctx, stop := context.WithCancel(ctx)
	a := &alteration{table, exchangeOf(ctx).caller.ID, stop, make(chan struct{})}
	r.altering.Store(a, nil)
	return ctx, func() {
		r.altering.Delete(a)
		stop()
		close(a.ended)
	}
}

// stopAltering answers once the caller's alters of the table have stopped or landed, so its history then says which.
// Breaking the connection would stop them too, but a proxy need not pass that on.
func (r *tableRoutes) stopAltering(ctx context.Context, in *Named) (*nothing, error) {
	table, err := parseTable(in.Name)
	if err != nil {
		return nil, err
	}
	var stopped []*alteration
	for key := range r.altering.Range {
		if a := key.(*alteration); a.table == table && a.caller == exchangeOf(ctx).caller.ID {
			a.stop()
			stopped = append(stopped, a)
		}
	}
	for _, a := range stopped {
		<-a.ended
	}
	return nil, nil
}

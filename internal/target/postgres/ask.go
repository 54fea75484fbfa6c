package postgres

import (
	"bytes"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pgx/v5/pgtype"

	"lading/internal/demand"
	"lading/internal/render"
	"lading/internal/report"
	"lading/internal/schema"
)

const (
	// askPatience bounds the wait for an answer, and for a connection where a pooler has none to spare.
	askPatience = 30 * time.Second
	// softErrorsVersion is the first that says whether it would take a value.
	softErrorsVersion = 16_00_00
)

// askServer returns a check that has the server read each value, on a connection of its own. Where it cannot be
// asked the values pass, and one that it then refuses fails the whole load. Only an interval with fewer fields
// or digits would be cut without a word, so its values do not.
func (db *database) askServer(c column, t schema.Type) demand.Check {
	mayCut := c.OID == pgtype.IntervalOID && c.Modifier >= 0
	var cases string
	if c.server.Version >= softErrorsVersion {
		cases = fmt.Sprintf("WHEN NOT pg_input_is_valid(value, %s) THEN (pg_input_error_info(value, %[1]s)).message ",
			db.Literal(c.Declared))
	}
	if mayCut {
		cases += fmt.Sprintf("WHEN CAST(value AS %s) <> CAST(value AS %s) THEN 'it would be cut' ", c.Declared, c.Base)
	}
	query := "SELECT json_agg(json_build_object('Row', place - 1, 'Why', why) ORDER BY place) FROM (SELECT place, CASE " +
		cases + "END AS why FROM unnest($1::text[]) WITH ORDINALITY AS given(value, place)) AS judged WHERE why IS NOT NULL"
	var failed atomic.Pointer[report.Error]
	return func(values arrow.Array, refuse func(int, string)) {
		if cases == "" || values.NullN() == values.Len() {
			return
		}
		var found []objection
		if failed.Load() == nil {
			if err := db.ask(&found, query, c.textsOf(t, values)); err != nil {
				failed.Store(report.From(err))
			}
		}
		for row := 0; mayCut && failed.Load() != nil && row < values.Len(); row++ {
			found = append(found, objection{row, "the server could not be asked about it: " + failed.Load().Problem})
		}
		for _, o := range found {
			if values.IsValid(o.Row) {
				refuse(o.Row, demand.Misfit(string(render.AppendText(nil, t, values, o.Row)), c.Declared, o.Why))
			}
		}
	}
}

type objection struct {
	Row int
	Why string
}

func (db *database) ask(result any, query, parameter string) error {
	ctx, cancel := context.WithTimeout(context.Background(), askPatience)
	defer cancel()
	s, err := db.begin(ctx)
	if err != nil {
		return err
	}
	defer s.Close(ctx)
	return s.decode(ctx, result, query, parameter)
}

// textsOf returns the literal of an array of the values' texts. Those with a NUL are another check's.
func (c column) textsOf(t schema.Type, values arrow.Array) string {
	literal := []byte{'{'}
	var text []byte
	for row := range values.Len() {
		if row > 0 {
			literal = append(literal, ',')
		}
		if values.IsValid(row) {
			text = c.appendText(text[:0], t, values, row)
		}
		if values.IsNull(row) || bytes.IndexByte(text, 0) >= 0 {
			literal = append(literal, "NULL"...)
		} else {
			literal = appendElement(literal, text)
		}
	}
	return string(append(literal, '}'))
}

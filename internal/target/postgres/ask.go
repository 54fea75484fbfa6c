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

// askPatience bounds the wait for an answer, and for a connection where a pooler has none to spare.
const askPatience = 30 * time.Second

// trying gives each text to a variable of a column's type (1), by way of its base type (2), and finds the objections.
// An assignment refuses what a cast would cut, but for an interval, which is compared (3). A block has neither
// parameters nor a result, so both go through a setting that ends with the transaction.
const trying = `DECLARE
	given text; place int := 0; objections json[];
BEGIN
	FOREACH given IN ARRAY CAST(current_setting('lading.asked') AS text[]) LOOP
		BEGIN
			IF given IS NOT NULL THEN
				DECLARE kept %[1]s := CAST(given AS %[2]s);
				BEGIN IF %[3]s THEN RAISE 'it would be cut'; END IF; END;
			END IF;
		EXCEPTION WHEN OTHERS THEN
			objections := array_append(objections, json_build_object('Row', place, 'Why', SQLERRM));
		END;
		place := place + 1;
	END LOOP;
	PERFORM set_config('lading.asked', COALESCE(CAST(to_json(objections) AS text), 'null'), true);
END`

// askServer returns a check that has the server read each value, on a connection of its own. Where it cannot be
// asked the values pass, and one that it then refuses fails the whole load. Only an interval with fewer fields
// or digits would be cut without a word, so its values do not.
func (db *database) askServer(c column, t schema.Type) demand.Check {
	mayCut, isCut := c.OID == pgtype.IntervalOID && c.Modifier >= 0, "false"
	if mayCut {
		isCut = "kept <> CAST(given AS " + c.Base + ")"
	}
	block := "DO " + db.Literal(fmt.Sprintf(trying, c.Declared, c.Base, isCut))
	var failed atomic.Pointer[report.Error]
	return func(values arrow.Array, refuse func(int, string)) {
		if values.NullN() == values.Len() {
			return
		}
		var found []objection
		if failed.Load() == nil {
			if err := db.ask(&found, block, c.textsOf(t, values)); err != nil {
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

func (db *database) ask(result any, block, texts string) error {
	ctx, cancel := context.WithTimeout(context.Background(), askPatience)
	defer cancel()
	s, err := db.begin(ctx)
	if err != nil {
		return err
	}
	defer s.Close(ctx)
	if err := s.decode(ctx, nil, "SELECT NULL FROM set_config('lading.asked', $1, true)", texts); err != nil {
		return err
	}
	if err := s.execAll(ctx, block); err != nil {
		return err
	}
	return s.decode(ctx, result, "SELECT current_setting('lading.asked')")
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

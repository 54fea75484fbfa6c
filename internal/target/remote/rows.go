package remote

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"lading/internal/render"
	"lading/internal/schema"
	"lading/internal/target"
)

// Rows reads a small table back, in no order. A row has its values other than
// null by column, spelled as render.AppendText spells them.
func (w *Warehouse) Rows(ctx context.Context, table *target.Table) (rows []map[string]string, err error) {
	var exported [][]*string
	err = w.inSession(ctx, func(s Session) (err error) {
		exported, err = s.Query(ctx, w.exports(table))
		return err
	})
	for _, values := range exported {
		row := map[string]string{}
		for i, value := range values {
			if column := table.Columns[i]; value != nil {
				row[column.Name] = spell(column.Type, *value)
			}
		}
		rows = append(rows, row)
	}
	return rows, err
}

// spell turns an exported value into Lading's own spelling. Text that is no such value stays as it is.
func spell(t schema.Type, exported string) string {
	if t.Kind == schema.JSON || t.Kind.Nested() {
		var compact bytes.Buffer
		if json.Compact(&compact, []byte(exported)) != nil {
			return exported
		}
		return compact.String()
	}
	builder := array.NewBuilder(memory.DefaultAllocator, t.Arrow())
	if appendExported(builder, t, &exported) != nil {
		return exported
	}
	return string(render.AppendText(nil, t, builder.NewArray(), 0))
}

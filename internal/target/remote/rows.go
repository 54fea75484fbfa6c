package remote

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"lading/internal/render"
	"lading/internal/schema"
	"lading/internal/target"
)

// Rows reads a small table back, in no order. A row has its values other than
// null by column, spelled as render.AppendText spells them.
func (w *Warehouse) Rows(ctx context.Context, table *target.Table) (rows []map[string]string, err error) {
	exports := w.list(table.Columns, ", ", func(name string, column schema.Field) string { return w.dialect.Export(name, column.Type) })
	var exported [][]*string
	err = w.inSession(ctx, func(s Session) (err error) {
		exported, err = s.Query(ctx, fmt.Sprintf("SELECT %s FROM %s", exports, w.from(table)))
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
		if json.Compact(&compact, []byte(exported)) == nil {
			return compact.String()
		}
	}
	if t.Kind == schema.Binary {
		if raw, err := hex.DecodeString(exported); err == nil {
			return base64.StdEncoding.EncodeToString(raw)
		}
	}
	if !bounded(t) {
		return exported
	}
	n := parseNumber(t, exported)
	if n == nil {
		return exported
	}
	count, err := strconv.ParseInt(n.text(t), 10, 64)
	builder := array.NewBuilder(memory.DefaultAllocator, t.Arrow())
	switch builder := builder.(type) {
	case *array.Float64Builder:
		builder.Append(n.float)
		err = nil
	case *array.Date32Builder:
		builder.Append(arrow.Date32(count))
	case *array.Time64Builder:
		builder.Append(arrow.Time64(count))
	case *array.TimestampBuilder:
		builder.Append(arrow.Timestamp(count))
	}
	if err != nil || builder.Len() == 0 {
		return n.text(t)
	}
	return string(render.AppendText(nil, t, builder.NewArray(), 0))
}

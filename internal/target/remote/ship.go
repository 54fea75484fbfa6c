package remote

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"lading/internal/part"
	"lading/internal/render"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
)

// smallPart is the mean size below which parts are worth joining.
const smallPart = 32 << 20

// sort tells a manifest's local parts, whose bytes it adds up, from the adopted ones.
func (l *load) sort(manifest part.Manifest) (shipment Shipment, localBytes int64, _ error) {
	if len(manifest.Parts) > 0 && !manifest.Schema.Equal(l.columns) {
		return shipment, 0, errors.New("the parts were not written with the load's columns")
	}
	shipment.Columns = l.columns
	for _, p := range manifest.Parts {
		switch {
		case len(p.Columns) != len(l.columns):
			return shipment, 0, fmt.Errorf("the part %s lacks the statistics to check it by", p.Location)
		case l.parts.has(p.Location):
			shipment.Files, localBytes = append(shipment.Files, p.Location), localBytes+p.Bytes
		case l.Adopts(p.Location):
			shipment.Objects = append(shipment.Objects, p.Location)
		default:
			return shipment, 0, fmt.Errorf("the part %s is neither the load's own nor one that it adopts", p.Location)
		}
	}
	return shipment, localBytes, nil
}

// pack makes a shipment of a manifest's parts, rewriting local ones as the dialect wants them.
func (l *load) pack(ctx context.Context, manifest part.Manifest) (Shipment, error) {
	shipment, localBytes, err := l.sort(manifest)
	if err != nil {
		return shipment, err
	}
	if err := l.countElements(ctx, shipment.Files); err != nil {
		return shipment, err
	}
	shipped := make(schema.Schema, len(l.columns))
	for i, column := range l.columns {
		shipped[i] = l.form(column).Shipped
		shipped[i].ID = column.ID
	}
	if files := int64(len(shipment.Files)); !shipped.Equal(l.columns) || l.config.FewFiles && files > 1 && localBytes/files < smallPart {
		shipment.Files, err = l.repack(ctx, shipment.Files, shipped)
		return shipment, err
	}
	return shipment, l.parts.keepOnly(shipment.Files)
}

func (l *load) repack(ctx context.Context, paths []string, shipped schema.Schema) ([]string, error) {
	store := folder(filepath.Join(filepath.Dir(string(l.parts)), "shipped"))
	writer, encoder, types := part.NewWriter(ctx, store, shipped, 0), part.NewEncoder(shipped), shipped.Arrow()
	defer writer.Abort()
	var before int64
	for batch, err := range readParts(ctx, paths, l.columns) {
		if err != nil {
			return nil, err
		}
		arrays := slices.Clone(batch.Columns())
		for i, column := range l.columns {
			arrays[i] = reshape(arrays[i], column.Type, shipped[i].Type)
			if err := l.vet(column, arrays[i], before); err != nil {
				return nil, err
			}
		}
		before += batch.NumRows()
		group, err := encoder.Encode(array.NewRecordBatch(types, arrays, batch.NumRows()))
		if err == nil {
			err = writer.Write(group)
		}
		if err != nil {
			return nil, err
		}
	}
	manifest, err := writer.Finish()
	return locations(manifest), err
}

// vet checks the shipped values that follow so many rows.
func (l *load) vet(column schema.Field, values arrow.Array, before int64) error {
	vet := l.form(column).Vet
	if vet == nil {
		return nil
	}
	if row, problem := vet(values.(*array.String)); problem != "" {
		return report.Data.Errorf("lossy_value", "row %d of the load has %s", before+int64(row)+1, problem).At(column.Name, 0).
			Try("load the column as string, with %s", setting.Type.To(setting.For(column.Name, "string")))
	}
	return nil
}

func locations(manifest part.Manifest) (paths []string) {
	for _, p := range manifest.Parts {
		paths = append(paths, p.Location)
	}
	return paths
}

func reshape(values arrow.Array, from, to schema.Type) arrow.Array {
	if from.Equal(to) {
		return values
	}
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	var spelled []byte
	for row := range values.Len() {
		if values.IsNull(row) {
			builder.AppendNull()
			continue
		}
		spelled = render.AppendText(spelled[:0], from, values, row)
		builder.BinaryBuilder.Append(spelled)
	}
	return builder.NewArray()
}

// readParts yields some columns of local parts, in order.
func readParts(ctx context.Context, paths []string, columns schema.Schema) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		read := func(path string) bool {
			file, err := os.Open(path)
			if err != nil {
				yield(nil, err)
				return false
			}
			defer file.Close()
			for batch, err := range part.Read(ctx, file, columns) {
				if !yield(batch, err) || err != nil {
					return false
				}
			}
			return true
		}
		for _, path := range paths {
			if !read(path) {
				return
			}
		}
	}
}

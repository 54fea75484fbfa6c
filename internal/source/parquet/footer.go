package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/parquet/metadata"
	apache "github.com/apache/thrift/lib/go/thrift"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/setting"
	"lading/internal/source"
)

// footer is a file's metadata, whose counts and sizes have been checked against each other and the file.
type footer struct {
	fileMetadata
	// leaves has the element of the schema behind each column chunk of a row group.
	leaves []*format.SchemaElement
	rows   int64
}

func readFooter(ctx context.Context, f source.File) (*footer, error) {
	const magic, tailBytes = "PAR1", 8
	var tail [tailBytes]byte
	if _, err := f.ReaderAt().ReadAt(tail[:], f.Size-tailBytes); err != nil {
		return nil, damaged(err)
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	switch {
	case string(tail[4:]) == "PARE":
		return nil, encrypted()
	case string(tail[4:]) != magic || length > f.Size-tailBytes:
		return nil, damaged(errors.New("it does not end in a footer"))
	}
	encoded := make([]byte, length)
	if _, err := f.ReaderAt().ReadAt(encoded, f.Size-tailBytes-length); err != nil {
		return nil, damaged(err)
	}
	meta := &footer{}
	if _, err := decode(ctx, encoded, &meta.fileMetadata); err != nil {
		return nil, damaged(fmt.Errorf("its footer cannot be read: %w", err))
	}
	if meta.Encryption != nil {
		return nil, encrypted()
	}
	if err := meta.checkSchema(f.Limits); err != nil {
		return nil, err
	}
	return meta, meta.checkRowGroups(f)
}

func encrypted() error {
	return report.Data.Errorf("unsupported_format", "the Parquet file is encrypted").Try("export it again without encryption")
}

// decode reads a Thrift structure, and returns its length. It first walks the
// bytes without allocating, since the decoder believes any length that it meets.
func decode(ctx context.Context, encoded []byte, into any) (int, error) {
	buffer := &apache.TMemoryBuffer{Buffer: bytes.NewBuffer(encoded)}
	walker := apache.NewTCompactProtocolConf(buffer, &apache.TConfiguration{MaxMessageSize: int32(min(len(encoded)+1, math.MaxInt32))})
	if err := apache.SkipDefaultDepth(ctx, walker, apache.STRUCT); err != nil {
		return 0, err
	}
	length := len(encoded) - buffer.Len()
	return length, thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(encoded[:length])).Decode(into)
}

func (m *footer) checkSchema(limits reading.Limits) error {
	if len(m.Schema) < 2 {
		return report.Data.Errorf("no_columns", "the Parquet file has no columns").Try("export it again")
	}
	awaited := []int32{m.Schema[0].NumChildren.V} // the members yet to come of each open group
	for i := 1; i < len(m.Schema); i++ {
		element := &m.Schema[i]
		if len(awaited) == 0 || element.NumChildren.V < 0 {
			return damaged(errors.New("its schema is not a tree"))
		}
		awaited[len(awaited)-1]--
		switch {
		case element.NumChildren.V > 0:
			awaited = append(awaited, element.NumChildren.V)
		case !element.Type.Valid:
			return report.Data.Errorf("unsupported_type", "%s is a struct with no members", report.Quote(element.Name)).Try("export the file without it")
		case element.Type.V == format.FixedLenByteArray && element.TypeLength.V <= 0:
			return damaged(fmt.Errorf("the values of %s have no length", report.Quote(element.Name)))
		case element.Type.V == format.FixedLenByteArray && int(element.TypeLength.V) > limits.FieldBytes:
			return tooLong(limits).At(element.Name, 0)
		default:
			m.leaves = append(m.leaves, element)
		}
		if len(awaited) > limits.Depth {
			return report.Data.Errorf("limit_exceeded", "the schema is nested deeper than the limit of %d",
				limits.Depth).Try("raise the limit with %s", setting.MaxDepth)
		}
		for len(awaited) > 0 && awaited[len(awaited)-1] == 0 {
			awaited = awaited[:len(awaited)-1]
		}
	}
	if len(awaited) > 0 {
		return damaged(errors.New("its schema is not a tree"))
	}
	if len(m.leaves) > limits.Columns {
		return report.Data.Errorf("limit_exceeded", "there are more columns than the limit of %d", limits.Columns).
			Try("raise the limit with %s", setting.MaxColumns)
	}
	return nil
}

func (m *footer) checkRowGroups(f source.File) error {
	for _, group := range m.RowGroups {
		if m.rows += group.NumRows; group.NumRows < 0 || m.rows < 0 || len(group.Columns) != len(m.leaves) {
			return damaged(errors.New("a row group does not match the schema"))
		}
		for i := range group.Columns {
			chunk := &group.Columns[i].MetaData
			switch start := chunkStart(chunk); {
			case group.Columns[i].FilePath != "":
				return report.Data.Errorf("unsupported_format", "the file only describes rows that other Parquet files hold").Try("import those files")
			case group.NumRows == 0:
			case chunk.Type != m.leaves[i].Type.V || chunk.NumValues < group.NumRows:
				return damaged(fmt.Errorf("the footer contradicts itself about %s", report.Quote(m.leaves[i].Name)))
			case start <= 0 || chunk.TotalCompressedSize <= 0 || chunk.TotalCompressedSize > f.Size-start:
				return damaged(fmt.Errorf("the values of %s lie outside the file", report.Quote(m.leaves[i].Name)))
			}
		}
	}
	if m.NumRows != m.rows && m.NumRows != 0 { // some writers leave the total out
		return damaged(fmt.Errorf("the footer counts %s, and its row groups %d", report.Count(m.NumRows, "row"), m.rows))
	}
	return nil
}

func chunkStart(chunk *chunkMetadata) int64 {
	if chunk.DictionaryPageOffset > 0 && chunk.DictionaryPageOffset < chunk.DataPageOffset {
		return chunk.DictionaryPageOffset
	}
	return chunk.DataPageOffset
}

// bare returns the metadata under which arrow-go yields values as they are
// stored, in nothing but lists and structs: no annotations, maps as lists, and
// INT96 as twelve bytes. Left to itself it refuses far dates and annotations
// that it does not know. Each field's id is its place in m.Schema.
func (m *footer) bare() (*metadata.FileMetaData, error) {
	plain := fileMetadata{Version: m.Version, NumRows: m.rows, CreatedBy: m.CreatedBy, RowGroups: m.RowGroups}
	for i, e := range m.Schema {
		element := format.SchemaElement{
			Type: e.Type, TypeLength: e.TypeLength, RepetitionType: e.RepetitionType, NumChildren: e.NumChildren, Name: e.Name, FieldID: int32(i),
		}
		if e.NumChildren.V > 0 && e.RepetitionType.V != format.Repeated && i > 0 && (isList(&e) || isMap(&e)) {
			element.ConvertedType = thrift.New(deprecated.List)
		}
		if e.Type.Valid && e.Type.V == format.Int96 {
			element.Type, element.TypeLength = thrift.New(format.FixedLenByteArray), thrift.New[int32](int96Bytes)
		}
		plain.Schema = append(plain.Schema, element)
	}
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &plain)
	if err != nil {
		return nil, err
	}
	return metadata.NewFileMetaData(encoded, nil)
}

package sandbox

import (
	"bytes"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"lading/internal/query"
	"lading/internal/report"
	"lading/internal/schema"
)

// job is what the child reads from its standard input, as JSON.
type job struct {
	Plan   *query.Plan
	Params []any
	// Select marks a load's query, which may not even list its one table.
	Select      bool
	MemoryBytes int64
	Threads     int
	// TempDir is the child's alone.
	TempDir string
}

// message is what the child writes to its standard output, as gob: the Columns,
// each Batch, and then Done. A Fault may take the place of any, and ends them.
type message struct {
	Columns schema.Schema
	AsText  []int
	Batch   []byte // an Arrow stream
	Done    bool
	Fault   *report.Error
}

// maxBatchBytes keeps one huge value from moving the child's memory into the parent.
const maxBatchBytes = 64 << 20

func encodeBatch(buffer *bytes.Buffer, batch arrow.RecordBatch) error {
	writer := ipc.NewWriter(buffer, ipc.WithSchema(batch.Schema()))
	if err := errors.Join(writer.Write(batch), writer.Close()); err != nil {
		return err
	}
	if buffer.Len() > maxBatchBytes {
		return report.Data.Errorf("row_too_large", "the result has rows too large to send: the limit for a batch is %d MiB", maxBatchBytes>>20).
			Try("select fewer or shorter values in each row")
	}
	return nil
}

func decodeBatch(data []byte) (arrow.RecordBatch, error) {
	reader, err := ipc.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, failed(err)
	}
	defer reader.Release()
	batch, err := reader.Read()
	if err != nil {
		return nil, failed(err)
	}
	batch.Retain()
	return batch, nil
}

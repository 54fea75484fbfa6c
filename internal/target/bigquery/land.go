package bigquery

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	bq "cloud.google.com/go/bigquery"

	"lading/internal/schema"
	"lading/internal/target/remote"
)

const (
	// urisPerJob is the most objects that a load job takes.
	urisPerJob = 10_000
	// uploadLimit bounds the upload of one part.
	uploadLimit = 2 * time.Hour
	// landingDays is how long a landing table outlives a process that is killed.
	landingDays = 2
)

// Land implements remote.Session. The table is declared and not inferred, so that
// a part which BigQuery reads as other types than we believe fails its job.
func (s *session) Land(ctx context.Context, shipment remote.Shipment) (string, error) {
	name := schema.TableName{Namespace: schema.DefaultNamespace, Name: "LADING_LANDING_" + shipment.ID}
	var definitions, renamed []string
	for _, column := range shipment.Columns {
		form, err := s.Form(column)
		if err != nil {
			return "", err
		}
		shipped := s.Identifier(form.Shipped.Name)
		definitions = append(definitions, shipped+" "+declared(landedType(form.Shipped.Type)))
		renamed = append(renamed, shipped+" AS "+s.Identifier(column.Name))
	}
	s.landing = s.table(name)
	_, err := s.Query(ctx, fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s) OPTIONS (expiration_timestamp = TIMESTAMP_ADD(CURRENT_TIMESTAMP(), INTERVAL %d DAY))",
		s.landing, strings.Join(definitions, ", "), landingDays))
	if err != nil {
		return "", err
	}
	// A job takes one local file, or many objects.
	batches := slices.Concat(slices.Collect(slices.Chunk(shipment.Files, 1)), slices.Collect(slices.Chunk(shipment.Objects, urisPerJob)))
	for i, batch := range batches {
		if err := s.load(ctx, fmt.Sprintf("%s_%d", shipment.ID, i+1), name, batch); err != nil {
			return "", err
		}
	}
	if !slices.ContainsFunc(shipment.Columns, func(column schema.Field) bool { return !plain(column.Name) }) {
		return s.landing, nil
	}
	return fmt.Sprintf("(SELECT %s FROM %s)", strings.Join(renamed, ", "), s.landing), nil
}

// load appends parts to a table. The gate, not the job's statistics, shows that all rows came.
func (s *session) load(ctx context.Context, id string, table schema.TableName, parts []string) error {
	if s.dryRun != nil {
		_, err := fmt.Fprintf(s.dryRun, "-- load job lading_%s_1: append %q to %s, as PARQUET with list inference and the decimal types NUMERIC, BIGNUMERIC\n",
			id, parts, s.table(table))
		return err
	}
	w, local := work{id: id, limit: s.patience}, !s.Reaches(parts[0])
	if local {
		w.limit = uploadLimit
	}
	w.start = func(ctx context.Context, id bq.JobIDConfig) (*bq.Job, error) {
		format := bq.FileConfig{SourceFormat: bq.Parquet, ParquetOptions: &bq.ParquetOptions{EnableListInference: true}}
		var source bq.LoadSource = &bq.GCSReference{URIs: parts, FileConfig: format}
		if local {
			file, err := os.Open(parts[0])
			if err != nil {
				return nil, err
			}
			defer file.Close()
			upload := bq.NewReaderSource(file)
			upload.FileConfig, source = format, upload
		}
		loader := s.handle(table).LoaderFrom(source)
		loader.JobIDConfig, loader.CreateDisposition, loader.WriteDisposition = id, bq.CreateNever, bq.WriteAppend
		loader.DecimalTargetTypes = []bq.DecimalTargetType{bq.NumericTargetType, bq.BigNumericTargetType}
		return loader.Run(ctx)
	}
	if _, err := s.retry(ctx, w); err != nil {
		return failure(ctx, "load the parts", err)
	}
	return nil
}

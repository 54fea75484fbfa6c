package cli

import (
	"bytes"
	"context"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"lading/internal/config"
	"lading/internal/query"
	"lading/internal/render"
)

const (
	formatTable = "table"
	formatCSV   = "csv"
	formatLines = "jsonl"
)

func (a *app) queryCommand() *cobra.Command {
	format, engine := formatTable, ""
	command := &cobra.Command{
		Use:   "query SQL",
		Short: "Run SQL over the tables",
		Long: `Run one statement that reads, in DuckDB's dialect of SQL. With - as the SQL,
it is read from standard input.

With --engine trino it goes, in Trino's dialect, to the server that
$LADING_TRINO_URL or the config file's query.trino.url names.`,
		Example: `  lading query "SELECT region, sum(revenue) FROM sales GROUP BY 1"
  lading query "SELECT * FROM sales" --format csv > sales.csv
  lading query - --format jsonl < report.sql`,
		Args:              takes("SQL, in quotes, or - to read it from standard input"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.runOnIceberg(func(ctx context.Context, args []string) error {
			err := a.query(ctx, args[0], engine, format)
			if err != nil && ctx.Err() != nil {
				return query.Stopped(ctx)
			}
			return err
		}),
	}
	addSections(command, section("Flags", func(f *pflag.FlagSet) {
		f.Var(oneOf(&format, formatTable, formatCSV, formatLines), "format", "how to print the rows")
		f.Var(oneOf(&engine, config.EngineDuckDB, config.EngineTrino), "engine", "what runs the SQL (default: the config file's, else duckdb)")
	}))
	return command
}

func (a *app) query(ctx context.Context, sql, engine, format string) error {
	if sql == standardInput {
		text, err := interruptible(ctx, func() ([]byte, error) { return io.ReadAll(a.in) })
		if err != nil {
			return err
		}
		sql = string(text)
	}
	a.progress.start("Running the query")
	result, err := a.site.Query(ctx, sql, engine)
	if err != nil {
		return err
	}
	defer result.Close()

	// The header waits for the first rows, so that a query that fails at once prints nothing.
	var text []byte
	if format == formatCSV {
		text = render.AppendCSVHeader(text, result.Columns)
	}
	table := render.TableOf(result.Columns)
	terminal := isTerminal(a.out.file)
	if !terminal || len(result.Columns) == 1 {
		table.CellWidth = 0
	}
	emit := func() {
		if format == formatTable {
			text = table.Flush(text)
		} else if terminal {
			text = harmlessLines(text)
		}
		a.out.write(text)
		text = text[:0]
	}
	const linedUpRows = 1000 // a table's widths suit at least so many, however small the batches are
	var rows int64
	for batch, err := range result.Batches() {
		if err != nil {
			return err
		}
		switch rows += batch.NumRows(); format {
		case formatCSV:
			text = render.AppendCSV(text, result.Columns, batch)
		case formatLines:
			text = render.AppendJSONLines(text, result.Columns, batch)
		default:
			table.AddBatch(batch)
			if rows < linedUpRows {
				continue
			}
		}
		if emit(); a.out.err != nil {
			return nil
		}
	}
	if emit(); format == formatTable && terminal {
		a.log.printf("(%s)\n", count(rows, "row"))
	}
	return nil
}

// harmlessLines makes whole lines of data safe to show on a terminal.
func harmlessLines(text []byte) (safe []byte) {
	for line := range bytes.Lines(text) {
		safe = append(append(safe, render.Harmless(string(bytes.TrimSuffix(line, []byte("\n"))))...), '\n')
	}
	return safe
}

package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) catalogCommand() *cobra.Command {
	programs := []string{"trino", "spark", "pyiceberg", "duckdb"}
	return &cobra.Command{
		Use:   "catalog [trino|spark|pyiceberg|duckdb]",
		Short: "Print the settings with which other programs read the tables",
		Long: `Print ready settings for Trino, Spark, PyIceberg and DuckDB, or for one of them.
They hold no secret: each program takes passwords and keys from its environment.`,
		Example: `  lading catalog
  lading catalog trino > etc/catalog/iceberg.properties`,
		ValidArgs: programs,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 || len(args) == 1 && !slices.Contains(programs, args[0]) {
				return usagef("catalog takes one of %s, or nothing", strings.Join(programs, ", "))
			}
			return nil
		},
		RunE: a.runOnIceberg(func(ctx context.Context, args []string) error {
			if len(args) == 0 {
				args = programs
			}
			return a.printSettings(ctx, args)
		}),
	}
}

func (a *app) printSettings(ctx context.Context, programs []string) error {
	texts, err := a.site.ReaderSettings(ctx)
	if err != nil {
		return err
	}
	for i, program := range programs {
		if i > 0 {
			a.out.printf("\n")
		}
		a.out.write([]byte(texts[program])) // printf would escape the line breaks
	}
	return nil
}

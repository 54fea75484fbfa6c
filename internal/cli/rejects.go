package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"lading/internal/report"
	"lading/internal/shell"
	"lading/internal/tables"
	"lading/internal/target"
)

type rejectsFlags struct{ export, load string }

func (a *app) rejectsCommand() *cobra.Command {
	flags := &rejectsFlags{}
	command := a.tableCommand(&cobra.Command{
		Use:   "rejects TABLE",
		Short: "List or export the rows that were set aside",
		Long: `List the bad rows that --on-error quarantine set aside, for the loads that the
table still holds. --export writes them under their original header, to be
mended and imported.`,
		Example: `  lading rejects sales
  lading rejects sales --export mend.csv
  lading import mend.csv --table sales`,
		RunE: a.run(func(ctx context.Context, args []string) error { return a.rejects(ctx, args[0], flags) }),
	})
	command.Flags().StringVar(&flags.export, "export", "", "write the rows as they were read to `FILE`")
	command.Flags().StringVar(&flags.load, "load", "", "only the rows of the load with this `ID`, as history shows it")
	return command
}

func (a *app) rejects(ctx context.Context, name string, flags *rejectsFlags) error {
	if flags.export == standardInput {
		return usagef("--export needs a file's name; for standard output, use --json")
	}
	table, err := a.openTable(ctx, name)
	if err != nil {
		return err
	}
	rows, err := a.site.Tables.Rejects(ctx, table, flags.load)
	if err != nil {
		return err
	}
	if flags.export != "" {
		return a.exportRejects(table, rows, flags.export)
	}
	current := ""
	for row, err := range rows {
		if err != nil || a.out.err != nil {
			return err
		}
		if a.json {
			a.out.json(row)
			continue
		}
		if row.LoadID != current {
			a.out.printf("%s (load %s)\n", row.File, row.LoadID)
			current = row.LoadID
		}
		a.out.printf(indent+"line %d: %s\n"+indent+indent+"%s\n", row.Line, reasonOf(row.Reject), shorten(row.Raw))
	}
	if current == "" && !a.json {
		a.log.printf("There are no rejected rows.\n")
	}
	return nil
}

// exportRejects reads the rows twice, so that nothing is written unless they fit one file.
func (a *app) exportRejects(table *target.Table, rows tables.RejectedRows, path string) error {
	header, total, err := tables.SharedLayout(rows)
	if err != nil {
		return err
	}
	if total == 0 {
		a.log.printf("There are no rejected rows, so %s was not written.\n", path)
	} else if err := writeRejects(path, header, rows); err != nil {
		return report.Internal.Errorf("export_failed", "cannot export the rows: %w", err).Try("name a file in a folder that you can write to")
	}
	switch {
	case a.json:
		a.out.json(struct {
			Table string `json:"table"`
			File  string `json:"file"`
			Rows  int64  `json:"rows"`
		}{table.Name.String(), path, total})
	case total > 0:
		a.out.printf("Wrote %s to %s\n", count(total, "rejected row"), path)
		a.log.printf("Mend them, then: %s\n",
			report.Run("import", shell.Path(path), "--table", shortName(table.Name.String())))
	}
	return nil
}

func writeRejects(path, header string, rows tables.RejectedRows) (err error) {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	w := bufio.NewWriter(file)
	return cmp.Or(tables.WriteRaw(w, header, rows), w.Flush())
}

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
		a.out.printf(indent+"line %d: %s\n", row.Line, reasonOf(row.Reject))
		a.out.raw(indent+indent, row.Reject)
	}
	if current == "" && !a.json {
		a.log.printf("There are no rejected rows.\n")
	}
	return nil
}

// exportRejects goes through the rows first, so that nothing is written unless they fit one file.
func (a *app) exportRejects(table *target.Table, rows tables.RejectedRows, path string) error {
	header, total, err := tables.SharedLayout(rows)
	if err != nil {
		return err
	}
	withheld, err := a.warnOfWithheld(rows)
	if err != nil {
		return err
	}
	if total -= withheld; total == 0 && withheld > 0 {
		a.log.printf("No row has text to export, so %s was not written.\n", path)
	} else if total == 0 {
		a.log.printf("There are no rejected rows, so %s was not written.\n", path)
	} else if err := writeRejects(path, header, rows); err != nil {
		return report.Internal.Errorf("export_failed", "cannot export the rows: %w", err).Try("name a file in a folder that you can write to")
	}
	switch {
	case a.json:
		a.out.json(struct {
			Table    string `json:"table"`
			File     string `json:"file"`
			Rows     int64  `json:"rows"`
			Withheld int64  `json:"withheld,omitempty"`
		}{table.Name.String(), path, total, withheld})
	case total > 0:
		a.out.printf("Wrote %s to %s\n", count(total, "rejected row"), path)
		a.sayHowToMend(table, rows, path)
	}
	return nil
}

// sayHowToMend goes by the first row, since those that share a file are all of one kind.
func (a *app) sayHowToMend(table *target.Table, rows tables.RejectedRows, path string) {
	for row := range rows {
		if row.Selected {
			a.log.printf("They are rows of a query's result, which an import would put through the query again. "+
				"Mend %s instead, and load it in place of that load.\n", row.File)
		} else {
			a.log.printf("Mend them, then: %s\n", report.Run("import", shell.Path(path), "--table", table.Name.Short()))
		}
		return
	}
}

// warnOfWithheld counts the rows that an export must leave out, and says where the first one is.
func (a *app) warnOfWithheld(rows tables.RejectedRows) (withheld int64, _ error) {
	var first tables.Rejected
	for row, err := range rows {
		if err != nil {
			return 0, err
		}
		if row.Withheld {
			if withheld++; withheld == 1 {
				first = row
			}
		}
	}
	if withheld > 0 {
		a.log.printf("Warning: Left out %s whose text was not kept, since it may hold an excluded cell. "+
			"The first is line %d of %s; take such rows from their files.\n",
			count(withheld, "row"), first.Line, first.File)
	}
	return withheld, nil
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

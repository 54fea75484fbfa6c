package cli

import (
	"bufio"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lading/internal/load"
	"lading/internal/report"
	"lading/internal/schema"
)

func (a *app) dropCommand() *cobra.Command {
	var yes bool
	command := a.tableCommand(&cobra.Command{
		Use:   "drop TABLE",
		Short: "Remove a table and its history",
		Long: `Remove a table and its history, after asking. This cannot be undone. The
table's files stay on disk until gc deletes them.`,
		Example: `  lading drop sales
  lading drop sales --yes`,
		RunE: a.runOnIceberg(func(ctx context.Context, args []string) error { return a.drop(ctx, args[0], yes) }),
	})
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return command
}

func (a *app) drop(ctx context.Context, table string, yes bool) error {
	name, err := a.openFor(ctx, table)
	if err != nil {
		return err
	}
	if !yes {
		if err := a.confirmDrop(ctx, name); err != nil {
			return err
		}
	}
	if err := a.warehouse.Drop(ctx, name); err != nil {
		return err
	}
	a.changed = true
	if a.json {
		a.out.json(struct {
			Table  string `json:"table"`
			Status string `json:"status"`
		}{name.String(), "dropped"})
		return nil
	}
	a.out.printf("Dropped %s.\n", name.String())
	return nil
}

func (a *app) confirmDrop(ctx context.Context, name schema.TableName) error {
	what := name.String()
	// A table too damaged to describe can still be dropped.
	switch table, err := load.Existing(ctx, a.warehouse, name); {
	case err == nil:
		what += ", with its " + count(table.Rows, "row")
		if table.Log != nil {
			what += " and its change log, " + table.Log.Name.String()
		}
	case report.HasCode(err, "no_such_table"):
		return err
	}
	if !isTerminal(a.in) {
		return report.Data.Errorf("not_confirmed", "%s was not dropped, because there is no terminal to ask on", name).
			Try("add --yes to drop it without asking")
	}
	a.log.printf("Drop %s? This cannot be undone. [y/N] ", what)
	answer, err := interruptible(ctx, func() (string, error) { return bufio.NewReader(a.in).ReadString('\n') })
	if err != nil {
		a.log.printf("\n")
	} else if slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return nil
	}
	a.log.printf("Kept %s.\n", name.String())
	return shownError{}
}

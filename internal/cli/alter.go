package cli

import (
	"context"

	"github.com/spf13/cobra"

	"lading/internal/report"
	"lading/internal/tables"
)

func (a *app) alterCommand() *cobra.Command {
	flags := &readFlags{}
	var seen string
	command := a.tableCommand(&cobra.Command{
		Use:   "alter TABLE --type COL=TYPE",
		Short: "Convert stored columns to other types",
		Long: `Convert stored columns by the rules for reading a file. If any value does not
fit, the table stays as it was.`,
		Example: `  lading alter sales --type shipped=date --date-order dmy
  lading alter sales --type 'price=decimal(10,2)' --decimal-separator ,`,
		RunE: a.runOnIceberg(func(ctx context.Context, args []string) error {
			return a.alter(ctx, args[0], seen, flags)
		}),
	})
	command.Flags().Var(pairs{&flags.recipe.Options.Types, "COL=TYPE"}, "type", "a column and its new type; repeatable")
	addSeenFlag(command, &seen)
	addSections(command, valueSection(&flags.recipe.Options))
	return command
}

func (a *app) alter(ctx context.Context, table, seen string, flags *readFlags) error {
	asked, err := flags.describe(nil)
	if err != nil {
		return err
	}
	if len(asked.Options.Types) == 0 {
		return usagef("alter needs --type COL=TYPE, to say which column changes")
	}
	name, err := a.openFor(ctx, table)
	if err != nil {
		return err
	}
	a.progress.start("Altering " + name.String())
	receipt, err := a.site.Tables.Alter(ctx, tables.Request{Table: name, Seen: seen, Actor: actor()}, asked.Options)
	if err != nil {
		return a.failure(receipt)
	}
	a.changed = true
	if a.json {
		a.out.json(receipt.In(a.voice()))
		return nil
	}
	a.out.printf("Altered %s\n", name.String())
	a.showColumns(receipt)
	a.showNotes(receipt.Notes)
	a.log.printf("To take it back: %s\n", report.Run("undo", shortName(name.String()), "--load", receipt.LoadID))
	return nil
}

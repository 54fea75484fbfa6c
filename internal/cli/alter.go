package cli

import (
	"context"

	"github.com/spf13/cobra"

	"lading/internal/load/alter"
	"lading/internal/tables"
)

func (a *app) alterCommand() *cobra.Command {
	flags := &readFlags{}
	var seen string
	var drop []string
	command := a.tableCommand(&cobra.Command{
		Use:   "alter TABLE",
		Short: "Convert, rename or drop stored columns",
		Long: `Change a table's columns, all in one commit that undo takes back.

--type converts by the rules for reading a file. If any value does not fit, the
table stays as it was. After --rename or --drop, files with the old headers
still load. Renaming a column to the name of another joins the two, if no row
has a value in both.`,
		Example: `  lading alter sales --type shipped=date --date-order dmy
  lading alter sales --type 'price=decimal(10,2)' --decimal-separator ,
  lading alter sales --rename amt=amount --drop fax`,
		RunE: a.run(func(ctx context.Context, args []string) error {
			return a.alter(ctx, args[0], seen, flags, drop)
		}),
	})
	o := &flags.recipe.Options
	command.Flags().Var(pairs{&o.Types, "COL=TYPE"}, "type", "a column and its new type; repeatable")
	command.Flags().Var(pairs{&o.Rename, "OLD=NEW"}, "rename", "a column and its new name; repeatable")
	command.Flags().StringArrayVar(&drop, "drop", nil, "remove a `COL`; repeatable")
	addSeenFlag(command, &seen)
	addSections(command, valueSection(o))
	return command
}

func (a *app) alter(ctx context.Context, table, seen string, flags *readFlags, drop []string) error {
	described, err := flags.describe(nil)
	if err != nil {
		return err
	}
	asked := alter.Request{Options: described.Options, Drop: drop}
	if len(asked.Options.Types) == 0 && !asked.Edits() {
		return usagef("alter needs --type COL=TYPE, --rename OLD=NEW or --drop COL, to say which column changes")
	}
	name, err := a.openFor(ctx, table)
	if err != nil {
		return err
	}
	a.progress.start("Altering " + name.String())
	receipt, err := a.site.Tables.Alter(ctx, tables.Request{Table: name, Seen: seen, Actor: actor()}, asked)
	if err != nil {
		return a.failure(receipt)
	}
	a.changed = true
	if a.json {
		a.out.json(receipt.In(a.voice()))
		return nil
	}
	a.out.printf("Altered %s\n", name.String())
	if receipt.RowsRead > 0 || !asked.Edits() { // otherwise no nulls were counted
		a.showColumns(receipt)
	}
	a.showNotes(receipt.Notes)
	a.suggestUndo(name, receipt.LoadID)
	return nil
}

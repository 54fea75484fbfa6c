package cli

import (
	"context"

	"github.com/spf13/cobra"

	"lading/internal/tables"
)

func (a *app) undoCommand() *cobra.Command {
	var id, seen string
	command := a.tableCommand(&cobra.Command{
		Use:   "undo TABLE",
		Short: "Take back a table's last change, or an earlier append",
		Long: `Restore a table's rows and columns to what they were before its last load or
alter. Run it again to go further back. It shows in the history, and deletes no file.

With --load it takes back that change or none, whatever has landed meanwhile.
An earlier append has its rows taken out, and the later changes stay; that is
a change of its own, which a plain undo takes back.`,
		Example: `  lading undo sales
  lading undo sales --load 0b6f1c52-7c0e-4a53-9d55-3f1f0c9e8a41`,
		RunE: a.runOnIceberg(func(ctx context.Context, args []string) error {
			return a.undo(ctx, args[0], id, seen)
		}),
	})
	command.Flags().Var(given{&id}, "load", "the `ID` of the change to take back, as history shows it")
	addSeenFlag(command, &seen)
	return command
}

func (a *app) undo(ctx context.Context, table, id, seen string) error {
	name, err := a.openFor(ctx, table)
	if err != nil {
		return err
	}
	done, err := a.site.Tables.Undo(ctx, tables.Request{Table: name, Seen: seen, Actor: actor()}, id)
	if err != nil {
		return err
	}
	a.changed = true
	if a.json {
		a.out.json(change{name.String(), done.Change})
		return nil
	}
	a.out.printf("Undid the %s; %s now has %s.\n", done.Of.Title(), name.String(), count(done.TableRows, "row"))
	return nil
}

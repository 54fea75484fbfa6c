package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"lading/internal/target"
)

func (a *app) gcCommand() *cobra.Command {
	policy := target.Retention{History: 7 * day, Grace: time.Hour}
	command := &cobra.Command{
		Use:   "gc",
		Short: "Delete old versions and the files that nothing needs",
		Long: `Expire the versions of tables that were superseded long ago, and delete the
files that nothing needs: those of expired versions, dropped tables and loads
that never finished. Current rows, histories and running loads are never touched.`,
		Example: `  lading gc --dry-run
  lading gc --keep 30d`,
		Args:              takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              a.runOnIceberg(func(ctx context.Context, _ []string) error { return a.gc(ctx, policy) }),
	}
	a.addJSONFlag(command)
	command.Flags().BoolVar(&policy.DryRun, "dry-run", false, "list what would go, and change nothing")
	command.Flags().Var(period{&policy.History}, "keep", "how long a superseded version stays, and so how far back undo reaches")
	command.Flags().Var(period{&policy.Grace}, "grace", "how long a file stays once nothing needs it, for queries still reading it")
	return command
}

func (a *app) gc(ctx context.Context, policy target.Retention) error {
	if err := a.site.Open(ctx); err != nil {
		return err
	}
	a.progress.start("Collecting")
	removed, err := a.site.Tables.Collect(ctx, policy)
	if err != nil {
		return err
	}
	a.changed = !policy.DryRun
	if a.json {
		removed.Files = append([]string{}, removed.Files...)
		a.out.json(struct {
			DryRun bool `json:"dry_run"`
			target.Collection
		}{policy.DryRun, removed})
		return nil
	}
	summary := "Expired %s and deleted %s (%s).\n"
	if policy.DryRun {
		summary = "Would expire %s and delete %s (%s).\n"
		for _, file := range removed.Files {
			a.out.printf("%s\n", file)
		}
	}
	a.out.printf(summary, count(removed.Snapshots, "old version"), count(len(removed.Files), "file"), size(removed.Bytes))
	if removed.Waiting > 0 {
		a.out.printf("Left for a later gc, in case a query is still reading: %s (--grace %s).\n",
			count(removed.Waiting, "file"), period{&policy.Grace}.String())
	}
	return nil
}

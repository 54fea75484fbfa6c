package cli

import (
	"context"

	"github.com/spf13/cobra"

	"lading/internal/report"
)

// runOnIceberg is run for a command that no SQL warehouse can serve, and so need not be signed in to.
func (a *app) runOnIceberg(body func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		return a.run(func(ctx context.Context, args []string) error {
			if !a.config.Load.IsRemote() {
				return body(ctx, args)
			}
			kind := a.site.Kind()
			whose, flag := "the config's", "-c"
			if a.shownTo != "" {
				whose, flag = "the", "--to"
			}
			return report.Unsupported.Errorf("not_supported",
				"%s works on Iceberg tables only, and %s target is %s", command.Name(), whose, kind).
				Try("use %s's own SQL, or leave out %s to work on the home warehouse", kind, flag)
		})(command, args)
	}
}

// needRemote refuses a flag that is for SQL warehouses, before anything is opened.
func (a *app) needRemote(flag string, instead report.Text) error {
	if a.config.Load.IsRemote() {
		return nil
	}
	return usagef("%s is for --to, or a config whose load section names a SQL warehouse; %s", flag, instead)
}

// addDryRunFlag completes a command that loads, and that takes an error with the code target.DryRun for success.
func (a *app) addDryRunFlag(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&a.dryRun, "dry-run", false,
		"print the statements for a SQL warehouse, as for a new table, without connecting to it")
	command.MarkFlagsMutuallyExclusive("dry-run", "json")
	return command
}

// startDryRun has the target print its statements, and run none.
func (a *app) startDryRun() error {
	a.site.DryRun = a.out
	return a.needRemote("--dry-run",
		report.Textf("an Iceberg table takes no statements, and %s shows a file's load", report.Run("preview", "FILE")))
}

// addLiveFlag completes the check command.
func (a *app) addLiveFlag(command *cobra.Command) *cobra.Command {
	live := command.Flags().Bool("live", false,
		"instead, load rows of every type into a scratch table of the SQL warehouse, and compare them")
	run := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if *live {
			return a.run(a.checkLive)(command, args)
		}
		return run(command, args)
	}
	return command
}

func (a *app) checkLive(ctx context.Context, _ []string) error {
	if err := a.needRemote("--live",
		report.Textf("%s checks an Iceberg table", report.Run("verify", "TABLE"))); err != nil {
		return err
	}
	if err := a.site.Open(ctx); err != nil {
		return err
	}
	checked, err := a.site.Tables.Prove(ctx)
	switch {
	case a.json && err != nil:
		detail := report.From(err).In(a.voice())
		a.out.json(map[string]any{"status": "failed", "error": detail.Error(), "error_detail": detail})
	case a.json:
		a.out.json(map[string]any{"status": "passed", "columns": checked.Columns, "values": checked.Values})
	case err == nil:
		a.out.printf("All %s in %s came back from %s as they were loaded. The scratch table is gone.\n",
			count(checked.Values, "value"), count(checked.Columns, "column"), a.config.Load.Kind)
	}
	return err
}

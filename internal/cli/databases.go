package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lading/internal/config"
	"lading/internal/replicate"
	"lading/internal/report"
	"lading/internal/wiring"
)

// exports is what the commands on a config file's exports share.
type exports struct {
	*app
	names   []string
	restart bool
	// captured keeps only the exports with mode cdc.
	captured bool
	// follow is the time between the loads of sync --follow, or 0.
	follow time.Duration

	exporters *wiring.Exporters
}

// command completes a command that does something to each export in turn.
func (e *exports) command(command *cobra.Command, each func(context.Context, config.Export) (ok bool)) *cobra.Command {
	command.Args = takes()
	command.Flags().StringArrayVarP(&e.names, "export", "e", nil, "take only the export with this `NAME`; may be repeated")
	e.addJSONFlag(command)
	command.RunE = e.run(func(ctx context.Context, _ []string) error {
		if e.config.Path == "" {
			return usagef("%s needs a config file: name it with -c, or write one with %s", command.Name(),
				report.Run("init"))
		}
		picked, err := e.config.Pick(e.names)
		if err != nil {
			return err
		}
		if e.captured {
			if picked = slices.DeleteFunc(picked, func(x config.Export) bool { return !isCaptured(x) }); len(picked) == 0 {
				return usagef("%s is for exports with mode: cdc, and there is none", command.CommandPath())
			}
		}
		e.exporters = e.site.Exporters(ctx)
		if e.follow > 0 {
			return e.followAll(ctx, picked, each)
		}
		return e.all(ctx, picked, each)
	})
	return command
}

func (e *exports) all(ctx context.Context, picked []config.Export, each func(context.Context, config.Export) (ok bool)) error {
	var failed []string
	for _, settings := range picked {
		e.progress.start(settings.Name)
		if ctx.Err() != nil && len(failed) > 0 || !each(ctx, settings) {
			failed = append(failed, settings.Name)
		}
	}
	if len(failed) == 0 {
		return nil
	}
	if len(picked) > 1 {
		e.log.printf("%s of %s failed: %s\n", number(len(failed)), count(len(picked), "export"), strings.Join(failed, ", "))
	}
	return shownError{partial: len(failed) < len(picked) || e.changed}
}

// exporter is wiring.Exporters.New, for this user and this terminal.
func (e *exports) exporter(ctx context.Context, settings config.Export, reads bool) (*replicate.Exporter, error) {
	x, err := e.exporters.New(ctx, settings, reads)
	x.Actor, x.Restart, x.Copied = actor(), e.restart, e.progress.reporter(settings.Name)
	if x.Copied != nil {
		x.Extracted = func(rows int64) { e.progress.reporter(settings.Name+": "+count(rows, "row"))(0, 0) }
	}
	return x, err
}

// showOutcome prints notes and any error on standard error, and reports whether the export succeeded.
func (e *exports) showOutcome(o replicate.Outcome) (ok bool) {
	if !e.json {
		e.showNotes(o.Notes)
	}
	if o.ErrorDetail != nil {
		detail := *o.ErrorDetail
		detail.File = "export " + o.Export
		e.showError(&detail)
	}
	return o.ErrorDetail == nil
}

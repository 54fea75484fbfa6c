package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"lading/internal/bucket"
	"lading/internal/config"
	"lading/internal/replicate"
	"lading/internal/report"
	"lading/internal/source/database"
	"lading/internal/source/mysql"
	"lading/internal/source/postgres"
	"lading/internal/target"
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

	// source and warehouse connect on first use, and only once.
	source    func() (*connection, error)
	warehouse func() (target.Target, error)
}

// connection is a database that has answered.
type connection struct {
	database.Source
	engine database.Engine
	name   string
}

func connect(ctx context.Context, url, wanted string) (*connection, error) {
	engine, parsed, err := database.ParseURL(url)
	if err != nil {
		return nil, err
	}
	if wanted != "" && wanted != string(engine) {
		return nil, report.Data.Errorf("invalid_config", "the source's type is %s, but its URL is of a %s database", wanted, engine).
			Try("change one of the two")
	}
	c := &connection{engine: engine, name: strings.TrimPrefix(parsed.Path, "/")}
	if engine == database.Postgres {
		c.Source, err = postgres.Open(ctx, url)
	} else {
		c.Source, err = mysql.Open(ctx, url)
	}
	return c, err
}

// command completes a command that does something to each export in turn.
func (e *exports) command(command *cobra.Command, each func(context.Context, config.Export) (ok bool)) *cobra.Command {
	command.Args = takes()
	command.Flags().StringArrayVarP(&e.names, "export", "e", nil, "take only the export with this `NAME`; may be repeated")
	e.addJSONFlag(command)
	command.RunE = e.run(func(ctx context.Context, _ []string) error {
		if e.config.Path == "" {
			return usagef("%s needs a config file: name it with -c, or write one with lading init", command.Name())
		}
		picked, err := e.config.Pick(e.names)
		if report.HasCode(err, "unknown_export") {
			return usageError{err}
		} else if err != nil {
			return err
		}
		if e.captured {
			if picked = slices.DeleteFunc(picked, func(x config.Export) bool { return !isCaptured(x) }); len(picked) == 0 {
				return usagef("%s is for exports with mode: cdc, and there is none", command.CommandPath())
			}
		}
		e.source = sync.OnceValues(func() (*connection, error) {
			url, err := e.config.Source.ReadURL()
			if err != nil {
				return nil, err
			}
			return connect(ctx, url, e.config.Source.Type)
		})
		e.warehouse = sync.OnceValues(func() (target.Target, error) {
			err := e.open(ctx)
			return e.target, err
		})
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

// exporter returns an export's Exporter even with an error, so that the failure
// can be reported in its name. Without one, the caller closes its Destination.
func (e *exports) exporter(ctx context.Context, settings config.Export, reads bool) (*replicate.Exporter, error) {
	x := &replicate.Exporter{
		Export: replicate.Export{
			Name: settings.Name, Table: settings.Target, Mode: replicate.Mode(settings.Mode), AllowEmpty: settings.AllowEmpty,
			Key: settings.Load.Key, Cleanup: e.config.Load.CleanupSource || settings.Destination == nil,
			Slot: settings.CDC.Slot, Publication: settings.CDC.Publication, ServerID: settings.CDC.ServerID,
			Materialize: *cmp.Or(settings.Materialize, &e.config.Load.Materialize),
			Request: database.Request{
				Table: settings.Table, Query: settings.Query, Types: settings.Columns, Cursor: settings.Cursor, Workers: settings.Parallel,
			},
		},
		Target: func(context.Context) (target.Target, error) { return e.warehouse() },
		Temp:   func() string { return e.home.Temp() },
		Actor:  actor(), Restart: e.restart, Copied: e.progress.reporter(settings.Name),
	}
	if len(x.Key) == 0 {
		x.Key = e.config.Load.Key
	}
	if settings.Load.CleanupSource != nil {
		x.Cleanup = *settings.Load.CleanupSource
	}
	if x.Copied != nil {
		x.Extracted = func(rows int64) { e.progress.reporter(settings.Name+": "+count(rows, "row"))(0, 0) }
	}
	if reads {
		source, err := e.source()
		if err != nil {
			return x, err
		}
		x.Source, x.Engine, x.Database = source.Source, source.engine, source.name
	}
	place, err := e.destination(settings)
	if err == nil {
		x.Destination, err = place.Open(ctx)
	}
	return x, err
}

// destination gives each config file its own folder under the home, since their exports may share names.
func (e *exports) destination(settings config.Export) (bucket.Location, error) {
	folder := shortName(settings.Target.String())
	if settings.Destination != nil {
		return settings.Destination.Folder(folder), nil
	}
	file, err := filepath.Abs(e.config.Path)
	if err == nil && e.home == nil {
		err = e.openHome()
	}
	if err != nil {
		return bucket.Location{}, err
	}
	owner := sha256.Sum256([]byte(file))
	return bucket.Location{Path: filepath.Join(e.home.Dir(), "exports", fmt.Sprintf("%x", owner[:6]), folder)}, nil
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

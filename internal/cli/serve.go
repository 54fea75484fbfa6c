package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"lading/internal/api"
	"lading/internal/bucket"
	"lading/internal/config"
	"lading/internal/load"
	"lading/internal/report"
	"lading/internal/state"
	"lading/internal/upload"
	"lading/internal/web"
)

const (
	defaultListen = "127.0.0.1:8420"
	// servedWorkers caps the workers of one load, so that a job's memory does not grow with the machine.
	servedWorkers = 4
)

func (a *app) serveCommand() *cobra.Command {
	var flags config.Server
	logFormat := "text"
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve the web pages and the HTTP API",
		Long: `Serve the pages and the API for uploading, previewing, importing and querying.

It listens on this machine only, and needs no token there until one is made.
Any other address needs tokens. The other commands work while it runs.`,
		Example: `  lading serve
  lading serve --listen :8443 --tls-cert cert.pem --tls-key key.pem
  lading serve --state postgres://db/lading --uploads s3://acme/uploads`,
		Args:              takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	command.RunE = a.run(func(ctx context.Context, _ []string) error {
		log := slog.New(slog.NewTextHandler(a.log.file, nil))
		if logFormat == "json" {
			log = slog.New(slog.NewJSONHandler(a.log.file, nil))
		}
		return a.serve(ctx, a.serverSettings(flags), api.Config{Log: log, Version: command.Root().Version})
	})
	addSections(command, section("Flags", func(f *pflag.FlagSet) {
		f.StringVar(&flags.Listen, "listen", "", "the `HOST:PORT` to listen on (default "+defaultListen+")")
		f.StringVar(&flags.TLSCert, "tls-cert", "", "serve HTTPS with the certificate in this PEM `FILE`")
		f.StringVar(&flags.TLSKey, "tls-key", "", "the PEM `FILE` with the certificate's key")
		f.StringArrayVar(&flags.AllowOrigins, "allow-origin", nil, "let pages from this `ORIGIN` call the API; repeatable")
		f.Var(oneOf(&logFormat, "text", "json"), "log-format", "how to write the log")
	}), section("Limits", func(f *pflag.FlagSet) {
		f.Var(&flags.MaxUploadSize, "max-upload-size", "the largest upload, for a token with no limit of its own (default 5GiB)")
		f.Var(&flags.ExactPreviewSize, "exact-preview-size", "preview larger files from a sample (default 200MB)")
		f.DurationVar(&flags.UploadLifetime, "upload-lifetime", 0, "remove an upload that is not imported within this `TIME` (default 24h)")
		f.IntVar(&flags.Jobs, "jobs", 0, "run up to `N` imports at once (default 2)")
	}), section("Several servers", func(f *pflag.FlagSet) {
		addStateFlag(f, &flags.State)
		f.StringVar(&flags.Uploads, "uploads", "", "keep uploads in this `FOLDER_OR_URL` (default $LADING_UPLOADS, else in the home folder)")
		f.DurationVar(&flags.JobLease, "job-lease", 0, "run a job again once its server has been silent for this `TIME` (default 15s)")
	}))
	return command
}

func addStateFlag(f *pflag.FlagSet, location *string) {
	f.StringVar(location, "state", "", "keep jobs and tokens at this postgres:// `URL` (default $LADING_STATE, else in the home folder)")
}

// serverSettings goes by the flags, then the environment, then the config file.
func (a *app) serverSettings(flags config.Server) config.Server {
	file := a.config.Server
	return config.Server{
		Listen:           cmp.Or(flags.Listen, file.Listen, defaultListen),
		TLSCert:          cmp.Or(flags.TLSCert, file.TLSCert),
		TLSKey:           cmp.Or(flags.TLSKey, file.TLSKey),
		AllowOrigins:     append(flags.AllowOrigins, file.AllowOrigins...),
		State:            flags.State,
		Uploads:          cmp.Or(flags.Uploads, os.Getenv("LADING_UPLOADS"), file.Uploads),
		MaxUploadSize:    cmp.Or(flags.MaxUploadSize, file.MaxUploadSize),
		ExactPreviewSize: cmp.Or(flags.ExactPreviewSize, file.ExactPreviewSize),
		UploadLifetime:   cmp.Or(flags.UploadLifetime, file.UploadLifetime, day),
		Jobs:             cmp.Or(flags.Jobs, file.Jobs),
		JobLease:         cmp.Or(flags.JobLease, file.JobLease),
	}
}

// openState opens the server's state, once the home folder is open.
func (a *app) openState(ctx context.Context, flag string) (*state.DB, error) {
	file := a.config.Server
	location := cmp.Or(flag, os.Getenv("LADING_STATE"), os.Getenv(file.StateEnv), file.State)
	if location == "" && file.StateEnv != "" {
		return nil, report.Data.Errorf("invalid_config", "the variable that server.state_env names is not set").Try("set it to the database's URL")
	}
	return state.Open(ctx, cmp.Or(location, filepath.Join(a.home.Dir(), "state.db")))
}

func (a *app) serve(ctx context.Context, settings config.Server, c api.Config) (err error) {
	host, _, err := net.SplitHostPort(settings.Listen)
	if err != nil {
		return usagef("--listen needs a host and a port, such as %s", defaultListen)
	}
	if err := settings.Validate(); err != nil {
		return usageError{err}
	}
	if err := a.open(ctx); err != nil {
		return err
	}
	if c.State, err = a.openState(ctx, settings.State); err != nil {
		return err
	}
	defer c.State.Close()
	place, err := a.targetPlace()
	if err != nil {
		return err
	}
	c.State = c.State.For(place)
	c.RequireTokens = !api.IsLoopback(host)
	if hasTokens, err := c.State.HasTokens(ctx); err != nil {
		return err
	} else if c.RequireTokens && !hasTokens {
		return report.Data.Errorf("tokens_required", "other machines can reach %s, so callers need tokens, and there are none", settings.Listen).
			Try("make one with: %s", a.suggest("token", "create", "NAME", "--role", "admin"))
	}
	warehouse, err := a.warehouseSettings()
	if err != nil {
		return err
	}
	uploads, err := bucket.Open(ctx, cmp.Or(settings.Uploads, filepath.Join(a.home.Dir(), "uploads")), warehouse.Storage)
	if err != nil {
		return err
	}
	defer uploads.Close()
	c.Uploads = &upload.Store{State: c.State, Bucket: uploads, Lifetime: settings.UploadLifetime}
	c.Pages, c.AllowOrigins, c.Jobs, c.JobLease = web.Handler(), settings.AllowOrigins, settings.Jobs, settings.JobLease
	c.MaxUploadBytes, c.ExactPreviewBytes = int64(settings.MaxUploadSize), int64(settings.ExactPreviewSize)
	if err := a.addServedTables(ctx, &c); err != nil {
		return err
	}
	for _, watcher := range c.Watchers {
		defer watcher.Close()
	}
	server, err := api.New(c)
	if err != nil {
		return err
	}
	listener, scheme, err := listen(settings)
	if err != nil {
		return err
	}
	if c.RequireTokens && settings.TLSCert == "" {
		c.Log.Warn("tokens and data cross the network unencrypted, unless a proxy adds TLS; see --tls-cert")
	}
	a.out.printf("Lading is at %s://%s\n", scheme, listener.Addr().String())
	return server.Serve(ctx, listener)
}

// targetPlace tells this target from any other, in the same words on each server that loads into it. The home folder's is empty.
func (a *app) targetPlace() (string, error) {
	if a.config.Load.IsRemote() {
		return a.config.Load.Place(), nil
	}
	section, err := a.config.Warehouse.WithEnvironment(os.Getenv)
	location, _, _ := strings.Cut(section.Location, "?")
	switch {
	case err != nil:
		return "", err
	case location == "" && section.Catalog != "":
		return "catalog " + section.CatalogWarehouse, nil
	case location == "" || strings.Contains(location, "://"):
		return strings.TrimRight(location, "/"), nil
	}
	return filepath.Abs(location)
}

// addServedTables fills in what loads and reads the target's tables.
func (a *app) addServedTables(ctx context.Context, c *api.Config) (err error) {
	c.Target = cmp.Or(a.config.Load.Kind, "iceberg")
	c.Loader = &load.Loader{Target: a.target, TempDir: a.home.Temp(), Workers: min(runtime.GOMAXPROCS(0)+1, servedWorkers)}
	if a.warehouse != nil {
		if c.Engine, err = a.servedEngine(); err != nil {
			return err
		}
	}
	log := c.Log
	c.Watchers, err = a.configuredWatchers(ctx, c.Loader,
		func(r *load.Receipt) {
			log.Info("dropped file", "file", r.File, "status", r.Status, "table", r.Table, "rows", r.RowsLoaded, "error", r.Error)
		},
		func(err error) { log.Error("cannot check a drop folder", "error", err.Error()) })
	return err
}

func listen(settings config.Server) (listener net.Listener, scheme string, err error) {
	var certificate tls.Certificate
	if settings.TLSCert != "" {
		if certificate, err = tls.LoadX509KeyPair(settings.TLSCert, settings.TLSKey); err != nil {
			return nil, "", report.Invalid.Errorf("invalid_option", "cannot use the TLS certificate: %w", err).Try("name PEM files with --tls-cert and --tls-key")
		}
	}
	if listener, err = net.Listen("tcp", settings.Listen); err != nil {
		return nil, "", report.Passing.Errorf("listen_failed", "%w", err).Try("stop what uses the port, or choose another with --listen")
	}
	if settings.TLSCert == "" {
		return listener, "http", nil
	}
	return tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}), "https", nil
}

package wiring

import (
	"context"
	"path/filepath"

	"lading/internal/bucket"
	"lading/internal/config"
	"lading/internal/load"
	"lading/internal/watch"
)

// ConfiguredWatchers makes the config's watches, once the target is open. The caller closes them.
func (s *Site) ConfiguredWatchers(ctx context.Context, loader *load.Loader,
	notify func(*load.Receipt), trouble func(error),
) (watchers []*watch.Watcher, _ error) {
	for _, section := range s.Config.Watch {
		watcher, err := s.NewWatcher(ctx, watch.Config{
			Name: section.Name, Location: section.From, Include: section.Include,
			Load: section.Load, Loader: loader,
			Interval: section.Interval, Settle: section.Settle, Notify: notify, Trouble: trouble,
		})
		if err != nil {
			CloseWatchers(watchers)
			return nil, config.Blame(err)
		}
		watchers = append(watchers, watcher)
	}
	return watchers, nil
}

// NewWatcher makes a watcher that keeps its records in the home folder, once that is open.
func (s *Site) NewWatcher(ctx context.Context, c watch.Config) (*watch.Watcher, error) {
	settings, err := s.warehouseSettings()
	if err != nil {
		return nil, err
	}
	warehouse, err := bucket.Parse(settings.Warehouse, settings.Storage)
	if err != nil {
		return nil, err
	}
	c.StateDir, c.Own = filepath.Join(s.Home.Dir(), "watch"), []string{s.Home.Dir(), warehouse.String()}
	return watch.New(ctx, c)
}

// CloseWatchers closes each watcher.
func CloseWatchers(watchers []*watch.Watcher) {
	for _, watcher := range watchers {
		_ = watcher.Close() // it was only read
	}
}

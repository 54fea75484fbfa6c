package wiring

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"os"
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
		asked, err := s.Config.LoadOf(section)
		if err != nil {
			CloseWatchers(watchers)
			return nil, err
		}
		watcher, err := s.NewWatcher(ctx, watch.Config{
			Name: section.Name, Location: section.From, Include: section.Include, AllSheets: section.AllSheets,
			Load: asked, Loader: loader,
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
func (s *Site) NewWatcher(ctx context.Context, c watch.Config) (_ *watch.Watcher, err error) {
	if c.Own, err = s.OwnLocations(); err != nil {
		return nil, err
	}
	if c.StateDir, err = s.watchStateDir(); err != nil {
		return nil, err
	}
	return watch.New(ctx, c)
}

// OwnLocations returns the files, folders and URLs where Lading itself writes. It opens none.
func (s *Site) OwnLocations() ([]string, error) {
	home, err := s.HomeDir()
	if err != nil {
		return nil, err
	}
	warehouse, err := s.Config.Warehouse.WithEnvironment(os.Getenv)
	if err != nil {
		return nil, err
	}
	own := []string{home, cmp.Or(warehouse.Location, home)}
	if s.Kind() == "duckdb" {
		own = append(own, s.Config.Load.DuckDB.Path, s.Config.Load.DuckDB.Path+".wal")
	}
	for i, location := range own {
		place, err := bucket.Parse(location, bucket.Options{})
		if err != nil {
			return nil, err
		}
		own[i] = place.String()
	}
	return own, nil
}

// watchStateDir keeps apart the records of the targets that a flag can name,
// since one home folder may then feed tables of one name in several.
func (s *Site) watchStateDir() (string, error) {
	if s.Kind() != "postgres" && s.Kind() != "duckdb" {
		return filepath.Join(s.Home.Dir(), "watch"), nil
	}
	place, err := s.Config.Load.Place()
	digest := sha256.Sum256([]byte(place))
	return filepath.Join(s.Home.Dir(), "watch-targets", hex.EncodeToString(digest[:12])), err
}

// CloseWatchers closes each watcher.
func CloseWatchers(watchers []*watch.Watcher) {
	for _, watcher := range watchers {
		_ = watcher.Close() // it was only read
	}
}

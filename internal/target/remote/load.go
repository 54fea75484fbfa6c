package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"lading/internal/schema"
	"lading/internal/target"
)

const (
	partSuffix   = ".parquet"
	folderPrefix = "load-"
	// abandonedAfter is the age at which a load's folder is taken for a killed process's.
	abandonedAfter = 72 * time.Hour
)

// load implements target.Load and target.Adopter.
type load struct {
	*Warehouse
	name   schema.TableName
	base   *version
	change target.Change
	// columns are those of the parts, and key those of a merge's key.
	columns, key schema.Schema
	// parts is the folder of the local parts, inside the load's own.
	parts folder
	// elements and nullLists count those of each dense column, once the parts are packed.
	elements, nullLists map[string]int64

	// stream is set where the rows are taken without parts.
	stream *stream

	mu sync.Mutex
	// rejects are the files to remove unless the load is, or may be, published.
	rejects []string
}

// Begin implements target.Target.
func (w *Warehouse) Begin(ctx context.Context, base *target.Table, change target.Change) (target.Load, error) {
	v, err := versionOf(base)
	if err := cmp.Or(ctx.Err(), err, change.Check(base)); err != nil {
		return nil, err
	}
	l, err := w.begin(base.Name, v, change)
	if err != nil {
		return nil, err
	}
	return l, nil
}

func (w *Warehouse) begin(name schema.TableName, v *version, change target.Change) (_ *load, err error) {
	l := &load{Warehouse: w, name: name, base: v, change: change, columns: slices.Clone(change.Columns)}
	for i := range l.columns {
		if l.columns[i].ID = i + 1; i < len(v.columns) {
			l.columns[i].SourceName = v.columns[i].SourceName
		}
		if _, err := w.dialect.Form(l.columns[i]); err != nil {
			return nil, err
		}
	}
	if l.key, err = change.KeyColumns(l.columns); err != nil {
		return nil, err
	}
	w.sweep()
	own, err := filepath.Abs(filepath.Join(w.config.Temp, folderPrefix+rand.Text()))
	l.parts = folder(filepath.Join(own, "parts"))
	return l, err
}

// sweep removes abandoned folders. What it misses, a later load finds.
func (w *Warehouse) sweep() {
	entries, _ := os.ReadDir(w.config.Temp)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && strings.HasPrefix(entry.Name(), folderPrefix) && w.config.Now().Sub(info.ModTime()) > abandonedAfter {
			_ = os.RemoveAll(filepath.Join(w.config.Temp, entry.Name()))
		}
	}
}

// Columns implements target.Load.
func (l *load) Columns() schema.Schema { return l.columns }

// Create implements part.Store.
func (l *load) Create(ctx context.Context, suffix string) (io.WriteCloser, string, error) {
	if suffix == partSuffix {
		return l.parts.Create(ctx, suffix)
	}
	file, path, err := folder(l.config.Rejects).create(suffix)
	if err != nil {
		return nil, "", err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.rejects = append(l.rejects, path)
	return syncedFile{file}, path, nil
}

// Adopts implements target.Adopter.
func (l *load) Adopts(location string) bool {
	return l.driver.Reaches(location) && !slices.ContainsFunc(l.columns, func(column schema.Field) bool {
		form := l.form(column)
		return form.Dense || form.Shipped.Name != column.Name || !form.Shipped.Type.Equal(column.Type)
	})
}

// keepRejects is called once the ledger may name them.
func (l *load) keepRejects() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.rejects = nil
}

// Close implements target.Load.
func (l *load) Close() error {
	if l.stream != nil {
		l.stream.close()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	err := os.RemoveAll(filepath.Dir(string(l.parts)))
	for _, path := range l.rejects {
		err = errors.Join(err, os.Remove(path))
	}
	l.rejects = nil
	return err
}

// folder is a part.Store for files that need not outlive the process.
type folder string

func (f folder) Create(_ context.Context, suffix string) (io.WriteCloser, string, error) {
	file, path, err := f.create(suffix)
	if err != nil {
		return nil, "", err
	}
	return file, path, nil
}

func (f folder) create(suffix string) (*os.File, string, error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return nil, "", fmt.Errorf("make a folder for the load: %w", err)
	}
	path := filepath.Join(string(f), rand.Text()+suffix)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return file, path, err
}

// keepOnly removes the folder's other files.
func (f folder) keepOnly(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	entries, err := os.ReadDir(string(f))
	for _, entry := range entries {
		if path := filepath.Join(string(f), entry.Name()); !slices.Contains(paths, path) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

func (f folder) has(location string) bool { return filepath.Dir(location) == string(f) }

type syncedFile struct{ *os.File }

func (f syncedFile) Close() error { return errors.Join(f.Sync(), f.File.Close()) }

package duckdb

import (
	"errors"

	"lading/internal/duck"
	"lading/internal/target/remote"
)

// DuckDB keeps all that it reads and writes in memory, up to 80% of the machine's.
// Under a lower limit it lets go of stored blocks, and moves a landing table and its joins to disk.
const (
	landingMiB, landingMiBPerThread = 256, 96
	// shedding is less than any load works in.
	shedding = "16MiB"
)

// limit sets a limit on memory, or for "" puts DuckDB's own back. The caller holds the file's mutex.
func (o *opening) limit(memory string) error {
	if o.memoryLimit == "" { // once, since DuckDB rounds it down
		err := eachRow(o.db, "SELECT current_setting('memory_limit')", func(row []*string) bool {
			o.memoryLimit = *row[0]
			return true
		})
		if err != nil {
			return err
		}
	}
	if memory != "" {
		// It fails where an index needs more, having freed what it could, and then the limit stays as it was.
		_ = o.db.Exec("SET memory_limit = " + duck.Literal(memory))
		return nil
	}
	// RESET would change the setting, and leave the low limit in force.
	return o.db.Exec("SET memory_limit = " + duck.Literal(o.memoryLimit))
}

// shed has DuckDB let go of the blocks that it has written, unless another session might be short of memory meanwhile.
// It is for a session that has entered, between two of its statements.
func (f *file) shed() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.open.users > 1 {
		return nil
	}
	return errors.Join(f.open.limit(shedding), f.open.limit(""))
}

// confine limits the memory of the session that writes, unless the last such limit was too low.
func (s *session) confine() error {
	if !s.writes || s.file.starved.Swap(false) {
		return nil
	}
	s.file.mu.Lock()
	defer s.file.mu.Unlock()
	s.confined = true
	return s.file.open.limit(s.file.landingMemory)
}

// unconfine undoes confine.
func (s *session) unconfine() error {
	if !s.confined {
		return nil
	}
	s.file.mu.Lock()
	defer s.file.mu.Unlock()
	s.confined = false
	return s.file.open.limit("")
}

// starve has the work done again without the limit: an index or a very wide row must be in memory whole.
func (s *session) starve(cause error) error {
	s.file.starved.Store(true)
	return errors.Join(cause, remote.ErrRepeat)
}

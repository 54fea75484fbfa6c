package postgres

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"

	"lading/internal/backoff"
	"lading/internal/report"
	"lading/internal/source/database"
)

// changes implements database.Changes. The server drops a stream that is left
// unread for wal_sender_timeout, so either connection is made again when needed.
type changes struct {
	db      *DB
	capture database.Capture
	system  string
	// opened is the catalog that the relation was described with.
	opened   *catalog
	relation *Relation
	rows     *rowReader

	control conn
	stream  *stream
	at      position
	// unfilled is owed to the next Read.
	unfilled bool
	// ended is a partitioned table's catalog from just before the position endedAt, until that is reached.
	ended   *catalog
	endedAt pglogrepl.LSN
}

// OpenChanges implements database.Capturer.
func (db *DB) OpenChanges(ctx context.Context, capture database.Capture, from string, known []string) (_ database.Changes, err error) {
	s := &changes{db: db, capture: capture}
	if err := checkNames(capture); err != nil {
		return nil, err
	}
	if s.at, err = parsePosition(from); err != nil {
		return nil, err
	}
	if err := s.open(ctx, known); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *changes) open(ctx context.Context, known []string) error {
	lead, err := s.db.lead(ctx, s.capture.Request, "")
	if err != nil {
		return s.gone(err)
	}
	s.control, s.relation = lead.conn, lead.relation
	if s.opened, err = lead.catalog(ctx, s.capture); err != nil { // under the lock, so it agrees with the relation
		return err
	}
	if err := s.control.run(ctx, "COMMIT"); err != nil {
		return err
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	if name := s.relation.Lacks(known); name != "" {
		return database.TableChanged(s.opened.Name, "the column %s was dropped or renamed", name)
	}
	if err := s.relation.UseKey(s.capture.Key); err != nil {
		return err
	}
	for _, a := range s.opened.Columns {
		s.unfilled = s.unfilled || a.Filled && !slices.Contains(known, a.Name)
	}
	s.rows = newRowReader(s.relation, s.opened)
	return s.adopt(s.opened)
}

func (s *changes) gone(err error) error {
	if report.HasCode(err, "no_source_table") {
		return database.TableChanged(s.capture.Table, "it was dropped or renamed")
	}
	return err
}

// connect starts the stream at the position. The server would start later without a word
// if the slot were past it, so that is checked again once nothing else can move the slot.
func (s *changes) connect(ctx context.Context) error {
	s.stream.close()
	s.stream = nil
	if err := s.revive(ctx); err != nil {
		return err
	}
	return patiently(ctx, s.capture.Slot, func() (busy bool, err error) {
		c, err := s.db.replicate(ctx)
		if err != nil {
			return false, err
		}
		system, err := pglogrepl.IdentifySystem(ctx, c.pg)
		if err = failure(ctx, err); err == nil {
			err = s.checkSlot(ctx, system)
		}
		if err == nil {
			err = failure(ctx, pglogrepl.StartReplication(ctx, c.pg, quote(s.capture.Slot), s.at.lsn, startOptions(s.capture.Publication)))
		}
		if err == nil {
			err = s.checkSlot(ctx, system)
		}
		if err != nil {
			c.Close()
			return state(err) == stateInUse, err
		}
		s.system, s.stream = system.SystemID, &stream{conn: c}
		return false, nil
	})
}

func (s *changes) checkSlot(ctx context.Context, system pglogrepl.IdentifySystemResult) error {
	existing, err := s.control.slot(ctx, s.capture.Slot)
	if err != nil {
		return err
	}
	if why := whyLost(s.capture, s.at, s.opened, existing, system); why != "" {
		return database.ChangesLost(why)
	}
	return nil
}

// revive makes sure of the control connection.
func (s *changes) revive(ctx context.Context) error {
	if s.control.pg.Ping(ctx) == nil {
		return nil
	}
	s.control.Close()
	c, err := s.db.connect(ctx, s.db.config)
	if err == nil {
		s.control = c
	}
	return err
}

// adopt puts the catalog's columns into the position, if the stream can go on with them.
func (s *changes) adopt(now *catalog) error {
	if now.source(s.system) != s.at.source {
		return database.ChangesLost("the table or the publication " + s.capture.Publication + " was made again or altered")
	}
	unfilled, err := now.compareColumns(s.at)
	if err != nil {
		return err
	}
	if len(now.Columns) > len(s.relation.Columns) {
		return database.ErrColumnAdded
	}
	o := &database.Obstacles{}
	if now.checkTable(o, s.relation.Key); !now.publishes() {
		o.Add("DROP PUBLICATION "+quote(s.capture.Publication), "the publication leaves out some of its columns")
	}
	if err := o.Err(database.CodeTableChanged, now.Name); err != nil {
		return err
	}
	if s.at.shape, s.unfilled = now.wholeShape(), s.unfilled || unfilled; s.unfilled { // the new snapshot covers the partitions too
		s.at.storage, s.ended = now.storage(^uint32(0)), nil
	}
	return nil
}

func (s *changes) review(ctx context.Context) error {
	if err := s.revive(ctx); err != nil {
		return err
	}
	now, err := s.control.catalog(ctx, s.capture)
	if err != nil {
		return s.gone(err)
	}
	if err := s.adopt(now); err != nil || s.ended == nil || s.at.lsn < s.endedAt {
		return err
	}
	unfilled, err := s.ended.comparePartitions(s.at)
	if stored := s.ended.storage(^uint32(0)); stored != s.at.storage {
		s.at.storage, s.at.truncater = stored, 0
	}
	s.unfilled, s.ended = s.unfilled || unfilled, nil
	return err
}

func (s *changes) Description() *database.Description { return &s.relation.Description }

// endQuery gives the end of a record that will be on disk, since only that is sent. Where some of the log is
// not there yet, as with synchronous_commit off, it commits an empty message, which takes the rest along.
const endQuery = `SELECT CASE WHEN written = pg_current_wal_flush_lsn() THEN written ELSE pg_logical_emit_message(true, 'lading', '') END - '0/0',
	clock_timestamp() AT TIME ZONE 'UTC', set_config('synchronous_commit', 'local', true), set_config('DateStyle', 'ISO', true)
	FROM pg_current_wal_insert_lsn() written`

func (s *changes) End(ctx context.Context) (_ string, now time.Time, err error) {
	if err := s.revive(ctx); err != nil {
		return "", now, err
	}
	var before *catalog
	if s.opened.Kind == "p" {
		if before, err = s.control.catalog(ctx, s.capture); err != nil {
			return "", now, s.gone(err)
		}
	}
	rows, err := s.control.query(ctx, endQuery)
	if err != nil {
		return "", now, err
	}
	end := s.at
	end.lsn = pglogrepl.LSN(number(rows[0][0]))
	s.ended, s.endedAt = before, end.lsn
	now, err = time.Parse(time.DateTime, rows[0][1])
	return end.String(), now, err
}

func (s *changes) Read(ctx context.Context, until string, recorder database.Recorder) (database.Progress, error) {
	goal, err := parsePosition(until)
	if err != nil {
		return database.Progress{}, err
	}
	start := s.at.lsn
	err = s.follow(ctx, goal.lsn, recorder)
	var broken *streamError
	if errors.As(err, &broken) && !s.rows.begun {
		if err = s.connect(ctx); err == nil {
			err = s.follow(ctx, goal.lsn, recorder)
		}
	}
	if errors.Is(err, errStrangeColumns) {
		// The lock waits for the ALTER to become visible, which is a little after the log has it.
		if err = s.revive(ctx); err == nil {
			_ = s.control.run(ctx, "SELECT FROM "+s.opened.Name+" LIMIT 0") // review says what is wrong
			err = s.review(ctx)
		}
		if err == nil {
			err = database.TableChanged(s.opened.Name, "for a time it had other columns, or a replica identity without the key")
		}
	}
	if err == nil {
		err = s.review(ctx)
	}
	if err != nil {
		return database.Progress{}, err
	}
	progress := database.Progress{Position: s.at.String(), Reached: s.at.lsn >= goal.lsn, LogBytes: int64(s.at.lsn - start), Unfilled: s.unfilled}
	s.unfilled = false
	return progress, nil
}

func (s *changes) follow(ctx context.Context, goal pglogrepl.LSN, recorder database.Recorder) error {
	defer s.stream.attend(ctx)()
	for inside := false; ; {
		if !inside {
			if s.at.lsn = max(s.at.lsn, min(s.stream.passed, goal)); s.at.lsn >= goal {
				return nil
			}
			if next := s.stream.next; next != nil {
				inside, s.stream.next = true, nil
				s.rows.start(next, recorder)
			}
		}
		data, err := s.stream.receive(ctx)
		if err != nil {
			return err
		}
		if len(data) == 0 {
			continue
		}
		if pglogrepl.MessageType(data[0]) != pglogrepl.MessageTypeCommit {
			if err := s.rows.take(data); err != nil {
				return err
			}
			continue
		}
		var commit pglogrepl.CommitMessage
		if err := commit.Decode(data[1:]); err != nil {
			return err
		}
		if inside, s.at.lsn = false, commit.TransactionEndLSN; s.rows.truncated && s.opened.Kind == "p" {
			s.at.truncater = s.rows.transaction.Xid
		}
		if s.rows.finish() {
			return nil
		}
	}
}

func (s *changes) Ack(ctx context.Context, position string) error {
	goal, err := parsePosition(position)
	if err != nil {
		return err
	}
	if err := s.revive(ctx); err != nil {
		return err
	}
	pauses := backoff.Pauses{First: time.Millisecond, Longest: time.Second / 2}
	for try := 0; ; try++ {
		existing, err := s.control.slot(ctx, s.capture.Slot)
		if err != nil || existing != nil && existing.confirmed >= int64(goal.lsn) {
			return err
		}
		if existing == nil || existing.holder != s.stream.pg.PID() || s.stream.report(goal.lsn, goal.lsn) != nil {
			if err := s.connect(ctx); err != nil {
				return err
			}
		}
		if err := pauses.Wait(ctx, try); err != nil {
			return err
		}
	}
}

func (s *changes) Close() {
	s.stream.close()
	if s.control.pg != nil {
		s.control.Close()
	}
}

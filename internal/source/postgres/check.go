package postgres

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"lading/internal/report"
	"lading/internal/source/database"
)

// The versions from which a publication can name a partition's root, and can have generated columns.
const (
	oldestVersion    = 130000
	generatedVersion = 180000
)

const fullInstead = "export it with mode full or incremental"

// CheckCapture implements database.Capturer.
func (db *DB) CheckCapture(ctx context.Context, capture database.Capture) (*database.Description, error) {
	c, err := db.connect(ctx, db.config)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	r, _, err := db.check(ctx, c, capture)
	if err != nil {
		return nil, err
	}
	return &r.Description, nil
}

func checkNames(capture database.Capture) error {
	if !regexp.MustCompile(`^[a-z0-9_]{1,63}$`).MatchString(capture.Slot) {
		return report.Data.Errorf("bad_export", "%q cannot be the name of a slot", capture.Slot).Try("use up to 63 lower-case letters, digits and _")
	}
	if n := len(capture.Publication); n == 0 || n > 63 {
		return report.Data.Errorf("bad_export", "%q cannot be the name of a publication", capture.Publication).Try("use from 1 to 63 bytes")
	}
	return nil
}

func (db *DB) check(ctx context.Context, c conn, capture database.Capture) (*Relation, *catalog, error) {
	if err := checkNames(capture); err != nil {
		return nil, nil, err
	}
	r, err := db.relation(ctx, capture.Request)
	if err != nil {
		return nil, nil, err
	}
	if err := r.UseKey(capture.Key); err != nil {
		return nil, nil, err
	}
	found, err := c.catalog(ctx, capture)
	if err != nil {
		return nil, nil, err
	}
	existing, err := c.slot(ctx, capture.Slot)
	if err != nil {
		return nil, nil, err
	}
	o := &database.Obstacles{}
	found.checkServer(o)
	if probe, err := db.replicate(ctx); err == nil { // hosted servers grant the right in ways of their own
		probe.Close()
	} else if !found.MayReplicate {
		o.Add("ALTER ROLE "+found.User+" REPLICATION", "the user may not replicate")
	} else if found.WalLevel == "logical" {
		o.Add("raise max_wal_senders, and connect to the server itself and not through a pooler", "a replication connection fails (%v)", err)
	}
	if found.checkTable(o, r.Key) {
		found.checkPublication(o, capture)
	}
	if existing == nil && found.FreeSlots <= 0 {
		o.Add("raise max_replication_slots and restart the server, or drop a slot that is not in use", "the server has no slot to spare")
	} else if existing != nil && !found.mayUse(existing, capture) {
		o.Add(fmt.Sprintf("choose another slot or, if nothing needs this one, SELECT pg_drop_replication_slot('%s')", capture.Slot),
			"the slot %s is for something else", capture.Slot)
	}
	return r, found, o.Err(database.CodeNotReady, found.Name)
}

// mayUse reports whether a slot can be this capture's. Lading makes the publication first and drops
// it last, so a slot that has none is taken for another program's, unless its name says otherwise.
func (t *catalog) mayUse(s *slot, capture database.Capture) bool {
	if len(t.SlotComments) > 0 {
		return !s.foreign && t.Publication != nil && slices.Contains(t.SlotComments, t.Publication.Comment)
	}
	return !s.foreign && (t.Publication != nil || strings.HasPrefix(capture.Slot, "lading"))
}

func (t *catalog) checkServer(o *database.Obstacles) {
	if t.Version < oldestVersion {
		o.Add(fullInstead, "the server is older than PostgreSQL 13")
	}
	if t.WalLevel != "logical" {
		o.Add("ALTER SYSTEM SET wal_level = logical, and restart the server", "wal_level is %s", t.WalLevel)
	}
	if t.Standby {
		o.Add("connect to the primary", "the server is a standby")
	}
}

// checkTable reports whether it is a table at all.
func (t *catalog) checkTable(o *database.Obstacles, key []string) bool {
	if t.Kind != "r" && t.Kind != "p" {
		o.Add("follow the tables under it, or "+fullInstead, "it is a view or a foreign table, which has no log")
		return false
	}
	if t.Kind == "r" && len(t.Leaves) > 1 {
		o.Add("follow each of those, or "+fullInstead, "other tables inherit from it")
	}
	if t.Filtered {
		o.Add("ALTER ROLE "+t.User+" BYPASSRLS", "row-level security hides rows from the snapshot that the log would show")
	}
	for _, a := range t.Columns {
		if a.Generated == "v" || a.Generated == "s" && t.Version < generatedVersion {
			o.Add(fullInstead, "the server does not publish the generated column %s", a.Name)
		}
		if slices.Contains(key, a.Name) && !a.NotNull {
			o.Add(fmt.Sprintf("ALTER TABLE %s ALTER %s SET NOT NULL", t.Name, quote(a.Name)), "the key's column %s may be null", a.Name)
		}
	}
	if len(key) == 0 {
		o.Add(fmt.Sprintf("ALTER TABLE %s ADD PRIMARY KEY (...), or name a unique key in the export", t.Name), "it has no primary key")
	} else if !slices.ContainsFunc(t.Unique, func(index []string) bool { return within(index, key) }) {
		o.Add(fmt.Sprintf("CREATE UNIQUE INDEX ON %s (%s)", t.Name, quoteAll(key)),
			"no index keeps the key (%s) unique, or only a deferrable one", strings.Join(key, ", "))
	}
	for _, l := range t.Leaves {
		switch full := "ALTER TABLE " + l.Name + " REPLICA IDENTITY FULL"; {
		case !l.Logged:
			o.Add("ALTER TABLE "+l.Name+" SET LOGGED", "%s is unlogged or foreign", l.Name)
		case l.Full:
		case len(l.Identity) == 0:
			o.Add(full, "%s has no replica identity, so publishing it would make the application's own updates and deletes fail", l.Name)
		case !within(key, l.Identity):
			o.Add(full, "the replica identity of %s lacks a column of the key", l.Name)
		}
	}
	return true
}

func (t *catalog) checkPublication(o *database.Obstacles, capture database.Capture) {
	p, name := t.Publication, quote(capture.Publication)
	switch {
	case p == nil && (!t.Owned || !t.MayWrite):
		o.Add("as the table's owner, "+t.createPublication(capture), "the publication %s is missing, and the user may not create it", capture.Publication)
	case p == nil, t.publishes():
	case p.Comment != commentStart(capture.Slot)+t.Name && !p.Has:
		remedy := report.Textf("choose another publication")
		if earlier, ours := strings.CutPrefix(p.Comment, commentStart(capture.Slot)); ours {
			remedy = report.Textf("if the export's table was %s, put that back and run %s before you change it; "+
				"or choose another slot and publication", earlier, report.Run("cdc", "drop", "-e", "NAME"))
		}
		o.AddText(remedy, "the publication %s is for something else, or does not publish through the table's root",
			capture.Publication)
	case p.Comment != commentStart(capture.Slot)+t.Name || !p.Owned || !t.Owned || p.Has && p.Others:
		o.Add("choose another publication, or DROP PUBLICATION "+name+"; "+t.createPublication(capture),
			"the publication %s leaves out some of the table's rows, columns or kinds of change", capture.Publication)
	}
}

// publishes reports whether the publication has every change of the table, whole.
func (t *catalog) publishes() bool {
	p := t.Publication
	generated := slices.ContainsFunc(t.Columns, func(a attribute) bool { return a.Generated == "s" })
	return p != nil && p.Has && p.Whole && p.AllKinds && (p.ViaRoot || t.Kind != "p") && (p.Generated || !generated)
}

func (t *catalog) createPublication(capture database.Capture) string {
	options := "publish_via_partition_root = true"
	if t.Version >= generatedVersion {
		options += ", publish_generated_columns = stored"
	}
	return fmt.Sprintf("CREATE PUBLICATION %s FOR TABLE %s WITH (%s)", quote(capture.Publication), t.Name, options)
}

func within(some, all []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}

func quoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	return strings.Join(quoted, ", ")
}

package mysql

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"lading/internal/report"
	"lading/internal/source/database"
)

// place is a point in the binary log.
type place struct {
	file   string
	offset int64
}

// sequence is the file's suffix, which outgrows its six digits.
func (p place) sequence() int64 { return number(p.file[strings.LastIndexByte(p.file, '.')+1:]) }

func (p place) before(other place) bool {
	return cmp.Or(cmp.Compare(p.sequence(), other.sequence()), cmp.Compare(p.offset, other.offset)) < 0
}

func (p place) String() string { return fmt.Sprintf("%s:%d", p.file, p.offset) }

// position is a place between two transactions, with what tells its log from any other.
type position struct {
	place
	// server is a digest of the server's identity. Stamp is when the file was begun, or 0 if that is not known.
	server uint64
	stamp  uint32
	// types is a digest of the table's columns, of which there were so many.
	columns int
	types   uint64
	// learned is where the log ended when the newest of them was first described.
	learned place
}

const positionFormat = "%q %d my1 %x %x %x %x %s %d"

func (p position) String() string {
	return fmt.Sprintf(positionFormat, p.file, p.offset, p.server, p.stamp, p.columns, p.types,
		fmt.Sprint(p.learned.sequence()), p.learned.offset)
}

func parsePosition(text string) (p position, err error) {
	if _, err := fmt.Sscanf(text, positionFormat, &p.file, &p.offset, &p.server, &p.stamp, &p.columns, &p.types,
		&p.learned.file, &p.learned.offset); err != nil {
		return p, database.ChangesLost(fmt.Sprintf("%q is not a position in a binary log", text))
	}
	return p, nil
}

func digest(texts ...string) uint64 {
	h := fnv.New64a()
	fmt.Fprintf(h, "%q", texts)
	return h.Sum64()
}

// digest is of the named columns, in any order.
func (r *Relation) digest(names []string) (sum uint64) {
	for i, c := range r.Columns {
		if slices.Contains(names, c.Name) {
			sum += digest(c.Name, c.SourceType, r.traits[i].charset, fmt.Sprint(r.traits[i].nullable))
		}
	}
	return sum
}

func (p *position) describe(r *Relation) {
	p.columns, p.types = len(r.Columns), r.digest(r.Schema().Names())
}

// logEnd also gives the lists of the databases that alone are logged, and of those that are not.
func (c conn) logEnd(ctx context.Context) (end place, only, never string, err error) {
	status, err := c.query(ctx, "SHOW BINARY LOG STATUS")
	if errorNumber(err) == errSyntax { // MariaDB, or MySQL before 8.2
		status, err = c.query(ctx, "SHOW MASTER STATUS")
	}
	if err != nil {
		return end, "", "", err
	}
	if len(status) == 0 {
		return end, "", "", report.Conflict.Errorf(database.CodeNotReady, "the server keeps no binary log").Try("start it with --log-bin")
	}
	return place{status[0][0], number(status[0][1])}, status[0][2], status[0][3], nil
}

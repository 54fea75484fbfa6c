package report

import (
	"fmt"
	"strings"
)

// Class says whose fault an error is, and so what may be done about it. The exit
// status, the HTTP status and retrying follow from it. It is given where the error is made.
type Class string

const (
	// Usage is a request that makes no sense, whatever the files and tables hold.
	Usage Class = "usage"
	// Invalid is a request that does not suit what it was aimed at, as SQL with an unknown name does not.
	Invalid Class = "invalid"
	// Data is input, a config file's too, that cannot be taken as it is.
	Data Class = "data"
	// Conflict is a request that the present state of a table or another record rules out.
	Conflict Class = "conflict"
	// Unsupported is what this target or this build cannot do.
	Unsupported Class = "unsupported"

	// Missing is a table, file or record that is not there.
	Missing Class = "missing"
	// Denied is a caller who may not do this.
	Denied Class = "denied"
	// Passing is a failure that may be gone at the next try: something is busy, full or out of reach.
	Passing Class = "passing"
	// Setup is a target, or a table in it, that is not as Lading needs it. Once that is mended, the request works.
	Setup Class = "setup"
	// Remote is the failure of another service, which only that service can explain.
	Remote Class = "remote"
	// Damage is stored data that is not as it was written.
	Damage Class = "damage"
	// Internal is a fault in Lading, or a failure that nothing here foresaw.
	Internal Class = "internal"
)

// Lasting reports whether the same request, on the same bytes and the same
// table, would only fail again. Other failures are worth another try later.
func (c Class) Lasting() bool {
	return c == Usage || c == Invalid || c == Data || c == Conflict || c == Unsupported
}

// Errorf makes an Error whose problem is the text, formatted as by Textf. A %w verb sets its cause.
func (c Class) Errorf(code, format string, args ...any) *Error {
	e := &Error{Class: c, Code: code, Cause: fmt.Errorf(format, args...)}
	return e.Say(splice(asValues.Replace(format), args))
}

// Of returns err as an Error of this class, for a caller that knows better whose fault it is.
func (c Class) Of(err error) *Error {
	e := From(err)
	e.Class = c
	return e
}

var asValues = strings.NewReplacer("%%", "%%", "%w", "%v")

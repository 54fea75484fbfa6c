// Package setting names what a user can set for a load, apart from any front
// end's spelling. A message takes these values as format arguments, so that the
// command line can show a flag where the pages show a button:
//
//	setting.SkipRows                          --skip-rows            the setting itself
//	setting.Mode.Is("merge")                  --mode merge           as given, or as a condition
//	setting.DateOrder.To("mdy")               --date-order mdy       an offer, which applies as it stands
//	setting.Evolve.On()                       --evolve               the offer of a switch
//	setting.SkipFooter.Like("N")              --skip-footer N        the user must fill in the value
//	setting.SkipFooter.Pass(3)                pass --skip-footer 3   an offer with the front end's verb
//	setting.Timezone.Like("ZONE").Pass()      pass --timezone ZONE
//	setting.Type.To(setting.For("a", "date")) --type a=date
//
// Values are given raw: each front end quotes them its own way.
package setting

import (
	"fmt"

	"lading/internal/shell"
)

// Name identifies a setting. Names are stored with messages, so they never change.
type Name string

// How a file is read.
const (
	Format           Name = "format"
	Encoding         Name = "encoding"
	Delimiter        Name = "delimiter"
	Quote            Name = "quote"
	Escape           Name = "escape"
	NoTrim           Name = "no-trim"
	SkipRows         Name = "skip-rows"
	HeaderRow        Name = "header-row"
	HeaderLines      Name = "header-lines"
	SkipFooter       Name = "skip-footer"
	KeepTotals       Name = "keep-totals"
	RecordPath       Name = "record-path"
	NoFlatten        Name = "no-flatten"
	Sheet            Name = "sheet"
	AllSheets        Name = "all-sheets"
	KeepNames        Name = "keep-names"
	Rename           Name = "rename"
	Exclude          Name = "exclude"
	Type             Name = "type"
	AllText          Name = "all-text"
	Null             Name = "null"
	Decimals         Name = "decimals"
	DecimalSeparator Name = "decimal-separator"
	DateOrder        Name = "date-order"
	DateFormat       Name = "date-format"
	Timezone         Name = "timezone"
	CutNanoseconds   Name = "cut-nanoseconds"
	OnError          Name = "on-error"
)

// What a recipe adds to the rows, or makes of them.
const (
	Recipe        Name = "recipe"
	SourceColumns Name = "source-columns"
	PathColumns   Name = "path-columns"
	Explode       Name = "explode"
	Select        Name = "select"
)

// Where and how it lands.
const (
	Table  Name = "table"
	Mode   Name = "mode"
	Key    Name = "key"
	Evolve Name = "evolve"
	Force  Name = "force"
	Strict Name = "strict"
)

// What only a command takes.
const (
	DryRun Name = "dry-run"
	Engine Name = "engine"
	// Drop names a stored column to remove.
	Drop Name = "drop"
	// Load picks one load of a table by its id.
	Load Name = "load"
	// Restart has an export read every row.
	Restart Name = "restart"
	// Header goes with the request for a web URL.
	Header Name = "header"
	// Output is the file, and Into the table, that a query's rows go to.
	Output Name = "output"
	Into   Name = "into"
)

// Where a command or a server finds things.
const (
	Home        Name = "home"
	Config      Name = "config"
	To          Name = "to"
	State       Name = "state"
	Uploads     Name = "uploads"
	Listen      Name = "listen"
	TLSCert     Name = "tls-cert"
	TLSKey      Name = "tls-key"
	AllowOrigin Name = "allow-origin"
	Include     Name = "include"
)

// The limits, which on a server are its operator's to set.
const (
	MaxFieldBytes Name = "max-field-bytes"
	MaxRowBytes   Name = "max-row-bytes"
	MaxColumns    Name = "max-columns"
	MaxDepth      Name = "max-depth"
	MaxExpansion  Name = "max-expansion"
	MaxUploadSize Name = "max-upload-size"
)

// Use is a setting as a message speaks of it.
type Use struct {
	Name Name `json:"name"`
	// Column is set where the value is for one column, as a type or a new name is.
	Column string `json:"column,omitempty"`
	// Value is empty for a switch, and where the message speaks of the setting itself.
	Value string `json:"value,omitempty"`
	// Offer says that applying the use as it stands is a remedy.
	Offer bool `json:"offer,omitempty"`
	// Blank says that Value only stands for what the user must fill in.
	Blank bool `json:"blank,omitempty"`
	// Verb puts the front end's verb in front: "pass", "set" or "choose".
	Verb bool `json:"verb,omitempty"`
}

// ForColumn is a value for one column.
type ForColumn struct{ column, value string }

// For pairs a value with its column, for Type and Rename.
func For(column string, value any) ForColumn { return ForColumn{column, fmt.Sprint(value)} }

// Is speaks of the setting at a value, without offering it.
func (n Name) Is(value any) Use {
	if pair, ok := value.(ForColumn); ok {
		return Use{Name: n, Column: pair.column, Value: pair.value}
	}
	return Use{Name: n, Value: fmt.Sprint(value)}
}

// To offers the value.
func (n Name) To(value any) Use {
	use := n.Is(value)
	use.Offer = true
	return use
}

// On offers a switch.
func (n Name) On() Use { return Use{Name: n, Offer: true} }

// Like shows the form of a value that the user must fill in. It may be empty.
func (n Name) Like(form any) Use {
	use := n.Is(form)
	use.Blank = true
	return use
}

// Pass offers the value, with the front end's verb.
func (n Name) Pass(value any) Use { return n.To(value).Pass() }

// Pass adds the front end's verb, which takes a capital after a full stop.
func (u Use) Pass() Use {
	u.Verb = true
	return u
}

// String spells the use as a flag.
func (u Use) String() string {
	spelled, value := u.Name.String(), u.Value
	if u.Column != "" {
		value = u.Column + "=" + value
	}
	switch {
	case value == "." || value == ",": // bare, it would pass for the sentence's own
		spelled += " '" + value + "'"
	case value != "" || u.Name == Null && u.Offer: // the empty text can be a word for null
		spelled += " " + shell.Word(value)
	}
	if u.Verb {
		spelled = "pass " + spelled
	}
	return spelled
}

// String spells the setting as a flag.
func (n Name) String() string { return "--" + string(n) }

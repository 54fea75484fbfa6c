// Package reading defines the options that override Lading's decisions about
// a file, and the limits on what it reads.
package reading

// The formats that Options.Format names. Delimited text is CSV whatever its delimiter.
const (
	CSV       = "csv"
	JSON      = "json"
	JSONLines = "jsonl"
	Excel     = "xlsx"
	XLS       = "xls"
	ODS       = "ods"
	Parquet   = "parquet"
)

// Formats lists the formats.
var Formats = []string{CSV, JSON, JSONLines, Excel, XLS, ODS, Parquet}

// IsWorkbook reports whether files of this format have sheets.
func IsWorkbook(format string) bool { return format == Excel || format == XLS || format == ODS }

// The values of options that take a word.
const (
	// None turns Quote or Escape off.
	None = "none"

	DayFirst   = "dmy"
	MonthFirst = "mdy"

	Fail       = "fail"
	Quarantine = "quarantine"

	Exact  = "exact"
	Floats = "float"
)

// Options are the reading options. The zero value detects everything. A
// receipt holds the same struct with what was detected filled in, so its
// options read the same file the same way again.
type Options struct {
	Format   string `json:"format,omitempty"`
	Encoding string `json:"encoding,omitempty"`

	Delimiter string `json:"delimiter,omitempty"`
	Quote     string `json:"quote,omitempty"`
	// Escape is the quote itself (doubling), a backslash, or None.
	Escape string `json:"escape,omitempty"`
	NoTrim bool   `json:"no_trim,omitempty"`

	// SkipRows counts physical lines.
	SkipRows *int `json:"skip_rows,omitempty"`
	// HeaderRow counts from 1 after the skipped rows; 0 means no header.
	HeaderRow   *int `json:"header_row,omitempty"`
	HeaderLines int  `json:"header_lines,omitempty"`
	// SkipFooter counts rows that are not blank.
	SkipFooter int  `json:"skip_footer,omitempty"`
	KeepTotals bool `json:"keep_totals,omitempty"`

	RecordPath string `json:"record_path,omitempty"`
	NoFlatten  bool   `json:"no_flatten,omitempty"`
	Sheet      string `json:"sheet,omitempty"`

	// Rename, Exclude and Types name a column as typed or as tidied.
	KeepNames bool              `json:"keep_names,omitempty"`
	Rename    map[string]string `json:"rename,omitempty"`
	Exclude   []string          `json:"exclude,omitempty"`
	Types     map[string]string `json:"types,omitempty"`

	AllText bool     `json:"all_text,omitempty"`
	Nulls   []string `json:"nulls,omitempty"`
	// Decimals is Exact or Floats.
	Decimals         string `json:"decimals,omitempty"`
	DecimalSeparator string `json:"decimal_separator,omitempty"`
	// DateOrder is DayFirst or MonthFirst.
	DateOrder string `json:"date_order,omitempty"`
	// DateFormat is in strptime's notation.
	DateFormat     string `json:"date_format,omitempty"`
	Timezone       string `json:"timezone,omitempty"`
	CutNanoseconds bool   `json:"cut_nanoseconds,omitempty"`

	// OnError is Fail or Quarantine.
	OnError string `json:"on_error,omitempty"`
}

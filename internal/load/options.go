package load

import (
	"slices"
	"strings"
	"unicode/utf8"

	"lading/internal/infer"
	"lading/internal/input"
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/schema"
)

// spellings maps what users type to the values of reading.Options.
var spellings = map[string]map[string]string{
	"--format":            {"tsv": reading.CSV, "delimited": reading.CSV, "ndjson": reading.JSONLines, "excel": reading.Excel},
	"--delimiter":         {`\t`: "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|", reading.None: reading.None},
	"--quote":             {reading.None: reading.None},
	"--escape":            {reading.None: reading.None, "backslash": `\`, `\\`: `\`},
	"--decimal-separator": {"point": ".", "dot": ".", "comma": ","},
	"--decimals":          {"decimal": reading.Exact},
}

// CheckOptions puts the options in their usual spelling, and refuses any that make no sense.
func CheckOptions(o *reading.Options) error {
	for _, option := range []struct {
		flag    string
		value   *string
		choices []string
	}{
		{"--format", &o.Format, []string{reading.CSV, reading.JSON, reading.JSONLines, reading.Excel, reading.Parquet}},
		{"--delimiter", &o.Delimiter, nil},
		{"--quote", &o.Quote, nil},
		{"--escape", &o.Escape, nil},
		{"--decimal-separator", &o.DecimalSeparator, []string{".", ","}},
		{"--decimals", &o.Decimals, []string{reading.Exact, reading.Floats}},
		{"--date-order", &o.DateOrder, []string{reading.DayFirst, reading.MonthFirst}},
		{"--on-error", &o.OnError, []string{reading.Fail, reading.Quarantine}},
	} {
		lower := strings.ToLower(*option.value)
		if usual, known := spellings[option.flag][lower]; known {
			*option.value = usual
		} else if slices.Contains(option.choices, lower) {
			*option.value = lower
		} else if lower != "" && option.choices != nil {
			return invalid("%s is %s, and must be one of: %s", option.flag, report.Quote(*option.value), strings.Join(option.choices, " "))
		}
	}
	if err := checkDialect(o); err != nil {
		return err
	}
	if err := checkColumnOptions(o); err != nil {
		return err
	}
	if _, err := infer.NewRules(*o); err != nil {
		return invalid("%w", err)
	}
	return input.CheckEncoding(o.Encoding)
}

func invalid(format string, args ...any) error {
	return report.Invalid.Errorf("invalid_option", format, args...)
}

func checkDialect(o *reading.Options) error {
	negative := func(n *int) bool { return n != nil && *n < 0 }
	quote := o.Quote
	if quote == "" {
		quote = `"`
	}
	switch {
	case strings.ContainsAny(o.Delimiter, "\r\n") || !utf8.ValidString(o.Delimiter):
		return invalid("--delimiter must be text with no line end in it")
	case quote != reading.None && (len(quote) != 1 || quote[0] <= ' ' || quote[0] > '~' || quote == `\`):
		return invalid("--quote must be one ASCII mark, such as \" or ', or none")
	case quote != reading.None && o.Delimiter != reading.None && strings.Contains(o.Delimiter, quote):
		return invalid("--delimiter must not hold the quote, %s", quote)
	case !slices.Contains([]string{"", quote, `"`, `'`, `\`, reading.None}, o.Escape):
		return invalid("--escape must be the quote itself (for doubled quotes), a backslash, or none")
	case o.Escape == `\` && strings.Contains(o.Delimiter, `\`):
		return invalid("--delimiter must not hold the escape, a backslash")
	case negative(o.SkipRows) || negative(o.HeaderRow) || o.HeaderLines < 0 || o.SkipFooter < 0:
		return invalid("--skip-rows, --header-row, --header-lines and --skip-footer must not be negative")
	case o.HeaderRow != nil && *o.HeaderRow == 0 && o.HeaderLines > 0:
		return invalid("--header-lines makes no sense with --header-row 0, which says that there is no header")
	}
	return nil
}

func checkColumnOptions(o *reading.Options) error {
	for column, name := range o.Types {
		if _, err := schema.ParseType(name); err != nil {
			return invalid("--type %s: %w", column, err)
		}
	}
	for old, name := range o.Rename {
		if strings.TrimSpace(name) == "" || !utf8.ValidString(name) {
			return invalid("--rename %s needs a new name after the =", report.Quote(old))
		}
	}
	return nil
}

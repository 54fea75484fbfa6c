package spec

import (
	"slices"
	"strings"
	"unicode/utf8"

	"lading/internal/infer"
	"lading/internal/input"
	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
)

// spellings maps what users type to the values of reading.Options.
var spellings = map[setting.Name]map[string]string{
	setting.Format: {
		"tsv": reading.CSV, "delimited": reading.CSV, "ndjson": reading.JSONLines, "excel": reading.Excel,
	},
	setting.Delimiter: {
		`\t`: "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|",
		reading.None: reading.None,
	},
	setting.Quote:            {reading.None: reading.None},
	setting.Escape:           {reading.None: reading.None, "backslash": `\`, `\\`: `\`},
	setting.DecimalSeparator: {"point": ".", "dot": ".", "comma": ","},
	setting.Decimals:         {"decimal": reading.Exact},
}

// CheckOptions is the part of Load.Check that is about the reading options.
func CheckOptions(o *reading.Options) error {
	for _, option := range []struct {
		name    setting.Name
		value   *string
		choices []string
	}{
		{setting.Format, &o.Format, reading.Formats},
		{setting.Delimiter, &o.Delimiter, nil},
		{setting.Quote, &o.Quote, nil},
		{setting.Escape, &o.Escape, nil},
		{setting.DecimalSeparator, &o.DecimalSeparator, []string{".", ","}},
		{setting.Decimals, &o.Decimals, []string{reading.Exact, reading.Floats}},
		{setting.DateOrder, &o.DateOrder, []string{reading.DayFirst, reading.MonthFirst}},
		{setting.OnError, &o.OnError, []string{reading.Fail, reading.Quarantine}},
	} {
		lower := strings.ToLower(*option.value)
		if usual, known := spellings[option.name][lower]; known {
			*option.value = usual
		} else if slices.Contains(option.choices, lower) {
			*option.value = lower
		} else if lower != "" && option.choices != nil {
			return invalid("%s is %s, and must be one of: %s",
				option.name, report.Quote(*option.value), strings.Join(option.choices, " "))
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
	if err := input.CheckEncoding(o.Encoding); err != nil {
		return report.Usage.Of(err)
	}
	return nil
}

func checkDialect(o *reading.Options) error {
	negative := func(n *int) bool { return n != nil && *n < 0 }
	quote := o.Quote
	if quote == "" {
		quote = `"`
	}
	switch {
	case strings.ContainsAny(o.Delimiter, "\r\n") || !utf8.ValidString(o.Delimiter):
		return invalid("%s must be text with no line end in it", setting.Delimiter)
	case quote != reading.None && (len(quote) != 1 || quote[0] <= ' ' || quote[0] > '~' || quote == `\`):
		return invalid("%s must be one ASCII mark, such as \" or ', or none", setting.Quote)
	case quote != reading.None && o.Delimiter != reading.None && strings.Contains(o.Delimiter, quote):
		return invalid("%s must not hold the quote, %s", setting.Delimiter, quote)
	case !slices.Contains([]string{"", quote, `"`, `'`, `\`, reading.None}, o.Escape):
		return invalid("%s must be the quote itself (for doubled quotes), a backslash, or none", setting.Escape)
	case o.Escape == `\` && strings.Contains(o.Delimiter, `\`):
		return invalid("%s must not hold the escape, a backslash", setting.Delimiter)
	case negative(o.SkipRows) || negative(o.HeaderRow) || o.HeaderLines < 0 || o.SkipFooter < 0:
		return invalid("%s, %s, %s and %s must not be negative",
			setting.SkipRows, setting.HeaderRow, setting.HeaderLines, setting.SkipFooter)
	case o.HeaderRow != nil && *o.HeaderRow == 0 && o.HeaderLines > 0:
		return invalid("%s makes no sense with %s, which says that there is no header",
			setting.HeaderLines, setting.HeaderRow.Is(0))
	}
	return nil
}

func checkColumnOptions(o *reading.Options) error {
	for column, name := range o.Types {
		if _, err := schema.ParseAsked(name); err != nil {
			return invalid("%s %s: %w", setting.Type, column, err)
		}
	}
	for old, name := range o.Rename {
		if strings.TrimSpace(name) == "" || !utf8.ValidString(name) {
			return invalid("%s needs a new name for %s", setting.Rename, report.Quote(old))
		}
	}
	return nil
}

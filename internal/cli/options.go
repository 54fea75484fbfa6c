package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"lading/internal/load"
	"lading/internal/reading"
	"lading/internal/recipe"
	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/setting"
	"lading/internal/spec"
	"lading/internal/target"
)

// readFlags are the flags of every command that reads a file.
type readFlags struct {
	recipe recipe.Recipe
	// recipeFile is the path of a recipe, and feed has the flags that may be given as empty.
	recipeFile string
	feed       *pflag.FlagSet
	limits     reading.Limits
	workers    int
	strict     bool
}

func (r *readFlags) addTo(command *cobra.Command) {
	addSections(command, optionSections(&r.recipe.Options)...)
	r.feed = feedSection(&r.recipe, &r.recipeFile)
	addSections(command, r.feed)
	command.Flags().BoolVar(&r.strict, "strict", false, "fail on any warning")
	addSections(command, section("Limits", func(f *pflag.FlagSet) {
		addLimitFlags(f, &r.limits)
		f.Var(atLeast{&r.workers, 0}, "workers", "how many threads parse (default: one a core)")
	}))
}

// addLimitFlags leaves a limit zero unless it is given, so that the config file's can hold.
func addLimitFlags(f *pflag.FlagSet, l *reading.Limits) {
	f.Var(byteCount{&l.FieldBytes}, "max-field-bytes", "the longest field (default 64 MiB)")
	f.Var(byteCount{&l.RowBytes}, "max-row-bytes", "the longest row (default 128 MiB, or twice the longest field)")
	f.Var(atLeast{&l.Columns, 1}, "max-columns", "the most columns (default 10000)")
	f.Var(atLeast{&l.Depth, 1}, "max-depth", "the deepest nesting of JSON (default 128)")
	f.Var(atLeast{&l.Expansion, 1}, "max-expansion",
		"how many times its size a compressed file may grow, past 1 GiB (default 1000)")
}

// asked returns the load that the flags ask for. Without table flags it has no table.
func (r *readFlags) asked(t *tableFlags) (l spec.Load) {
	if t != nil {
		l = spec.Load{Mode: target.Mode(t.mode), Key: t.key, Evolve: t.evolve, Force: t.force, Seen: t.seen}
		l.Table, _ = schema.ParseTableName(t.table) // checked before the command runs, if it was given
	}
	l.Recipe, l.Strict = r.recipe, r.strict
	if r.feed != nil {
		l.ClearEmpty(func(name setting.Name) bool { return r.feed.Changed(string(name)) })
	}
	return l
}

// describe is asked, with its recipe file, once it is checked.
func (r *readFlags) describe(t *tableFlags) (l spec.Load, err error) {
	l = r.asked(t)
	if r.recipeFile != "" {
		if l.Document, err = spec.OpenRecipe(r.recipeFile); err != nil {
			return l, err
		}
	}
	err = l.Check()
	return l, err
}

// refusal returns an error of describe's. A wrong recipe is no wrong usage, so each file gets a failed receipt.
func (a *app) refusal(err error, paths ...string) error {
	if report.HasCode(err, "invalid_recipe") {
		for _, path := range paths {
			_ = a.failure(load.Failure(nameOf(path), err)) // which is err
		}
	}
	return err
}

func (a *app) loader(r *readFlags) *load.Loader { return a.site.Loader(r.limits, r.workers) }

// optionSections binds a flag to every reading option. Flags that carry users' text never split it on commas.
func optionSections(o *reading.Options) []*pflag.FlagSet {
	return []*pflag.FlagSet{
		section("Format (detected unless given)", func(f *pflag.FlagSet) {
			f.StringVar(&o.Format, "format", "", "the `FORMAT`: csv, json, jsonl, xlsx, xls, ods or parquet")
			f.StringVar(&o.Encoding, "encoding", "", "the text's `ENCODING`, such as utf-8, utf-16le or windows-1252")
			f.StringVar(&o.Delimiter, "delimiter", "", "the `CHAR` between fields; tab or \\t for a tab")
			f.StringVar(&o.Quote, "quote", "", "the `CHAR` around fields, or none")
			f.StringVar(&o.Escape, "escape", "", "the `CHAR` before a quote inside quotes: the quote itself, \\ or none")
			f.BoolVar(&o.NoTrim, "no-trim", false, "keep the spaces around unquoted values")
			f.StringVar(&o.Sheet, "sheet", "", "the `NAME` of the sheet to read (default: the first with data)")
			f.StringVar(&o.RecordPath, "record-path", "", "the `PATH` to the records in JSON, such as '$.data'")
			f.BoolVar(&o.NoFlatten, "no-flatten", false, "keep JSON objects as json columns")
		}),
		section("Rows", func(f *pflag.FlagSet) {
			f.Var(optionalCount{&o.SkipRows}, "skip-rows", "skip the first N lines")
			f.Var(optionalCount{&o.HeaderRow}, "header-row", "the header is row N after those skipped; 0 for none")
			f.Var(atLeast{&o.HeaderLines, 1}, "header-lines", "the header takes N rows")
			f.Var(atLeast{&o.SkipFooter, 0}, "skip-footer", "skip the last N rows that are not blank")
			f.BoolVar(&o.KeepTotals, "keep-totals", false, "load rows of totals, section titles and footers")
			f.StringVar(&o.OnError, "on-error", "", "the `ACTION` on a bad row: fail (the default), or quarantine to set it aside")
		}),
		section("Columns", func(f *pflag.FlagSet) {
			f.Var(pairs{&o.Types, "COL=TYPE"}, "type", "fix a column's type, such as zip=string, rate=percent, at=epoch or 'price=decimal(10,2)'; repeatable")
			f.Var(pairs{&o.Rename, "OLD=NEW"}, "rename", "rename a column; repeatable")
			f.StringArrayVar(&o.Exclude, "exclude", nil, "leave out a `COL`; repeatable")
			f.BoolVar(&o.KeepNames, "keep-names", false, "keep the names as typed")
			f.BoolVar(&o.AllText, "all-text", false, "make every column a string")
		}),
		valueSection(o),
	}
}

func valueSection(o *reading.Options) *pflag.FlagSet {
	return section("Values", func(f *pflag.FlagSet) {
		f.StringArrayVar(&o.Nulls, "null", nil, "a `WORD` that means null in every column; repeatable")
		f.StringVar(&o.DateOrder, "date-order", "", "the `ORDER` in dates such as 01/02/2024: dmy or mdy")
		f.StringVar(&o.DateFormat, "date-format", "", "the dates' strptime `FORMAT`, such as %d/%m/%y")
		f.StringVar(&o.Timezone, "timezone", "", "the `ZONE` of timestamps that have none, such as Europe/Paris")
		f.BoolVar(&o.CutNanoseconds, "cut-nanoseconds", false, "accept times finer than microseconds, and cut them")
		f.StringVar(&o.DecimalSeparator, "decimal-separator", "", "the `CHAR` before a fraction: . or ,")
		f.StringVar(&o.Decimals, "decimals", "", "the `KIND` of number for fractions: exact (the default) or float")
	})
}

func feedSection(r *recipe.Recipe, file *string) *pflag.FlagSet {
	return section("Feeds (the table remembers these; '' takes one back)", func(f *pflag.FlagSet) {
		f.Var(given{file}, "recipe", "read by the recipe in a `FILE`, which flags outrank")
		f.StringSliceVar(&r.SourceColumns, "source-columns", nil,
			"add `COLS` that say where a row came from: file, sheet, line, loaded_at")
		f.StringVar(&r.PathColumns, "path-columns", "",
			"add columns from the end of the path, by a `PATTERN` such as 'sales_{month}.csv', or hive")
		f.StringArrayVar(&r.Explode, "explode", nil,
			"make a row of each element of the JSON array at `PATH`; repeatable for an array inside it")
		f.StringVar(&r.Select, "select", "", "load the result of this `SQL`, which sees the typed rows as file")
	})
}

// tableFlags say where a load goes and what it does there.
type tableFlags struct {
	table, mode   string
	key           []string
	evolve, force bool
	seen          string
}

func (t *tableFlags) addTo(a *app, command *cobra.Command, tableUsage string) {
	t.mode = string(target.Append)
	addSections(command, section("Table", func(f *pflag.FlagSet) {
		f.StringVar(&t.table, "table", "", tableUsage)
		f.Var(oneOf(&t.mode, string(target.Append), string(target.Create), string(target.Replace), string(target.Merge),
			string(target.ReplaceFile)), "mode", "the `MODE`: append, create (refuse a table that exists), replace, "+
			"merge, or replace-file (swap the rows that the same path gave before)")
		f.StringSliceVar(&t.key, "key", nil, "the `COLS` that identify a row in a merge, such as id or region,day")
		f.BoolVar(&t.evolve, "evolve", false, "accept new, missing and wider columns")
		f.BoolVar(&t.force, "force", false, "load a file that the table already holds")
	}))
	_ = command.RegisterFlagCompletionFunc("table", a.completeTable)
	// An empty name is most often a script's unset variable, which must not pick a table by itself.
	command.PreRunE = func(command *cobra.Command, _ []string) (err error) {
		if command.Flags().Changed("table") {
			_, err = schema.ParseTableName(t.table)
		}
		return err
	}
}

// addSeenFlag completes a command that changes a table.
func addSeenFlag(command *cobra.Command, seen *string) {
	command.Flags().Var(given{seen}, "if-version", seenUsage)
}

const seenUsage = "change the table only if it still has this `VERSION`, as schema and preview give it with --json"

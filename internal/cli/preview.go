package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"

	"lading/internal/load"
	"lading/internal/profile"
	"lading/internal/render"
	"lading/internal/report"
	"lading/internal/schema"
)

type previewFlags struct {
	read  readFlags
	table tableFlags
	rows  int
	// recipeOut is where the recipe is saved, if anywhere.
	recipeOut string
}

func (a *app) previewCommand() *cobra.Command {
	flags := &previewFlags{rows: 20}
	command := &cobra.Command{
		Use:   "preview FILE",
		Short: "Show what an import would do, and write nothing",
		Long: `Read a whole file as import would, and show its columns, their ranges and
common values, its first rows and any warnings. No table is changed.`,
		Example: `  lading preview sales.csv
  lading preview book.xlsx --sheet Orders --rows 5
  lading preview june.csv --table sales --mode merge --key id
  lading preview sales.csv --save-recipe sales.yaml`,
		Args: takes("a FILE"),
		RunE: a.run(func(ctx context.Context, args []string) error { return a.preview(ctx, args[0], flags) }),
	}
	a.addJSONFlag(command)
	a.addHeaderFlag(command)
	command.Flags().Var(atLeast{&flags.rows, 0}, "rows", "how many rows to show")
	command.Flags().Var(given{&flags.recipeOut}, "save-recipe", "write the recipe that pins this reading to the file `OUT`, or - to print it")
	flags.table.addTo(a, command, "preview a load into the table `NAME`, with its types and saved options")
	flags.read.addTo(command)
	return command
}

func (a *app) preview(ctx context.Context, path string, flags *previewFlags) error {
	asked, err := flags.read.describe(&flags.table)
	if err != nil {
		return a.refusal(err, path)
	}
	if sameFile(path, flags.recipeOut) {
		return usagef("--save-recipe names the file being read; give the recipe another name, such as sales.yaml")
	}
	request := load.Request{Load: asked}
	if flags.table.table != "" || a.shownTo != "" {
		if err := a.site.Open(ctx); err != nil {
			return a.failure(load.Failure(nameOf(path), err))
		}
	}
	loader := a.loader(&flags.read)
	a.progress.start(nameOf(path))
	if request.File, err = a.openFile(ctx, path, loader); err != nil {
		if report.HasCode(err, "not_a_file") || report.HasCode(err, "file_not_found") {
			err = cmp.Or(a.refuseFolder(ctx, path), err)
		}
		return a.failure(load.Failure(nameOf(path), err))
	}
	defer request.File.Close()
	if flags.table.table == "" && a.shownTo != "" { // the table that an import would choose, if the file's name gives one
		request.Table, _ = schema.ParseTableName(schema.Tidy(request.File.Stem()))
	}

	preview, err := loader.Preview(ctx, request, flags.rows, 0)
	switch {
	case flags.recipeOut == standardInput: // the recipe takes the preview's place
		a.showNotes(preview.Notes)
	case a.json:
		preview.Receipt = preview.In(a.voice())
		a.out.json(preview)
	case len(preview.Profile) > 0 || err == nil: // the file was read, although its import would fail
		a.showPreview(preview)
	}
	if flags.recipeOut != "" && preview.Recipe != nil { // also where bad rows, which it may help to mend, would fail
		err = cmp.Or(a.saveRecipe(preview.Recipe, preview.File, flags.recipeOut), err)
	}
	return err
}

func (a *app) showPreview(p *load.Preview) {
	if p.Table != "" {
		a.out.printf("Preview of %s, for %s\n", p.File, p.Table)
	} else {
		a.out.printf("Preview of %s\n", p.File)
	}
	fields := fieldsOf(p.Receipt)
	shown := min(len(fields), columnsShown)
	a.showDetected(p.Receipt)
	a.showSample(p, shown)
	a.showProfile(p, shown)
	a.showOtherColumns(fields[shown:])
	a.showRules(p.Rules)
	a.out.printf("\n")
	a.showCounts(p.Receipt, "to load")
	a.showReplaced(p)
	a.showRemarks(p.Receipt)
}

// showReplaced says how many stored rows a replace or a merge would take out.
func (a *app) showReplaced(p *load.Preview) {
	if p.Replaces == nil {
		return
	}
	rows := number(p.Replaces.Rows)
	if !p.Replaces.Exact {
		rows = "at most " + rows
	}
	a.out.printf(indent+"The %s would take out %s of the table's %s\n", p.Mode, rows, count(p.StoredRows, "stored row"))
}

// showSample shows the first rows, in as many columns as fit the terminal.
func (a *app) showSample(p *load.Preview, columns int) {
	if len(p.Rows) == 0 {
		return
	}
	fields := fieldsOf(p.Receipt)
	text := sampleOf(p, columns)
	for width := a.out.width(); width > 0 && columns > 1 && ruleWidth(text) > width; text = sampleOf(p, columns) {
		columns--
	}
	a.out.printf("\n")
	a.out.write(text)
	if columns < len(fields) {
		a.out.printf(indent+"(the first %s of %s; --json has them all)\n", number(columns), count(len(fields), "column"))
	}
}

func sampleOf(p *load.Preview, columns int) []byte {
	fields := fieldsOf(p.Receipt)[:columns]
	table := render.TableOf(fields)
	table.Indent, table.CellWidth = indent, 30
	for _, batch := range p.Sample {
		table.AddBatch(array.NewRecordBatch(fields.Arrow(), batch.Columns()[:columns], batch.NumRows()))
	}
	return table.Flush(nil)
}

// ruleWidth measures a table by its second line, which is ASCII and spans every column.
func ruleWidth(table []byte) int { return len(bytes.SplitN(table, []byte("\n"), 3)[1]) }

func (a *app) showProfile(p *load.Preview, columns int) {
	table := render.NewTable("column", "type", "nulls", "min", "max", "most common").AlignRight(2)
	table.Indent, table.CellWidth = indent, 44
	for i, summary := range p.Profile[:columns] {
		table.Add(summary.Name, p.Columns[i].Type.String(), number(summary.Nulls),
			plainValue(summary.Min, 20), plainValue(summary.Max, 20), commonValues(summary))
	}
	a.out.printf("\n")
	a.out.table(table)
}

// commonValues marks a count that is only a lower bound with a plus.
func commonValues(column profile.Column) string {
	var parts []string
	for _, common := range column.Common[:min(len(column.Common), 2)] {
		times := number(common.Count)
		if !column.CommonExact {
			times += "+"
		}
		if common.Count > 1 {
			parts = append(parts, plainValue(common.Value, 12)+" ("+times+")")
		}
	}
	return strings.Join(parts, ", ")
}

// plainValue takes the quotes off a JSON string, and cuts it to a width.
func plainValue(value json.RawMessage, width int) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return runewidth.Truncate(text, width, "…")
}

package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"lading/internal/load"
	"lading/internal/rowfile"
)

func (a *app) convertCommand() *cobra.Command {
	flags := &readFlags{}
	command := &cobra.Command{
		Use:   "convert FILE OUT",
		Short: "Write a file as typed Parquet, clean CSV, JSON Lines or a workbook",
		Long: `Read a file as import would, and write it to OUT, which ends in .parquet, .csv,
.jsonl or .xlsx. OUT appears whole or not at all, and no table is touched.`,
		Example: `  lading convert sales.csv sales.parquet
  lading convert book.xlsx orders.csv --sheet Orders`,
		Args: takes("a FILE to read", "an OUT file to write"),
		RunE: a.run(func(ctx context.Context, args []string) error { return a.convert(ctx, args[0], args[1], flags) }),
	}
	a.addJSONFlag(command)
	a.addHeaderFlag(command)
	flags.addTo(command)
	return command
}

func (a *app) convert(ctx context.Context, path, out string, flags *readFlags) error {
	asked, err := flags.describe(nil)
	if err != nil {
		return a.refusal(err, path)
	}
	if _, err := rowfile.FormatOf(out); err != nil {
		return err
	}
	if sameFile(path, out) {
		return usagef("OUT is the file being read; give it another name, so that the original is kept")
	}
	request, loader := load.Request{Load: asked}, a.loader(flags)
	a.progress.start(nameOf(path))
	if request.File, err = a.openFile(ctx, path, loader); err != nil {
		return a.failure(load.Failure(nameOf(path), err))
	}
	defer request.File.Close()

	receipt, err := loader.Convert(ctx, request, out)
	if err != nil {
		return a.failure(receipt)
	}
	a.changed = true
	if a.json {
		a.out.json(receipt.In(a.voice()))
		return nil
	}
	a.out.printf("Converted %s to %s\n", receipt.File, out)
	a.showDetected(receipt)
	a.showColumns(receipt)
	a.showCounts(receipt, "written")
	a.showRemarks(receipt)
	return nil
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

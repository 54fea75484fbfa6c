package query

import (
	"context"
	"errors"
	"strings"
	"unicode"

	"lading/internal/duck"
	"lading/internal/report"
)

func refuseWrite(verb string) *report.Error {
	remedy := "load rows with lading import FILE --table NAME, adding --mode merge --key COL to update rows " +
		"or --mode replace to swap them all; lading undo NAME takes back a load"
	switch verb {
	case "create":
		remedy = "make a table with lading import FILE --table NAME, or name a step of a query with WITH name AS (...)"
	case "drop":
		remedy = "use lading drop NAME"
	case "alter", "comment":
		remedy = "change a type with lading alter NAME --type COL=TYPE, or add columns with lading import FILE --evolve"
	case "copy":
		remedy = "save a result with lading query SQL --format csv > FILE, or load a file with lading import FILE"
	}
	return report.Invalid.Errorf("read_only", "%s is not available, because SQL here only reads", strings.ToUpper(verb)).Try("%s", remedy)
}

// Stopped says why ctx ended: its cause, where that is a report, or else that it was cancelled.
func Stopped(ctx context.Context) *report.Error {
	var reported *report.Error
	if errors.As(context.Cause(ctx), &reported) {
		return reported
	}
	return &report.Error{Class: report.Passing, Code: "cancelled", Problem: "the query was stopped before its end", Cause: ctx.Err()}
}

// explain makes a report of any failure, or of ctx having ended. Offsets count in sql.
func explain(ctx context.Context, err error, sql string) *report.Error {
	var reported *report.Error
	var failure *duck.Error
	switch {
	case ctx.Err() != nil:
		return Stopped(ctx)
	case errors.As(err, &reported):
		return reported
	case errors.Is(err, duck.ErrNotQuery):
		return report.Invalid.Errorf("read_only", "%w, and SQL here only reads", err).
			Try("use SELECT, DESCRIBE, SUMMARIZE, SHOW or EXPLAIN")
	case errors.Is(err, duck.ErrParameters):
		return report.Invalid.Errorf("bad_sql", "%w", err).Try("write the values in place of ? and $1, or over HTTP give one in params for each")
	case errors.As(err, &failure):
		return explainFailure(failure, sql)
	default:
		return report.Invalid.Errorf("query_failed", "%w", err)
	}
}

func explainFailure(failure *duck.Error, sql string) *report.Error {
	e := &report.Error{Class: report.Invalid, Code: "query_failed", Problem: clause(failure.Message), Cause: failure}
	if failure.Offset >= 0 && failure.Offset < len(sql) && strings.Contains(sql, "\n") {
		e.Line = int64(strings.Count(sql[:failure.Offset], "\n") + 1)
	}
	switch failure.Kind {
	case "Parser":
		e.Code = "bad_sql"
		e.Remedy = `put names that are keywords or start with a digit in "double quotes", and text in 'single quotes'`
	case "Binder", "Catalog":
		e.Code = "bad_sql"
		e.Remedy = "check the names and types: SHOW ALL TABLES lists the tables with their columns"
	case "Conversion":
		e.Remedy = "use TRY_CAST to get null for values that do not convert"
	case "Out of Memory":
		e.Code, e.Problem = "out_of_memory", clause(strings.SplitN(failure.Message, "\n", 2)[0]) // the rest advises SET
		e.Remedy = "select fewer rows or columns"
	case "Permission":
		e.Code, e.Problem = "not_allowed", "the statement reads something that is not a table"
		e.Remedy = "load the file as a table first"
	case "Missing Extension", "Extension Autoloading":
		e.Problem = "the statement needs a DuckDB extension, and Lading has only parquet, json and icu"
		e.Remedy = "load a remote file first, with lading import URL"
	}
	return e
}

// clause puts DuckDB's message on one line, starting in lower case unless with a word such as SELECT.
func clause(message string) string {
	var lines []string
	for line := range strings.Lines(message) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	runes := []rune(strings.Join(lines, " "))
	if len(runes) > 1 && unicode.IsLower(runes[1]) {
		runes[0] = unicode.ToLower(runes[0])
	}
	return string(runes)
}

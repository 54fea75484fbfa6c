package rowfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/xuri/excelize/v2"

	"lading/internal/report"
	"lading/internal/schema"
	"lading/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func batches(all ...arrow.RecordBatch) Rows {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for _, batch := range all {
			if !yield(batch, nil) {
				return
			}
		}
	}
}

// oneRow has a column for each pair of a type and a value, which is JSON as Arrow reads it.
func oneRow(pairs ...[2]string) (columns schema.Schema, _ Rows) {
	var arrays []arrow.Array
	for i, pair := range pairs {
		t := must(schema.ParseType(pair[0]))
		columns = append(columns, schema.Field{Name: fmt.Sprint("=c", i), Type: t})
		values, _, err := array.FromJSON(memory.DefaultAllocator, t.Arrow(), strings.NewReader("["+pair[1]+"]"))
		arrays = append(arrays, must(values, err))
	}
	return columns, batches(array.NewRecordBatch(columns.Arrow(), arrays, 1))
}

// cellCases have a type, a value, and the cell's type, value and format as openpyxl reads them.
var cellCases = [][3]string{
	{"string", `"=1+1"`, "s '=1+1' @"},
	{"string", `"007"`, "s '007' @"},
	{"string", `" a\t<&>]]>\r\nb "`, `s ' a\t<&>]]>\r\nb ' @`},
	{"string", `"_x000D_x005F_ _x"`, "s '_x000D_x005F_ _x' @"},
	{"string", `"#N/A"`, "s '#N/A' @"},
	{"string", `"\u0001"`, "s '_x0001_' @"}, // openpyxl undoes no escape
	{"string", "null", "n None General"},
	{"boolean", "true", "b True General"},
	{"boolean", "false", "b False General"},
	{"integer", "-999999999999999", "n -999999999999999 0"},
	{"integer", "1000000000000000000", "n 1000000000000000000 0"},
	{"integer", "1234567890123456", "s '1234567890123456' @"},
	{"decimal(18,2)", `"-12.50"`, "n -12.5 0.00"},
	{"decimal(18,2)", `"1234567890123.45"`, "n 1234567890123.45 0.00"},
	{"decimal(18,2)", `"12345678901234.56"`, "s '12345678901234.56' @"},
	{"decimal(38,31)", `"0.5"`, "n 0.5 General"},
	{"float", "0.30000000000000004", "n 0.30000000000000004 General"},
	{"float", "1e300", "n 1e+300 General"},
	{"float", "5e-324", "s '5e-324' @"},
	{"float", `"NaN"`, "s 'NaN' @"},
	{"date", `"1900-03-01"`, "d 1900-03-01T00:00:00 yyyy-mm-dd"},
	{"date", `"9999-12-31"`, "d 9999-12-31T00:00:00 yyyy-mm-dd"},
	{"date", `"1900-02-28"`, "s '1900-02-28' @"},
	{"date", "2932897", "s '+10000-01-01' @"},
	{"date", fmt.Sprint(math.MaxInt32), "s 'infinity' @"},
	{"time", `"00:00:00"`, "d 00:00:00 hh:mm:ss"},
	{"time", `"23:59:59.999"`, "d 23:59:59.999000 hh:mm:ss.000"},
	{"time", `"01:02:03.000004"`, "s '01:02:03.000004' @"},
	{"timestamp", `"1969-12-31T23:59:59.5"`, "d 1969-12-31T23:59:59.500000 yyyy-mm-dd hh:mm:ss.000"},
	{"timestamp", `"9999-12-31T23:59:59.999"`, "d 9999-12-31T23:59:59.999000 yyyy-mm-dd hh:mm:ss.000"},
	{"timestamp", `"2024-01-02T03:04:05.000006"`, "s '2024-01-02T03:04:05.000006' @"},
	{"timestamptz", `"2024-01-02T03:04:05Z"`, `d 2024-01-02T03:04:05 yyyy-mm-dd hh:mm:ss "UTC"`},
	{"list<integer>", "[1,null]", "s '[1,null]' @"},
}

const readCells = `
import sys, openpyxl
sheet = openpyxl.load_workbook(sys.argv[1]).active
print(sheet.freeze_panes, all(c.font.b and c.data_type == "s" for c in sheet[1]), sheet.max_row,
      sheet.column_dimensions["J"].width)
for c in sheet[2]:
    print(c.data_type, c.value.isoformat() if c.data_type == "d" else repr(c.value), c.number_format)
`

func TestOpenpyxlReadsEachKindOfCell(t *testing.T) {
	t.Parallel()
	python := testenv.Python(t)
	var pairs [][2]string
	for _, c := range cellCases {
		pairs = append(pairs, [2]string(c[:2]))
	}
	columns, rows := oneRow(pairs...)
	var book bytes.Buffer
	must(Workbook.Write(t.Context(), &book, columns, rows))
	path := filepath.Join(t.TempDir(), "book.xlsx")
	must(0, os.WriteFile(path, book.Bytes(), 0o600))
	printed, err := exec.Command(python, "-c", readCells, path).CombinedOutput()
	lines := strings.Split(strings.TrimSpace(string(printed)), "\n")
	if err != nil || len(lines) != 1+len(cellCases) || lines[0] != "A2 True 2 19.0" {
		t.Fatalf("%v\n%s", err, printed)
	}
	for i, c := range cellCases {
		if lines[1+i] != c[2] {
			t.Errorf("%s %s reads as %s, want %s", c[0], c[1], lines[1+i], c[2])
		}
	}
}

func TestRowsPastTheMeasuredOnesKeepTheirPlaces(t *testing.T) {
	t.Parallel()
	columns := schema.Schema{{Name: "n", Type: schema.Of(schema.Integer)}}
	numbers := array.NewRecordBuilder(memory.DefaultAllocator, columns.Arrow())
	var all []arrow.RecordBatch
	for n := range int64(2100) {
		if numbers.Field(0).(*array.Int64Builder).Append(n); n%700 == 699 {
			all = append(all, numbers.NewRecordBatch())
		}
	}
	for count := range len(all) + 1 {
		var book bytes.Buffer
		written := must(Workbook.Write(t.Context(), &book, columns, batches(all[:count]...)))
		rows := must(must(excelize.OpenReader(&book)).GetRows("Sheet1"))
		if written != int64(700*count) || len(rows) != 1+700*count || rows[0][0] != "n" {
			t.Fatalf("%d batches wrote %d rows, and the sheet has %d", count, written, len(rows))
		}
		for n, row := range rows[1:] {
			if row[0] != fmt.Sprint(n) {
				t.Fatalf("row %d is %q", n, row)
			}
		}
	}
}

func TestWhatASheetCannotHoldIsRefused(t *testing.T) {
	t.Parallel()
	text := func(text string) (schema.Schema, Rows) {
		return oneRow([2]string{"string", string(must(json.Marshal(text)))})
	}
	nulls := func(rows int) (schema.Schema, Rows) {
		columns := schema.Schema{{Name: "b", Type: schema.Of(schema.Boolean)}}
		values := array.MakeArrayOfNull(memory.DefaultAllocator, arrow.FixedWidthTypes.Boolean, rows)
		return columns, batches(array.NewRecordBatch(columns.Arrow(), []arrow.Array{values}, int64(rows)))
	}
	refused := func(columns schema.Schema, rows Rows) bool {
		_, err := Workbook.Write(t.Context(), io.Discard, columns, rows)
		if err != nil && !report.HasCode(err, "too_large_for_workbook") {
			t.Fatal(err)
		}
		return err != nil
	}
	for name, wrong := range map[string]bool{
		"the longest text":    refused(text(strings.Repeat("é", 32767))),
		"a longer text":       !refused(text(strings.Repeat("x", 32768))),
		"surrogate pairs":     !refused(text(strings.Repeat("😀", 16384))),
		"the most rows":       refused(nulls(1048575)),
		"one row more":        !refused(nulls(1048576)),
		"the most columns":    refused(make(schema.Schema, 16384), batches()),
		"one column more":     !refused(make(schema.Schema, 16385), batches()),
		"a name that is long": !refused(schema.Schema{{Name: strings.Repeat("x", 32768)}}, batches()),
	} {
		if wrong {
			t.Errorf("%s is judged wrongly", name)
		}
	}
}

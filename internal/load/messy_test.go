package load

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lading/internal/report"
	"lading/internal/spec"
)

// messyCase is a file with ⏎ for its line ends. Its outcome is the table as CSV, then its warnings' codes; or the start of an error.
type messyCase struct{ name, text, want string }

func checkMessy(t *testing.T, fileName string, cases []messyCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			out := filepath.Join(t.TempDir(), "out.csv")
			file := fileOf(t, fileName, strings.ReplaceAll(c.text, "⏎", "\n"))
			receipt, err := (&Loader{}).Convert(t.Context(), Request{File: file}, out)
			if err != nil {
				if words, wanted := strings.CutPrefix(c.want, "error: "); !wanted || !strings.Contains(err.Error(), words) {
					t.Fatalf("got %v\nwant %s", err, c.want)
				}
				return
			}
			table, err := os.ReadFile(out)
			if err != nil {
				t.Fatal(err)
			}
			got := []string{strings.ReplaceAll(strings.TrimSpace(string(table)), "\n", "⏎")}
			for _, note := range receipt.Notes {
				if note.Level == report.Warning {
					got = append(got, "!"+note.Code)
				}
			}
			if got := strings.Join(slices.Compact(got), " "); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestRowsAreNotTakenForTitles(t *testing.T) {
	checkMessy(t, "t.csv", []messyCase{
		{"placeholder after a gap", "item,count⏎mug,2⏎⏎jug,many⏎cup,4", "item,count⏎mug,2⏎jug,many⏎cup,4 !near_miss"},
		{"any word after a gap", "item,count⏎mug,2⏎⏎jug,broken⏎cup,4", "item,count⏎mug,2⏎jug,broken⏎cup,4 !footer !near_miss"},
		{"gap below the header", "item,count⏎⏎jug,TBD⏎cup,4⏎mug,2", "item,count⏎jug,TBD⏎cup,4⏎mug,2 !near_miss"},
		{"double spacing", "item,count⏎⏎jug,broken⏎⏎mug,2⏎⏎cup,4", "item,count⏎jug,broken⏎mug,2⏎cup,4 !near_miss"},
		{"no header", "mug,2⏎pan,3⏎⏎jug,broken⏎cup,4", "column_1,column_2⏎mug,2⏎pan,3⏎jug,broken⏎cup,4 !no_header !footer !near_miss"},
		{"placeholders below repeated names", "item,n,n⏎mug,few,many⏎jug,3,5⏎cup,4,2", "item,n,n_2⏎mug,few,many⏎jug,3,5⏎cup,4,2 !near_miss"},
		{"one column of surname and name", "name⏎Smith, Ann⏎Jones, Cy", `name⏎"Smith, Ann"⏎"Jones, Cy"`},
		{"one column that starts with a null", "unit price⏎⏎unknown⏎2⏎3", `unit_price⏎⏎unknown⏎2⏎3 !near_miss`},
		{"spaces in the header alone", "name, city⏎Ann,Rome⏎Bo,Oslo", "name,city⏎Ann,Rome⏎Bo,Oslo"},
		{"spaces in the header above a placeholder", "name, age⏎Ann,unknown⏎Bo,3⏎Cy,4", "name,age⏎Ann,unknown⏎Bo,3⏎Cy,4 !near_miss"},
		{"names that details have too", "account,date⏎cash,2024-01-31⏎bank,soon⏎card,2024-02-28", "account,date⏎cash,2024-01-31⏎bank,soon⏎card,2024-02-28 !near_miss"},
		{"dashes for missing values", "a,b⏎--,--⏎2,3⏎4,5", "a,b⏎,⏎2,3⏎4,5"},
	})
}

func TestTitlesAreNotTakenForTheHeader(t *testing.T) {
	const stock, people = "item,count⏎mug,2⏎cup,4", "name,city,country⏎Ann,Rome,IT⏎Bo,Oslo,NO"
	checkMessy(t, "t.csv", []messyCase{
		{"details that fit the columns", "Report,Sales⏎Year,2024⏎⏎" + stock, stock},
		{"a pair that may be the header", "Shop,Northgate⏎⏎" + stock, stock + " !title_rows"},
		{"a sentence as wide as the table", "Stock, first quarter⏎" + stock, stock + " !title_rows"},
		{"a sentence with a year", "Stock, 2024⏎" + stock, stock},
		{"a sentence above text", "Members, by city⏎" + people, people},
		{"a date above text", "Members⏎Generated,2024-01-31⏎" + people, people},
		{"a padded date above text", "Members,,⏎Generated,2024-01-31,⏎" + people, people},
		{"an account above two columns", "Account,12345678⏎Currency,EUR⏎⏎" + stock, stock},
		{"details with no gap", "Report,Stock⏎Date,2024-01-31⏎" + stock, stock},
		{"a phrase above text", "Club members⏎" + people, people},
		{"a date above two columns of text", "Generated,2024-01-31⏎⏎name,city⏎Ann,Rome", "name,city⏎Ann,Rome"},
		{"two columns that look like one with a decimal comma", "Counts⏎⏎id,n⏎12,5⏎13,75⏎14,2", "id,n⏎12,5⏎13,75⏎14,2"},
		{"a page number", "Stock,,Page 1⏎item,count,price⏎mug,2,3⏎cup,4,5", "item,count,price⏎mug,2,3⏎cup,4,5"},
		{"above one column", "Daily takings⏎⏎amount⏎12⏎13", "amount⏎12⏎13 !title_rows"},
		{"double spacing", "Stock⏎⏎item,count⏎⏎mug,2⏎⏎cup,4", stock},
		{"years below groups", "area,Sales,,Costs,⏎,2023,2024,2023,2024⏎n,2,3,4,5⏎s,6,7,8,9",
			"area,sales_2023,sales_2024,costs_2023,costs_2024⏎n,2,3,4,5⏎s,6,7,8,9 !joined_header"},
		{"Markdown", "| item | count |⏎|:---|---:|⏎| mug | 2 |⏎| cup | 4 |", stock},
		{"a SQL console's underline", "item,count⏎----,-----⏎mug,2⏎cup,4", stock},
	})
}

func TestDialects(t *testing.T) {
	checkMessy(t, "t.csv", []messyCase{
		{"spaces with a null word", "name age⏎Ann 3⏎Bo NA⏎Cy 4", "name,age⏎Ann,3⏎Bo,⏎Cy,4"},
		{"a comma in a lone column's remark", "Price (net, EUR)⏎1,5⏎2,5", "price_net_eur⏎1.5⏎2.5"},
		{"the end-of-file mark of DOS", "a,b⏎x,2⏎y,3⏎\x1A", "a,b⏎x,2⏎y,3"},
	})
}

func TestTotalsAreSkippedOrGetAWarning(t *testing.T) {
	const stock = "item,count⏎mug,2⏎cup,4⏎jug,3"
	var cases []messyCase
	for end, warning := range map[string]string{
		",8": "", "Total,8⏎Average,3": " !footer", "Average,3": "",
		"Subtotal,9⏎pan,5": " !subtotals", "Total Wipes,8⏎pan,5": "", "Total Wipes,9⏎pan,5": " !subtotals",
	} {
		cases = append(cases, messyCase{end, stock + "⏎" + end, stock + "⏎" + end + warning})
	}
	for end, warning := range map[string]string{
		",9": " !totals_skipped", "Total,9⏎Average,3": " !totals_skipped", "⏎Notes:,⏎See over for prices.,": " !footer_skipped",
	} {
		cases = append(cases, messyCase{end, stock + "⏎" + end, stock + warning})
	}
	notes := "⏎Notes:," + strings.Repeat("⏎ok,", 10)
	checkMessy(t, "t.csv", append(cases, messyCase{"a long footer", stock + "⏎" + notes, stock + " !footer_skipped"}))
}

func TestWhatOnlyTextLeavesInDoubtGetsAWarning(t *testing.T) {
	const people = "name,city,country⏎Ann,Rome,IT⏎Bo,Oslo,NO⏎"
	checkMessy(t, "t.csv", []messyCase{
		{"a second header in another order", people + "name,country,city⏎Cy,PE,Lima", people + "name,country,city⏎Cy,PE,Lima !footer"},
		{"a key that is also the header's", "name,type,note⏎city,text,where⏎name,text,who", "name,type,note⏎city,text,where⏎name,text,who"},
		{"a title above one column", "Members of the club⏎⏎name⏎Ann⏎Bo", "members_of_the_club⏎⏎name⏎Ann⏎Bo !maybe_title"},
		{"nulls throughout one column", "middle name⏎⏎Ann⏎⏎Bo⏎Cy", "middle_name⏎⏎Ann⏎⏎Bo⏎Cy"},
	})
}

func TestJSONThatGivesNoColumnSaysWhy(t *testing.T) {
	checkMessy(t, "t.json", []messyCase{
		{"no records", `[]`, "error: no record with a key"},
		{"numbers", `[1,2]`, "error: the record is a number"},
		{"arrays of objects", `[[{"a":1}]]`, "error: the record is an array"},
		{"an array is a row", `[[1,2]]`, "column_1,column_2⏎1,2 !no_header"},
		{"pages", `[{"a":1}]⏎[{"a":2}]`, "error: --record-path '$'"},
		{"repeated key", `[{"a":1,"a":2}]`, "error: the key $.a twice"},
		{"number past any type", `[{"a":1e400}]`, "a⏎1e400 !number_out_of_range"},
	})
}

func TestTableNamedByAHeadersLastRowTakesItsNextFiles(t *testing.T) {
	w := newWarehouse(t)
	const header = "Region,Sales,\n,Q1,Q2\n"
	w.load(",Q1,Q2\ne,2,3\n", spec.Load{})
	w.load(header+"n,4,5\n", spec.Load{})
	w.load("Report\n\n"+header+"s,6,7\n", spec.Load{})
	w.holds("column_1 string, q1 integer, q2 integer|e,2,3|n,4,5|s,6,7")
}

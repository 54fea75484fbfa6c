package recipe

import (
	"strings"
	"testing"

	"lading/internal/report"
)

func TestReadPath(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ pattern, path, want string }{
		{"sales_{region}_{month}.csv", "/in/sales_eu_2024-03.csv", "region=eu, month=2024-03"},
		{"sales_{region}_{month}.csv", "sales_eu_03.csv", "region=eu, month=03"},
		{"sales_{region}_{month}.csv", "/in/presales_eu_03.csv", "path_mismatch"},
		{"sales_{region}_{month}.csv", "/in/sales_eu_03.csv.bak", "path_mismatch"},
		{"sales_{region}_{month}.csv", "/sales_eu/x_03.csv", "path_mismatch"},
		{"sales_{region}_{month}.csv", "/sales_n_e_03.csv", "region=n_e, month=03 path_ambiguous"},
		{"sales_{region:[a-z]{2}}_{month}.csv", "/sales_eu_24_03.csv", "region=eu, month=24_03"},
		{"{region:(eu|us)}{n}.csv", "/us7.csv", "region=us, n=7"},
		{"_{month}.csv", "/in/sales_03.csv", "month=03"},
		{"*_{month}.*", "/in/all_sales_03.csv", "month=03"},
		{"{year}/**/day?.csv", "2024/a/b/day1.csv", "year=2024"},
		{"./{year}/a (1)+.csv", "/in/2024/a (1)+.csv", "year=2024"},
		{"hive", "/t/year=2024/at=10%3A30/rate=5%/a=b.csv", "year=2024, at=10:30, rate=5%"},
		{"hive", "/t/city=__HIVE_DEFAULT_PARTITION__/k=a+b/p.csv", "city=, k=a+b"},
		{"hive", "/t/a=1/a=2/p.csv", "path_mismatch"},
		{"hive", "/t/p.csv", "path_mismatch"},
		{"sales.csv", "", "invalid_option"},
		{"{a}_{A}.csv", "", "invalid_option"},
		{"{}.csv", "", "invalid_option"},
		{"{a.csv", "", "invalid_option"},
		{"{a}}.csv", "", "invalid_option"},
		{"{a:[}.csv", "", "invalid_option"},
	} {
		values, notes, err := Recipe{PathColumns: c.pattern}.ReadPath([]string{c.path})
		got := values.String()
		for _, note := range notes {
			got += " " + note.Code
		}
		if err != nil {
			got = report.From(err).Code
		}
		if got != c.want {
			t.Errorf("%s on %s gives %q, want %q", c.pattern, c.path, got, c.want)
		}
	}
}

func TestCheckOrigin(t *testing.T) {
	t.Parallel()
	r := Recipe{SourceColumns: []string{"_file", "Loaded-At", "file"}, PathColumns: "Hive"}
	err := r.CheckOrigin()
	if err != nil || strings.Join(r.SourceColumns, " ") != "file loaded_at" || r.PathColumns != Hive {
		t.Errorf("got %+v and %v", r, err)
	}
	if err := (&Recipe{SourceColumns: []string{"row"}}).CheckOrigin(); !report.HasCode(err, "invalid_option") {
		t.Errorf("an unknown source column gave %v", err)
	}
}

package excel_test

import (
	"path/filepath"
	"testing"

	"lading/internal/load"
	"lading/internal/reading"
	"lading/internal/schema"
	"lading/internal/spec"
	"lading/internal/target/iceberg"
)

// loadAfter loads a workbook into the table that a CSV file made.
func loadAfter(t *testing.T, first string, next []byte) (*load.Receipt, error) {
	folder := t.TempDir()
	store := must(iceberg.Open(t.Context(), iceberg.Config{
		Catalog: filepath.Join(folder, "catalog.db"), Warehouse: filepath.Join(folder, "warehouse"), Temp: folder,
	}))
	defer store.Close()
	loader, into := load.Loader{Target: store}, spec.Load{Table: schema.TableName{Namespace: "main", Name: "t"}}
	must(loader.Import(t.Context(), load.Request{File: spooled(t, []byte(first)), Load: into}))
	return loader.Import(t.Context(), load.Request{File: spooled(t, next), Load: into})
}

func TestTableKeepsItsReadingOfAMergedHeader(t *testing.T) {
	t.Parallel()
	next := book(rowsOf("Region|Sales|", "|Q1|Q2", "North|2|3", "South|4|5")).merged("A1:A2 B1:C1").zipped()
	for _, header := range []string{"column_1,q1,q2", "region,sales_q1,sales_q2"} {
		if r, err := loadAfter(t, header+"\nEast,6,7\n", next); err != nil || r.RowsLoaded != 2 {
			t.Errorf("under %s: loaded %d rows: %v", header, r.RowsLoaded, err)
		}
	}
}

func TestCodesInAColumnOfNumbers(t *testing.T) {
	t.Parallel()
	coded := func(number string) []byte {
		return book(rowsOf("item|code", `mug|<c s="1"><v>`+number+`</v></c>`)).styled("###-000").zipped()
	}
	expect(t, coded("12134"), reading.Options{}, "item string, code string", `{"item":"mug","code":"12-134"}`)
	expect(t, coded("12134"), reading.Options{Types: map[string]string{"code": "integer"}},
		"item string, code integer", `{"item":"mug","code":12134}`)
	const first = "item,code\njug,55123\n"
	if r, err := loadAfter(t, first, coded("12134")); err != nil || r.RowsLoaded != 1 {
		t.Errorf("loaded %d rows: %v", r.RowsLoaded, err)
	}
	if _, err := loadAfter(t, first, coded("12")); err == nil {
		t.Error("the code 012 lost its zero")
	}
}

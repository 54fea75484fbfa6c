package delimited

import (
	"fmt"
	"strings"
	"testing"

	"lading/internal/reading"
	"lading/internal/source"
	"lading/internal/testenv"
)

// expectRead looks for each wanted text in the transcript, and for none that starts with "not ", on both paths.
func expectRead(t *testing.T, text string, o reading.Options, limits reading.Limits, wanted ...string) {
	t.Helper()
	for _, how := range []settings{{1, 1 << 20, true}, {1, 1 << 20, false}, {3, 7, false}} {
		got := transcribe(t, []byte(text), o, limits, how)
		for _, want := range wanted {
			if part, unwanted := strings.CutPrefix(want, "not "); strings.Contains(got, part) == unwanted {
				t.Errorf("%.200q with %+v: want %s in:\n%.2000s", text, how, want, got)
			}
		}
	}
}

func TestValuesWrittenAsFormulas(t *testing.T) {
	t.Parallel()
	for field, want := range map[string]string{
		`="0123"`:            `"0123"`,
		`="123"`:             `"123"`,
		`"=""0123"""`:        `"0123"`,
		` ="1E5" `:           `"1E5"`,
		`="1,5"`:             `"1,5"`,
		`="6"" pipe"`:        `"6\" pipe"`,
		`"=""a,""""b"""""""`: `"a,\"b\""`,
		`=""`:                `null`,
		`"="""""`:            `null`,
		`="a"&"b"`:           `"=\"a\"&\"b\""`,
		`=A1`:                `"=A1"`,
		`="open`:             `"=\"open"`,
		`x="a"`:              `"x=\"a\""`,
	} {
		row := "," + field + "," + field + "\n"
		expectRead(t, "id,code,last\n1"+row+"2"+row+"3"+row, reading.Options{}, reading.DefaultLimits(),
			`3 {"id":2,"code":`+want+`,"last":`+want+"}", "not warning", "not reject")
	}
	const mixed = "=\"id\";code\n1;=\"12.50\"\n2;7\n3;=\"8\"\n"
	expectRead(t, mixed, reading.Options{}, reading.DefaultLimits(),
		`{"id":1,"code":"12.50"}`, `{"id":2,"code":"7"}`, `2 values written as ="...", first on line 2`)
	expectRead(t, "id,code\n1,=\"07\"\n", reading.Options{Types: map[string]string{"code": "integer"}},
		reading.DefaultLimits(), `{"id":1,"code":7}`)
	expectRead(t, "id,code\n1,=\"07\"\n", reading.Options{Quote: reading.None}, reading.DefaultLimits(), `"=\"07\""`)
}

func TestQuotedWordsBetweenTabs(t *testing.T) {
	t.Parallel()
	const head = "id\tname\tsong\n1\tAnn\tOne\n"
	for row, want := range map[string]string{
		"\"Weird Al\" Yankovic\tTwo":             `"name":"\"Weird Al\" Yankovic","song":"Two"`,
		"\"Weird Al\" Yankovic\tsang \"Eat It\"": `"name":"\"Weird Al\" Yankovic","song":"sang \"Eat It\""`,
		"Bo\t\"Yes\" and \"No\"":                 `"name":"Bo","song":"\"Yes\" and \"No\""`,
		"Bo\t\"1999\", live":                     `"name":"Bo","song":"\"1999\", live"`,
	} {
		text := head + "2\t" + row + "\n3\tCy\tThree\n"
		for _, o := range []reading.Options{{}, {Quote: `"`}} {
			expectRead(t, text, o, reading.DefaultLimits(), want, `"Three"`, "not warning", "not reject")
		}
	}
	const word = "2\t\"Al\" Y\tTwo\n"
	// The quoted word shows that the file quotes nothing, unless another field shows that it does.
	expectRead(t, head+word+"3\t\"Heroes\"\t\"Tis so\n", reading.Options{}, reading.DefaultLimits(),
		`"name":"\"Heroes\"","song":"\"Tis so"`, "not warning")
	expectRead(t, head+word+"3\t\"a\tb\"\t\"6\"\" x\"\n", reading.Options{}, reading.DefaultLimits(),
		`"name":"\"Al\" Y"`, `"name":"a\tb","song":"6\" x"`, "quoted_word", "not warning")
	expectRead(t, head+"2\t\"12\" pipe\"\t\"a \"b\" c\"\n", reading.Options{}, reading.DefaultLimits(),
		`"name":"12\" pipe","song":"a \"b\" c"`, "stray_quote")
}

func TestLimitOnRows(t *testing.T) {
	t.Parallel()
	limits := reading.DefaultLimits()
	limits.RowBytes = 21
	for _, row := range []string{"aaaaaaaaaa,bbbbbbbbbb", "\"aaa\naaaa\",\"bbb\nbbbb\""} {
		for _, end := range []string{"", "\r\n", "\nx,y\n"} {
			expectRead(t, "a,b\n1,2\n"+row+end, reading.Options{}, limits, "bbb", "not error")
			expectRead(t, "a,b\n1,2\n "+row+end, reading.Options{}, limits,
				"error: line 3: a row is longer than the limit of 21 bytes", "--max-row-bytes")
		}
	}
	endless := strings.Repeat("x", 200<<10)
	expectRead(t, endless, reading.Options{}, limits, "error: line 1: a row is longer")
	expectRead(t, "a,b\n"+strings.Repeat("1,2\n", 400)+endless, reading.Options{}, limits, "error: line 402: a row")
}

func TestLongLineOfQuotedDelimiters(t *testing.T) {
	t.Parallel()
	limits := reading.DefaultLimits()
	limits.FieldBytes = 50 << 10
	field := `"` + strings.Repeat("x,", 20<<10) + `"`
	expectRead(t, "a,b,c,d\n"+strings.Repeat(field+",", 3)+field+"\n", reading.Options{}, limits,
		"Loaded:1", "not error")
}

func TestVeryLongRowOfManyLines(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	lines := source.OutsizedBytes/1000 + 2000
	field := `"` + strings.Repeat(strings.Repeat("x", 997)+"\"\"\n", lines) + `"`
	short := strings.Repeat("2,\""+strings.Repeat("y", 1000)+"\"\"\"\n", lines)
	text := []byte("a,b\n1," + field + "\n" + short + "3," + field)
	o, limits := reading.Options{Delimiter: ","}, reading.DefaultLimits()
	got := transcribe(t, text, o, limits, settings{workers: 3, chunkBytes: 1 << 20})
	value := `"b":"` + strings.Repeat(strings.Repeat("x", 997)+`\"\n`, lines) + `"}`
	for _, want := range []string{
		`2 {"a":1,` + value, fmt.Sprintf(`%d {"a":3,`, 2*lines+3) + value, fmt.Sprint("Loaded:", lines+2),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%.40s is missing", want)
		}
	}
}

package recipe

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"lading/internal/report"
)

func parse(t *testing.T, text string) *Document {
	t.Helper()
	d, err := Parse("r.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return d
}

func spell(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSpace(text.String())
}

const example = `options: {date_order: dmy}            # reading options
columns:
  - name: id
    type: integer
    required: true
    unique: true
  - name: amount
    from: [Amount, Net Amount]
    type: decimal(18,2)
    null_words: [unknown]
    minimum: 0
  - {name: status, enum: [open, paid]}
  - {name: größe, pattern: '[^@ ]+@[^@ ]+'}
  - {name: ssn, exclude: true}
source_columns: [file]
path_columns: 'sales_{month}.csv'
explode: lineItems
select: |
  SELECT * FROM file
  WHERE status <> 'void'
`

func TestParse(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"": `{}`, "# nothing yet\n": `{}`, "---\n": `{}`, "{}": `{}`, "null": `{}`, "columns:\nselect: ~\n": `{}`,
		"---\nexplode: a\n---\n": `{"explode":["a"]}`,
		"columns: [{name: 007, from: 1e3, enum: [0.10, 007, 2024-01-01, no, 1e3, 0x1F, 12345678901234567890123, null]}]": `` +
			`{"columns":[{"name":"007","from":["1e3"],` +
			`"enum":["0.10","007","2024-01-01","no","1e3","0x1F","12345678901234567890123","null"]}]}`,
		`{"columns": [{"name": "\ud83d\ude00", "minimum": 0.10, "maximum": 9007199254740993, "type": null}]}`: `` +
			`{"columns":[{"name":"😀","minimum":"0.10","maximum":"9007199254740993"}]}`,
		"columns: [{name: a, type: decimal(18,2), required: yes, null_words: NULL}]": `` +
			`{"columns":[{"name":"a","type":"decimal(18,2)","null_words":["NULL"],"required":true}]}`,
		"columns:\n- &a {name: a, minimum: 1, maximum: 2}\n- {<<: *a, name: b, maximum: 3}": `` +
			`{"columns":[{"name":"a","minimum":1,"maximum":2},{"name":"b","minimum":1,"maximum":3}]}`,
		"options: {sheet: 2024, skip_rows: 0, rename: {Old: new}, types: {old: date, n: float}, exclude: [new]}": `` +
			`{"options":{"skip_rows":0,"sheet":"2024"},"columns":[{"name":"new","from":["Old"],"type":"date"},` +
			`{"name":"new_excluded","from":["new"],"exclude":true},{"name":"n","type":"float"}]}`,
		"options: {keep_names: true}\ncolumns: [{name: a b}, {name: a_b}]": `` +
			`{"options":{"keep_names":true},"columns":[{"name":"a b"},{"name":"a_b"}]}`,
	} {
		if got := spell(parse(t, text)); got != want {
			t.Errorf("%s\ngives %s\nwant  %s", text, got, want)
		}
	}
}

func TestParseAsWindowsEditorsSave(t *testing.T) {
	t.Parallel()
	want := spell(parse(t, example))
	for _, text := range []string{example, want} {
		text = strings.ReplaceAll(text, "\n", "\r\n")
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		for _, saved := range []string{text, "\ufeff" + text, wide} {
			if got := spell(parse(t, saved)); got != want {
				t.Errorf("%q gives %s", saved, got)
			}
		}
	}
}

func TestParseRefusesWithTheLine(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		text  string
		line  int64
		words string
	}{
		{"explode: a\ncolums: []", 2, "the nearest is columns"},
		{"columns:\n- name: a\n  minLength: 1", 3, "the nearest is min_length"},
		{"columns:\n- name: a\n  min: 1", 3, "the nearest is minimum"},
		{"options:\n  date-order: dmy", 2, "the nearest is date_order"},
		{"date_order: dmy", 1, "move it under options"},
		{"columns:\n- name: a\nunique: true", 3, "move it into one of the columns"},
		{"{\n\t\"columns\": [\n\t\t{\"name\": \"a\",\n\t\t\"uniq\": true}]}", 4, "the nearest is unique"},
		{"columns:\n- {name: a, date_format: a, b}", 2, "holds a comma"},
		{"columns:\n- name: a\n  name: b", 3, "line 2 already"},
		{"columns:\n  a: {type: date}", 2, "columns must be a list"},
		{"columns:\n- a", 2, "each item of columns must be a set of keys"},
		{"columns:\n- name: a\n  unique: always", 3, `true or false, not "always"`},
		{"columns:\n- name: a\n  max_length: -1", 3, "not negative"},
		{"columns:\n- name: a\n  pattern: [a-z]", 3, "single quotes"},
		{"columns:\n- name: a\n  pattern: !x y", 3, "single quotes"},
		{"columns:\n- name: a\n- type: date", 3, "needs a name"},
		{"columns:\n- name: Net Amount\n- name: net_amount", 3, "named on line 2"},
		{"columns:\n- {name: a, from: x}\n- name: b\n  from:\n  - y\n  - X", 6, "fills column a already"},
		{"columns:\n- {name: a, type: date}\noptions: {types: {a: float}}", 2, "give one type"},
		{"proved:\n- name: a\n  date_order: [{value: ymd}]", 3, `"dmy" or "mdy"`},
		{"id,amount\n1,2", 1, "a recipe must be a set of keys"},
		{"columns:\n\t- name: a", 2, "indent with spaces"},
		{"select: 'open", 1, "not YAML"},
		{"explode: a\nselect: gr\xf6\xdfe", 2, "save the recipe as UTF-8"},
		{"explode: a\n---\nexplode: b", 2, "second document"},
		{"columns:\n- &a {<<: *a}", 2, "hold itself"},
		{"#" + strings.Repeat(" ", MaxBytes), 0, "at most 4 MiB"},
	} {
		_, err := Parse("r.yaml", []byte(c.text))
		if !report.HasCode(err, "invalid_recipe") || report.From(err).Line != c.line ||
			!strings.HasPrefix(err.Error(), "r.yaml") || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%.80q gives %v\nwant line %d and %s", c.text, err, c.line, c.words)
		}
	}
}

func TestAliasesCannotBlowARecipeUp(t *testing.T) {
	t.Parallel()
	repeated := "columns:\n- {name: a, enum: [&long " + strings.Repeat("x", 1<<16) + strings.Repeat(", *long", 1000) + "]}"
	merged := "columns:\n- &m0 {name: " + strings.Repeat("x", 1000) + "}\n"
	for i := range 12 {
		merged += fmt.Sprintf("- &m%d {<<: [%s]}\n", i+1, strings.Repeat(fmt.Sprintf("*m%d, ", i), 9))
	}
	for _, text := range []string{repeated, merged} {
		if _, err := Parse("", []byte(text)); err == nil || !strings.Contains(err.Error(), "too large") {
			t.Errorf("%.60q gives %v", text, err)
		}
	}
}

func FuzzPrintedTextComesBack(f *testing.F) {
	for _, text := range []string{
		"007", "no", "~", "null", "1e3", "0.10", "-0", "2024-01-01", "12:30", "a: b", "a #b", "\t", ",", "'\"", "<<", "%d",
		"a\nb", "a\nb\n", " a\nb", "\n", "a \nb\n\n", "a\r\nb", "\u0085", "😀", "\ufeff", "12", strings.Repeat("long ", 40),
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text = strings.ToValidUTF8(text, "?"); text == "" {
			return
		}
		d := &Document{Recipe: Recipe{Select: text, Explode: []string{text}, Columns: Columns{
			{Name: "a", Rules: Rules{Pattern: text, Minimum: new(Value(text)), Enum: []Value{Value(text), "x"}}},
		}}, Proved: []Proof{{Name: "a", DateOrder: []Habit{{text, "dmy"}}}}}
		printed, err := d.YAML(Remarks{Title: text})
		if err != nil {
			t.Fatal(err)
		}
		for _, form := range []string{string(printed), spell(d)} {
			if got := parse(t, form); !reflect.DeepEqual(got.Recipe, d.Recipe) || !reflect.DeepEqual(got.Proved, d.Proved) {
				t.Errorf("%q came back as %s from:\n%s", text, spell(got), form)
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(example))
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, err := Parse("", text); err != nil && !report.HasCode(err, "invalid_recipe") {
			t.Error(err)
		}
	})
}

func TestRevised(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ table, before, now, want, dropped string }{
		"what the file no longer has goes": {
			"{select: q, columns: [{name: a, from: [x, y], minimum: 0, unique: true}, {name: b, required: true}]}",
			"{select: q, columns: [{name: a, from: [x, y], minimum: 0, unique: true}, {name: b, required: true}]}",
			"columns: [{name: A, from: x, unique: true}]", "columns: [{name: a, from: x, unique: true}]",
			`select; the header "y" for a; minimum of a; required of b`,
		},
		"what was chosen another way stays": {
			"{select: q, columns: [{name: a, from: [x, y], type: date}, {name: b, exclude: true}]}",
			"columns: [{name: a, from: x, type: string}]", "columns: [{name: a, from: z}]",
			"{select: q, columns: [{name: a, from: [z, y], type: date}, {name: b, exclude: true}]}", `the header "x" for a`,
		},
		"a header goes to the column that claims it": {
			"columns: [{name: a, from: x}]", "", "columns: [{name: b, from: X}]", "columns: [{name: b, from: X}]", "",
		},
		"the file follows a column that was renamed": {
			"columns: [{name: total, from: [Net, amount], minimum: 0, unique: true}]",
			"columns: [{name: amount, from: Net, minimum: 0, unique: true}]", "columns: [{name: amount, minimum: 1}]",
			"columns: [{name: total, from: amount, minimum: 1}]", `the header "Net" for total; unique of total`,
		},
		"but not one that it renamed itself": {
			"columns: [{name: total, from: amount}]", "columns: [{name: total, from: amount}]",
			"columns: [{name: amount, minimum: 1}]", "columns: [{name: amount, minimum: 1}]", `the header "amount" for total`,
		},
	} {
		got, dropped := parse(t, c.table).Revised(parse(t, c.before).Recipe, parse(t, c.now).Recipe)
		if !got.Equal(parse(t, c.want).Recipe) || strings.Join(dropped, "; ") != c.dropped {
			t.Errorf("%s: got %s, less %q", name, spell(got), dropped)
		}
	}
}

func TestTheSchemaHasTheKeysOfTheTypes(t *testing.T) {
	t.Parallel()
	type node = map[string]any
	var root node
	if err := json.Unmarshal(Schema, &root); err != nil {
		t.Fatal(err)
	}
	var compare func(at Path, s node, of reflect.Type)
	compare = func(at Path, s node, of reflect.Type) {
		if reference, refers := s["$ref"].(string); refers {
			s = root["$defs"].(node)[strings.TrimPrefix(reference, "#/$defs/")].(node)
		}
		if either, has := s["anyOf"].([]any); has {
			s = either[1].(node) // the list, where one value may stand for it
		}
		want := map[reflect.Kind]string{
			reflect.Struct: "object", reflect.Map: "object", reflect.Slice: "array",
			reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer",
		}[of.Kind()]
		switch {
		case of.Kind() == reflect.Pointer:
			compare(at, s, of.Elem())
		case !strings.Contains(fmt.Sprint(s["type"]), want) && (want != "string" || s["enum"] == nil):
			t.Errorf("%s is %v in the schema, and %s", at, s["type"], of)
		case of.Kind() == reflect.Slice:
			compare(at, s["items"].(node), of.Elem())
		case of.Kind() == reflect.Struct:
			fields, properties := fieldsOf(of), s["properties"].(node)
			keys, described := slices.Sorted(maps.Keys(fields)), slices.Sorted(maps.Keys(properties))
			if !slices.Equal(keys, described) || s["additionalProperties"] != false {
				t.Fatalf("%s has the keys %q, and in the schema %q", at, keys, described)
			}
			for key, field := range fields {
				compare(at.To(key), properties[key].(node), field.Type)
			}
		}
	}
	compare("", root, reflect.TypeFor[Document]())
}

func TestAnotherValidatorAgreesWithParse(t *testing.T) {
	t.Parallel()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema))
	compiler := jsonschema.NewCompiler()
	if err == nil {
		err = compiler.AddResource("recipe.schema.json", document)
	}
	if err != nil {
		t.Fatal(err)
	}
	validator := compiler.MustCompile("recipe.schema.json") // which holds it against the meta-schema
	printed, _ := parse(t, example+"proved: [{name: a, date_order: [{dialect: ';', value: dmy}]}]").YAML(Remarks{})
	for text, valid := range map[string]bool{
		example: true, string(printed): true, "": true, "columns: [{name: 2024, from: a, enum: [1, true, x]}]": true,
		"colums: []": false, "columns: [{type: date}]": false, "columns: [{name: a, uniq: true}]": false,
		"columns: [{name: a, min_length: -1}]": false, "options: {skip_rows: x}": false, "select: [a]": false,
	} {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		_, refusal := Parse("", []byte(text))
		if err := validator.Validate(value); (err == nil) != valid || (refusal == nil) != valid {
			t.Errorf("the schema says %v, and Parse %v, of:\n%s", err, refusal, text)
		}
	}
}

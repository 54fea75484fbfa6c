package json

import (
	"flag"
	"os"
	"strconv"
	"strings"
	"testing"

	"lading/internal/reading"
)

var update = flag.Bool("update", false, "rewrite the answers in testdata/cases.txt")

// textCase is one case of testdata/cases.txt: a name, options, the file on one
// line (␊ is LF, ␍ is CR, ␂ a byte order mark), a divider, and the transcript.
type textCase struct {
	head, name, text, want string
	setup
}

const casesFile = "testdata/cases.txt"

func textCases(t testing.TB) (cases []textCase) {
	all, err := os.ReadFile(casesFile)
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range strings.Split("\n"+string(all), "\n== ")[1:] {
		head, want, _ := strings.Cut(block, "\n----\n")
		lines := strings.Split(head, "\n")
		c := textCase{head: head, name: lines[0], want: strings.TrimSpace(want)}
		c.text = strings.NewReplacer("␊", "\n", "␍", "\r", "␂", "\uFEFF").Replace(lines[len(lines)-1])
		for _, option := range lines[1 : len(lines)-1] {
			name, value, _ := strings.Cut(option, "=")
			number, _ := strconv.Atoi(value)
			switch name {
			case "--jsonl":
				c.options.Format = reading.JSONLines
			case "--no-flatten":
				c.options.NoFlatten = true
			case "--path":
				c.options.RecordPath = value
			case "--explode":
				c.explode = append(c.explode, value)
			case "--header-row":
				c.options.HeaderRow = &number
			case "--skip-rows":
				c.options.SkipRows = &number
			case "--row-bytes":
				c.limits.RowBytes = number
			case "--depth":
				c.limits.Depth = number
			case "--columns":
				c.limits.Columns = number
			case "--field-bytes":
				c.limits.FieldBytes = number
			default:
				t.Fatalf("%s: unknown option %s", c.name, option)
			}
		}
		cases = append(cases, c)
	}
	return cases
}

func TestCases(t *testing.T) {
	t.Parallel()
	step := 1
	if testing.Short() {
		step = 7
	}
	var rewritten []string
	for _, c := range textCases(t) {
		t.Run(c.name, func(t *testing.T) {
			f := fileOf(t, c.text)
			r, err := c.read(t, f)
			got := strings.TrimSpace(transcript(r, err))
			rewritten = append(rewritten, "== "+c.head+"\n----\n"+got+"\n")
			if got != c.want && !*update {
				t.Fatalf("got:\n%s\nwant:\n%s", got, c.want)
			}
			for size := 1; size <= 24; size += step {
				s := c.setup
				s.workers, s.chunkBytes, s.windowBytes = 1+size%3, size, size
				if other := strings.TrimSpace(transcript(s.read(t, f))); other != got {
					t.Fatalf("with buffers of %d bytes:\n%s\nwant:\n%s", size, other, got)
				}
			}
			if err != nil {
				return
			}
			again, err := setup{options: r.layout.Options, limits: c.limits, explode: c.explode}.read(t, f)
			if err != nil || strings.Join(again.rows, "\n") != strings.Join(r.rows, "\n") || len(again.rejects) != len(r.rejects) {
				t.Errorf("the reported options read the file another way:\n%s", transcript(again, err))
			}
		})
	}
	if *update {
		if err := os.WriteFile(casesFile, []byte(strings.Join(rewritten, "\n")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

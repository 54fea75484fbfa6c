// Command testreport reads the output of go test -json, prints what go test
// prints without that flag, and then names the slowest tests and the skipped ones.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

func main() {
	failOnSkip := flag.Bool("fail-on-skip", false, "fail if any test was skipped")
	slowest := flag.Int("slowest", 10, "how many of the slowest tests to name")
	flag.Parse()
	skipped, passed, err := summarize(os.Stdin, func(text string) { fmt.Print(text) })
	if err != nil {
		fmt.Fprintln(os.Stderr, "testreport:", err)
		os.Exit(1)
	}
	fmt.Printf("\nSlowest:\n%s", describeSlowest(passed, *slowest))
	if len(skipped) == 0 {
		return
	}
	fmt.Printf("\nSkipped:\n%s", strings.Join(skipped, ""))
	if *failOnSkip {
		fmt.Println("FAIL: no test may be skipped in CI")
		os.Exit(1)
	}
}

type event struct {
	Action, Package, Test, Output string
	// Elapsed is in seconds, and leaves out a test's parallel subtests.
	Elapsed float64
}

// summarize shows each package's result and the output of the tests that
// failed or never ended. It returns a paragraph for each skipped test, and the tests that passed.
func summarize(events io.Reader, show func(string)) (skipped []string, passed []event, err error) {
	held := map[string][]event{} // by package, until it ends
	settled := map[[2]string]bool{}
	for decoder := json.NewDecoder(events); ; {
		var e event
		if err := decoder.Decode(&e); errors.Is(err, io.EOF) {
			return skipped, passed, nil
		} else if err != nil {
			return nil, nil, err
		}
		switch {
		case e.Action == "build-output":
			show(e.Output)
		case e.Action == "output" && !strings.HasPrefix(e.Output, "=== ") && e.Output != "PASS\n":
			held[e.Package] = append(held[e.Package], e)
		case e.Test != "" && (e.Action == "pass" || e.Action == "skip"):
			settled[[2]string{e.Package, e.Test}] = true
			if e.Action == "skip" {
				skipped = append(skipped, describeSkip(e, held[e.Package]))
			} else {
				passed = append(passed, e)
			}
		case e.Test == "" && (e.Action == "pass" || e.Action == "skip" || e.Action == "fail"):
			for _, line := range held[e.Package] {
				if !settled[[2]string{line.Package, line.Test}] {
					show(line.Output)
				}
			}
			delete(held, e.Package)
		}
	}
}

func describeSkip(skip event, output []event) string {
	text := fmt.Sprintf("  %s %s\n", skip.Package, skip.Test)
	for _, line := range output {
		if line.Test == skip.Test && !strings.Contains(line.Output, "--- SKIP") {
			text += line.Output
		}
	}
	return text
}

func describeSlowest(tests []event, most int) string {
	slices.SortStableFunc(tests, func(a, b event) int { return cmp.Compare(b.Elapsed, a.Elapsed) })
	var text strings.Builder
	for _, test := range tests[:min(most, len(tests))] {
		fmt.Fprintf(&text, "%6.1fs %s %s\n", test.Elapsed, test.Package, test.Test)
	}
	return text.String()
}

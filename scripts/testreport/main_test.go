package main

import (
	"slices"
	"strings"
	"testing"
)

func TestShowsFailuresAndNamesSkips(t *testing.T) {
	const events = `
{"Action":"build-output","Output":"c.go:1: undefined: x\n"}
{"Action":"output","Package":"a","Test":"TestGood","Output":"=== RUN   TestGood\n"}
{"Action":"output","Package":"a","Test":"TestGood","Output":"    a log line\n"}
{"Action":"pass","Package":"a","Test":"TestGood","Elapsed":0.5}
{"Action":"pass","Package":"a","Test":"TestSlow","Elapsed":12}
{"Action":"output","Package":"a","Test":"TestPeer","Output":"    needs the test tools\n"}
{"Action":"output","Package":"a","Test":"TestPeer","Output":"--- SKIP: TestPeer\n"}
{"Action":"skip","Package":"a","Test":"TestPeer"}
{"Action":"output","Package":"b","Test":"TestGood","Output":"--- FAIL: TestGood\n"}
{"Action":"fail","Package":"b","Test":"TestGood"}
{"Action":"output","Package":"a","Output":"PASS\n"}
{"Action":"output","Package":"a","Output":"ok  \ta\n"}
{"Action":"pass","Package":"a"}
{"Action":"output","Package":"b","Test":"TestHangs","Output":"panic: test timed out\n"}
{"Action":"output","Package":"b","Output":"FAIL\tb\n"}
{"Action":"fail","Package":"b"}
{"Action":"skip","Package":"no-tests"}
`
	var shown strings.Builder
	skipped, passed, err := summarize(strings.NewReader(events), func(text string) { shown.WriteString(text) })
	if err != nil {
		t.Fatal(err)
	}
	if want := "c.go:1: undefined: x\nok  \ta\n--- FAIL: TestGood\npanic: test timed out\nFAIL\tb\n"; shown.String() != want {
		t.Errorf("showed %q, want %q", shown.String(), want)
	}
	if want := []string{"  a TestPeer\n    needs the test tools\n"}; !slices.Equal(skipped, want) {
		t.Errorf("skipped %q, want %q", skipped, want)
	}
	if got, want := describeSlowest(passed, 1), "  12.0s a TestSlow\n"; got != want {
		t.Errorf("the slowest is %q, want %q", got, want)
	}
}

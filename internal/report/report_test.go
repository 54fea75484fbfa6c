package report

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
)

func TestErrorSaysWhereWhatAndWhatToTry(t *testing.T) {
	err := Data.Errorf("bad_row", "reading: %w", io.EOF).At("price", 7).Try("pass %s", "--force")
	err.File = "a.csv"
	if want := "a.csv, line 7, column price: reading: EOF\nWhat to try: pass --force"; err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
	if wrapped := fmt.Errorf("loading: %w", err); !errors.Is(wrapped, io.EOF) || !HasCode(wrapped, "bad_row") || HasCode(wrapped, "failed") {
		t.Error("wrapping hides the cause or the code")
	}
}

func TestFrom(t *testing.T) {
	known := Data.Errorf("bad_row", "no")
	for code, err := range map[string]error{"bad_row": known, "cancelled": context.Canceled, "disk_full": syscall.ENOSPC, "failed": io.EOF} {
		got := From(fmt.Errorf("loading: %w", err))
		if got.File = "a.csv"; got.Code != code || !errors.Is(got, err) || known.File != "" {
			t.Errorf("%v becomes %+v, want a copy with code %s", err, got, code)
		}
	}
}

func TestQuote(t *testing.T) {
	for text, want := range map[string]string{
		"a\x1b[2J\n":            `"a\x1b[2J\n"`,
		strings.Repeat("€", 27): `"` + strings.Repeat("€", 26) + `…"`,
	} {
		if got := Quote(text); got != want {
			t.Errorf("Quote(%q) = %s, want %s", text, got, want)
		}
	}
}

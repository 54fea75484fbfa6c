package input

import (
	"errors"
	"io"

	"lading/internal/reading"
	"lading/internal/report"
	"lading/internal/setting"
)

// ExpansionGuard passes on what r decompresses from compressedSize bytes, and
// fails with the code "limit_exceeded" once that is more than both the
// allowance and l.Expansion times the size. Unset limits mean the defaults.
func ExpansionGuard(r io.Reader, compressedSize int64, l reading.Limits) io.Reader {
	if l.Expansion <= 0 {
		l = reading.DefaultLimits()
	}
	return &guard{r: r, left: l.MostExpanded(compressedSize), limits: l}
}

// ExpandsTooFar is the refusal of a file that is past the limit on expansion.
func ExpandsTooFar(l reading.Limits) *report.Error {
	return report.Data.Errorf("limit_exceeded", "the compressed file expands to more than %d times its size",
		l.Expansion).Try("raise %s if you trust the file", setting.MaxExpansion)
}

// checkAhead decompresses the whole file, once, if its start expands as ordinary
// files do not. That finds the limit far sooner than loading every row up to it.
func (c *content) checkAhead() error {
	const soonest, unusualFold = 8 << 20, 100
	if c.checkedAhead || c.pass.hash == nil || c.expanded < max(soonest, unusualFold*c.pass.hashed) {
		return nil
	}
	c.checkedAhead = true
	ahead, err := c.pass.file.content(c.pass.ctx, false)
	if err != nil {
		return err
	}
	defer ahead.release()
	for buffer := make([]byte, step); err == nil; {
		_, err = ahead.read(buffer)
	}
	if refusal, ok := errors.AsType[*report.Error](err); ok {
		return refusal
	}
	return nil // any damage is met in its turn
}

type guard struct {
	r      io.Reader
	left   int64
	limits reading.Limits
}

func (g *guard) Read(p []byte) (n int, err error) {
	if g.left >= 0 {
		n, err = g.r.Read(p)
		if g.left -= int64(n); g.left >= 0 {
			return n, err
		}
		n += int(g.left)
	}
	return n, ExpandsTooFar(g.limits)
}

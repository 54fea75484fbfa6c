package input

import (
	"errors"
	"io"
	"math"

	"lading/internal/reading"
	"lading/internal/report"
)

// ExpansionGuard passes on what r decompresses from compressedSize bytes, and
// fails with the code "limit_exceeded" once that is more than both the
// allowance and l.Expansion times the size. Unset limits mean the defaults.
func ExpansionGuard(r io.Reader, compressedSize int64, l reading.Limits) io.Reader {
	if l.Expansion <= 0 {
		l = reading.DefaultLimits()
	}
	if compressedSize >= math.MaxInt64/int64(l.Expansion) {
		return r
	}
	return &guard{r: r, left: max(l.ExpansionAllowance, compressedSize*int64(l.Expansion)), fold: l.Expansion}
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
	r    io.Reader
	left int64
	fold int
}

func (g *guard) Read(p []byte) (n int, err error) {
	if g.left >= 0 {
		n, err = g.r.Read(p)
		if g.left -= int64(n); g.left >= 0 {
			return n, err
		}
		n += int(g.left)
	}
	return n, report.Data.Errorf("limit_exceeded", "the compressed file expands to more than %d times its size", g.fold).
		Try("raise --max-expansion if you trust the file")
}

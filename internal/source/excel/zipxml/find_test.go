package zipxml

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"lading/internal/reading"
)

// FuzzFind holds that in any XML that the full parser takes, find gives the same tags, however the text is cut.
func FuzzFind(f *testing.F) {
	f.Add(`<?xml version="1.0"?><a><x:table n="1>"><tables/><table/></x:table ><b table="">table</b></a>`)
	f.Add(`<a><!-- <table> --><![CDATA[<table>]]><?p <table> ?><table` + "\n" + `n='2'></table></a>`)
	f.Fuzz(func(t *testing.T, text string) {
		want, wellFormed := parsedTags(text, "table")
		for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			var got []string
			err := find(&meter{ctx: t.Context(), r: r, limits: reading.DefaultLimits()}, []string{"table"},
				func(tag Tag) error {
					got = append(got, fmt.Sprint(tag.End, tag.Offset, tag.Attr))
					return nil
				})
			if wellFormed && (err != nil || !slices.Equal(got, want)) {
				t.Fatalf("found %q, want %q: %v", got, want, err)
			}
		}
	})
}

// parsedTags does not count XML with a document type as well formed, since no workbook has one.
func parsedTags(text, name string) (tags []string, wellFormed bool) {
	for decoder := xml.NewDecoder(strings.NewReader(text)); ; {
		start := decoder.InputOffset()
		token, err := decoder.RawToken()
		switch token := token.(type) {
		case xml.StartElement:
			if token.Name.Local == name {
				tags = append(tags, fmt.Sprint(false, start, token.Attr))
			}
		case xml.EndElement:
			if token.Name.Local == name {
				tags = append(tags, fmt.Sprint(true, decoder.InputOffset(), []xml.Attr{}))
			}
		case xml.Directive:
			return nil, false
		case nil:
			return tags, errors.Is(err, io.EOF)
		}
	}
}

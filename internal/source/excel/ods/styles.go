package ods

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"lading/internal/source/excel/book"
	"lading/internal/source/excel/zipxml"
)

// styles gives cells their number formats. It spells each data style as
// Excel's code for it, as far as the meaning of a number depends on it.
type styles struct {
	cells map[string]cellStyle
	data  map[string]*dataStyle
	// hidden has the styles of the sheets that are not shown.
	hidden map[string]bool
	// formats has the latest answers of format.
	formats map[[2]string]*book.Format
}

type cellStyle struct{ parent, data string }

// dataStyle is one section of a code, which applies unless the condition of another style holds.
type dataStyle struct {
	section string
	others  []conditional
	format  *book.Format
}

type conditional struct{ condition, style string }

func newStyles() *styles {
	return &styles{
		cells: map[string]cellStyle{}, data: map[string]*dataStyle{}, hidden: map[string]bool{},
		formats: map[[2]string]*book.Format{},
	}
}

// read takes the named styles, whose part may be nil, and the automatic ones that come before the content's body.
func (s *styles) read(ctx context.Context, named, content *zipxml.Part) error {
	if named != nil {
		err := named.Walk(ctx, func(d *zipxml.Document) {
			if d.Is("styles") {
				s.readList(d)
			}
		})
		if err != nil {
			return err
		}
	}
	d, err := content.Open(ctx)
	if err != nil {
		return err
	}
	defer d.Close()
	for d.Child(1) && !d.Is("body") {
		if d.Is("automatic-styles") {
			s.readList(d)
		}
	}
	return d.Err()
}

var dataStyles = []string{
	"number-style", "currency-style", "percentage-style", "date-style", "time-style", "text-style",
}

func (s *styles) readList(d *zipxml.Document) {
	for list := d.Depth(); d.Child(list); {
		switch name, family := d.Attribute("name"), d.Attribute("family"); {
		case slices.ContainsFunc(dataStyles, d.Is):
			s.data[name] = readDataStyle(d)
		case family == "table-cell":
			s.cells[name] = cellStyle{d.Attribute("parent-style-name"), d.Attribute("data-style-name")}
		case family == "table":
			for style := d.Depth(); d.Child(style); {
				s.hidden[name] = s.hidden[name] || d.Attribute("display") == "false"
			}
		}
		d.Fail(book.CheckLists(0, len(s.cells)+len(s.data)+len(s.hidden)))
	}
}

// sectionParts spells a data style's simple parts. Minutes pass for hours, since Excel's mm may be a month.
var sectionParts = map[string]string{
	"day": "dd ", "month": "mmm ", "year": "yyyy ", "day-of-week": "ddd ", "quarter": "mmm ", "week-of-year": "dd ",
	"hours": "hh:", "minutes": "hh:", "seconds": "ss ", "scientific-number": "0.0E+0", "fraction": "0.0",
	"text-content": "@",
}

var excelCondition = strings.NewReplacer("value()", "", " ", "", "!=", "<>")

func readDataStyle(d *zipxml.Document) *dataStyle {
	const mostOthers = 4
	style := &dataStyle{}
	var section strings.Builder
	if d.Attribute("truncate-on-overflow") == "false" {
		section.WriteString("[h]:")
	}
	for whole := d.Depth(); section.Len() <= book.LongestFormat && d.Child(whole); {
		switch {
		case d.Is("number"):
			section.WriteString(readNumber(d))
		case d.Is("text"):
			section.WriteString(readLiteral(d))
		case d.Is("currency-symbol"):
			locale := d.Attribute("language") + "-" + d.Attribute("country")
			// LibreOffice leaves out the plain $ of Excel's formats.
			section.WriteString("[$" + cmp.Or(string(d.AppendText(nil)), "$") + "-" + locale + "]")
		case d.Is("map") && len(style.others) < mostOthers:
			condition := excelCondition.Replace(d.Attribute("condition"))
			style.others = append(style.others, conditional{condition, d.Attribute("apply-style-name")})
		default:
			section.WriteString(sectionParts[d.Name()])
		}
	}
	if section.Len() <= book.LongestFormat {
		style.section = section.String()
	}
	return style
}

func readLiteral(d *zipxml.Document) string {
	return `"` + strings.ReplaceAll(string(d.AppendText(nil)), `"`, "") + `"`
}

// readNumber spells the placeholders of a number, and the texts that stand between them.
func readNumber(d *zipxml.Document) string {
	const mostDigits = 32
	whole := func(name string) int {
		n, _ := strconv.Atoi(d.Attribute(name)) // what is left out is 0
		return min(max(n, 0), mostDigits)
	}
	if whole("decimal-places") > 0 || d.Attribute("grouping") == "true" {
		return "#,##0.0"
	}
	zeros := whole("min-integer-digits")
	places := max(zeros, 1)
	// after has the text that has so many digits to its right.
	var after [mostDigits + 1]string
	for number := d.Depth(); d.Child(number); {
		position := whole("position")
		after[position], places = readLiteral(d), max(places, position+1)
	}
	var code strings.Builder
	for place := places - 1; place >= 0; place-- {
		if place < zeros {
			code.WriteString("0" + after[place])
		} else {
			code.WriteString("#" + after[place])
		}
	}
	return code.String()
}

// format returns the format of a cell that has this style, and perhaps a currency of its own.
func (s *styles) format(style, currency string) *book.Format {
	const mostKept = 4096
	key := [2]string{style, currency}
	format := s.formats[key]
	if format != nil {
		return format
	}
	format = s.parse(s.dataStyleOf(style))
	if currency != "" {
		format = format.In(book.CurrencyShownAs(currency))
	}
	if len(s.formats) == mostKept {
		clear(s.formats)
	}
	s.formats[key] = format
	return format
}

func (s *styles) dataStyleOf(name string) *dataStyle {
	const mostAncestors = 32
	style := s.cells[name]
	for n := 0; n < mostAncestors && style.data == "" && style.parent != ""; n++ {
		style = s.cells[style.parent]
	}
	return s.data[style.data]
}

func (s *styles) parse(style *dataStyle) *book.Format {
	if style == nil {
		return book.General
	}
	if style.format == nil {
		var sections []string
		for _, other := range style.others {
			if applied := s.data[other.style]; applied != nil {
				sections = append(sections, "["+other.condition+"]"+applied.section)
			}
		}
		style.format = book.ParseFormat(strings.Join(append(sections, style.section), ";"))
	}
	return style.format
}

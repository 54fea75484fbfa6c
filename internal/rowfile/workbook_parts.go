package rowfile

import (
	"fmt"
	"slices"
	"strings"
)

const (
	declaration   = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
	schemas       = "http://schemas.openxmlformats.org/"
	mainSpace     = ` xmlns="` + schemas + `spreadsheetml/2006/main"`
	relations     = schemas + "officeDocument/2006/relationships"
	relationsList = `<Relationships xmlns="` + schemas + `package/2006/relationships">`
	contentTypes  = "application/vnd.openxmlformats-officedocument.spreadsheetml."
)

// fixedParts are those of a workbook that do not depend on its rows.
var fixedParts = []struct{ name, xml string }{
	{"[Content_Types].xml", `<Types xmlns="` + schemas + `package/2006/content-types">` +
		`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
		`<Default Extension="xml" ContentType="application/xml"/>` +
		`<Override PartName="/xl/workbook.xml" ContentType="` + contentTypes + `sheet.main+xml"/>` +
		`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + contentTypes + `worksheet+xml"/>` +
		`<Override PartName="/xl/styles.xml" ContentType="` + contentTypes + `styles+xml"/></Types>`},
	{"_rels/.rels", relationsList +
		`<Relationship Id="rId1" Type="` + relations + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`},
	{"xl/workbook.xml", `<workbook` + mainSpace + ` xmlns:r="` + relations + `">` +
		`<bookViews><workbookView/></bookViews>` +
		`<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>`},
	{"xl/_rels/workbook.xml.rels", relationsList +
		`<Relationship Id="rId1" Type="` + relations + `/worksheet" Target="worksheets/sheet1.xml"/>` +
		`<Relationship Id="rId2" Type="` + relations + `/styles" Target="styles.xml"/></Relationships>`},
}

// sheetStart freezes the header.
const sheetStart = declaration + `<worksheet` + mainSpace + `><sheetViews>` +
	`<sheetView tabSelected="1" workbookViewId="0">` +
	`<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/><selection pane="bottomLeft"/>` +
	`</sheetView></sheetViews>`

// The styles that every workbook has. Text has the format for text, so that it stays text when it is edited.
const (
	generalStyle = iota
	headerStyle
	textStyle
	fixedStyles
)

// styles has the number formats in use, each of which is a style after the fixed ones.
type styles []string

func (s *styles) of(format string) int {
	i := slices.Index(*s, format)
	if i < 0 {
		i, *s = len(*s), append(*s, format)
	}
	return fixedStyles + i
}

func (s styles) xml() string {
	const (
		style = `<xf numFmtId="%d" fontId="%d" fillId="0" borderId="0" xfId="0" ` +
			`applyNumberFormat="1" applyFont="1"/>`
		font        = `<sz val="11"/><name val="Calibri"/><family val="2"/>`
		textFormat  = 49
		firstFormat = 164 // those below are built in
	)
	var formats, all strings.Builder
	fmt.Fprintf(&all, style+style+style, 0, 0, textFormat, 1, textFormat, 0)
	for i, format := range s {
		fmt.Fprintf(&formats, `<numFmt numFmtId="%d" formatCode="%s"/>`, firstFormat+i,
			strings.ReplaceAll(format, `"`, "&quot;"))
		fmt.Fprintf(&all, style, firstFormat+i, 0)
	}
	return fmt.Sprintf(`<styleSheet`+mainSpace+`><numFmts count="%d">%s</numFmts>`+
		`<fonts count="2"><font>`+font+`</font><font><b/>`+font+`</font></fonts>`+
		`<fills count="2"><fill><patternFill patternType="none"/></fill>`+
		`<fill><patternFill patternType="gray125"/></fill></fills>`+
		`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>`+
		`<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>`+
		`<cellXfs count="%d">%s</cellXfs>`+
		`<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`,
		len(s), &formats, fixedStyles+len(s), &all)
}

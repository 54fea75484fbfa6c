package delimited

import (
	"bytes"

	"lading/internal/cell"
)

// An export writes ="0123", a formula that gives the text 0123, to keep a spreadsheet
// from making a number of it. It may then quote that as it would any field: "=""0123""".
const formulaStart = `="`

// isWrapped reports whether a field's text is such a formula, and nothing more.
func (d *dialect) isWrapped(text []byte) bool {
	return len(text) > len(formulaStart) && text[0] == '=' && d.formulaLength(text) == len(text)
}

// formulaLength measures the formula that data starts with, which ends on its line. It returns 0 for none.
func (d *dialect) formulaLength(data []byte) int {
	if d.quote != '"' || !bytes.HasPrefix(data, []byte(formulaStart)) {
		return 0
	}
	for at := len(formulaStart); at < len(data) && !isLineEnd(data[at]); at++ {
		if data[at] != '"' {
			continue
		}
		at++
		if at == len(data) || data[at] != '"' {
			return at
		}
	}
	return 0
}

// bareFormula returns the unquoted field that data starts with if it is such a formula, delimiters and all.
func (d *dialect) bareFormula(data []byte) []byte {
	n := d.formulaLength(data)
	if n == 0 || !d.endsField(data[n+d.padding(data[n:]):]) {
		return nil
	}
	return data[:n]
}

// unwrap returns the value of a formula. Its kind says that the source calls it text, as JSON does of a string.
func unwrap(formula []byte) cell.Cell {
	text := formula[len(formulaStart) : len(formula)-1]
	if len(text) == 0 {
		return cell.Cell{}
	}
	if bytes.IndexByte(text, '"') >= 0 {
		text = bytes.ReplaceAll(text, []byte(`""`), []byte(`"`))
	}
	return cell.Cell{Text: text, Kind: cell.JSONString}
}
